//! `apndvfs`: a database kept at the end of another file, such as a program.
//!
//! The file holds the host file's bytes, padding, the database, and a trailer that says where that starts.
//! SQLite passes each method a file that `open` set up, with the buffers that the method
//! documents. Every `unsafe` block in a method relies on that.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::sync::Once;

use rusqlite::ffi;

use super::container::{MARK, TRAILER_LENGTH, is_whole_pages};
use crate::engine::vfs::{self, EngineFile, call, call_vfs, checked};

const NAME: &CStr = c"apndvfs";
const ALIGNMENT: u64 = 4096;
/// SQLite's lock bytes start here, and only a database at offset 0 leaves them unused.
const LARGEST_FILE: i64 = 1 << 30;

#[repr(C)]
struct Vfs {
    own: ffi::sqlite3_vfs,
    base: *mut ffi::sqlite3_vfs,
}

/// The base VFS's file follows it in memory.
#[repr(C)]
struct Appended {
    own: ffi::sqlite3_file,
    start: i64,
}

/// The VFS's name. The first call registers it, on top of the default one.
pub(crate) fn append_vfs() -> &'static str {
    static INSTALLED: Once = Once::new();
    // SAFETY: the default VFS is never unregistered, and ours is never freed.
    INSTALLED.call_once(|| unsafe {
        let base = ffi::sqlite3_vfs_find(std::ptr::null());
        if base.is_null() {
            return;
        }
        let mut own = base.read();
        own.zName = NAME.as_ptr();
        own.szOsFile += size_of::<Appended>() as c_int;
        own.xOpen = Some(open);
        ffi::sqlite3_vfs_register(Box::into_raw(Box::new(Vfs { own, base })).cast(), 0);
    });
    NAME.to_str().unwrap_or_default()
}

fn inner(file: *mut ffi::sqlite3_file) -> *mut ffi::sqlite3_file {
    file.cast::<Appended>().wrapping_add(1).cast()
}

fn code_of(work: impl FnOnce() -> Result<(), c_int>) -> c_int {
    work().err().unwrap_or(ffi::SQLITE_OK)
}

/// Where the database starts or will start, or `None` if the file is an ordinary database.
fn find_start(file: EngineFile, may_create: bool) -> Result<Option<i64>, c_int> {
    let size = file.size()?;
    match file.appended_at(size) {
        Some(start) => Ok(Some(start)),
        None if is_whole_pages(size) && file.starts_as_database() => Ok(None),
        None if may_create => Ok(Some((size as u64).next_multiple_of(ALIGNMENT) as i64)),
        None => Err(ffi::SQLITE_CANTOPEN),
    }
}

unsafe extern "C" fn open(
    vfs: *mut ffi::sqlite3_vfs,
    name: *const c_char,
    file: *mut ffi::sqlite3_file,
    flags: c_int,
    opened_flags: *mut c_int,
) -> c_int {
    // SAFETY: `vfs` is ours, and `file` has room for an `Appended` and the base's file after it.
    code_of(|| unsafe {
        let base = (*vfs.cast::<Vfs>()).base;
        let open_base = |file| checked(call_vfs!(base, xOpen, name, file, flags, opened_flags));
        if flags & ffi::SQLITE_OPEN_MAIN_DB == 0 {
            return open_base(file);
        }
        (*file).pMethods = std::ptr::null();
        vfs::expect_host();
        open_base(inner(file))?;
        let may_create = flags & ffi::SQLITE_OPEN_CREATE != 0;
        let start = find_start(EngineFile::new(inner(file)), may_create);
        let Ok(Some(start)) = start else {
            checked(call!(inner(file), xClose))?;
            return start.and_then(|_| open_base(file));
        };
        let below = &*(*inner(file)).pMethods;
        let shares_memory = below.iVersion >= 2 && below.xShmMap.is_some();
        let own = ffi::sqlite3_file {
            pMethods: if shares_memory {
                &raw const METHODS
            } else {
                &raw const WITHOUT_WAL
            },
        };
        file.cast::<Appended>().write(Appended { own, start });
        Ok(())
    })
}

/// An open file of ours.
#[derive(Clone, Copy)]
struct OpenFile {
    inner: *mut ffi::sqlite3_file,
    start: i64,
}

impl OpenFile {
    /// # Safety
    /// `file` is one that `open` set up, and stays open while the result is used.
    unsafe fn of(file: *mut ffi::sqlite3_file) -> Self {
        // SAFETY: the caller's promise.
        let start = unsafe { (*file.cast::<Appended>()).start };
        Self {
            inner: inner(file),
            start,
        }
    }

    /// Read each time, since another process may have changed it.
    fn size(self) -> Result<i64, c_int> {
        // SAFETY: the file is open.
        let whole = unsafe { EngineFile::new(self.inner) }.size()?;
        Ok((whole - TRAILER_LENGTH - self.start).max(0))
    }

    /// Comes before the change of size, so that a crash always leaves a trailer at the end.
    fn put_trailer(self, size: i64) -> Result<(), c_int> {
        if self.start + size >= LARGEST_FILE {
            return Err(ffi::SQLITE_FULL);
        }
        let trailer = [MARK, &self.start.to_be_bytes()].concat();
        let (bytes, length) = (trailer.as_ptr().cast(), trailer.len() as c_int);
        // SAFETY: the file is open, and the trailer has the length given.
        checked(unsafe { call!(self.inner, xWrite, bytes, length, self.start + size) })
    }
}

unsafe extern "C" fn read(
    file: *mut ffi::sqlite3_file,
    buffer: *mut c_void,
    length: c_int,
    offset: i64,
) -> c_int {
    // SAFETY: see the module.
    unsafe {
        let offset = OpenFile::of(file).start + offset;
        call!(inner(file), xRead, buffer, length, offset)
    }
}

unsafe extern "C" fn write(
    file: *mut ffi::sqlite3_file,
    buffer: *const c_void,
    length: c_int,
    offset: i64,
) -> c_int {
    // SAFETY: see the module.
    code_of(|| unsafe {
        let (opened, end) = (OpenFile::of(file), offset + i64::from(length));
        if end > opened.size()? {
            opened.put_trailer(end)?;
        }
        let offset = opened.start + offset;
        checked(call!(opened.inner, xWrite, buffer, length, offset))
    })
}

unsafe extern "C" fn truncate(file: *mut ffi::sqlite3_file, size: i64) -> c_int {
    // SAFETY: see the module.
    code_of(|| unsafe {
        let opened = OpenFile::of(file);
        opened.put_trailer(size)?;
        let whole = opened.start + size + TRAILER_LENGTH;
        checked(call!(opened.inner, xTruncate, whole))
    })
}

unsafe extern "C" fn file_size(file: *mut ffi::sqlite3_file, size: *mut i64) -> c_int {
    // SAFETY: see the module.
    code_of(|| unsafe { OpenFile::of(file).size().map(|found| *size = found) })
}

unsafe extern "C" fn control(
    file: *mut ffi::sqlite3_file,
    operation: c_int,
    argument: *mut c_void,
) -> c_int {
    // These would let the base grow the file past the trailer.
    if matches!(
        operation,
        ffi::SQLITE_FCNTL_SIZE_HINT | ffi::SQLITE_FCNTL_CHUNK_SIZE
    ) {
        return ffi::SQLITE_OK;
    }
    // SAFETY: see the module. The VFS's name is a string of SQLite's, which `%z` frees.
    unsafe {
        let code = call!(inner(file), xFileControl, operation, argument);
        if code == ffi::SQLITE_OK && operation == ffi::SQLITE_FCNTL_VFSNAME {
            let name = argument.cast::<*mut c_char>();
            *name =
                ffi::sqlite3_mprintf(c"apnd(%lld)/%z".as_ptr(), OpenFile::of(file).start, *name);
        }
        code
    }
}

unsafe extern "C" fn barrier(file: *mut ffi::sqlite3_file) {
    // SAFETY: see the module.
    unsafe {
        (*(*inner(file)).pMethods)
            .xShmBarrier
            .inspect(|barrier| barrier(inner(file)))
    };
}

/// A method that goes to the base's file unchanged.
macro_rules! forward {
    ($method:ident $(, $argument:ident: $type:ty)*) => {{
        unsafe extern "C" fn forward(file: *mut ffi::sqlite3_file $(, $argument: $type)*) -> c_int {
            // SAFETY: see the module.
            unsafe { call!(inner(file), $method $(, $argument)*) }
        }
        Some(forward)
    }};
}

static WITHOUT_WAL: ffi::sqlite3_io_methods = ffi::sqlite3_io_methods {
    iVersion: 1,
    ..METHODS
};

/// Version 2 has shared memory, for WAL, and no memory mapping.
static METHODS: ffi::sqlite3_io_methods = ffi::sqlite3_io_methods {
    iVersion: 2,
    xClose: forward!(xClose),
    xRead: Some(read),
    xWrite: Some(write),
    xTruncate: Some(truncate),
    xSync: forward!(xSync, flags: c_int),
    xFileSize: Some(file_size),
    xLock: forward!(xLock, level: c_int),
    xUnlock: forward!(xUnlock, level: c_int),
    xCheckReservedLock: forward!(xCheckReservedLock, answer: *mut c_int),
    xFileControl: Some(control),
    xSectorSize: forward!(xSectorSize),
    xDeviceCharacteristics: forward!(xDeviceCharacteristics),
    xShmMap: forward!(xShmMap, region: c_int, size: c_int, extend: c_int, address: *mut *mut c_void),
    xShmLock: forward!(xShmLock, offset: c_int, count: c_int, flags: c_int),
    xShmBarrier: Some(barrier),
    xShmUnmap: forward!(xShmUnmap, delete: c_int),
    xFetch: None,
    xUnfetch: None,
};
