//! Responses of our own, and reading a request's body within bounds.

use std::convert::Infallible;
use std::time::Duration;

use bytes::Bytes;
use http::{HeaderValue, StatusCode};
use http_body_util::combinators::BoxBody;
use http_body_util::{BodyExt, Full, LengthLimitError, Limited};
use hyper::body::Incoming;
use serde_json::json;
use tokio::time::timeout;

use crate::guard::Size;
use crate::serve::problem::{Kind, Problem};

const BODY_TIME: Duration = Duration::from_secs(30);
const DISCARD_TIME: Duration = Duration::from_secs(2);
const EVERY_RESPONSE: [(&str, &str); 2] = [
    ("cache-control", "no-store"),
    ("x-content-type-options", "nosniff"),
];

pub(super) type Request = http::Request<Incoming>;
pub(super) type Response = http::Response<BoxBody<Bytes, Infallible>>;

pub(super) fn response(status: StatusCode, media_type: &'static str, body: String) -> Response {
    let mut response = Response::new(Full::from(body).boxed());
    *response.status_mut() = status;
    set_headers(&mut response, &[("content-type", media_type)]);
    set_headers(&mut response, &EVERY_RESPONSE);
    response
}

pub(super) fn set_headers(response: &mut Response, headers: &[(&'static str, &'static str)]) {
    for &(name, value) in headers {
        (response.headers_mut()).insert(name, HeaderValue::from_static(value));
    }
}

/// A request that is turned away before it reaches a protocol.
pub(super) struct Refusal(pub StatusCode, pub String);

impl From<Problem> for Refusal {
    fn from(problem: Problem) -> Self {
        let status = match problem.kind {
            Kind::Busy | Kind::Cancelled => StatusCode::SERVICE_UNAVAILABLE,
            _ => StatusCode::INTERNAL_SERVER_ERROR,
        };
        Self(status, problem.to_string())
    }
}

impl Refusal {
    pub fn too_large(most: usize) -> Self {
        let limit = Size(most as u64);
        let message = format!("the request is too large: the limit is {limit}");
        Self(StatusCode::PAYLOAD_TOO_LARGE, message)
    }

    /// The body is a JSON-RPC error, whose message the clients of both protocols show.
    pub fn into_response(self) -> Response {
        let Self(status, message) = self;
        let mut error = json!({"code": -32000, "message": message});
        if let StatusCode::TOO_MANY_REQUESTS | StatusCode::SERVICE_UNAVAILABLE = status {
            error["data"] = Problem::new(Kind::Busy, message).to_result();
        }
        let body = json!({"jsonrpc": "2.0", "id": null, "error": error});
        let mut response = response(status, "application/json", body.to_string());
        let headers: &[_] = match status {
            StatusCode::UNAUTHORIZED => &[("www-authenticate", "Bearer realm=\"litesh\"")],
            StatusCode::TOO_MANY_REQUESTS => &[("retry-after", "1")],
            StatusCode::SERVICE_UNAVAILABLE => &[("retry-after", "1"), ("connection", "close")],
            _ => &[],
        };
        set_headers(&mut response, headers);
        response
    }

    /// Reads the rest of the request first. A connection that is closed on a client that is still
    /// sending is reset, and the refusal is lost.
    pub async fn answer(self, mut body: Incoming) -> Response {
        let discard = async { while let Some(Ok(_)) = body.frame().await {} };
        let _ = timeout(DISCARD_TIME, discard).await;
        self.into_response()
    }
}

pub(super) async fn read_body(mut body: Incoming, most: usize) -> Result<Bytes, Response> {
    let refusal = match timeout(BODY_TIME, Limited::new(&mut body, most).collect()).await {
        Ok(Ok(whole)) => return Ok(whole.to_bytes()),
        Ok(Err(error)) if error.is::<LengthLimitError>() => Refusal::too_large(most),
        Ok(Err(error)) => Refusal(StatusCode::BAD_REQUEST, error.to_string()),
        Err(_) => Refusal(
            StatusCode::REQUEST_TIMEOUT,
            "the request took too long to arrive".into(),
        ),
    };
    Err(refusal.answer(body).await)
}
