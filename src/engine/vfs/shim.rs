//! A VFS that checks each name against the root and counts each file against the disk budget. It
//! leaves the work to the VFS below it.

use std::cell::UnsafeCell;
use std::ffi::{CStr, CString, c_char, c_int};
use std::path::Path;
use std::sync::{Arc, Mutex};

use rusqlite::ffi;

use super::{call_vfs, counting, enter};
use crate::engine::{bytes_at, c_string};
use crate::error::{Failed, FailureKind};
use crate::guard::Guard;
use crate::os::{bytes_of, lock, path_of};

/// Reused but never freed, since another connection that named it in a URI still points at it.
#[repr(C)]
struct Layer {
    /// First, so that SQLite's pointer to it is a pointer to the layer. SQLite links it
    /// into a list, hence the cell.
    vfs: UnsafeCell<ffi::sqlite3_vfs>,
    base: *mut ffi::sqlite3_vfs,
    name: CString,
    /// `None` while no shim has the layer.
    guard: Mutex<Option<Arc<Guard>>>,
}

// SAFETY: a VFS is thread-safe, and SQLite changes its list only under its own lock.
unsafe impl Sync for Layer {}

static LAYERS: Mutex<Vec<&Layer>> = Mutex::new(Vec::new());

/// A VFS that is registered for as long as one connection lives.
pub(in crate::engine) struct Shim(&'static Layer);

impl Shim {
    /// A shim over the named or default VFS, if `guard` has a root or a disk budget.
    pub fn over(guard: &Arc<Guard>, base: Option<&str>) -> Result<Option<Self>, Failed> {
        if guard.root().is_none() && guard.disk_budget().is_none() {
            return Ok(None);
        }
        let base = find(base)?;
        let mut layers = lock(&LAYERS);
        let is_spare = |layer: &&Layer| layer.base == base && lock(&layer.guard).is_none();
        let layer = match layers.iter().copied().find(is_spare) {
            Some(layer) => layer,
            None => {
                let name = c_string(format!("litesh-guard-{}", layers.len()))?;
                // SAFETY: SQLite has just found `base`.
                let layer = unsafe { Layer::leaked(base, name) };
                layers.push(layer);
                layer
            }
        };
        *lock(&layer.guard) = Some(Arc::clone(guard));
        // SAFETY: the layer lives for ever.
        unsafe { ffi::sqlite3_vfs_register(layer.vfs.get(), 0) };
        Ok(Some(Self(layer)))
    }

    pub fn name(&self) -> &CStr {
        &self.0.name
    }
}

impl Drop for Shim {
    fn drop(&mut self) {
        // SAFETY: the layer lives for ever.
        unsafe { ffi::sqlite3_vfs_unregister(self.0.vfs.get()) };
        *lock(&self.0.guard) = None;
    }
}

fn find(name: Option<&str>) -> Result<*mut ffi::sqlite3_vfs, Failed> {
    let text = name.map(c_string).transpose()?;
    // SAFETY: the name is null or a C string.
    let found =
        unsafe { ffi::sqlite3_vfs_find(text.as_deref().map_or(std::ptr::null(), CStr::as_ptr)) };
    if found.is_null() {
        let message = format!("no such vfs: {}", name.unwrap_or_default());
        return Err(Failed::new(FailureKind::Usage, message));
    }
    Ok(found)
}

impl Layer {
    /// # Safety
    /// `base` is a VFS that is never freed.
    unsafe fn leaked(base: *mut ffi::sqlite3_vfs, name: CString) -> &'static Self {
        let vfs = ffi::sqlite3_vfs {
            zName: name.as_ptr(),
            xOpen: Some(open),
            xDelete: Some(delete),
            xAccess: Some(access),
            xFullPathname: Some(full_pathname),
            // SAFETY: the caller's promise.
            ..unsafe { *base }
        };
        Box::leak(Box::new(Self {
            vfs: vfs.into(),
            base,
            name,
            guard: Mutex::default(),
        }))
    }

    /// Runs `work` with the base, the guard and `name`. Under a root the name must lie inside, and
    /// is made absolute.
    ///
    /// # Safety
    /// `vfs` is a layer, and `name` is null or a C string.
    unsafe fn admit(
        vfs: *mut ffi::sqlite3_vfs,
        name: *const c_char,
        on_refusal: fn(&Guard, Failed) -> c_int,
        work: impl FnOnce(*mut ffi::sqlite3_vfs, &Arc<Guard>, &Path) -> c_int,
    ) -> c_int {
        // SAFETY: the caller's promise.
        let (layer, name) = unsafe { (&*vfs.cast::<Self>(), bytes_at(name)) };
        let Some(guard) = lock(&layer.guard).clone() else {
            return ffi::SQLITE_CANTOPEN;
        };
        let path = path_of(name.unwrap_or_default());
        let Some(root) = guard.root() else {
            return work(layer.base, &guard, &path);
        };
        if let Err(refusal) = root.confine(&path) {
            return on_refusal(&guard, refusal);
        }
        let _confined = enter(&guard);
        work(layer.base, &guard, &root.absolute(&path))
    }
}

fn refuse(guard: &Guard, refusal: Failed) -> c_int {
    guard.raise(refusal);
    ffi::SQLITE_CANTOPEN
}

unsafe extern "C" fn open(
    vfs: *mut ffi::sqlite3_vfs,
    name: *const c_char,
    file: *mut ffi::sqlite3_file,
    flags: c_int,
    opened_flags: *mut c_int,
) -> c_int {
    // SAFETY: `vfs` is a layer, and the other arguments go to its base as they came.
    unsafe {
        (*file).pMethods = std::ptr::null();
        Layer::admit(vfs, name, refuse, |base, guard, path| {
            let code = call_vfs!(base, xOpen, name, file, flags, opened_flags);
            if code == ffi::SQLITE_OK {
                counting::wrap(guard, file, path, flags);
            }
            code
        })
    }
}

unsafe extern "C" fn delete(vfs: *mut ffi::sqlite3_vfs, name: *const c_char, sync: c_int) -> c_int {
    // SAFETY: `vfs` is a layer, and the other arguments go to its base as they came.
    unsafe {
        Layer::admit(vfs, name, refuse, |base, guard, path| {
            guard.counting_change(path, || call_vfs!(base, xDelete, name, sync))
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
    let absent = |_: &Guard, _| ffi::SQLITE_OK;
    // SAFETY: `vfs` is a layer, and the other arguments go to its base as they came.
    unsafe {
        *answer = 0;
        Layer::admit(vfs, name, absent, |base, _, _| {
            call_vfs!(base, xAccess, name, flags, answer)
        })
    }
}

/// Relative names start in the root, not in the process's folder.
unsafe extern "C" fn full_pathname(
    vfs: *mut ffi::sqlite3_vfs,
    name: *const c_char,
    capacity: c_int,
    full: *mut c_char,
) -> c_int {
    // SAFETY: `vfs` is a layer, the new name outlives the call, and the rest goes on as it came.
    unsafe {
        Layer::admit(vfs, name, refuse, |base, _, path| {
            let Ok(absolute) = c_string(bytes_of(path)) else {
                return ffi::SQLITE_CANTOPEN;
            };
            call_vfs!(base, xFullPathname, absolute.as_ptr(), capacity, full)
        })
    }
}
