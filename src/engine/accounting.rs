//! An allocator for SQLite that charges each block to the memory share of the thread that asks.
//!
//! SQLite's own heap limit is one for the process, so it cannot keep a server's tenants apart.
//! Only `litesh-serve` installs this allocator.

use std::cell::Cell;
use std::ffi::{c_int, c_void};
use std::ptr::null_mut;

use super::allocator;
use crate::guard::MemoryShare;

thread_local! {
    static CHARGED: Cell<Option<&'static MemoryShare>> = const { Cell::new(None) };
}

/// Comes before each block, since another tenant's thread may be the one to free it.
#[derive(Clone, Copy)]
#[repr(C, align(8))]
struct Header {
    share: Option<&'static MemoryShare>,
    /// Of the block, with this header.
    bytes: usize,
}

impl Header {
    fn take(self, bytes: usize) -> bool {
        self.share.is_none_or(|share| share.take(bytes as u64))
    }

    fn give_back(self, bytes: usize) {
        self.share.inspect(|share| share.give_back(bytes as u64));
    }
}

/// Takes effect only before SQLite is first used, and must come before any wrapper.
pub(crate) fn count_memory_by_share() {
    let mut methods = allocator::current();
    methods.xMalloc = Some(allocate);
    methods.xFree = Some(free);
    methods.xRealloc = Some(resize);
    methods.xSize = Some(size);
    // SAFETY: all four work on blocks from `malloc` that start with a `Header`.
    unsafe { allocator::replace(&methods) };
    // SQLite's own count would have every tenant wait on one lock for each block.
    // SAFETY: this option takes an integer.
    unsafe { rusqlite::ffi::sqlite3_config(rusqlite::ffi::SQLITE_CONFIG_MEMSTATUS, 0) };
}

/// Runs `work`, charging what SQLite allocates on this thread to `share`.
pub(crate) fn charging<T>(share: &'static MemoryShare, work: impl FnOnce() -> T) -> T {
    let before = CHARGED.replace(Some(share));
    let result = work();
    CHARGED.set(before);
    result
}

/// Resizes `start`, which `old` describes, to hold `wanted` bytes after its header.
///
/// # Safety
/// `start` is null and `old` has no bytes, or it is a live block from `malloc`.
unsafe fn reallocate(start: *mut Header, old: Header, wanted: c_int) -> *mut c_void {
    let bytes = size_of::<Header>() + wanted as usize;
    let growth = bytes.saturating_sub(old.bytes);
    if !old.take(growth) {
        return null_mut();
    }
    // SAFETY: the caller's promise. The new block has room for the header.
    unsafe {
        let start = libc::realloc(start.cast(), bytes).cast::<Header>();
        if start.is_null() {
            old.give_back(growth);
            return null_mut();
        }
        if bytes < old.bytes {
            old.give_back(old.bytes - bytes);
        }
        start.write(Header { bytes, ..old });
        start.add(1).cast()
    }
}

fn header_of(block: *mut c_void) -> *mut Header {
    block.cast::<Header>().wrapping_sub(1)
}

unsafe extern "C" fn allocate(bytes: c_int) -> *mut c_void {
    let share = CHARGED.get();
    // SAFETY: there is no old block.
    unsafe { reallocate(null_mut(), Header { share, bytes: 0 }, bytes) }
}

unsafe extern "C" fn resize(block: *mut c_void, bytes: c_int) -> *mut c_void {
    // SAFETY: SQLite passes only live blocks of this allocator.
    unsafe { reallocate(header_of(block), *header_of(block), bytes) }
}

unsafe extern "C" fn free(block: *mut c_void) {
    // SAFETY: SQLite passes only live blocks of this allocator.
    unsafe {
        let header = *header_of(block);
        libc::free(header_of(block).cast());
        header.give_back(header.bytes);
    }
}

unsafe extern "C" fn size(block: *mut c_void) -> c_int {
    // SAFETY: SQLite passes only live blocks of this allocator.
    (unsafe { *header_of(block) }.bytes - size_of::<Header>()) as c_int
}
