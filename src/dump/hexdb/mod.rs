//! A database as hexadecimal text, in the format of SQLite's `dbtotxt`:
//!
//! ```text
//! | size 8192 pagesize 4096 filename app.db
//! | page 1 offset 0
//! |      0: 53 51 4c 69 74 65 20 66 6f 72 6d 61 74 20 33 00   SQLite format 3.
//! | end app.db
//! ```
//!
//! Lines of zeros, and pages of zeros, are left out.

mod read;
mod write;

pub(crate) use read::HexReader;
pub(crate) use write::write_hex;

const BYTES_PER_LINE: usize = 16;
