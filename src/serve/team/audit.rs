//! The audit log: one line of JSON for each operation, written before its reply.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard};

use a2a_protocol_types::trace_context::TraceContext;
use anyhow::Context as _;
use http::HeaderMap;
use serde::Serialize;

use super::audit_file::AuditFile;
use crate::guard::Size;
use crate::os::lock;
use crate::serve::problem::{Kind, Problem, clipped};
use crate::serve::secret::{digest, without_tokens};
use crate::serve::space::Caller;

const LONGEST_HEADER: usize = 256;
/// For the SQL and the names of an operation that changed nothing.
const LONGEST_TEXT: usize = 2000;

/// What the caller sent to tie a request to their own records. Nothing here is made up.
#[derive(Clone, Default, Serialize)]
pub(in crate::serve) struct Trace {
    trace_id: Option<String>,
    request_id: Option<String>,
    user_agent: Option<String>,
}

impl Trace {
    pub fn new(
        context: Option<&TraceContext>,
        request_id: Option<&str>,
        user_agent: Option<&str>,
    ) -> Self {
        let kept = |text: &str| clipped(without_tokens(text), LONGEST_HEADER);
        Self {
            trace_id: context.map(|context| context.trace_id().to_owned()),
            request_id: request_id.map(kept),
            user_agent: user_agent.map(kept),
        }
    }

    /// `traceparent` is the one inside the message, for a protocol that carries it there.
    pub fn from_headers(headers: &HeaderMap, traceparent: Option<&str>) -> Self {
        let header = |name| headers.get(name).and_then(|value| value.to_str().ok());
        let context = traceparent
            .or(header("traceparent"))
            .map(TraceContext::parse);
        let context = context.and_then(Result::ok);
        Self::new(
            context.as_ref(),
            header("x-request-id"),
            header("user-agent"),
        )
    }
}

/// What is known of an operation before it runs.
#[derive(Serialize)]
pub(in crate::serve) struct Entry {
    #[serde(flatten)]
    pub caller: Caller,
    pub database: String,
    pub operation: &'static str,
    pub sql: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub table: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    #[serde(flatten)]
    pub trace: Trace,
}

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "snake_case")]
pub(in crate::serve) enum Outcome {
    Ok,
    /// A dry run that went well.
    RolledBack,
    InputRequired,
    #[serde(untagged)]
    Failed(Kind),
}

#[derive(Serialize)]
struct Line<'a> {
    time: String,
    #[serde(flatten)]
    entry: &'a Entry,
    #[serde(flatten)]
    whole_sql: Option<WholeSql>,
    outcome: Outcome,
    rows: Option<u64>,
}

/// What identifies SQL that was clipped.
#[derive(Serialize)]
struct WholeSql {
    sql_bytes: usize,
    sql_sha256: String,
}

impl<'a> Line<'a> {
    fn new(entry: &'a Entry, outcome: Outcome, rows: Option<u64>) -> Self {
        Self {
            time: a2a_protocol_types::utc_now_iso8601(),
            entry,
            whole_sql: None,
            outcome,
            rows,
        }
    }

    fn text(&self) -> Result<String, Problem> {
        Ok(without_tokens(&serde_json::to_string(self)?))
    }
}

impl Entry {
    fn clipped_line(&self, outcome: Outcome, rows: Option<u64>) -> Result<String, Problem> {
        // A token that was cut in two would no longer be recognised.
        let clip = |text: &str| clipped(without_tokens(text), LONGEST_TEXT);
        let entry = Self {
            caller: self.caller.clone(),
            database: clip(&self.database),
            operation: self.operation,
            sql: self.sql.as_deref().map(clip),
            table: self.table.as_deref().map(clip),
            file: self.file.as_deref().map(clip),
            trace: self.trace.clone(),
        };
        let long_sql = self.sql.as_deref().filter(|sql| sql.len() > LONGEST_TEXT);
        let line = Line {
            whole_sql: long_sql.map(|sql| WholeSql {
                sql_bytes: sql.len(),
                sql_sha256: digest(sql),
            }),
            ..Line::new(&entry, outcome, rows)
        };
        line.text()
    }
}

pub(in crate::serve) struct Audit {
    path: PathBuf,
    /// The bytes of one file that each tenant may fill.
    share: u64,
    current: Mutex<AuditFile>,
}

impl Audit {
    pub fn open(path: &Path, share: u64) -> anyhow::Result<Self> {
        let file = AuditFile::open(path);
        let file =
            file.with_context(|| format!("cannot open the audit log \"{}\"", path.display()))?;
        Ok(Self {
            path: path.into(),
            share,
            current: file.into(),
        })
    }

    /// Refuses an operation whose tenant has filled its share, and logs only the first refusal.
    /// One that is admitted is logged whatever its size, so that no outcome is ever missing.
    pub fn admit(&self, entry: &Entry) -> Result<(), Problem> {
        let (tenant, mut current) = (&entry.caller.tenant, self.current()?);
        if current.bytes_of(tenant) < self.share {
            return Ok(());
        }
        let share = format!(
            "share of {} in the audit log (--tenant-audit)",
            Size(self.share)
        );
        if current.refused.insert(tenant.clone()) {
            crate::serve::log(format_args!("the tenant {tenant} has filled its {share}"));
            let line = entry.clipped_line(Outcome::Failed(Kind::Limit), None)?;
            current.append(tenant, &line).map_err(unwritten)?;
        }
        let problem = Problem::new(Kind::Limit, format!("over this tenant's {share}"));
        Err(problem.suggest("Have the operator rotate the log, or raise the share."))
    }

    /// Logs an operation that changed no data, with long texts clipped.
    pub fn write(&self, entry: &Entry, outcome: Outcome, rows: Option<u64>) -> Result<(), Problem> {
        let line = entry.clipped_line(outcome, rows)?;
        let written = self.current()?.append(&entry.caller.tenant, &line);
        written.map_err(unwritten)
    }

    /// Logs a write that is about to be committed: whole, and as durably as the write itself.
    pub fn write_change(&self, entry: &Entry, rows: u64) -> Result<(), Problem> {
        let line = Line::new(entry, Outcome::Ok, Some(rows)).text()?;
        let mut current = self.current()?;
        let written = current.append(&entry.caller.tenant, &line);
        let file = Arc::clone(&current.file);
        drop(current);
        written.map_err(unwritten)?;
        match file.sync_data() {
            // A pipe or a terminal has nothing to sync.
            Err(error) if error.kind() != io::ErrorKind::InvalidInput => Err(unwritten(error)),
            _ => Ok(()),
        }
    }

    fn current(&self) -> Result<MutexGuard<'_, AuditFile>, Problem> {
        let mut current = lock(&self.current);
        if current.was_rotated(&self.path) {
            *current = AuditFile::open(&self.path).map_err(unwritten)?;
        }
        Ok(current)
    }
}

fn unwritten(error: io::Error) -> Problem {
    crate::serve::log(format_args!("cannot write the audit log: {error}"));
    let message = format!("cannot write the audit log ({error}); nothing was changed");
    Problem::new(Kind::Io, message)
}
