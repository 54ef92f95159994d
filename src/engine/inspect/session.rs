//! SQLite's sessions, which record changes so that they can be applied elsewhere or undone.

use std::cell::RefMut;
use std::ffi::{CStr, c_char, c_int, c_void};
use std::ptr::{self, NonNull};

use rusqlite::ffi;

use super::c_string;
use crate::engine::Database;
use crate::error::Failed;

#[derive(Clone, Copy)]
pub(crate) enum SetKind {
    Changeset,
    /// Without the old values, so it is smaller and cannot be inverted.
    Patchset,
}

type Filter = Box<dyn Fn(&CStr) -> bool>;

/// Lives in its `Database`, which deletes it before closing.
pub(crate) struct Session {
    pub name: Vec<u8>,
    raw: NonNull<ffi::sqlite3_session>,
    /// SQLite holds a pointer to this.
    filter: Option<Box<Filter>>,
}

// SAFETY: a session, and whatever its filter shares with the connection's other sessions, moves
// between threads only together with the connection.
unsafe impl Send for Session {}

impl Database {
    pub fn sessions(&self) -> RefMut<'_, Vec<Session>> {
        self.attachments.sessions.borrow_mut()
    }

    pub fn open_session(&self, schema: &[u8], name: &[u8]) -> Result<(), Failed> {
        self.unhook_rows();
        // SAFETY: it is kept in the attachments, which are cleared before the connection closes.
        let mut session = unsafe { Session::create(self, schema) }?;
        session.name = name.to_vec();
        self.sessions().push(session);
        Ok(())
    }
}

impl Session {
    /// # Safety
    /// The result is dropped before `database` closes.
    unsafe fn create(database: &Database, schema: &[u8]) -> Result<Self, Failed> {
        let (schema, mut raw) = (c_string(schema)?, ptr::null_mut());
        // SAFETY: the connection is open, and SQLite copies the name.
        database.check(unsafe {
            ffi::sqlite3session_create(database.handle(), schema.as_ptr(), &raw mut raw)
        })?;
        Ok(Self {
            name: Vec::new(),
            raw: NonNull::new(raw).ok_or_else(|| database.guard().out_of_memory())?,
            filter: None,
        })
    }

    /// Starts recording a table, or with `None` every table.
    pub fn attach(&self, database: &Database, table: Option<&[u8]>) -> Result<(), Failed> {
        let table = table.map(c_string).transpose()?;
        let table = table.as_ref().map_or(ptr::null(), |table| table.as_ptr());
        // SAFETY: the session is alive, and the name outlives the call.
        database.check(unsafe { ffi::sqlite3session_attach(self.raw.as_ptr(), table) })
    }

    /// Records every table that `accepts`. It is asked again for each row of a rejected table.
    fn filter(&mut self, accepts: Filter) {
        unsafe extern "C" fn ask(filter: *mut c_void, table: *const c_char) -> c_int {
            // SAFETY: `filter` is the session's own, and the name is a C string.
            unsafe { (*filter.cast::<Filter>())(CStr::from_ptr(table)) }.into()
        }
        let filter = (&raw mut **self.filter.insert(Box::new(accepts))).cast();
        // SAFETY: the session is alive, and keeps the box until SQLite is given another.
        unsafe { ffi::sqlite3session_table_filter(self.raw.as_ptr(), Some(ask), filter) };
    }

    /// Records every table whose name matches none of the glob `patterns`.
    pub fn reject(&mut self, patterns: &[&[u8]]) -> Result<(), Failed> {
        let patterns = patterns.iter().map(|&pattern| c_string(pattern));
        let patterns = patterns.collect::<Result<Vec<_>, _>>()?;
        self.filter(Box::new(move |table| {
            // SAFETY: both are C strings.
            let differs =
                |glob: &_| unsafe { ffi::sqlite3_strglob(CStr::as_ptr(glob), table.as_ptr()) } != 0;
            patterns.iter().all(|pattern| differs(pattern.as_c_str()))
        }));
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

    /// Gives `take` what has been recorded, in chunks.
    pub fn stream_changes(
        &self,
        database: &Database,
        kind: SetKind,
        mut take: impl FnMut(&[u8]) -> Result<(), Failed>,
    ) -> Result<(), Failed> {
        type Output<'a> = &'a mut dyn FnMut(&[u8]) -> bool;
        unsafe extern "C" fn give(
            output: *mut c_void,
            data: *const c_void,
            length: c_int,
        ) -> c_int {
            // SAFETY: `output` is the one below, and SQLite passes `length` bytes, at least one.
            let is_taken = unsafe {
                (*output.cast::<Output>())(std::slice::from_raw_parts(data.cast(), length as usize))
            };
            if is_taken {
                ffi::SQLITE_OK
            } else {
                ffi::SQLITE_ABORT
            }
        }
        let stream = match kind {
            SetKind::Changeset => ffi::sqlite3session_changeset_strm,
            SetKind::Patchset => ffi::sqlite3session_patchset_strm,
        };
        let mut taken = Ok(());
        let mut output: Output = &mut |piece| {
            taken = take(piece);
            taken.is_ok()
        };
        // SAFETY: the session is alive, and `output` outlives the call.
        let code = unsafe { stream(self.raw.as_ptr(), Some(give), (&raw mut output).cast()) };
        taken.and_then(|()| database.check(code))
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        // SAFETY: the connection is still open, and the session is not used again.
        unsafe { ffi::sqlite3session_delete(self.raw.as_ptr()) };
    }
}
