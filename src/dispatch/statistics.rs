//! Reports on statements that the user has switched on.

use std::time::Instant;

use crate::commands::inspect;
use crate::context::Context;
use crate::context::inspection::{ScanStats, Stats};
use crate::db::Statement;
use crate::error::Failed;
use crate::os::lock;

/// Called before each piece of SQL input. `true` means that it was taken, and is not to be run.
pub(super) fn take_over(context: &mut Context, sql: &[u8]) -> Result<bool, Failed> {
    let inspection = &mut context.shell.inspection;
    if let Some(progress) = &inspection.progress {
        let mut progress = lock(progress);
        progress.input_started = Instant::now();
        if progress.resets {
            progress.calls = 0;
        }
    }
    match inspection.expert.take() {
        Some(options) => inspect::advise(context, options, sql).map(|()| true),
        None => Ok(false),
    }
}

/// Called after each statement has run, well or not.
pub(super) fn after(context: &Context, statement: &Statement<'_>) -> Result<(), Failed> {
    let inspection = &context.shell.inspection;
    if inspection.stats != Stats::Off {
        inspect::print_stats(context, Some(statement))?;
    }
    if inspection.scan_stats != ScanStats::Off {
        inspect::print_scan_stats(context, statement)?;
    }
    inspection.settle()
}
