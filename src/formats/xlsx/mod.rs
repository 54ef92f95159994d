//! Excel workbooks.

pub(crate) mod reader;
pub(crate) mod values;
pub(crate) mod writer;
