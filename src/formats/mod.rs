//! Data files: each format has a folder with its reader and writer, and `infer` works out the table.

pub(crate) mod contain;
pub(crate) mod content;
pub(crate) mod csv;
pub(crate) mod encoding;
pub(crate) mod export;
pub(crate) mod identify;
pub(crate) mod infer;
pub(crate) mod input;
pub(crate) mod json;
pub(crate) mod losses;
pub(crate) mod markup;
pub(crate) mod names;
pub(crate) mod notes;
pub(crate) mod options;
pub(crate) mod output;
pub(crate) mod parquet;
pub(crate) mod reader;
pub(crate) mod xlsx;

pub(crate) use contain::contain_panic;
pub(crate) use csv::Dialect;
pub(crate) use export::{ExportFormat, FileKind, export};
pub(crate) use infer::number::DecimalMark;
pub(crate) use infer::{is_data_file, table_name_for};
pub(crate) use input::Input;
pub(crate) use names::distinct_names;
pub(crate) use options::{AutoOptions, Choice, ColumnType, Dates, FileFormat, Quoting};
