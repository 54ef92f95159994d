//! Counts the rows that statements update or delete, however they come to do it: directly, through
//! a trigger or a cascade, or by replacing them.

use std::cell::RefCell;
use std::collections::HashMap;
use std::ffi::{c_char, c_int, c_void};
use std::ptr;

use rusqlite::ffi;

use super::{Database, Value, bytes_at};
use crate::error::Failed;

type Counts = RefCell<HashMap<Vec<u8>, u64>>;

/// Holds the connection's pre-update hook, so it cannot be used beside a session.
pub(crate) struct Tally<'db> {
    database: &'db Database,
    /// By table. Boxed, because the engine points at it.
    counts: Box<Counts>,
    is_shadow: HashMap<Vec<u8>, bool>,
}

impl<'db> Tally<'db> {
    /// Counts for statements that are compiled from now on.
    pub fn begin(database: &'db Database) -> Self {
        let counts = Box::<Counts>::default();
        let argument = ptr::from_ref(&*counts).cast_mut().cast();
        // SAFETY: the connection is open, and `drop` removes the hook before `counts` is freed.
        unsafe { ffi::sqlite3_preupdate_hook(database.handle(), Some(count), argument) };
        Self {
            database,
            counts,
            is_shadow: HashMap::new(),
        }
    }

    /// The rows since the last call. Those that a virtual table keeps for itself are left out: a
    /// full-text index rewrites them even to add a row.
    pub fn take(&mut self) -> Result<u64, Failed> {
        let mut total = 0;
        for (table, rows) in self.counts.take() {
            if !self.is_shadow(table)? {
                total += rows;
            }
        }
        Ok(total)
    }

    fn is_shadow(&mut self, table: Vec<u8>) -> Result<bool, Failed> {
        if let Some(&known) = self.is_shadow.get(&table) {
            return Ok(known);
        }
        let sql =
            "SELECT 1 FROM temp.pragma_table_list(?) WHERE schema = 'main' AND type = 'shadow'";
        let shadow = !self
            .database
            .rows(sql, &[Value::Text(&table)], |_| ())?
            .is_empty();
        self.is_shadow.insert(table, shadow);
        Ok(shadow)
    }
}

impl Drop for Tally<'_> {
    fn drop(&mut self) {
        // SAFETY: the connection is open.
        unsafe { ffi::sqlite3_preupdate_hook(self.database.handle(), None, ptr::null_mut()) };
    }
}

impl Database {
    /// Whether a commit would fail now for a deferred foreign key.
    pub fn has_unresolved_foreign_keys(&self) -> bool {
        let (mut unresolved, mut highest) = (0, 0);
        let status = ffi::SQLITE_DBSTATUS_DEFERRED_FKS;
        // SAFETY: the connection is open, and both outputs outlive the call.
        unsafe {
            ffi::sqlite3_db_status(
                self.handle(),
                status,
                &raw mut unresolved,
                &raw mut highest,
                0,
            )
        };
        unresolved != 0
    }
}

unsafe extern "C" fn count(
    counts: *mut c_void,
    _: *mut ffi::sqlite3,
    operation: c_int,
    schema: *const c_char,
    table: *const c_char,
    _: i64,
    _: i64,
) {
    // SAFETY: the argument is the `Tally`'s counts, and the names last as long as this call.
    let (counts, schema, table) =
        unsafe { (&*counts.cast::<Counts>(), bytes_at(schema), bytes_at(table)) };
    let table = table.unwrap_or_default();
    if operation == ffi::SQLITE_INSERT || schema == Some(b"temp") || table.starts_with(b"sqlite_") {
        return;
    }
    let mut counts = counts.borrow_mut();
    match counts.get_mut(table) {
        Some(rows) => *rows += 1,
        None => drop(counts.insert(table.to_vec(), 1)),
    }
}
