//! Restoring a dump.

use crate::context::{Context, Script};

/// What the input loop keeps for this module, for one input.
#[derive(Default)]
pub(super) struct Restorer {}

impl Restorer {
    /// Called between statements. Runs and consumes the lines at the head of `script` that it
    /// can run faster, and leaves the rest, and any line that fails, to the plain path.
    pub fn run_plain_inserts(
        &mut self,
        _context: &mut Context,
        _script: &mut Script,
    ) -> Result<(), (u64, crate::Failed)> {
        Ok(())
    }

    /// Called before each piece of SQL input on the plain path.
    pub fn before_sql(&mut self, _context: &mut Context, _sql: &[u8]) {}

    pub fn after_sql(&mut self, _context: &mut Context) {}
}
