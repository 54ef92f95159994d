//! Collations over bytes. rusqlite's would replace bytes that are not UTF-8, and so would order
//! an index differently from sqlite3.

use std::cmp::Ordering;
use std::ffi::{CStr, c_int, c_void};
use std::panic::catch_unwind;

use rusqlite::ffi::{self, SQLITE_UTF8};

use crate::engine::Database;

pub(crate) type Collation = fn(&[u8], &[u8]) -> Ordering;

pub(super) fn register(database: &Database, name: &CStr, collation: &'static Collation) -> c_int {
    let (handle, name) = (database.handle(), name.as_ptr());
    let data = std::ptr::from_ref(collation).cast_mut().cast();
    // SAFETY: the connection is open, and `data` is static and only read.
    unsafe {
        ffi::sqlite3_create_collation_v2(handle, name, SQLITE_UTF8, data, Some(compare), None)
    }
}

unsafe extern "C" fn compare(
    data: *mut c_void,
    left_length: c_int,
    left: *const c_void,
    right_length: c_int,
    right: *const c_void,
) -> c_int {
    // SAFETY: `data` is the static collation, and each text has the length given.
    unsafe {
        let text = |start: *const c_void, length| match length {
            ..=0 => &[][..],
            _ => std::slice::from_raw_parts(start.cast(), length as usize),
        };
        let (left, right) = (text(left, left_length), text(right, right_length));
        catch_unwind(|| (*data.cast::<Collation>())(left, right) as c_int).unwrap_or(0)
    }
}
