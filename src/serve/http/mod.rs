//! `litesh-serve http`: MCP, A2A and the approval page on one port.

mod approval_page;
mod capacity;
mod connections;
mod listener;
mod options;
mod rates;
mod responses;
mod routes;
mod sessions;
mod site;

use std::sync::Arc;
use std::time::Duration;

use anyhow::Context as _;
use hyper_util::server::graceful::GracefulShutdown;
use tokio::time::timeout;

use self::connections::Connections;
pub(super) use self::options::Options;
use self::routes::Routes;
use self::site::Site;
use super::a2a::{Agent, TaskLimits, Tasks};
use super::pool::Pool;
use super::service::Service;
use super::settings::Settings;
use super::team::approvals::Approvals;
use super::team::audit::Audit;
use super::team::callers::Callers;
use super::team::{Team, Tenants};

/// How long running calls get to finish after a signal, before they are rolled back.
const GRACE: Duration = Duration::from_secs(3);
const LAST_REPLIES: Duration = Duration::from_secs(1);

/// Serves until a signal arrives.
pub(super) async fn serve(options: Options, settings: Settings) -> anyhow::Result<()> {
    let signal = crate::os::server::termination()?;
    let callers = Callers::open(options.callers.clone())?;
    let tls = options.tls.as_ref().map(listener::acceptor).transpose()?;
    let listener = listener::bind(options.listen);
    let listener = listener.with_context(|| format!("cannot listen on {}", options.listen))?;
    let scheme = if tls.is_some() { "https" } else { "http" };
    let address = listener.local_addr()?;
    let site = Site::new(scheme, address, options.public_url.clone());
    let team = Arc::new(Team {
        callers,
        tenants: Tenants::new(options.root, options.shares, settings.memory),
        approvals: Approvals::new(settings.lifetime),
        audit: (options.audit.as_deref())
            .map(|path| Audit::open(path, options.shares.audit_bytes))
            .transpose()?,
        url: site.url(),
    });
    let limits = TaskLimits {
        lifetime: options.task_lifetime,
        least_lifetime: settings.lifetime,
        page_bytes: settings.reply_bytes,
    };
    let tasks = Tasks::open(&options.tasks, &team, limits)?;
    let pool = Pool::new(options.capacity.open);
    let service = Service::new(settings, pool, Some(Arc::clone(&team)));
    let agent = Agent::new(&service, &team, tasks.clone())?;
    let routes = Arc::new(Routes::new(site, &service, team, agent, options.rate));

    super::log(format_args!("listening on {scheme}://{address}"));
    options.capacity.log_if_reduced();
    let connections = Connections::new(options.capacity.connections);
    let shutdown = GracefulShutdown::new();
    tokio::select! {
        () = listener::accept(listener, tls, &routes, connections, &shutdown) => {}
        () = tasks.keep_sweeping() => {}
        () = signal => {}
    }
    let mut closed = tokio::spawn(shutdown.shutdown());
    service.shut_down(GRACE).await;
    routes.agent.finish(LAST_REPLIES).await;
    tasks.write_outcomes().await;
    // A client that holds an event stream open would never let its connection close.
    if timeout(LAST_REPLIES, &mut closed).await.is_err() {
        routes.sessions.close_all();
        let _ = timeout(LAST_REPLIES, closed).await;
    }
    Ok(())
}
