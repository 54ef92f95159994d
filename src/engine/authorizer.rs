//! The connection's one authorizer: the policy's hold on SQL. `.auth` and others observe it.

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;
use std::ffi::{c_char, c_int, c_void};
use std::path::PathBuf;

use rusqlite::ffi;

use super::hooks::Hooks;
use super::open::{Access, Open, check_attach_is_counted, confined_file_of};
use super::{ActionKind, TableUse, bytes_at, recovery};
use crate::error::{Failed, FailureKind};
use crate::guard::{Effects, Subject, resolve};

/// Something that a statement being compiled will do, in SQLite's terms.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Action<'a> {
    pub kind: ActionKind,
    /// Two details that depend on the kind, the schema, and the innermost trigger or view.
    pub details: [Option<&'a [u8]>; 4],
}

/// Sees each action that the policy allowed, and may still refuse it. It must not use the
/// connection.
pub(crate) type Authorizer = Box<dyn FnMut(&Action<'_>) -> Result<(), Failed> + Send>;

/// The engine's own functions that reach outside.
const ENGINE_FUNCTIONS: [(&str, Effects); 2] = [
    ("fts3_tokenizer", Effects::LOADS_CODE),
    ("load_extension", Effects::LOADS_CODE),
];

/// Pragmas that reach past the connection, or raise a limit, when they are given a value.
const PROCESS_PRAGMAS: [(&str, Effects); 6] = [
    ("data_store_directory", Effects::FILES),
    ("hard_heap_limit", Effects::WEAKENS_GUARDS),
    ("lock_proxy_file", Effects::FILES),
    ("soft_heap_limit", Effects::WEAKENS_GUARDS),
    ("temp_store_directory", Effects::FILES),
    ("threads", Effects::WEAKENS_GUARDS),
];

type FunctionEffects = fn(&[u8]) -> Effects;

#[derive(Default)]
pub(super) struct AuthorizerState {
    /// The connection runs the user's SQL, and not only ours.
    pub guarded: Cell<bool>,
    pub function_effects: Cell<Option<FunctionEffects>>,
    pub observer: RefCell<Option<Authorizer>>,
    /// Collects for `Database::noting_tables`.
    pub tables: RefCell<Option<BTreeSet<TableUse>>>,
    /// A `VACUUM` is running, which attaches its target by itself.
    pub vacuuming: Cell<bool>,
    /// A database or its page size may have changed since its size was last bounded.
    pub sizes_unbounded: Cell<bool>,
    /// Our own pragmas are running.
    pub housekeeping: Cell<bool>,
    /// Files handed to `Guard::protect`.
    pub protected: RefCell<Vec<PathBuf>>,
}

fn effects_in(table: &[(&str, Effects)], name: &[u8]) -> Effects {
    let entry = table
        .iter()
        .find(|entry| name.eq_ignore_ascii_case(entry.0.as_bytes()));
    entry.map_or(Effects::NONE, |entry| entry.1)
}

impl Hooks {
    pub fn install_authorizer(&self) {
        // SAFETY: the handle is open, and `self` outlives it.
        unsafe { ffi::sqlite3_set_authorizer(self.handle, Some(authorize), self.as_argument()) };
    }

    fn decide(&self, action: &Action<'_>) -> Result<(), Failed> {
        if self.authorizer.housekeeping.get() {
            return Ok(());
        }
        match (action.kind, action.details) {
            (ActionKind::Attach, [name, ..]) if self.authorizer.guarded.get() => {
                self.attach(name)?
            }
            (ActionKind::Function, [_, Some(name), ..]) => self.function(name)?,
            (ActionKind::Pragma, [Some(name), value, ..]) => self.pragma(name, value)?,
            _ => {}
        }
        if let Some(tables) = &mut *self.authorizer.tables.borrow_mut() {
            tables.extend(TableUse::of(action));
        }
        match self.authorizer.observer.try_borrow_mut().as_deref_mut() {
            Ok(Some(observer)) => observer(action),
            _ => Ok(()),
        }
    }

    /// A computed name arrives as `None`, and is left to the check made when the file is opened.
    fn attach(&self, name: Option<&[u8]>) -> Result<(), Failed> {
        let guard = &self.guard;
        self.authorizer.sizes_unbounded.set(true);
        let vacuuming = self.authorizer.vacuuming.get();
        if vacuuming && name == Some(b"") {
            return Ok(());
        }
        guard.permit(Effects::FILES, Subject::Action("run ATTACH"))?;
        if vacuuming {
            guard.permit(Effects::WRITES_DATABASE, Subject::Action("run VACUUM INTO"))?;
        }
        let file = name.map(|name| confined_file_of(guard, name)).transpose()?;
        check_attach_is_counted(guard, name)?;
        let Some(name) = name else { return Ok(()) };
        match file.flatten() {
            // On Unix the logs are looked at when the file is opened.
            Some(file) if !crate::os::syscalls::CAN_REPLACE => {
                let will_create =
                    !guard.is_readonly() && Open::named(name, Access::Create).creates();
                recovery::check_attached(&file, will_create, true)
            }
            _ => Ok(()),
        }
    }

    fn function(&self, name: &[u8]) -> Result<(), Failed> {
        if !self.guard.is_safe() && self.guard.root().is_none() {
            return Ok(());
        }
        let added = self.authorizer.function_effects.get();
        let added = added.map_or(Effects::NONE, |effects_of| effects_of(name));
        let effects = added | effects_in(&ENGINE_FUNCTIONS, name);
        let name = String::from_utf8_lossy(name);
        self.guard.permit(effects, Subject::Function(&name))
    }

    fn pragma(&self, name: &[u8], value: Option<&[u8]>) -> Result<(), Failed> {
        let is = |pragma: &str| name.eq_ignore_ascii_case(pragma.as_bytes());
        if is("busy_timeout") {
            self.lend_busy_handler(value.map(leading_integer));
        }
        let Some(value) = value else { return Ok(()) };
        super::encryption::refuse_key(name, value)?;
        self.authorizer.sizes_unbounded.set(true);
        let effects = effects_in(&PROCESS_PRAGMAS, name);
        let action = format!("set PRAGMA {}", String::from_utf8_lossy(name));
        self.guard.permit(effects, Subject::Action(&action))?;
        if effects == Effects::FILES && !value.is_empty() {
            self.guard.confine(&crate::os::path_of(value))?;
        }
        if is("max_page_count") && self.guard.database_budget().is_some() {
            let message = format!("cannot {action} under a database size budget (-max-db-size)");
            return Err(Failed::new(FailureKind::Budget, message));
        }
        Ok(())
    }

    /// Makes `files` the ones that no output may overwrite on this connection's behalf.
    pub fn protect(&self, files: impl Iterator<Item = PathBuf>) {
        let files: Vec<_> = files.map(|file| resolve(&file).unwrap_or(file)).collect();
        files.iter().for_each(|file| self.guard.protect(file));
        for file in self.authorizer.protected.replace(files) {
            self.guard.unprotect(&file);
        }
    }
}

/// A pragma's value as the engine reads it: the 32-bit integer that it starts with, or 0.
fn leading_integer(text: &[u8]) -> c_int {
    let text = String::from_utf8_lossy(text).to_ascii_lowercase();
    let (digits, radix) = text
        .strip_prefix("0x")
        .map_or((&*text, 10), |hex| (hex, 16));
    let end = digits.find(|c: char| !c.is_digit(radix) && c != '+');
    c_int::from_str_radix(&digits[..end.unwrap_or(digits.len())], radix).unwrap_or(0)
}

extern "C" fn authorize(
    hooks: *mut c_void,
    code: c_int,
    first: *const c_char,
    second: *const c_char,
    schema: *const c_char,
    within: *const c_char,
) -> c_int {
    // SAFETY: the argument is the `Hooks` that installed this callback.
    let hooks = unsafe { &*hooks.cast::<Hooks>() };
    let kind = ActionKind::from_code(code);
    let screened = matches!(
        kind,
        ActionKind::Attach | ActionKind::Function | ActionKind::Pragma
    );
    if !screened
        && hooks.authorizer.tables.borrow().is_none()
        && hooks
            .authorizer
            .observer
            .try_borrow()
            .is_ok_and(|observer| observer.is_none())
    {
        return ffi::SQLITE_OK;
    }
    // SAFETY: each is null or a C string for the length of this call.
    let details = [first, second, schema, within].map(|text| unsafe { bytes_at(text) });
    match hooks.decide(&Action { kind, details }) {
        Ok(()) => ffi::SQLITE_OK,
        Err(refusal) => {
            hooks.guard.raise(refusal);
            ffi::SQLITE_DENY
        }
    }
}
