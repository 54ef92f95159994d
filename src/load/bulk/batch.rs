//! One statement that inserts many rows, where nobody could tell it from one statement for each.
//!
//! When it fails, the engine's count of changes tells how many rows stayed. The others are tried
//! again one by one, so that each meets its table's own rules and gets its own error.

use super::Insert;
use super::key::{Key, Keys};
use super::program::Program;
use super::storage::Storage;
use crate::engine::{Database, Limit, Statement};
use crate::error::Failed;
use crate::rows::{MOST_ROWS, RowBuffer};

const MOST_VALUES: usize = 2048;
/// Leaves room under the length limit for the table's defaults.
const LEAST_LENGTH_LIMIT: usize = 1 << 20;

pub(super) const FAILING: &str = "INSERT OR FAIL";
const ABORTING: &str = "INSERT OR ABORT";

pub(super) struct Batch<'db> {
    database: &'db Database,
    pub rows: usize,
    width: usize,
    key: Option<Key<'db>>,
    whole: Option<Compiled<'db>>,
    /// For rows whose keys are just those that the engine would make up. It then appends them,
    /// with no search for each and no journal.
    keyless: Option<Compiled<'db>>,
}

impl<'db> Batch<'db> {
    /// `program` is that of `FAILING` with two rows. `None` if a batch could change the meaning,
    /// would be slower, or is over a limit of the engine.
    pub fn new(
        database: &'db Database,
        insert: &Insert,
        program: &Program,
        storage: &Storage,
    ) -> Option<Self> {
        // It matters at which row the database is full, and each row has a time budget of its own.
        let may_be_late = database.guard().limits().time.is_some() && program.calls_functions();
        if !program.is_private() || storage.has_size_limit || may_be_late {
            return None;
        }
        // The engine does not tell how far it came in any other table.
        if !program.writes_a_rowid_table() {
            return None;
        }
        let key = match program.takes_a_rowid() {
            true => Some(Key::of(database, insert, program)?),
            false => None,
        };
        let fitting = (MOST_VALUES / insert.width.max(1)).clamp(2, MOST_ROWS);
        let rows = 1 << fitting.ilog2();
        let whole = Compiled::new(database, insert, rows, program, storage);
        let keyless = key.as_ref().filter(|key| key.can_be_foreseen());
        let keyless = keyless.and_then(|key| {
            let insert = insert.without_column(database, key.column)?;
            let program = Program::of(database, &insert.sql(FAILING, 2)).ok()?;
            let is_fit = !program.takes_a_rowid();
            is_fit.then(|| Compiled::new(database, &insert, rows, &program, storage))?
        });
        (whole.is_some() || keyless.is_some()).then_some(Self {
            database,
            rows,
            width: insert.width,
            key,
            whole,
            keyless,
        })
    }

    /// Whether none of `rows` can pass the length limit, which would stop a batch without a count
    /// of what stayed.
    pub fn can_take(&self, rows: &RowBuffer) -> bool {
        let limit = self.database.limit(Limit::Length, None) as usize;
        limit >= LEAST_LENGTH_LIMIT && rows.bytes.len() + 32 * self.width < limit / 4
    }

    /// Something other than a whole batch may have written to the table.
    pub fn forget_highest_key(&mut self) {
        if let Some(key) = &mut self.key {
            key.forget_highest();
        }
    }

    /// Tries as many rows as it takes, from `start` on. `false` if their keys rule it out.
    pub fn run(&mut self, rows: &RowBuffer, start: usize) -> Result<bool, Failed> {
        let first = rows.rows[start].cells.start;
        let cells = &rows.cells[first..first + self.rows * self.width];
        let value = |&cell| rows.value(cell);
        let keys = self.key.as_mut().map(|key| key.survey(cells, self.width));
        match (keys, &self.key, &mut self.keyless, &mut self.whole) {
            (Some(Keys::Foreseen), Some(key), Some(keyless), _) => {
                let others = cells
                    .chunks_exact(self.width)
                    .flat_map(|row| [&row[..key.column], &row[key.column + 1..]]);
                keyless.statement.run_with(others.flatten().map(value))?;
            }
            (Some(Keys::NotAllIntegers), ..) | (.., None) => return Ok(false),
            (Some(Keys::Scattered), .., Some(whole)) if whole.copies_pages => return Ok(false),
            (.., Some(whole)) => whole.statement.run_with(cells.iter().map(value))?,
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
        program: &Program,
        storage: &Storage,
    ) -> Option<Self> {
        // OR FAIL often spares the engine a journal, but would leave the counter behind.
        let must_abort = program.counts_for_autoincrement();
        let verb = if must_abort { ABORTING } else { FAILING };
        let is_undoable = storage.has_journal && (must_abort || program.is_journalled());
        let is_exact = match (must_abort, program.may_abort()) {
            // Out of memory or space, a journalled statement is undone alone, which needs a journal.
            (false, false) => storage.has_journal || !program.is_journalled(),
            (true, false) => storage.has_journal,
            (_, true) => storage.has_journal && program.is_journalled(),
        };
        if !is_exact || is_undoable && program.fills_an_index() {
            return None;
        }
        Some(Self {
            statement: database.prepare(insert.sql(verb, rows)).ok()?,
            copies_pages: is_undoable,
        })
    }
}
