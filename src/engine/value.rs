//! SQLite's values as ours.

use rusqlite::ffi;

use crate::rows::Value;

impl<'a> Value<'a> {
    /// Returns `None` when SQLite ran out of memory converting or expanding the value.
    ///
    /// # Safety
    /// `value` is valid and unchanged for `'a`, and no other thread uses its connection.
    #[inline(always)]
    pub(super) unsafe fn from_raw(value: *mut ffi::sqlite3_value) -> Option<Self> {
        // SAFETY: the caller's promise. The length is read after the pointer, as documented.
        unsafe {
            let bytes = |start: *const u8| {
                let length = ffi::sqlite3_value_bytes(value) as usize;
                (!start.is_null()).then(|| std::slice::from_raw_parts(start, length))
            };
            Some(match ffi::sqlite3_value_type(value) {
                ffi::SQLITE_INTEGER => Self::Integer(ffi::sqlite3_value_int64(value)),
                ffi::SQLITE_FLOAT => Self::Real(ffi::sqlite3_value_double(value)),
                ffi::SQLITE_TEXT => Self::Text(bytes(ffi::sqlite3_value_text(value))?),
                ffi::SQLITE_BLOB if ffi::sqlite3_value_bytes(value) == 0 => Self::Blob(&[]),
                ffi::SQLITE_BLOB => Self::Blob(bytes(ffi::sqlite3_value_blob(value).cast())?),
                _ => Self::Null,
            })
        }
    }
}
