//! A connection's limits and numeric settings, and the libraries that it loads.

use std::ffi::c_int;
use std::ptr;

use rusqlite::ffi;

use super::{c_string, take_string};
use crate::engine::{Database, Limit};
use crate::error::{Failed, FailureKind};
use crate::guard::{Effects, Subject};

impl Database {
    /// Reads a limit, and then sets it if `value` is given.
    pub fn limit(&self, limit: Limit, value: Option<c_int>) -> c_int {
        // SAFETY: the connection is open, and SQLite checks both numbers.
        unsafe { ffi::sqlite3_limit(self.handle(), limit as c_int, value.unwrap_or(-1)) }
    }

    /// The digits kept when a real number becomes text, after setting them to `digits` if that
    /// is from 4 to 23.
    pub fn float_digits(&self, digits: Option<c_int>) -> c_int {
        let (operation, digits) = (ffi::SQLITE_TESTCTRL_FP_DIGITS, digits.unwrap_or(0));
        let mut current: c_int = 0;
        // SAFETY: this operation takes a connection, an `int` and an `int*`.
        unsafe { ffi::sqlite3_test_control(operation, self.handle(), digits, &raw mut current) };
        current
    }

    /// Turns on `load_extension()`, which the authorizer still checks against the policy.
    pub fn allow_extensions(&self) {
        // SAFETY: the connection is open.
        unsafe { ffi::sqlite3_enable_load_extension(self.handle(), 1) };
    }

    pub fn load_extension(&self, library: &[u8], entry: Option<&[u8]>) -> Result<(), Failed> {
        let subject = Subject::Action("load extensions");
        self.guard().permit(Effects::LOADS_CODE, subject)?;
        let (library, entry) = (c_string(library)?, entry.map(c_string).transpose()?);
        let entry = entry.as_ref().map_or(ptr::null(), |entry| entry.as_ptr());
        let mut message = ptr::null_mut();
        // SAFETY: the strings outlive the call, and the message is ours to free. The library
        // can do anything, which is why the policy was asked.
        let (code, message) = unsafe {
            let (handle, library) = (self.handle(), library.as_ptr());
            let code = ffi::sqlite3_load_extension(handle, library, entry, &raw mut message);
            (code, take_string(message))
        };
        match message {
            Some(message) if code != ffi::SQLITE_OK => Err(Failed::new(FailureKind::Io, message)),
            _ => self.check(code),
        }
    }
}
