//! `randomblob()` for a server, with bytes from the system.
//!
//! SQLite's own holds one lock for the whole process while it fills the blob. Every write needs
//! that lock, so one tenant's large blobs would stall all the others.

use std::ffi::{c_char, c_int};

use rusqlite::ffi;

/// Applies to every connection that is opened afterwards. It starts SQLite, so the allocator must
/// be in place.
pub(crate) fn replace_random_blob() {
    // SAFETY: `register` has the signature that SQLite expects of an extension.
    unsafe { ffi::sqlite3_auto_extension(Some(register)) };
}

unsafe extern "C" fn register(
    connection: *mut ffi::sqlite3,
    _: *mut *mut c_char,
    _: *const ffi::sqlite3_api_routines,
) -> c_int {
    let (name, flags) = (
        c"randomblob".as_ptr(),
        ffi::SQLITE_UTF8 | ffi::SQLITE_INNOCUOUS,
    );
    let data = std::ptr::null_mut();
    // SAFETY: SQLite passes an open connection, and copies the name.
    unsafe {
        ffi::sqlite3_create_function_v2(
            connection,
            name,
            1,
            flags,
            data,
            Some(random_blob),
            None,
            None,
            None,
        )
    }
}

/// The blob comes from SQLite's allocator, so it counts against the tenant and needs no copy.
unsafe extern "C" fn random_blob(
    call: *mut ffi::sqlite3_context,
    _: c_int,
    arguments: *mut *mut ffi::sqlite3_value,
) {
    // SAFETY: SQLite passes a live call with one argument. The block has `length` bytes, and SQLite
    // frees it once it is the result.
    unsafe {
        let length = ffi::sqlite3_value_int64(*arguments).max(1);
        let connection = ffi::sqlite3_context_db_handle(call);
        if length > ffi::sqlite3_limit(connection, ffi::SQLITE_LIMIT_LENGTH, -1).into() {
            return ffi::sqlite3_result_error_toobig(call);
        }
        let blob = ffi::sqlite3_malloc64(length as u64);
        if blob.is_null() {
            return ffi::sqlite3_result_error_nomem(call);
        }
        let filled =
            getrandom::fill_uninit(std::slice::from_raw_parts_mut(blob.cast(), length as usize));
        if filled.is_err() {
            ffi::sqlite3_free(blob);
            return ffi::sqlite3_result_error(
                call,
                c"the system gave no random bytes".as_ptr(),
                -1,
            );
        }
        ffi::sqlite3_result_blob64(call, blob, length as u64, Some(ffi::sqlite3_free));
    }
}
