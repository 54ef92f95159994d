//! The audit log: one line of JSON for each operation, written before its reply.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::Path;
use std::sync::Mutex;

use a2a_protocol_types::trace_context::TraceContext;
use anyhow::Context as _;
use http::HeaderMap;
use serde::Serialize;

use crate::os::lock;
use crate::serve::problem::{Kind, Problem, clipped};
use crate::serve::secret::without_tokens;
use crate::serve::space::Caller;

const LONGEST_HEADER: usize = 256;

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
    outcome: Outcome,
    rows: Option<u64>,
}

pub(in crate::serve) struct Audit {
    file: File,
    /// Whether the last line was cut short, by a full disk for instance.
    is_torn: Mutex<bool>,
}

impl Audit {
    pub fn open(path: &Path) -> anyhow::Result<Self> {
        let file = File::options().create(true).append(true).open(path);
        let file =
            file.with_context(|| format!("cannot open the audit log \"{}\"", path.display()))?;
        let is_torn = Mutex::new(ends_mid_line(path));
        Ok(Self { file, is_torn })
    }

    pub fn write(&self, entry: &Entry, outcome: Outcome, rows: Option<u64>) -> Result<(), Problem> {
        let line = Line {
            time: a2a_protocol_types::utc_now_iso8601(),
            entry,
            outcome,
            rows,
        };
        let line = without_tokens(&serde_json::to_string(&line)?);
        let mut is_torn = lock(&self.is_torn);
        let line = format!("{}{line}\n", if *is_torn { "\n" } else { "" });
        let written = (&self.file).write_all(line.as_bytes());
        *is_torn = written.is_err();
        written.map_err(unwritten)
    }

    /// Makes the lines so far as durable as the write that is about to be committed.
    pub fn sync(&self) -> Result<(), Problem> {
        match self.file.sync_data() {
            // A pipe or a terminal has nothing to sync.
            Err(error) if error.kind() != io::ErrorKind::InvalidInput => Err(unwritten(error)),
            _ => Ok(()),
        }
    }
}

fn ends_mid_line(path: &Path) -> bool {
    let last_byte = || -> io::Result<u8> {
        let (mut file, mut last) = (File::open(path)?, [0]);
        file.seek(SeekFrom::End(-1))?;
        file.read_exact(&mut last)?;
        Ok(last[0])
    };
    path.is_file() && last_byte().is_ok_and(|byte| byte != b'\n')
}

fn unwritten(error: io::Error) -> Problem {
    crate::serve::log(format_args!("cannot write the audit log: {error}"));
    let message = format!("cannot write the audit log ({error}); nothing was changed");
    Problem::new(Kind::Io, message)
}
