//! Parquet.

mod checks;
mod reader;
mod schema;
mod thrift;
mod values;
mod writer;

pub(super) use reader::ParquetFile;
pub(super) use writer::write;
