//! What a server for many callers adds: tokens, tenants, approvals and an audit log.

pub(super) mod approvals;
pub(super) mod audit;
mod audit_file;
pub(super) mod callers;
mod disk;
mod tenants;

use self::approvals::Approvals;
use self::audit::Audit;
use self::callers::Callers;
pub(super) use self::tenants::{Admitted, Shares, Tenant, Tenants};

pub(super) struct Team {
    pub callers: Callers,
    pub tenants: Tenants,
    pub approvals: Approvals,
    pub audit: Option<Audit>,
    /// Where clients and browsers reach the server, with no slash at the end.
    pub url: String,
}
