#![no_main]

use std::ffi::{CString, c_char, c_int};

unsafe extern "C" {
    fn sqlite3_complete(sql: *const c_char) -> c_int;
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let is_complete = litesh::fuzzing::is_complete(input);
    if let Ok(sql) = CString::new(input) {
        // SAFETY: the argument is a C string.
        assert_eq!(is_complete, unsafe { sqlite3_complete(sql.as_ptr()) } != 0);
    }
});
