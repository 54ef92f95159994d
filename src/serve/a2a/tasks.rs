//! The file that keeps tasks and conversations. Every row belongs to one caller of one tenant.

use std::fs::{File, TryLockError};
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use a2a_protocol_server::TenantContext;
use a2a_protocol_types::{A2aError, A2aResult, Message, Part, TaskState, TaskStatus};
use anyhow::{Context as _, bail, ensure};
use tokio::sync::Mutex;

use crate::engine::{Database, Open};
use crate::error::Failed;
use crate::guard::with_suffix;
use crate::os::bytes_of;
use crate::rows::Value;
use crate::serve::pool::LOCK_WAIT_MILLIS;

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

fn millis(time: Duration) -> i64 {
    i64::try_from(time.as_millis()).unwrap_or(i64::MAX)
}

#[derive(Clone)]
pub(in crate::serve) struct Tasks {
    database: Arc<Mutex<Database>>,
    _claim: Arc<File>,
    lifetime: Duration,
    /// A page of tasks ends once it is this large.
    pub(super) page_bytes: usize,
}

/// The store as one caller may see it just now.
pub(super) struct View<'a> {
    pub database: &'a Database,
    pub owner: Value<'a>,
    /// Rows last updated before this have expired, swept or not.
    pub oldest: i64,
}

impl Tasks {
    pub fn open(path: &Path, lifetime: Duration, page_bytes: usize) -> anyhow::Result<Self> {
        let cannot = || format!("cannot use \"{}\" for tasks", path.display());
        let database = connect(path).with_context(cannot)?;
        let claim = claim(path).with_context(cannot)?;
        fail_unfinished(&database).with_context(cannot)?;
        Ok(Self {
            database: Arc::new(Mutex::new(database)),
            _claim: Arc::new(claim),
            lifetime,
            page_bytes,
        })
    }

    /// Runs `work` off the runtime's threads, for the caller whose request this is.
    pub(super) async fn with<T: Send + 'static>(
        &self,
        work: impl FnOnce(&View<'_>) -> anyhow::Result<T> + Send + 'static,
    ) -> A2aResult<T> {
        let owner = TenantContext::partition();
        // Waiting here, and not on the thread, keeps a queue of callers from being one of threads.
        let database = Arc::clone(&self.database).lock_owned().await;
        let oldest = now().saturating_sub(millis(self.lifetime));
        let done = tokio::task::spawn_blocking(move || {
            work(&View {
                database: &database,
                owner: Value::text(&owner),
                oldest,
            })
        });
        let done = done.await.unwrap_or_else(|error| Err(error.into()));
        done.map_err(|error| {
            let internal = |error| A2aError::internal(format!("the task store failed: {error:#}"));
            error.downcast().unwrap_or_else(internal)
        })
    }

    /// The database that a conversation last chose.
    pub(super) async fn database_of(&self, context: &str) -> A2aResult<Option<String>> {
        let context = context.to_owned();
        self.with(move |view| {
            let sql =
                "SELECT db FROM conversations WHERE owner = ? AND context = ? AND updated >= ?";
            let key = [
                view.owner,
                Value::text(&context),
                Value::Integer(view.oldest),
            ];
            Ok(view
                .database
                .rows(sql, &key, |row| row.value(0).lossy().into_owned())?
                .pop())
        })
        .await
    }

    pub(super) async fn remember_database(&self, context: &str, db: &str) -> A2aResult<()> {
        let (context, db) = (context.to_owned(), db.to_owned());
        self.with(move |view| {
            let row = [
                view.owner,
                Value::text(&context),
                Value::text(&db),
                Value::Integer(now()),
            ];
            Ok(run(
                view.database,
                "REPLACE INTO conversations VALUES (?, ?, ?, ?)",
                &row,
            )?)
        })
        .await
    }

    /// Deletes what has expired, now and then. Never ends by itself.
    pub async fn keep_sweeping(&self) {
        loop {
            let swept = self.with(|view| {
                for table in ["tasks", "conversations"] {
                    let sql = format!("DELETE FROM {table} WHERE updated < ?");
                    run(view.database, &sql, &[Value::Integer(view.oldest)])?;
                }
                Ok(())
            });
            if let Err(error) = swept.await {
                crate::serve::log(format_args!("cannot delete expired tasks: {error}"));
            }
            tokio::time::sleep(SWEEP_EVERY).await;
        }
    }
}

pub(super) fn run(database: &Database, sql: &str, values: &[Value<'_>]) -> Result<(), Failed> {
    database.rows(sql, values, |_| ()).map(drop)
}

fn connect(path: &Path) -> anyhow::Result<Database> {
    // Results are kept here, so the file is made private before the engine would make it.
    crate::serve::private_file().append(true).open(path)?;
    let path = std::path::absolute(path)?;
    let open = Open {
        name: bytes_of(&path),
        ..Open::default()
    };
    let database = Database::open(&Arc::default(), open)?;
    database.set_busy_timeout(LOCK_WAIT_MILLIS);
    if database.integer("SELECT count(*) FROM sqlite_schema")? == Some(0) {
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

/// Keeps a second server from taking this one's running tasks for those of a crash. The lock is on
/// a file of its own, because on some systems it would clash with the engine's.
fn claim(path: &Path) -> anyhow::Result<File> {
    let name = with_suffix(&path.canonicalize()?, "-lock");
    let file = crate::serve::private_file().append(true).open(name)?;
    match file.try_lock() {
        Ok(()) => Ok(file),
        Err(TryLockError::WouldBlock) => bail!("another server is using it"),
        Err(TryLockError::Error(error)) => Err(error.into()),
    }
}

/// A task that was running when the server died would otherwise seem to run for ever.
fn fail_unfinished(database: &Database) -> anyhow::Result<()> {
    let note = "The server stopped while this task ran. A write took effect whole or not at all: \
                look before sending it again.";
    let status = TaskStatus {
        message: Some(Message::agent(
            crate::serve::secret::random_name()?,
            vec![Part::text(note)],
        )),
        ..TaskStatus::with_timestamp(TaskState::Failed)
    };
    let texts = [
        TaskState::Failed.to_string(),
        serde_json::to_string(&status)?,
        TaskState::Submitted.to_string(),
        TaskState::Working.to_string(),
    ];
    let sql = "UPDATE tasks SET updated = ?, state = ?, status = ? WHERE state IN (?, ?)";
    let values: Vec<_> = [Value::Integer(now())]
        .into_iter()
        .chain(texts.iter().map(Value::text))
        .collect();
    Ok(run(database, sql, &values)?)
}
