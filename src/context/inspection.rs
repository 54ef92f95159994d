//! What the user has asked to see of the engine.

use super::Output;
use crate::db::Database;
use crate::error::Failed;

#[derive(Default)]
pub(crate) struct Inspection {}

impl Inspection {
    /// Carries the settings over to a database that has just been opened.
    pub fn apply_to(&self, _database: &Database, _out: &Output) -> Result<(), Failed> {
        Ok(())
    }
}
