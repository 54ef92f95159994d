//! The step that lets a caller without write rights run one `execute`.

use std::time::Duration;

use crate::serve::ctx::Ctx;
use crate::serve::problem::{Kind, Problem, Stop};
use crate::serve::team::Team;
use crate::serve::team::approvals::{Decision, Request};

const KEY: &str = "approval";
/// A client comes back as soon as it has opened the page, so a decision gets a moment to arrive
/// before the user is asked again.
const DECISION_WAIT: Duration = Duration::from_secs(3);

/// Succeeds by using up an approval of exactly this request.
pub(super) fn require(ctx: &Ctx, request: &Request) -> Result<(), Stop> {
    let team = ctx.service().team.as_ref();
    let Some(team) = team.filter(|team| team.callers.has_approver_for(&request.caller)) else {
        let message = "this token has no write rights, and there is no approver to allow the write";
        return Err(Problem::new(Kind::ReadOnly, message).into());
    };
    loop {
        let name = team.approvals.name_for(request)?;
        let url = format!("{}/approve/{name}", team.url);
        let message = format!(
            "An approver must allow this write to {}. Open the page, or send them its address.",
            request.database
        );
        let asked = ctx.ask_url(KEY, &message, &url);
        let wait = match asked {
            Ok(true) => DECISION_WAIT,
            Ok(false) => {
                team.approvals.withdraw(&name);
                return Err(Problem::declined("the user declined to seek approval").into());
            }
            Err(_) => Duration::ZERO,
        };
        if let Some(decision) = team.approvals.take_decision(&name, wait) {
            return Ok(follow(decision, request, team)?);
        }
        if !ctx.client().opens_urls {
            let problem = Problem::new(Kind::Unconfirmed, "this write needs an approver's consent");
            let advice = format!("Have an approver open {url} and then make the same call again.");
            return Err(problem.suggest(advice).into());
        }
        asked?;
    }
}

fn follow(decision: Decision, request: &Request, team: &Team) -> Result<(), Problem> {
    match decision {
        Decision::Denied { by } => Err(Problem::declined(format!("{} denied the write", by.user))),
        Decision::Approved { by } => match team.callers.member(&by) {
            Some(approver) if approver.may_approve_for(&request.caller) => Ok(()),
            _ => Err(Problem::declined(format!(
                "{} is no longer an approver",
                by.user
            ))),
        },
    }
}
