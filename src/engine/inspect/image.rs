//! Reads the raw bytes of an open database, even a damaged one.

use rusqlite::ffi;

use crate::engine::backup::Snapshot;
use crate::engine::vfs::EngineFile;
use crate::engine::{Database, Statement, Switch};
use crate::error::{Failed, FailureKind};
use crate::rows::Value;

/// The bytes of a database file.
pub(crate) trait Image {
    fn size(&self) -> u64;

    /// Fills `into` from `offset` on, with zeros past the end.
    fn read_at(&mut self, offset: u64, into: &mut [u8]) -> Result<(), Failed>;
}

impl Image for &[u8] {
    fn size(&self) -> u64 {
        self.len() as u64
    }

    fn read_at(&mut self, offset: u64, into: &mut [u8]) -> Result<(), Failed> {
        let rest = &self[offset.min(self.size()) as usize..];
        let (filled, beyond) = into.split_at_mut(rest.len().min(into.len()));
        filled.copy_from_slice(&rest[..filled.len()]);
        beyond.fill(0);
        Ok(())
    }
}

/// Reads through SQLite's pager, which sees the write-ahead log and the open transaction.
struct PagerImage<'db> {
    page: Statement<'db>,
    page_size: u64,
    size: u64,
}

impl<'db> PagerImage<'db> {
    fn open(database: &'db Database, schema: &[u8]) -> Result<Self, Failed> {
        let pragma = |name| database.pragma(schema, name).map(i64::cast_unsigned);
        let (pages, page_size) = (pragma("page_count")?, pragma("page_size")?.max(512));
        let mut page = database.prepare("SELECT data FROM sqlite_dbpage(?1) WHERE pgno=?2")?;
        page.bind(1, Value::Text(schema))?;
        Ok(Self {
            page,
            page_size,
            size: pages * page_size,
        })
    }
}

impl Image for PagerImage<'_> {
    fn size(&self) -> u64 {
        self.size
    }

    fn read_at(&mut self, mut offset: u64, mut into: &mut [u8]) -> Result<(), Failed> {
        while !into.is_empty() && offset < self.size {
            let (number, within) = (offset / self.page_size + 1, offset % self.page_size);
            let length = into.len().min((self.page_size - within) as usize);
            let (part, rest) = into.split_at_mut(length);
            self.page.reset();
            self.page.bind(2, Value::Integer(number.cast_signed()))?;
            self.page.step()?;
            self.page.try_value(0)?.bytes().read_at(within, part)?;
            (offset, into) = (offset + length as u64, rest);
        }
        into.fill(0);
        Ok(())
    }
}

/// Reads the file directly.
struct FileImage<'db> {
    database: &'db Database,
    file: EngineFile<'db>,
    size: u64,
}

impl<'db> FileImage<'db> {
    /// `None` for a database that has no file.
    fn open(database: &'db Database, schema: &[u8]) -> Result<Option<Self>, Failed> {
        let Some(file) = database.engine_file(schema) else {
            return Ok(None);
        };
        let size = file.size().map_err(|code| database.failure_of(code))?;
        Ok(Some(Self {
            database,
            file,
            size: size.cast_unsigned(),
        }))
    }

    fn is_wal(&mut self) -> Result<bool, Failed> {
        let mut version = [0];
        self.read_at(19, &mut version)?;
        Ok(version == [2])
    }
}

impl Image for FileImage<'_> {
    fn size(&self) -> u64 {
        self.size
    }

    fn read_at(&mut self, offset: u64, into: &mut [u8]) -> Result<(), Failed> {
        into.fill(0);
        let length = self.size.saturating_sub(offset).min(into.len() as u64) as usize;
        if length == 0 {
            return Ok(());
        }
        match self.file.read_at(offset.cast_signed(), &mut into[..length]) {
            Ok(()) | Err(ffi::SQLITE_IOERR_SHORT_READ) => Ok(()),
            Err(code) => Err(self.database.failure_of(code)),
        }
    }
}

impl Database {
    /// Runs `work` with SQLite ignoring a damaged schema and a truncated file.
    pub fn overlooking_damage<T>(&self, work: impl FnOnce() -> T) -> T {
        self.with_switch(Switch::Defensive, false, || {
            self.with_switch(Switch::WritableSchema, true, || {
                let outcome = work();
                // Forgets what did load of the schema, so that later statements see the damage.
                let _ = self.execute("PRAGMA writable_schema=RESET");
                outcome
            })
        })
    }

    /// Gives `work` a snapshot of a schema's bytes, even if SQLite cannot read them as a database.
    pub fn with_image<T>(
        &self,
        schema: &[u8],
        work: impl FnOnce(&mut dyn Image) -> Result<T, Failed>,
    ) -> Result<T, Failed> {
        if self.open_pager(schema)?.is_some() {
            return self.read_image(schema, work);
        }
        self.overlooking_damage(|| self.read_image(schema, work))
    }

    fn read_image<T>(
        &self,
        schema: &[u8],
        work: impl FnOnce(&mut dyn Image) -> Result<T, Failed>,
    ) -> Result<T, Failed> {
        let mut pager = self.open_pager(schema)?;
        let mut file = FileImage::open(self, schema)?;
        let file_has_more = match (&pager, &mut file) {
            (Some((_, paged)), Some(file)) => {
                file.size > paged.size && !file.is_wal()? && !self.in_transaction()
            }
            _ => true,
        };
        match (&mut pager, &mut file) {
            (_, Some(file)) if file_has_more => work(file),
            (Some((_, paged)), _) => work(paged),
            _ => Err(Failed::new(FailureKind::Corrupt, "file is not a database")),
        }
    }

    /// A read transaction and the pages as it sees them. `None` if the database is damaged.
    fn open_pager(&self, schema: &[u8]) -> Result<Option<(Snapshot<'_>, PagerImage<'_>)>, Failed> {
        use FailureKind::{Corrupt, Runtime, Sql};
        let open = || Ok::<_, Failed>((self.snapshot(schema)?, PagerImage::open(self, schema)?));
        match open() {
            // A schema format that SQLite does not know is reported as a plain error.
            Err(failed) if matches!(failed.kind(), Corrupt | Sql | Runtime) => Ok(None),
            pager => pager.map(Some),
        }
    }
}
