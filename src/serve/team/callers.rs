//! The callers file: who holds a token, in which tenant, with which rights. It holds only hashes.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use anyhow::{Context as _, bail, ensure};
use serde::{Deserialize, Serialize};

use crate::files::BYTE_ORDER_MARK;
use crate::guard::resolve;
use crate::os::lock;
use crate::os::server::{keep_owner, lock_folder};
use crate::serve::secret::{TOKEN_PREFIX, digest, random_name};
use crate::serve::space::Caller;
use crate::serve::stamp::Stamp;

const FORMAT_VERSION: u64 = 1;
const LONGEST_NAME: usize = 64;

#[derive(Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(in crate::serve) struct Member {
    pub name: String,
    pub tenant: String,
    pub write: bool,
    pub approver: bool,
    /// A token is 256 random bits, so it cannot be guessed from an unsalted hash.
    pub token_sha256: String,
}

impl Member {
    pub fn caller(&self) -> Caller {
        Caller {
            tenant: self.tenant.clone(),
            user: self.name.clone(),
        }
    }

    fn is(&self, caller: &Caller) -> bool {
        self.tenant == caller.tenant && self.name == caller.user
    }

    /// Never for their own request: their token has passed through their agent.
    pub fn may_approve_for(&self, caller: &Caller) -> bool {
        self.approver && self.tenant == caller.tenant && self.name != caller.user
    }

    /// A tenant's name becomes a folder's, so it can be neither a path nor hidden.
    fn check(&self) -> anyhow::Result<()> {
        for (what, name, marks) in [
            ("caller", &self.name, "._-@+"),
            ("tenant", &self.tenant, "._-"),
        ] {
            ensure!(
                name.starts_with(|c: char| c.is_ascii_alphanumeric())
                    && name.len() <= LONGEST_NAME
                    && name
                        .chars()
                        .all(|c| c.is_ascii_alphanumeric() || marks.contains(c)),
                "{name:?} cannot name a {what}: use up to {LONGEST_NAME} letters, digits and \
                 \"{marks}\", starting with a letter or digit"
            );
        }
        Ok(())
    }
}

#[derive(Serialize, Deserialize)]
struct Contents {
    version: u64,
    callers: Vec<Member>,
}

fn parse(text: &[u8]) -> anyhow::Result<Vec<Member>> {
    // The version is read alone, since another one may have another shape.
    #[derive(Deserialize)]
    struct Versioned {
        version: u64,
    }
    let text = text.strip_prefix(BYTE_ORDER_MARK).unwrap_or(text);
    if text.is_empty() {
        return Ok(Vec::new());
    }
    let Versioned { version } = serde_json::from_slice(text)?;
    ensure!(
        version == FORMAT_VERSION,
        "its format version is {version}, and this program reads version {FORMAT_VERSION}"
    );
    let Contents { callers, .. } = serde_json::from_slice(text)?;
    callers.iter().try_for_each(Member::check)?;
    Ok(callers)
}

fn read(file: &Path) -> anyhow::Result<Vec<Member>> {
    let members = fs::read(file)
        .map_err(Into::into)
        .and_then(|text| parse(&text));
    members.with_context(|| format!("cannot read the callers file \"{}\"", file.display()))
}

/// The file as a running server sees it: read again whenever it has changed.
pub(in crate::serve) struct Callers {
    file: PathBuf,
    read: Mutex<(Option<Stamp>, Arc<[Member]>)>,
}

impl Callers {
    pub fn open(file: PathBuf) -> anyhow::Result<Self> {
        let read = Mutex::new((Stamp::of(&file), read(&file)?.into()));
        Ok(Self { file, read })
    }

    pub fn holder_of(&self, token: &str) -> Option<Member> {
        let hash = digest(token);
        self.find(|member| member.token_sha256 == hash)
    }

    /// The holder of the token in an `Authorization` header.
    pub fn bearer(&self, authorization: &str) -> Option<Member> {
        let (scheme, token) = authorization.split_once(' ')?;
        let is_bearer = scheme.eq_ignore_ascii_case("bearer");
        is_bearer.then(|| self.holder_of(token.trim()))?
    }

    pub fn member(&self, caller: &Caller) -> Option<Member> {
        self.find(|member| member.is(caller))
    }

    pub fn has_approver_for(&self, caller: &Caller) -> bool {
        self.find(|member| member.may_approve_for(caller)).is_some()
    }

    fn find(&self, is_wanted: impl Fn(&Member) -> bool) -> Option<Member> {
        self.current()
            .iter()
            .find(|member| is_wanted(member))
            .cloned()
    }

    fn current(&self) -> Arc<[Member]> {
        let mut last = lock(&self.read);
        let stamp = Stamp::of(&self.file);
        if stamp != last.0 {
            // The change may have been a revocation, so the old list is not to be trusted.
            let members = read(&self.file).inspect_err(|error| {
                crate::serve::log(format_args!(
                    "{error:#}; refusing every token until it can be read"
                ));
            });
            let is_transient = members.as_ref().is_err_and(|error| error.is::<io::Error>());
            *last = (
                stamp.filter(|_| !is_transient),
                members.unwrap_or_default().into(),
            );
        }
        Arc::clone(&last.1)
    }
}

/// Gives `member` a new token, in place of any that they had. Returns it, and whether they had one.
pub(in crate::serve) fn issue(file: &Path, mut member: Member) -> anyhow::Result<(String, bool)> {
    member.check()?;
    let token = format!("{TOKEN_PREFIX}{}", random_name()?);
    member.token_sha256 = digest(&token);
    let replaced = edit(file, |members| {
        let tenant = &member.tenant;
        // Some file systems would give the two one folder.
        let clashes = |other: &&String| *other != tenant && other.eq_ignore_ascii_case(tenant);
        if let Some(other) = members.iter().map(|other| &other.tenant).find(clashes) {
            bail!("the tenant \"{tenant}\" differs from \"{other}\" only in case");
        }
        let before = members.len();
        members.retain(|other| !other.is(&member.caller()));
        members.push(member);
        Ok(members.len() <= before)
    })?;
    Ok((token, replaced))
}

pub(in crate::serve) fn revoke(
    file: &Path,
    name: &str,
    tenant: Option<&str>,
) -> anyhow::Result<()> {
    edit(file, |members| {
        let is_meant =
            |member: &mut Member| member.name == name && tenant.is_none_or(|t| t == member.tenant);
        let revoked: Vec<_> = members.extract_if(.., is_meant).collect();
        ensure!(
            !revoked.is_empty(),
            "\"{name}\" has no token{}",
            tenant.map_or("", |_| " in that tenant")
        );
        ensure!(
            revoked
                .iter()
                .all(|member| member.tenant == revoked[0].tenant),
            "\"{name}\" is in several tenants: choose one with --tenant"
        );
        Ok(())
    })
}

/// Replaces the file whole, readable by its owner only. Edits at the same time take turns.
fn edit<T>(
    file: &Path,
    change: impl FnOnce(&mut Vec<Member>) -> anyhow::Result<T>,
) -> anyhow::Result<T> {
    let cannot = || format!("cannot write the callers file \"{}\"", file.display());
    let real = resolve(file).with_context(cannot)?;
    let folder = real.parent().with_context(cannot)?;
    // The file itself is about to be replaced, so the lock is on its folder.
    let turn = lock_folder(folder).with_context(cannot)?;
    let mut callers = if real.exists() {
        read(file)?
    } else {
        Vec::new()
    };
    let outcome = change(&mut callers)?;
    let write = || {
        let mut draft = tempfile::NamedTempFile::new_in(folder)?;
        // A server that runs as the owner must still be able to read it after root has edited it.
        keep_owner(&real, draft.as_file())?;
        let version = FORMAT_VERSION;
        let json = serde_json::to_string_pretty(&Contents { version, callers })?;
        writeln!(draft, "{json}")?;
        draft.as_file().sync_all()?;
        draft.persist(&real)?;
        turn.sync_all()
    };
    write().with_context(cannot)?;
    Ok(outcome)
}
