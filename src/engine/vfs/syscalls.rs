//! What happens when SQLite's Unix VFS opens or removes a file. An open is checked during an
//! `ATTACH`, and on a confined thread both go through the root's handle.

use std::ffi::{c_char, c_void};
use std::fs::{self, File};
use std::io;
use std::path::Path;
use std::sync::{Arc, Once, OnceLock};

use cap_std::fs::Metadata;
use rusqlite::ffi;

use super::{CONFINED, attaching};
use crate::engine::bytes_at;
use crate::guard::{Guard, Root};
use crate::os::syscalls::{FileCalls, OpenCall, replacements};
use crate::os::{is_open_in_sqlite, path_of, reuse_parked};

/// Must run before SQLite opens its first file.
pub(in crate::engine) fn install() {
    static INSTALLED: Once = Once::new();
    // SAFETY: a VFS that is found lives for ever, and none of our connections uses it yet. Each
    // call has the type that belongs to its name.
    INSTALLED.call_once(|| unsafe {
        let unix = ffi::sqlite3_vfs_find(c"unix".as_ptr());
        let Some(set) = unix.as_ref().and_then(|unix| unix.xSetSystemCall) else {
            return;
        };
        for (name, call) in replacements::<Checked>() {
            set(unix, name.as_ptr(), Some(call));
        }
        DL_OPEN.get_or_init(|| (*unix).xDlOpen);
        (*unix).xDlOpen = Some(open_library);
    });
}

type DlOpen = unsafe extern "C" fn(*mut ffi::sqlite3_vfs, *const c_char) -> *mut c_void;

static DL_OPEN: OnceLock<Option<DlOpen>> = OnceLock::new();

/// Refuses an open database, since the system's loader would close it and release its locks.
unsafe extern "C" fn open_library(vfs: *mut ffi::sqlite3_vfs, name: *const c_char) -> *mut c_void {
    // SAFETY: SQLite passes a C string, or null.
    let file = path_of(unsafe { bytes_at(name) }.unwrap_or_default()).metadata();
    let is_database = file.is_ok_and(|file| is_open_in_sqlite(&Metadata::from_just_metadata(file)));
    match DL_OPEN.get() {
        // SAFETY: the arguments go on as they came.
        Some(Some(open)) if !is_database => unsafe { open(vfs, name) },
        _ => std::ptr::null_mut(),
    }
}

struct Checked;

impl FileCalls for Checked {
    fn open(call: &OpenCall<'_>) -> io::Result<File> {
        let is_seed = call.path == Path::new("/dev/urandom") && !call.writes;
        let guard = confined().filter(|_| !is_seed);
        let Some((guard, root)) = guard.as_deref().and_then(|it| Some((it, it.root()?))) else {
            let find = || fs::symlink_metadata(call.path).map(Metadata::from_just_metadata);
            return open_admitted(call, find, call.original);
        };
        // `O_TMPFILE` names only a folder, and comes without `O_CREAT`.
        if call.is_exclusive && (!call.creates || has_temporary_name(call.path)) {
            return tempfile::tempfile_in(root.path());
        }
        inside(guard, root, call.path, |path| {
            let open = || Ok(root.handle().open_with(path, &call.options)?.into_std());
            open_admitted(call, || root.handle().symlink_metadata(path), open)
        })
    }

    fn unlink(path: &Path) -> io::Result<()> {
        let guard = confined();
        match guard.as_deref().and_then(|it| Some((it, it.root()?))) {
            None => fs::remove_file(path),
            Some((_, root)) if has_temporary_name(path) && root.confine(path).is_err() => Ok(()),
            Some((guard, root)) => {
                inside(guard, root, path, |path| root.handle().remove_file(path))
            }
        }
    }
}

fn confined() -> Option<Arc<Guard>> {
    CONFINED.try_with(|guard| guard.borrow().clone()).ok()?
}

/// SQLite gives its temporary files such names, in the system's folder, and unlinks them at once.
fn has_temporary_name(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default();
    name.as_encoded_bytes().starts_with(b"etilqs_")
}

fn open_admitted(
    call: &OpenCall<'_>,
    find: impl FnOnce() -> io::Result<Metadata>,
    open: impl FnOnce() -> io::Result<File>,
) -> io::Result<File> {
    if call.is_exclusive {
        return open();
    }
    if !attaching::admits(call.path, call.creates) {
        return Err(io::ErrorKind::PermissionDenied.into());
    }
    reuse_parked(find, call.writes).map_or_else(open, Ok)
}

/// Runs `act` with `path` as the root's handle wants it.
fn inside<T>(
    guard: &Guard,
    root: &Root,
    path: &Path,
    act: impl FnOnce(&Path) -> io::Result<T>,
) -> io::Result<T> {
    let real = root.confine(path);
    let real = real.inspect_err(|refusal| guard.raise(refusal.clone()))?;
    // SQLite has resolved the links in a database's path. One that is left is the name of a
    // journal or WAL, which it never follows.
    if path.is_symlink() {
        return Err(io::ErrorKind::PermissionDenied.into());
    }
    act(root.relative(&real))
}
