//! The command-line options that tune or trace SQLite.

use crate::context::Context;
use crate::context::inspection::{ScanStats, Stats};
use crate::engine::inspect::{ProcessSetting, trace_vfs, use_vfs};
use crate::error::Failed;

#[derive(Clone, Debug)]
pub(crate) enum EngineFlag {
    Set(ProcessSetting),
    VfsTrace,
    UnsafeTesting,
    Stats,
    ScanStats,
    /// `-vfs NAME`: makes it the default.
    Vfs(String),
}

/// Must run before anything else calls SQLite.
pub(crate) fn apply_flags(context: &mut Context, flags: &[EngineFlag]) -> Result<(), Failed> {
    let inspection = &mut context.shell.inspection;
    let (mut vfs, mut traces_vfs) = (None, false);
    for flag in flags {
        match flag {
            EngineFlag::Set(setting) => setting.apply()?,
            EngineFlag::UnsafeTesting => inspection.unsafe_testing = true,
            EngineFlag::Stats => inspection.stats = Stats::On,
            EngineFlag::ScanStats => inspection.scan_stats = ScanStats::On,
            EngineFlag::Vfs(name) => vfs = Some(name),
            EngineFlag::VfsTrace => traces_vfs = true,
        }
    }
    // Finding a VFS initializes SQLite, so it comes after the settings.
    if let Some(name) = vfs.filter(|name| !use_vfs(name)) {
        return Err(Failed::usage(format!("no such VFS: \"{name}\"")));
    }
    if traces_vfs {
        trace_vfs();
    }
    Ok(())
}
