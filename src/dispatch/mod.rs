//! The one input loop: lines become dot commands and SQL, whatever they came from.

mod collect;
mod defences;
mod dot;
mod inserts;
mod plans;
mod report;
mod sql;
mod statistics;

use std::sync::Arc;

pub(crate) use report::report_alone;

use crate::commands::redirect;
use crate::context::{Context, Input, Line, Origin, Report, Step};
use crate::error::{Failed, FailureKind};
use crate::guard::Guard;
use crate::sql::{Pending, Splitter, tokens};

/// How deep `.read` may go, the first input included.
const DEEPEST_NESTING: usize = 25;
/// The status of a process that SIGPIPE ended, as a shell reports it.
const CLOSED_PIPE_STATUS: i32 = 141;
/// A buffer that one huge statement grew is not kept for the rest of the script.
const KEPT_BUFFER_BYTES: usize = 64 << 10;

/// Why an input ended before its last line.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Stop {
    /// `.quit`. The input that read this one goes on.
    Quit,
    /// A failure under `.bail`, or input that could not be read.
    Bail,
    /// Ctrl-C, or a budget. Every script ends, back to the terminal if there is one.
    Abort,
    /// The program ends with this status.
    Exit(i32),
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Outcome {
    /// The first failure, which has been printed like any after it.
    pub failure: Option<Failed>,
    pub stop: Option<Stop>,
}

impl Outcome {
    pub fn status(&self) -> i32 {
        match self.stop {
            Some(Stop::Exit(status)) => status,
            _ => self.failure.is_some().into(),
        }
    }
}

/// Runs `input` to its end.
pub(crate) fn run(context: &mut Context, input: &mut dyn Input) -> Outcome {
    let outermost = input.origin().clone();
    Run::new(context, input, &outermost, 1).all_lines()
}

/// Runs one command-line argument: a dot command, or SQL that needs no closing semicolon.
pub(crate) fn run_argument(context: &mut Context, text: &[u8], origin: Origin) -> Outcome {
    let mut input = crate::context::Script::from_text(context.guard(), Vec::new(), origin.clone());
    let mut run = Run::new(context, &mut input, &origin, 0);
    let was_in_transaction = run.context.shell.in_transaction();
    match run.context.guard().check_sql_length(text.len()) {
        Err(failed) => run.fail(failed),
        Ok(()) if text.starts_with(b".") => run.dot_command(text),
        Ok(()) => run.sql_input(&mut text.to_vec(), 0),
    }
    // Later input would run inside the abandoned transaction, and be lost with it.
    if run.outcome.failure.is_some() && !was_in_transaction && run.context.shell.in_transaction() {
        run.outcome.stop.get_or_insert(Stop::Bail);
    }
    run.outcome
}

fn has_no_statement(text: &[u8]) -> bool {
    tokens(text).all(|token| token.is_blank() || token.is(";"))
}

/// Prints `text` if `.echo` is on.
fn echo(context: &Context, origin: &Origin, text: &[u8]) -> Result<(), Failed> {
    match context.shell.switches.echo && !is_option(origin) {
        true => context.print(text),
        false => Ok(()),
    }
}

/// As in sqlite3, a `-cmd` is not echoed, and its SQL does not use up a `.once`.
fn is_option(origin: &Origin) -> bool {
    matches!(origin, Origin::OptionValue(_))
}

/// The guard whose safe mode is lifted for the next command, if `.nonce` came just before.
fn take_nonce(context: &mut Context) -> Option<Arc<Guard>> {
    std::mem::take(&mut context.shell.nonce.accepted).then(|| context.guard().clone())
}

struct Run<'a> {
    context: &'a mut Context,
    input: &'a mut dyn Input,
    /// The input that read this one, directly or not; or this one.
    outermost: &'a Origin,
    depth: usize,
    restorer: inserts::Restorer,
    outcome: Outcome,
}

impl<'a> Run<'a> {
    fn new(
        context: &'a mut Context,
        input: &'a mut dyn Input,
        outermost: &'a Origin,
        depth: usize,
    ) -> Self {
        Self {
            context,
            input,
            outermost,
            depth,
            restorer: inserts::Restorer::default(),
            outcome: Outcome::default(),
        }
    }

    fn all_lines(mut self) -> Outcome {
        let mut text = Vec::new();
        while self.outcome.stop.is_none() {
            text.clear();
            text.shrink_to(KEPT_BUFFER_BYTES);
            self.run_plain_inserts();
            if self.outcome.stop.is_some() {
                break;
            }
            match self.next_command(&mut text) {
                Ok(Line::End) => break,
                Ok(_) => {}
                Err(failed) => {
                    // What follows a line that could not be read cannot be trusted to be whole.
                    self.fail(failed);
                    self.outcome.stop.get_or_insert(Stop::Bail);
                }
            }
            // `.bail on` also counts the failures before it.
            let bails = self.context.shell.switches.bail && !self.input.origin().is_interactive();
            if bails && self.outcome.failure.is_some() {
                self.outcome.stop.get_or_insert(Stop::Bail);
            }
        }
        self.outcome
    }

    fn run_plain_inserts(&mut self) {
        if let Some(script) = self.input.as_script()
            && let Err((line, failed)) = self.restorer.run_plain_inserts(self.context, script)
        {
            self.fail_in_sql(failed, sql::Stage::Running, line);
        }
    }

    /// Reads and runs one dot command, or lines of SQL up to the end of a statement.
    fn next_command(&mut self, text: &mut Vec<u8>) -> Result<Line, Failed> {
        let mut splitter = Splitter::default();
        let mut first_line = None;
        loop {
            let start = text.len();
            match self
                .input
                .read_line(self.context, splitter.pending(), text)?
            {
                Line::Read => {}
                Line::End if let Some(first_line) = first_line => {
                    text.pop();
                    self.sql_input(text, first_line);
                    return Ok(Line::End);
                }
                other => return Ok(other),
            }
            match (first_line, text.first()) {
                (None, Some(b'.')) => self.dot_command(text),
                (None, Some(b'#')) => self.comment(text),
                _ => {
                    let first_line = *first_line.get_or_insert(self.input.line_number());
                    if splitter.is_terminator(&text[start..]) {
                        text.splice(start.., *b";");
                    }
                    splitter.feed(&text[start..]);
                    match splitter.pending() {
                        Pending::Nothing => self.comment(text),
                        Pending::Complete if has_no_statement(text) => self.comment(text),
                        Pending::Complete => self.sql_input(text, first_line),
                        _ => {
                            text.push(b'\n');
                            continue;
                        }
                    }
                }
            }
            return Ok(Line::Read);
        }
    }

    fn comment(&mut self, text: &[u8]) {
        if self.context.shell.switches.echo
            && let Err(failed) = echo(self.context, self.input.origin(), text)
                .and_then(|()| self.context.out().settle())
        {
            self.fail(failed);
        }
    }

    fn conclude(&mut self, step: Step<'_>, report: &Report) {
        self.input.after(self.context, step, report);
        if let Some(notice) = &report.notice {
            self.context.warn(notice);
        }
    }

    /// Sees all output delivered, so that another program can wait for it.
    fn deliver(&mut self, failed_already: bool) {
        if let Err(failed) = self.context.shell.output.settle()
            && !failed_already
        {
            self.fail(failed);
        }
    }

    fn count_against_once(&mut self) {
        if let Err(failed) = redirect::count_command(self.context) {
            self.fail(failed);
        }
    }

    /// Notes a failure that has been printed, and decides whether the input goes on.
    fn note(&mut self, failed: Failed) {
        let is_script = !self.input.origin().is_interactive();
        let ends_scripts = match failed.kind() {
            FailureKind::Interrupted => true,
            FailureKind::Budget => {
                self.context.guard().is_safe() || *self.outermost == Origin::Collected
            }
            _ => failed.ends_script(),
        };
        let stop = match failed.kind() {
            FailureKind::ClosedPipe if failed.is_fatal() => Some(Stop::Exit(CLOSED_PIPE_STATUS)),
            // A program that was fed output has seen enough; its own status is checked later.
            FailureKind::ClosedPipe => return,
            FailureKind::Unsafe => Some(Stop::Exit(1)),
            _ if failed.is_fatal() || crate::os::termination().is_some() => Some(Stop::Exit(1)),
            _ if ends_scripts && is_script => Some(Stop::Abort),
            _ if self.context.shell.switches.bail && is_script => Some(Stop::Bail),
            _ => None,
        };
        self.outcome.stop = stop.or(self.outcome.stop);
        self.outcome.failure.get_or_insert(failed);
    }
}
