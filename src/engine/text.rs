//! Conversions to text that only SQLite can do exactly: of a REAL, and of JSONB.

use std::ffi::c_int;

use rusqlite::{Connection, ffi};

/// The significant digits of a REAL, unless the user has asked for others.
pub(crate) const USUAL_DIGITS: c_int = 17;

/// Appends `number` as SQLite prints it.
pub(crate) fn engine_real(out: &mut Vec<u8>, number: f64, digits: c_int) {
    let mut buffer = [0u8; 40];
    // SAFETY: the size is the buffer's, and the format takes an `int` and a double.
    unsafe {
        ffi::sqlite3_snprintf(
            buffer.len() as c_int,
            buffer.as_mut_ptr().cast(),
            c"%!.*g".as_ptr(),
            digits,
            number,
        );
    }
    out.extend(buffer.iter().take_while(|&&byte| byte != 0));
}

/// Turns JSONB into text, on an empty connection of its own that it opens when first needed.
pub(crate) struct JsonbReader {
    connection: Option<Connection>,
    query: &'static str,
}

impl JsonbReader {
    pub const LENIENT: Self = Self {
        connection: None,
        query: "SELECT CAST(json(?1) AS BLOB)",
    };
    /// Accepts only a blob that round-trips through its text, byte for byte.
    pub const EXACT: Self = Self {
        connection: None,
        query: "SELECT CAST(json(?1) AS BLOB) WHERE jsonb(json(?1)) = ?1",
    };

    /// `None` unless `blob` is JSONB.
    pub fn text(&mut self, blob: &[u8]) -> Option<Vec<u8>> {
        if jsonb_length(blob)? != blob.len() as u64 {
            return None;
        }
        if self.connection.is_none() {
            self.connection = Connection::open_in_memory().ok();
        }
        self.connection
            .as_ref()?
            .query_row(self.query, [blob], |row| row.get(0))
            .ok()
    }
}

/// The length that the first element's header claims, the header included.
fn jsonb_length(blob: &[u8]) -> Option<u64> {
    let (first, rest) = blob.split_first()?;
    let size_bytes = match first >> 4 {
        size @ ..12 => return Some(1 + u64::from(size)),
        code => 1 << (code - 12),
    };
    let size = rest
        .get(..size_bytes)?
        .iter()
        .fold(0, |size, &byte| size << 8 | u64::from(byte));
    size.checked_add(1 + size_bytes as u64)
}
