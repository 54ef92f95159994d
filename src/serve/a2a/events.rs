//! The updates that a turn sends about its task, and the question that it may leave there.

use a2a_protocol_server::{EventQueueWriter, RequestContext};
use a2a_protocol_types::{
    A2aResult, Artifact, Message, Part, StreamResponse, TaskArtifactUpdateEvent, TaskState,
    TaskStatus, TaskStatusUpdateEvent,
};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::modes::Accepted;
use super::tasks::now;
use crate::serve::problem::{Kind, Problem};
use crate::serve::question::{Mode, NeedsInput};
use crate::serve::secret::random_name;

const WAITING: &str = "litesh.waiting";

/// A call that waits for an answer. It is kept in the task's status, which only the server writes,
/// so it survives a restart, and is gone once the task has moved on.
#[derive(Serialize, Deserialize)]
pub(super) struct Waiting {
    pub tool: String,
    /// As JSON text, which no client's handling of numbers can change.
    pub arguments: String,
    pub open: NeedsInput,
    pub asked_at: i64,
}

/// The stored task can be another one of the conversation, whose question this message does not
/// answer.
pub(super) fn waiting_in(request: &RequestContext) -> Option<Waiting> {
    let task = request.stored_task.as_ref();
    let task =
        task.filter(|task| task.id == request.task_id && task.status.state.is_interrupted())?;
    let metadata = task.status.message.as_ref()?.metadata.as_ref()?;
    Waiting::deserialize(metadata.get(WAITING)?).ok()
}

pub(super) struct Events<'a> {
    pub request: &'a RequestContext,
    pub queue: &'a dyn EventQueueWriter,
}

impl Events<'_> {
    pub fn accepted(&self) -> Accepted<'_> {
        Accepted(self.request.accepted_output_modes())
    }

    pub async fn status(&self, status: TaskStatus) -> A2aResult<()> {
        let update = TaskStatusUpdateEvent {
            task_id: self.request.task_id.clone(),
            context_id: self.request.context_id.as_str().into(),
            status,
            metadata: None,
        };
        self.queue.write(StreamResponse::StatusUpdate(update)).await
    }

    pub async fn artifact(&self, artifact: Artifact) -> A2aResult<()> {
        let update = TaskArtifactUpdateEvent {
            task_id: self.request.task_id.clone(),
            context_id: self.request.context_id.as_str().into(),
            artifact,
            append: None,
            last_chunk: Some(true),
            metadata: None,
        };
        self.queue
            .write(StreamResponse::ArtifactUpdate(update))
            .await
    }

    pub fn remark(&self, state: TaskState, text: String) -> TaskStatus {
        self.noted(state, vec![self.accepted().remark(text)])
    }

    fn noted(&self, state: TaskState, parts: Vec<Part>) -> TaskStatus {
        let id = random_name().unwrap_or_else(|_| format!("{}-{}", self.request.task_id, now()));
        let message = Message::agent(id, parts)
            .with_task_id(self.request.task_id.clone())
            .with_context_id(self.request.context_id.as_str());
        TaskStatus {
            message: Some(message),
            ..TaskStatus::with_timestamp(state)
        }
    }

    pub fn failure(&self, problem: &Problem) -> TaskStatus {
        let state = match problem.kind {
            Kind::Cancelled | Kind::Declined => TaskState::Canceled,
            _ => TaskState::Failed,
        };
        let parts = vec![
            Part::text(problem.to_string()),
            Part::data(problem.to_result()),
        ];
        self.noted(state, self.accepted().filter(parts))
    }

    pub fn question(&self, waiting: &Waiting) -> TaskStatus {
        let question = &waiting.open.question;
        let (state, how) = match &question.manner {
            Mode::Form(_) => (
                TaskState::InputRequired,
                "Reply yes or no on this task.".into(),
            ),
            Mode::Url(url) => (
                TaskState::AuthRequired,
                format!("{url}\n\nReply yes on this task once it is approved, or no to give up."),
            ),
        };
        let mut status = self.remark(state, format!("{}\n\n{how}", question.message));
        status.message = status
            .message
            .map(|note| note.with_metadata(json!({ WAITING: waiting })));
        status
    }
}
