//! One statement that inserts many rows, where nobody could tell it from one statement for each.
//!
//! When it fails, the engine's count of changes tells how many rows stayed. The others are tried
//! again one by one, so that each meets its table's own rules and gets its own error.

use rusqlite::ffi;

use super::program::Program;
use super::storage::Storage;
use super::{Cell, Insert, Rows};
use crate::db::{Database, Statement, Value};
use crate::error::Failed;
use crate::sql::sql;

/// Every batch divides it.
pub(super) const MOST_ROWS: usize = 64;
const MOST_VALUES: usize = 2048;
/// Leaves room under the length limit for the table's defaults.
const LEAST_LENGTH_LIMIT: usize = 1 << 20;

pub(super) struct Batch<'db> {
    statement: Statement<'db>,
    pub rows: usize,
    width: usize,
    key: Option<Key<'db>>,
}

impl<'db> Batch<'db> {
    /// `program` is that of `INSERT OR FAIL` with two rows. `None` if a batch could change the
    /// meaning, would be slower, or is over a limit of the engine.
    pub fn new(
        database: &'db Database,
        insert: &Insert,
        program: &Program,
        storage: &Storage,
    ) -> Option<Self> {
        // It matters at which row the database is full.
        if storage.has_page_limit {
            return None;
        }
        // OR FAIL often spares the engine a journal, but would leave the counter behind.
        let must_abort = program.counts_for_autoincrement();
        let is_undoable = storage.has_journal && (must_abort || program.is_journalled());
        // A statement that can be undone first copies each page that it touches. That is cheap
        // only while its rows land side by side.
        if is_undoable && program.fills_an_index()
            || !is_undoable && (must_abort || program.may_abort())
        {
            return None;
        }
        let verb = if must_abort { ABORTING } else { FAILING };
        if must_abort && program.may_abort() {
            let aborting = Program::of(database, &insert.sql(verb, 2)).ok()?;
            aborting.is_journalled().then_some(())?;
        }
        let key = match program.takes_a_rowid() {
            true => Some(Key::new(database, insert, is_undoable, must_abort)?),
            false => None,
        };
        let fitting = (MOST_VALUES / insert.width.max(1)).clamp(2, MOST_ROWS);
        let rows = 1 << fitting.ilog2();
        Some(Self {
            statement: database.prepare(insert.sql(verb, rows)).ok()?,
            rows,
            width: insert.width,
            key,
        })
    }

    /// Whether none of `rows` can pass the length limit, which would stop a batch without a count
    /// of what stayed.
    pub fn can_take(&self, rows: &Rows) -> bool {
        let database = self.statement.database();
        let limit = database.limit(ffi::SQLITE_LIMIT_LENGTH, None) as usize;
        limit >= LEAST_LENGTH_LIMIT && rows.bytes.len() + 32 * self.width < limit / 4
    }

    /// Something else may have written to the table.
    pub fn forget_highest_key(&mut self) {
        if let Some(key) = &mut self.key {
            key.highest = None;
        }
    }

    /// Tries as many rows as it takes, from `start` on. `false` if their keys rule it out.
    pub fn run(&mut self, rows: &Rows, start: usize) -> Result<bool, Failed> {
        let first = rows.rows[start].cells.start;
        let cells = &rows.cells[first..first + self.rows * self.width];
        let mut left_to_engine = [usize::MAX; MOST_ROWS + 1];
        if let Some(key) = &mut self.key
            && key.survey(cells, self.width, &mut left_to_engine).is_none()
        {
            return Ok(false);
        }
        let mut left_to_engine = &left_to_engine[..];
        let values = cells.iter().enumerate().map(|(index, &cell)| {
            if let [next, rest @ ..] = left_to_engine
                && *next == index
            {
                left_to_engine = rest;
                return Value::Null;
            }
            rows.value(cell)
        });
        self.statement.run_with(values).map(|()| true)
    }
}

pub(super) const FAILING: &str = "INSERT OR FAIL";
const ABORTING: &str = "INSERT OR ABORT";

/// The column that is the rowid.
///
/// The engine searches the table for each rowid that it is given, and only appends when it makes
/// one up. So a key that is just what it would make up, one above the highest, goes in as NULL.
struct Key<'db> {
    column: usize,
    must_ascend: bool,
    find_highest: Option<Statement<'db>>,
    highest: Option<i64>,
}

impl<'db> Key<'db> {
    fn new(
        database: &'db Database,
        insert: &Insert,
        must_ascend: bool,
        has_counter: bool,
    ) -> Option<Self> {
        let single = Program::of(database, &insert.sql(FAILING, 1)).ok()?;
        let query = sql!(
            "SELECT _rowid_ FROM ",
            insert.table,
            " NOT INDEXED ORDER BY 1 DESC LIMIT 1"
        );
        // A counter may be above every rowid, and a column may be named `_rowid_`.
        let can_foresee = !has_counter
            && Program::of(database, &query).is_ok_and(|query| query.reads_only_the_rowid());
        Some(Self {
            column: single.rowid_parameter()?,
            must_ascend,
            find_highest: can_foresee.then(|| database.prepare(query).ok()).flatten(),
            highest: None,
        })
    }

    /// Lists the cells that may go in as NULL. `None` if the keys are not fit for a batch.
    fn survey(&mut self, cells: &[Cell], width: usize, foreseen: &mut [usize]) -> Option<()> {
        let mut highest = self.highest.take().or_else(|| self.look_up_highest());
        let mut previous = i64::MIN;
        let mut foreseen = foreseen.iter_mut();
        for index in (self.column..cells.len()).step_by(width) {
            let next = highest.and_then(|highest| highest.checked_add(1));
            match cells[index] {
                Cell::Null => highest = next,
                Cell::Integer(key) if key >= previous || !self.must_ascend => {
                    if Some(key) == next {
                        *foreseen.next()? = index;
                    }
                    (previous, highest) = (key, highest.map(|highest| highest.max(key)));
                }
                _ => return None,
            }
        }
        self.highest = highest;
        Some(())
    }

    fn look_up_highest(&mut self) -> Option<i64> {
        let query = self.find_highest.as_mut()?;
        let highest = query.step().ok()?.then(|| query.value(0).integer());
        query.reset();
        highest.flatten()
    }
}
