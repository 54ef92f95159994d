//! The checks that every request passes, and its route.

use std::sync::Arc;
use std::time::Instant;

use http::header::AUTHORIZATION;
use http::{Method, StatusCode};
use hyper::body::Body;
use tokio_util::sync::CancellationToken;

use super::approval_page;
use super::connections::Connection;
use super::rates::{Rates, Sender};
use super::responses::{Refusal, Request, Response, response};
use super::sessions::Sessions;
use super::site::{Site, only};
use crate::serve::a2a::{Agent, CARD_PATH};
use crate::serve::service::{Event, Service};
use crate::serve::team::Team;
use crate::serve::team::audit::Trace;
use crate::serve::team::callers::Member;
use crate::serve::tools::Document;

pub(super) struct Routes {
    site: Site,
    service: Arc<Service>,
    team: Arc<Team>,
    rates: Rates,
    pub sessions: Sessions,
    pub agent: Agent,
}

enum Route {
    Mcp(Member),
    Result(Member, String),
    ApprovalPage(String),
    Card,
    A2a,
}

impl Routes {
    pub fn new(
        site: Site,
        service: &Arc<Service>,
        team: Arc<Team>,
        agent: Agent,
        rate: usize,
    ) -> Self {
        Self {
            site,
            sessions: Sessions::new(service, &team),
            service: Arc::clone(service),
            team,
            rates: Rates::new(rate),
            agent,
        }
    }

    pub async fn respond(&self, request: Request, connection: &Connection) -> Response {
        match self.admit(&request, connection) {
            Err(refusal) => refusal.answer(request.into_body()).await,
            Ok(Route::Mcp(member)) => self.sessions.respond(request, member.caller()).await,
            Ok(Route::Card) => {
                response(StatusCode::OK, "application/json", self.agent.card.clone())
            }
            Ok(Route::A2a) => self.agent.respond(request).await,
            Ok(Route::ApprovalPage(name)) => {
                approval_page::respond(&self.team, &name, request).await
            }
            Ok(Route::Result(member, file)) => {
                let trace = Trace::from_headers(request.headers(), None);
                let sent = self.full_result(&member, &file, trace).await;
                sent.unwrap_or_else(Refusal::into_response)
            }
        }
    }

    fn admit(&self, request: &Request, connection: &Connection) -> Result<Route, Refusal> {
        let headers = request.headers();
        self.site
            .check(headers)
            .map_err(|why| Refusal(StatusCode::FORBIDDEN, why.into()))?;
        let member =
            only(headers, AUTHORIZATION).and_then(|header| self.team.callers.bearer(header));
        let known = member.as_ref();
        connection.assign(known.map(|member| self.team.tenants.named(&member.tenant)))?;
        let sender = match known {
            Some(member) => Sender::Known(member.caller()),
            None => Sender::Anonymous(connection.peer()),
        };
        if !self.rates.admits(sender, Instant::now()) {
            let most = self.rates.each_second;
            let message = format!("too many requests: the limit is {most} a second (--max-rate)");
            return Err(Refusal(StatusCode::TOO_MANY_REQUESTS, message));
        }
        let route = route(request, member)?;
        let most = self.service.settings.request_bytes;
        if request.body().size_hint().lower() > most as u64 {
            return Err(Refusal::too_large(most));
        }
        Ok(route)
    }

    async fn full_result(
        &self,
        member: &Member,
        file: &str,
        trace: Trace,
    ) -> Result<Response, Refusal> {
        let space = self.team.tenants.space_of(member)?;
        let message = "no such result, or it expired";
        let gone = || Refusal(StatusCode::NOT_FOUND, message.into());
        let mut call = self.service.follow_link(space, file).ok_or_else(gone)?;
        call.trace = trace;
        let mut running = self.service.start(call, &CancellationToken::new());
        let document = loop {
            if let Event::Ended(outcome) = running.next().await {
                break Document::from_outcome(outcome)?;
            }
        };
        let mut response = response(StatusCode::OK, "text/csv; charset=utf-8", document.text);
        let cut = document.cut.and_then(|note| note.parse().ok());
        response
            .headers_mut()
            .extend(cut.map(|note| (http::HeaderName::from_static("litesh-truncated"), note)));
        Ok(response)
    }
}

fn route(request: &Request, member: Option<Member>) -> Result<Route, Refusal> {
    let path = request.uri().path();
    let is_get = matches!(*request.method(), Method::GET | Method::HEAD);
    if let Some(name) = path.strip_prefix("/approve/") {
        return Ok(Route::ApprovalPage(name.into()));
    }
    if path == CARD_PATH && is_get {
        return Ok(Route::Card);
    }
    // A client that was refused looks here for OAuth's metadata, and 404 tells it there is none.
    if path.starts_with("/.well-known/") && path != CARD_PATH {
        let message =
            "not found: this server uses no OAuth, only the tokens of `litesh-serve token`";
        return Err(Refusal(StatusCode::NOT_FOUND, message.into()));
    }
    let message = "a valid bearer token is required";
    let member = member.ok_or_else(|| Refusal(StatusCode::UNAUTHORIZED, message.into()))?;
    Ok(match path.strip_prefix("/results/") {
        Some(file) if is_get => Route::Result(member, file.into()),
        _ if matches!(path, "/mcp" | "/mcp/") => Route::Mcp(member),
        _ => Route::A2a,
    })
}
