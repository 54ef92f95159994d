//! SQLite's error log. A process has only one, so recovery and `.log` share it.

use std::ffi::{c_char, c_int, c_void};
use std::sync::{Arc, Mutex, Once};

use rusqlite::ffi;

use super::{bytes_at, recovery};
use crate::os::lock;

/// Receives a result code and a message. It must not call SQLite.
pub(crate) type LogObserver = Arc<dyn Fn(i32, &[u8]) + Send + Sync>;

static OBSERVER: Mutex<Option<LogObserver>> = Mutex::new(None);

/// Sends the log of the whole process to `observer`.
pub(crate) fn observe_log(observer: Option<LogObserver>) {
    install();
    *lock(&OBSERVER) = observer;
}

pub(crate) fn is_observed() -> bool {
    lock(&OBSERVER).is_some()
}

pub(super) fn install() {
    extern "C" fn log(_: *mut c_void, code: c_int, message: *const c_char) {
        // SAFETY: the message is a C string for the length of this call.
        let message = unsafe { bytes_at(message) }.unwrap_or_default();
        recovery::note(code, message);
        let observer = lock(&OBSERVER).clone();
        if let Some(observer) = observer {
            observer(code, message);
        }
    }
    static INSTALLED: Once = Once::new();
    INSTALLED.call_once(|| {
        let log: extern "C" fn(_, _, _) = log;
        // SAFETY: this option may be set at any time, and takes a callback and its argument.
        unsafe { ffi::sqlite3_config(ffi::SQLITE_CONFIG_LOG, log, std::ptr::null_mut::<c_void>()) };
    });
}
