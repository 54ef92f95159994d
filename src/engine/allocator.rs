//! SQLite's allocator, which can be wrapped or replaced only before SQLite is first used.

use std::ffi::{c_int, c_void};
use std::mem::MaybeUninit;

use rusqlite::ffi;

pub(super) type Allocate = unsafe extern "C" fn(c_int) -> *mut c_void;

/// Once SQLite has started, every function in the result is `None`.
pub(super) fn current() -> ffi::sqlite3_mem_methods {
    let mut methods = MaybeUninit::<ffi::sqlite3_mem_methods>::zeroed();
    // SAFETY: this option fills in the struct, for which all zeros is a valid value too.
    unsafe {
        ffi::sqlite3_config(ffi::SQLITE_CONFIG_GETMALLOC, methods.as_mut_ptr());
        methods.assume_init()
    }
}

/// # Safety
/// The functions all lead to the same allocator.
pub(super) unsafe fn replace(methods: &ffi::sqlite3_mem_methods) {
    // SAFETY: the caller's promise; SQLite copies the struct.
    unsafe { ffi::sqlite3_config(ffi::SQLITE_CONFIG_MALLOC, std::ptr::from_ref(methods)) };
}
