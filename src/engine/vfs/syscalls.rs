//! The Unix VFS's `open` and `unlink`: screened during an `ATTACH`, and made through the root's
//! handle on a confined thread.

use std::ffi::{c_char, c_int};
use std::io;
use std::os::fd::IntoRawFd;
use std::path::Path;
use std::sync::{Arc, Once};

use cap_std::fs::{Dir, OpenOptions, OpenOptionsExt};
use rusqlite::ffi;

use super::{CONFINED, attaching};
use crate::engine::bytes_at;
use crate::guard::Guard;
use crate::os::path_of;

pub(super) fn install() {
    type Open = unsafe extern "C" fn(*const c_char, c_int, c_int) -> c_int;
    type Unlink = unsafe extern "C" fn(*const c_char) -> c_int;
    type Any = unsafe extern "C" fn();
    static INSTALLED: Once = Once::new();
    // SAFETY: the engine casts each pointer back to the type that it has here.
    INSTALLED.call_once(|| unsafe {
        let unix = ffi::sqlite3_vfs_find(c"unix".as_ptr());
        if let Some(set) = unix.as_ref().and_then(|unix| unix.xSetSystemCall) {
            set(
                unix,
                c"open".as_ptr(),
                Some(std::mem::transmute::<Open, Any>(open)),
            );
            set(
                unix,
                c"unlink".as_ptr(),
                Some(std::mem::transmute::<Unlink, Any>(unlink)),
            );
        }
    });
}

fn confined() -> Option<Arc<Guard>> {
    CONFINED
        .try_with(|guard| guard.borrow().clone())
        .ok()
        .flatten()
}

/// The engine names its temporary files so, in the system's folder, and unlinks them at once.
fn is_temporary(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default();
    name.as_encoded_bytes().starts_with(b"etilqs_")
}

unsafe extern "C" fn open(name: *const c_char, flags: c_int, mode: c_int) -> c_int {
    // SAFETY: the engine passes a C string.
    let path = path_of(unsafe { bytes_at(name) }.unwrap_or_default());
    let is_seed = path == Path::new("/dev/urandom") && flags & libc::O_ACCMODE == libc::O_RDONLY;
    let screened = || match attaching::admits(&path, flags & libc::O_CREAT != 0) {
        true => Ok(()),
        false => Err(io::Error::from(io::ErrorKind::PermissionDenied)),
    };
    let Some(guard) = confined().filter(|_| !is_seed) else {
        if let Err(refusal) = screened() {
            return system_result(Err(refusal));
        }
        // SAFETY: the engine's own arguments.
        return unsafe { libc::open(name, flags, mode) };
    };
    if flags & libc::O_EXCL != 0 && is_temporary(&path) {
        let file = crate::files::temporary(&guard).map_err(io::Error::from);
        return system_result(file.map(IntoRawFd::into_raw_fd));
    }
    let mut options = OpenOptions::new();
    options
        .read(true)
        .write(flags & libc::O_ACCMODE != libc::O_RDONLY)
        .custom_flags(flags & (libc::O_CREAT | libc::O_EXCL))
        .mode(mode as u32);
    system_result(inside(&guard, &path, |root, path| {
        screened()?;
        Ok(root.open_with(path, &options)?.into_std().into_raw_fd())
    }))
}

unsafe extern "C" fn unlink(name: *const c_char) -> c_int {
    // SAFETY: the engine passes a C string.
    let path = path_of(unsafe { bytes_at(name) }.unwrap_or_default());
    match confined() {
        // SAFETY: the engine's own argument.
        None => unsafe { libc::unlink(name) },
        Some(guard) if is_temporary(&path) && guard.confine(&path).is_err() => 0,
        Some(guard) => system_result(inside(&guard, &path, |root, path| {
            root.remove_file(path).map(|()| 0)
        })),
    }
}

/// The engine has resolved the links in a database's path. One that is left is the name of a
/// log, which it never follows.
fn inside(
    guard: &Guard,
    path: &Path,
    act: impl FnOnce(&Dir, &Path) -> io::Result<c_int>,
) -> io::Result<c_int> {
    let root = guard.root().ok_or(io::ErrorKind::PermissionDenied)?;
    let real = root
        .confine(path)
        .inspect_err(|refusal| guard.raise(refusal.clone()))?;
    if path.is_symlink() {
        return Err(io::Error::from_raw_os_error(libc::ELOOP));
    }
    act(root.handle(), root.relative(&real))
}

fn system_result(result: io::Result<c_int>) -> c_int {
    result.unwrap_or_else(|error| {
        errno::set_errno(errno::Errno(error.raw_os_error().unwrap_or(libc::EACCES)));
        -1
    })
}
