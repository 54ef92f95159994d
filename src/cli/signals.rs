//! Ctrl-C, termination, and the forced exit when work does not stop.

use std::io::Write;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::thread;
use std::time::Duration;

use anyhow::Context as _;

use crate::context::Context;
use crate::error::Failed;
use crate::guard::Guard;
use crate::os;

/// How long work may take to stop after a signal that ends the process, before it ends anyway.
/// It may be stuck in one function call, or writing to a pipe that nobody reads.
const SIGNAL_GRACE: Duration = Duration::from_secs(3);
/// The same, after the time budget of a safe process has run out.
const DEADLINE_GRACE: Duration = Duration::from_secs(1);
const DEADLINE_POLL: Duration = Duration::from_millis(25);

pub(super) fn install(context: &Context) -> anyhow::Result<()> {
    let guard = Arc::clone(context.guard());
    let is_script = !context.shell.switches.interactive;
    let handler = move || {
        guard.cancel_flag().store(true, Ordering::SeqCst);
        guard.interrupt_engine();
        if is_script || os::termination().is_some() {
            thread::sleep(SIGNAL_GRACE);
            force_exit(&Failed::interrupted());
        }
    };
    ctrlc::set_handler(handler).context("cannot handle Ctrl-C")?;
    os::catch_termination();
    Ok(())
}

/// Interrupts SQLite when the time budget runs out. Under safe mode, a single function call that
/// outlasts the budget ends the process.
pub(super) fn watch_deadlines(guard: &Arc<Guard>) -> Result<(), Failed> {
    let guard = Arc::clone(guard);
    let watch = move || loop {
        thread::sleep(DEADLINE_POLL);
        match guard.overdue() {
            Some(late) if late > DEADLINE_GRACE && guard.is_safe() => {
                force_exit(&guard.out_of_time());
            }
            Some(_) => guard.interrupt_engine(),
            None => {}
        }
    };
    thread::Builder::new()
        .spawn(watch)
        .map(drop)
        .map_err(|error| Failed::io("cannot watch the time budget", error))
}

/// An unfinished transaction is rolled back from its journal when the database is next opened.
fn force_exit(cause: &Failed) -> ! {
    os::terminal::restore();
    // The stuck thread may hold the shell's own output, and standard error may be stuck too.
    let message = format!("Error: {cause}\n");
    let _ = thread::Builder::new().spawn(move || std::io::stderr().write_all(message.as_bytes()));
    thread::sleep(DEADLINE_POLL * 4);
    os::exit_at_once(1)
}
