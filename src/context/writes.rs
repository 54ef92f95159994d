//! Telling, without running it, whether SQL would write.

use super::Context;
use crate::engine::{Action, ActionKind, Database};
use crate::error::{Failed, FailureKind};
use crate::sql::{Verb, statement_ranges};

/// Pragmas whose argument says what to look at, and sets nothing.
const ASKING_PRAGMAS: [&str; 10] = [
    "foreign_key_check",
    "foreign_key_list",
    "index_info",
    "index_list",
    "index_xinfo",
    "integrity_check",
    "quick_check",
    "table_info",
    "table_list",
    "table_xinfo",
];

/// Pragmas that act without an argument.
const ACTING_PRAGMAS: [&str; 4] = [
    "incremental_vacuum",
    "optimize",
    "shrink_memory",
    "wal_checkpoint",
];

impl Context {
    /// When the context is read-only, refuses `sql` if any statement in it would write, attach
    /// a database or set a pragma. It asks the engine, runs nothing and changes nothing.
    ///
    /// This is stricter than the mode itself, which allows temp tables and read-only attaches.
    /// SQL that does not compile fails as it would when run.
    ///
    /// ```
    /// # use litesh::{Context, OpenMode};
    /// let context = Context::open(":memory:", OpenMode::ReadOnly, None)?;
    /// assert!(context.refuse_if_it_writes("select 'drop table t'").is_ok());
    /// assert!(context.refuse_if_it_writes("select 1; pragma user_version = 2").is_err());
    /// # Ok::<(), litesh::Failed>(())
    /// ```
    pub fn refuse_if_it_writes(&self, sql: &str) -> Result<(), Failed> {
        match self.readonly() {
            true => self.refuse_writes(sql),
            false => Ok(()),
        }
    }

    /// The same check, in any mode.
    pub(crate) fn refuse_writes(&self, sql: &str) -> Result<(), Failed> {
        let _scope = self.guard().begin_command();
        let database = self.database()?;
        let observer = database.observe_actions(Some(Box::new(refuse_action)));
        let checked = statement_ranges(sql.as_bytes()).try_for_each(|range| {
            let start = range.start;
            refuse_statement(database, &sql.as_bytes()[range]).map_err(|failed| {
                let is_refusal = failed.kind() == FailureKind::ReadOnly;
                let offset = failed.offset().or(is_refusal.then_some(0));
                failed.with_offset(offset.map(|offset| start + offset))
            })
        });
        database.observe_actions(observer);
        checked
    }
}

fn refusal(what: &str) -> Failed {
    Failed::new(
        FailureKind::ReadOnly,
        format!("refused in read-only mode: {what}"),
    )
}

fn refuse_statement(database: &Database, sql: &[u8]) -> Result<(), Failed> {
    database.guard().check()?;
    let statement = database.prepare(sql)?;
    // Reading the journal mode compiles to the same program as setting it, and setting any
    // pragma has been refused already.
    if statement.is_readonly() || Verb::of(sql) == Verb::Pragma {
        return Ok(());
    }
    Err(refusal("the statement writes"))
}

/// Refuses what the engine calls read-only, before a pragma can act as it is compiled.
pub(crate) fn refuse_action(action: &Action<'_>) -> Result<(), Failed> {
    let [name, argument, ..] = action.details;
    let name = String::from_utf8_lossy(name.unwrap_or_default()).to_ascii_lowercase();
    match action.kind {
        ActionKind::Attach => Err(refusal("ATTACH opens another database")),
        ActionKind::Detach => Err(refusal("DETACH closes a database")),
        ActionKind::Function if let Some(function) = argument => {
            match crate::extensions::effects_of(function).intersects(
                crate::guard::Effects::WRITES_FILES | crate::guard::Effects::RUNS_PROGRAMS,
            ) {
                true => Err(refusal(&format!(
                    "{}() writes",
                    String::from_utf8_lossy(function)
                ))),
                false => Ok(()),
            }
        }
        ActionKind::Pragma
            if ACTING_PRAGMAS.contains(&&*name)
                || argument.is_some() && !ASKING_PRAGMAS.contains(&&*name) =>
        {
            Err(refusal(&format!(
                "PRAGMA {name} changes the database or its settings"
            )))
        }
        _ => Ok(()),
    }
}
