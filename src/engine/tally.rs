//! Counts the rows that statements update or delete: directly, through a trigger or a cascade, or
//! by replacing them.

use std::cell::RefCell;
use std::collections::HashMap;
use std::ffi::{c_char, c_int, c_void};
use std::ptr;

use rusqlite::ffi;

use super::{Database, bytes_at};

type Counts = RefCell<Observed>;

#[derive(Default)]
struct Observed {
    tables: HashMap<Vec<u8>, Rows>,
    /// The R-tree entry that the very last change deleted.
    vacated: Option<i64>,
    /// The rowid that the very last change inserted into a `_docsize` table.
    reserved: Option<i64>,
}

#[derive(Default)]
pub(crate) struct Rows {
    changed: u64,
    /// R-tree entries and FTS5 totals deleted and not put straight back, as is done to change one.
    removed: u64,
    /// Of `changed`, the rows that only stood in for a new full-text document.
    blank: u64,
}

impl Rows {
    pub fn changed(&self) -> u64 {
        self.changed
    }

    /// The documents lost, if this is a full-text table's `_docsize`.
    pub fn documents(&self) -> u64 {
        self.changed - self.blank
    }

    pub fn removed(&self) -> u64 {
        self.removed
    }
}

/// An R-tree has one row in the table with this suffix for each of its own.
const RTREE_ENTRIES: &[u8] = b"_rowid";
/// An FTS5 table keeps its totals in row 1 of this one.
const FULL_TEXT_DATA: &[u8] = b"_data";
const DOCUMENT_SIZES: &[u8] = b"_docsize";

/// Holds the connection's pre-update hook, so it cannot be used beside a session.
pub(crate) struct Tally<'db> {
    database: &'db Database,
    /// Boxed, because SQLite points at it.
    counts: Box<Counts>,
}

impl<'db> Tally<'db> {
    /// Counts for statements that are compiled from now on.
    pub fn begin(database: &'db Database) -> Self {
        debug_assert!(database.sessions().is_empty());
        let counts = Box::<Counts>::default();
        let argument = ptr::from_ref(&*counts).cast_mut().cast();
        // SAFETY: the connection is open, and `drop` removes the hook before `counts` is freed.
        unsafe { ffi::sqlite3_preupdate_hook(database.handle(), Some(count), argument) };
        Self { database, counts }
    }

    /// Each stored table's rows since the last call.
    pub fn take(&mut self) -> HashMap<Vec<u8>, Rows> {
        self.counts.take().tables
    }
}

impl Drop for Tally<'_> {
    fn drop(&mut self) {
        // SAFETY: the connection is open.
        unsafe { ffi::sqlite3_preupdate_hook(self.database.handle(), None, ptr::null_mut()) };
    }
}

unsafe extern "C" fn count(
    counts: *mut c_void,
    _: *mut ffi::sqlite3,
    operation: c_int,
    schema: *const c_char,
    table: *const c_char,
    old_rowid: i64,
    new_rowid: i64,
) {
    // SAFETY: the argument is the `Tally`'s counts, and the names last as long as this call.
    let (counts, schema, table) =
        unsafe { (&*counts.cast::<Counts>(), bytes_at(schema), bytes_at(table)) };
    let table = table.unwrap_or_default();
    if schema == Some(b"temp") || table.starts_with(b"sqlite_") {
        return;
    }
    let Observed {
        tables,
        vacated,
        reserved,
    } = &mut *counts.borrow_mut();
    // A full-text table with no content of its own gets a new rowid by inserting a blank row of
    // sizes, which it then replaces.
    let is_sizes = table.ends_with(DOCUMENT_SIZES);
    let is_blank = reserved.take() == Some(old_rowid) && is_sizes;
    let is_totals = table.ends_with(FULL_TEXT_DATA) && [old_rowid, new_rowid].contains(&1);
    let is_entry = table.ends_with(RTREE_ENTRIES) || is_totals;
    let is_put_back = vacated.take() == Some(new_rowid) && is_entry;
    if operation == ffi::SQLITE_INSERT {
        *reserved = is_sizes.then_some(new_rowid);
        if is_put_back && let Some(rows) = tables.get_mut(table) {
            rows.removed = rows.removed.saturating_sub(1);
        }
        return;
    }
    let rows = match tables.get_mut(table) {
        Some(rows) => rows,
        None => tables.entry(table.to_vec()).or_default(),
    };
    rows.changed += 1;
    rows.blank += u64::from(is_blank);
    if is_entry && operation == ffi::SQLITE_DELETE {
        rows.removed += 1;
        *vacated = Some(old_rowid);
    }
}
