//! Removing the empty file that a failed write leaves of a database that did not exist.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use super::stamp::Stamp;
use crate::engine::{Access, Database, Open};
use crate::error::Failed;
use crate::os::{bytes_of, lock};

/// The databases in use that a call may have created.
#[derive(Default)]
pub(super) struct NewFiles(Mutex<HashMap<PathBuf, Users>>);

#[derive(Default)]
struct Users {
    calls: usize,
    /// One of them set out to write the file when it did not exist.
    is_new: bool,
}

/// One call's use of a database. It must outlast the call's connection.
pub(super) struct InUse<'a>(&'a NewFiles, &'a Path);

impl NewFiles {
    pub fn enter<'a>(&'a self, path: &'a Path, writes: bool) -> InUse<'a> {
        let mut all = lock(&self.0);
        let users = all.entry(path.into()).or_default();
        users.calls += 1;
        users.is_new |= writes && !path.exists();
        InUse(self, path)
    }
}

impl Drop for InUse<'_> {
    fn drop(&mut self) {
        let Self(files, path) = *self;
        // Held to the end, so that no call opens the file while it goes.
        let mut all = lock(&files.0);
        let Some(users) = all.get_mut(path) else {
            return;
        };
        users.calls -= 1;
        if users.calls == 0 && all.remove(path).is_some_and(|users| users.is_new) {
            // It fails if another program is using the file, which then stays.
            let _ = remove_if_empty(path);
        }
    }
}

/// Any commit, even of nothing, gives a database its first page.
fn remove_if_empty(path: &Path) -> Result<(), Failed> {
    let is_empty = || Stamp::of(path).is_some_and(|file| file.is_empty());
    if !is_empty() {
        return Ok(());
    }
    let open = Open::named(bytes_of(path), Access::Existing);
    let database = Database::open(&Arc::default(), open)?;
    database.set_busy_timeout(0);
    database.execute("PRAGMA journal_mode = MEMORY; BEGIN EXCLUSIVE")?;
    if is_empty() && fs::remove_file(path).is_err() {
        // Windows removes no file that anybody has open.
        drop(database);
        if is_empty() {
            fs::remove_file(path)?;
        }
    }
    Ok(())
}
