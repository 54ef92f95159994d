//! The tool table as an MCP server.

mod asking;
mod replies;
mod resources;
mod stdio;

use std::sync::Arc;
use std::time::Duration;

use anyhow::Context as _;
use http::HeaderMap;
use http::header::AUTHORIZATION;
use http::request::Parts;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, ErrorData, Implementation,
    ListResourceTemplatesResult, ListResourcesResult, ListToolsResult, PaginatedRequestParams,
    ProgressNotificationParam, ProtocolVersion, ReadResourceRequestParams, ReadResourceResponse,
    ServerCapabilities, ServerConfig,
};
use rmcp::service::{RequestContext, ServerInitializeError};
use rmcp::{RoleServer, ServerHandler, ServiceExt};
use tokio::sync::oneshot;

pub(super) use self::asking::without_empty_id;
use super::call::{Call, Reply};
use super::expiring::Expiring;
use super::problem::Stop;
use super::service::{Event, Service};
use super::space::Space;
use super::team::Team;
use super::team::audit::Trace;
use super::tools;

type Request = RequestContext<RoleServer>;

const INSTRUCTIONS: &str = "A SQLite database. Call `schema` first to learn its tables, `query` to \
    read and `execute` to write. Put values in `params`, not in the SQL. Calls share no state: no \
    transaction, pragma or temporary table lasts beyond its call.";

/// How a server knows who is calling.
#[derive(Clone)]
pub(super) enum Identity {
    /// Whoever started the process.
    Local(Space),
    /// The holder of the token in each HTTP request.
    Token(Arc<Team>),
}

#[derive(Clone)]
pub(super) struct Mcp {
    service: Arc<Service>,
    identity: Identity,
    /// The questions that were returned to stateless clients.
    questions: Arc<Expiring<asking::Pending>>,
    /// The questions that a call in a session waits on. Dropping one ends the wait.
    waiting: Arc<Expiring<oneshot::Sender<()>>>,
}

impl Mcp {
    pub(super) fn new(service: Arc<Service>, identity: Identity) -> Self {
        Self {
            questions: Arc::new(Expiring::new(service.settings.lifetime)),
            waiting: Arc::new(Expiring::new(service.settings.lifetime)),
            service,
            identity,
        }
    }

    /// Serves one client on standard input and output, until it hangs up or a signal arrives.
    pub(super) async fn serve_stdio(self) -> anyhow::Result<()> {
        let signal = crate::os::server::termination()?;
        let service = Arc::clone(&self.service);
        let (input, output) =
            crate::os::streams::take().context("cannot take standard input and output")?;
        let (transport, written) =
            stdio::Stdio::start(input, output, service.settings.request_bytes)
                .context("cannot start a thread")?;
        let session = async {
            match self.serve(transport).await {
                Ok(session) => session.waiting().await.map(drop).map_err(Into::into),
                Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
                Err(error) => Err(anyhow::Error::from(error)),
            }
        };
        let outcome = tokio::select! {
            outcome = session => outcome,
            () = signal => Ok(()),
        };
        service.shut_down(Duration::ZERO).await;
        // The last replies get a moment to leave, but a client that has stopped reading cannot
        // keep the process alive.
        let _ = tokio::time::timeout(Duration::from_secs(5), written).await;
        outcome
    }

    /// The one step that decides whom a request is from.
    fn identify(&self, request: &Request) -> Result<Space, ErrorData> {
        let team = match &self.identity {
            Identity::Local(space) => return Ok(space.clone()),
            Identity::Token(team) => team,
        };
        let header = headers(request).and_then(|all| all.get(AUTHORIZATION)?.to_str().ok());
        let member = header.and_then(|header| team.callers.bearer(header));
        let member =
            member.ok_or_else(|| ErrorData::invalid_request("the token is not valid", None))?;
        let space = team.tenants.space_of(&member);
        space.map_err(|problem| ErrorData::internal_error(problem.to_string(), None))
    }

    /// Runs one attempt at a call, passing on its progress if the client asked for that.
    async fn run(
        &self,
        mut call: Call,
        request: &Request,
        reported: &mut f64,
    ) -> Result<Reply, Stop> {
        if let Some(headers) = headers(request) {
            call.trace = Trace::from_headers(headers, request.meta.get_traceparent());
        }
        let before = *reported;
        let mut running = self.service.start(call, &request.ct);
        loop {
            let progress = match running.next().await {
                Event::Ended(outcome) => return outcome,
                Event::Progress(progress) => progress,
            };
            if let Some(token) = request.meta.get_progress_token() {
                // MCP wants a number that only rises, and most statements know no total.
                *reported = before + progress.elapsed.as_secs_f64();
                let note = ProgressNotificationParam::new(token, *reported)
                    .with_message(progress.to_string());
                // A client that is gone cancels the request; there is nothing more to do here.
                let _ = request.peer.notify_progress(note).await;
            }
        }
    }
}

fn headers(request: &Request) -> Option<&HeaderMap> {
    request.extensions.get::<Parts>().map(|head| &head.headers)
}

/// Every list fits on one page, so no cursor is one that this server gave.
fn refuse_cursor(page: Option<PaginatedRequestParams>) -> Result<(), ErrorData> {
    match page.and_then(|page| page.cursor) {
        Some(cursor) if !cursor.is_empty() => {
            Err(ErrorData::invalid_params("invalid cursor", None))
        }
        _ => Ok(()),
    }
}

fn speaks(request: &Request, revision: &ProtocolVersion) -> bool {
    request
        .protocol_version()
        .is_some_and(|version| version.as_str() >= revision.as_str())
}

impl ServerHandler for Mcp {
    fn get_info(&self) -> ServerConfig {
        let capabilities = ServerCapabilities::builder()
            .enable_resources()
            .enable_tools()
            .build();
        ServerConfig::new(capabilities)
            .with_server_info(Implementation::new("litesh", env!("CARGO_PKG_VERSION")))
            .with_instructions(INSTRUCTIONS)
    }

    async fn list_tools(
        &self,
        page: Option<PaginatedRequestParams>,
        request: Request,
    ) -> Result<ListToolsResult, ErrorData> {
        refuse_cursor(page)?;
        let space = self.identify(&request)?;
        let listed = tools::offered(&self.service.settings)
            .map(|tool| replies::listing(tool, &space, &self.service.settings));
        Ok(ListToolsResult::with_all_items(listed.collect()))
    }

    async fn call_tool(
        &self,
        mut params: CallToolRequestParams,
        request: Request,
    ) -> Result<CallToolResponse, ErrorData> {
        let tool = tools::find(&params.name)
            .map_err(|problem| ErrorData::invalid_params(problem.to_string(), None))?;
        let arguments = params.arguments.take().unwrap_or_default();
        let call = Call::new(self.identify(&request)?, tool, arguments);
        if speaks(&request, &ProtocolVersion::V_2026_07_28) {
            self.call_statelessly(call, params, &request).await
        } else {
            self.call_in_session(call, &request).await
        }
    }

    async fn list_resources(
        &self,
        page: Option<PaginatedRequestParams>,
        request: Request,
    ) -> Result<ListResourcesResult, ErrorData> {
        refuse_cursor(page)?;
        Ok(resources::list(&self.identify(&request)?))
    }

    async fn list_resource_templates(
        &self,
        page: Option<PaginatedRequestParams>,
        request: Request,
    ) -> Result<ListResourceTemplatesResult, ErrorData> {
        refuse_cursor(page)?;
        Ok(resources::templates(&self.identify(&request)?))
    }

    async fn read_resource(
        &self,
        params: ReadResourceRequestParams,
        request: Request,
    ) -> Result<ReadResourceResponse, ErrorData> {
        self.read(&params.uri, &request).await.map(Into::into)
    }
}
