//! The file that keeps tasks and conversations. Every row belongs to one caller of one tenant.

use std::collections::HashMap;
use std::fs::{File, TryLockError};
use std::path::Path;
use std::sync::{Arc, Mutex};
use std::time::{Duration, SystemTime};

use a2a_protocol_server::TenantContext;
use a2a_protocol_types::{Task, TaskId};
use anyhow::{Context as _, bail, ensure};

use super::crash::{fail_unfinished, sweep_marks};
use super::share::{self, CONVERSATION_BYTES, ROW_OVERHEAD};
use crate::engine::{Access, Database, Open};
use crate::error::Failed;
use crate::guard::with_suffix;
use crate::os::bytes_of;
use crate::rows::Value;
use crate::serve::opening::LOCK_WAIT_MILLIS;
use crate::serve::problem::Problem;
use crate::serve::team::{Team, Tenant, Tenants};
use crate::serve::threads::{self, Priority};

/// "LtsT", which tells this file from any other database.
const APPLICATION_ID: i64 = 0x4c74_7354;
const FORMAT_VERSION: i64 = 1;
const TABLES: &str = "
    CREATE TABLE tasks(
        owner TEXT NOT NULL, id TEXT NOT NULL, context TEXT NOT NULL, state TEXT NOT NULL,
        updated INTEGER NOT NULL, status TEXT NOT NULL, metadata TEXT NOT NULL,
        history TEXT NOT NULL, artifacts TEXT NOT NULL, UNIQUE(owner, id));
    CREATE INDEX tasks_by_context ON tasks(owner, context, updated);
    CREATE INDEX tasks_by_owner ON tasks(owner, updated);
    CREATE INDEX tasks_by_age ON tasks(updated);
    CREATE TABLE conversations(
        owner TEXT NOT NULL, context TEXT NOT NULL, db TEXT NOT NULL, updated INTEGER NOT NULL,
        PRIMARY KEY(owner, context));
    CREATE INDEX conversations_by_age ON conversations(updated);";
const SWEEP_EVERY: Duration = Duration::from_secs(30);

/// Milliseconds since 1970.
pub(super) fn now() -> i64 {
    millis(SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default())
}

pub(super) fn millis(time: Duration) -> i64 {
    i64::try_from(time.as_millis()).unwrap_or(i64::MAX)
}

#[derive(Clone, Copy)]
pub(in crate::serve) struct TaskLimits {
    /// How long a task is kept after its last change.
    pub lifetime: Duration,
    /// How long it is kept even if its tenant needs the room.
    pub least_lifetime: Duration,
    /// A page of tasks ends once it is this large.
    pub page_bytes: usize,
}

/// Tasks by their owner and id.
type Live = HashMap<(String, TaskId), Arc<Task>>;

#[derive(Clone)]
pub(in crate::serve) struct Tasks {
    database: Arc<tokio::sync::Mutex<Database>>,
    _lock: Arc<File>,
    /// The tasks whose latest turn has not ended on the disk.
    pub(super) live: Arc<Mutex<Live>>,
    pub(super) team: Arc<Team>,
    pub(super) limits: TaskLimits,
}

/// The store as one caller may see it just now.
pub(super) struct View<'a> {
    pub database: &'a Database,
    pub owner: Value<'a>,
    pub tenant: &'a Tenant,
    pub tenants: &'a Tenants,
    pub limits: TaskLimits,
    /// Rows last updated before this have expired, swept or not.
    pub oldest: i64,
}

impl Tasks {
    pub fn open(path: &Path, team: &Arc<Team>, limits: TaskLimits) -> anyhow::Result<Self> {
        let cannot = || format!("cannot use \"{}\" for tasks", path.display());
        let database = connect(path).with_context(cannot)?;
        let lock = lock_store(path).with_context(cannot)?;
        fail_unfinished(&database).with_context(cannot)?;
        share::count_stored(&database, &team.tenants).with_context(cannot)?;
        Ok(Self {
            database: Arc::new(database.into()),
            _lock: Arc::new(lock),
            live: Arc::default(),
            team: Arc::clone(team),
            limits,
        })
    }

    /// `with_owner`, for the caller whose request this is.
    pub(super) async fn with<T: Send + 'static>(
        &self,
        work: impl FnOnce(&View<'_>) -> Result<T, Problem> + Send + 'static,
    ) -> Result<T, Problem> {
        self.with_owner(TenantContext::partition(), work).await
    }

    /// Runs `work` off the runtime's threads.
    pub(super) async fn with_owner<T: Send + 'static>(
        &self,
        owner: String,
        work: impl FnOnce(&View<'_>) -> Result<T, Problem> + Send + 'static,
    ) -> Result<T, Problem> {
        let (team, limits) = (Arc::clone(&self.team), self.limits);
        let tenant = team.tenants.named(share::tenant_of(&owner));
        // A tenant has one place in the queue for the store, however many requests it sends.
        let _turn = Arc::clone(&tenant.task_store_turn).lock_owned().await;
        let database = Arc::clone(&self.database).lock_owned().await;
        let done = threads::run(Priority::Normal, move || {
            work(&View {
                database: &database,
                owner: Value::text(&owner),
                tenant: &tenant,
                tenants: &team.tenants,
                limits,
                oldest: now().saturating_sub(millis(limits.lifetime)),
            })
        });
        done.await?
    }

    /// The database that a conversation last chose.
    pub(super) async fn database_of(&self, context: &str) -> Result<Option<String>, Problem> {
        let context = context.to_owned();
        let found = self.with(move |view| {
            let sql =
                "SELECT db FROM conversations WHERE owner = ? AND context = ? AND updated >= ?";
            let (context, oldest) = (Value::text(&context), Value::Integer(view.oldest));
            Ok(view.database.texts(sql, &[view.owner, context, oldest])?)
        });
        let name = found.await?.pop();
        Ok(name.map(|name| String::from_utf8_lossy(&name).into_owned()))
    }

    pub(super) async fn remember_database(&self, context: &str, db: &str) -> Result<(), Problem> {
        let (context, db) = (context.to_owned(), db.to_owned());
        let stored = self.with(move |view| {
            let row = [
                view.owner,
                Value::text(&context),
                Value::text(&db),
                Value::Integer(now()),
            ];
            let sql = format!(
                "SELECT {CONVERSATION_BYTES} FROM conversations WHERE owner = ? AND context = ?"
            );
            let before = view.sum(&sql, &row[..2])?;
            let replace = "REPLACE INTO conversations VALUES (?, ?, ?, ?)";
            run(view.database, replace, &row)?;
            let bytes = ROW_OVERHEAD + (context.len() + db.len()) as u64;
            view.tenant.disk.count_tasks(bytes, before);
            Ok(())
        });
        stored.await
    }

    /// Deletes what has expired, now and then. Never ends by itself.
    pub async fn keep_sweeping(&self) {
        loop {
            let swept = self.with(|view| {
                for (table, bytes) in share::TABLES {
                    let expired = format!("FROM {table} WHERE updated < ?");
                    view.delete(&expired, bytes, &[Value::Integer(view.oldest)])?;
                }
                Ok(sweep_marks(view.database)?)
            });
            if let Err(error) = swept.await {
                crate::serve::log(format_args!("cannot delete expired tasks: {error}"));
            }
            self.write_outcomes().await;
            tokio::time::sleep(SWEEP_EVERY).await;
        }
    }
}

pub(super) fn run(database: &Database, sql: &str, values: &[Value<'_>]) -> Result<(), Failed> {
    database.rows(sql, values, |_| ()).map(drop)
}

fn connect(path: &Path) -> anyhow::Result<Database> {
    let path = std::path::absolute(path)?;
    let open = Open::named(bytes_of(&path), Access::Create);
    let database = Database::open(&Arc::default(), open)?;
    database.set_busy_timeout(LOCK_WAIT_MILLIS);
    if crate::schema::is_empty(&database, b"main")? {
        database.execute(format!(
            "BEGIN; {TABLES} PRAGMA application_id = {APPLICATION_ID}; \
             PRAGMA user_version = {FORMAT_VERSION}; COMMIT"
        ))?;
    }
    let is_ours = database.integer("PRAGMA application_id")? == Some(APPLICATION_ID);
    ensure!(is_ours, "it is some other database");
    let version = database.integer("PRAGMA user_version")?.unwrap_or(0);
    ensure!(
        version == FORMAT_VERSION,
        "its format version is {version}, and this program reads version {FORMAT_VERSION}"
    );
    database.execute("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL")?;
    Ok(database)
}

/// Without it, a second server would mark this one's running tasks as failed. The lock is on
/// a file of its own, because on some systems it would clash with SQLite's.
fn lock_store(path: &Path) -> anyhow::Result<File> {
    let name = with_suffix(&path.canonicalize()?, "-lock");
    let file = File::options().create(true).append(true).open(name)?;
    match file.try_lock() {
        Ok(()) => Ok(file),
        Err(TryLockError::WouldBlock) => bail!("another server is using it"),
        Err(TryLockError::Error(error)) => Err(error.into()),
    }
}
