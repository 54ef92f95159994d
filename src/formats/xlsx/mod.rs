//! Excel workbooks.

mod reader;
mod values;
mod writer;

pub(super) use reader::{XlsxFile, align_time_stamps};
pub(super) use writer::write;
