//! Loads files into tables: as sqlite3 does, or working out how they were saved.

mod auto;
mod contain;
mod delimited;
mod input;
mod names;
mod number;
mod plain;
#[cfg(test)]
mod tests;

pub(crate) use auto::{
    AutoOptions, Choice, ColumnType, Dates, FileFormat, Imported, Quoting, import_auto,
    is_data_file, table_name_for,
};
pub(crate) use contain::contain_panic;
pub(crate) use delimited::Dialect;
#[cfg(fuzzing)]
pub(crate) use delimited::split_delimited;
pub(crate) use input::Input;
pub(crate) use names::distinct_names;
pub(crate) use number::{DecimalMark, MAX_EXACT_INTEGER};
pub(crate) use plain::{Event, PlainOptions, import_plain};
