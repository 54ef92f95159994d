//! The database that a copy goes into.

use std::path::Path;
use std::sync::Arc;

use percent_encoding::{NON_ALPHANUMERIC, percent_encode};

use crate::engine::clear_place;
use crate::engine::{Database, Findings, Open, file_of};
use crate::error::Failed;
use crate::files::Replacement;
use crate::guard::Guard;
use crate::os::bytes_of;
use crate::sql::sql;

pub(crate) struct Target<'a> {
    pub guard: &'a Arc<Guard>,
    pub open: Open<'a>,
    /// Wait until the copy is on the disk.
    pub durable: bool,
    /// Turns a failure to open it into the message for its name.
    pub refusal: fn(&[u8], Failed) -> Failed,
    /// Reports a stray journal or WAL that was found beside it.
    pub announce: Box<dyn Fn(&Findings) + 'a>,
}

impl Target<'_> {
    pub fn exists(&self) -> Result<bool, Failed> {
        let file = file_of(self.open.name)
            .map(|file| self.guard.confine(&file))
            .transpose()?;
        Ok(file.is_some_and(|file| file.exists()))
    }

    /// Has `write` fill the database. A new file appears only once it is whole; an old one is
    /// written in place, under its locks, so `write` must be one transaction.
    pub(super) fn fill(
        &self,
        write: impl FnOnce(&Database) -> Result<(), Failed>,
    ) -> Result<(), Failed> {
        match file_of(self.open.name) {
            Some(file) if self.open.creates() && !self.exists()? => self.create(&file, write),
            _ => {
                let database = self.connect(self.open.name)?;
                (self.announce)(database.findings());
                if !self.durable {
                    database.execute("PRAGMA synchronous=OFF")?;
                }
                // After a failed write, it is the next read that plays back the journal.
                write(&database).inspect_err(|_| drop(database.snapshot(b"main")))
            }
        }
    }

    fn create(
        &self,
        file: &Path,
        write: impl FnOnce(&Database) -> Result<(), Failed>,
    ) -> Result<(), Failed> {
        let draft = Replacement::begin(self.guard, file);
        let draft = draft.map_err(|cause| (self.refusal)(self.open.name, cause))?;
        let database = self.connect(&renamed(self.open.name, draft.draft_path()))?;
        // A journal file would outlive a failed draft, and defensive mode refuses to go without.
        database.execute("PRAGMA journal_mode=MEMORY; PRAGMA synchronous=OFF")?;
        write(&database)?;
        drop(database);
        (self.announce)(&clear_place(&self.guard.confine(file)?)?);
        if self.durable {
            draft.commit()
        } else {
            draft.commit_unsynced()
        }
    }

    pub(super) fn connect(&self, name: &[u8]) -> Result<Database, Failed> {
        let database = Database::open_internal(self.guard, Open { name, ..self.open });
        database.map_err(|cause| (self.refusal)(self.open.name, cause))
    }
}

/// A URI for `file`, with the parameters of `name` if that is a URI.
fn renamed(name: &[u8], file: &Path) -> Vec<u8> {
    let query = memchr::memchr(b'?', name).filter(|_| name.starts_with(b"file:"));
    let path = percent_encode(bytes_of(file), NON_ALPHANUMERIC).to_string();
    sql!("file:", path, name[query.unwrap_or(name.len())..])
}
