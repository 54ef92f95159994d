//! SQLite's interfaces for inspection and tuning.

mod file_control;
mod image;
mod process;
mod session;
mod settings;
mod status;
mod testing;
mod trace;

use std::cell::RefCell;
use std::ffi::c_char;

pub(crate) use super::tracers::trace_vfs;
pub(crate) use file_control::{FileSwitch, VfsInfo, registered_file_systems};
pub(crate) use image::Image;
pub(crate) use process::{ProcessSetting, use_vfs};
pub(crate) use session::{Session, SetKind};
pub(crate) use status::{
    ConnectionStatus, Gauge, PlanStep, ProcessStatus, StatementStatus, process_gauge,
};
pub(crate) use testing::{TestControl, install_fault_hook, run_bit_vector_test};
pub(crate) use trace::{Event, TraceEvents, Tracer};

use super::{bytes_at, c_string};

/// A connection's trace callback and sessions. Dropped after the connection has closed.
#[derive(Default)]
pub(super) struct Attachments {
    tracer: RefCell<Option<Box<Tracer>>>,
    sessions: RefCell<Vec<Session>>,
}

impl Attachments {
    pub fn has_no_session(&self) -> bool {
        self.sessions
            .try_borrow()
            .is_ok_and(|sessions| sessions.is_empty())
    }

    pub fn before_close(&mut self) {
        self.sessions.get_mut().clear();
    }
}

/// A C string as text to print; empty for null.
///
/// # Safety
/// `text` is null or a C string.
pub(super) unsafe fn lossy(text: *const c_char) -> String {
    // SAFETY: the caller's promise.
    String::from_utf8_lossy(unsafe { bytes_at(text) }.unwrap_or_default()).into_owned()
}

/// A copy of a string that SQLite allocated for us, which is then freed.
///
/// # Safety
/// `text` is null or a C string from SQLite's allocator, and is not used again.
unsafe fn take_string(text: *mut c_char) -> Option<Vec<u8>> {
    // SAFETY: the caller's promise.
    unsafe {
        let copy = bytes_at(text).map(<[u8]>::to_vec);
        rusqlite::ffi::sqlite3_free(text.cast());
        copy
    }
}
