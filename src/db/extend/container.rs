//! What a file that was opened as a database really holds.
//!
//! It is read through the engine's own handle: closing any other handle on a database would
//! release every lock that this process has on it.

use std::ffi::c_int;

use rusqlite::ffi;

use super::checked;
use crate::db::Database;

const DATABASE_HEADER: [u8; 16] = *b"SQLite format 3\0";
const ZIP_END: [u8; 4] = *b"PK\x05\x06";
const ZIP_END_LENGTH: i64 = 22;
/// An appended database ends in this mark, then its offset as eight big-endian bytes.
pub(super) const MARK: &[u8] = b"Start-Of-SQLite3-";
pub(super) const TRAILER_LENGTH: i64 = 25;
pub(super) const SMALLEST_PAGE: i64 = 512;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Container {
    Plain,
    /// A database at the end of another file.
    Appended,
    Zip,
}

/// A file that a VFS has opened. Failures are the engine's codes.
#[derive(Clone, Copy)]
pub(super) struct EngineFile(*mut ffi::sqlite3_file);

/// Calls one of a file's methods. It must stand in an `unsafe` block.
macro_rules! call {
    ($file:expr, $method:ident $(, $argument:expr)*) => {{
        let file: *mut ffi::sqlite3_file = $file;
        (*(*file).pMethods).$method.map_or(ffi::SQLITE_IOERR, |method| method(file $(, $argument)*))
    }};
}
pub(super) use call;

impl EngineFile {
    /// # Safety
    /// `file` is open, and stays so while the result is used.
    pub unsafe fn new(file: *mut ffi::sqlite3_file) -> Self {
        Self(file)
    }

    pub fn size(self) -> Result<i64, c_int> {
        let mut size = 0;
        // SAFETY: the file is open.
        checked(unsafe { call!(self.0, xFileSize, &raw mut size) }).map(|()| size)
    }

    fn read<const N: usize>(self, offset: i64) -> Option<[u8; N]> {
        let mut bytes = [0; N];
        // SAFETY: the file is open, and the buffer has the length given.
        let read = offset >= 0
            && unsafe { call!(self.0, xRead, bytes.as_mut_ptr().cast(), N as c_int, offset) }
                == ffi::SQLITE_OK;
        read.then_some(bytes)
    }

    pub fn starts_as_database(self) -> bool {
        self.read(0) == Some(DATABASE_HEADER)
    }

    /// Where the database starts, if this file of `size` bytes has one appended.
    pub fn appended_at(self, size: i64) -> Option<i64> {
        let end = Some(size - TRAILER_LENGTH).filter(|end| end % SMALLEST_PAGE == 0)?;
        let trailer: [u8; TRAILER_LENGTH as usize] = self.read(end)?;
        let start = i64::from_be_bytes(trailer.strip_prefix(MARK)?.try_into().ok()?);
        ((0..=end).contains(&start) && start % SMALLEST_PAGE == 0).then_some(start)
    }
}

impl Database {
    /// What the main file holds. Anything unknown is plain, for the engine to judge.
    pub fn container(&self) -> Container {
        let mut file: *mut ffi::sqlite3_file = std::ptr::null_mut();
        // SAFETY: the connection is open, and so is its file if that has methods.
        let file = unsafe {
            ffi::sqlite3_file_control(
                self.handle(),
                c"main".as_ptr(),
                ffi::SQLITE_FCNTL_FILE_POINTER,
                (&raw mut file).cast(),
            );
            if file.is_null() || (*file).pMethods.is_null() {
                return Container::Plain;
            }
            EngineFile::new(file)
        };
        match file.size() {
            Ok(0) | Err(_) => Container::Plain,
            Ok(_) if file.starts_as_database() => Container::Plain,
            Ok(size) if file.appended_at(size).is_some() => Container::Appended,
            Ok(size) if file.read(size - ZIP_END_LENGTH) == Some(ZIP_END) => Container::Zip,
            // An archive with a comment has no end record in that place.
            Ok(_) if file.read(0) == Some(*b"PK\x03\x04") => Container::Zip,
            Ok(_) => Container::Plain,
        }
    }
}
