//! Counts the growth of SQLite's files against the disk budget, by wrapping an open file's methods.
//!
//! Each change asks the file for its length, since another connection may have changed it.

use std::cell::Cell;
use std::ffi::{c_int, c_void};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rusqlite::ffi::{self, sqlite3_file, sqlite3_io_methods};

use super::EngineFile;
use crate::guard::{DiskBudget, Guard, with_suffix};

/// The file owns it, and frees it on closing.
#[repr(C)]
struct Counter {
    /// First, so that the file's pointer to its methods leads here.
    methods: sqlite3_io_methods,
    base: sqlite3_io_methods,
    guard: Arc<Guard>,
    budget: Arc<DiskBudget>,
    flags: c_int,
    shm: PathBuf,
}

thread_local! {
    /// A hot journal is open, so the writes on this thread are its rollback.
    static ROLLING_BACK: Cell<bool> = const { Cell::new(false) };
}

/// Calls a method that was wrapped. It must stand in an `unsafe` block.
macro_rules! call_base {
    ($file:ident, $method:ident $(, $argument:expr)*) => {
        counter($file).base.$method.map_or(ffi::SQLITE_IOERR, |method| method($file $(, $argument)*))
    };
}

/// Starts counting `file`, if `guard` has a disk budget.
///
/// # Safety
/// A VFS has just opened `file` with `flags`, and nothing else has seen it.
pub(super) unsafe fn wrap(guard: &Arc<Guard>, file: *mut sqlite3_file, path: &Path, flags: c_int) {
    let Some(budget) = guard.disk_budget() else {
        return;
    };
    // SAFETY: an open file has methods.
    let base = unsafe { *(*file).pMethods };
    let counter = Box::new(Counter {
        methods: sqlite3_io_methods {
            xClose: Some(close),
            xWrite: Some(write),
            xTruncate: Some(truncate),
            xFileControl: Some(file_control),
            xShmMap: base.xShmMap.and(Some(shm_map)),
            xShmUnmap: base.xShmUnmap.and(Some(shm_unmap)),
            ..base
        },
        base,
        guard: Arc::clone(guard),
        budget: Arc::clone(budget),
        flags,
        shm: with_suffix(path, "-shm"),
    });
    if counter.is_hot_journal() {
        ROLLING_BACK.set(true);
    }
    // SAFETY: the caller's promise.
    unsafe { (*file).pMethods = Box::into_raw(counter).cast() };
}

impl Counter {
    /// SQLite opens a journal for writing without creating it only to play it back.
    fn is_hot_journal(&self) -> bool {
        let playback = ffi::SQLITE_OPEN_MAIN_JOURNAL | ffi::SQLITE_OPEN_READWRITE;
        self.flags & (playback | ffi::SQLITE_OPEN_CREATE) == playback
    }

    /// Whether a file may grow. Rolling back a transaction of ours grows no file, so it always
    /// finishes. Rolling back a hot journal may grow one, and is let through.
    fn allows(&self, from: u64, to: u64) -> bool {
        if ROLLING_BACK.get() {
            self.budget.record(from, to);
        } else if self.budget.claim(from, to).is_err() {
            self.guard.note_disk_refusal();
            return false;
        }
        true
    }
}

/// # Safety
/// `wrap` wrapped `file`, which is open for `'a`.
unsafe fn counter<'a>(file: *mut sqlite3_file) -> &'a Counter {
    // SAFETY: the caller's promise.
    unsafe { &*(*file).pMethods.cast::<Counter>() }
}

/// # Safety
/// `file` is open.
unsafe fn length(file: *mut sqlite3_file) -> u64 {
    // SAFETY: the caller's promise.
    unsafe { EngineFile::new(file) }.size().unwrap_or(0) as u64
}

unsafe extern "C" fn write(
    file: *mut sqlite3_file,
    bytes: *const c_void,
    count: c_int,
    offset: i64,
) -> c_int {
    // SAFETY: SQLite calls this on a wrapped file, and the arguments are passed on unchanged.
    unsafe {
        let before = length(file);
        let after = before.max(offset as u64 + count as u64);
        if !counter(file).allows(before, after) {
            return ffi::SQLITE_FULL;
        }
        let code = call_base!(file, xWrite, bytes, count, offset);
        if code != ffi::SQLITE_OK {
            counter(file).budget.record(after, length(file));
        }
        code
    }
}

unsafe extern "C" fn truncate(file: *mut sqlite3_file, size: i64) -> c_int {
    // SAFETY: as for `write`.
    unsafe {
        if !counter(file).allows(length(file), size as u64) {
            return ffi::SQLITE_FULL;
        }
        let code = call_base!(file, xTruncate, size);
        counter(file).budget.record(size as u64, length(file));
        code
    }
}

unsafe extern "C" fn file_control(file: *mut sqlite3_file, op: c_int, value: *mut c_void) -> c_int {
    match op {
        // These only ask for space ahead of the writes, which would go uncounted.
        ffi::SQLITE_FCNTL_SIZE_HINT | ffi::SQLITE_FCNTL_CHUNK_SIZE => ffi::SQLITE_OK,
        // SAFETY: as for `write`.
        _ => unsafe { call_base!(file, xFileControl, op, value) },
    }
}

/// Counted but never refused: SQLite extends the index after a commit is already in the WAL, and
/// needs it to read. It takes 8 bytes for each page of the WAL.
unsafe extern "C" fn shm_map(
    file: *mut sqlite3_file,
    region: c_int,
    size: c_int,
    extend: c_int,
    mapped: *mut *mut c_void,
) -> c_int {
    // SAFETY: as for `write`.
    unsafe {
        let Counter { guard, shm, .. } = counter(file);
        guard.counting_change(shm, || {
            call_base!(file, xShmMap, region, size, extend, mapped)
        })
    }
}

unsafe extern "C" fn shm_unmap(file: *mut sqlite3_file, delete: c_int) -> c_int {
    // SAFETY: as for `write`.
    unsafe {
        let Counter { guard, shm, .. } = counter(file);
        guard.counting_change(shm, || call_base!(file, xShmUnmap, delete))
    }
}

unsafe extern "C" fn close(file: *mut sqlite3_file) -> c_int {
    // SAFETY: as for `write`. The counter came from a box, and SQLite makes no call after this one.
    unsafe {
        let owned = (*file).pMethods.cast::<Counter>().cast_mut();
        if counter(file).flags & ffi::SQLITE_OPEN_DELETEONCLOSE != 0 {
            counter(file).budget.record(length(file), 0);
        }
        if counter(file).is_hot_journal() {
            ROLLING_BACK.set(false);
        }
        let code = call_base!(file, xClose);
        drop(Box::from_raw(owned));
        code
    }
}
