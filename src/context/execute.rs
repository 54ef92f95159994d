//! The one executor. The terminal, scripts, the library and the servers run every statement
//! through [`Context::execute`], and every dot command runs through [`Context::execute_command`].
//! Both end in `finish`, and return a [`Report`].

use std::ffi::CStr;
use std::ops::Range;
use std::time::{Duration, Instant};

use super::Context;
use super::counters::Counters;
use crate::engine::{Database, Statement, TableUse};
use crate::error::{Failed, FailureKind};
use crate::sql::Verb;
use crate::undo::Recording;

/// Said whenever a transaction ends in a way that the user did not ask for.
pub(crate) const ROLLED_BACK: &str = "The open transaction was rolled back.";

/// Who gave a statement or command.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Author {
    /// A person at a terminal, whose writes are recorded for `.undo`.
    Person,
    /// A script, which may go on after an error that nobody has seen.
    Script,
    /// A caller of the library or a server, who gets each failure as a value.
    Program,
}

/// What the executor and the terminal must know of a dot command.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Work {
    /// It leaves the user's tables alone.
    Ordinary,
    /// It may write rows, perhaps from a program's output, and keeps none if it is stopped.
    WritesRows,
    /// It replaces all the pages or none, which no counter of SQLite's shows.
    WritesPages,
    /// It runs other commands, which may commit before one fails.
    RunsScript,
    /// Its line stays out of the history.
    TakesSecret,
}

impl Work {
    pub fn may_write(self) -> bool {
        matches!(
            self,
            Self::WritesRows | Self::WritesPages | Self::RunsScript
        )
    }
}

/// What one statement or dot command did.
#[derive(Debug, Default)]
pub(crate) struct Report {
    /// `Other` for a dot command.
    pub verb: Verb,
    /// Where the statement stands in the SQL that was given. If it did not compile, this runs to
    /// the end, and the failure's offset counts from its start.
    pub span: Range<usize>,
    pub failed_to_compile: bool,
    /// Rows that the statement itself inserted, updated or deleted.
    pub changes: u64,
    /// The same, together with the rows that triggers and cascades changed.
    pub total_changes: u64,
    /// Known only for a person's statements and commands.
    pub schema_changed: Option<bool>,
    pub elapsed: Duration,
    pub failure: Option<Failed>,
}

impl Report {
    pub fn into_result(mut self) -> Result<Self, Failed> {
        self.failure.take().map_or(Ok(self), Err)
    }
}

/// What `finish` needs from before a statement or command ran.
struct Start {
    time: Instant,
    counters: Counters,
    reads_schemas: bool,
}

impl Context {
    /// Compiles the first statement of `sql` under the guards and budgets, and has `run` bind
    /// its parameters and stream its rows into a sink. The caller chooses the sink that late
    /// because the choice can depend on the compiled statement.
    pub(crate) fn execute(
        &self,
        sql: &CStr,
        author: Author,
        run: impl FnOnce(&mut Statement<'_>) -> Result<(), Failed>,
    ) -> Report {
        let text = sql.to_bytes();
        let mut report = Report {
            verb: Verb::of(text),
            span: 0..text.len(),
            ..Report::default()
        };
        let start = self.start(author == Author::Person && report.verb.changes_schema());
        let mut recording = None;
        report.failure = self
            .within_budgets(|database| {
                if author == Author::Person && report.verb.changes_rows() {
                    recording = Some(Recording::start(database));
                }
                let (statement, written) = compile(database, sql, author, &mut report)?;
                let Some(mut statement) = statement else {
                    return Ok(());
                };
                if let Some(recording) = &mut recording {
                    recording.expect_writes_to(&written)?;
                }
                let ran = run(&mut statement);
                if report.verb.changes_rows() {
                    report.changes = database.changes();
                }
                ran
            })
            .err();
        self.finish(&start, author, &mut report);
        if author == Author::Person {
            let was_in_transaction = start.counters.in_transaction;
            self.record_statement(text, &report, recording, was_in_transaction);
        }
        report
    }

    /// Runs a dot command, or a bulk load of `INSERT` lines. `line` is what was typed.
    pub(crate) fn execute_command(
        &mut self,
        line: &[u8],
        work: Work,
        author: Author,
        run: impl FnOnce(&mut Self) -> Result<(), Failed>,
    ) -> Report {
        let start = self.start(author == Author::Person && work.may_write());
        let mut report = Report {
            failure: run(self).err(),
            ..Report::default()
        };
        // The statements of a script have each been through `finish` as the script's own.
        let answerable = match work {
            Work::RunsScript => Author::Program,
            _ => author,
        };
        self.finish(&start, answerable, &mut report);
        if author == Author::Person {
            self.record_command(line, work, &report, start.counters.in_transaction);
        }
        report
    }

    fn start(&self, reads_schemas: bool) -> Start {
        Start {
            time: Instant::now(),
            counters: Counters::read(self.shell.opened(), reads_schemas),
            reads_schemas,
        }
    }

    fn within_budgets<'db>(
        &'db self,
        work: impl FnOnce(&'db Database) -> Result<(), Failed>,
    ) -> Result<(), Failed> {
        let _scope = self.guard().begin_command();
        self.guard().check()?;
        work(self.database()?)
    }

    /// Fills in what changed, and tells of a transaction that the failure took with it.
    fn finish(&self, start: &Start, author: Author, report: &mut Report) {
        report.elapsed = start.time.elapsed();
        let (before, after) = (
            &start.counters,
            Counters::read(self.shell.opened(), start.reads_schemas),
        );
        report.total_changes = after.changes_since(before);
        report.schema_changed = after.schema_changed_since(before);
        // `OR ROLLBACK` and `RAISE(ROLLBACK)` did as they were told.
        let is_fault = |failed: &mut Failed| failed.kind() != FailureKind::Constraint;
        if author != Author::Program
            && before.in_transaction
            && !after.in_transaction
            && let Some(fault) = report.failure.take_if(is_fault)
        {
            report.failure = Some(fault.with_hint(ROLLED_BACK));
        }
    }
}

/// Also gives the tables that a person's statement may write, through triggers and cascades too.
fn compile<'db>(
    database: &'db Database,
    sql: &CStr,
    author: Author,
    report: &mut Report,
) -> Result<(Option<Statement<'db>>, Vec<TableUse>), Failed> {
    let mut statements = database.statements(sql);
    let (compiled, tables) = match author {
        Author::Person => database.noting_tables(|| statements.next()),
        _ => (statements.next(), Vec::new()),
    };
    let statement = compiled.transpose().inspect_err(|_| {
        report.span.start = statements.position();
        report.failed_to_compile = true;
    })?;
    report.span.end = statements.position();
    Ok((statement, tables))
}
