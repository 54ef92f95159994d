//! The `litesh` program: from its arguments to its exit status.

mod arguments;
mod generate;
mod options;

mod signals;
mod start;
mod startup_options;

use std::ffi::OsString;
use std::io::Write;
use std::process::ExitCode;

use startup_options::{StartupOptions, Task};

use crate::commands::{self, ROLLED_BACK, format, redirect};
use crate::context::{Context, Origin, Script};
use crate::dispatch::{self, Outcome, Stop, report_alone};
use crate::error::{Failed, FailureKind};
use crate::files::Reader;
use crate::guard::Effects;
use crate::{engine, os, repl};

/// Runs the shell. `arguments` starts with the program's name.
pub fn main(arguments: Vec<OsString>) -> anyhow::Result<ExitCode> {
    engine::watch_stacks();
    let stack = os::affordable_stack(engine::STACK_BYTES, 2);
    engine::bound_stack(os::grow_main_stack(stack));
    let started =
        arguments::parse(&arguments).and_then(|startup| Ok((start::context(&startup)?, startup)));
    let (mut context, startup) = match started {
        Ok(started) => started,
        Err(failed) => {
            let context = Context::unopened(crate::guard::Guard::default());
            context.out().use_standard_streams();
            report_alone(&context, &failed);
            return Ok(ExitCode::FAILURE);
        }
    };
    signals::install(&context)?;
    let outcome = run(&mut context, &startup).unwrap_or_else(|failed| {
        report_alone(&context, &failed);
        Outcome {
            failure: Some(failed),
            stop: None,
        }
    });
    let status = finish(context, &outcome);
    if os::termination().is_some() {
        os::exit_at_once(status);
    }
    Ok(ExitCode::from(status as u8))
}

fn run(context: &mut Context, startup: &StartupOptions) -> Result<Outcome, Failed> {
    start::open_database(context, startup)?;
    let mut overall = Outcome::default();
    if let Some(mut script) = start::rc_script(context, startup)?
        && overall.merge_setup(dispatch::run(context, &mut script).of_file())
    {
        return Ok(overall);
    }
    start::apply_guards(context, startup)?;

    let mut flags = Vec::new();
    for task in &startup.tasks {
        match task {
            Task::Format(flag) => {
                format::apply_flag(context, flag, &flags)?;
                flags.push(flag.clone());
            }
            Task::Echo => context.shell.switches.echo = true,
            Task::Command(text, index) => {
                let outcome = dispatch::run_argument(context, text, Origin::OptionValue(*index));
                if overall.merge_setup(outcome) {
                    return Ok(overall);
                }
            }
            Task::Version => {
                let version = engine::engine_version();
                context.print(format!("{version} ({}-bit)", usize::BITS))?;
                return Ok(overall);
            }
            Task::Help => {
                let help = generate::help();
                context.out().errors().write_all(help.as_bytes())?;
                return Ok(overall);
            }
            Task::Generate(file) => {
                context.out().write_all(file().as_bytes())?;
                return Ok(overall);
            }
        }
    }
    let outcome = main_input(context, startup)?;
    Ok(Outcome {
        failure: overall.failure.or(outcome.failure),
        stop: outcome.stop,
    })
}

impl Outcome {
    /// `.quit` in a file ends only that file.
    fn of_file(self) -> Self {
        let stop = self.stop.filter(|&stop| stop != Stop::Quit);
        Self { stop, ..self }
    }

    /// Merges the outcome of the rc file or a `-cmd`, and returns whether the program must end.
    /// As in sqlite3, a mistake there changes no status. Lost output and a guard's refusal do.
    fn merge_setup(&mut self, setup: Self) -> bool {
        let counts = |failed: &Failed| {
            setup.stop.is_some() || failed.is_stop() || failed.kind() == FailureKind::Output
        };
        self.failure = self.failure.take().or(setup.failure.filter(counts));
        self.stop = setup.stop;
        self.stop.is_some()
    }
}

fn main_input(context: &mut Context, startup: &StartupOptions) -> Result<Outcome, Failed> {
    if startup.has_commands() {
        return run_arguments(context, startup);
    }
    if context.shell.switches.interactive {
        return repl::run(context);
    }
    let reader = Reader::standard_input(context.guard())?;
    let mut script = Script::new(context.guard(), reader, Origin::StandardInput);
    Ok(dispatch::run(context, &mut script))
}

/// Runs the SQL, dot commands and script files among the arguments, up to the first failure.
fn run_arguments(context: &mut Context, startup: &StartupOptions) -> Result<Outcome, Failed> {
    for (text, index) in &startup.commands {
        let outcome = if startup_options::is_script_file(text) {
            if context.shell.switches.echo {
                context.print(text)?;
            }
            // The operator named it, so it is opened even in safe mode.
            let guard = context.guard().clone();
            let grant = guard.grant(Effects::READS_FILES);
            let mut script = commands::open_script(context, text)?;
            drop(grant);
            dispatch::run(context, &mut script).of_file()
        } else {
            dispatch::run_argument(context, text, Origin::Argument(*index))
        };
        if outcome.failure.is_some() || outcome.stop.is_some() {
            return Ok(outcome);
        }
    }
    Ok(Outcome::default())
}

/// Closes the output and the databases, and returns the exit status.
fn finish(mut context: Context, outcome: &Outcome) -> i32 {
    let mut status = outcome.status();
    let was_interrupted = context.guard().check().is_err() && !context.shell.switches.interactive;
    if was_interrupted && status == 0 {
        report_alone(&context, &Failed::interrupted());
        status = 1;
    }
    let was_cut_off = was_interrupted
        || outcome.stop == Some(Stop::Abort)
        || os::termination().is_some()
        || context.guard().has_spent_total_time();
    if was_cut_off && context.shell.in_transaction() {
        context.warn(ROLLED_BACK);
    }
    let ended = redirect::end(&mut context);
    let (run, failed) = (context.shell.tests.run, context.shell.tests.failed);
    let count = |count, noun| format!("{count} {noun}{}", if count == 1 { "" } else { "s" });
    let (tests, errors) = (count(run, "test"), count(failed, "error"));
    let printed_summary = match run {
        0 => Ok(()),
        _ => context.print(format!("{tests} run with {errors}")),
    };
    // Closing a database may still print, for `.trace --close`.
    context.shell.connections = Default::default();
    if let Err(failed) = ended.and(printed_summary).and(context.out().settle()) {
        report_alone(&context, &failed);
        status = status.max(1);
    }
    if status == 0 && failed > 0 { 1 } else { status }
}
