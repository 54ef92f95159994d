//! Counts the rows that statements update or delete: directly, through a trigger or a cascade, or
//! by replacing them.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use super::{Database, Operation, RowChange};
use crate::os::lock;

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

pub(crate) struct Tally<'db> {
    database: &'db Database,
    counts: Arc<Mutex<Observed>>,
}

impl<'db> Tally<'db> {
    /// Counts for statements that are compiled from now on.
    pub fn begin(database: &'db Database) -> Self {
        let counts = Arc::<Mutex<Observed>>::default();
        let shared = Arc::clone(&counts);
        database.listen_to_rows(Some(Box::new(move |change| {
            count(&mut lock(&shared), change)
        })));
        Self { database, counts }
    }

    /// Each stored table's rows since the last call.
    pub fn take(&mut self) -> HashMap<Vec<u8>, Rows> {
        std::mem::take(&mut *lock(&self.counts)).tables
    }
}

impl Drop for Tally<'_> {
    fn drop(&mut self) {
        self.database.listen_to_rows(None);
    }
}

fn count(observed: &mut Observed, change: &RowChange<'_>) {
    let RowChange {
        operation,
        table,
        old_rowid,
        new_rowid,
        ..
    } = *change;
    if change.schema == b"temp" || table.starts_with(b"sqlite_") {
        return;
    }
    let Observed {
        tables,
        vacated,
        reserved,
    } = observed;
    // A full-text table with no content of its own gets a new rowid by inserting a blank row of
    // sizes, which it then replaces.
    let is_sizes = table.ends_with(DOCUMENT_SIZES);
    let is_blank = reserved.take() == Some(old_rowid) && is_sizes;
    let is_totals = table.ends_with(FULL_TEXT_DATA) && [old_rowid, new_rowid].contains(&1);
    let is_entry = table.ends_with(RTREE_ENTRIES) || is_totals;
    let is_put_back = vacated.take() == Some(new_rowid) && is_entry;
    if operation == Operation::Insert {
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
    if is_entry && operation == Operation::Delete {
        rows.removed += 1;
        *vacated = Some(old_rowid);
    }
}
