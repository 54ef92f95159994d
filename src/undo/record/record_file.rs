//! The record of one connection's main database: opening it, and keeping it about that database.

use std::path::PathBuf;

use super::pending;
use crate::engine::Database;
use crate::error::{Failed, FailureKind};
use crate::os::{self, bytes_of};
use crate::rows::Value;
use crate::undo::identity::{Sample, file_id, fingerprint};
use crate::undo::store::Store;
use crate::undo::{Limits, Settings, folder};

/// The most that a record in memory holds.
const MOST_MEMORY: u64 = 64 << 20;

pub(in crate::undo) struct RecordFile {
    pub settings: Settings,
    /// The database's file.
    subject: Option<PathBuf>,
    /// `None` keeps the record in memory.
    path: Option<PathBuf>,
    /// With the id of its file, which another process may delete.
    store: Option<(Store, Option<i64>)>,
    memory_limit: u64,
    /// As this connection last saw or left the database.
    fingerprint: Option<i64>,
    /// Someone else has written since the last recorded commit.
    pub is_disturbed: bool,
    /// The changes recorded so far were made to another file of this name.
    pub is_foreign: bool,
    /// This connection holds the write lock, so what happens to the file is its own doing.
    is_writing: bool,
    /// It has written since the database's state was last stored.
    has_written: bool,
    pub has_dead_events: bool,
}

impl RecordFile {
    pub fn new(database: &Database, settings: Settings) -> Self {
        let subject = database.file("main");
        let place = settings.folder.as_ref().zip(subject.as_ref());
        Self {
            path: place.map(|(folder, subject)| folder::record_path(folder, subject)),
            settings,
            subject,
            store: None,
            memory_limit: MOST_MEMORY,
            fingerprint: None,
            is_disturbed: false,
            is_foreign: false,
            is_writing: false,
            has_written: false,
            has_dead_events: false,
        }
    }

    pub fn limits(&self) -> Limits {
        let Limits { bytes, age } = self.settings.limits;
        let bytes = if self.path.is_some() {
            bytes
        } else {
            bytes.min(self.memory_limit)
        };
        Limits { bytes, age }
    }

    pub fn opened(&self) -> Option<&Store> {
        self.store.as_ref().map(|(store, _)| store)
    }

    /// The record, if there is one.
    pub fn existing(&mut self) -> Result<Option<&Store>, Failed> {
        match self.store.is_some() || self.path.as_ref().is_some_and(|path| path.exists()) {
            true => self.store().map(Some),
            false => Ok(None),
        }
    }

    /// The record, made if need be. If its file cannot be used, it goes on in memory.
    pub fn store(&mut self) -> Result<&Store, Failed> {
        let store = match self.store.take() {
            Some(store) => store,
            None => match self.open() {
                Err(failed) if failed.kind() != FailureKind::Busy && self.path.take().is_some() => {
                    self.tell(&format!(
                        "changes can be undone only until litesh exits: {failed}"
                    ));
                    self.open()?
                }
                opened => opened?,
            },
        };
        Ok(&self.store.insert(store).0)
    }

    fn open(&self) -> Result<(Store, Option<i64>), Failed> {
        let Some(path) = &self.path else {
            return Ok((Store::open(None)?, None));
        };
        let open = || {
            let cannot_create =
                |error| Failed::io(format!("cannot create \"{}\"", path.display()), error);
            if !path.exists() {
                os::files::create_private_file(path).map_err(cannot_create)?;
            }
            let store = Store::open(Some(path))?;
            store.subject().map(|_| (store, file_id(path)))
        };
        match open() {
            Err(failed) if failed.kind() == FailureKind::Corrupt => {
                self.tell("the record of earlier changes was damaged, and has been deleted");
                folder::delete(path).and_then(|_| open())
            }
            opened => opened,
        }
    }

    fn tell(&self, note: &str) {
        if let Some(audience) = &self.settings.audience {
            audience.tell(&format!("Notice: {note}"));
        }
    }

    /// Deletes the record, and tells whether there was one.
    pub fn delete(&mut self) -> Result<bool, Failed> {
        let had_changes = self.store.take().is_some();
        (self.is_foreign, self.has_written) = (false, false);
        self.path.as_deref().map_or(Ok(had_changes), folder::delete)
    }

    /// Catches up with what other processes have done. Call it outside a transaction.
    pub fn refresh(&mut self, database: &Database) {
        // A record in memory draws on SQLite's heap, and must leave the statements room there.
        let budget = database.guard().memory_budget();
        self.memory_limit = budget.map_or(MOST_MEMORY, |budget| MOST_MEMORY.min(budget / 8));
        let record_id = self.path.as_deref().and_then(file_id);
        self.store.take_if(|(_, id)| *id != record_id);
        let Some(file) = self.subject.clone() else {
            return;
        };
        let now = fingerprint(&file);
        if self.fingerprint.replace(now) == Some(now) {
            return;
        }
        let has_written = self.has_written;
        let Ok(Some(store)) = self.existing() else {
            return;
        };
        let Ok(subject) = store.subject() else {
            return;
        };
        let is_same_file = subject.file_id.is_none_or(|id| Some(id) == file_id(&file));
        let is_disturbed = has_written || subject.fingerprint != Some(now);
        let fits = || database.without_waiting(|| Sample::fits(&subject.sample, database));
        let is_foreign = !is_same_file || is_disturbed && matches!(fits(), Ok(false));
        if !is_foreign {
            pending::resolve(store, database);
        }
        self.is_foreign |= is_foreign;
        self.is_disturbed |= is_disturbed;
    }

    /// Call it once the open transaction has the write lock, which it may have had to wait for.
    pub fn note_locked(&mut self) {
        if !std::mem::replace(&mut self.is_writing, true) {
            let now = self.subject.as_deref().map(fingerprint);
            self.is_disturbed |= std::mem::replace(&mut self.fingerprint, now) != now;
        }
    }

    /// Commits the chunks from `first` to `last`, just before the database commits.
    pub fn commit(&mut self, first: i64, last: i64) -> Result<(), Failed> {
        let (is_disturbed, is_foreign) = (self.is_disturbed, self.is_foreign);
        let file = self.subject.clone().unwrap_or_default();
        let store = self.store()?;
        let [first, last] = [first, last].map(Value::Integer);
        store.run("INSERT INTO pending VALUES(?, ?)", &[first, last])?;
        // The old sample would not fit if this process were killed before it stores the new one.
        let id = file_id(&file).map_or(Value::Null, Value::Integer);
        store.run(
            "UPDATE subject SET path = ?, file_id = ?, sample = NULL",
            &[Value::Blob(bytes_of(&file)), id],
        )?;
        if is_disturbed {
            store.run("UPDATE subject SET disturbed_at = ?", &[first])?;
        }
        if is_foreign {
            let change = "SELECT change FROM pass WHERE id = (SELECT pass FROM chunk WHERE id = ?)";
            store.run(
                &format!("UPDATE subject SET first_change = ({change})"),
                &[first],
            )?;
        }
        store.0.execute("COMMIT")?;
        (self.is_disturbed, self.is_foreign) = (false, false);
        Ok(())
    }

    /// Notes the end of the database's transaction, and how the commit of its `chunks` went. Even
    /// one that changed nothing, or rolled back, may have touched the file.
    pub fn settle(&mut self, chunks: Option<(i64, i64)>, has_committed: bool) {
        if let (Some(store), Some((first, last))) = (self.opened(), chunks) {
            store.when_free(|| pending::settle(store, first, last, has_committed));
        }
        if std::mem::take(&mut self.is_writing) {
            self.fingerprint = self.subject.as_deref().map(fingerprint);
            self.has_written = true;
        }
        self.has_written |= chunks.is_some();
    }

    /// Stores the database's state once a change is over, and prunes.
    pub fn tidy(&mut self, database: &Database) {
        if !std::mem::take(&mut self.has_written) {
            return;
        }
        let has_dead_events = std::mem::take(&mut self.has_dead_events);
        // What someone else has done is stored only together with a change.
        let Some(store) = self
            .opened()
            .filter(|_| !self.is_disturbed && !self.is_foreign)
        else {
            return;
        };
        let sample = self
            .subject
            .as_ref()
            .and_then(|_| database.without_waiting(|| Sample::take(database)).ok());
        store.when_free(|| {
            store.set_state(self.fingerprint.unwrap_or(0), sample.as_deref())?;
            if has_dead_events {
                store.drop_dead_events()?;
            }
            store.prune(self.limits())
        });
        if let Some(folder) = &self.settings.folder {
            folder::prune(folder, self.settings.limits);
        }
    }

    /// Closing a WAL database checkpoints it, which must not look like someone else's write.
    pub fn before_close(&mut self) {
        let now = self.subject.as_deref().map(fingerprint);
        self.fingerprint = self.fingerprint.filter(|_| now == self.fingerprint);
    }
}

impl Drop for RecordFile {
    /// Runs after the database has closed.
    fn drop(&mut self) {
        let closed = self.subject.as_deref().map(fingerprint);
        if let (Some(store), Some(open), Some(closed)) = (self.opened(), self.fingerprint, closed)
            && open != closed
        {
            let update = "UPDATE subject SET fingerprint = ? WHERE fingerprint = ?";
            store.when_free(|| store.run(update, &[closed, open].map(Value::Integer)));
        }
    }
}
