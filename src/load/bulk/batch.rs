//! One statement that inserts many rows, where nobody could tell it from one statement for each.
//!
//! When it fails, SQLite's count of changes tells how many rows stayed. The others are tried
//! again one by one, so that each meets its table's own rules and gets its own error.

use super::Insert;
use super::bytecode::Bytecode;
use super::rowid::{RowidColumn, Rowids};
use super::storage::Storage;
use crate::engine::{Database, Limit, Statement};
use crate::error::Failed;
use crate::rows::{ROWS_PER_INSERT, RowBuffer};

const MOST_VALUES: usize = 2048;
/// Leaves room under the length limit for the table's defaults.
const LEAST_LENGTH_LIMIT: usize = 1 << 20;

pub(super) const FAILING: &str = "INSERT OR FAIL";
const ABORTING: &str = "INSERT OR ABORT";

pub(super) struct BatchInsert<'db> {
    database: &'db Database,
    pub rows: usize,
    width: usize,
    rowid: Option<RowidColumn<'db>>,
    with_all_columns: Option<Compiled<'db>>,
    /// For rows whose keys are just those that SQLite would make up. It then appends them,
    /// with no search for each and no journal.
    without_rowid: Option<Compiled<'db>>,
}

impl<'db> BatchInsert<'db> {
    /// `bytecode` is that of `FAILING` with two rows. `None` if a batch could change the meaning,
    /// would be slower, or is over a limit of SQLite.
    pub fn new(
        database: &'db Database,
        insert: &Insert,
        bytecode: &Bytecode,
        storage: &Storage,
    ) -> Option<Self> {
        // It matters at which row the database is full, and each row has a time budget of its own.
        let may_be_late = database.guard().limits().time.is_some() && bytecode.calls_functions();
        if !bytecode.is_unobserved() || storage.has_size_limit || may_be_late {
            return None;
        }
        // SQLite does not tell how far it came in any other table.
        if !bytecode.writes_a_rowid_table() {
            return None;
        }
        let rowid = match bytecode.takes_a_rowid() {
            true => Some(RowidColumn::of(database, insert, bytecode)?),
            false => None,
        };
        let fitting = (MOST_VALUES / insert.width.max(1)).clamp(2, ROWS_PER_INSERT);
        let rows = 1 << fitting.ilog2();
        let with_all_columns = Compiled::new(database, insert, rows, bytecode, storage);
        let without_rowid = rowid.as_ref().filter(|rowid| rowid.is_predictable());
        let without_rowid = without_rowid.and_then(|rowid| {
            let insert = insert.without_column(database, rowid.column)?;
            let bytecode = Bytecode::of(database, &insert.sql(FAILING, 2)).ok()?;
            let is_fit = !bytecode.takes_a_rowid();
            is_fit.then(|| Compiled::new(database, &insert, rows, &bytecode, storage))?
        });
        (with_all_columns.is_some() || without_rowid.is_some()).then_some(Self {
            database,
            rows,
            width: insert.width,
            rowid,
            with_all_columns,
            without_rowid,
        })
    }

    /// Whether none of `rows` can pass the length limit, which would stop a batch without a count
    /// of what stayed.
    pub fn can_take(&self, rows: &RowBuffer) -> bool {
        let limit = self.database.limit(Limit::Length, None) as usize;
        limit >= LEAST_LENGTH_LIMIT && rows.bytes.len() + 32 * self.width < limit / 4
    }

    /// Something other than a whole batch may have written to the table.
    pub fn forget_highest_rowid(&mut self) {
        if let Some(rowid) = &mut self.rowid {
            rowid.forget_highest();
        }
    }

    /// Tries as many rows as it takes, from `start` on. `false` if their keys rule it out.
    pub fn run(&mut self, rows: &RowBuffer, start: usize) -> Result<bool, Failed> {
        let first = rows.rows[start].cells.start;
        let cells = &rows.cells[first..first + self.rows * self.width];
        let value = |&cell| rows.value(cell);
        let rowids = self
            .rowid
            .as_mut()
            .map(|rowid| rowid.survey(cells, self.width));
        match (
            rowids,
            &self.rowid,
            &mut self.without_rowid,
            &mut self.with_all_columns,
        ) {
            (Some(Rowids::Sequential), Some(rowid), Some(without_rowid), _) => {
                let others = cells
                    .chunks_exact(self.width)
                    .flat_map(|row| [&row[..rowid.column], &row[rowid.column + 1..]]);
                without_rowid
                    .statement
                    .run_with(others.flatten().map(value))?;
            }
            (Some(Rowids::NotAllIntegers), ..) | (.., None) => return Ok(false),
            (Some(Rowids::Scattered), .., Some(with_all_columns))
                if with_all_columns.copies_pages =>
            {
                return Ok(false);
            }
            (.., Some(with_all_columns)) => with_all_columns
                .statement
                .run_with(cells.iter().map(value))?,
        }
        Ok(true)
    }
}

struct Compiled<'db> {
    statement: Statement<'db>,
    /// So that it can be undone, it copies each page before it first changes it. That is cheap
    /// only while its rows land side by side.
    copies_pages: bool,
}

impl<'db> Compiled<'db> {
    fn new(
        database: &'db Database,
        insert: &Insert,
        rows: usize,
        bytecode: &Bytecode,
        storage: &Storage,
    ) -> Option<Self> {
        // OR FAIL often spares SQLite a journal, but would leave the counter behind.
        let must_abort = bytecode.counts_for_autoincrement();
        let verb = if must_abort { ABORTING } else { FAILING };
        let is_undoable = storage.has_journal && (must_abort || bytecode.has_statement_journal());
        let is_exact = match (must_abort, bytecode.may_abort()) {
            // Out of memory or space, a journalled statement is undone alone, which needs a journal.
            (false, false) => storage.has_journal || !bytecode.has_statement_journal(),
            (true, false) => storage.has_journal,
            (_, true) => storage.has_journal && bytecode.has_statement_journal(),
        };
        if !is_exact || is_undoable && bytecode.fills_an_index() {
            return None;
        }
        Some(Self {
            statement: database.prepare(insert.sql(verb, rows)).ok()?,
            copies_pages: is_undoable,
        })
    }
}
