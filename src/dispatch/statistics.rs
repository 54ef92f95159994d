//! Reports on statements that the user has switched on.

use crate::context::Context;
use crate::db::Statement;
use crate::error::Failed;

/// Called before each piece of SQL input. `true` means that it was taken, and is not to be run.
pub(super) fn take_over(_context: &mut Context, _sql: &[u8]) -> Result<bool, Failed> {
    Ok(false)
}

/// Called after each statement has run, well or not.
pub(super) fn after(_context: &Context, _statement: &Statement<'_>) -> Result<(), Failed> {
    Ok(())
}
