//! Putting an operation's question to the user, in each era of the protocol.
//!
//! With a handshake, the server sends the client a request and runs the operation again itself.
//! Without one, it returns the question, and the client calls again with the answer.

use rmcp::model::{
    CallToolRequestParams, CallToolResponse, ClientResult, ElicitRequest, ElicitRequestParams,
    ElicitResult, ElicitationAction, ElicitationSchema, ErrorData, InputRequest,
    InputRequiredResult, ServerRequest,
};
use rmcp::service::PeerRequestOptions;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::{Mcp, Request, replies};
use crate::serve::call::Call;
use crate::serve::problem::{Kind, Problem, Stop};
use crate::serve::question::{Answer, Manner, NeedsInput, Question};
use crate::serve::secret::random_name;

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
                Ok(response) => return Ok(response),
                Err(open) => open,
            };
            match self.elicit(&open.question, request).await {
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
        let open = match self.attempt(call.clone(), request, &mut 0.0).await {
            Ok(response) => return Ok(response),
            Err(open) => open,
        };
        let asked = self.input_required(&call, open);
        Ok(asked.unwrap_or_else(|problem| replies::failure(&problem)))
    }

    async fn attempt(
        &self,
        mut call: Call,
        request: &Request,
        reported: &mut f64,
    ) -> Result<CallToolResponse, NeedsInput> {
        let offered = request.client_capabilities().and_then(|c| c.elicitation);
        call.client.shows_forms = offered.as_ref().is_some_and(|modes| modes.supports_form());
        call.client.opens_urls = offered.is_some_and(|modes| modes.supports_url());
        match self.run(call, request, reported).await {
            Ok(reply) => Ok(replies::success(reply, request)),
            Err(Stop::Failed(problem)) => Ok(replies::failure(&problem)),
            Err(Stop::NeedsInput(open)) => Err(open),
        }
    }

    async fn elicit(
        &self,
        question: &Question,
        request: &Request,
    ) -> Result<ElicitResult, Problem> {
        let unanswered = |why: &dyn std::fmt::Display| {
            let message = format!("the user's answer did not arrive ({why}); nothing was changed");
            Problem::new(Kind::Unconfirmed, message)
        };
        let asking = ServerRequest::ElicitRequest(elicitation(question)?);
        let sent = request
            .peer
            .send_cancellable_request(asking, PeerRequestOptions::no_options());
        let mut asked = sent.await.map_err(|error| unanswered(&error))?;
        let why = tokio::select! {
            reply = &mut asked.rx => return match reply {
                Ok(Ok(ClientResult::ElicitResult(result))) => Ok(result),
                Ok(Ok(_)) => Err(unanswered(&"the client sent something else")),
                Ok(Err(error)) => Err(unanswered(&error)),
                Err(_) => Err(unanswered(&"the client is gone")),
            },
            () = request.ct.cancelled() => "the call was cancelled",
            () = tokio::time::sleep(self.service.settings.lifetime) => "the question expired",
        };
        // This only takes the form off the user's screen; the call fails either way.
        let _ = asked.cancel(Some(why.into())).await;
        Err(unanswered(&why))
    }

    fn input_required(&self, call: &Call, open: NeedsInput) -> Result<CallToolResponse, Problem> {
        let asking = InputRequest::Elicitation(elicitation(&open.question)?);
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

fn elicitation(question: &Question) -> Result<ElicitRequest, Problem> {
    let message = question.message.clone();
    let params = match &question.manner {
        Manner::Form(schema) => ElicitRequestParams::FormElicitationParams {
            meta: None,
            message,
            requested_schema: ElicitationSchema::from_json_schema(schema.clone())?,
        },
        Manner::Url(url) => ElicitRequestParams::UrlElicitationParams {
            meta: None,
            message,
            url: url.clone(),
            elicitation_id: random_name()?,
        },
    };
    Ok(ElicitRequest::new(params))
}
