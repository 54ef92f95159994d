//! `-vfstrace`: the calls on the VFS itself.

use std::ffi::{CStr, c_char, c_int};
use std::ptr;
use std::sync::atomic::{AtomicPtr, Ordering::Relaxed};

use rusqlite::ffi::{self, sqlite3_vfs as Vfs};

use super::files::{TracedFile, outcome};
use super::print;
use crate::engine::inspect::lossy;
use crate::engine::vfs::call_vfs;

const NAME: &CStr = c"trace";

/// The VFS underneath.
static BASE: AtomicPtr<Vfs> = AtomicPtr::new(ptr::null_mut());

/// A method that passes the call on, then prints its name and `$shown`.
macro_rules! traced {
    ($method:ident($($name:ident: $kind:ty),*), |$code:pat_param| $shown:expr) => {{
        unsafe extern "C" fn traced(_: *mut Vfs, $($name: $kind),*) -> c_int {
            // SAFETY: the call is passed on unchanged, and only its own arguments are read.
            unsafe {
                let code = call_vfs!(BASE.load(Relaxed), $method $(, $name)*);
                let $code = code;
                print(format!("trace.{}{}", stringify!($method), $shown));
                code
            }
        }
        Some(traced as _)
    }};
}

fn vfs_over(base: &Vfs) -> Vfs {
    let current_time = traced!(xCurrentTimeInt64(now: *mut i64), |_| format!("() -> {}", *now));
    Vfs {
        zName: NAME.as_ptr(),
        szOsFile: base.szOsFile + size_of::<TracedFile>() as c_int,
        xOpen: Some(open),
        xDelete: traced!(xDelete(path: *const c_char, sync: c_int), |code| {
            format!("(\"{}\",{sync}){}", lossy(path), outcome(code))
        }),
        xAccess: traced!(xAccess(path: *const c_char, kind: c_int, out: *mut c_int), |code| {
            format!("(\"{}\",{kind}){}, out={}", lossy(path), outcome(code), *out)
        }),
        xFullPathname: traced!(xFullPathname(path: *const c_char, size: c_int, out: *mut c_char), |code| {
            // After a failure the buffer holds no string.
            let out = if code & 0xff == ffi::SQLITE_OK { lossy(out) } else { String::new() };
            format!("(\"{}\"){}, out=\"{out}\"", lossy(path), outcome(code))
        }),
        xSleep: traced!(xSleep(microseconds: c_int), |_| format!("({microseconds})")),
        xCurrentTimeInt64: base.xCurrentTimeInt64.and(current_time),
        ..*base
    }
}

/// Puts a VFS named `trace` over the default one, and makes it the default.
pub(crate) fn trace_vfs() {
    // SAFETY: a registered VFS lives as long as the process, and so does the leaked copy.
    unsafe {
        let base = ffi::sqlite3_vfs_find(ptr::null());
        if !base.is_null() && BASE.load(Relaxed).is_null() {
            BASE.store(base, Relaxed);
            ffi::sqlite3_vfs_register(Box::leak(Box::new(vfs_over(&*base))), 1);
            print(format!("trace.enabled_for(\"{}\")", lossy((*base).zName)));
        }
    }
}

unsafe extern "C" fn open(
    _: *mut Vfs,
    path: *const c_char,
    file: *mut ffi::sqlite3_file,
    flags: c_int,
    granted: *mut c_int,
) -> c_int {
    // SAFETY: `file` has the size that `vfs_over` asked for, and the rest is passed on unchanged.
    unsafe {
        let (base, inner) = (BASE.load(Relaxed), TracedFile::inner(file));
        let code = call_vfs!(base, xOpen, path, inner, flags, granted);
        let name = TracedFile::wrap(file, path);
        let granted = granted.as_ref().map(|it| format!(", outFlags={it:#x}"));
        let result = outcome(code) + &granted.unwrap_or_default();
        print(format!("trace.xOpen({name},flags={flags:#x}){result}"));
        code
    }
}
