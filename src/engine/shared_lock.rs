//! A reader's lock on a database file, taken without reading the database.

use std::sync::Arc;
use std::time::{Duration, Instant};

use rusqlite::ffi;

use super::{Access, Database, Open, failure};
use crate::error::Failed;

/// Where the header says which kind of journal a reader must expect, and the value for a WAL.
const READ_VERSION: (i64, &[u8]) = (19, &[2]);
const PAUSE: Duration = Duration::from_millis(5);

/// While it is held, nobody can change the journal mode, or delete the `-wal` and `-shm` files.
pub(crate) struct SharedLock {
    _database: Database,
    pub is_wal: bool,
}

impl SharedLock {
    /// `uri` has `immutable=1`, so that SQLite neither locks the file nor looks for its logs.
    pub fn take(uri: &str, wait: Duration) -> Result<Self, Failed> {
        let open = Open::named(uri.as_bytes(), Access::ReadOnly);
        let database = Database::open(&Arc::default(), open)?;
        let failure = |code| failure::of_code(database.guard(), code);
        let file = database.engine_file(b"main");
        let file = file.ok_or_else(|| failure(ffi::SQLITE_CANTOPEN))?;
        let start = Instant::now();
        while let Err(code) = file.lock_shared() {
            if code != ffi::SQLITE_BUSY || start.elapsed() > wait {
                return Err(failure(code));
            }
            std::thread::sleep(PAUSE);
        }
        Ok(Self {
            is_wal: file.holds(READ_VERSION.0, READ_VERSION.1),
            _database: database,
        })
    }
}
