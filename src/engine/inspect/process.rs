//! Settings of SQLite that hold for the whole process.

use std::ffi::{c_int, c_void};
use std::ptr;

use rusqlite::ffi;

use super::c_string;
use crate::engine::tracers::{trace_memory, trace_page_cache};
use crate::error::{Failed, FailureKind};

/// These can be made only before SQLite is first used.
#[derive(Clone, Copy, Debug)]
pub(crate) enum ProcessSetting {
    /// The size of a slot, and the number of slots.
    Lookaside(i64, i64),
    /// As for `Lookaside`.
    PageCache(i64, i64),
    MappedBytes(i64),
    /// 0 is single-threaded, 2 is multi-threaded, and any other is serialized.
    Threading(i64),
    NoRowidInView,
    MemoryTrace,
    PageCacheTrace,
}

impl ProcessSetting {
    pub fn apply(self) -> Result<(), Failed> {
        let clamp = |number: i64, max: c_int| number.clamp(0, max.into()) as c_int;
        // SAFETY: each option gets the arguments that it documents.
        let code = unsafe {
            match self {
                Self::Lookaside(size, count) => {
                    let (size, count) = (clamp(size, 65_528), clamp(count, c_int::MAX));
                    ffi::sqlite3_config(ffi::SQLITE_CONFIG_LOOKASIDE, size, count)
                }
                Self::PageCache(size, count) => {
                    let (size, count) = (clamp(size, 70_000), clamp(count, c_int::MAX));
                    let (memory, size) = page_cache_memory(size, count)?;
                    ffi::sqlite3_config(ffi::SQLITE_CONFIG_PAGECACHE, memory, size, count)
                }
                Self::MappedBytes(most) => {
                    ffi::sqlite3_config(ffi::SQLITE_CONFIG_MMAP_SIZE, most, most)
                }
                // The shell has threads of its own, so SQLite's global locks stay on.
                Self::Threading(0 | 2) => ffi::sqlite3_config(ffi::SQLITE_CONFIG_MULTITHREAD),
                Self::Threading(_) => ffi::sqlite3_config(ffi::SQLITE_CONFIG_SERIALIZED),
                Self::NoRowidInView => {
                    let mut allowed: c_int = 0;
                    ffi::sqlite3_config(ffi::SQLITE_CONFIG_ROWID_IN_VIEW, &raw mut allowed)
                }
                Self::MemoryTrace => {
                    trace_memory();
                    ffi::SQLITE_OK
                }
                Self::PageCacheTrace => {
                    trace_page_cache();
                    ffi::SQLITE_OK
                }
            }
        };
        let too_late = || Failed::new(FailureKind::Usage, "SQLite has already started");
        (code == ffi::SQLITE_OK).then_some(()).ok_or_else(too_late)
    }
}

/// Memory for `count` slots that is never freed, and the size of a slot. A `size` that is
/// a page size gets room for SQLite's own part of a slot.
fn page_cache_memory(mut size: c_int, count: c_int) -> Result<(*mut c_void, c_int), Failed> {
    if size.cast_unsigned().is_power_of_two() {
        let mut header: c_int = 0;
        // SAFETY: this option takes an `int*`.
        unsafe { ffi::sqlite3_config(ffi::SQLITE_CONFIG_PCACHE_HDRSZ, &raw mut header) };
        size += header;
    }
    let words = (size as usize * count as usize).div_ceil(size_of::<u64>());
    if words == 0 {
        return Ok((ptr::null_mut(), size));
    }
    let mut memory = Vec::<u64>::new();
    memory.try_reserve_exact(words).map_err(|_| {
        let message = "out of memory for the page cache (-pagecache)";
        Failed::new(FailureKind::Budget, message)
    })?;
    let mut memory = std::mem::ManuallyDrop::new(memory);
    Ok((memory.as_mut_ptr().cast(), size))
}

/// Makes the VFS called `name` the default. `false` if there is none.
pub(crate) fn use_vfs(name: &str) -> bool {
    // SAFETY: the name is a C string, and what is found is registered already.
    c_string(name).is_ok_and(|name| unsafe {
        let vfs = ffi::sqlite3_vfs_find(name.as_ptr());
        !vfs.is_null() && ffi::sqlite3_vfs_register(vfs, 1) == ffi::SQLITE_OK
    })
}
