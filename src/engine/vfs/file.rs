//! Safe access to a file that a VFS has opened, and macros that call file and VFS methods.

use std::ffi::c_int;

use rusqlite::ffi;

use crate::engine::Database;

/// Calls one of a file's methods. It must stand in an `unsafe` block.
macro_rules! call {
    ($file:expr, $method:ident $(, $argument:expr)*) => {{
        let file: *mut ffi::sqlite3_file = $file;
        (*(*file).pMethods).$method.map_or(ffi::SQLITE_IOERR, |method| method(file $(, $argument)*))
    }};
}

/// Calls one of a VFS's methods. It must stand in an `unsafe` block.
macro_rules! call_vfs {
    ($vfs:expr, $method:ident $(, $argument:expr)*) => {{
        let vfs: *mut ffi::sqlite3_vfs = $vfs;
        (*vfs).$method.map_or(ffi::SQLITE_IOERR, |method| method(vfs $(, $argument)*))
    }};
}
pub(in crate::engine) use {call, call_vfs};

/// `Ok` for `SQLITE_OK`, so that a VFS method can use `?`.
pub(in crate::engine) fn checked(code: c_int) -> Result<(), c_int> {
    match code {
        ffi::SQLITE_OK => Ok(()),
        _ => Err(code),
    }
}

/// Failures are SQLite's codes.
#[derive(Clone, Copy)]
pub(in crate::engine) struct EngineFile<'a>(
    *mut ffi::sqlite3_file,
    std::marker::PhantomData<&'a ()>,
);

impl EngineFile<'_> {
    /// # Safety
    /// `file` is open, and stays so while the result is used.
    pub unsafe fn new(file: *mut ffi::sqlite3_file) -> Self {
        Self(file, std::marker::PhantomData)
    }

    /// Takes a reader's lock, which lasts until the file is closed.
    #[cfg(feature = "serve")]
    pub fn lock_shared(self) -> Result<(), c_int> {
        // SAFETY: the file is open.
        checked(unsafe { call!(self.0, xLock, ffi::SQLITE_LOCK_SHARED) })
    }

    pub fn size(self) -> Result<i64, c_int> {
        let mut size = 0;
        // SAFETY: the file is open.
        checked(unsafe { call!(self.0, xFileSize, &raw mut size) }).map(|()| size)
    }

    /// What lies past the end reads as zeros, and fails with `SQLITE_IOERR_SHORT_READ`.
    pub fn read_at(self, offset: i64, into: &mut [u8]) -> Result<(), c_int> {
        let length = c_int::try_from(into.len()).map_err(|_| ffi::SQLITE_TOOBIG)?;
        // SAFETY: the file is open, and the buffer has the length given.
        checked(unsafe { call!(self.0, xRead, into.as_mut_ptr().cast(), length, offset) })
    }

    /// Whether the file holds `expected` at `offset`.
    pub fn holds(self, offset: i64, expected: &[u8]) -> bool {
        let mut found = vec![0; expected.len()];
        offset >= 0 && self.read_at(offset, &mut found).is_ok() && found == expected
    }
}

impl Database {
    /// The file under a schema, if it has one. No `DETACH` may run while the result is used.
    pub(in crate::engine) fn engine_file(&self, schema: &[u8]) -> Option<EngineFile<'_>> {
        let none = std::ptr::null_mut::<ffi::sqlite3_file>();
        // SAFETY: this operation takes an `sqlite3_file**`. A file that has methods is open, and
        // stays so while the schema is attached.
        unsafe {
            let file = self.file_control(schema, ffi::SQLITE_FCNTL_FILE_POINTER, none);
            let is_open = !file.is_null() && !(*file).pMethods.is_null();
            is_open.then(|| EngineFile::new(file))
        }
    }
}
