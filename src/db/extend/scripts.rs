//! Running SQL of our own: as one change, and with its results as text.

use std::ffi::c_int;

use rusqlite::ffi;

use crate::db::{Database, Statement, bytes_at};
use crate::error::Failed;

impl Database {
    /// Runs `work` in a savepoint, which a failure undoes.
    pub fn all_or_nothing(&self, work: impl FnOnce() -> Result<(), Failed>) -> Result<(), Failed> {
        let undo = match self.in_transaction() {
            true => "ROLLBACK TO litesh_change; RELEASE litesh_change",
            false => "ROLLBACK",
        };
        self.execute("SAVEPOINT litesh_change")?;
        let outcome = work().and_then(|()| self.execute("RELEASE litesh_change"));
        if outcome.is_err() && self.in_transaction() {
            self.execute(undo)?;
        }
        outcome
    }
}

impl Statement<'_> {
    /// A column of the current row in the engine's own words, up to any NUL. NULL is empty.
    pub fn column_as_text(&mut self, index: usize) -> &[u8] {
        // SAFETY: `&mut` means that the conversion moves no bytes that are still borrowed.
        unsafe { bytes_at(ffi::sqlite3_column_text(self.raw(), index as c_int).cast()) }
            .unwrap_or_default()
    }
}
