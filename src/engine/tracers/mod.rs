//! `-memtrace`, `-pcachetrace` and `-vfstrace`: layers over SQLite's allocator, page cache
//! and file system that print each call on standard error. They hold for the whole process.

mod files;
mod memory;
mod names;
mod page_cache;
mod vfs;

use std::io::Write;

pub(crate) use memory::trace_memory;
pub(crate) use page_cache::trace_page_cache;
pub(crate) use vfs::trace_vfs;

/// Prints one line. There is nowhere to report that standard error has failed.
fn print(line: String) {
    let _ = std::io::stderr().write_all((line + "\n").as_bytes());
}
