//! The engine's session objects, held to a bound on memory.

use std::cell::{Cell, RefCell};
use std::ffi::{c_char, c_int, c_void};
use std::ptr;

use rusqlite::ffi;

use super::refusal;
use crate::db::{Database, c_string};
use crate::error::Failed;

/// Lives in the `Database`, and is dropped before the connection closes.
#[derive(Default)]
pub(in crate::db) struct Recorder(RefCell<Vec<Bounded>>);

// SAFETY: the sessions belong to the owning `Database`, and move between threads together with it.
unsafe impl Send for Recorder {}

struct Session(*mut ffi::sqlite3_session);

impl Session {
    fn create(database: &Database, schema: &[u8]) -> Result<Self, Failed> {
        let (schema, mut raw) = (c_string(schema)?, ptr::null_mut());
        // SAFETY: the connection is open, and the engine copies the name.
        check(unsafe {
            ffi::sqlite3session_create(database.handle(), schema.as_ptr(), &raw mut raw)
        })?;
        Ok(Self(raw))
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        // SAFETY: the session is alive, and so is its connection.
        unsafe { ffi::sqlite3session_delete(self.0) };
    }
}

/// A session has no bound of its own. But one whose filter turns every table away is asked again
/// for every row, and that is the moment to weigh the one that records.
struct Bounded {
    /// First, so that it is gone before what it points to.
    _watcher: Session,
    watched: Box<Watched>,
}

struct Watched {
    session: Session,
    most_bytes: usize,
    overflowed: Cell<bool>,
}

extern "C" fn weigh(watched: *mut c_void, _table: *const c_char) -> c_int {
    // SAFETY: the argument is the `Watched` that outlives the watcher. Both calls touch one field.
    unsafe {
        let watched = &*watched.cast::<Watched>();
        if ffi::sqlite3session_memory_used(watched.session.0) > watched.most_bytes as i64 {
            ffi::sqlite3session_enable(watched.session.0, 0);
            watched.overflowed.set(true);
        }
    }
    0
}

struct Gathered {
    bytes: Vec<u8>,
    most_bytes: usize,
}

extern "C" fn gather(gathered: *mut c_void, data: *const c_void, length: c_int) -> c_int {
    // SAFETY: the argument is the caller's `Gathered`, and the engine lends `length` bytes.
    let (gathered, data) = unsafe {
        (
            &mut *gathered.cast::<Gathered>(),
            std::slice::from_raw_parts(data.cast(), length as usize),
        )
    };
    if gathered.bytes.len() + data.len() > gathered.most_bytes {
        return ffi::SQLITE_TOOBIG;
    }
    gathered.bytes.extend_from_slice(data);
    ffi::SQLITE_OK
}

impl Bounded {
    /// `None` if the changes passed the bound.
    fn changeset(self) -> Result<Option<Vec<u8>>, Failed> {
        let Watched {
            session,
            most_bytes,
            overflowed,
        } = &*self.watched;
        if overflowed.get() {
            return Ok(None);
        }
        let mut gathered = Gathered {
            bytes: Vec::new(),
            most_bytes: *most_bytes,
        };
        // SAFETY: the session is alive, and `gathered` outlives the call.
        match unsafe {
            ffi::sqlite3session_changeset_strm(session.0, Some(gather), (&raw mut gathered).cast())
        } {
            ffi::SQLITE_TOOBIG => Ok(None),
            code => check(code).map(|()| Some(gathered.bytes.into_boxed_slice().into())),
        }
    }
}

impl Database {
    /// Starts recording every table of `schema`, those without a primary key too.
    pub(super) fn start_session(&self, schema: &[u8], most_bytes: usize) -> Result<(), Failed> {
        let session = Session::create(self, schema)?;
        let mut by_rowid: c_int = 1;
        // SAFETY: the session is alive and has no table yet, and this option takes an `int*`.
        unsafe {
            let option = ffi::SQLITE_SESSION_OBJCONFIG_ROWID;
            check(ffi::sqlite3session_object_config(
                session.0,
                option,
                (&raw mut by_rowid).cast(),
            ))?;
            check(ffi::sqlite3session_attach(session.0, ptr::null()))?;
        }
        let watched = Box::new(Watched {
            session,
            most_bytes,
            overflowed: Cell::new(false),
        });
        let watcher = Session::create(self, schema)?;
        let argument = ptr::from_ref(&*watched).cast_mut().cast();
        // SAFETY: the watcher is alive, and `Bounded` drops it before `watched`.
        unsafe { ffi::sqlite3session_table_filter(watcher.0, Some(weigh), argument) };
        self.recorder.0.borrow_mut().push(Bounded {
            _watcher: watcher,
            watched,
        });
        Ok(())
    }

    /// Ends the sessions, and gives their changesets in the order in which they were started.
    pub(super) fn end_sessions(&self) -> impl Iterator<Item = Result<Option<Vec<u8>>, Failed>> {
        self.recorder.0.take().into_iter().map(Bounded::changeset)
    }
}

/// The session calls leave no message on the connection.
pub(super) fn check(code: c_int) -> Result<(), Failed> {
    match code {
        ffi::SQLITE_OK => Ok(()),
        _ => Err(refusal(format!(
            "it could not be recorded ({})",
            ffi::code_to_str(code)
        ))),
    }
}
