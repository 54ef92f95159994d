//! Counts the rows that statements update or delete: directly, through a trigger or a cascade, or
//! by replacing them.

use std::cell::RefCell;
use std::collections::HashMap;
use std::ffi::{c_char, c_int, c_void};
use std::ptr;

use rusqlite::ffi;

use super::{Database, bytes_at};
use crate::error::Failed;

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
struct Rows {
    changed: u64,
    /// R-tree entries deleted and not put straight back, as is done to move one between nodes.
    removed: u64,
    /// Of `changed`, the rows that only stood in for a new full-text document.
    blank: u64,
}

/// An R-tree has one row in the table with this suffix for each of its own.
const RTREE_ENTRIES: &[u8] = b"_rowid";
/// And a full-text table in these.
const FULL_TEXT_ENTRIES: [&[u8]; 2] = [b"_content", DOCUMENT_SIZES];
const DOCUMENT_SIZES: &[u8] = b"_docsize";

/// Holds the connection's pre-update hook, so it cannot be used beside a session.
pub(crate) struct Tally<'db> {
    database: &'db Database,
    /// Boxed, because SQLite points at it.
    counts: Box<Counts>,
    is_shadow: HashMap<Vec<u8>, bool>,
}

impl<'db> Tally<'db> {
    /// Counts for statements that are compiled from now on.
    pub fn begin(database: &'db Database) -> Self {
        debug_assert!(database.sessions().is_empty());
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

    /// The rows since the last call, other than those of the tables in `except`.
    ///
    /// A virtual table's rows are counted in its shadow tables. Most virtual tables index an
    /// ordinary table, so the two counts are not added.
    pub fn take(&mut self, except: &[Vec<u8>]) -> Result<u64, Failed> {
        let (mut ordinary, mut in_virtual) = (0, 0);
        for (table, rows) in self.counts.take().tables {
            if except.contains(&table) {
                continue;
            }
            let is_full_text = FULL_TEXT_ENTRIES.iter().any(|end| table.ends_with(end));
            match self.is_shadow(table)? {
                false => ordinary += rows.changed,
                true if is_full_text => in_virtual = in_virtual.max(rows.changed - rows.blank),
                true => in_virtual = in_virtual.max(rows.removed),
            }
        }
        Ok(ordinary.max(in_virtual))
    }

    fn is_shadow(&mut self, table: Vec<u8>) -> Result<bool, Failed> {
        if let Some(&known) = self.is_shadow.get(&table) {
            return Ok(known);
        }
        let shadow = self.database.shadow_tables(b"main")?.contains(&table);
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
    let is_entry = table.ends_with(RTREE_ENTRIES);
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
