//! Asking the user an operation's question, in the revisions with and without a handshake.
//!
//! With a handshake, the server sends the client a request and runs the operation again itself.
//! Without one, it returns the question, and the client calls again with the answer.

use bytes::Bytes;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, ClientResult, ElicitRequest, ElicitRequestParams,
    ElicitResult, ElicitationAction, ElicitationSchema, ErrorCode, ErrorData, InputRequest,
    InputRequiredResult, ProtocolVersion, ServerRequest,
};
use rmcp::service::PeerRequestOptions;
use serde::Deserialize;
use serde_json::{Map, Value, json};
use tokio::sync::oneshot;

use super::{Mcp, Request, replies, speaks};
use crate::serve::call::{Call, Reply};
use crate::serve::problem::{Kind, Problem, Stop};
use crate::serve::question::{Answer, Mode, NeedsInput, Question};
use crate::serve::secret::random_name;
use crate::serve::space::Caller;

/// A client that answers without a person would otherwise be asked for ever.
const MOST_ROUNDS: usize = 10;

/// A question that was returned to a client. Its name is the request state, so the state is good
/// once, and the client can neither read nor forge what it stands for.
pub(super) struct Pending {
    call_digest: String,
    open: NeedsInput,
}

impl Mcp {
    pub(super) async fn call_in_session(
        &self,
        mut call: Call,
        request: &Request,
    ) -> Result<CallToolResponse, ErrorData> {
        let mut reported = 0.0;
        for _ in 0..MOST_ROUNDS {
            let open = match self.attempt(call.clone(), request, &mut reported).await {
                Ok(reply) => return Ok(replies::success(reply, request)),
                Err(Stop::Failed(problem)) => return Ok(replies::failure(&problem)),
                Err(Stop::NeedsInput(open)) => open,
            };
            match self
                .elicit(&open.question, &call.space.caller, request)
                .await
            {
                Ok(result) => call.answers = open.answered(fields_of(result)),
                Err(problem) => return Ok(replies::failure(&problem)),
            }
            // The user may have taken minutes, in which the caller's rights can change.
            call.space = self.identify(request)?;
        }
        let message = format!("not settled after asking {MOST_ROUNDS} times; nothing was changed");
        Ok(replies::failure(&Problem::new(Kind::Unconfirmed, message)))
    }

    pub(super) async fn call_statelessly(
        &self,
        mut call: Call,
        params: CallToolRequestParams,
        request: &Request,
    ) -> Result<CallToolResponse, ErrorData> {
        call.answers = self.answers_in(params, &call);
        let response = match self.attempt(call.clone(), request, &mut 0.0).await {
            Ok(reply) => Ok(replies::success(reply, request)),
            Err(Stop::Failed(problem)) if problem.needs_forms => return Err(lacks_forms(&problem)),
            Err(Stop::Failed(problem)) => Err(problem),
            Err(Stop::NeedsInput(open)) => self.input_required(&call, open),
        };
        Ok(response.unwrap_or_else(|problem| replies::failure(&problem)))
    }

    async fn attempt(
        &self,
        mut call: Call,
        request: &Request,
        reported: &mut f64,
    ) -> Result<Reply, Stop> {
        let offered = request.client_capabilities().and_then(|c| c.elicitation);
        call.client.shows_forms = offered.as_ref().is_some_and(|modes| modes.supports_form());
        call.client.opens_urls = offered.is_some_and(|modes| modes.supports_url())
            && speaks(request, &ProtocolVersion::V_2025_11_25);
        self.run(call, request, reported).await
    }

    async fn elicit(
        &self,
        question: &Question,
        caller: &Caller,
        request: &Request,
    ) -> Result<ElicitResult, Problem> {
        let unanswered = |why: &dyn std::fmt::Display| {
            let message = format!("the user's answer did not arrive ({why}); nothing was changed");
            Problem::new(Kind::Unconfirmed, message)
        };
        let asking = ServerRequest::ElicitRequest(elicitation(question, random_name()?)?);
        let (waiting, displaced) = oneshot::channel();
        let name = self.waiting.keep(caller, waiting)?;
        let sent = request
            .peer
            .send_cancellable_request(asking, PeerRequestOptions::no_options());
        let mut asked = sent.await.map_err(|error| unanswered(&error))?;
        let why = tokio::select! {
            reply = &mut asked.rx => {
                self.waiting.take(caller, &name);
                return match reply {
                    Ok(Ok(ClientResult::ElicitResult(result))) => Ok(result),
                    Ok(Ok(_)) => Err(unanswered(&"the client sent something else")),
                    Ok(Err(error)) => Err(unanswered(&error)),
                    Err(_) => Err(unanswered(&"the client is gone")),
                };
            }
            _ = displaced => "the question expired, or too many others are open",
            () = request.ct.cancelled() => "the call was cancelled",
            () = tokio::time::sleep(self.service.settings.lifetime) => "the question expired",
        };
        self.waiting.take(caller, &name);
        // This only takes the form off the user's screen; the call fails either way.
        let _ = asked.cancel(Some(why.into())).await;
        Err(unanswered(&why))
    }

    fn input_required(&self, call: &Call, open: NeedsInput) -> Result<CallToolResponse, Problem> {
        let asking = InputRequest::Elicitation(elicitation(&open.question, String::new())?);
        let requests = [(open.question.key.clone(), asking)].into();
        let pending = Pending {
            call_digest: call.digest(),
            open,
        };
        let state = self.questions.keep(&call.space.caller, pending)?;
        Ok(InputRequiredResult::new(Some(requests), Some(state)).into())
    }

    /// With a state that is spent, expired, another caller's or another call's, a yes counts for
    /// nothing, and the operation asks afresh.
    fn answers_in(&self, params: CallToolRequestParams, call: &Call) -> Vec<Answer> {
        let state = params.request_state.unwrap_or_default();
        let pending = self.questions.take(&call.space.caller, &state);
        let mut pending = pending.filter(|pending| pending.call_digest == call.digest());
        let mut answers = Vec::new();
        for (key, response) in params.input_responses.unwrap_or_default() {
            let fields = ElicitResult::deserialize(response).map_or(None, fields_of);
            match pending.take_if(|pending| pending.open.question.key == key) {
                Some(pending) => answers.extend(pending.open.answered(fields)),
                None => answers.push(Answer::stale(key, fields)),
            }
        }
        answers
    }
}

fn fields_of(result: ElicitResult) -> Option<Map<String, Value>> {
    (result.action == ElicitationAction::Accept).then(|| match result.content {
        Some(Value::Object(fields)) => fields,
        _ => Map::new(),
    })
}

/// The stateless revision has an error of its own for a capability that the client lacks.
fn lacks_forms(problem: &Problem) -> ErrorData {
    let mut data = problem.to_result();
    data["requiredCapabilities"] = json!({"elicitation": {"form": {}}});
    let code = ErrorCode::MISSING_REQUIRED_CLIENT_CAPABILITY;
    ErrorData::new(code, problem.to_string(), Some(data))
}

/// The stateless revision has no `elicitationId`, but rmcp always writes one. So it is left empty,
/// and each transport takes it out of the JSON. Inside a string its quotes would be escaped.
pub(in crate::serve) fn without_empty_id(json: Bytes) -> Bytes {
    const EMPTY_ID: &[u8] = br#","elicitationId":"""#;
    match memchr::memmem::find(&json, EMPTY_ID) {
        Some(at) => [&json[..at], &json[at + EMPTY_ID.len()..]].concat().into(),
        None => json,
    }
}

fn elicitation(question: &Question, elicitation_id: String) -> Result<ElicitRequest, Problem> {
    let message = question.message.clone();
    let params = match &question.manner {
        Mode::Form(schema) => ElicitRequestParams::FormElicitationParams {
            meta: None,
            message,
            requested_schema: ElicitationSchema::from_json_schema(schema.clone())?,
        },
        Mode::Url(url) => ElicitRequestParams::UrlElicitationParams {
            meta: None,
            message,
            url: url.clone(),
            elicitation_id,
        },
    };
    Ok(ElicitRequest::new(params))
}
