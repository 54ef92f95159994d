//! Sessions, which record changes so that they can be applied elsewhere.

use std::cell::RefMut;
use std::ffi::{CString, c_char, c_int, c_void};
use std::ptr::{self, NonNull};

use rusqlite::ffi;

use super::c_string;
use crate::db::Database;
use crate::error::Failed;

#[derive(Clone, Copy)]
pub(crate) enum SetKind {
    Changeset,
    /// Without the old values, so it is smaller and cannot be inverted.
    Patchset,
}

/// The patterns of tables that are not to be recorded.
#[derive(Default)]
struct Rejected(Vec<CString>);

/// Lives in its `Database`, which deletes it before closing.
pub(crate) struct Session {
    pub name: Vec<u8>,
    raw: NonNull<ffi::sqlite3_session>,
    /// The engine's filter points here.
    rejected: Box<Rejected>,
}

// SAFETY: a session moves between threads only together with its connection.
unsafe impl Send for Session {}

impl Database {
    pub fn sessions(&self) -> RefMut<'_, Vec<Session>> {
        self.attachments.sessions.borrow_mut()
    }

    pub fn open_session(&self, schema: &[u8], name: &[u8]) -> Result<(), Failed> {
        let (schema, mut raw) = (c_string(schema)?, ptr::null_mut());
        // SAFETY: the connection is open, and the name outlives the call.
        self.check(unsafe {
            ffi::sqlite3session_create(self.handle(), schema.as_ptr(), &raw mut raw)
        })?;
        let raw = NonNull::new(raw).ok_or_else(|| self.guard().out_of_memory())?;
        self.sessions().push(Session {
            name: name.to_vec(),
            raw,
            rejected: Box::default(),
        });
        Ok(())
    }
}

impl Session {
    /// Starts recording a table, or with `None` every table.
    pub fn attach(&self, database: &Database, table: Option<&[u8]>) -> Result<(), Failed> {
        let table = table.map(c_string).transpose()?;
        let table = table.as_ref().map_or(ptr::null(), |table| table.as_ptr());
        // SAFETY: the session is alive, and the name outlives the call.
        database.check(unsafe { ffi::sqlite3session_attach(self.raw.as_ptr(), table) })
    }

    /// Records every table whose name matches none of the glob `patterns`.
    pub fn reject(&mut self, patterns: &[&[u8]]) -> Result<(), Failed> {
        unsafe extern "C" fn accepts(rejected: *mut c_void, table: *const c_char) -> c_int {
            // SAFETY: `rejected` is the session's own, and both names are C strings.
            unsafe {
                let mut patterns = (*rejected.cast::<Rejected>()).0.iter();
                patterns
                    .all(|it| ffi::sqlite3_strglob(it.as_ptr(), table) != 0)
                    .into()
            }
        }
        self.rejected.0 = patterns
            .iter()
            .map(|&it| c_string(it))
            .collect::<Result<_, _>>()?;
        let rejected = (&raw mut *self.rejected).cast();
        // SAFETY: the session is alive, and the box lasts as long as it does.
        unsafe { ffi::sqlite3session_table_filter(self.raw.as_ptr(), Some(accepts), rejected) };
        Ok(())
    }

    /// Whether it is recording, after setting that if `value` is given.
    pub fn enabled(&self, value: Option<bool>) -> bool {
        // SAFETY: the session is alive.
        unsafe { ffi::sqlite3session_enable(self.raw.as_ptr(), value.map_or(-1, c_int::from)) != 0 }
    }

    /// Whether it marks changes as indirect, after setting that if `value` is given.
    pub fn indirect(&self, value: Option<bool>) -> bool {
        // SAFETY: the session is alive.
        unsafe {
            ffi::sqlite3session_indirect(self.raw.as_ptr(), value.map_or(-1, c_int::from)) != 0
        }
    }

    pub fn is_empty(&self) -> bool {
        // SAFETY: the session is alive.
        unsafe { ffi::sqlite3session_isempty(self.raw.as_ptr()) != 0 }
    }

    /// Lends `work` what has been recorded.
    pub fn with_set(
        &self,
        database: &Database,
        kind: SetKind,
        work: impl FnOnce(&[u8]) -> Result<(), Failed>,
    ) -> Result<(), Failed> {
        let build = match kind {
            SetKind::Changeset => ffi::sqlite3session_changeset,
            SetKind::Patchset => ffi::sqlite3session_patchset,
        };
        let (mut size, mut bytes) = (0, ptr::null_mut());
        // SAFETY: the session is alive. The engine gives `size` bytes, or null, for us to free.
        unsafe {
            database.check(build(self.raw.as_ptr(), &raw mut size, &raw mut bytes))?;
            let outcome = work(match bytes.is_null() {
                true => &[],
                false => std::slice::from_raw_parts(bytes.cast(), size as usize),
            });
            ffi::sqlite3_free(bytes);
            outcome
        }
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        // SAFETY: the connection is still open, and the session is not used again.
        unsafe { ffi::sqlite3session_delete(self.raw.as_ptr()) };
    }
}
