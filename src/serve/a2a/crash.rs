//! Telling what became of a task that was running when the server died.
//!
//! A task's write and its outcome are committed to different files, so a crash can come between
//! them. A mark in the table `commits` says that a task may have got that far.

use std::sync::Arc;

use a2a_protocol_server::TenantContext;
use a2a_protocol_types::{Message, Part, TaskId, TaskState, TaskStatus};
use tokio::runtime::Handle;

use super::tasks::{Tasks, now, run};
use crate::engine::Database;
use crate::error::Failed;
use crate::rows::Value;
use crate::schema::{Kind, Schema};
use crate::serve::call::BeforeCommit;
use crate::serve::secret::random_name;

const UNCHANGED: &str = "The server stopped while this task ran; nothing was changed.";
const UNKNOWN: &str = "The server stopped while this task was committing, so its outcome is \
                       unknown. The write took effect whole or not at all: look before sending \
                       it again.";
const IS_MARKED: &str = "(owner, id) IN (SELECT owner, id FROM commits)";

impl Tasks {
    /// What marks the calling owner's task `id`, from the thread that runs its call.
    pub(super) fn commit_marker(&self, id: &TaskId) -> BeforeCommit {
        let (tasks, owner, id) = (self.clone(), TenantContext::partition(), id.clone());
        let runtime = Handle::current();
        Arc::new(move || {
            let id = id.clone();
            runtime.block_on(tasks.with_owner(owner.clone(), move |view| {
                // The mark must survive any power failure that the write does.
                view.database.execute("PRAGMA synchronous = FULL")?;
                let key = [view.owner, Value::text(&id.0)];
                let marked = run(view.database, "REPLACE INTO commits VALUES (?, ?)", &key);
                view.database.execute("PRAGMA synchronous = NORMAL")?;
                Ok(marked?)
            }))
        })
    }
}

/// Ends the tasks that would otherwise seem to run for ever.
pub(super) fn fail_unfinished(database: &Database) -> anyhow::Result<()> {
    let is_running = format!(
        "state IN ('{}', '{}')",
        TaskState::Submitted,
        TaskState::Working
    );
    if Schema::main(database)?
        .find(Kind::Table, b"commits")
        .is_none()
    {
        // A server that kept no marks may have been committing any of its tasks.
        database.execute(format!(
            "BEGIN;
             CREATE TABLE commits(owner TEXT, id TEXT, PRIMARY KEY(owner, id)) WITHOUT ROWID;
             INSERT INTO commits SELECT owner, id FROM tasks WHERE {is_running};
             COMMIT"
        ))?;
    }
    // A marked task can still be stored as waiting, and a second yes would repeat its write.
    fail(database, &format!("{IS_MARKED} AND {}", is_open()), UNKNOWN)?;
    fail(database, &is_running, UNCHANGED)
}

/// Deletes the marks of tasks whose outcome is stored.
pub(super) fn sweep_marks(database: &Database) -> Result<(), Failed> {
    database.execute(format!(
        "DELETE FROM commits WHERE NOT EXISTS
         (SELECT 1 FROM tasks WHERE owner = commits.owner AND id = commits.id AND {})",
        is_open()
    ))
}

fn is_open() -> String {
    format!(
        "state NOT IN ('{}', '{}', '{}')",
        TaskState::Completed,
        TaskState::Failed,
        TaskState::Canceled
    )
}

fn fail(database: &Database, condition: &str, note: &str) -> anyhow::Result<()> {
    let status = serde_json::to_string(&TaskStatus {
        message: Some(Message::agent(random_name()?, vec![Part::text(note)])),
        ..TaskStatus::with_timestamp(TaskState::Failed)
    })?;
    let state = TaskState::Failed.to_string();
    let sql = format!("UPDATE tasks SET updated = ?, state = ?, status = ? WHERE {condition}");
    let values = [
        Value::Integer(now()),
        Value::text(&state),
        Value::text(&status),
    ];
    Ok(run(database, &sql, &values)?)
}
