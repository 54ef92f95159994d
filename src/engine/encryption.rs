//! litesh does not encrypt. Plain SQLite ignores a key and writes plain text, so every way in
//! which SQLCipher, SEE and their like take one is refused.

use std::ffi::CStr;

use rusqlite::ffi;

use super::{Database, c_string};
use crate::error::{Failed, FailureKind};
use crate::sql::{quote_name, sql, unquote, words};

/// The names of pragmas and of URI parameters.
const KEYS: [&CStr; 6] = [
    c"key",
    c"hexkey",
    c"textkey",
    c"rekey",
    c"hexrekey",
    c"textrekey",
];
const SAMPLE_BYTES: usize = 512;

/// It ends a script, whose next statements would store in the clear what was meant to be secret.
fn refusal() -> Failed {
    let message = "litesh does not encrypt databases, so it takes no key";
    Failed::new(FailureKind::Usage, message).ending_script()
}

fn is_key(name: &[u8]) -> bool {
    KEYS.iter()
        .any(|key| name.eq_ignore_ascii_case(key.to_bytes()))
}

/// Checks a pragma or a URI parameter. An empty key asks for no encryption.
pub(super) fn refuse_key(name: &[u8], value: &[u8]) -> Result<(), Failed> {
    match is_key(name) && !value.is_empty() {
        true => Err(refusal()),
        false => Ok(()),
    }
}

/// Checks `ATTACH file AS name KEY expression`.
pub(super) fn refuse_key_clause(attach: &[u8]) -> Result<(), Failed> {
    let words: Vec<_> = words(attach).collect();
    let clause = words
        .windows(3)
        .position(|it| it[0].is("as") && it[2].is("key"));
    match clause.map(|start| &words[start + 3..]) {
        None => Ok(()),
        Some([literal]) => refuse_key(b"key", &unquote(literal.text)),
        Some(_) => Err(refusal()),
    }
}

/// Whether `sql` may hold a key, and so must stay out of the history.
pub(crate) fn mentions_key(sql: &[u8]) -> bool {
    let text = sql.to_ascii_lowercase();
    let has = |part: &str| memchr::memmem::find(&text, part.as_bytes()).is_some();
    let in_statement = |range: std::ops::Range<usize>| {
        let mut words = words(&sql[range.clone()]);
        match words.next() {
            Some(first) if first.is("pragma") => words.take(3).any(|it| is_key(&unquote(it.text))),
            Some(first) if first.is("attach") => refuse_key_clause(&sql[range]).is_err(),
            _ => false,
        }
    };
    has("file:") && has("key=") || crate::sql::statement_ranges(sql).any(in_statement)
}

impl Database {
    /// Undoes an `ATTACH` whose URI has a key. The authorizer cannot see a name that SQL computes.
    pub(super) fn refuse_attached_key(&self) -> Result<(), Failed> {
        let schema = self.schemas().pop().unwrap_or_default();
        let name = c_string(&*schema)?;
        // SAFETY: the connection is open, the file's name is SQLite's own or null, and the
        // parameter is null or a C string that lasts while the file is attached.
        let has = |key: &&CStr| unsafe {
            let file = ffi::sqlite3_db_filename(self.handle(), name.as_ptr());
            let value = ffi::sqlite3_uri_parameter(file, key.as_ptr());
            !value.is_null() && *value != 0
        };
        if KEYS.iter().any(has) {
            self.execute(sql!("DETACH ", quote_name(&schema)))?;
            return Err(refusal());
        }
        Ok(())
    }

    /// The start of the main file, if it is as random as ciphertext. Compressed data is too.
    pub fn random_start(&self) -> Option<[u8; SAMPLE_BYTES]> {
        let mut start = [0; SAMPLE_BYTES];
        self.engine_file(b"main")?.read_at(0, &mut start).ok()?;
        // 512 random bytes have 221 different values, give or take 5. Text has under 100.
        let values: std::collections::BTreeSet<_> = start.iter().collect();
        (values.len() >= 190).then_some(start)
    }
}
