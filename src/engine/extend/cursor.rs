//! The engine's callbacks for one scan of a [`Table`].
//!
//! The engine passes each callback the cursor that `on_open` made for the same `T`, while it and
//! its table are live, and from one thread at a time. Every `unsafe` block rests on that.

use std::ffi::{c_char, c_int};

use rusqlite::ffi;

use super::module::with_table;
use super::{Argument, Rows, Table, free_box};

#[repr(C)]
struct Cursor<T: Table> {
    base: ffi::sqlite3_vtab_cursor,
    /// `None` at the end.
    rows: Option<T::Rows>,
}

pub(super) fn install<T: Table>(module: &mut ffi::sqlite3_module) {
    module.xOpen = Some(on_open::<T>);
    module.xClose = Some(on_close::<T>);
    module.xFilter = Some(on_filter::<T>);
    module.xNext = Some(on_next::<T>);
    module.xEof = Some(on_eof::<T>);
    module.xColumn = Some(on_column::<T>);
    module.xRowid = Some(on_rowid::<T>);
}

unsafe extern "C" fn on_open<T: Table>(
    table: *mut ffi::sqlite3_vtab,
    cursor: *mut *mut ffi::sqlite3_vtab_cursor,
) -> c_int {
    let opened = Cursor::<T> {
        base: ffi::sqlite3_vtab_cursor { pVtab: table },
        rows: None,
    };
    // SAFETY: the engine gives a place for the pointer.
    unsafe { *cursor = Box::into_raw(Box::new(opened)).cast() };
    ffi::SQLITE_OK
}

unsafe extern "C" fn on_close<T: Table>(cursor: *mut ffi::sqlite3_vtab_cursor) -> c_int {
    // SAFETY: see the module. This is the cursor's last use.
    unsafe { free_box::<Cursor<T>>(cursor.cast()) };
    ffi::SQLITE_OK
}

unsafe extern "C" fn on_filter<T: Table>(
    cursor: *mut ffi::sqlite3_vtab_cursor,
    plan: c_int,
    _: *const c_char,
    count: c_int,
    values: *mut *mut ffi::sqlite3_value,
) -> c_int {
    // SAFETY: see the module. The values live through this call.
    unsafe {
        let Cursor { base, rows } = &mut *cursor.cast::<Cursor<T>>();
        *rows = None;
        with_table::<T>(base.pVtab, |table, binding| {
            binding.admit()?;
            let mut scan = table.scan(&binding.host, plan, Argument::list(count, values))?;
            *rows = scan.advance(&binding.host)?.then_some(scan);
            Ok(())
        })
    }
}

unsafe extern "C" fn on_next<T: Table>(cursor: *mut ffi::sqlite3_vtab_cursor) -> c_int {
    // SAFETY: see the module.
    unsafe {
        let Cursor { base, rows } = &mut *cursor.cast::<Cursor<T>>();
        with_table::<T>(base.pVtab, |_, binding| {
            if let Some(scan) = rows
                && !scan.advance(&binding.host)?
            {
                *rows = None;
            }
            Ok(())
        })
    }
}

unsafe extern "C" fn on_eof<T: Table>(cursor: *mut ffi::sqlite3_vtab_cursor) -> c_int {
    // SAFETY: see the module.
    unsafe { (*cursor.cast::<Cursor<T>>()).rows.is_none().into() }
}

unsafe extern "C" fn on_column<T: Table>(
    cursor: *mut ffi::sqlite3_vtab_cursor,
    context: *mut ffi::sqlite3_context,
    column: c_int,
) -> c_int {
    let column = column as usize;
    // SAFETY: see the module. The context is that of this call.
    unsafe {
        if T::Rows::is_optional_in_update(column) && ffi::sqlite3_vtab_nochange(context) != 0 {
            return ffi::SQLITE_OK;
        }
        let Cursor { base, rows } = &mut *cursor.cast::<Cursor<T>>();
        with_table::<T>(base.pVtab, |_, binding| {
            if let Some(rows) = rows {
                rows.column(&binding.host, column)?.deliver(context);
            }
            Ok(())
        })
    }
}

unsafe extern "C" fn on_rowid<T: Table>(
    cursor: *mut ffi::sqlite3_vtab_cursor,
    rowid: *mut i64,
) -> c_int {
    // SAFETY: see the module. The engine gives a place for the number.
    unsafe {
        let Cursor { base, rows } = &*cursor.cast::<Cursor<T>>();
        with_table::<T>(base.pVtab, |_, _| {
            *rowid = rows.as_ref().map_or(0, Rows::rowid);
            Ok(())
        })
    }
}
