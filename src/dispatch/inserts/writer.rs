//! Inserts the rows of a run, many to a statement where nobody could tell.

use std::ops::Range;

use super::line::Literals;
use crate::db::{Database, Statement};
use crate::error::{Failed, FailureKind};
use crate::sql::{quote_name, sql};

const MOST_BATCH_ROWS: usize = 32;
/// A batch is compiled once a run has had this many rows.
const ROWS_BEFORE_BATCHES: usize = 200;
/// Below this, `max_page_count` has been set, and it matters at which row the database is full.
const USUAL_MOST_PAGES: i64 = 1 << 30;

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
            match run(&mut batch.statement, done..done + batch.rows) {
                Ok(()) => done += batch.rows,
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
        if !is_all_or_nothing(database, &insert(2)).ok()? {
            return None;
        }
        Some(Batch {
            statement: database.prepare(insert(rows)).ok()?,
            rows,
        })
    }
}

fn is_fault_of_a_row(failed: &Failed) -> bool {
    matches!(
        failed.kind(),
        FailureKind::Constraint | FailureKind::Runtime
    )
}

struct Instruction {
    opcode: String,
    operands: [i64; 2],
}

/// Whether `insert` does just what its rows would do one by one, or else fails without a trace.
fn is_all_or_nothing(database: &Database, insert: &[u8]) -> Result<bool, Failed> {
    const ABORT: i64 = 2;
    let program = database.rows(sql!("EXPLAIN ", insert), &[], |row| Instruction {
        opcode: row.value(1).lossy().into_owned(),
        operands: [2, 3].map(|index| row.value(index).integer().unwrap_or(0)),
    })?;
    let all = |opcodes: &'static [&str]| {
        program
            .iter()
            .filter(|step| opcodes.contains(&&*step.opcode))
    };
    // Triggers, virtual tables, foreign keys, and functions that can see what came before.
    let is_observed = all(&["Program", "VUpdate", "FkCounter", "Function"])
        .next()
        .is_some();
    // The engine keeps the means to undo a statement only if it has a constraint that aborts.
    let can_undo = all(&["Halt", "HaltIfNull"]).any(|halt| halt.operands[1] == ABORT);
    if is_observed || !can_undo && all(&["TypeCheck", "MustBeInt"]).next().is_some() {
        return Ok(false);
    }
    let written = all(&["Transaction"]).find(|step| step.operands[1] != 0);
    let schema = written.and_then(|step| {
        database
            .schemas()
            .into_iter()
            .nth(step.operands[0] as usize)
    });
    let Some(pragma) = schema.map(|schema| sql!("PRAGMA ", quote_name(schema), ".")) else {
        return Ok(false);
    };
    let has_journal = database.rows(sql!(pragma, "journal_mode"), &[], |row| {
        row.value(0).bytes() != b"off"
    })?;
    Ok(has_journal == [true]
        && database.integer(sql!(pragma, "max_page_count"))? >= Some(USUAL_MOST_PAGES))
}
