//! What opening a database finds beside it, and what it does about that.

use std::cell::Cell;
use std::fs;
use std::path::{Path, PathBuf};

use rusqlite::ffi;

use super::extend::is_whole_pages;
use crate::error::{Failed, FailureKind};
use crate::guard::{LOG_SUFFIXES, resolve, with_suffix};

/// What opening did to the file, after a writer had died.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Recovery {
    /// Pages put back from a hot journal, undoing an unfinished transaction.
    pub pages_rolled_back: u64,
    /// Frames of committed transactions replayed from a write-ahead log.
    pub frames_replayed: u64,
}

impl Recovery {
    /// Whether there was nothing to recover.
    pub fn is_clean(&self) -> bool {
        *self == Self::default()
    }
}

impl std::fmt::Display for Recovery {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let plural = |count: u64| if count == 1 { "" } else { "s" };
        match (self.pages_rolled_back, self.frames_replayed) {
            (0, 0) => write!(f, "nothing to recover"),
            (0, frames) => write!(f, "{frames} frame{} replayed from the WAL", plural(frames)),
            (pages, _) => write!(
                f,
                "{pages} page{} rolled back from a hot journal",
                plural(pages)
            ),
        }
    }
}

/// A `-wal`, `-journal` or `-shm` file that belongs to no live database.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct StrayLog {
    /// Where it was found.
    pub path: PathBuf,
    /// Its length in bytes.
    pub size: u64,
    /// Where it was moved, when creating the database would have deleted it.
    pub kept_as: Option<PathBuf>,
}

#[derive(Debug, Default)]
pub(crate) struct Findings {
    pub recovery: Recovery,
    pub strays: Vec<StrayLog>,
    /// There is a journal or a WAL that the first read will apply.
    pub(super) has_logs: bool,
}

/// Looks beside `file` before it is opened. It opens nothing itself, since closing a file drops
/// the locks that other connections of this process hold on it.
pub(super) fn survey(file: &Path, will_create: bool) -> Result<Findings, Failed> {
    let file = match file.is_symlink() {
        true => &resolve(file).unwrap_or_else(|_| file.to_owned()),
        false => file,
    };
    // The engine also opens folders, to sync them.
    if file.is_dir() {
        return Ok(Findings::default());
    }
    let size = |path: &Path| {
        let found = fs::symlink_metadata(path).ok();
        found.filter(|file| !file.is_dir()).map(|file| file.len())
    };
    let database = size(file);
    let logs = LOG_SUFFIXES.map(|suffix| with_suffix(file, suffix));
    let [journal, wal, shm] = logs.each_ref().map(|log| size(log));
    // An empty database has a journal during its first transaction, but never a WAL.
    let is_empty = database.unwrap_or(0) == 0;
    let strays = [
        journal.filter(|_| database.is_none()),
        wal.filter(|_| is_empty),
        shm.filter(|_| is_empty || wal.is_none()),
    ];
    let mut findings = Findings {
        has_logs: !is_empty && journal.max(wal).unwrap_or(0) > 0,
        ..Findings::default()
    };
    for (index, (path, size)) in logs.into_iter().zip(strays).enumerate() {
        let Some(size) = size else { continue };
        let holds_data = size > 0 && LOG_SUFFIXES[index] != "-shm";
        let at_risk = holds_data && (will_create || database.is_some());
        let kept_as = at_risk.then(|| set_aside(&path)).transpose()?;
        findings.strays.push(StrayLog {
            path,
            size,
            kept_as,
        });
    }
    Ok(findings)
}

/// `survey` for an `ATTACH`, which cannot report findings, and whose first read cannot be put off.
pub(super) fn check_attached(
    file: &Path,
    will_create: bool,
    may_be_host: bool,
) -> Result<(), Failed> {
    let findings = survey(file, will_create)?;
    let mut strays = findings.strays.iter();
    if let Some(kept) = strays.find_map(|stray| stray.kept_as.as_ref()) {
        let kept = kept.display();
        let message = format!("a log with no database was in the way: kept as \"{kept}\"");
        return Err(Failed::new(FailureKind::Io, message));
    }
    let is_odd = |file: fs::Metadata| !is_whole_pages(file.len().cast_signed());
    if findings.has_logs && !may_be_host && file.metadata().is_ok_and(is_odd) {
        return Err(logs_would_overwrite(file));
    }
    Ok(())
}

/// The engine applies a log to the start of whatever file it lies beside.
pub(super) fn logs_would_overwrite(file: &Path) -> Failed {
    let file = file.display();
    let message = format!(
        "\"{file}\" is not a plain database, and the journal or WAL beside it would overwrite it. \
         If a database is appended to it, open that with --append first"
    );
    Failed::new(FailureKind::Corrupt, message)
}

fn set_aside(log: &Path) -> Result<PathBuf, Failed> {
    let mut kept = with_suffix(log, ".stray");
    let mut earlier = 0;
    while fs::symlink_metadata(&kept).is_ok() {
        earlier += 1;
        kept = with_suffix(log, &format!(".{earlier}.stray"));
    }
    let what = format!("cannot set the stray log \"{}\" aside", log.display());
    fs::rename(log, &kept).map_err(|error| Failed::io(what, error))?;
    Ok(kept)
}

thread_local! {
    static NOTED: Cell<Recovery> = Cell::default();
}

/// What the engine recovers on this thread during `read`.
pub(super) fn observed(read: impl FnOnce()) -> Recovery {
    NOTED.take();
    read();
    NOTED.take()
}

/// The engine tells of recovery only in its log: "recovered 3 pages from …".
pub(super) fn note(code: i32, message: &[u8]) {
    let count = || {
        let word = message.split(|&byte| byte == b' ').nth(1)?;
        str::from_utf8(word).ok()?.parse().ok()
    };
    let mut noted = NOTED.get();
    match code {
        ffi::SQLITE_NOTICE_RECOVER_ROLLBACK => noted.pages_rolled_back = count().unwrap_or(0),
        ffi::SQLITE_NOTICE_RECOVER_WAL => noted.frames_replayed = count().unwrap_or(0),
        _ => return,
    }
    NOTED.set(noted);
}
