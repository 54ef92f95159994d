//! Crash recovery at open: reports what SQLite replayed, and keeps journals that have no database.

use std::cell::Cell;
use std::path::{Path, PathBuf};
use std::{fs, io};

use rusqlite::ffi;

use super::Database;
use super::extend::is_whole_pages;
use crate::error::{Failed, FailureKind};
use crate::guard::{LOG_SUFFIXES, resolve, with_suffix};
use crate::os::same_file;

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
    /// Where it was kept, when creating the database would have deleted it.
    pub kept_as: Option<PathBuf>,
}

#[derive(Debug, Default)]
pub(crate) struct Findings {
    pub recovery: Recovery,
    pub strays: Vec<StrayLog>,
    /// There is a journal or a WAL that the first read will apply or delete.
    pub(super) has_logs: bool,
    has_new_stray: bool,
}

/// Looks beside `file` before it is opened, and gives each stray log that SQLite would delete a
/// second name.
pub(super) fn check_logs(file: &Path, will_create: bool) -> Result<Findings, Failed> {
    let file = match file.is_symlink() {
        true => &resolve(file).unwrap_or_else(|_| file.to_owned()),
        false => file,
    };
    // SQLite also opens folders, to sync them.
    if file.is_dir() {
        return Ok(Findings::default());
    }
    let size = |path: &Path| {
        let found = fs::symlink_metadata(path).ok();
        found.filter(|file| !file.is_dir()).map(|file| file.len())
    };
    let logs = LOG_SUFFIXES.map(|suffix| with_suffix(file, suffix));
    let [journal, wal, shm] = logs.each_ref().map(|log| size(log));
    // Last, so that the logs of a database that another process is just creating are not strays.
    let database = size(file);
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
        let would_be_deleted = holds_data && (will_create || database.is_some());
        let kept = would_be_deleted.then(|| keep(&path)).transpose()?.flatten();
        findings.has_logs |= kept.is_some();
        findings.has_new_stray |= kept.as_ref().is_some_and(|kept| kept.is_new);
        let kept_as = kept.map(|kept| kept.path);
        findings.strays.push(StrayLog {
            path,
            size,
            kept_as,
        });
    }
    Ok(findings)
}

/// `check_logs` for a database that is about to be renamed to `file`. It would not be empty, so SQLite
/// would apply the stray logs to it; they are removed.
pub(crate) fn clear_place(file: &Path) -> Result<Findings, Failed> {
    let findings = check_logs(file, true)?;
    for stray in findings.strays.iter().filter(|it| it.kept_as.is_some()) {
        if let Err(error) = fs::remove_file(&stray.path)
            && error.kind() != io::ErrorKind::NotFound
        {
            return Err(not_kept(&stray.path, error));
        }
    }
    Ok(findings)
}

/// `check_logs` for an `ATTACH`, which cannot report findings, and whose first read cannot be put off.
pub(super) fn check_attached(
    file: &Path,
    will_create: bool,
    may_be_host: bool,
) -> Result<(), Failed> {
    let findings = check_logs(file, will_create)?;
    let mut strays = findings.strays.iter().filter(|_| findings.has_new_stray);
    if let Some(kept) = strays.find_map(|stray| stray.kept_as.as_ref()) {
        let kept = kept.display();
        let message = format!("a log with no database was in the way: kept as \"{kept}\"");
        return Err(Failed::new(FailureKind::Io, message));
    }
    let has_partial_page = |file: fs::Metadata| !is_whole_pages(file.len().cast_signed());
    if findings.has_logs && !may_be_host && file.metadata().is_ok_and(has_partial_page) {
        return Err(logs_would_overwrite(file));
    }
    Ok(())
}

/// SQLite applies a log to the start of whatever file it lies beside.
pub(super) fn logs_would_overwrite(file: &Path) -> Failed {
    let file = file.display();
    let message = format!(
        "\"{file}\" is not a plain database, and the journal or WAL beside it would overwrite it. \
         If a database is appended to it, open that with --append first"
    );
    Failed::new(FailureKind::Corrupt, message)
}

struct Kept {
    path: PathBuf,
    /// False if an earlier open kept it already.
    is_new: bool,
}

/// Links `log` to a free `.stray` name. `None` if it has gone meanwhile.
///
/// Another process may make a live log of that name at any moment, so a rename could take the
/// wrong file. SQLite deletes the first name itself, under a lock.
fn keep(log: &Path) -> Result<Option<Kept>, Failed> {
    let mut path = with_suffix(log, ".stray");
    for number in 1.. {
        match fs::hard_link(log, &path).map_err(|error| error.kind()) {
            Ok(()) => break,
            Err(io::ErrorKind::NotFound) => return Ok(None),
            Err(_) if same_file(log, &path) => {
                return Ok(Some(Kept {
                    path,
                    is_new: false,
                }));
            }
            Err(_) if path.symlink_metadata().is_ok() => {
                path = with_suffix(log, &format!(".{number}.stray"));
            }
            // Some file systems have no hard links.
            Err(_) => {
                fs::rename(log, &path).map_err(|error| not_kept(log, error))?;
                break;
            }
        }
    }
    Ok(Some(Kept { path, is_new: true }))
}

fn not_kept(log: &Path, error: io::Error) -> Failed {
    let log = log.display();
    Failed::io(format!("cannot set the stray log \"{log}\" aside"), error)
}

impl Database {
    /// After a failed write SQLite leaves the rollback to the next reader. This reads at once, so
    /// that the space is given back and no hot journal shuts out read-only connections.
    #[cold]
    pub(super) fn finish_rollback(&self) {
        let is_internal = &self.hooks.authorizer.housekeeping;
        if self.in_transaction() || is_internal.replace(true) {
            return;
        }
        for schema in self.schemas() {
            let has_journal = |file: PathBuf| with_suffix(&file, "-journal").exists();
            if self.file(&schema).is_some_and(has_journal) {
                // If this fails too, the journal stays for the next open.
                let _ = self.without_waiting(|| self.snapshot(&schema).map(drop));
            }
        }
        is_internal.set(false);
    }
}

thread_local! {
    static REPORTED: Cell<Recovery> = Cell::default();
}

/// What SQLite recovers on this thread during `read`.
pub(super) fn observed(read: impl FnOnce()) -> Recovery {
    REPORTED.take();
    read();
    REPORTED.take()
}

/// SQLite reports recovery only in its log: "recovered 3 pages from …".
pub(super) fn note(code: i32, message: &[u8]) {
    let count = || {
        let word = message.split(|&byte| byte == b' ').nth(1)?;
        str::from_utf8(word).ok()?.parse().ok()
    };
    let mut reported = REPORTED.get();
    match code {
        ffi::SQLITE_NOTICE_RECOVER_ROLLBACK => reported.pages_rolled_back = count().unwrap_or(0),
        ffi::SQLITE_NOTICE_RECOVER_WAL => reported.frames_replayed = count().unwrap_or(0),
        _ => return,
    }
    REPORTED.set(reported);
}

#[cfg(test)]
mod tests {
    use super::*;

    /// By the time it is kept, the log may be that of a database that another process has made.
    #[test]
    fn keeping_a_stray_log_leaves_its_name_in_place() {
        let folder = tempfile::tempdir().unwrap();
        let [database, wal, kept] =
            ["", "-wal", "-wal.stray"].map(|it| folder.path().join(format!("a{it}")));
        fs::write(&wal, "frames").unwrap();
        for is_new in [true, false] {
            let findings = check_logs(&database, true).unwrap();
            assert_eq!(findings.strays[0].kept_as.as_ref(), Some(&kept));
            assert_eq!(findings.has_new_stray, is_new);
            assert!(same_file(&wal, &kept));
        }
        clear_place(&database).unwrap();
        assert!(!wal.exists() && kept.exists());
    }
}
