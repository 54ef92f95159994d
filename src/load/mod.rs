//! Loads rows into tables: `.import`, with and without `--auto`, and consecutive INSERT lines.

mod auto;
pub(crate) mod bulk;
pub(crate) mod insert_line;
mod plain;
mod plain_reader;
mod rejects;
#[cfg(test)]
mod tests;
mod upsert;

pub(crate) use auto::{Files, Imported, import_auto};
pub(crate) use plain::{Event, PlainOptions, import_plain};
