#![no_main]

use std::ffi::{CString, c_char, c_int};

unsafe extern "C" {
    fn sqlite3_complete(sql: *const c_char) -> c_int;
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let is_complete = litesh::fuzzing::is_complete(input);
    // The splitter takes whole lines. To the engine a `--` comment is open until its line feed.
    if let Ok(sql) = CString::new([input, b"\n"].concat()) {
        // SAFETY: the argument is a C string.
        assert_eq!(is_complete, unsafe { sqlite3_complete(sql.as_ptr()) } != 0);
    }
});
