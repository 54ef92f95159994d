//! SQLite's counters, read before and after a statement or command to tell what it changed.

use crate::engine::Database;
use crate::sql::{quote_name, sql};

#[derive(Default)]
pub(super) struct Counters {
    /// The connection's serial number, or `None` while no database is open.
    pub connection: Option<u64>,
    pub in_transaction: bool,
    pub total_changes: u64,
    schema_versions: Vec<Option<i64>>,
}

impl Counters {
    /// Reading the schemas' versions takes a lock on each file, so it is done only on request.
    pub fn read(database: Option<&Database>, with_schemas: bool) -> Self {
        let Some(database) = database else {
            return Self::default();
        };
        let version = |schema| {
            let pragma = sql!("PRAGMA ", quote_name(schema), ".schema_version");
            database.without_waiting(|| database.integer(pragma).ok()?)
        };
        let schemas = match with_schemas && !database.is_observed() {
            true => database.schemas(),
            false => Vec::new(),
        };
        Self {
            connection: Some(database.serial()),
            in_transaction: database.in_transaction(),
            total_changes: database.total_changes(),
            schema_versions: schemas.into_iter().map(version).collect(),
        }
    }

    /// The rows changed between `earlier` and this reading, by triggers too.
    pub fn changes_since(&self, earlier: &Self) -> u64 {
        match self.connection == earlier.connection {
            true => self.total_changes.saturating_sub(earlier.total_changes),
            false => self.total_changes,
        }
    }

    /// Whether a schema has changed since `earlier`, if the two readings can tell.
    pub fn schema_changed_since(&self, earlier: &Self) -> Option<bool> {
        let pairs = earlier.schema_versions.iter().zip(&self.schema_versions);
        let differences: Vec<_> = pairs
            .filter(|_| self.connection == earlier.connection)
            .map(|(before, after)| Some((*before)? != (*after)?))
            .collect();
        match differences.contains(&Some(true)) {
            true => Some(true),
            false => differences.into_iter().min().flatten(),
        }
    }
}
