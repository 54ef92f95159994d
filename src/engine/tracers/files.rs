//! `-vfstrace`: the calls on an open file.

use std::ffi::{c_char, c_int, c_void};
use std::ptr;

use rusqlite::ffi::{self, sqlite3_file as File, sqlite3_io_methods as Methods};

use super::{names, print};
use crate::engine::inspect::lossy;

/// The start of a traced file. The file underneath follows it in the same block.
#[repr(C)]
pub(super) struct TracedFile {
    file: File,
    /// Our methods, without those that the file underneath lacks.
    methods: Methods,
    /// SQLite keeps this string until the file is closed. Null for a temporary file.
    path: *const c_char,
}

impl TracedFile {
    /// # Safety
    /// `file` has room for a `TracedFile` and the file underneath.
    pub(super) unsafe fn inner(file: *mut File) -> *mut File {
        // SAFETY: the caller's promise.
        unsafe { file.cast::<Self>().add(1).cast() }
    }

    /// Sets `file` up once the attempt to open the file underneath is over, and returns its name.
    ///
    /// # Safety
    /// As for `inner`, and `path` is what `xOpen` was given.
    pub(super) unsafe fn wrap(file: *mut File, path: *const c_char) -> String {
        let traced = file.cast::<Self>();
        // SAFETY: the caller's promise. An open file does not move, so it may point into itself.
        unsafe {
            (*traced).path = path;
            (*traced).file.pMethods = ptr::null();
            if let Some(inner) = (*Self::inner(file)).pMethods.as_ref() {
                (*traced).methods = methods_over(inner);
                (*traced).file.pMethods = &raw const (*traced).methods;
            }
            Self::name(file)
        }
    }

    /// # Safety
    /// `file` has been through `wrap`.
    unsafe fn name(file: *mut File) -> String {
        // SAFETY: the caller's promise.
        let path = unsafe { lossy((*file.cast::<Self>()).path) };
        match path.rsplit('/').next() {
            Some("") | None => "<temp>".to_owned(),
            Some(name) => name.to_owned(),
        }
    }
}

/// Sets each method to one that passes the call on, then prints it with `$shown` after the name
/// of the file and `$outcome` after the arguments.
macro_rules! trace {
    ($methods:ident, $code:ident:
     $($method:ident($($name:ident: $kind:ty),*) $(-> $result:ty)?, $shown:expr, $outcome:expr;)*) => {$({
        unsafe extern "C" fn traced(file: *mut File, $($name: $kind),*) $(-> $result)? {
            // SAFETY: SQLite calls this on a file that `wrap` set up, with valid arguments.
            unsafe {
                let name = TracedFile::name(file);
                let inner = TracedFile::inner(file);
                let method = (*(*inner).pMethods).$method;
                let $code = method.map(|method| method(inner, $($name),*)).unwrap_or_default();
                print(format!("trace.{}({name}{}){}", stringify!($method), $shown, $outcome));
                $code
            }
        }
        $methods.$method = $methods.$method.and(Some(traced));
    })*};
}

fn methods_over(inner: &Methods) -> Methods {
    let mut methods = *inner;
    trace! { methods, code:
        xClose() -> c_int, "", outcome(code);
        xRead(into: *mut c_void, size: c_int, offset: i64) -> c_int,
            format!(",n={size},ofst={offset}"), outcome(code);
        xWrite(from: *const c_void, size: c_int, offset: i64) -> c_int,
            format!(",n={size},ofst={offset}"), outcome(code);
        xTruncate(size: i64) -> c_int, format!(",{size}"), format!(" -> {code}");
        xSync(flags: c_int) -> c_int, format!(",{}", names::sync(flags)), format!(" -> {code}");
        xFileSize(size: *mut i64) -> c_int, "", format!("{}, size={}", outcome(code), *size);
        xLock(level: c_int) -> c_int, format!(",{}", names::lock(level)), outcome(code);
        xUnlock(level: c_int) -> c_int, format!(",{}", names::lock(level)), outcome(code);
        xCheckReservedLock(held: *mut c_int) -> c_int, "", format!("{}, out={}", outcome(code), *held);
        xFileControl(operation: c_int, argument: *mut c_void) -> c_int,
            format!(",{}", names::file_control(operation)), control(code, operation, argument);
        xSectorSize() -> c_int, "", format!(" -> {code}");
        xDeviceCharacteristics() -> c_int, "", format!(" -> {code:#010x}");
        xShmMap(region: c_int, size: c_int, extend: c_int, into: *mut *mut c_void) -> c_int,
            format!(",iRegion={region},szRegion={size},isWrite={extend},*"), outcome(code);
        xShmLock(offset: c_int, count: c_int, flags: c_int) -> c_int,
            format!(",ofst={},n={count},{}", names::shared_lock(offset), names::shared_lock_flags(flags)),
            outcome(code);
        xShmBarrier(), "", "";
        xShmUnmap(delete: c_int) -> c_int, format!(",delFlag={delete}"), outcome(code);
        xFetch(offset: i64, size: c_int, into: *mut *mut c_void) -> c_int,
            format!(",iOff={offset},nAmt={size},p={into:p}"), outcome(code);
        xUnfetch(offset: i64, page: *mut c_void) -> c_int,
            format!(",iOff={offset},p={:x}", page.addr()), outcome(code);
    }
    methods
}

pub(super) fn outcome(code: c_int) -> String {
    format!(" -> {}", names::result(code))
}

/// The outcome of a file control. It also adds this layer to the VFS's name.
///
/// # Safety
/// `argument` is what SQLite documents for `operation`.
unsafe fn control(code: c_int, operation: c_int, argument: *mut c_void) -> String {
    // SAFETY: the caller's promise.
    let answer = unsafe {
        match operation {
            _ if code != ffi::SQLITE_OK => return outcome(code),
            ffi::SQLITE_FCNTL_MMAP_SIZE => (*argument.cast::<i64>()).to_string(),
            ffi::SQLITE_FCNTL_HAS_MOVED | ffi::SQLITE_FCNTL_PERSIST_WAL => {
                (*argument.cast::<c_int>()).to_string()
            }
            ffi::SQLITE_FCNTL_VFSNAME => {
                let name = argument.cast::<*mut c_char>();
                *name = ffi::sqlite3_mprintf(c"vfstrace.trace/%z".as_ptr(), *name);
                lossy(*name)
            }
            _ => return outcome(code),
        }
    };
    format!("{}, {answer}", outcome(code))
}
