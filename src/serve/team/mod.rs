//! What a server for many callers adds: tokens, tenants, approvals and an audit log.

pub(super) mod approvals;
pub(super) mod audit;
pub(super) mod callers;

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use self::approvals::Approvals;
use self::audit::Audit;
use self::callers::{Callers, Member};
use super::problem::{Kind, Problem};
use super::space::{Project, Rights, Space};
use crate::error::Failed;
use crate::guard::Root;
use crate::os::lock;

const DEFAULT_DATABASE: &str = "main.db";

pub(super) struct Team {
    pub callers: Callers,
    pub tenants: Tenants,
    pub approvals: Approvals,
    pub audit: Option<Audit>,
    /// Where clients and browsers reach the server, with no slash at the end.
    pub url: String,
}

type Running = Arc<Mutex<HashMap<String, usize>>>;

/// The tenants' roots, and how many calls each has running.
pub(super) struct Tenants {
    folder: PathBuf,
    most_calls: usize,
    running: Running,
    /// Held while a default database is made: closing the new file would drop the lock of a call
    /// that had opened it meanwhile.
    creating: Mutex<()>,
}

impl Tenants {
    pub(super) fn new(folder: PathBuf, most_calls: usize) -> Self {
        Self {
            folder,
            most_calls,
            running: Arc::default(),
            creating: Mutex::default(),
        }
    }

    /// The identity step: all that a call may reach follows from who the token says it is.
    pub(super) fn space_of(&self, member: &Member) -> Result<Space, Problem> {
        let folder = self.folder.join(&member.tenant);
        let cannot =
            |error| Failed::io(format!("cannot set up the tenant {}", member.tenant), error);
        let _creating = lock(&self.creating);
        if !folder.is_dir() {
            fs::create_dir(&folder).map_err(cannot)?;
        }
        let root = Root::open(&folder)?;
        let path = root.confine(Path::new(DEFAULT_DATABASE))?;
        if !path.exists() {
            fs::File::create_new(&path).map_err(cannot)?;
        }
        Ok(Space {
            caller: member.caller(),
            rights: if member.write {
                Rights::Write
            } else {
                Rights::Read
            },
            root: Some(Arc::new(root)),
            project: Project {
                name: DEFAULT_DATABASE.into(),
                path: Some(path),
                may_create: false,
            },
        })
    }

    /// Takes one of a tenant's places for calls. There is no queue to fill: past the last, a call
    /// is refused at once.
    pub(super) fn admit(&self, tenant: &str) -> Result<Admitted, Problem> {
        let mut running = lock(&self.running);
        let calls = running.entry(tenant.to_owned()).or_default();
        if *calls == self.most_calls {
            let message =
                format!("too many calls at once: a tenant may have {calls} (--max-calls)");
            return Err(Problem::new(Kind::Busy, message).suggest("Try again when one has ended."));
        }
        *calls += 1;
        Ok(Admitted {
            running: Arc::clone(&self.running),
            tenant: tenant.into(),
        })
    }
}

pub(super) struct Admitted {
    running: Running,
    tenant: String,
}

impl Drop for Admitted {
    fn drop(&mut self) {
        if let Some(calls) = lock(&self.running).get_mut(&self.tenant) {
            *calls -= 1;
        }
    }
}
