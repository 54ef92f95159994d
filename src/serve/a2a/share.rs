//! Each tenant's share of the task store: counting its rows' bytes, and making room.

use a2a_protocol_server::TenantContext;
use a2a_protocol_types::TaskState;

use super::tasks::{Tasks, View, millis, now};
use crate::engine::Database;
use crate::error::Failed;
use crate::rows::Value;
use crate::serve::problem::Problem;
use crate::serve::team::Tenants;

/// About what a row's owner and its entries in the indexes take. The SQL below adds the same.
pub(super) const ROW_OVERHEAD: u64 = 256;
pub(super) const TASK_BYTES: &str = "256 + octet_length(id) + octet_length(context)
    + octet_length(state) + octet_length(status) + octet_length(metadata) + octet_length(history)
    + octet_length(artifacts)";
pub(super) const CONVERSATION_BYTES: &str = "256 + octet_length(context) + octet_length(db)";
/// Each table, and the size of one of its rows.
pub(super) const TABLES: [(&str, &str); 2] =
    [("tasks", TASK_BYTES), ("conversations", CONVERSATION_BYTES)];

/// The library names an owner by its tenant, the character 31 and the caller.
pub(super) fn tenant_of(owner: &str) -> &str {
    owner.split('\u{1f}').next().unwrap_or_default()
}

/// Adds what the store holds to each tenant's count.
pub(super) fn count_stored(database: &Database, tenants: &Tenants) -> Result<(), Failed> {
    for (table, bytes) in TABLES {
        let sql = format!("SELECT owner, sum({bytes}) FROM {table} GROUP BY owner");
        for (owner, bytes) in owners_and_bytes(database, &sql, &[])? {
            tenants.named(tenant_of(&owner)).disk.count_tasks(bytes, 0);
        }
    }
    Ok(())
}

fn owners_and_bytes(
    database: &Database,
    sql: &str,
    values: &[Value<'_>],
) -> Result<Vec<(String, u64)>, Failed> {
    database.rows(sql, values, |row| {
        let bytes = row.value(1).integer().unwrap_or(0);
        (row.value(0).lossy().into_owned(), bytes as u64)
    })
}

impl Tasks {
    /// Fails unless the calling tenant has room for `bytes` more.
    pub(super) async fn make_room(&self, bytes: u64) -> Result<(), Problem> {
        let tenant = self.team.tenants.named(&TenantContext::current());
        if tenant.disk.check_room_for_tasks(bytes).is_err() {
            self.with(move |view| view.make_room(bytes)).await?;
        }
        Ok(())
    }
}

impl View<'_> {
    /// The sum of the one column that `sql` selects.
    pub(super) fn sum(&self, sql: &str, values: &[Value<'_>]) -> Result<u64, Failed> {
        let numbers = self
            .database
            .rows(sql, values, |row| row.value(0).integer())?;
        Ok(numbers.into_iter().flatten().sum::<i64>() as u64)
    }

    /// Deletes the rows that the clause `from` picks, each of which takes `bytes`, and takes them
    /// off their tenants' counts.
    pub(super) fn delete(
        &self,
        from: &str,
        bytes: &str,
        values: &[Value<'_>],
    ) -> Result<(), Problem> {
        let sql = format!("DELETE {from} RETURNING owner, {bytes}");
        let deleted = owners_and_bytes(self.database, &sql, values)?;
        for (owner, bytes) in &deleted {
            let tenant = self.tenants.named(tenant_of(owner));
            tenant.disk.count_tasks(0, *bytes);
        }
        Ok(())
    }

    /// Fails unless the tenant has room for `bytes` more, after making what room it can.
    pub(super) fn make_room(&self, bytes: u64) -> Result<(), Problem> {
        match self.tenant.disk.task_shortfall(bytes) {
            0 => {}
            shortfall => self.delete_oldest(shortfall)?,
        }
        self.tenant.disk.check_room_for_tasks(bytes)
    }

    /// Deletes the tenant's oldest finished tasks, if that frees `shortfall` bytes. Those whose
    /// results a client may be about to fetch stay.
    fn delete_oldest(&self, shortfall: u64) -> Result<(), Problem> {
        let finished = format!(
            "FROM tasks WHERE owner > ?1 || char(31) AND owner < ?1 || char(32)
             AND updated <= ?2 AND state IN ('{}', '{}', '{}')",
            TaskState::Completed,
            TaskState::Failed,
            TaskState::Canceled
        );
        let fetched_by = now().saturating_sub(millis(self.limits.least_lifetime));
        let mut values = [Value::text(&self.tenant.name), Value::Integer(fetched_by)];
        let mut oldest = self.database.prepare(format!(
            "SELECT updated, {TASK_BYTES} {finished} ORDER BY updated"
        ))?;
        oldest.bind_all(&values)?;
        // Freeing some more spares the next calls this search.
        let (wanted, mut freed) = (shortfall + self.tenant.shares.task_bytes / 16, 0);
        while freed < wanted && oldest.step()? {
            values[1] = Value::Integer(oldest.value(0).integer().unwrap_or(0));
            freed += oldest.value(1).integer().unwrap_or(0) as u64;
        }
        drop(oldest);
        if freed < shortfall {
            return Ok(());
        }
        self.delete(&finished, TASK_BYTES, &values)
    }
}
