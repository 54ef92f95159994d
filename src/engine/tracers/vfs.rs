//! `-vfstrace`: the calls that name no open file.

use std::ffi::{CStr, c_char, c_int};
use std::ptr;
use std::sync::atomic::{AtomicPtr, Ordering::Relaxed};

use rusqlite::ffi::{self, sqlite3_vfs as Vfs};

use super::files::TracedFile;
use super::{names, print};
use crate::engine::inspect::lossy;
use crate::engine::vfs::call_vfs;

const NAME: &CStr = c"trace";

/// The file system underneath.
static BASE: AtomicPtr<Vfs> = AtomicPtr::new(ptr::null_mut());

/// Puts a file system named `trace` over the default one, and makes it the default.
pub(crate) fn trace_vfs() {
    // SAFETY: a registered file system lives as long as the process, and so does the leaked copy.
    unsafe {
        let base = ffi::sqlite3_vfs_find(ptr::null());
        if base.is_null() || !BASE.load(Relaxed).is_null() {
            return;
        }
        BASE.store(base, Relaxed);
        let traced = Box::leak(Box::new(Vfs {
            zName: NAME.as_ptr(),
            szOsFile: (*base).szOsFile + size_of::<TracedFile>() as c_int,
            xOpen: Some(open),
            xDelete: Some(delete),
            xAccess: Some(access),
            xFullPathname: Some(full_path),
            xSleep: Some(sleep),
            xCurrentTimeInt64: (*base).xCurrentTimeInt64.and(Some(current_time)),
            ..*base
        }));
        ffi::sqlite3_vfs_register(traced, 1);
        print(format_args!(
            "trace.enabled_for(\"{}\")",
            lossy((*base).zName)
        ));
    }
}

/// Calls a method of the file system underneath.
macro_rules! pass_on {
    ($method:ident($($argument:expr),*)) => {
        call_vfs!(BASE.load(Relaxed), $method $(, $argument)*)
    };
}

unsafe extern "C" fn open(
    _: *mut Vfs,
    path: *const c_char,
    file: *mut ffi::sqlite3_file,
    flags: c_int,
    granted: *mut c_int,
) -> c_int {
    // SAFETY: `file` has the size that `trace_vfs` asked for, and the rest is passed on unchanged.
    unsafe {
        let code = pass_on!(xOpen(path, TracedFile::inner(file), flags, granted));
        let name = TracedFile::wrap(file, path);
        let granted = granted
            .as_ref()
            .map(|flags| format!(", outFlags={flags:#x}"));
        let (result, granted) = (names::result(code), granted.unwrap_or_default());
        print(format_args!(
            "trace.xOpen({name},flags={flags:#x}) -> {result}{granted}"
        ));
        code
    }
}

unsafe extern "C" fn delete(_: *mut Vfs, path: *const c_char, sync: c_int) -> c_int {
    // SAFETY: the engine's call is passed on unchanged, and `path` is a C string.
    let (code, path) = unsafe { (pass_on!(xDelete(path, sync)), lossy(path)) };
    print(format_args!(
        "trace.xDelete(\"{path}\",{sync}) -> {}",
        names::result(code)
    ));
    code
}

unsafe extern "C" fn access(
    _: *mut Vfs,
    path: *const c_char,
    kind: c_int,
    out: *mut c_int,
) -> c_int {
    // SAFETY: the engine's call is passed on unchanged; `path` is a C string and `out` is valid.
    let (code, path, out) = unsafe { (pass_on!(xAccess(path, kind, out)), lossy(path), *out) };
    let result = names::result(code);
    print(format_args!(
        "trace.xAccess(\"{path}\",{kind}) -> {result}, out={out}"
    ));
    code
}

unsafe extern "C" fn full_path(
    _: *mut Vfs,
    path: *const c_char,
    size: c_int,
    out: *mut c_char,
) -> c_int {
    // SAFETY: the engine's call is passed on unchanged; on success `out` holds a C string.
    let (code, path, out) = unsafe {
        let code = pass_on!(xFullPathname(path, size, out));
        let written = if code & 0xff == ffi::SQLITE_OK {
            out
        } else {
            ptr::null_mut()
        };
        (code, lossy(path), lossy(written))
    };
    let result = names::result(code);
    print(format_args!(
        "trace.xFullPathname(\"{path}\") -> {result}, out=\"{out}\""
    ));
    code
}

unsafe extern "C" fn sleep(_: *mut Vfs, microseconds: c_int) -> c_int {
    print(format_args!("trace.xSleep({microseconds})"));
    // SAFETY: the engine's call is passed on unchanged.
    unsafe { pass_on!(xSleep(microseconds)) }
}

unsafe extern "C" fn current_time(_: *mut Vfs, now: *mut i64) -> c_int {
    // SAFETY: the engine's call is passed on unchanged, and fills in `now`.
    let (code, now) = unsafe { (pass_on!(xCurrentTimeInt64(now)), *now) };
    print(format_args!("trace.xCurrentTimeInt64() -> {now}"));
    code
}
