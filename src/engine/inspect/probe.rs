//! Tables without rows that note what the planner asks of them. They are how `.expert` learns
//! which columns a query compares and sorts by.

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::sync::{Arc, Mutex};
use std::{mem, ptr, slice};

use rusqlite::ffi;

use super::{Sketch, Storage, TableShape, bytes_at, c_string};
use crate::error::Failed;
use crate::os::lock;
use crate::sql::{quote_name, sql};

/// A column, as a comparison or an ordering uses it.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Term {
    pub column: usize,
    pub collation: Vec<u8>,
    pub descending: bool,
}

/// One way of reading a table that the planner considered.
#[derive(Debug, Default)]
pub(crate) struct Scan {
    /// The position of the table among those given to `Probe::add_table`.
    pub table: usize,
    pub equal: Vec<Term>,
    pub range: Vec<Term>,
    pub order: Vec<Term>,
}

struct Model {
    declaration: CString,
    collations: Vec<Vec<u8>>,
}

#[derive(Default)]
struct Notes {
    models: Mutex<Vec<Model>>,
    scans: Mutex<Vec<Scan>>,
}

/// A sketch whose tables take notes. Statements are compiled against it and never run.
pub(crate) struct Probe {
    pub sketch: Sketch,
    /// The module points here, so this is dropped after the connection.
    notes: Arc<Notes>,
}

#[repr(C)]
struct Table {
    base: ffi::sqlite3_vtab,
    notes: *const Notes,
    number: usize,
}

static MODULE: ffi::sqlite3_module = ffi::sqlite3_module {
    xCreate: Some(connect),
    xConnect: Some(connect),
    xBestIndex: Some(best_index),
    xDisconnect: Some(disconnect),
    xDestroy: Some(disconnect),
    xOpen: Some(refuse_to_read),
    xUpdate: Some(refuse_to_write),
    // SAFETY: the rest are a version and optional functions, for which zero is valid.
    ..unsafe { mem::zeroed() }
};

impl Probe {
    pub fn new(sketch: Sketch) -> Result<Self, Failed> {
        let notes = Arc::new(Notes::default());
        let data = Arc::as_ptr(&notes).cast_mut().cast();
        let database = sketch.database();
        // SAFETY: the module is static, and `notes` outlives the connection.
        let code = unsafe {
            ffi::sqlite3_create_module_v2(database.handle(), c"probe".as_ptr(), &MODULE, data, None)
        };
        database.check(code)?;
        Ok(Self { sketch, notes })
    }

    pub fn add_table(&self, name: &[u8], shape: &TableShape) -> Result<(), Failed> {
        let mut columns = Vec::new();
        for column in &shape.columns {
            self.sketch.assume_collation(&column.collation)?;
            let hidden = if column.storage == Storage::Plain {
                ""
            } else {
                " HIDDEN"
            };
            let (name, collation) = (quote_name(&column.name), quote_name(&column.collation));
            let not_null = if column.not_null { " NOT NULL" } else { "" };
            columns.push(sql!(name, hidden, not_null, " COLLATE ", collation));
        }
        let model = Model {
            declaration: c_string(sql!("CREATE TABLE x(", columns.join(&b','), ")"))?,
            collations: shape
                .columns
                .iter()
                .map(|it| it.collation.clone())
                .collect(),
        };
        let number = lock(&self.notes.models).len();
        lock(&self.notes.models).push(model);
        let module = format!(" USING probe({number})");
        self.sketch
            .define(&sql!("CREATE VIRTUAL TABLE ", quote_name(name), module))
    }

    /// The scans noted since the last call.
    pub fn take_scans(&self) -> Vec<Scan> {
        mem::take(&mut lock(&self.notes.scans))
    }
}

unsafe extern "C" fn connect(
    connection: *mut ffi::sqlite3,
    notes: *mut c_void,
    count: c_int,
    arguments: *const *const c_char,
    out: *mut *mut ffi::sqlite3_vtab,
    _error: *mut *mut c_char,
) -> c_int {
    // SAFETY: `notes` is what `Probe::new` gave, and the engine passes `count` C strings.
    let (notes, arguments) = unsafe {
        (
            &*notes.cast::<Notes>(),
            slice::from_raw_parts(arguments, count as usize),
        )
    };
    // SAFETY: as above.
    let number = arguments
        .get(3)
        .map(|&text| unsafe { CStr::from_ptr(text) });
    let number = number.and_then(|text| text.to_str().ok()?.parse::<usize>().ok());
    let models = lock(&notes.models);
    let Some((number, model)) = number.and_then(|at| Some((at, models.get(at)?))) else {
        return ffi::SQLITE_ERROR;
    };
    // SAFETY: this is inside `xConnect`. The table is freed in `disconnect`.
    unsafe {
        let code = ffi::sqlite3_declare_vtab(connection, model.declaration.as_ptr());
        if code == ffi::SQLITE_OK {
            ffi::sqlite3_vtab_config(connection, ffi::SQLITE_VTAB_INNOCUOUS);
            let base = mem::zeroed();
            *out = Box::into_raw(Box::new(Table {
                base,
                notes: ptr::from_ref(notes),
                number,
            }))
            .cast();
        }
        code
    }
}

unsafe extern "C" fn disconnect(table: *mut ffi::sqlite3_vtab) -> c_int {
    // SAFETY: `connect` made this box, and the engine lets go of it once.
    drop(unsafe { Box::from_raw(table.cast::<Table>()) });
    ffi::SQLITE_OK
}

unsafe extern "C" fn best_index(
    table: *mut ffi::sqlite3_vtab,
    info: *mut ffi::sqlite3_index_info,
) -> c_int {
    // SAFETY: `connect` made the table, and the engine's arrays have the lengths that it states.
    unsafe {
        let table = &*table.cast::<Table>();
        let notes = &*table.notes;
        let mut scan = Scan {
            table: table.number,
            ..Scan::default()
        };
        let mut used = 0;
        for index in 0..(*info).nConstraint {
            let constraint = &*(*info).aConstraint.add(index as usize);
            let terms = match c_int::from(constraint.op) {
                _ if constraint.usable == 0 => continue,
                ffi::SQLITE_INDEX_CONSTRAINT_EQ
                | ffi::SQLITE_INDEX_CONSTRAINT_IS
                | ffi::SQLITE_INDEX_CONSTRAINT_ISNULL => &mut scan.equal,
                ffi::SQLITE_INDEX_CONSTRAINT_GT
                | ffi::SQLITE_INDEX_CONSTRAINT_GE
                | ffi::SQLITE_INDEX_CONSTRAINT_LT
                | ffi::SQLITE_INDEX_CONSTRAINT_LE => &mut scan.range,
                _ => continue,
            };
            let Ok(column) = constraint.iColumn.try_into() else {
                continue;
            };
            let collation = bytes_at(ffi::sqlite3_vtab_collation(info, index))
                .unwrap_or_default()
                .to_vec();
            terms.push(Term {
                column,
                collation,
                descending: false,
            });
            // Claiming a join's term makes the planner ask again without it.
            used += 1;
            (*(*info).aConstraintUsage.add(index as usize)).argvIndex = used;
        }
        let models = lock(&notes.models);
        for index in 0..(*info).nOrderBy {
            let order = &*(*info).aOrderBy.add(index as usize);
            let Ok(column) = usize::try_from(order.iColumn) else {
                break;
            };
            let collation = models[table.number].collations[column].clone();
            scan.order.push(Term {
                column,
                collation,
                descending: order.desc != 0,
            });
        }
        (*info).estimatedCost = 1e6 / f64::from(used + 1);
        lock(&notes.scans).push(scan);
    }
    ffi::SQLITE_OK
}

extern "C" fn refuse_to_read(
    _: *mut ffi::sqlite3_vtab,
    _: *mut *mut ffi::sqlite3_vtab_cursor,
) -> c_int {
    ffi::SQLITE_ERROR
}

extern "C" fn refuse_to_write(
    _: *mut ffi::sqlite3_vtab,
    _: c_int,
    _: *mut *mut ffi::sqlite3_value,
    _: *mut i64,
) -> c_int {
    ffi::SQLITE_ERROR
}
