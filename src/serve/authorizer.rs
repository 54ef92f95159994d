//! Refuses SQL that would end the call's transaction or change the connection, and notes what each
//! statement drops. It observes SQLite's authorizer, which also sees SQL that a function runs.

use std::sync::{Arc, Mutex};

use crate::context::refuse_action;
use crate::engine::{Action, ActionKind, Database};
use crate::error::{Failed, FailureKind};
use crate::os::lock;

/// Pragmas whose setting is committed or undone with the transaction.
const TRANSACTIONAL_PRAGMAS: [&str; 3] = ["application_id", "defer_foreign_keys", "user_version"];

/// Something that a statement removes from the schema.
pub(super) enum Dropped {
    Table(Vec<u8>),
    Other(String),
}

/// What the statements compiled since the last `take_changes` drop or alter.
#[derive(Default)]
pub(super) struct SchemaChanges {
    pub dropped: Vec<Dropped>,
    /// The table of an `ALTER TABLE`, and the column if it is about one.
    pub altered: Option<(String, Option<String>)>,
}

impl SchemaChanges {
    pub(super) fn dropped_tables(&self) -> Vec<Vec<u8>> {
        let names = self.dropped.iter().filter_map(|dropped| match dropped {
            Dropped::Table(name) => Some(name.clone()),
            Dropped::Other(_) => None,
        });
        names.collect()
    }
}

pub(super) fn allow_only_reads(database: &Database) {
    database.observe_actions(Some(Box::new(|action| match action.kind {
        ActionKind::Transaction | ActionKind::Savepoint => Err(refusal(
            "no transaction lasts beyond its call, so none can be begun or ended",
        )),
        _ => refuse_action(action),
    })));
}

/// Until it is dropped, no statement on the connection can leave the open transaction.
pub(super) struct WriteAuthorizer<'db> {
    database: &'db Database,
    changes: Arc<Mutex<SchemaChanges>>,
}

impl<'db> WriteAuthorizer<'db> {
    pub(super) fn on(database: &'db Database) -> Self {
        let changes = Arc::<Mutex<SchemaChanges>>::default();
        let notes = Arc::clone(&changes);
        database.observe_actions(Some(Box::new(move |action| {
            if matches!(action.kind, ActionKind::Transaction | ActionKind::Savepoint) {
                let advice =
                    "Leave out BEGIN, COMMIT, ROLLBACK and savepoints; to try, use `dry_run`.";
                return Err(
                    refusal("the statements of a call are one transaction already")
                        .with_hint(advice),
                );
            }
            note(action, &notes);
            refuse_setting(action)
        })));
        Self { database, changes }
    }

    pub(super) fn take_changes(&self) -> SchemaChanges {
        std::mem::take(&mut lock(&self.changes))
    }
}

impl Drop for WriteAuthorizer<'_> {
    fn drop(&mut self) {
        self.database.observe_actions(None);
    }
}

fn note(action: &Action<'_>, changes: &Mutex<SchemaChanges>) {
    let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
    let other = |kind, name| Dropped::Other(format!("{kind} {}", text(name)));
    let dropped = match (action.kind, action.details) {
        (ActionKind::DropTable, [Some(name), ..]) => Dropped::Table(name.to_vec()),
        (ActionKind::DropVtable, [Some(name), ..]) => other("table", name),
        (ActionKind::DropIndex, [Some(name), ..]) => other("index", name),
        (ActionKind::DropView, [Some(name), ..]) => other("view", name),
        (ActionKind::DropTrigger, [Some(name), ..]) => other("trigger", name),
        (ActionKind::AlterTable, [Some(b"main"), Some(table), column, _]) => {
            lock(changes).altered = Some((text(table), column.map(text)));
            return;
        }
        _ => return,
    };
    lock(changes).dropped.push(dropped);
}

fn refuse_setting(action: &Action<'_>) -> Result<(), Failed> {
    let (ActionKind::Pragma, [Some(name), ..]) = (action.kind, action.details) else {
        return Ok(());
    };
    let name = String::from_utf8_lossy(name).to_ascii_lowercase();
    if refuse_action(action).is_ok() || TRANSACTIONAL_PRAGMAS.contains(&&*name) {
        return Ok(());
    }
    Err(refusal(&format!("cannot use PRAGMA {name} here")).with_hint(
        "`execute` can set user_version, application_id and defer_foreign_keys, and foreign_keys \
         in its first statement.",
    ))
}

fn refusal(message: &str) -> Failed {
    Failed::new(FailureKind::Unsafe, message)
}
