//! The A2A library's task store, on litesh's own SQLite.
//!
//! The library answers with an error when a save fails, even if the call has committed or is about
//! to. So only the save that begins a turn may fail. From then until its outcome is on the disk,
//! the task is *live*: it is kept in memory, and saves and reads go there first.

use std::sync::Arc;

use a2a_protocol_server::store::{HistoryLimit, TerminalStateConflict};
use a2a_protocol_server::{TaskStore, TenantContext};
use a2a_protocol_types::params::ListTasksParams;
use a2a_protocol_types::responses::TaskListResponse;
use a2a_protocol_types::{
    A2aResult, Message, Part, Task, TaskId, TaskState, TaskStatus, parse_iso8601_to_unix_millis,
};
use serde_json::{from_slice, to_string};

use super::BoxFuture;
use super::listing::task_in;
use super::share::{ROW_OVERHEAD, TASK_BYTES};
use super::tasks::{Tasks, View, now, run};
use crate::os::lock;
use crate::rows::Value;
use crate::serve::log;
use crate::serve::problem::Problem;

/// Picks one task, given its owner, its id and the time before which it has expired.
const ONE_TASK: &str = "FROM tasks WHERE owner = ? AND id = ? AND updated >= ?";

/// Whether a save must fit in the tenant's share.
#[derive(Clone, Copy, PartialEq)]
enum Share {
    Enforce,
    /// For how a turn ended, without its result.
    Exceed,
}

impl TaskStore for Tasks {
    fn save_appending_history<'a>(
        &'a self,
        task: &'a Task,
        messages: &'a [Message],
        limit: HistoryLimit,
    ) -> BoxFuture<'a, A2aResult<()>> {
        Box::pin(async move {
            let earlier = self.get(&task.id).await?;
            let mut history = earlier.and_then(|task| task.history).unwrap_or_default();
            history.extend_from_slice(messages);
            limit.trim(&mut history);
            let task = Arc::new(Task {
                history: Some(history),
                ..task.clone()
            });
            self.write(TenantContext::partition(), &task, Share::Enforce)
                .await??;
            lock(&self.live).insert(key(&task.id), task);
            Ok(())
        })
    }

    fn save<'a>(&'a self, task: &'a Task) -> BoxFuture<'a, A2aResult<()>> {
        Box::pin(async move {
            let (owner, task) = (TenantContext::partition(), Arc::new(task.clone()));
            let before = match lock(&self.live).get_mut(&key(&task.id)) {
                Some(live) => {
                    check_transition(live.status.state, &task)?;
                    Some(std::mem::replace(live, Arc::clone(&task)).status.state)
                }
                None => None,
            };
            match before {
                None => self.write(owner, &task, Share::Exceed).await?,
                Some(_) if has_ended_turn(&task) => self.write_outcome(owner, task).await,
                // Progress and the result reach the disk with the outcome.
                Some(state) if state == task.status.state => Ok(()),
                Some(_) => self
                    .write(owner, &task, Share::Exceed)
                    .await
                    .unwrap_or(Ok(())),
            }
        })
    }

    fn insert_if_absent<'a>(&'a self, task: &'a Task) -> BoxFuture<'a, A2aResult<bool>> {
        let task = task.clone();
        Box::pin(async {
            let inserted = self.with(move |view| match view.state_of(&task.id)? {
                Some(_) => Ok(false),
                None => view.put(&task, Share::Enforce).map(|()| true),
            });
            Ok(inserted.await?)
        })
    }

    fn get<'a>(&'a self, id: &'a TaskId) -> BoxFuture<'a, A2aResult<Option<Task>>> {
        let id = id.clone();
        Box::pin(async move {
            if let Some(live) = self.live_task(&id) {
                return Ok(Some(Task::clone(&live)));
            }
            let found = self.with(move |view| {
                let sql =
                    format!("SELECT id, context, status, metadata, history, artifacts {ONE_TASK}");
                let mut tasks = view.database.rows(sql, &view.key(&id), task_in)?;
                Ok(tasks.pop().transpose()?)
            });
            Ok(found.await?)
        })
    }

    fn delete<'a>(&'a self, id: &'a TaskId) -> BoxFuture<'a, A2aResult<()>> {
        let id = id.clone();
        Box::pin(async move {
            lock(&self.live).remove(&key(&id));
            Ok(self
                .with(move |view| view.delete(ONE_TASK, TASK_BYTES, &view.key(&id)))
                .await?)
        })
    }

    fn list<'a>(
        &'a self,
        params: &'a ListTasksParams,
    ) -> BoxFuture<'a, A2aResult<TaskListResponse>> {
        let (params, room) = (params.clone(), self.limits.page_bytes);
        Box::pin(async move {
            let mut page = self.with(move |view| view.page(&params, room)).await?;
            for task in &mut page.tasks {
                if let Some(live) = self.live_task(&task.id) {
                    task.status = live.status.clone();
                }
            }
            Ok(page)
        })
    }

    fn isolates_tenants(&self) -> bool {
        true
    }
}

impl Tasks {
    fn live_task(&self, id: &TaskId) -> Option<Arc<Task>> {
        lock(&self.live).get(&key(id)).cloned()
    }

    /// The outer error is the store's, and the inner one a task that has ended already.
    async fn write(
        &self,
        owner: String,
        task: &Arc<Task>,
        share: Share,
    ) -> Result<A2aResult<()>, Problem> {
        let task = Arc::clone(task);
        let written = self.with_owner(owner, move |view| {
            let stored = view.state_of(&task.id)?;
            let allowed = stored.map_or(Ok(()), |stored| check_transition(stored, &task));
            if allowed.is_ok() {
                view.put(&task, share)?;
            }
            Ok(allowed)
        });
        written.await
    }

    /// Stores how a turn ended: whole, or else without its result. If that fails too, the task
    /// stays live and `write_outcomes` tries again.
    async fn write_outcome(&self, owner: String, task: Arc<Task>) -> A2aResult<()> {
        let key = (owner.clone(), task.id.clone());
        let mut written = self.write(owner.clone(), &task, Share::Enforce).await;
        let mut unwritten = Arc::clone(&task);
        if let Err(problem) = &written {
            unwritten = without_result(&task, problem).into();
            written = self.write(owner, &unwritten, Share::Exceed).await;
        }
        let mut live = lock(&self.live);
        // The next turn may have begun meanwhile.
        if live.get(&key).is_some_and(|live| Arc::ptr_eq(live, &task)) {
            match &written {
                Ok(_) => live.remove(&key),
                Err(_) => live.insert(key, unwritten),
            };
        }
        written.unwrap_or_else(|problem| {
            log(format_args!(
                "cannot store how a task ended, and will try again: {problem}"
            ));
            Ok(())
        })
    }

    /// Tries again to store the outcomes that the disk had no room for.
    pub async fn write_outcomes(&self) {
        let live = lock(&self.live).clone();
        for ((owner, _), task) in live.into_iter().filter(|(_, task)| has_ended_turn(task)) {
            // An error says that the task's end is stored already.
            let _ = self.write_outcome(owner, task).await;
        }
    }
}

fn key(id: &TaskId) -> (String, TaskId) {
    (TenantContext::partition(), id.clone())
}

fn has_ended_turn(task: &Task) -> bool {
    task.status.state.is_terminal() || task.status.state.is_interrupted()
}

/// A late event must not bring a task that has ended back to life.
fn check_transition(stored: TaskState, task: &Task) -> A2aResult<()> {
    let state = task.status.state;
    match stored.is_terminal() && stored != state {
        true => Err(TerminalStateConflict::new(task.id.clone(), stored, state).into_error()),
        false => Ok(()),
    }
}

fn without_result(task: &Task, why: &Problem) -> Task {
    let mut task = task.clone();
    if task.artifacts.take().is_some() {
        let text = format!(
            "The call succeeded, but its result was not kept: {}",
            why.message
        );
        let id = format!("{}-unkept", task.id);
        task.status.message = Some(Message::agent(id, vec![Part::text(text)]));
    }
    task
}

impl View<'_> {
    fn key<'a>(&'a self, id: &'a TaskId) -> [Value<'a>; 3] {
        [self.owner, Value::text(&id.0), Value::Integer(self.oldest)]
    }

    fn state_of(&self, id: &TaskId) -> Result<Option<TaskState>, Problem> {
        let sql = format!("SELECT status {ONE_TASK}");
        let mut found =
            (self.database).rows(sql, &self.key(id), |row| from_slice(row.value(0).bytes()))?;
        let status: Option<TaskStatus> = found.pop().transpose()?;
        Ok(status.map(|status| status.state))
    }

    fn put(&self, task: &Task, share: Share) -> Result<(), Problem> {
        let updated = task.status.timestamp.as_deref();
        let updated = updated.and_then(parse_iso8601_to_unix_millis);
        let texts = [
            task.id.0.clone(),
            task.context_id.0.clone(),
            task.status.state.to_string(),
            to_string(&task.status)?,
            to_string(&task.metadata)?,
            to_string(&task.history)?,
            to_string(&task.artifacts)?,
        ];
        let bytes = ROW_OVERHEAD + texts.iter().map(|text| text.len() as u64).sum::<u64>();
        let sql = format!("SELECT {TASK_BYTES} FROM tasks WHERE owner = ? AND id = ?");
        let before = self.sum(&sql, &[self.owner, Value::text(&task.id.0)])?;
        if share == Share::Enforce {
            self.make_room(bytes.saturating_sub(before))?;
        }
        let mut values = vec![self.owner, Value::Integer(updated.unwrap_or_else(now))];
        values.extend(texts.iter().map(Value::text));
        let sql = "REPLACE INTO tasks(owner, updated, id, context, state, status, metadata, history, artifacts)
                   VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)";
        run(self.database, sql, &values)?;
        self.tenant.disk.count_tasks(bytes, before);
        Ok(())
    }
}
