//! `-memtrace`

use std::ffi::{c_int, c_void};
use std::sync::OnceLock;

use rusqlite::ffi;

use super::print;
use crate::engine::allocator::{self, Allocate};

/// The allocator underneath.
struct Allocator {
    allocate: Allocate,
    free: unsafe extern "C" fn(*mut c_void),
    resize: unsafe extern "C" fn(*mut c_void, c_int) -> *mut c_void,
    size: unsafe extern "C" fn(*mut c_void) -> c_int,
}

static BASE: OnceLock<Allocator> = OnceLock::new();

/// Takes effect only before SQLite is first used.
pub(crate) fn trace_memory() {
    let mut methods = allocator::current();
    if Allocator::of(&methods).is_some_and(|base| BASE.set(base).is_ok()) {
        methods.xMalloc = Some(allocate);
        methods.xFree = Some(free);
        methods.xRealloc = Some(resize);
        // SAFETY: all three lead to `BASE`.
        unsafe { allocator::replace(&methods) };
    }
}

impl Allocator {
    fn of(methods: &ffi::sqlite3_mem_methods) -> Option<Self> {
        Some(Self {
            allocate: methods.xMalloc?,
            free: methods.xFree?,
            resize: methods.xRealloc?,
            size: methods.xSize?,
        })
    }
}

unsafe extern "C" fn allocate(bytes: c_int) -> *mut c_void {
    print(format!("MEMTRACE: allocate {bytes} bytes"));
    // SAFETY: SQLite's call is passed on unchanged.
    unsafe { (BASE.wait().allocate)(bytes) }
}

unsafe extern "C" fn free(block: *mut c_void) {
    let base = BASE.wait();
    // SAFETY: SQLite frees only live blocks, which came from `base`.
    unsafe {
        print(format!("MEMTRACE: free {} bytes", (base.size)(block)));
        (base.free)(block);
    }
}

unsafe extern "C" fn resize(block: *mut c_void, bytes: c_int) -> *mut c_void {
    let base = BASE.wait();
    // SAFETY: SQLite resizes only live blocks, which came from `base`.
    unsafe {
        let before = (base.size)(block);
        print(format!("MEMTRACE: resize {before} -> {bytes} bytes"));
        (base.resize)(block, bytes)
    }
}
