//! Control over SQLite's own files: databases, journals, WALs and temporary files.
//!
//! Under a root or a disk budget, a shim over the chosen VFS checks each name and counts each
//! file's growth. A URI's `vfs=` and the `-shm` file bypass any shim, so on Unix SQLite's `open`
//! system call is replaced too. That is also the first place where the file of an `ATTACH` is
//! known, since SQL can compute its name.

mod attaching;
mod counting;
mod file;
mod shim;
mod syscalls;

use std::cell::RefCell;
use std::sync::Arc;

pub(super) use attaching::{check_opens, expect_host};
pub(super) use file::{EngineFile, call, call_vfs, checked};
pub(super) use shim::Shim;
pub(super) use syscalls::install;

use crate::guard::Guard;

thread_local! {
    static CONFINED: RefCell<Option<Arc<Guard>>> = const { RefCell::new(None) };
}

/// Confines SQLite's system calls on this thread to a root until dropped.
pub(super) struct Confinement(Option<Arc<Guard>>);

#[inline]
pub(super) fn enter(guard: &Arc<Guard>) -> Option<Confinement> {
    guard.root()?;
    Some(Confinement(CONFINED.replace(Some(Arc::clone(guard)))))
}

/// Lifts that for a hook, which may use a database of litesh's own.
#[inline]
pub(super) fn leave(guard: &Guard) -> Option<Confinement> {
    guard.root()?;
    Some(Confinement(CONFINED.take()))
}

impl Drop for Confinement {
    fn drop(&mut self) {
        CONFINED.set(self.0.take());
    }
}
