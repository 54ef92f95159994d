//! The options of `litesh-serve http`, checked against one another.

use std::net::{Ipv4Addr, SocketAddr, ToSocketAddrs};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context as _, ensure};
use clap::ArgMatches;

use super::capacity::Capacity;
use super::site::Origin;
use crate::guard::resolve;
use crate::serve::cli::{SMALLEST_HEAP, given};
use crate::serve::settings::Settings;
use crate::serve::team::Shares;

/// No tenant's name starts with a dot, so this is outside every tenant's root.
const DEFAULT_TASKS: &str = ".tasks.db";
/// A tenant that fills its share of the audit log is shut out until the log is rotated, so by default
/// that share is this many times its share of the disk.
const AUDIT_PER_DISK: u64 = 16;

pub(super) struct TlsFiles {
    pub certificate: PathBuf,
    pub key: PathBuf,
}

pub(in crate::serve) struct Options {
    pub(super) listen: SocketAddr,
    pub(super) tls: Option<TlsFiles>,
    pub(super) public_url: Option<Origin>,
    pub(super) root: PathBuf,
    pub(super) callers: PathBuf,
    pub(super) audit: Option<PathBuf>,
    pub(super) tasks: PathBuf,
    pub(super) task_lifetime: Duration,
    pub(super) capacity: Capacity,
    pub(super) shares: Shares,
    pub(super) rate: usize,
}

impl Options {
    pub fn from(matches: &ArgMatches, settings: &Settings) -> anyhow::Result<Self> {
        let path = |name| matches.get_one::<PathBuf>(name).cloned();
        let root: PathBuf = given(matches, "root")?;
        let cannot = || format!("cannot use \"{}\" as the root", root.display());
        let real_root = root.canonicalize().with_context(cannot)?;
        ensure!(real_root.is_dir(), "{}: it is not a folder", cannot());
        for name in ["callers", "audit", "tasks", "tls-key"] {
            path(name).map_or(Ok(()), |file| refuse_inside_tenant(name, &file, &real_root))?;
        }
        let public_url = matches.get_one::<String>("public-url");
        let capacity = Capacity::obtain(
            given(matches, "max-connections")?,
            given(matches, "max-open")?,
        );
        let options = Self {
            listen: address(&given::<String>(matches, "listen")?)?,
            tls: (path("tls-cert").zip(path("tls-key")))
                .map(|(certificate, key)| TlsFiles { certificate, key }),
            public_url: public_url.map(|url| public_origin(url)).transpose()?,
            callers: given(matches, "callers")?,
            audit: path("audit"),
            tasks: path("tasks").unwrap_or_else(|| real_root.join(DEFAULT_TASKS)),
            root: real_root,
            task_lifetime: given(matches, "keep-tasks")?,
            capacity,
            shares: shares(matches, capacity, settings)?,
            rate: given(matches, "max-rate")?,
        };
        options.check_audit_file()?;
        options.check_exposure(matches.get_flag("behind-proxy"))?;
        Ok(options)
    }

    /// Lines appended to either of the server's other files would ruin it.
    fn check_audit_file(&self) -> anyhow::Result<()> {
        let Some(audit) = &self.audit else {
            return Ok(());
        };
        for (option, file) in [("callers", &self.callers), ("tasks", &self.tasks)] {
            let is_same = resolve(audit)? == resolve(file)?;
            ensure!(!is_same, "--audit and --{option} name the same file");
        }
        Ok(())
    }

    fn check_exposure(&self, behind_proxy: bool) -> anyhow::Result<()> {
        let (listen, ip) = (self.listen, self.listen.ip().to_canonical());
        ensure!(
            ip.is_loopback() || self.tls.is_some() || behind_proxy,
            "{listen} is not a loopback address, and tokens must not travel in the clear: give a TLS \
             certificate with --tls-cert and --tls-key, or --behind-proxy if a proxy provides TLS"
        );
        ensure!(
            self.public_url.is_some() || !(ip.is_unspecified() || behind_proxy),
            "give --public-url: the address at which clients reach this server is not {listen}"
        );
        Ok(())
    }
}

/// Unless an option says otherwise, a tenant may have a quarter of the connections and the memory.
fn shares(matches: &ArgMatches, capacity: Capacity, settings: &Settings) -> anyhow::Result<Shares> {
    let size = |name| given::<usize>(matches, name).map(|bytes| bytes as u64);
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    Ok(Shares {
        calls: given(matches, "max-calls")?,
        cores: cores.div_ceil(2),
        connections: given(matches, "tenant-connections")
            .unwrap_or(capacity.connections.div_ceil(4)),
        memory: size("tenant-memory").unwrap_or(SMALLEST_HEAP.max(settings.memory.most() / 4)),
        disk: size("tenant-disk")?,
        task_bytes: size("tenant-tasks")?,
        audit_bytes: size("tenant-audit")
            .unwrap_or(size("tenant-disk")?.saturating_mul(AUDIT_PER_DISK)),
    })
}

/// `HOST:PORT`, or a port alone for loopback.
fn address(text: &str) -> anyhow::Result<SocketAddr> {
    if let Ok(port) = text.strip_prefix(':').unwrap_or(text).parse() {
        return Ok((Ipv4Addr::LOCALHOST, port).into());
    }
    let cannot = || format!("cannot listen on \"{text}\"");
    let found = text.to_socket_addrs().with_context(cannot)?;
    found.min_by_key(SocketAddr::is_ipv6).with_context(cannot)
}

fn public_origin(url: &str) -> anyhow::Result<Origin> {
    let origin = Origin::parse(url.strip_suffix('/').unwrap_or(url));
    origin.with_context(|| {
        format!("--public-url must be like https://db.example.com, with no path: {url:?}")
    })
}

fn refuse_inside_tenant(option: &str, file: &Path, root: &Path) -> anyhow::Result<()> {
    let real = resolve(file)?;
    let folder = real
        .parent()
        .and_then(|folder| folder.strip_prefix(root).ok());
    let top = folder.and_then(|folder| folder.iter().next());
    ensure!(
        top.is_none_or(|top| top.as_encoded_bytes().starts_with(b".")),
        "--{option} \"{}\" is in a folder that is, or could become, a tenant's root",
        file.display()
    );
    Ok(())
}
