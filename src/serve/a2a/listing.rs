//! A caller's tasks, a page at a time.

use a2a_protocol_types::params::ListTasksParams;
use a2a_protocol_types::responses::TaskListResponse;
use a2a_protocol_types::{Task, parse_iso8601_to_unix_millis};
use serde_json::from_slice;

use super::tasks::View;
use crate::engine::Statement;
use crate::rows::Value;
use crate::serve::problem::Problem;

const DEFAULT_PAGE: u32 = 50;

impl View<'_> {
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
    pub(super) fn page(
        &self,
        params: &ListTasksParams,
        mut room: usize,
    ) -> Result<TaskListResponse, Problem> {
        let state = params.status.map(|state| state.to_string());
        let (chosen, mut values) = self.chosen(params, state.as_deref());
        let count = format!("SELECT count(*) {chosen}");
        let mut page = TaskListResponse::new(Vec::new());
        page.page_size = params.page_size.unwrap_or(DEFAULT_PAGE);
        page.total_size = self.sum(&count, &values)? as u32;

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

fn position(token: Option<&str>) -> Result<[i64; 2], Problem> {
    let Some(token) = token else {
        return Ok([i64::MAX; 2]);
    };
    let numbers = token
        .split_once('.')
        .and_then(|(a, b)| Some([a.parse().ok()?, b.parse().ok()?]));
    numbers.ok_or_else(|| Problem::invalid("pageToken is not one that this server gave"))
}

pub(super) fn task_in(row: &Statement<'_>) -> serde_json::Result<Task> {
    Ok(Task {
        id: row.value(0).lossy().into_owned().into(),
        context_id: row.value(1).lossy().into_owned().into(),
        status: from_slice(row.value(2).bytes())?,
        metadata: from_slice(row.value(3).bytes())?,
        history: from_slice(row.value(4).bytes())?,
        artifacts: from_slice(row.value(5).bytes())?,
    })
}
