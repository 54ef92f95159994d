//! Reading a changeset.

use std::ffi::c_int;
use std::ptr;

use rusqlite::ffi;

use crate::engine::bytes_at;
use crate::error::{Failed, FailureKind};
use crate::rows::Value;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Operation {
    Insert,
    Update,
    Delete,
}

/// What a write did to one row. An update has values only for its key and for what it changed.
pub(crate) struct Change<'a> {
    pub table: &'a [u8],
    pub operation: Operation,
    pub old: Vec<Option<Value<'a>>>,
    pub new: Vec<Option<Value<'a>>>,
}

struct Cursor(*mut ffi::sqlite3_changeset_iter);

impl Drop for Cursor {
    fn drop(&mut self) {
        // SAFETY: the iterator is alive or null, and is not used again.
        unsafe { ffi::sqlite3changeset_finalize(self.0) };
    }
}

type Side = unsafe extern "C" fn(
    *mut ffi::sqlite3_changeset_iter,
    c_int,
    *mut *mut ffi::sqlite3_value,
) -> c_int;

impl Cursor {
    fn next(&mut self) -> Result<Option<Change<'_>>, Failed> {
        // SAFETY: the iterator is alive, and `&mut` means that no change is borrowed from it.
        let code = unsafe { ffi::sqlite3changeset_next(self.0) };
        if code != ffi::SQLITE_ROW {
            return if code == ffi::SQLITE_DONE {
                Ok(None)
            } else {
                check(code).map(|()| None)
            };
        }
        let (mut name, mut width, mut code) = (ptr::null(), 0, 0);
        // SAFETY: the iterator is on a change, whose table name lasts until it moves.
        let table = unsafe {
            check(ffi::sqlite3changeset_op(
                self.0,
                &raw mut name,
                &raw mut width,
                &raw mut code,
                ptr::null_mut(),
            ))?;
            bytes_at(name).unwrap_or_default()
        };
        let (operation, old_width, new_width) = match code {
            ffi::SQLITE_INSERT => (Operation::Insert, 0, width),
            ffi::SQLITE_DELETE => (Operation::Delete, width, 0),
            _ => (Operation::Update, width, width),
        };
        let old = self.values(ffi::sqlite3changeset_old, old_width)?;
        let new = self.values(ffi::sqlite3changeset_new, new_width)?;
        Ok(Some(Change {
            table,
            operation,
            old,
            new,
        }))
    }

    fn values(&self, side: Side, width: c_int) -> Result<Vec<Option<Value<'_>>>, Failed> {
        let value = |index| {
            let mut raw = ptr::null_mut();
            // SAFETY: the iterator is on a change that has this side, and the value lasts until
            // it moves.
            unsafe {
                check(side(self.0, index, &raw mut raw))?;
                match (!raw.is_null()).then(|| Value::from_raw(raw)) {
                    Some(None) => check(ffi::SQLITE_NOMEM).map(|()| None),
                    value => Ok(value.flatten()),
                }
            }
        };
        (0..width).map(value).collect()
    }
}

pub(crate) fn each_change(
    changeset: &[u8],
    mut visit: impl FnMut(&Change) -> Result<(), Failed>,
) -> Result<(), Failed> {
    let mut changes = Cursor(ptr::null_mut());
    let (start, length) = (
        changeset.as_ptr().cast_mut().cast(),
        changeset.len() as c_int,
    );
    // SAFETY: the engine only reads the bytes, which outlive the iterator.
    check(unsafe { ffi::sqlite3changeset_start(&raw mut changes.0, length, start) })?;
    while let Some(change) = changes.next()? {
        visit(&change)?;
    }
    Ok(())
}

/// A changeset has no connection to leave a message on.
fn check(code: c_int) -> Result<(), Failed> {
    match code {
        ffi::SQLITE_OK => Ok(()),
        _ => {
            let cause = ffi::code_to_str(code);
            Err(Failed::new(
                FailureKind::Runtime,
                format!("its record cannot be read ({cause})"),
            ))
        }
    }
}
