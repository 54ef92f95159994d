//! The engine's virtual-table callbacks, for any [`Table`].
//!
//! The engine passes each callback the table that `on_connect` made for the same `T`, while it is
//! live and from one thread at a time. Every `unsafe` block rests on that.

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::ptr;

use rusqlite::ffi;

use super::function::{OnRow, report};
use super::{
    Argument, Binding, Change, Conflict, Host, Plan, Table, Transaction, Trust, free_box, shielded,
};
use crate::error::Failed;

/// The code behind a virtual table.
#[derive(Clone, Copy)]
pub(crate) struct Module(fn(Binding) -> c_int);

impl Module {
    pub const fn of<T: Table>() -> Self {
        Self(register::<T>)
    }

    pub(super) fn register(self, binding: Binding) -> c_int {
        self.0(binding)
    }
}

struct Registered {
    callbacks: ffi::sqlite3_module,
    binding: Binding,
}

#[repr(C)]
struct Instance<T> {
    base: ffi::sqlite3_vtab,
    binding: Binding,
    table: T,
}

fn register<T: Table>(binding: Binding) -> c_int {
    let (database, name) = (binding.host.handle(), binding.extension.name.as_ptr());
    let data = Box::into_raw(Box::new(Registered {
        callbacks: callbacks::<T>(),
        binding,
    }));
    // SAFETY: the connection is open, and the engine frees `data` once, after its last table.
    unsafe {
        let overloaded = T::METHOD.map_or(ffi::SQLITE_OK, |method| {
            ffi::sqlite3_overload_function(database, method.as_ptr(), -1)
        });
        overloaded
            | ffi::sqlite3_create_module_v2(
                database,
                name,
                &raw const (*data).callbacks,
                data.cast(),
                Some(free_box::<Registered>),
            )
    }
}

fn callbacks<T: Table>() -> ffi::sqlite3_module {
    // SAFETY: a module is a version number and optional callbacks, for which zero means none.
    let mut module: ffi::sqlite3_module = unsafe { std::mem::zeroed() };
    module.iVersion = 2;
    module.xConnect = Some(on_connect::<T>);
    module.xBestIndex = Some(on_plan::<T>);
    module.xDisconnect = Some(on_disconnect::<T>);
    super::cursor::install::<T>(&mut module);
    module.xFindFunction = Some(on_find_method::<T>);
    if T::WRITABLE {
        // The very same pointer, which is what lets the module's own name be a table too.
        module.xCreate = module.xConnect;
        module.xDestroy = Some(on_destroy::<T>);
        module.xUpdate = Some(on_change::<T>);
        module.xBegin = Some(on_begin::<T>);
        module.xSync = Some(on_sync::<T>);
        module.xCommit = Some(on_end::<T>);
        module.xRollback = Some(on_end::<T>);
        module.xSavepoint = Some(on_savepoint::<T>);
        module.xRollbackTo = Some(on_roll_back_to::<T>);
    }
    module
}

/// Leaves a message where the engine will find and free it, and returns the code to go with it.
fn fail(host: &Host, failed: &Failed, message: &mut *mut c_char) -> c_int {
    let text = CString::new(failed.message_bytes()).unwrap_or_default();
    // SAFETY: `message` is null or the engine's own allocation, and the format takes one string.
    unsafe {
        ffi::sqlite3_free(message.cast());
        *message = ffi::sqlite3_mprintf(c"%s".as_ptr(), text.as_ptr());
    }
    host.result_code(failed)
}

/// Runs `work` on a table, and turns its failure into the engine's form.
///
/// # Safety
/// `table` must be a live `Instance<T>`.
#[inline]
pub(super) unsafe fn with_table<T: Table>(
    table: *mut ffi::sqlite3_vtab,
    work: impl FnOnce(&T, &Binding) -> Result<(), Failed>,
) -> c_int {
    let instance = table.cast::<Instance<T>>();
    // SAFETY: the caller's promise. The engine's part, `base`, is borrowed apart from ours.
    unsafe {
        let binding = &(*instance).binding;
        match shielded(|| work(&(*instance).table, binding)) {
            Ok(()) => ffi::SQLITE_OK,
            Err(failed) => fail(&binding.host, &failed, &mut (*table).zErrMsg),
        }
    }
}

unsafe extern "C" fn on_connect<T: Table>(
    database: *mut ffi::sqlite3,
    data: *mut c_void,
    count: c_int,
    words: *const *const c_char,
    table: *mut *mut ffi::sqlite3_vtab,
    message: *mut *mut c_char,
) -> c_int {
    // SAFETY: `data` is what `register` gave, and the words are the names of the module, the
    // schema and the table, then the arguments.
    unsafe {
        let binding = (*data.cast::<Registered>()).binding.clone();
        let words = std::slice::from_raw_parts(words, count as usize);
        let words: Vec<_> = words
            .iter()
            .map(|&word| CStr::from_ptr(word).to_bytes())
            .collect();
        let created = words.len() > 3 || !words[0].eq_ignore_ascii_case(words[2]);
        let connected = match shielded(|| T::connect(created.then(|| &words[3..]))) {
            Ok(connected) => connected,
            Err(failed) => return fail(&binding.host, &failed, &mut *message),
        };
        let code = ffi::sqlite3_declare_vtab(database, T::SCHEMA.as_ptr());
        if code == ffi::SQLITE_OK {
            let trust = match T::TRUST {
                Trust::Innocuous => ffi::SQLITE_VTAB_INNOCUOUS,
                Trust::DirectOnly => ffi::SQLITE_VTAB_DIRECTONLY,
            };
            ffi::sqlite3_vtab_config(database, trust);
            let instance = Instance {
                base: std::mem::zeroed(),
                binding,
                table: connected,
            };
            *table = Box::into_raw(Box::new(instance)).cast();
        }
        code
    }
}

unsafe extern "C" fn on_disconnect<T: Table>(table: *mut ffi::sqlite3_vtab) -> c_int {
    // SAFETY: see the module. This is the table's last use.
    unsafe { free_box::<Instance<T>>(table.cast()) };
    ffi::SQLITE_OK
}

unsafe extern "C" fn on_destroy<T: Table>(table: *mut ffi::sqlite3_vtab) -> c_int {
    // SAFETY: see the module. A dropped table hears of no commit, so it saves its changes now.
    unsafe {
        match on_sync::<T>(table) {
            ffi::SQLITE_OK => on_disconnect::<T>(table),
            code => code,
        }
    }
}

unsafe extern "C" fn on_plan<T: Table>(
    table: *mut ffi::sqlite3_vtab,
    info: *mut ffi::sqlite3_index_info,
) -> c_int {
    // SAFETY: see the module.
    unsafe {
        let mut plan = Plan::new(info);
        match with_table::<T>(table, |table, _| table.plan(&mut plan)) {
            ffi::SQLITE_OK if plan.is_rejected() => ffi::SQLITE_CONSTRAINT,
            code => code,
        }
    }
}

unsafe extern "C" fn on_change<T: Table>(
    table: *mut ffi::sqlite3_vtab,
    count: c_int,
    values: *mut *mut ffi::sqlite3_value,
    _: *mut i64,
) -> c_int {
    // SAFETY: see the module. The values are the old key, then the new key and the columns.
    unsafe {
        let values = Argument::list(count, values);
        with_table::<T>(table, |table, binding| {
            binding.admit()?;
            let on_conflict = match ffi::sqlite3_vtab_on_conflict(binding.host.handle()) {
                ffi::SQLITE_IGNORE => Conflict::Ignore,
                ffi::SQLITE_REPLACE => Conflict::Replace,
                _ => Conflict::Fail,
            };
            let key = values.first().copied().filter(|key| !key.is_null());
            table.change(
                &binding.host,
                Change {
                    key,
                    columns: values.get(2..).unwrap_or_default(),
                    on_conflict,
                },
            )
        })
    }
}

/// # Safety
/// `table` must be a live `Instance<T>`.
unsafe fn transact<T: Table>(table: *mut ffi::sqlite3_vtab, event: Transaction) -> c_int {
    // SAFETY: the caller's promise.
    unsafe {
        with_table::<T>(table, |table, binding| {
            if matches!(event, Transaction::Begin) {
                binding.admit()?;
            }
            table.transact(&binding.host, event)
        })
    }
}

unsafe extern "C" fn on_begin<T: Table>(table: *mut ffi::sqlite3_vtab) -> c_int {
    // SAFETY: see the module.
    unsafe { transact::<T>(table, Transaction::Begin) }
}

unsafe extern "C" fn on_sync<T: Table>(table: *mut ffi::sqlite3_vtab) -> c_int {
    // SAFETY: see the module.
    unsafe { transact::<T>(table, Transaction::Sync) }
}

unsafe extern "C" fn on_end<T: Table>(table: *mut ffi::sqlite3_vtab) -> c_int {
    // SAFETY: see the module.
    unsafe { transact::<T>(table, Transaction::End) }
}

unsafe extern "C" fn on_savepoint<T: Table>(table: *mut ffi::sqlite3_vtab, level: c_int) -> c_int {
    // SAFETY: see the module.
    unsafe { transact::<T>(table, Transaction::Savepoint(level.max(0) as usize)) }
}

unsafe extern "C" fn on_roll_back_to<T: Table>(
    table: *mut ffi::sqlite3_vtab,
    level: c_int,
) -> c_int {
    // SAFETY: see the module.
    unsafe { transact::<T>(table, Transaction::RollBackTo(level.try_into().ok())) }
}

unsafe extern "C" fn on_find_method<T: Table>(
    table: *mut ffi::sqlite3_vtab,
    _: c_int,
    name: *const c_char,
    function: *mut Option<OnRow>,
    data: *mut *mut c_void,
) -> c_int {
    // SAFETY: the name is a string, and the engine gives places for the other two.
    unsafe {
        let found = T::METHOD.is_some_and(|method| {
            method
                .to_bytes()
                .eq_ignore_ascii_case(CStr::from_ptr(name).to_bytes())
        });
        if found {
            ptr::write(function, Some(on_method::<T>));
            ptr::write(data, table.cast());
        }
        found.into()
    }
}

unsafe extern "C" fn on_method<T: Table>(
    context: *mut ffi::sqlite3_context,
    count: c_int,
    values: *mut *mut ffi::sqlite3_value,
) {
    // SAFETY: the data is the table that `on_find_method` gave, which the statement keeps alive.
    unsafe {
        let instance = ffi::sqlite3_user_data(context).cast::<Instance<T>>();
        match shielded(|| Ok((*instance).table.method(Argument::list(count, values)))) {
            Ok(reply) => reply.deliver(context),
            Err(failed) => report(context, &(*instance).binding.host, &failed),
        }
    }
}
