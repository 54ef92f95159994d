//! The root's hold on the engine's own files: databases, journals, logs and temporary files.
//!
//! A shim over the chosen VFS checks each name. A URI's `vfs=` and the `-shm` file go around any
//! shim, so on Unix the engine's `open` system call is also replaced, for as long as a confined
//! connection is at work on the thread.

#[cfg(unix)]
mod syscalls;

use std::cell::RefCell;
use std::ffi::{CStr, CString, c_char, c_int};
use std::sync::Arc;

use rusqlite::ffi;

use super::{bytes_at, c_string};
use crate::error::{Failed, FailureKind};
use crate::guard::Guard;
use crate::os::{bytes_of, path_of};

thread_local! {
    static CONFINED: RefCell<Option<Arc<Guard>>> = const { RefCell::new(None) };
}

/// Holds the engine's work on this thread to a root until dropped.
pub(super) struct Confinement(Option<Arc<Guard>>);

#[inline]
pub(super) fn enter(guard: &Arc<Guard>) -> Option<Confinement> {
    guard.root()?;
    Some(Confinement(CONFINED.replace(Some(Arc::clone(guard)))))
}

impl Drop for Confinement {
    fn drop(&mut self) {
        CONFINED.set(self.0.take());
    }
}

/// A registered VFS that lives as long as one connection.
#[repr(C)]
pub(super) struct Shim {
    /// First, so that the engine's pointer to it is a pointer to the shim. The engine links it
    /// into a list, hence the cell.
    vfs: std::cell::UnsafeCell<ffi::sqlite3_vfs>,
    base: *mut ffi::sqlite3_vfs,
    guard: Arc<Guard>,
    name: CString,
}

// SAFETY: a VFS is thread-safe, and the engine changes its list only under its own lock.
unsafe impl Send for Shim {}

impl Shim {
    /// A shim over the named or default VFS, if `guard` has a root.
    pub fn over(guard: &Arc<Guard>, base: Option<&str>) -> Result<Option<Box<Self>>, Failed> {
        if guard.root().is_none() {
            return Ok(None);
        }
        #[cfg(unix)]
        syscalls::install();
        let base_name = base.map(c_string).transpose()?;
        let base_name = base_name.as_deref().map_or(std::ptr::null(), CStr::as_ptr);
        // SAFETY: the name is null or a C string. A VFS that we find is never unregistered,
        // and the shim keeps its address until `drop` unregisters it.
        unsafe {
            let found = ffi::sqlite3_vfs_find(base_name);
            if found.is_null() {
                let message = format!("no such vfs: {}", base.unwrap_or_default());
                return Err(Failed::new(FailureKind::Usage, message));
            }
            let mut shim = Box::new(Self {
                vfs: found.read().into(),
                base: found,
                guard: Arc::clone(guard),
                name: CString::default(),
            });
            shim.name = c_string(format!("litesh-root-{shim:p}"))?;
            let vfs = shim.vfs.get_mut();
            vfs.zName = shim.name.as_ptr();
            vfs.xOpen = Some(open);
            vfs.xDelete = Some(delete);
            vfs.xAccess = Some(access);
            vfs.xFullPathname = Some(full_pathname);
            ffi::sqlite3_vfs_register(shim.vfs.get(), 0);
            Ok(Some(shim))
        }
    }

    pub fn name(&self) -> &CStr {
        &self.name
    }

    /// # Safety
    /// `name` is null or a C string.
    unsafe fn confine(&self, name: *const c_char) -> Result<CString, Failed> {
        // SAFETY: the caller's promise.
        let name = unsafe { bytes_at(name) }.unwrap_or_default();
        c_string(bytes_of(&self.guard.confine(&path_of(name))?))
    }

    fn refuse(&self, refusal: Failed) -> c_int {
        self.guard.raise(refusal);
        ffi::SQLITE_CANTOPEN
    }
}

impl Drop for Shim {
    fn drop(&mut self) {
        // SAFETY: the one connection that used it has closed.
        unsafe { ffi::sqlite3_vfs_unregister(self.vfs.get()) };
    }
}

unsafe extern "C" fn open(
    vfs: *mut ffi::sqlite3_vfs,
    name: *const c_char,
    file: *mut ffi::sqlite3_file,
    flags: c_int,
    opened_flags: *mut c_int,
) -> c_int {
    // SAFETY: `vfs` is a shim, and the other arguments go to its base as they came.
    unsafe {
        let shim = &*vfs.cast::<Shim>();
        (*file).pMethods = std::ptr::null();
        if let Err(refusal) = shim.confine(name) {
            return shim.refuse(refusal);
        }
        let _confined = enter(&shim.guard);
        let open = (*shim.base).xOpen;
        open.map_or(ffi::SQLITE_CANTOPEN, |open| {
            open(shim.base, name, file, flags, opened_flags)
        })
    }
}

unsafe extern "C" fn delete(vfs: *mut ffi::sqlite3_vfs, name: *const c_char, sync: c_int) -> c_int {
    // SAFETY: `vfs` is a shim, and the other arguments go to its base as they came.
    unsafe {
        let shim = &*vfs.cast::<Shim>();
        if let Err(refusal) = shim.confine(name) {
            return shim.refuse(refusal);
        }
        let _confined = enter(&shim.guard);
        let delete = (*shim.base).xDelete;
        delete.map_or(ffi::SQLITE_IOERR_DELETE, |delete| {
            delete(shim.base, name, sync)
        })
    }
}

/// Nothing exists outside the root.
unsafe extern "C" fn access(
    vfs: *mut ffi::sqlite3_vfs,
    name: *const c_char,
    flags: c_int,
    answer: *mut c_int,
) -> c_int {
    // SAFETY: `vfs` is a shim, and the other arguments go to its base as they came.
    unsafe {
        let shim = &*vfs.cast::<Shim>();
        *answer = 0;
        match (shim.confine(name), (*shim.base).xAccess) {
            (Ok(_), Some(access)) => access(shim.base, name, flags, answer),
            _ => ffi::SQLITE_OK,
        }
    }
}

/// Relative names start in the root, not in the process's folder.
unsafe extern "C" fn full_pathname(
    vfs: *mut ffi::sqlite3_vfs,
    name: *const c_char,
    capacity: c_int,
    full: *mut c_char,
) -> c_int {
    // SAFETY: `vfs` is a shim, the new name outlives the call, and the rest goes on as it came.
    unsafe {
        let shim = &*vfs.cast::<Shim>();
        let typed = path_of(bytes_at(name).unwrap_or_default());
        let absolute = shim.guard.root().map(|root| root.absolute(&typed));
        let absolute = shim
            .confine(name)
            .and(c_string(bytes_of(&absolute.unwrap_or_default())));
        match (absolute, (*shim.base).xFullPathname) {
            (Ok(name), Some(resolve)) => resolve(shim.base, name.as_ptr(), capacity, full),
            (Err(refusal), _) => shim.refuse(refusal),
            _ => ffi::SQLITE_CANTOPEN,
        }
    }
}
