//! Writes that wait for an approver's decision, which is made on a page of ours.

use std::sync::{Condvar, Mutex, MutexGuard};
use std::time::{Duration, Instant};

use crate::os::lock;
use crate::serve::problem::Problem;
use crate::serve::secret::random_name;
use crate::serve::space::Caller;

const MOST_PER_CALLER: usize = 32;

/// What is to be approved. An approval fits only a request that is equal in every part.
#[derive(Clone, PartialEq)]
pub(in crate::serve) struct Request {
    pub caller: Caller,
    pub database: String,
    pub sql: String,
    /// As JSON, if there are any.
    pub params: Option<String>,
    pub dry_run: bool,
}

#[derive(Clone, PartialEq)]
pub(in crate::serve) enum Decision {
    Approved { by: Caller },
    Denied { by: Caller },
}

struct Approval {
    name: String,
    request: Request,
    decision: Option<Decision>,
    /// When it was opened, or decided.
    since: Instant,
}

impl Approval {
    fn is_open_as(&self, name: &str) -> bool {
        self.name == name && self.decision.is_none()
    }
}

pub(in crate::serve) struct Approvals {
    lifetime: Duration,
    all: Mutex<Vec<Approval>>,
    decided: Condvar,
}

impl Approvals {
    pub fn new(lifetime: Duration) -> Self {
        Self {
            lifetime,
            all: Mutex::default(),
            decided: Condvar::new(),
        }
    }

    /// The name of the approval for `request`, opened now if there is none. Finding it by its
    /// request lets a client that cannot wait call again later.
    pub fn name_for(&self, request: &Request) -> Result<String, Problem> {
        let mut all = self.current();
        if let Some(approval) = all.iter().find(|approval| approval.request == *request) {
            return Ok(approval.name.clone());
        }
        let is_theirs = |approval: &Approval| approval.request.caller == request.caller;
        if all.iter().filter(|approval| is_theirs(approval)).count() == MOST_PER_CALLER
            && let Some(oldest) = all.iter().position(is_theirs)
        {
            all.remove(oldest);
        }
        let name = random_name()?;
        all.push(Approval {
            name: name.clone(),
            request: request.clone(),
            decision: None,
            since: Instant::now(),
        });
        Ok(name)
    }

    /// The request that waits under `name`.
    pub fn open_request(&self, name: &str) -> Option<Request> {
        let all = self.current();
        let open = all.iter().find(|approval| approval.is_open_as(name));
        open.map(|approval| approval.request.clone())
    }

    /// Makes `decision`, if the approval is still open and `record` succeeds.
    /// Returns whether it was open.
    pub fn decide(
        &self,
        name: &str,
        decision: Decision,
        record: impl FnOnce() -> Result<(), Problem>,
    ) -> Result<bool, Problem> {
        let mut all = self.current();
        let Some(approval) = all.iter_mut().find(|approval| approval.is_open_as(name)) else {
            return Ok(false);
        };
        record()?;
        (approval.decision, approval.since) = (Some(decision), Instant::now());
        self.decided.notify_all();
        Ok(true)
    }

    /// Uses up the decision, waiting up to `wait` for one.
    pub fn take_decision(&self, name: &str, wait: Duration) -> Option<Decision> {
        let decided = |all: &[Approval]| {
            all.iter()
                .position(|a| a.name == name && a.decision.is_some())
        };
        let waited = self
            .decided
            .wait_timeout_while(self.current(), wait, |all| decided(all).is_none());
        let (mut all, _) = waited.ok()?;
        let place = decided(&all)?;
        all.remove(place).decision
    }

    pub fn withdraw(&self, name: &str) {
        self.current().retain(|approval| approval.name != name);
    }

    fn current(&self) -> MutexGuard<'_, Vec<Approval>> {
        let mut all = lock(&self.all);
        all.retain(|approval| approval.since.elapsed() < self.lifetime);
        all
    }
}
