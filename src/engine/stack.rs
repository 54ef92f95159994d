//! Keeps SQLite from overflowing the stack.
//!
//! SQLite limits the depth of each expression as written, but then merges those of nested queries
//! and views. It allocates at the bottom of that recursion, so failing the allocation there makes
//! it unwind through its own out-of-memory handling.

use std::cell::Cell;
use std::ffi::{c_int, c_void};
use std::sync::OnceLock;

use super::allocator::{self, Allocate};

/// Linux leaves at least 128 MB free below the main thread's stack.
pub(crate) const STACK_BYTES: usize = 108 << 20;
/// Compiling an expression takes several times the stack that building it does.
const HEADROOM: usize = 12;
/// What ordinary work needs, however small the stack.
const MIN_DEPTH_BYTES: usize = 128 << 10;

static BASE: OnceLock<Allocate> = OnceLock::new();

thread_local! {
    /// The lowest address of the stack at which SQLite may allocate.
    static FLOOR: Cell<usize> = const { Cell::new(0) };
    static WAS_TOO_DEEP: Cell<bool> = const { Cell::new(false) };
}

/// Takes effect only before SQLite is first used, and only for threads that `bound_stack`.
pub(crate) fn watch_stacks() {
    let mut methods = allocator::current();
    if methods.xMalloc.is_some_and(|base| BASE.set(base).is_ok()) {
        methods.xMalloc = Some(allocate);
        // SAFETY: every block still comes from the allocator that will free it.
        unsafe { allocator::replace(&methods) };
    }
}

/// Call it at the top of a thread whose stack has `bytes`.
pub(crate) fn bound_stack(bytes: usize) {
    FLOOR.set(position().saturating_sub(MIN_DEPTH_BYTES.max(bytes / HEADROOM)));
}

/// Whether SQLite's last out-of-memory error on this thread came from the depth check.
pub(super) fn was_too_deep() -> bool {
    WAS_TOO_DEEP.take()
}

#[inline(always)]
fn position() -> usize {
    let marker = 0u8;
    (&raw const marker).addr()
}

unsafe extern "C" fn allocate(bytes: c_int) -> *mut c_void {
    if position() < FLOOR.get() {
        WAS_TOO_DEEP.set(true);
        return std::ptr::null_mut();
    }
    // SAFETY: SQLite's call is passed on unchanged.
    unsafe { BASE.wait()(bytes) }
}
