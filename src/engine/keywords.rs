//! SQLite's keywords.

use std::borrow::Cow;
use std::ffi::c_int;

use rusqlite::ffi;

use crate::sql::quote_name;

pub(crate) fn keywords() -> impl Iterator<Item = &'static [u8]> {
    (0..).map_while(|index| {
        let (mut start, mut length) = (std::ptr::null(), 0);
        // SAFETY: on success SQLite gives `length` static bytes.
        unsafe {
            let found =
                ffi::sqlite3_keyword_name(index, &raw mut start, &raw mut length) == ffi::SQLITE_OK;
            found.then(|| std::slice::from_raw_parts(start.cast(), length as usize))
        }
    })
}

pub(crate) fn is_keyword(word: &[u8]) -> bool {
    // SAFETY: SQLite reads no more than the length given.
    c_int::try_from(word.len()).is_ok_and(
        |length| unsafe { ffi::sqlite3_keyword_check(word.as_ptr().cast(), length) } != 0,
    )
}

/// The name as sqlite3 writes it: bare only if it is a plain ASCII word and no keyword.
pub(crate) fn quote_name_if_needed(name: &[u8]) -> Cow<'_, [u8]> {
    let is_plain = |&byte: &u8| byte.is_ascii_alphanumeric() || byte == b'_';
    let plain = name.first().is_some_and(|it| !it.is_ascii_digit()) && name.iter().all(is_plain);
    match plain && !is_keyword(name) {
        true => Cow::Borrowed(name),
        false => Cow::Owned(quote_name(name)),
    }
}
