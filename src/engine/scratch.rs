//! A database in memory that holds a schema and no rows, to see what its SQL means.

use std::sync::Arc;

use rusqlite::functions::FunctionFlags;
use rusqlite::types::Null;

use super::c_string;
use crate::engine::{Database, Statement, Switch};
use crate::error::Failed;
use crate::guard::Guard;

/// The most missing functions and collations that one statement may name.
const MOST_ASSUMPTIONS: usize = 100;

/// Any function or collation that its SQL names is taken to exist, since none is ever called.
pub(crate) struct ScratchSchema(Database);

impl ScratchSchema {
    pub fn new(guard: &Arc<Guard>) -> Result<Self, Failed> {
        let database = Database::scratch(guard)?;
        database.switch(Switch::Defensive, Some(false));
        database.switch(Switch::WritableSchema, Some(true));
        database.switch(Switch::TrustedSchema, Some(true));
        Ok(Self(database))
    }

    pub fn database(&self) -> &Database {
        &self.0
    }

    /// Compiles the first statement in `sql`, which is cut at a NUL.
    pub fn prepare(&self, sql: &[u8]) -> Result<Statement<'_>, Failed> {
        let sql = sql.split(|&byte| byte == 0).next().unwrap_or_default();
        for _ in 0..MOST_ASSUMPTIONS {
            match self.0.prepare(sql) {
                Err(failed) if self.assume_what_is_missing(&failed)? => {}
                outcome => return outcome,
            }
        }
        self.0.prepare(sql)
    }

    /// Runs the first statement in `sql`, which must not be a query.
    pub fn define(&self, sql: &[u8]) -> Result<(), Failed> {
        self.prepare(sql)?.run()
    }

    /// Makes `name` a collation, unless it is one.
    pub fn assume_collation(&self, name: &[u8]) -> Result<(), Failed> {
        let built_in = ["BINARY", "NOCASE", "RTRIM"];
        if built_in
            .iter()
            .any(|known| name.eq_ignore_ascii_case(known.as_bytes()))
        {
            return Ok(());
        }
        let added = self
            .0
            .connection()
            .create_collation(&*c_string(name)?, |a, b| a.cmp(b));
        added.map_err(|error| self.0.failure(error))
    }

    fn assume_what_is_missing(&self, failed: &Failed) -> Result<bool, Failed> {
        let message = failed.message_bytes();
        if let Some(name) = message.strip_prefix(b"no such collation sequence: ") {
            return Ok(self.assume_collation(name).is_ok());
        }
        let Some(name) = message.strip_prefix(b"no such function: ") else {
            return Ok(false);
        };
        let flags = FunctionFlags::SQLITE_UTF8 | FunctionFlags::SQLITE_DETERMINISTIC;
        let connection = self.0.connection();
        let added = connection.create_scalar_function(&*c_string(name)?, -1, flags, |_| Ok(Null));
        Ok(added.is_ok())
    }
}
