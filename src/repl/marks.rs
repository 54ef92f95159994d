//! Telling whether a command wrote, from counters read before and after it.

use crate::engine::Database;
use crate::sql::{quote_name, sql};

pub(super) struct Marks {
    pub connection: u64,
    pub in_transaction: bool,
    pub changes: u64,
    /// Only read around what may change a schema.
    schema_versions: Vec<Option<i64>>,
}

impl Marks {
    pub fn of(database: &Database, with_schemas: bool) -> Self {
        let version = |schema| {
            database
                .integer(sql!("PRAGMA ", quote_name(schema), ".schema_version"))
                .ok()
                .flatten()
        };
        let schemas = if with_schemas && !database.is_observed() {
            database.schemas()
        } else {
            Vec::new()
        };
        Self {
            connection: database.serial(),
            in_transaction: database.in_transaction(),
            changes: database.total_changes(),
            schema_versions: schemas.into_iter().map(version).collect(),
        }
    }

    /// Whether a schema has changed, if both readings can tell.
    pub fn schema_differs(&self, later: &Self) -> Option<bool> {
        let pairs = self.schema_versions.iter().zip(&later.schema_versions);
        pairs
            .filter_map(|(before, after)| Some((*before)? != (*after)?))
            .max()
    }
}
