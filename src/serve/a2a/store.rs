//! The A2A library's task store, on our own engine.

use a2a_protocol_server::TaskStore;
use a2a_protocol_server::store::TerminalStateConflict;
use a2a_protocol_types::params::ListTasksParams;
use a2a_protocol_types::responses::TaskListResponse;
use a2a_protocol_types::{
    A2aError, A2aResult, Task, TaskId, TaskStatus, parse_iso8601_to_unix_millis,
};
use serde_json::{from_slice, to_string};

use super::Promise;
use super::tasks::{Tasks, View, now, run};
use crate::engine::Statement;
use crate::rows::Value;

const DEFAULT_PAGE: u32 = 50;
/// Picks one task, given its owner, its id and the time before which it has expired.
const ONE_TASK: &str = "FROM tasks WHERE owner = ? AND id = ? AND updated >= ?";

impl TaskStore for Tasks {
    fn save<'a>(&'a self, task: &'a Task) -> Promise<'a, A2aResult<()>> {
        let task = task.clone();
        Box::pin(self.with(move |view| {
            let (stored, state) = (
                view.status_of(&task.id)?.map(|status| status.state),
                task.status.state,
            );
            // A late event must not bring a task that has ended back to life.
            if let Some(stored) = stored.filter(|stored| stored.is_terminal() && *stored != state) {
                return Err(TerminalStateConflict::new(task.id, stored, state)
                    .into_error()
                    .into());
            }
            view.put(&task)
        }))
    }

    fn insert_if_absent<'a>(&'a self, task: &'a Task) -> Promise<'a, A2aResult<bool>> {
        let task = task.clone();
        Box::pin(self.with(move |view| match view.status_of(&task.id)? {
            Some(_) => Ok(false),
            None => view.put(&task).map(|()| true),
        }))
    }

    fn get<'a>(&'a self, id: &'a TaskId) -> Promise<'a, A2aResult<Option<Task>>> {
        let id = id.clone();
        Box::pin(self.with(move |view| {
            let sql =
                format!("SELECT id, context, status, metadata, history, artifacts {ONE_TASK}");
            Ok(view
                .database
                .rows(sql, &view.key(&id), task_in)?
                .pop()
                .transpose()?)
        }))
    }

    fn delete<'a>(&'a self, id: &'a TaskId) -> Promise<'a, A2aResult<()>> {
        let id = id.clone();
        Box::pin(self.with(move |view| {
            Ok(run(
                view.database,
                &format!("DELETE {ONE_TASK}"),
                &view.key(&id),
            )?)
        }))
    }

    fn list<'a>(&'a self, params: &'a ListTasksParams) -> Promise<'a, A2aResult<TaskListResponse>> {
        let (params, room) = (params.clone(), self.page_bytes);
        Box::pin(self.with(move |view| view.page(&params, room)))
    }

    fn isolates_tenants(&self) -> bool {
        true
    }
}

impl View<'_> {
    fn key<'a>(&'a self, id: &'a TaskId) -> [Value<'a>; 3] {
        [self.owner, Value::text(&id.0), Value::Integer(self.oldest)]
    }

    fn status_of(&self, id: &TaskId) -> anyhow::Result<Option<TaskStatus>> {
        let sql = format!("SELECT status {ONE_TASK}");
        let mut found = self
            .database
            .rows(sql, &self.key(id), |row| from_slice(row.value(0).bytes()))?;
        Ok(found.pop().transpose()?)
    }

    fn put(&self, task: &Task) -> anyhow::Result<()> {
        let updated = task
            .status
            .timestamp
            .as_deref()
            .and_then(parse_iso8601_to_unix_millis);
        let texts = [
            task.id.0.clone(),
            task.context_id.0.clone(),
            task.status.state.to_string(),
            to_string(&task.status)?,
            to_string(&task.metadata)?,
            to_string(&task.history)?,
            to_string(&task.artifacts)?,
        ];
        let mut values = vec![self.owner, Value::Integer(updated.unwrap_or_else(now))];
        values.extend(texts.iter().map(Value::text));
        let sql = "REPLACE INTO tasks(owner, updated, id, context, state, status, metadata, history, artifacts)
                   VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)";
        Ok(run(self.database, sql, &values)?)
    }

    /// The clause that picks the tasks which `params` asks for, and its values.
    fn chosen<'a>(
        &'a self,
        params: &'a ListTasksParams,
        state: Option<&'a str>,
    ) -> (String, Vec<Value<'a>>) {
        let after =
            (params.status_timestamp_after.as_deref()).and_then(parse_iso8601_to_unix_millis);
        let since = Value::Integer(after.unwrap_or(0).max(self.oldest));
        let mut clause = "FROM tasks WHERE owner = ? AND updated >= ?".to_owned();
        let mut values = vec![self.owner, since];
        for (column, wanted) in [("context", params.context_id.as_deref()), ("state", state)] {
            if let Some(wanted) = wanted {
                clause += &format!(" AND {column} = ?");
                values.push(Value::text(wanted));
            }
        }
        (clause, values)
    }

    /// The latest come first. A page token is the `updated.rowid` of the last task before the page.
    fn page(&self, params: &ListTasksParams, mut room: usize) -> anyhow::Result<TaskListResponse> {
        let state = params.status.map(|state| state.to_string());
        let (chosen, mut values) = self.chosen(params, state.as_deref());
        let count = format!("SELECT count(*) {chosen}");
        let total = (self.database).rows(count, &values, |row| row.value(0).integer())?;
        let mut page = TaskListResponse::new(Vec::new());
        page.page_size = params.page_size.unwrap_or(DEFAULT_PAGE);
        page.total_size = total.into_iter().flatten().sum::<i64>().try_into()?;

        let column_if = |is_wanted, name| if is_wanted { name } else { "'null'" };
        let history = column_if(params.history_length != Some(0), "history");
        let artifacts = column_if(params.include_artifacts == Some(true), "artifacts");
        let mut rows = self.database.prepare(format!(
            "SELECT id, context, status, metadata, {history}, {artifacts}, updated || '.' || rowid
             {chosen} AND (updated, rowid) < (?, ?) ORDER BY updated DESC, rowid DESC"
        ))?;
        values.extend(position(params.page_token.as_deref())?.map(Value::Integer));
        rows.bind_all(&values)?;
        let mut last = String::new();
        while rows.step()? {
            let size: usize = (0..rows.column_count())
                .map(|index| rows.value(index).bytes().len())
                .sum();
            if page.tasks.len() == page.page_size as usize || size > room && !page.tasks.is_empty()
            {
                page.next_page_token = last;
                break;
            }
            room = room.saturating_sub(size);
            page.tasks.push(task_in(&rows)?);
            last = rows.value(6).lossy().into_owned();
        }
        Ok(page)
    }
}

fn position(token: Option<&str>) -> A2aResult<[i64; 2]> {
    let Some(token) = token else {
        return Ok([i64::MAX; 2]);
    };
    let numbers = token
        .split_once('.')
        .and_then(|(a, b)| Some([a.parse().ok()?, b.parse().ok()?]));
    numbers.ok_or_else(|| A2aError::invalid_params("pageToken is not one that this server gave"))
}

fn task_in(row: &Statement<'_>) -> serde_json::Result<Task> {
    Ok(Task {
        id: row.value(0).lossy().into_owned().into(),
        context_id: row.value(1).lossy().into_owned().into(),
        status: from_slice(row.value(2).bytes())?,
        metadata: from_slice(row.value(3).bytes())?,
        history: from_slice(row.value(4).bytes())?,
        artifacts: from_slice(row.value(5).bytes())?,
    })
}
