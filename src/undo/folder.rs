//! The folder that holds the records, one for each database, and the limits on them.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use super::event::digest;
use super::store::Store;
use crate::error::{Failed, FailureKind};
use crate::guard::{parse_size, with_suffix};
use crate::os::bytes_of;

const DAY_SECONDS: f64 = 86_400.0;
const EXTENSION: &str = "undo";
/// Its time is when the other databases' records were last opened to be pruned.
const PRUNED_MARKER: &str = "pruned";
const PRUNING_INTERVAL: Duration = Duration::from_secs(3600);

/// How much one database's record keeps.
#[derive(Clone, Copy)]
pub(crate) struct Limits {
    pub bytes: u64,
    pub age: Duration,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            bytes: 1 << 30,
            age: Duration::from_secs_f64(7.0 * DAY_SECONDS),
        }
    }
}

impl Limits {
    /// They are set in the environment because every run prunes every database's record, so
    /// all runs, the server's too, must agree on them.
    pub fn from_environment() -> Result<Self, Failed> {
        fn read<T>(
            name: &str,
            kind: &str,
            parse: fn(&str) -> Option<T>,
        ) -> Result<Option<T>, Failed> {
            let value = std::env::var(name).ok().filter(|value| !value.is_empty());
            let malformed = |value| {
                Failed::new(
                    FailureKind::Usage,
                    format!("{name} must be {kind}, not \"{value}\""),
                )
            };
            value
                .map(|value| parse(&value).ok_or_else(|| malformed(value)))
                .transpose()
        }
        let days =
            |days: &str| Duration::try_from_secs_f64(days.parse::<f64>().ok()? * DAY_SECONDS).ok();
        let usual = Self::default();
        Ok(Self {
            bytes: read("LITESH_UNDO_SIZE", "a size such as 500M", parse_size)?
                .unwrap_or(usual.bytes),
            age: read("LITESH_UNDO_DAYS", "a number of days", days)?.unwrap_or(usual.age),
        })
    }
}

pub(crate) fn usual_folder() -> Option<PathBuf> {
    Some(
        dirs::state_dir()
            .or_else(dirs::data_local_dir)?
            .join("litesh/undo"),
    )
}

/// The record of the database whose full path is `database`.
pub(super) fn record_path(folder: &Path, database: &Path) -> PathBuf {
    folder.join(format!("{:016x}.{EXTENSION}", digest(bytes_of(database))))
}

/// Tells whether there was a record.
pub(super) fn delete(record: &Path) -> Result<bool, Failed> {
    let _ = fs::remove_file(with_suffix(record, "-journal"));
    match fs::remove_file(record) {
        Ok(()) => Ok(true),
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            Ok(false)
        }
        Err(error) => Err(Failed::io(
            format!("cannot delete \"{}\"", record.display()),
            error,
        )),
    }
}

/// Takes old changes out of every record, also of databases that are never opened again. A
/// record that is busy or broken is left for the next time.
pub(super) fn prune(folder: &Path, limits: Limits) {
    let age = |time: std::io::Result<SystemTime>| time.ok()?.elapsed().ok();
    let marker = folder.join(PRUNED_MARKER);
    let since_pruned = age(marker.metadata().and_then(|marker| marker.modified()));
    let is_due = since_pruned.is_none_or(|since| since >= PRUNING_INTERVAL.min(limits.age));
    if is_due {
        let _ = fs::write(marker, "\n");
    }
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        let (path, Ok(file)) = (entry.path(), entry.metadata()) else {
            continue;
        };
        if path
            .extension()
            .is_none_or(|extension| extension != EXTENSION)
        {
        } else if age(file.modified()).is_some_and(|age| age > limits.age) {
            let _ = delete(&path);
        } else if is_due && age(file.created()).is_none_or(|age| age > limits.age) {
            let _ = Store::open(Some(&path)).and_then(|store| store.prune(limits));
        }
    }
}
