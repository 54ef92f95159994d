//! Streamable MCP, with each session bound to the caller who opened it. rmcp does not do that.

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use http::{HeaderMap, Method, StatusCode};
use http_body_util::{BodyExt, Full};
use hyper::body::Body;
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::transport::streamable_http_server::session::{SessionId, SessionManager};
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};

use super::responses::{Refusal, Request, Response, read_body};
use crate::os::lock;
use crate::serve::mcp::{Identity, Mcp, without_empty_id};
use crate::serve::service::Service;
use crate::serve::space::Caller;
use crate::serve::team::Team;

/// Past this, the one that the caller has left unused the longest is closed.
const MOST_PER_CALLER: usize = 128;
const IDLE_TIME: Duration = Duration::from_secs(3600);
/// rmcp keeps each reply for a client that comes back for it, and replies can be large.
const REPLY_KEPT: Duration = Duration::from_secs(5);

pub(super) struct Sessions {
    transport: StreamableHttpService<Mcp, LocalSessionManager>,
    manager: Arc<LocalSessionManager>,
    owners: Mutex<HashMap<Caller, VecDeque<SessionId>>>,
}

impl Sessions {
    pub fn new(service: &Arc<Service>, team: &Arc<Team>) -> Self {
        let mut manager = LocalSessionManager::default();
        manager.session_config.keep_alive = Some(IDLE_TIME);
        manager.session_config.completed_cache_ttl = REPLY_KEPT;
        // Clients of the older revisions choke on the empty event that announces a retry time.
        manager.session_config.sse_retry = None;
        let manager = Arc::new(manager);
        // `Routes` has checked Host and Origin, for every route.
        let config = StreamableHttpServerConfig::default()
            .disable_allowed_hosts()
            .with_sse_retry(None)
            .with_json_response(true)
            .with_max_request_body_bytes(service.settings.request_bytes);
        let server = Mcp::new(Arc::clone(service), Identity::Token(Arc::clone(team)));
        Self {
            transport: StreamableHttpService::new(
                move || Ok(server.clone()),
                Arc::clone(&manager),
                config,
            ),
            manager,
            owners: Mutex::default(),
        }
    }

    pub async fn respond(&self, request: Request, caller: Caller) -> Response {
        let (head, body) = request.into_parts();
        if !sessions_in(&head.headers).all(|id| self.mark_used(&caller, &id)) {
            let refusal = Refusal(StatusCode::NOT_FOUND, "no such session".into());
            return refusal.answer(body).await;
        }
        let body = match read_body(body, self.transport.config.max_request_body_bytes).await {
            Ok(body) => Full::new(body),
            Err(refusal) => return refusal,
        };
        let ending = sessions_in(&head.headers)
            .next()
            .filter(|_| head.method == Method::DELETE);
        let request = http::Request::from_parts(head, body);
        let mut response = self.transport.handle(request).await;
        let ended = ending.filter(|_| response.status().is_success());
        if ended.is_some() {
            // rmcp says 202, which the Python client reports as a failure.
            *response.status_mut() = StatusCode::NO_CONTENT;
        }
        let opened = sessions_in(response.headers()).next();
        if let Some(surplus) = self.note(caller, opened, ended) {
            // It fails only for a session that has ended already.
            let _ = self.manager.close_session(&surplus).await;
        }
        let (head, body) = response.into_parts();
        let body = match body.size_hint().exact() {
            Some(_) => {
                let Ok(whole) = body.collect().await;
                Full::new(without_empty_id(whole.to_bytes())).boxed()
            }
            None => body
                .map_frame(|event| event.map_data(without_empty_id))
                .boxed(),
        };
        Response::from_parts(head, body)
    }

    pub fn close_all(&self) {
        self.transport.config.cancellation_token.cancel();
    }

    /// Returns whether `id` is one of the caller's.
    fn mark_used(&self, caller: &Caller, id: &SessionId) -> bool {
        lock(&self.owners).get_mut(caller).is_some_and(|own| {
            let place = own.iter().rposition(|own| own == id);
            let found = place.and_then(|place| own.remove(place));
            found.map(|found| own.push_back(found)).is_some()
        })
    }

    /// Returns the session that must make way for the one opened.
    fn note(
        &self,
        caller: Caller,
        opened: Option<SessionId>,
        ended: Option<SessionId>,
    ) -> Option<SessionId> {
        opened.as_ref().or(ended.as_ref())?;
        let mut owners = lock(&self.owners);
        let own = owners.entry(caller).or_default();
        own.retain(|id| Some(id) != ended.as_ref());
        own.extend(opened);
        (own.len() > MOST_PER_CALLER).then(|| own.pop_front())?
    }
}

fn sessions_in(headers: &HeaderMap) -> impl Iterator<Item = SessionId> {
    let ids = headers.get_all("mcp-session-id").into_iter();
    ids.map(|id| String::from_utf8_lossy(id.as_bytes()).into())
}
