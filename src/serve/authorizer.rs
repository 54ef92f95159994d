//! What a client's SQL may do beyond what safe mode decides: nothing that ends the call's
//! transaction, escapes it, or changes the connection.
//!
//! The engine says what a statement does as it compiles it, also for SQL that a function runs.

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

/// What was seen of the statements compiled since the last look.
#[derive(Default)]
pub(super) struct Seen {
    pub dropped: Vec<Dropped>,
    /// The table of an `ALTER TABLE`, and the column if it is about one.
    pub altered: Option<(String, Option<String>)>,
}

impl Seen {
    pub(super) fn dropped_tables(&self) -> Vec<Vec<u8>> {
        let names = self.dropped.iter().filter_map(|dropped| match dropped {
            Dropped::Table(name) => Some(name.clone()),
            Dropped::Other(_) => None,
        });
        names.collect()
    }
}

pub(super) fn hold_to_reading(database: &Database) {
    database.observe_actions(Some(Box::new(|action| match action.kind {
        ActionKind::Transaction | ActionKind::Savepoint => Err(refusal(
            "no transaction lasts beyond its call, so none can be begun or ended",
        )),
        _ => refuse_action(action),
    })));
}

/// Holds the statements on a connection inside the transaction that is open, until dropped.
pub(super) struct WriteScreen<'db> {
    database: &'db Database,
    seen: Arc<Mutex<Seen>>,
}

impl<'db> WriteScreen<'db> {
    pub(super) fn on(database: &'db Database) -> Self {
        let seen = Arc::<Mutex<Seen>>::default();
        let notes = Arc::clone(&seen);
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
        Self { database, seen }
    }

    pub(super) fn take_seen(&self) -> Seen {
        std::mem::take(&mut lock(&self.seen))
    }
}

impl Drop for WriteScreen<'_> {
    fn drop(&mut self) {
        self.database.observe_actions(None);
    }
}

fn note(action: &Action<'_>, seen: &Mutex<Seen>) {
    let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
    let dropped = match (action.kind, action.details) {
        (ActionKind::DropTable, [Some(name), ..]) => Dropped::Table(name.to_vec()),
        (ActionKind::DropVtable, [Some(name), ..]) => {
            Dropped::Other(format!("table {}", text(name)))
        }
        (ActionKind::DropIndex, [Some(name), ..]) => {
            Dropped::Other(format!("index {}", text(name)))
        }
        (ActionKind::DropView, [Some(name), ..]) => Dropped::Other(format!("view {}", text(name))),
        (ActionKind::DropTrigger, [Some(name), ..]) => {
            Dropped::Other(format!("trigger {}", text(name)))
        }
        (ActionKind::AlterTable, [Some(b"main"), Some(table), column, _]) => {
            lock(seen).altered = Some((text(table), column.map(text)));
            return;
        }
        _ => return,
    };
    lock(seen).dropped.push(dropped);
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
