//! Whole rows into and out of a statement, in one call to `engine.c` each.

use std::ffi::{c_int, c_uint};

use rusqlite::ffi;

use super::Statement;
use crate::error::Failed;
use crate::rows::Value;

/// `litesh_value` of `engine.h`.
#[repr(C)]
#[derive(Clone, Copy)]
pub(super) struct RawValue {
    kind: c_int,
    length: c_uint,
    content: Content,
}

#[repr(C)]
#[derive(Clone, Copy)]
union Content {
    integer: i64,
    real: f64,
    bytes: *const u8,
}

// SAFETY: the pointer is followed only on the statement's thread, while its row is current.
unsafe impl Send for RawValue {}

unsafe extern "C" {
    fn litesh_read_row(raw: *mut ffi::sqlite3_stmt, values: *mut RawValue, count: c_int) -> c_int;
    fn litesh_bind_row(raw: *mut ffi::sqlite3_stmt, values: *const RawValue, count: c_int)
    -> c_int;
}

impl RawValue {
    #[inline(always)]
    fn lending(value: Value<'_>) -> Self {
        // A longer one is over the engine's limit either way.
        let length = c_uint::try_from(value.bytes().len()).unwrap_or(c_uint::MAX);
        let bytes = value.bytes().as_ptr();
        let (kind, content) = match value {
            Value::Null => (ffi::SQLITE_NULL, Content { integer: 0 }),
            Value::Integer(integer) => (ffi::SQLITE_INTEGER, Content { integer }),
            Value::Real(real) => (ffi::SQLITE_FLOAT, Content { real }),
            Value::Text(_) => (ffi::SQLITE_TEXT, Content { bytes }),
            Value::Blob(_) => (ffi::SQLITE_BLOB, Content { bytes }),
        };
        Self {
            kind,
            length,
            content,
        }
    }

    /// # Safety
    /// It was read from a row that is current for `'a`.
    #[inline(always)]
    unsafe fn bytes<'a>(self) -> &'a [u8] {
        match self.length {
            0 => &[],
            // SAFETY: only a text or a blob has a length, and the engine keeps it with the row.
            length => unsafe { std::slice::from_raw_parts(self.content.bytes, length as usize) },
        }
    }

    /// `bytes` supplies those of a text or a blob.
    #[inline(always)]
    fn value<'a>(self, bytes: impl FnOnce() -> &'a [u8]) -> Value<'a> {
        match self.kind {
            ffi::SQLITE_TEXT => Value::Text(bytes()),
            // SAFETY: the kind tells which field was written.
            ffi::SQLITE_INTEGER => Value::Integer(unsafe { self.content.integer }),
            // SAFETY: as above.
            ffi::SQLITE_FLOAT => Value::Real(unsafe { self.content.real }),
            ffi::SQLITE_BLOB => Value::Blob(bytes()),
            _ => Value::Null,
        }
    }
}

impl Statement<'_> {
    /// Appends the first `width` values of the current row to `values`.
    #[inline]
    fn read_row(&self, width: usize, values: &mut Vec<RawValue>) -> Result<(), Failed> {
        values.reserve(width);
        let room = values.spare_capacity_mut().as_mut_ptr().cast();
        // SAFETY: the statement is alive, and there is room for `width` values, all of which are
        // written unless it fails.
        unsafe {
            if litesh_read_row(self.raw(), room, width as c_int) != ffi::SQLITE_OK {
                return Err(self.database().guard().out_of_memory());
            }
            values.set_len(values.len() + width);
        }
        Ok(())
    }

    /// The first `width` values of the current row.
    #[inline]
    pub(super) fn row(&mut self, width: usize) -> Result<impl Iterator<Item = Value<'_>>, Failed> {
        let mut values = std::mem::take(&mut self.raw_values);
        values.clear();
        self.read_row(width, &mut values)?;
        self.raw_values = values;
        // SAFETY: the row stays current while `self` is borrowed.
        let value = |raw: &RawValue| raw.value(|| unsafe { raw.bytes() });
        Ok(self.raw_values.iter().map(value))
    }

    /// `run` with these parameters, which are not copied. All are NULL before and afterwards.
    #[inline]
    pub fn run_with<'v>(&mut self, values: impl Iterator<Item = Value<'v>>) -> Result<(), Failed> {
        self.raw_values.clear();
        values.for_each(|value| self.raw_values.push(RawValue::lending(value)));
        let (start, count) = (self.raw_values.as_ptr(), self.raw_values.len());
        // SAFETY: the statement is alive. The values outlive this call, and the bindings are
        // cleared before it ends.
        let code = unsafe { litesh_bind_row(self.raw(), start, count as c_int) };
        let ran = self.database().check(code).and_then(|()| self.run());
        // SAFETY: the statement is alive.
        unsafe { ffi::sqlite3_clear_bindings(self.raw()) };
        ran
    }
}

/// One huge row must not pin its memory for the rest of the result.
const MOST_KEPT_BYTES: usize = 1 << 20;

/// Copies of some rows, for another thread.
#[derive(Default)]
pub(super) struct CopiedRows {
    values: Vec<RawValue>,
    /// Those of each text and blob in turn.
    bytes: Vec<u8>,
}

impl CopiedRows {
    /// Adds the current row.
    #[inline]
    pub fn push(&mut self, statement: &Statement<'_>, width: usize) -> Result<(), Failed> {
        let start = self.values.len();
        statement.read_row(width, &mut self.values)?;
        for raw in self.values[start..].iter().filter(|raw| raw.length > 0) {
            // SAFETY: the row is still current.
            self.bytes.extend_from_slice(unsafe { raw.bytes() });
        }
        Ok(())
    }

    #[inline]
    pub fn size(&self) -> usize {
        self.bytes.len() + size_of_val(&self.values[..])
    }

    /// Gives each row to `take`, and forgets them.
    #[inline]
    pub fn drain(
        &mut self,
        width: usize,
        mut take: impl FnMut(&[Value<'_>]) -> Result<(), Failed>,
    ) -> Result<(), Failed> {
        let mut bytes = &self.bytes[..];
        let mut row = vec![Value::Null; width];
        for values in self.values.chunks_exact(width) {
            for (value, raw) in row.iter_mut().zip(values) {
                *value = raw.value(|| bytes.split_off(..raw.length as usize).unwrap_or_default());
            }
            take(&row)?;
        }
        self.values.clear();
        self.bytes.clear();
        self.bytes.shrink_to(MOST_KEPT_BYTES);
        Ok(())
    }
}
