//! Inserts the rows of a run, many to a statement where nobody could tell.

use std::ops::Range;

use rusqlite::ffi;

use super::line::Literals;
use super::program::Program;
use crate::db::{Database, Statement};
use crate::error::{Failed, FailureKind};
use crate::sql::sql;

const MOST_BATCH_ROWS: usize = 32;
/// A batch is compiled once a run has had this many rows.
const ROWS_BEFORE_BATCHES: usize = 200;

/// Whether `.limit` could refuse the text of a line that would pass as bound values.
pub(super) fn has_tight_limits(database: &Database) -> bool {
    let needs = [
        (ffi::SQLITE_LIMIT_LENGTH, 1 << 20),
        (ffi::SQLITE_LIMIT_SQL_LENGTH, 1 << 19),
        (ffi::SQLITE_LIMIT_EXPR_DEPTH, 10),
        (ffi::SQLITE_LIMIT_FUNCTION_ARG, 3),
    ];
    needs
        .into_iter()
        .any(|(limit, least)| database.limit(limit, None) < least)
}

pub(super) struct Writer<'a> {
    /// What follows `INSERT`, up to the values.
    target: &'a [u8],
    width: usize,
    single: Statement<'a>,
    rows_seen: usize,
    batch: Option<Batch<'a>>,
}

struct Batch<'a> {
    statement: Statement<'a>,
    rows: usize,
    /// The engine copies each page before the batch first changes it, which costs more than the
    /// batch saves unless the rows go to the end of the table.
    is_journalled: bool,
}

fn marks(width: usize, rows: usize) -> String {
    vec![format!("({})", vec!["?"; width].join(",")); rows].join(",")
}

impl<'a> Writer<'a> {
    /// `None` leaves the lines to the plain path, which words a failure to compile them.
    pub fn new(database: &'a Database, head: &'a [u8], width: usize) -> Option<Self> {
        let single = database.prepare(sql!(head, marks(width, 1))).ok()?;
        let target = &head.trim_ascii_start()["INSERT".len()..];
        // `PRAGMA count_changes` makes an insert print a row.
        (single.column_count() == 0).then_some(Self {
            target,
            width,
            single,
            rows_seen: 0,
            batch: None,
        })
    }

    /// Inserts `count` rows, or stops at one that fails. Returns how many it tried.
    pub fn write(&mut self, literals: &Literals, count: usize) -> (usize, Result<(), Failed>) {
        let database = self.single.database();
        let was_short = self.rows_seen < ROWS_BEFORE_BATCHES;
        self.rows_seen = self.rows_seen.saturating_add(count);
        if was_short && self.rows_seen >= ROWS_BEFORE_BATCHES {
            self.batch = self.batch_of(MOST_BATCH_ROWS.min(count / 4));
        }
        let width = self.width;
        let run = |statement: &mut Statement<'_>, rows: Range<usize>| {
            let _scope = database.guard().begin_command();
            database.guard().check()?;
            statement.run_with(literals.values(rows.start * width..rows.end * width))
        };
        let mut done = 0;
        // The last row goes alone, so that `changes()` is 1 afterwards.
        while let Some(batch) = self
            .batch
            .as_mut()
            .filter(|batch| done + batch.rows < count)
        {
            let newest = || database.connection().last_insert_rowid();
            let before = newest();
            match run(&mut batch.statement, done..done + batch.rows) {
                Ok(()) => {
                    let is_scattered = batch.is_journalled && done > 0 && newest() < before;
                    done += batch.rows;
                    self.batch.take_if(|_| is_scattered);
                }
                Err(failed) if !is_fault_of_a_row(&failed) || !database.in_transaction() => {
                    return (done + 1, Err(failed));
                }
                // It left nothing behind. One by one, each row meets the table's own rule.
                Err(_) => self.batch = None,
            }
        }
        for row in done..count {
            if let Err(failed) = run(&mut self.single, row..row + 1) {
                return (row + 1, Err(failed));
            }
        }
        (count, Ok(()))
    }

    fn batch_of(&self, rows: usize) -> Option<Batch<'a>> {
        let database = self.single.database();
        // Outside a transaction each row is a commit of its own.
        if rows < 2 || !database.in_transaction() {
            return None;
        }
        let insert = |rows| sql!("INSERT OR ABORT", self.target, marks(self.width, rows));
        let program = Program::of(database, &insert(2)).ok()?;
        let is_journalled = program.is_journalled();
        if !program.is_all_or_nothing(database).ok()? || is_journalled && program.fills_an_index() {
            return None;
        }
        Some(Batch {
            statement: database.prepare(insert(rows)).ok()?,
            rows,
            is_journalled,
        })
    }
}

fn is_fault_of_a_row(failed: &Failed) -> bool {
    matches!(
        failed.kind(),
        FailureKind::Constraint | FailureKind::Runtime
    )
}
