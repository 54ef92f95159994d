//! SQLite's callbacks for one scan of a [`VirtualTable`].
//!
//! SQLite passes each callback the cursor that `on_open` made for the same `T`, while it and
//! its table are live, and from one thread at a time. Every `unsafe` block relies on that.

use std::ffi::{c_char, c_int};

use rusqlite::ffi;

use super::module::with_table;
use super::{Argument, Cursor, VirtualTable, free_box};

#[repr(C)]
struct Scan<T: VirtualTable> {
    base: ffi::sqlite3_vtab_cursor,
    /// `None` at the end.
    rows: Option<T::Cursor>,
}

pub(super) fn install<T: VirtualTable>(module: &mut ffi::sqlite3_module) {
    module.xOpen = Some(on_open::<T>);
    module.xClose = Some(on_close::<T>);
    module.xFilter = Some(on_filter::<T>);
    module.xNext = Some(on_next::<T>);
    module.xEof = Some(on_eof::<T>);
    module.xColumn = Some(on_column::<T>);
    module.xRowid = Some(on_rowid::<T>);
}

unsafe extern "C" fn on_open<T: VirtualTable>(
    table: *mut ffi::sqlite3_vtab,
    cursor: *mut *mut ffi::sqlite3_vtab_cursor,
) -> c_int {
    let opened = Scan::<T> {
        base: ffi::sqlite3_vtab_cursor { pVtab: table },
        rows: None,
    };
    // SAFETY: SQLite gives a place for the pointer.
    unsafe { *cursor = Box::into_raw(Box::new(opened)).cast() };
    ffi::SQLITE_OK
}

unsafe extern "C" fn on_close<T: VirtualTable>(cursor: *mut ffi::sqlite3_vtab_cursor) -> c_int {
    // SAFETY: see the module. This is the cursor's last use.
    unsafe { free_box::<Scan<T>>(cursor.cast()) };
    ffi::SQLITE_OK
}

unsafe extern "C" fn on_filter<T: VirtualTable>(
    cursor: *mut ffi::sqlite3_vtab_cursor,
    plan: c_int,
    _: *const c_char,
    count: c_int,
    values: *mut *mut ffi::sqlite3_value,
) -> c_int {
    // SAFETY: see the module. The values live through this call.
    unsafe {
        let Scan { base, rows } = &mut *cursor.cast::<Scan<T>>();
        *rows = None;
        with_table::<T>(base.pVtab, |table, binding| {
            binding.permit()?;
            let mut scan = table.scan(&binding.host, plan, Argument::list(count, values))?;
            *rows = scan.advance(&binding.host)?.then_some(scan);
            Ok(())
        })
    }
}

unsafe extern "C" fn on_next<T: VirtualTable>(cursor: *mut ffi::sqlite3_vtab_cursor) -> c_int {
    // SAFETY: see the module.
    unsafe {
        let Scan { base, rows } = &mut *cursor.cast::<Scan<T>>();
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

unsafe extern "C" fn on_eof<T: VirtualTable>(cursor: *mut ffi::sqlite3_vtab_cursor) -> c_int {
    // SAFETY: see the module.
    unsafe { (*cursor.cast::<Scan<T>>()).rows.is_none().into() }
}

unsafe extern "C" fn on_column<T: VirtualTable>(
    cursor: *mut ffi::sqlite3_vtab_cursor,
    context: *mut ffi::sqlite3_context,
    column: c_int,
) -> c_int {
    let column = column as usize;
    // SAFETY: see the module. The context is that of this call.
    unsafe {
        if T::Cursor::is_optional_in_update(column) && ffi::sqlite3_vtab_nochange(context) != 0 {
            return ffi::SQLITE_OK;
        }
        let Scan { base, rows } = &mut *cursor.cast::<Scan<T>>();
        with_table::<T>(base.pVtab, |_, binding| {
            if let Some(rows) = rows {
                rows.column(&binding.host, column)?.deliver(context, &[]);
            }
            Ok(())
        })
    }
}

unsafe extern "C" fn on_rowid<T: VirtualTable>(
    cursor: *mut ffi::sqlite3_vtab_cursor,
    rowid: *mut i64,
) -> c_int {
    // SAFETY: see the module. SQLite gives a place for the number.
    unsafe {
        let Scan { base, rows } = &*cursor.cast::<Scan<T>>();
        with_table::<T>(base.pVtab, |_, _| {
            *rowid = rows.as_ref().map_or(0, Cursor::rowid);
            Ok(())
        })
    }
}
