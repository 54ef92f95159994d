//! CSV, TSV and other delimited text.

pub(crate) mod dialect;
pub(crate) mod line;
pub(crate) mod parser;
pub(crate) mod reader;
pub(crate) mod separator;
#[cfg(test)]
mod tests;
