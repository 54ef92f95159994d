//! Excel workbooks.

mod reader;
mod values;
mod writer;

pub(super) use reader::{UNCALCULATED, XlsxFile};
pub(super) use writer::write;
