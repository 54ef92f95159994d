//! What happens around each typed command: progress, the record for `.undo`, and the report.

use std::io::{self, IsTerminal, Write};
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use super::progress::Progress;
use super::prompt::news_of_file;
use super::verb::Verb;
use crate::commands::{self, split_words};
use crate::complete::{did_you_mean, meant_command};
use crate::context::{Context, Step};
use crate::db::Database;
use crate::db::undo::Recording;
use crate::error::{Failed, FailureKind};
use crate::os::terminal::is_dumb;
use crate::render::fit::{
    Ink, Palette, counted, duration, grouped, one_line, screen_size, shortened,
};
use crate::sql::{quote_name, sql, tokens};

const WIDEST_STATEMENT: usize = 60;

#[derive(Default)]
pub(super) struct Watcher {
    running: Option<Running>,
    was_told_to_exit: bool,
}

struct Running {
    started: Instant,
    progress: Option<Progress>,
    recording: Option<Result<Recording, Failed>>,
    before: Option<Marks>,
}

/// Counters that tell whether anything was written.
#[derive(PartialEq)]
struct Marks {
    connection: u64,
    in_transaction: bool,
    changes: u64,
    /// Only read around what may change a schema.
    schema_versions: Vec<Option<i64>>,
}

impl Marks {
    fn of(database: &Database, with_schemas: bool) -> Self {
        let version = |schema| {
            database
                .integer(sql!("PRAGMA ", quote_name(schema), ".schema_version"))
                .ok()
                .flatten()
        };
        let schemas = if with_schemas && !database.is_observed() {
            database.schemas()
        } else {
            Vec::new()
        };
        Self {
            connection: database.serial(),
            in_transaction: database.in_transaction(),
            changes: database.connection().total_changes(),
            schema_versions: schemas.into_iter().map(version).collect(),
        }
    }

    /// Whether a schema has changed, if both readings can tell.
    fn schema_differs(&self, later: &Self) -> Option<bool> {
        let pairs = self.schema_versions.iter().zip(&later.schema_versions);
        pairs
            .filter_map(|(before, after)| Some((*before)? != (*after)?))
            .max()
    }
}

impl Watcher {
    /// Whether the last command was `.exit`, as against a failure that ends the shell.
    pub fn was_told_to_exit(&self) -> bool {
        self.was_told_to_exit
    }

    /// Takes any progress off the screen, for a command that reads from the keyboard.
    pub fn stop_progress(&mut self) {
        if let Some(running) = &mut self.running {
            running.progress = None;
        }
    }

    pub fn before(&mut self, context: &mut Context, step: Step<'_>) {
        let progress = start_progress(context, step);
        let database = context.shell.opened();
        let (may_define, recording) = match step {
            Step::DotCommand(line) => (command_name(line).is_some_and(may_write), None),
            Step::Statement(sql) => match Verb::of(sql) {
                Verb::Write(_) => (
                    false,
                    database.map(|database| Recording::start(database, sql)),
                ),
                verb => (matches!(verb, Verb::Define(_)), None),
            },
        };
        let before = database.map(|database| Marks::of(database, may_define));
        self.running = Some(Running {
            started: Instant::now(),
            progress,
            recording,
            before,
        });
    }

    pub fn after(&mut self, context: &mut Context, step: Step<'_>, failure: Option<&Failed>) {
        let Some(running) = self.running.take() else {
            return;
        };
        // The Ctrl-C that was meant for the command must not stop the bookkeeping.
        let was_cancelled = context.guard().cancel_flag().swap(false, Ordering::SeqCst);
        let serial = context.shell.opened().map(Database::serial);
        context.shell.terminal.journal.follow(serial);
        let was_in_transaction = running
            .before
            .as_ref()
            .is_some_and(|marks| marks.in_transaction);
        self.was_told_to_exit =
            matches!(step, Step::DotCommand(line) if command_name(line) == Some("exit"));
        match step {
            Step::Statement(sql) => after_statement(context, sql, failure, running),
            Step::DotCommand(line) => after_command(context, line, failure, running),
        }
        if !context.shell.in_transaction() {
            let journal = &mut context.shell.terminal.journal;
            // A script may have committed before it failed.
            let is_script =
                matches!(step, Step::DotCommand(line) if command_name(line) == Some("read"));
            if was_in_transaction && failure.is_some() && !is_script {
                journal.roll_back(None);
            }
            journal.settle();
        }
        context
            .guard()
            .cancel_flag()
            .fetch_or(was_cancelled, Ordering::SeqCst);
    }
}

fn command_name(line: &[u8]) -> Option<&'static str> {
    Some(commands::find(split_words(line).1.first()?.text())?.name)
}

/// Whether a command's writes are of the kind that `.undo` must not pass over in silence.
fn may_write(command: &str) -> bool {
    matches!(
        command,
        "archive" | "import" | "read" | "restore" | "selftest"
    )
}

fn start_progress(context: &Context, step: Step<'_>) -> Option<Progress> {
    let command = match step {
        Step::Statement(_) => "",
        Step::DotCommand(line) => command_name(line)?,
    };
    (io::stderr().is_terminal() && !is_dumb())
        .then(|| Progress::start(command, context.guard().clone()))
}

fn after_statement(context: &mut Context, sql: &[u8], failure: Option<&Failed>, running: Running) {
    let Running {
        started,
        progress,
        recording,
        before,
    } = running;
    let elapsed = started.elapsed();
    let (Some(database), Some(before)) = (context.shell.opened(), before) else {
        return;
    };
    let verb = Verb::of(sql);
    let direct = database.connection().changes();
    let after = Marks::of(database, matches!(verb, Verb::Define(_)));
    let record =
        recording.map(|recording| recording.and_then(|recording| recording.finish(database)));
    drop(progress);
    if let Some(failed) = failure.filter(|_| !database.is_observed()) {
        suggest(context, did_you_mean(database, sql, failed));
    }

    let all = after.changes - before.changes;
    let journal = &mut context.shell.terminal.journal;
    match record {
        Some(Ok(Some(recorded))) => journal.push(excerpt(sql), Ok(recorded)),
        Some(Err(reason)) if all > 0 => journal.push(excerpt(sql), Err(reason)),
        _ => {}
    }
    match verb {
        _ if failure.is_some() => {}
        Verb::Write(done) => report(context, &changed_rows(direct, all, done), elapsed),
        Verb::Define(_) if before.schema_differs(&after) == Some(false) => {
            report(context, "Nothing to change", elapsed)
        }
        Verb::Define(done) => {
            bar_undo(context, sql, "it changed the schema");
            report(context, &done, elapsed);
        }
        Verb::SetHeader => bar_undo(context, sql, "it changed the file's header"),
        Verb::Savepoint(name) => journal.savepoint(name),
        Verb::Release(name) => journal.release(&name),
        Verb::Rollback(name) => journal.roll_back(name.as_deref()),
        Verb::Other => {}
    }
}

fn after_command(context: &mut Context, line: &[u8], failure: Option<&Failed>, running: Running) {
    drop(running.progress);
    let Some(name) = command_name(line) else {
        let meant = split_words(line)
            .1
            .first()
            .and_then(|name| meant_command(name.text()));
        return suggest(context, meant.map(|name| format!(".{name}")));
    };
    match (name, failure, context.shell.opened()) {
        ("shell" | "system", ..) => start_fresh_line(),
        ("describe" | "plot", Some(failed), Some(database)) => {
            suggest(context, did_you_mean(database, line, failed))
        }
        ("open", None, _) => {
            if running.before.is_some_and(|before| before.in_transaction) {
                context.warn("The open transaction was rolled back.");
            }
            news_of_file(context)
                .into_iter()
                .for_each(|news| context.warn(news));
        }
        (_, _, Some(database)) if may_write(name) => {
            let after = Marks::of(database, true);
            let before = running
                .before
                .filter(|before| before.connection == after.connection);
            let rows = after.changes - before.as_ref().map_or(0, |before| before.changes);
            if name == "import" && failure.is_none() && rows > 0 {
                report(
                    context,
                    &format!("{} written", counted(rows, "row")),
                    running.started.elapsed(),
                );
            }
            let has_written = rows > 0
                || name == "restore"
                || before.is_some_and(|before| before.schema_differs(&after) == Some(true));
            // An import that was stopped has kept nothing, though its rows were counted.
            let kept_nothing = name != "read"
                && failure.is_some_and(|failed| failed.is_stop() || name == "restore");
            if has_written && !kept_nothing {
                bar_undo(
                    context,
                    line,
                    "what dot commands and scripts write is not recorded",
                );
            }
        }
        _ => {}
    }
}

/// Notes a write that has no record, so that `.undo` does not take the one before it for the last.
fn bar_undo(context: &mut Context, typed: &[u8], reason: &str) {
    let reason = Failed::new(FailureKind::Runtime, reason);
    context
        .shell
        .terminal
        .journal
        .push(excerpt(typed), Err(reason));
}

/// A screen's width of spaces wraps only if a program left the cursor in mid-line, where the
/// prompt would erase what it printed.
fn start_fresh_line() {
    let mut screen = io::stdout();
    if screen.is_terminal() && !is_dumb() {
        let _ = write!(screen, "{}\r", " ".repeat(screen_size().0)).and_then(|()| screen.flush());
    }
}

fn changed_rows(direct: u64, all: u64, done: &str) -> String {
    let rows = format!("{} {done}", counted(direct, "row"));
    match all.saturating_sub(direct) {
        0 => rows,
        others => format!("{rows}, and {} more changed as a result", grouped(others)),
    }
}

/// The start of a statement, on one line.
fn excerpt(sql: &[u8]) -> String {
    let words = tokens(sql)
        .take(4 * WIDEST_STATEMENT)
        .map(|token| match token.is_blank() {
            true => " ".into(),
            false => one_line(&token.text[..token.text.len().min(8 * WIDEST_STATEMENT)]),
        });
    let text: String = words.collect();
    shortened(
        &text.split_whitespace().collect::<Vec<_>>().join(" "),
        WIDEST_STATEMENT,
    )
}

fn suggest(context: &Context, meant: Option<String>) {
    if let Some(meant) = meant {
        context.warn(format!("Did you mean {meant}?"));
    }
}

fn report(context: &Context, what: &str, elapsed: Duration) {
    let line = format!("{what} ({})", duration(elapsed));
    let line = Palette::for_stream(io::stderr().is_terminal()).paint(Ink::Faint, &line) + "\n";
    // Rows come first, and a failure to deliver them is kept for the input loop to report.
    let _ = context.out().flush();
    let _ = io::stderr().write_all(line.as_bytes());
}
