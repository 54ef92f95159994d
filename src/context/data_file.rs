//! A data file that was opened in place of a database. Its table is only a copy.

use super::Report;
use crate::engine::{Database, TableUse};

/// Kept until the user has been told that a write does not reach the file.
pub(crate) struct DataFile {
    pub name: String,
    pub table: String,
    pub connection: u64,
}

impl DataFile {
    /// Whether a statement that uses `tables` has changed the table. A dot command lists none.
    pub(super) fn was_changed(
        &self,
        database: &Database,
        report: &Report,
        tables: Option<&[TableUse]>,
    ) -> bool {
        let is_table = |used: &TableUse| {
            used.is_write()
                && matches!(&used.schema[..], b"main" | b"temp")
                && used.table.eq_ignore_ascii_case(self.table.as_bytes())
        };
        database.serial() == self.connection
            && (report.total_changes > 0
                || report.verb.changes_schema() && report.failure.is_none())
            && tables.is_none_or(|tables| tables.iter().any(is_table))
    }

    pub(super) fn notice(&self) -> String {
        let Self { name, table, .. } = self;
        format!(
            "Notice: the file \"{name}\" is unchanged, since the table {table} is a temporary \
             copy of it.\nTo save the table, run: .export {table} NEW_FILE"
        )
    }
}
