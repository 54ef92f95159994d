//! The tool table as an A2A agent. It needs no model: a message says exactly what to run.

mod artifact;
mod card;
mod crash;
mod events;
mod executor;
mod listing;
mod message;
mod modes;
mod share;
mod store;
mod tasks;

use std::convert::Infallible;
use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;

use a2a_protocol_server::{
    CallContext, CombinedDispatcher, DispatchConfig, HandlerLimits, RequestHandler,
    RequestHandlerBuilder, ServerInterceptor, TenantResolver,
};
use a2a_protocol_types::{A2aError, A2aResult, ErrorCode};
use bytes::Bytes;
use http_body_util::combinators::BoxBody;
use hyper::body::Incoming;

pub(super) use self::tasks::{TaskLimits, Tasks};
use super::problem::{Kind, Problem};
use super::service::Service;
use super::team::Team;
use super::team::callers::Member;

pub(super) const CARD_PATH: &str = "/.well-known/agent-card.json";
const JSON_RPC_PATH: &str = "/a2a";
/// The library keeps a lock for each conversation, and drops the idle ones when it has this many.
const MOST_LOCKS: usize = 512;

type BoxFuture<'a, T> = Pin<Box<dyn Future<Output = T> + Send + 'a>>;

pub(super) struct Agent {
    handler: Arc<RequestHandler>,
    dispatcher: CombinedDispatcher,
    /// As JSON. The library's copy also declares extensions of its own, which we do not promise.
    pub card: String,
}

impl Agent {
    pub(super) fn new(
        service: &Arc<Service>,
        team: &Arc<Team>,
        tasks: Tasks,
    ) -> anyhow::Result<Self> {
        let settings = &service.settings;
        let executor =
            executor::Executor::new(Arc::clone(service), Arc::clone(team), tasks.clone());
        let card = card::card(&team.url, settings)?;
        // A question carries its request, escaped to as much as six times its size.
        let question_bytes = settings.request_bytes.saturating_mul(6);
        let handler = RequestHandlerBuilder::new(executor)
            .with_agent_card(card.clone())
            .with_task_store(tasks)
            .with_interceptor(Tokens(Arc::clone(team)))
            .with_tenant_resolver(Tokens(Arc::clone(team)))
            .require_resolved_tenant()
            .isolate_tasks_by_caller()
            .with_handler_limits(HandlerLimits::default().with_max_context_locks(MOST_LOCKS))
            // The service has the time limit, and reports a call's end only once it is undone.
            .without_executor_timeout()
            .with_max_event_size(settings.reply_bytes.saturating_add(question_bytes))
            .build()?;
        let handler = Arc::new(handler);
        let config = DispatchConfig::default().with_max_request_body_size(settings.request_bytes);
        // A batch would pass the rate limit as one request.
        let config = config.with_max_batch_size(1);
        let dispatcher = CombinedDispatcher::with_config(Arc::clone(&handler), config);
        Ok(Self {
            handler,
            card: serde_json::to_string(&card)?,
            dispatcher: dispatcher.with_jsonrpc_path(JSON_RPC_PATH)?,
        })
    }

    pub(super) async fn respond(
        &self,
        request: http::Request<Incoming>,
    ) -> http::Response<BoxBody<Bytes, Infallible>> {
        self.dispatcher.dispatch(request).await
    }

    /// Gives the tasks whose calls have ended a moment to be stored.
    pub(super) async fn finish(&self, wait: Duration) {
        let report = self.handler.finish_in_flight(wait, wait).await;
        if !report.finished {
            super::log(format_args!(
                "{} tasks were not stored as ended",
                report.still_running
            ));
        }
    }
}

/// Tells the A2A library who is calling and in which tenant, from the token alone.
struct Tokens(Arc<Team>);

impl Tokens {
    fn holder(&self, call: &CallContext) -> Option<Member> {
        self.0
            .callers
            .bearer(call.http_headers().get("authorization")?)
    }
}

impl TenantResolver for Tokens {
    fn resolve<'a>(&'a self, call: &'a CallContext) -> BoxFuture<'a, Option<String>> {
        Box::pin(async { Some(self.holder(call)?.tenant) })
    }
}

impl ServerInterceptor for Tokens {
    fn before<'a>(&'a self, call: &'a CallContext) -> BoxFuture<'a, A2aResult<()>> {
        Box::pin(async {
            call.set_caller_identity(self.holder(call).ok_or_else(unidentified)?.name);
            Ok(())
        })
    }

    fn after<'a>(&'a self, _: &'a CallContext) -> BoxFuture<'a, A2aResult<()>> {
        Box::pin(async { Ok(()) })
    }

    fn authenticates(&self) -> bool {
        true
    }
}

fn unidentified() -> A2aError {
    A2aError::unauthenticated("a valid bearer token is required", "Bearer")
}

impl From<A2aError> for Problem {
    fn from(error: A2aError) -> Self {
        Self::new(Kind::Internal, error.to_string())
    }
}

impl From<Problem> for A2aError {
    fn from(problem: Problem) -> Self {
        match problem.kind {
            Kind::InvalidArguments => Self::invalid_params(problem.message),
            _ => Self::with_data(
                ErrorCode::InternalError,
                problem.to_string(),
                problem.to_result(),
            ),
        }
    }
}
