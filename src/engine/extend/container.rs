//! Tells a plain database file from an appended database and from a zip file.

use crate::engine::Database;
use crate::engine::vfs::EngineFile;
use crate::files::DATABASE_HEADER;

const ZIP_START: &[u8] = b"PK\x03\x04";
const ZIP_END: &[u8] = b"PK\x05\x06";
const ZIP_END_LENGTH: i64 = 22;
/// An appended database ends in this mark, then its offset as eight big-endian bytes.
pub(super) const MARK: &[u8] = b"Start-Of-SQLite3-";
pub(super) const TRAILER_LENGTH: i64 = 25;
const SMALLEST_PAGE: i64 = 512;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Container {
    Plain,
    /// A database at the end of another file.
    Appended,
    Zip,
}

/// Whether `size` is a whole number of pages, which it never is with a database appended.
pub(in crate::engine) fn is_whole_pages(size: i64) -> bool {
    size % SMALLEST_PAGE == 0
}

impl EngineFile<'_> {
    pub fn starts_as_database(self) -> bool {
        self.holds(0, DATABASE_HEADER)
    }

    /// Where the database starts, if this file of `size` bytes has one appended.
    pub fn appended_at(self, size: i64) -> Option<i64> {
        let end = Some(size - TRAILER_LENGTH).filter(|&end| is_whole_pages(end))?;
        let mut trailer = [0; TRAILER_LENGTH as usize];
        self.read_at(end, &mut trailer).ok()?;
        let start = i64::from_be_bytes(trailer.strip_prefix(MARK)?.try_into().ok()?);
        ((0..=end).contains(&start) && is_whole_pages(start)).then_some(start)
    }
}

impl Database {
    /// What the main file holds. Anything unknown counts as plain, and SQLite will reject it.
    pub fn container(&self) -> Container {
        let Some(file) = self.engine_file(b"main") else {
            return Container::Plain;
        };
        match file.size() {
            Ok(0) | Err(_) => Container::Plain,
            Ok(_) if file.starts_as_database() => Container::Plain,
            Ok(size) if file.appended_at(size).is_some() => Container::Appended,
            Ok(size) if file.holds(size - ZIP_END_LENGTH, ZIP_END) => Container::Zip,
            // An archive with a comment has no end record in that place.
            Ok(_) if file.holds(0, ZIP_START) => Container::Zip,
            Ok(_) => Container::Plain,
        }
    }

    /// Whether the main file is no database, not even one whose first page a crash has torn.
    pub(in crate::engine) fn is_another_kind_of_file(&self) -> bool {
        self.engine_file(b"main").is_some_and(|file| {
            !file.size().is_ok_and(is_whole_pages) && !file.starts_as_database()
        })
    }
}
