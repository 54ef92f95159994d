//! Runs the tool that a message names, as one turn of a task.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use a2a_protocol_server::{AgentExecutor, EventQueueWriter, RequestContext};
use a2a_protocol_types::{A2aError, A2aResult, Artifact, TaskId, TaskState, TaskStatus};
use serde_json::{Map, Value};
use tokio::sync::watch;

use super::artifact::artifact;
use super::card::TYPED_VALUES;
use super::events::{Events, Waiting, waiting_in};
use super::message::{wanted, yes_or_no};
use super::modes::{JSON, TEXT};
use super::tasks::{Tasks, now};
use super::{BoxFuture, unidentified};
use crate::os::lock;
use crate::serve::call::{Call, Reply};
use crate::serve::problem::{Problem, Stop};
use crate::serve::question::Mode;
use crate::serve::service::{Event, Service};
use crate::serve::space::{Caller, Space};
use crate::serve::team::Team;
use crate::serve::team::audit::Trace;
use crate::serve::team::callers::Member;
use crate::serve::tools::{self, Access};
use crate::serve::values::{Typing, measure};

pub(super) struct Executor {
    service: Arc<Service>,
    team: Arc<Team>,
    tasks: Tasks,
    /// For each running turn, the state that it ends in.
    turns: Mutex<HashMap<TaskId, watch::Receiver<TaskState>>>,
}

impl AgentExecutor for Executor {
    fn execute<'a>(
        &'a self,
        request: &'a RequestContext,
        queue: &'a dyn EventQueueWriter,
    ) -> BoxFuture<'a, A2aResult<()>> {
        Box::pin(async move {
            let member = self.identify(request).ok_or_else(unidentified)?;
            let events = Events { request, queue };
            if !events.accepted().includes(JSON) && !events.accepted().includes(TEXT) {
                let message = format!("acceptedOutputModes must include {JSON} or {TEXT}");
                return Err(A2aError::content_type_not_supported(message));
            }
            let (ending, ended) = watch::channel(TaskState::Working);
            let _turn = RunningTurn::new(self, &request.task_id, ended);
            let status = self.take_turn(&member, &events).await;
            let status = status.unwrap_or_else(|problem| events.failure(&problem));
            ending.send_replace(status.state);
            events.status(status).await
        })
    }

    /// The library has set the token. A task is called cancelled only once its call has ended,
    /// and not at all if its write was committed first.
    fn cancel<'a>(
        &'a self,
        request: &'a RequestContext,
        _: &'a dyn EventQueueWriter,
    ) -> BoxFuture<'a, A2aResult<()>> {
        Box::pin(async move {
            let Some(mut turn) = lock(&self.turns).get(&request.task_id).cloned() else {
                return Ok(());
            };
            while turn.changed().await.is_ok() {}
            match *turn.borrow() {
                TaskState::Completed | TaskState::Failed => {
                    Err(A2aError::task_not_cancelable(&request.task_id))
                }
                _ => Ok(()),
            }
        })
    }
}

impl Executor {
    pub fn new(service: Arc<Service>, team: Arc<Team>, tasks: Tasks) -> Self {
        Self {
            service,
            team,
            tasks,
            turns: Mutex::default(),
        }
    }

    fn identify(&self, request: &RequestContext) -> Option<Member> {
        self.team.callers.member(&caller_of(request)?)
    }

    /// Returns the status that the turn ends in.
    async fn take_turn(&self, member: &Member, events: &Events<'_>) -> Result<TaskStatus, Problem> {
        let request = events.request;
        events
            .status(TaskStatus::with_timestamp(TaskState::Working))
            .await?;
        let space = self.team.tenants.space_of(member)?;
        let mut call = match (waiting_in(request), yes_or_no(&request.message)) {
            (Some(waiting), Some(yes)) => self.resumed(space, waiting, yes)?,
            (Some(waiting), None) => return Ok(events.question(&waiting)),
            (None, _) => self.fresh(space, request).await?,
        };
        describe_client(&mut call, request);
        call.before_commit = Some(self.tasks.commit_marker(&request.task_id));
        let (tool, arguments, typing) = (call.tool, call.arguments.clone(), call.client.typing);
        let is_fresh = call.answers.is_empty();
        let outcome = self.run(call, events).await;
        if is_fresh && !matches!(outcome, Err(Stop::Failed(_))) {
            self.remember_database(request, &arguments).await;
        }
        match outcome {
            Ok(reply) => {
                let artifact =
                    artifact(reply, tool.name, typing, &self.team.url, events.accepted());
                self.complete(artifact, tool.access, events).await
            }
            Err(Stop::Failed(problem)) => Err(problem),
            Err(Stop::NeedsInput(open)) => Ok(events.question(&Waiting {
                tool: tool.name.into(),
                arguments: Value::from(arguments).to_string(),
                open,
                asked_at: now(),
            })),
        }
    }

    /// A read fails if its result cannot be kept. A write is committed by now, so its task is
    /// completed whatever becomes of the result.
    async fn complete(
        &self,
        artifact: Artifact,
        access: Access,
        events: &Events<'_>,
    ) -> Result<TaskStatus, Problem> {
        if access == Access::Reads {
            self.tasks.make_room(measure(&artifact).0 as u64).await?;
            events.artifact(artifact).await?;
        } else if let Err(error) = events.artifact(artifact).await {
            let text = format!("The call succeeded, but its result could not be sent: {error}");
            return Ok(events.remark(TaskState::Completed, text));
        }
        Ok(TaskStatus::with_timestamp(TaskState::Completed))
    }

    async fn fresh(&self, space: Space, request: &RequestContext) -> Result<Call, Problem> {
        let (tool, arguments) = wanted(request)?;
        let mut call = Call::new(space, tool, arguments);
        if !call.arguments.contains_key("db")
            && let Some(db) = self.tasks.database_of(&request.context_id).await?
        {
            call.arguments.insert("db".into(), db.into());
        }
        Ok(call)
    }

    /// The call has run, so a failure here must not make its task look failed.
    async fn remember_database(&self, request: &RequestContext, arguments: &Map<String, Value>) {
        if let Some(db) = arguments.get("db").and_then(Value::as_str)
            && let Err(error) = self.tasks.remember_database(&request.context_id, db).await
        {
            crate::serve::log(format_args!(
                "cannot note a conversation's database: {error}"
            ));
        }
    }

    /// The call as it was first made, whatever the conversation has chosen since.
    fn resumed(&self, space: Space, waiting: Waiting, yes: bool) -> Result<Call, Problem> {
        let arguments = serde_json::from_str(&waiting.arguments)?;
        let mut call = Call::new(space, tools::find(&waiting.tool)?, arguments);
        let mut open = waiting.open;
        let fields = yes.then(|| all_true(&open.question.manner));
        let age = u128::try_from(now() - waiting.asked_at).unwrap_or(0);
        if age >= self.service.settings.lifetime.as_millis() {
            open = open.expired();
        }
        call.answers = open.answered(fields);
        Ok(call)
    }

    async fn run(&self, call: Call, events: &Events<'_>) -> Result<Reply, Stop> {
        let mut running = self.service.start(call, &events.request.cancellation_token);
        loop {
            match running.next().await {
                Event::Ended(outcome) => return outcome,
                Event::Progress(progress) => {
                    let status = events.remark(TaskState::Working, progress.to_string());
                    // The call goes on whether or not anybody hears of it.
                    let _ = events.status(status).await;
                }
            }
        }
    }
}

/// Any A2A client can pass a question or an address on, since both are only text.
fn describe_client(call: &mut Call, request: &RequestContext) {
    let mut extensions = request.activated_extensions().iter();
    (call.client.shows_forms, call.client.opens_urls) = (true, true);
    if extensions.any(|uri| uri == TYPED_VALUES) {
        call.client.typing = Typing::Always;
    }
    let user_agent = request.http_header("user-agent");
    call.trace = Trace::new(request.trace_context(), request.request_id(), user_agent);
}

fn caller_of(request: &RequestContext) -> Option<Caller> {
    Some(Caller {
        tenant: request.tenant()?.into(),
        user: request.caller_identity()?.into(),
    })
}

/// The form that a plain "yes" stands for.
fn all_true(manner: &Mode) -> Map<String, Value> {
    let Mode::Form(schema) = manner else {
        return Map::new();
    };
    let fields = schema.get("properties").and_then(Value::as_object);
    let switches = (fields.into_iter().flatten()).filter(|(_, field)| field["type"] == "boolean");
    Map::from_iter(switches.map(|(name, _)| (name.clone(), true.into())))
}

/// A turn's entry among the running ones.
struct RunningTurn<'a>(&'a Executor, &'a TaskId);

impl<'a> RunningTurn<'a> {
    fn new(executor: &'a Executor, task: &'a TaskId, ended: watch::Receiver<TaskState>) -> Self {
        lock(&executor.turns).insert(task.clone(), ended);
        Self(executor, task)
    }
}

impl Drop for RunningTurn<'_> {
    fn drop(&mut self) {
        lock(&self.0.turns).remove(self.1);
    }
}

#[cfg(test)]
mod tests {
    use a2a_protocol_server::CallContext;
    use a2a_protocol_types::Message;

    use super::*;

    #[test]
    fn a_request_has_a_caller_only_with_both_an_identity_and_a_tenant() {
        let bare =
            || RequestContext::new(Message::user_text("m", "SELECT 1"), "t".into(), "c".into());
        let caller = |call| caller_of(&bare().with_call_context(call));
        let call = || CallContext::new("SendMessage");
        assert_eq!(caller_of(&bare()), None);
        assert_eq!(caller(call().with_tenant("acme")), None);
        assert_eq!(caller(call().with_caller_identity("ann".into())), None);
        assert!(
            caller(
                call()
                    .with_tenant("acme")
                    .with_caller_identity("ann".into())
            )
            .is_some()
        );
    }
}
