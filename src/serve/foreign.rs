//! Reading a WAL database that belongs to another user.
//!
//! SQLite would create its `-wal` and `-shm` files as this process's user, and the owner could then
//! no longer write. So when they are missing, the main file is read alone, as immutable. That is
//! right as long as nobody else opens the database, which is checked after the read.

use std::path::{Path, PathBuf};
use std::time::Duration;

use percent_encoding::{NON_ALPHANUMERIC, percent_encode};

use super::opening::LOCK_WAIT_MILLIS;
use super::problem::{Kind, Problem};
use super::stamp::Stamp;
use crate::engine::shared_lock::SharedLock;
use crate::guard::with_suffix;
use crate::os::{bytes_of, server};

/// Keeps the owner from deleting its logs, so those that are there can be used, and those that
/// it creates during the read are still there afterwards.
pub(super) struct ForeignWal {
    _lock: SharedLock,
    /// `None` if the logs exist, and the database can be opened as usual.
    pub unlogged: Option<Unlogged>,
}

/// The logs as they were before a read of the main file alone.
pub(super) struct Unlogged {
    path: PathBuf,
    logs: [Option<Stamp>; 2],
}

impl ForeignWal {
    /// `None` unless `path` is another user's database in WAL mode.
    pub fn hold(path: &Path) -> Result<Option<Self>, Problem> {
        if !server::is_another_users(path) {
            return Ok(None);
        }
        let wait = Duration::from_millis(LOCK_WAIT_MILLIS as u64);
        let lock = SharedLock::take(&immutable_uri(path), wait)?;
        if !lock.is_wal {
            return Ok(None);
        }
        let unlogged = match logs_of(path) {
            [Some(_), Some(_)] => None,
            [Some(wal), None] if !wal.is_empty() => {
                let message =
                    "the database belongs to another user, and has a WAL with no -shm file";
                return Err(Problem::new(Kind::Io, message).suggest("Have its owner open it once."));
            }
            logs => Some(Unlogged {
                path: path.into(),
                logs,
            }),
        };
        Ok(Some(Self {
            _lock: lock,
            unlogged,
        }))
    }
}

impl Unlogged {
    pub fn uri(&self) -> String {
        immutable_uri(&self.path)
    }

    /// If not, a checkpoint may have changed the file under the read.
    pub fn is_undisturbed(&self) -> bool {
        logs_of(&self.path) == self.logs
    }
}

fn logs_of(path: &Path) -> [Option<Stamp>; 2] {
    ["-wal", "-shm"].map(|suffix| Stamp::of(&with_suffix(path, suffix)))
}

fn immutable_uri(path: &Path) -> String {
    let path = percent_encode(bytes_of(path), NON_ALPHANUMERIC);
    format!("file:{path}?immutable=1")
}
