//! What the user has asked to see of the engine.

use std::collections::BTreeMap;
use std::io::Write;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::Instant;

use super::Output;
use crate::engine::{self, Database, Limit, Switch};
use crate::error::{Failed, FailureKind};
use crate::files::File;
use crate::guard::Guard;
use crate::os::lock;

/// How many contexts this process has. They share the engine's one log.
static CONTEXTS: AtomicUsize = AtomicUsize::new(0);

pub(crate) struct Inspection {
    pub stats: Stats,
    pub scan_stats: ScanStats,
    /// `.expert` is waiting for the next SQL.
    pub expert: Option<ExpertOptions>,
    pub progress: Option<Arc<Mutex<ProgressCount>>>,
    pub trace: Option<Outlet>,
    pub trace_expands: bool,
    log: Option<Outlet>,
    pub unsafe_testing: bool,
    /// What `.limit` has set. In safe mode, opening another database does not lift it.
    pub limits: BTreeMap<Limit, i32>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Stats {
    Off,
    On,
    WithColumns,
    StepsOnly,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum ScanStats {
    Off,
    On,
    WithEstimates,
    Bytecode,
}

#[derive(Clone, Copy, Default)]
pub(crate) struct ExpertOptions {
    pub verbose: bool,
    /// The share of each table, in percent, that statistics are taken from.
    pub sample: u8,
}

/// What the `.progress` callback shares with the input loop.
pub(crate) struct ProgressCount {
    pub calls: u64,
    pub resets: bool,
    pub input_started: Instant,
}

impl ProgressCount {
    pub fn begin_input(&mut self) {
        self.input_started = Instant::now();
        if self.resets {
            self.calls = 0;
        }
    }
}

impl Default for Inspection {
    fn default() -> Self {
        CONTEXTS.fetch_add(1, Relaxed);
        Self {
            stats: Stats::Off,
            scan_stats: ScanStats::Off,
            expert: None,
            progress: None,
            trace: None,
            trace_expands: false,
            log: None,
            unsafe_testing: false,
            limits: BTreeMap::new(),
        }
    }
}

impl Drop for Inspection {
    fn drop(&mut self) {
        CONTEXTS.fetch_sub(1, Relaxed);
        if self.log.is_some() {
            engine::observe_log(None);
        }
    }
}

impl Inspection {
    /// Carries the settings over to a database that has just been opened.
    pub fn apply_to(&self, database: &Database) -> Result<(), Failed> {
        database.allow_extensions();
        if self.scan_stats != ScanStats::Off {
            database.switch(Switch::ScanStatus, Some(true));
        }
        if database.guard().is_safe() {
            for (&limit, &value) in &self.limits {
                database.limit(limit, Some(value));
            }
        } else if self.unsafe_testing {
            database.switch(Switch::Defensive, Some(false));
            database.switch(Switch::TrustedSchema, Some(true));
        }
        Ok(())
    }

    /// Sends the engine's log to `outlet`. In safe mode that holds only while this is the one
    /// context of the process, since the log would show it the others' SQL.
    pub fn log_to(&mut self, outlet: Option<Outlet>, guard: &Arc<Guard>) -> Result<(), Failed> {
        let guard = Arc::clone(guard);
        engine::observe_log(outlet.clone().map(|outlet| {
            Arc::new(move |code, message: &[u8]| {
                if !guard.is_safe() || CONTEXTS.load(Relaxed) == 1 {
                    outlet.print(&[format!("({code}) ").as_bytes(), message]);
                }
            }) as engine::LogObserver
        }));
        let earlier = std::mem::replace(&mut self.log, outlet);
        earlier.map_or(Ok(()), |outlet| outlet.settle())
    }

    /// Whether something is to happen at each statement, so that no fast path may skip it.
    pub fn watches_statements(&self) -> bool {
        self.stats != Stats::Off
            || self.scan_stats != ScanStats::Off
            || self.expert.is_some()
            || self.log.is_some()
    }

    pub fn logs_among_rows(&self) -> bool {
        matches!(&self.log, Some(Outlet::Stream(out)) if !out.is_errors())
    }

    /// The setting of `.stats`, as it is typed.
    pub fn stats_name(&self) -> &'static str {
        match self.stats {
            Stats::Off => "off",
            Stats::On => "on",
            Stats::WithColumns => "stmt",
            Stats::StepsOnly => "vmstep",
        }
    }

    /// Fails if a line of the trace or the log could not be written.
    pub fn settle(&self) -> Result<(), Failed> {
        self.trace
            .iter()
            .chain(&self.log)
            .try_for_each(Outlet::settle)
    }
}

/// Where a callback of the engine prints. It cannot fail there, so a failure waits for `settle`.
#[derive(Clone)]
pub(crate) enum Outlet {
    Stream(Output),
    File(Arc<Mutex<OutletFile>>),
}

pub(crate) struct OutletFile {
    name: String,
    file: File,
    guard: Arc<Guard>,
    failure: Option<Failed>,
}

/// A trace cannot fail the statement that it traces, so it interrupts it.
fn stop_if_over_budget(guard: &Guard, failed: &Failed) {
    if failed.kind() == FailureKind::Budget {
        guard.raise(failed.clone());
        guard.interrupt_engine();
    }
}

impl Outlet {
    pub fn file(guard: &Arc<Guard>, name: String, file: File) -> Self {
        let guard = Arc::clone(guard);
        Self::File(Arc::new(Mutex::new(OutletFile {
            name,
            file,
            guard,
            failure: None,
        })))
    }

    /// Prints `pieces` as one line.
    pub fn print(&self, pieces: &[&[u8]]) {
        let mut line = pieces.concat();
        line.push(b'\n');
        match self {
            // The output keeps the failure, and its next flush reports it.
            Self::Stream(out) => {
                if let Err(error) = out.clone().write_all(&line) {
                    stop_if_over_budget(out.guard(), &error.into());
                }
            }
            Self::File(file) => {
                let file = &mut *lock(file);
                let written = file.guard.count_output(line.len()).and_then(|()| {
                    let failure =
                        |error| Failed::io(format!("cannot write to \"{}\"", file.name), error);
                    file.file.write_all(&line).map_err(failure)
                });
                let failure =
                    written.inspect_err(|failed| stop_if_over_budget(&file.guard, failed));
                file.failure = file.failure.take().or(failure.err());
            }
        }
    }

    pub fn settle(&self) -> Result<(), Failed> {
        match self {
            Self::File(file) => lock(file).failure.take().map_or(Ok(()), Err),
            Self::Stream(_) => Ok(()),
        }
    }
}
