//! What happens around each typed command: progress, the record for `.undo`, and the report.

use std::io::{self, IsTerminal};
use std::sync::atomic::Ordering;
use std::time::Instant;

use super::marks::Marks;
use super::progress::Progress;
use super::remarks::{changed_rows, excerpt, report, start_fresh_line, suggest};
use super::verb::Verb;
use crate::commands::{Command, Work, called_by, split_words};
use crate::complete::{did_you_mean, meant_command};
use crate::context::{Context, Step};
use crate::engine::Database;
use crate::error::{Failed, FailureKind};
use crate::guard::Effects;
use crate::os::terminal::is_dumb;
use crate::text::counted;
use crate::undo::Recording;

#[derive(Default)]
pub(super) struct Watcher {
    running: Option<Running>,
    was_obeyed: bool,
}

struct Running {
    /// `None` for SQL, and for an unknown command.
    command: Option<&'static Command>,
    started: Instant,
    progress: Option<Progress>,
    recording: Option<Result<Recording, Failed>>,
    before: Option<Marks>,
}

impl Watcher {
    /// Whether the last step was a command that did as it was told, as `.exit` does.
    pub fn was_obeyed(&self) -> bool {
        self.was_obeyed
    }

    /// Takes any progress off the screen, for a command that reads from the keyboard.
    pub fn stop_progress(&mut self) {
        if let Some(running) = &mut self.running {
            running.progress = None;
        }
    }

    pub fn before(&mut self, context: &mut Context, step: Step<'_>) {
        let command = match step {
            Step::DotCommand(line) => called_by(line),
            Step::Statement(_) => None,
        };
        let progress = (io::stderr().is_terminal() && !is_dumb())
            .then(|| Progress::start(command, context.guard().clone()));
        let database = context.shell.opened();
        let (may_define, recording) = match step {
            Step::DotCommand(_) => (command.is_some_and(may_write), None),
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
            command,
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
        self.was_obeyed = running.command.is_some() && failure.is_none();
        // A script may have committed before it failed.
        let is_script = running
            .command
            .is_some_and(|command| command.work == Work::RunsScript);
        match step {
            Step::Statement(sql) => after_statement(context, sql, failure, running),
            Step::DotCommand(line) => after_command(context, line, failure, running),
        }
        if !context.shell.in_transaction() {
            let journal = &mut context.shell.terminal.journal;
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

/// Whether a command's writes are of the kind that `.undo` must not pass over in silence.
fn may_write(command: &Command) -> bool {
    matches!(
        command.work,
        Work::WritesRows | Work::WritesPages | Work::RunsScript
    )
}

fn after_statement(context: &mut Context, sql: &[u8], failure: Option<&Failed>, running: Running) {
    let Running {
        started,
        progress,
        recording,
        before,
        ..
    } = running;
    let elapsed = started.elapsed();
    let (Some(database), Some(before)) = (context.shell.opened(), before) else {
        return;
    };
    let verb = Verb::of(sql);
    let direct = database.changes();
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
    let Some(command) = running.command else {
        let meant = split_words(line)
            .first()
            .and_then(|name| meant_command(name.text()));
        return suggest(context, meant.map(|name| format!(".{name}")));
    };
    if command.effects.contains(Effects::RUNS_PROGRAMS) {
        start_fresh_line();
    }
    let Some(database) = context.shell.opened() else {
        return;
    };
    // What a script failed on is not in this line.
    if let Some(failed) =
        failure.filter(|_| command.work != Work::RunsScript && !database.is_observed())
    {
        suggest(context, did_you_mean(database, line, failed));
    }
    if !may_write(command) {
        return;
    }
    let after = Marks::of(database, true);
    let before = running
        .before
        .filter(|before| before.connection == after.connection);
    let rows = after.changes - before.as_ref().map_or(0, |before| before.changes);
    if command.work == Work::WritesRows && failure.is_none() && rows > 0 {
        let written = format!("{} written", counted(rows, "row"));
        report(context, &written, running.started.elapsed());
    }
    let has_written = match command.work {
        Work::WritesPages => failure.is_none(),
        // Its rows were counted, and then rolled back.
        Work::WritesRows if failure.is_some_and(Failed::is_stop) => false,
        _ => rows > 0 || before.is_some_and(|before| before.schema_differs(&after) == Some(true)),
    };
    if has_written {
        bar_undo(
            context,
            line,
            "what dot commands and scripts write is not recorded",
        );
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
