//! An INSERT of many rows, used only where its result is that of one INSERT for each.
//!
//! When it fails, SQLite's count of changes tells how many rows stayed. The others are retried one
//! by one, so that each meets the table's own conflict clauses and gets its own error.

use super::Insert;
use super::bytecode::Bytecode;
use super::rowid::{RowidColumn, Rowids};
use super::storage::Storage;
use crate::engine::{Database, Limit, Statement};
use crate::error::Failed;
use crate::fast_path::FastPath;
use crate::rows::{ROWS_PER_INSERT, RowBuffer};

const MOST_VALUES: usize = 2048;
/// Leaves room under the length limit for the table's defaults.
const LEAST_LENGTH_LIMIT: usize = 1 << 20;

/// Keeps the rows before the one that fails, so SQLite often needs no statement journal.
pub(super) const OR_FAIL: &str = "INSERT OR FAIL";

pub(super) struct BatchInsert<'db> {
    database: &'db Database,
    pub rows: usize,
    width: usize,
    rowid: Option<RowidColumn<'db>>,
    full: Option<Prepared<'db>>,
    /// Sequential rowids are omitted, so SQLite appends without searching or journalling.
    without_rowid: Option<Prepared<'db>>,
}

impl<'db> BatchInsert<'db> {
    /// `bytecode` is that of `OR_FAIL` with two rows. `None` if a batch could change the result,
    /// would be slower, or passes a limit of SQLite's.
    pub fn new(
        database: &'db Database,
        insert: &Insert,
        bytecode: &Bytecode,
        storage: &Storage,
    ) -> Option<Self> {
        // Triggers and the like would see a difference, and SQLite does not count its progress in
        // a WITHOUT ROWID table.
        if !bytecode.is_unobserved() || !bytecode.writes_a_rowid_table() {
            return None;
        }
        // The row at which a size limit is reached matters, and each row has its own time budget.
        let may_time_out = database.guard().limits().time.is_some() && bytecode.calls_functions();
        if storage.has_size_limit || may_time_out {
            return None;
        }
        let rowid = match bytecode.takes_a_rowid() {
            true => Some(RowidColumn::of(database, insert, bytecode)?),
            false => None,
        };
        let fitting = (MOST_VALUES / insert.width.max(1)).clamp(2, ROWS_PER_INSERT);
        let rows = 1 << fitting.ilog2();
        let full = Prepared::new(database, insert, rows, bytecode, storage);
        let predictable = rowid.as_ref().filter(|rowid| rowid.is_predictable());
        let without_rowid = predictable.and_then(|rowid| {
            let insert = insert.without_column(database, rowid.column)?;
            let bytecode = Bytecode::of(database, &insert.sql(OR_FAIL, 2)).ok()?;
            let is_omitted = !bytecode.takes_a_rowid();
            is_omitted.then(|| Prepared::new(database, &insert, rows, &bytecode, storage))?
        });
        (full.is_some() || without_rowid.is_some()).then_some(Self {
            database,
            rows,
            width: insert.width,
            rowid,
            full,
            without_rowid,
        })
    }

    /// Whether none of `rows` can pass the length limit, which would stop a batch with no count of
    /// the rows that stayed.
    pub fn can_take(&self, rows: &RowBuffer) -> bool {
        let limit = self.database.limit(Limit::Length, None) as usize;
        limit >= LEAST_LENGTH_LIMIT && rows.bytes.len() + 32 * self.width < limit / 4
    }

    /// Call it when anything but a successful batch may have written to the table.
    pub fn forget_highest_rowid(&mut self) {
        if let Some(rowid) = &mut self.rowid {
            rowid.forget_highest();
        }
    }

    /// Inserts `self.rows` rows from `start` on. Returns `false` if their rowids rule out a batch.
    pub fn run(&mut self, rows: &RowBuffer, start: usize) -> Result<bool, Failed> {
        let first = rows.rows[start].cells.start;
        let cells = &rows.cells[first..first + self.rows * self.width];
        let value = |&cell| rows.value(cell);
        let order = (self.rowid.as_mut()).map(|rowid| rowid.order_of(cells, self.width));
        match (order, &self.rowid, &mut self.without_rowid, &mut self.full) {
            (Some(Rowids::Sequential), Some(rowid), Some(short), _) => {
                let others = cells
                    .chunks_exact(self.width)
                    .flat_map(|row| [&row[..rowid.column], &row[rowid.column + 1..]]);
                short.statement.run_with(others.flatten().map(value))?;
                FastPath::OmittedRowid.count(self.rows);
            }
            (Some(Rowids::NotAllIntegers), ..) | (.., None) => return Ok(false),
            (Some(Rowids::Scattered), .., Some(full)) if full.copies_pages => return Ok(false),
            (.., Some(full)) => full.statement.run_with(cells.iter().map(value))?,
        }
        FastPath::BatchedRow.count(self.rows);
        Ok(true)
    }
}

struct Prepared<'db> {
    statement: Statement<'db>,
    /// It copies each page to a statement journal before changing it. That is cheap only while
    /// its rows land side by side.
    copies_pages: bool,
}

impl<'db> Prepared<'db> {
    fn new(
        database: &'db Database,
        insert: &Insert,
        rows: usize,
        bytecode: &Bytecode,
        storage: &Storage,
    ) -> Option<Self> {
        // A batch that aborts must be rolled back, or its first rows would stay uncounted.
        if bytecode.may_abort() && !bytecode.has_statement_journal() {
            return None;
        }
        // OR FAIL would keep the earlier rows without saving the AUTOINCREMENT counter.
        let (verb, copies_pages) = match bytecode.counts_for_autoincrement() {
            true => ("INSERT OR ABORT", true),
            false => (OR_FAIL, bytecode.has_statement_journal()),
        };
        // With `journal_mode = OFF` nothing is rolled back. An index scatters the changed pages.
        if copies_pages && (!storage.has_journal || bytecode.fills_an_index()) {
            return None;
        }
        Some(Self {
            statement: database.prepare(insert.sql(verb, rows)).ok()?,
            copies_pages,
        })
    }
}
