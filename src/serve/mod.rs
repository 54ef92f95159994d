//! `litesh-serve`: one table of tools and one call context, with protocols over them.
//!
//! A protocol resolves its caller to a [`space::Space`] and hands a call to the
//! [`service::Service`], which runs the tool on a thread with a [`ctx::Ctx`].

mod cli;
mod content;
mod ctx;
mod keeping;
mod local;
mod mcp;
mod pool;
mod problem;
mod question;
mod schemas;
mod screen;
mod secret;
mod service;
mod settings;
mod space;
mod tools;
mod values;

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Context as _;
use clap::ArgMatches;
use tokio::runtime::Builder;

use self::service::{CALLS_AT_ONCE, OPERATION_STACK, Service};
use self::space::Rights;

/// The whole of the `litesh-serve` program.
pub fn main(arguments: Vec<OsString>) -> anyhow::Result<ExitCode> {
    let matches = cli::command().get_matches_from(arguments);
    match matches.subcommand() {
        Some(("mcp", matches)) => serve_locally(matches)?,
        _ => anyhow::bail!("no command given"),
    }
    Ok(ExitCode::SUCCESS)
}

fn serve_locally(matches: &ArgMatches) -> anyhow::Result<()> {
    let settings = cli::settings(matches)?;
    let path = |name| matches.get_one::<PathBuf>(name).map(PathBuf::as_path);
    let rights = match matches.get_flag("write") {
        true => Rights::Write,
        false => Rights::ReadOnlyServer,
    };
    let local = local::Local::new(path("file"), path("root"), rights)?;
    let space = local.space.clone();
    if space.project.path.is_some() {
        let cannot = || format!("cannot serve \"{}\"", space.project.name);
        pool::open(&space, pool::Purpose::Read, &settings).with_context(cannot)?;
    }
    let service = Service::new(settings, pool::Pool::new(2 * CALLS_AT_ONCE as usize));
    let server = mcp::Mcp::new(service, space);
    block_on(Builder::new_current_thread(), server.serve_stdio())
}

fn block_on(
    mut builder: Builder,
    server: impl Future<Output = anyhow::Result<()>>,
) -> anyhow::Result<()> {
    let runtime = builder
        .enable_all()
        .thread_stack_size(OPERATION_STACK)
        .build()?;
    let outcome = runtime.block_on(server);
    // Every call has ended by now; what is left may be waiting on a client for ever.
    runtime.shutdown_background();
    outcome
}

/// Catches SIGINT and SIGTERM from now on. The result is ready once one has come.
#[cfg(unix)]
fn termination() -> std::io::Result<impl Future<Output = ()>> {
    use tokio::signal::unix::{SignalKind, signal};
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    })
}

#[cfg(windows)]
fn termination() -> std::io::Result<impl Future<Output = ()>> {
    let mut interrupt = tokio::signal::windows::ctrl_c()?;
    Ok(async move { interrupt.recv().await.unwrap_or_default() })
}
