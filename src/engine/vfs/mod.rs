//! Our hold on the engine's own files: databases, journals, logs and temporary files.
//!
//! Under a root, a shim over the chosen VFS checks each name. A URI's `vfs=` and the `-shm` file
//! go around any shim, so on Unix the engine's `open` system call is also replaced. That is also
//! the first place where the file of an `ATTACH` is known, since SQL can compute its name.

mod attaching;
mod file;
mod shim;
#[cfg(unix)]
mod syscalls;

use std::cell::RefCell;
use std::sync::Arc;

pub(super) use attaching::{expect_host, screen_opens};
pub(super) use file::{EngineFile, call, call_vfs, checked};
pub(super) use shim::Shim;

use crate::guard::Guard;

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

/// Outside a confinement and an `ATTACH`, the replacements do what the calls themselves did.
fn replace_system_calls() {
    #[cfg(unix)]
    syscalls::install();
}
