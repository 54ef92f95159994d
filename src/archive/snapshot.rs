//! Consistent copies of the open databases among the files to store.
//!
//! Reading a database and its WAL as plain files could catch them at different moments. So SQLite
//! reads the database as of one commit, and its journal, WAL and `-shm` are left out.

use std::io::Read;
use std::path::Path;

use super::Job;
use crate::engine::{Access, Database, Open};
use crate::error::Failed;
use crate::files::tree::{Kind, Mode};
use crate::files::{self, DATABASE_HEADER};
use crate::guard::Reservation;
use crate::os::{bytes_of, path_of, same_file};
use crate::sql::sql;

pub(super) struct Snapshot {
    pub name: Vec<u8>,
    pub mode: i64,
    pub modified: i64,
    pub contents: Vec<u8>,
    _memory: Reservation,
}

impl Job<'_> {
    /// A copy of each open database that `files`, a `FROM` clause, lists.
    pub(super) fn snapshots(&self, files: &[u8]) -> Result<Vec<Snapshot>, Failed> {
        let mut open = Vec::new();
        for &database in &self.options.open_databases {
            for schema in database.schemas() {
                open.extend(database.file(&schema).map(|file| (database, schema, file)));
            }
        }
        let mut snapshots = Vec::new();
        if open.is_empty() {
            return Ok(snapshots);
        }
        let mut entry = (self.database).prepare(sql!("SELECT name, mode, mtime", files))?;
        while entry.step()? {
            let name = entry.value(0).bytes();
            // A link that leads out of the root is stored as a link.
            let Ok(path) = self.guard().confine(&path_of(&sql!(self.prefix(), name))) else {
                continue;
            };
            let mode = entry.value(1).integer().unwrap_or(0);
            if let Some((database, schema, file)) = open.iter().find(|it| same_file(&it.2, &path))
                && Mode(mode as u32).kind() == Kind::File
                && self.is_plain_database(file)?
            {
                let (contents, _memory) =
                    committed_contents(database, schema, file).map_err(|failed| {
                        let message = sql!("cannot copy \"", name, "\": ", failed.message_bytes());
                        failed.reworded(message)
                    })?;
                snapshots.push(Snapshot {
                    name: name.to_vec(),
                    mode,
                    modified: entry.value(2).integer().unwrap_or(0),
                    contents,
                    _memory,
                });
            }
        }
        Ok(snapshots)
    }

    /// False for an empty file, and for one that has a database appended.
    fn is_plain_database(&self, file: &Path) -> Result<bool, Failed> {
        let mut header = [0; DATABASE_HEADER.len()];
        let read = files::open(self.guard(), file)?.read_exact(&mut header);
        Ok(read.is_ok() && header == DATABASE_HEADER)
    }
}

fn committed_contents(
    database: &Database,
    schema: &[u8],
    file: &Path,
) -> Result<(Vec<u8>, Reservation), Failed> {
    // A connection sees its own uncommitted changes, so a second one has to read past them.
    if database.in_transaction() {
        let open = Open::named(bytes_of(file), Access::ReadOnly);
        let reader = Database::open_internal(database.guard(), open)?;
        reader.set_busy_timeout(database.busy_timeout());
        return committed_contents(&reader, b"main", file);
    }
    database.with_image(schema, |image| {
        let (mut contents, mut memory) = (Vec::new(), database.guard().empty_reservation());
        let size = usize::try_from(image.size()).unwrap_or(usize::MAX);
        memory.make_room(&mut contents, size)?;
        contents.resize(size, 0);
        image.read_at(0, &mut contents)?;
        Ok((contents, memory))
    })
}
