//! Copying a database page by page, and reading one as it stood at a single moment.

use std::ffi::c_int;
use std::ptr::NonNull;

use rusqlite::ffi;

use super::{Database, Statement, c_string, failure, vfs};
use crate::error::Failed;
use crate::sql::{quote_name, sql};

/// A few milliseconds of work at the largest page size.
const PAGES_PER_STEP: c_int = 128;

/// While it lives, every query on its schema sees the same data. It is a statement that has not
/// finished, so it fits inside the user's transaction and leaves nothing behind when cancelled.
pub(crate) struct Snapshot<'db> {
    _reader: Statement<'db>,
}

impl Database {
    pub fn snapshot(&self, schema: &[u8]) -> Result<Snapshot<'_>, Failed> {
        let mut reader = self.prepare(sql!("PRAGMA ", quote_name(schema), ".schema_version"))?;
        reader.step()?;
        Ok(Snapshot { _reader: reader })
    }

    /// Replaces `schema` with a schema of `source`, in one transaction.
    pub fn copy_pages(
        &self,
        schema: &[u8],
        source: &Self,
        source_schema: &[u8],
    ) -> Result<(), Failed> {
        let _confined = vfs::enter(self.guard());
        self.bound_sizes()?;
        // The copy brings its own page size.
        self.hooks
            .authorizer
            .sizes_unbounded
            .set(self.hooks.authorizer.guarded.get());
        let mut backup = Backup::start(self, schema, source, source_schema)?;
        let (mut snapshot, mut copied) = (None, 0);
        while backup.step()? {
            self.guard().check()?;
            let (done, total) = backup.progress();
            // Each write by another process starts the copy again, so a busy one must be held off.
            if done <= copied && snapshot.is_none() {
                snapshot = Some(source.snapshot(source_schema)?);
            }
            copied = done;
            self.guard().report_progress(done, total);
        }
        Ok(())
    }
}

/// Dropped before its last step, it rolls the target back.
struct Backup<'db> {
    raw: NonNull<ffi::sqlite3_backup>,
    target: &'db Database,
}

impl<'db> Backup<'db> {
    fn start(
        target: &'db Database,
        schema: &[u8],
        source: &'db Database,
        source_schema: &[u8],
    ) -> Result<Self, Failed> {
        let (to, from) = (c_string(schema)?, c_string(source_schema)?);
        // SAFETY: both connections outlive the backup, and the names outlive the call.
        let raw = unsafe {
            ffi::sqlite3_backup_init(target.handle(), to.as_ptr(), source.handle(), from.as_ptr())
        };
        let raw = NonNull::new(raw).ok_or_else(|| target.last_failure())?;
        Ok(Self { raw, target })
    }

    /// Returns `false` once the copy is committed.
    fn step(&mut self) -> Result<bool, Failed> {
        // SAFETY: the backup is alive.
        match unsafe { ffi::sqlite3_backup_step(self.raw.as_ptr(), PAGES_PER_STEP) } {
            ffi::SQLITE_DONE => Ok(false),
            ffi::SQLITE_OK => Ok(true),
            // The target may not be asked for its error until the backup has ended.
            code => Err(failure::of_code(self.target.guard(), code)),
        }
    }

    /// Pages copied, and pages in all.
    fn progress(&self) -> (u64, u64) {
        let raw = self.raw.as_ptr();
        // SAFETY: the backup is alive.
        let counts = unsafe {
            [
                ffi::sqlite3_backup_remaining(raw),
                ffi::sqlite3_backup_pagecount(raw),
            ]
        };
        let [left, total] = counts.map(|count| u64::from(count.cast_unsigned()));
        (total.saturating_sub(left), total)
    }
}

impl Drop for Backup<'_> {
    fn drop(&mut self) {
        // SAFETY: the backup is alive, and is not used again. The code repeats the last step's.
        unsafe { ffi::sqlite3_backup_finish(self.raw.as_ptr()) };
    }
}
