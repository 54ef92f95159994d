//! Telling that a file has changed, without opening it.

use std::path::Path;
use std::time::SystemTime;

/// Differs once the file is written to, or another is put in its place.
#[derive(Clone, PartialEq)]
pub(super) struct Stamp {
    length: u64,
    modified: Option<SystemTime>,
    inode: Option<u64>,
}

impl Stamp {
    /// `None` if there is no such file.
    pub(super) fn of(path: &Path) -> Option<Self> {
        let file = path.metadata().ok()?;
        Some(Self {
            length: file.len(),
            modified: file.modified().ok(),
            inode: crate::os::server::inode(&file),
        })
    }

    pub(super) fn is_empty(&self) -> bool {
        self.length == 0
    }
}
