//! Parquet.

pub(crate) mod checks;
pub(crate) mod reader;
pub(crate) mod thrift;
pub(crate) mod values;
pub(crate) mod writer;
