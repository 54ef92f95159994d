//! File controls on a schema's file, and the list of VFSes.

use std::ffi::{c_char, c_int};
use std::ptr;

use rusqlite::ffi;

use super::{c_string, lossy, take_string};
use crate::engine::Database;

/// The file controls that take an `int` and may leave their answer in it.
#[derive(Clone, Copy)]
#[repr(i32)]
pub(crate) enum FileSwitch {
    ChunkSize = ffi::SQLITE_FCNTL_CHUNK_SIZE,
    DataVersion = ffi::SQLITE_FCNTL_DATA_VERSION,
    HasMoved = ffi::SQLITE_FCNTL_HAS_MOVED,
    LockTimeout = ffi::SQLITE_FCNTL_LOCK_TIMEOUT,
    PersistWal = ffi::SQLITE_FCNTL_PERSIST_WAL,
    PowersafeOverwrite = ffi::SQLITE_FCNTL_POWERSAFE_OVERWRITE,
    ReserveBytes = ffi::SQLITE_FCNTL_RESERVE_BYTES,
}

#[derive(PartialEq)]
pub(crate) struct VfsInfo {
    pub name: String,
    pub version: c_int,
    pub file_size: c_int,
    pub longest_path: c_int,
}

impl VfsInfo {
    /// # Safety
    /// `vfs` is registered.
    unsafe fn of(vfs: &ffi::sqlite3_vfs) -> Self {
        Self {
            // SAFETY: the caller's promise.
            name: unsafe { lossy(vfs.zName) },
            version: vfs.iVersion,
            file_size: vfs.szOsFile,
            longest_path: vfs.mxPathname,
        }
    }
}

/// The default VFS, then the others.
pub(crate) fn registered_file_systems() -> Vec<VfsInfo> {
    let mut found = Vec::new();
    // SAFETY: SQLite changes its list only under the lock that is held here.
    unsafe {
        let first = ffi::sqlite3_vfs_find(ptr::null());
        let lock = ffi::sqlite3_mutex_alloc(ffi::SQLITE_MUTEX_STATIC_MAIN);
        ffi::sqlite3_mutex_enter(lock);
        let mut next = first.as_ref();
        while let Some(vfs) = next {
            found.push(VfsInfo::of(vfs));
            next = vfs.pNext.as_ref();
        }
        ffi::sqlite3_mutex_leave(lock);
    }
    found
}

impl Database {
    /// Returns `argument` as the file control left it, which is unchanged if it does not apply.
    ///
    /// # Safety
    /// `operation` takes a pointer to a `T`.
    pub(in crate::engine) unsafe fn file_control<T>(
        &self,
        schema: &[u8],
        operation: c_int,
        mut argument: T,
    ) -> T {
        if let Ok(schema) = c_string(schema) {
            let argument = (&raw mut argument).cast();
            // SAFETY: the caller's promise; the connection is open.
            unsafe {
                ffi::sqlite3_file_control(self.handle(), schema.as_ptr(), operation, argument)
            };
        }
        argument
    }

    /// A `value` of -1 asks without changing anything.
    pub fn file_switch(&self, schema: &[u8], switch: FileSwitch, value: c_int) -> c_int {
        // SAFETY: every `FileSwitch` takes an `int*`.
        unsafe { self.file_control(schema, switch as c_int, value) }
    }

    /// The size that a database in memory may grow to. A `most` of -1 changes nothing.
    pub fn size_limit(&self, schema: &[u8], most: i64) -> i64 {
        // SAFETY: this operation takes an `sqlite3_int64*`.
        unsafe { self.file_control(schema, ffi::SQLITE_FCNTL_SIZE_LIMIT, most) }
    }

    /// A name that the VFS could give to a temporary file.
    pub fn temporary_file_name(&self, schema: &[u8]) -> Option<Vec<u8>> {
        let operation = ffi::SQLITE_FCNTL_TEMPFILENAME;
        // SAFETY: this operation takes a `char**`, and leaves a string for us to free.
        unsafe { take_string(self.file_control(schema, operation, ptr::null_mut::<c_char>())) }
    }

    /// The names of the stacked VFSes, joined by slashes.
    pub fn vfs_stack(&self, schema: &[u8]) -> Option<Vec<u8>> {
        let operation = ffi::SQLITE_FCNTL_VFSNAME;
        // SAFETY: this operation takes a `char**`, and leaves a string for us to free.
        unsafe { take_string(self.file_control(schema, operation, ptr::null_mut::<c_char>())) }
    }

    pub fn vfs(&self, schema: &[u8]) -> Option<VfsInfo> {
        let none = ptr::null::<ffi::sqlite3_vfs>();
        // SAFETY: this operation takes an `sqlite3_vfs**`, and what it gives is in use.
        unsafe {
            let vfs = self.file_control(schema, ffi::SQLITE_FCNTL_VFS_POINTER, none);
            vfs.as_ref().map(|vfs| VfsInfo::of(vfs))
        }
    }
}
