//! The command-line options that tune or trace SQLite.

use crate::context::Context;
use crate::context::inspection::{ScanStats, Stats};
use crate::engine::inspect::{ProcessSetting, trace_memory, trace_page_cache, trace_vfs, use_vfs};
use crate::error::Failed;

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

/// Applies the flags. Nothing has called SQLite yet.
pub(crate) fn apply_flags(context: &mut Context, flags: &[EngineFlag]) -> Result<(), Failed> {
    let within = |number: i64, most: i32| number.clamp(0, most.into()) as i32;
    let inspection = &mut context.shell.inspection;
    for flag in flags {
        match *flag {
            EngineFlag::Lookaside { size, count } => {
                let (size, count) = (within(size, 65_528), within(count, i32::MAX));
                ProcessSetting::Lookaside { size, count }.apply()?;
            }
            EngineFlag::PageCache { size, count } => {
                let (size, count) = (within(size, 70_000), within(count, i32::MAX));
                ProcessSetting::PageCache { size, count }.apply()?;
            }
            EngineFlag::Mmap(bytes) => ProcessSetting::MappedBytes(bytes).apply()?,
            EngineFlag::Threading(mode) => ProcessSetting::Threading(mode).apply()?,
            EngineFlag::NoRowidInView => ProcessSetting::NoRowidInView.apply()?,
            EngineFlag::MemoryTrace => trace_memory(),
            EngineFlag::PageCacheTrace => trace_page_cache(),
            EngineFlag::UnsafeTesting => inspection.unsafe_testing = true,
            EngineFlag::Stats => inspection.stats = Stats::On,
            EngineFlag::ScanStats => inspection.scan_stats = ScanStats::On,
            EngineFlag::Vfs(_) | EngineFlag::VfsTrace => {}
        }
    }
    choose_file_system(flags)
}

/// This starts SQLite, so it comes after all that must precede that.
fn choose_file_system(flags: &[EngineFlag]) -> Result<(), Failed> {
    let named = flags.iter().rev().find_map(|flag| match flag {
        EngineFlag::Vfs(name) => Some(name),
        _ => None,
    });
    if let Some(name) = named.filter(|name| !use_vfs(name)) {
        return Err(Failed::usage(format!("no such VFS: \"{name}\"")));
    }
    if flags
        .iter()
        .any(|flag| matches!(flag, EngineFlag::VfsTrace))
    {
        trace_vfs();
    }
    Ok(())
}
