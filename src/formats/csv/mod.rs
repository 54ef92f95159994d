//! CSV, TSV and other delimited text.

mod dialect;
mod line;
pub(crate) mod parser;
mod reader;
mod separator;
#[cfg(test)]
mod tests;
mod writer;

pub(crate) use dialect::{Dialect, Syntax};
pub(super) use reader::CsvFile;
pub(super) use separator::line_end_of;
pub(super) use writer::{write_csv, write_tsv};
