//! Starts a growing file on its way to the disk, so that the sync at the end has less to wait for.
//!
//! It is only a hint: it makes nothing durable, and takes no error away from that sync.

use std::path::PathBuf;

use crate::fast_path::FastPath;

/// A file that this process has open. It is never opened again, since closing a second
/// descriptor would drop SQLite's locks.
pub(crate) struct Writeback {
    path: PathBuf,
    /// The length that the file had at the last hint.
    started: u64,
    descriptor: Option<i32>,
}

impl Writeback {
    pub(crate) fn of(path: PathBuf) -> Self {
        Self {
            started: path.metadata().map_or(0, |file| file.len()),
            path,
            descriptor: None,
        }
    }

    /// Covers only what has been appended, so that no page is written early more than once.
    pub(crate) fn start(&mut self) {
        const WORTH_STARTING: u64 = 1 << 20;
        let length = self.path.metadata().map_or(0, |file| file.len());
        if length < self.started + WORTH_STARTING {
            return;
        }
        self.descriptor = self.descriptor.or_else(|| self.find_descriptor());
        if let Some(descriptor) = self.descriptor {
            FastPath::Writeback.count(1);
            start_writing(descriptor, self.started, length - self.started);
        }
        self.started = length;
    }

    fn find_descriptor(&self) -> Option<i32> {
        let mut open_files = std::fs::read_dir("/proc/self/fd").ok()?.flatten();
        let ours = open_files.find(|entry| super::same_file(&entry.path(), &self.path))?;
        ours.file_name().to_str()?.parse().ok()
    }
}

#[cfg(target_os = "linux")]
fn start_writing(descriptor: i32, start: u64, length: u64) {
    if let (Ok(start), Ok(length)) = (start.try_into(), length.try_into()) {
        // SAFETY: the call touches no memory, and does no harm whatever the descriptor now is.
        unsafe { libc::sync_file_range(descriptor, start, length, libc::SYNC_FILE_RANGE_WRITE) };
    }
}

#[cfg(not(target_os = "linux"))]
fn start_writing(_: i32, _: u64, _: u64) {}
