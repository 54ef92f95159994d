//! A request to run one tool, and its reply, whichever protocol carries them.

use std::sync::Arc;

use serde_json::{Map, Value, json};

use super::content::Content;
use super::ctx::Client;
use super::problem::Problem;
use super::question::Answer;
use super::secret::digest;
use super::space::Space;
use super::team::audit::{Entry, Trace};
use super::tools::Tool;
use super::values::restore_integers;

/// Runs on the call's thread just before its write is committed, and stops that by failing.
pub(super) type BeforeCommit = Arc<dyn Fn() -> Result<(), Problem> + Send + Sync>;

#[derive(Clone)]
pub(super) struct Call {
    pub space: Space,
    pub tool: &'static Tool,
    pub arguments: Map<String, Value>,
    pub answers: Vec<Answer>,
    pub client: Client,
    pub trace: Trace,
    pub before_commit: Option<BeforeCommit>,
}

impl Call {
    pub(super) fn new(
        space: Space,
        tool: &'static Tool,
        mut arguments: Map<String, Value>,
    ) -> Self {
        // Some models write null for what they mean to leave out.
        arguments.retain(|_, value| !value.is_null());
        // To JSON Schema 5.0 is an integer. In `params` it stays a real.
        for (_, value) in arguments.iter_mut().filter(|(name, _)| *name != "params") {
            restore_integers(value);
        }
        Self {
            space,
            tool,
            arguments,
            answers: Vec::new(),
            client: Client::default(),
            trace: Trace::default(),
            before_commit: None,
        }
    }

    /// The same for two calls only if they ask for the same thing.
    pub(super) fn digest(&self) -> String {
        let mut call = json!([self.tool.name, self.arguments]);
        call.sort_all_objects();
        digest(&call.to_string())
    }

    /// Takes `db` out of the arguments, unless it is refused.
    pub(super) fn choose_project(&mut self) -> Result<(), Problem> {
        match self.arguments.get("db") {
            None => {}
            Some(Value::String(db)) if db.is_empty() => {}
            Some(Value::String(db)) => self.space.choose(db)?,
            Some(_) => return Err(Problem::invalid("`db` must be a string")),
        }
        self.arguments.shift_remove("db");
        Ok(())
    }

    pub(super) fn audit_entry(&self) -> Entry {
        let text = |name: &str| self.arguments.get(name)?.as_str().map(str::to_owned);
        Entry {
            caller: self.space.caller.clone(),
            database: text("db").unwrap_or_else(|| self.space.project.name.clone()),
            operation: self.tool.name,
            sql: text("sql").or_else(|| text("input")),
            table: text("table"),
            file: text("file").or_else(|| text("path")),
            trace: self.trace.clone(),
        }
    }
}

pub(super) struct Reply {
    pub result: Value,
    pub attached: Vec<Content>,
}
