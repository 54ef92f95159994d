//! The page on which an approver allows or denies a write. It has no script, and their token goes
//! from their browser to us without passing through any agent.

use http::{Method, StatusCode};

use super::responses::{self, Response, read_body, response, set_headers};
use crate::serve::team::Team;
use crate::serve::team::approvals::{Decision, Request};
use crate::serve::team::audit::{Entry, Outcome, Trace};

const HEAD: &str = include_str!("approval_page.html");
const LONGEST_FORM: usize = 4 << 10;
const HEADERS: [(&str, &str); 2] = [
    (
        "content-security-policy",
        "default-src 'none'; style-src 'unsafe-inline'; form-action 'self'; frame-ancestors 'none'",
    ),
    // Under `no-referrer` a browser would send the form with `Origin: null`.
    ("referrer-policy", "same-origin"),
];
const MAY_RUN: &str = "The caller can now run this, once.";
const WILL_NOT_RUN: &str = "This will not run.";
const UNDECIDED: &str = "Choose Approve or Deny.";
const FORM: &str = r#"<form method="post">
<label for="token">Your approver token</label>
<input id="token" name="token" type="password" required autocomplete="current-password">
<button name="decision" value="approve">Approve</button>
<button name="decision" value="deny">Deny</button>
</form>"#;

pub(super) async fn respond(team: &Team, name: &str, request: responses::Request) -> Response {
    let (head, body) = request.into_parts();
    let form = match read_body(body, LONGEST_FORM).await {
        Ok(form) => String::from_utf8_lossy(&form).into_owned(),
        Err(refusal) => return refusal,
    };
    let Some(asked) = team.approvals.open_request(name) else {
        return gone();
    };
    let trace = Trace::from_headers(&head.headers, None);
    match head.method {
        Method::GET | Method::HEAD => question(StatusCode::OK, &asked, None),
        Method::POST => decide(team, name, &asked, &form, trace),
        _ => page(StatusCode::METHOD_NOT_ALLOWED, "Not allowed", ""),
    }
}

fn decide(team: &Team, name: &str, asked: &Request, form: &str, trace: Trace) -> Response {
    // A token has no character that a form escapes. A plus is a space that was pasted with it.
    let field = |name| {
        form.split('&')
            .find_map(|pair| pair.strip_prefix(name)?.strip_prefix('='))
    };
    let member = field("token").and_then(|token| team.callers.holder_of(token.trim_matches('+')));
    let Some(approver) = member.filter(|member| member.may_approve_for(&asked.caller)) else {
        let why = "That is not the token of an approver of this tenant, other than the caller.";
        return question(StatusCode::FORBIDDEN, asked, Some(why));
    };
    let by = approver.caller();
    let (decision, operation, title, consequence) = match field("decision") {
        Some("approve") => (Decision::Approved { by }, "approve", "Approved", MAY_RUN),
        Some("deny") => (Decision::Denied { by }, "deny", "Denied", WILL_NOT_RUN),
        _ => return question(StatusCode::BAD_REQUEST, asked, Some(UNDECIDED)),
    };
    let entry = Entry {
        caller: approver.caller(),
        database: asked.database.clone(),
        operation,
        sql: Some(asked.sql.clone()),
        table: None,
        file: None,
        trace,
    };
    let audit = team.audit.as_ref();
    let record = || {
        audit.map_or(Ok(()), |audit| {
            audit.admit(&entry)?;
            audit.write(&entry, Outcome::Ok, None)
        })
    };
    let body = format!("<p>{consequence}</p>\n{}", facts(asked));
    match team.approvals.decide(name, decision, record) {
        Ok(true) => page(StatusCode::OK, title, &body),
        Ok(false) => gone(),
        Err(why) => question(StatusCode::INTERNAL_SERVER_ERROR, asked, Some(&why.message)),
    }
}

fn gone() -> Response {
    let why = "<p>This request has been decided, withdrawn or has expired.</p>";
    page(StatusCode::NOT_FOUND, "Nothing to approve", why)
}

fn question(status: StatusCode, asked: &Request, alert: Option<&str>) -> Response {
    let alert = alert.map(|alert| format!("<p role=\"alert\">{}</p>", as_text(alert)));
    let body = format!("{}\n{}\n{FORM}", facts(asked), alert.unwrap_or_default());
    page(status, "Approve a write", &body)
}

fn facts(asked: &Request) -> String {
    let code = |text: &str| format!("<pre>\n{}</pre>", as_text(text));
    let facts = [
        ("Caller", Some(as_text(&asked.caller.user))),
        ("Tenant", Some(as_text(&asked.caller.tenant))),
        ("Database", Some(as_text(&asked.database))),
        ("SQL", Some(code(&asked.sql))),
        ("Parameters", asked.params.as_deref().map(code)),
        (
            "Dry run",
            asked.dry_run.then(|| "Yes: it will be undone.".into()),
        ),
    ];
    let rows = facts
        .into_iter()
        .filter_map(|(name, html)| Some(format!("<dt>{name}</dt><dd>{}</dd>\n", html?)));
    format!("<dl>\n{}</dl>", rows.collect::<String>())
}

fn page(status: StatusCode, title: &str, body: &str) -> Response {
    let html = format!("{HEAD}<main>\n<h1>{title}</h1>\n{body}\n</main>\n</html>\n");
    let mut response = response(status, "text/html; charset=utf-8", html);
    set_headers(&mut response, &HEADERS);
    response
}

/// HTML that shows `text` as it is. Characters that hide or reorder others are spelt out, so that
/// what the approver reads is what will run.
fn as_text(text: &str) -> String {
    let mut html = String::with_capacity(text.len());
    for c in text.replace("\r\n", "\n").chars() {
        match c {
            '&' => html.push_str("&amp;"),
            '<' => html.push_str("&lt;"),
            '>' => html.push_str("&gt;"),
            '\n' | '\t' => html.push(c),
            _ if is_invisible(c) => html.push_str(&format!("<mark>U+{:04X}</mark>", u32::from(c))),
            _ => html.push(c),
        }
    }
    html
}

fn is_invisible(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{ad}' | '\u{61c}' | '\u{200b}'..='\u{200f}' | '\u{2028}'..='\u{202e}'
            | '\u{2060}'..='\u{206f}' | '\u{feff}' | '\u{e0000}'..='\u{e007f}')
}
