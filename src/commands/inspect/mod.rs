//!

use super::Command;

pub(super) const COMMANDS: &[Command] = &[];

/// A command-line option that tunes or traces the engine.
#[derive(Clone, Debug)]
pub(crate) enum EngineFlag {
    Lookaside {
        size: i64,
        count: i64,
    },
    PageCache {
        size: i64,
        count: i64,
    },
    Mmap(i64),
    Threading(i64),
    MemoryTrace,
    PageCacheTrace,
    VfsTrace,
    NoRowidInView,
    UnsafeTesting,
    Stats,
    ScanStats,
    /// `-vfs NAME`: makes it the default.
    Vfs(String),
}

/// Applies the flags. Nothing has called the engine yet.
pub(crate) fn apply_flags(
    _context: &mut crate::Context,
    _flags: &[EngineFlag],
) -> Result<(), crate::Failed> {
    Ok(())
}
