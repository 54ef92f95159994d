//! Reports on statements that the user has switched on.

use crate::commands::inspect;
use crate::context::Context;
use crate::context::inspection::{ScanStats, Stats};
use crate::engine::Statement;
use crate::error::Failed;
use crate::os::lock;

/// Called before each piece of SQL input.
pub(super) fn before(context: &Context) {
    if let Some(progress) = &context.shell.inspection.progress {
        lock(progress).begin_input();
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
