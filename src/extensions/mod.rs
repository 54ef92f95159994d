//! The SQL functions, collations and virtual tables that the shell adds.

use std::io::Write;

use crate::db::Database;
use crate::error::Failed;

/// `out` writes to wherever the shell's output goes at the time.
pub(crate) fn register(
    _database: &Database,
    _out: impl Write + Send + 'static,
) -> Result<(), Failed> {
    Ok(())
}

/// The declared effects of the function called `name`.
pub(crate) fn effects_of(_name: &[u8]) -> crate::guard::Effects {
    crate::guard::Effects::NONE
}
