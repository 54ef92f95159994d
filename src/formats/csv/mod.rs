//! CSV, TSV and other delimited text.

mod dialect;
pub(crate) mod formula;
mod line;
pub(crate) mod parser;
mod reader;
mod separator;
#[cfg(test)]
mod tests;
mod writer;

pub(crate) use dialect::{Dialect, Syntax};
pub(super) use parser::is_quoted;
pub(super) use reader::{CsvFile, seems_rows};
pub(super) use separator::line_end_of;
pub(super) use writer::write;
