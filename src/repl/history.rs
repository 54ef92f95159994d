//! Where the history is kept, and what goes in it.

use std::fs::{DirBuilder, OpenOptions};
use std::path::PathBuf;

use crate::commands::{find, split_words};

pub(super) const MOST_ENTRIES: usize = 10_000;
const LONGEST_ENTRY: usize = 64 << 10;

/// Creates the history file if need be, and returns what Landlock must leave writable for it.
///
/// It is the operator's own file, so it is not opened through the guard.
pub(crate) fn prepare() -> Option<PathBuf> {
    let (mut folders, mut options) = (DirBuilder::new(), OpenOptions::new());
    #[cfg(unix)]
    {
        std::os::unix::fs::DirBuilderExt::mode(&mut folders, 0o700);
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    }
    let path = match std::env::var_os("SQLITE_HISTORY") {
        // `.cd` must not move it. An empty name is no path, and so turns the history off.
        Some(chosen) => std::path::absolute(chosen).ok()?,
        None => {
            let folder = dirs::state_dir()
                .or_else(dirs::data_local_dir)?
                .join("litesh");
            let _ = folders.recursive(true).create(&folder);
            folder.join("history")
        }
    };
    // The editor would change the permissions of `/dev/null`.
    if path.metadata().is_ok_and(|file| !file.is_file()) {
        return None;
    }
    // If this fails, so does loading it, which says why.
    let _ = options.append(true).create(true).open(&path);
    Some(path)
}

/// A nonce is a secret, and pasted data is not worth recalling.
pub(super) fn is_worth_keeping(entry: &str) -> bool {
    let words = if entry.starts_with('.') {
        split_words(entry.as_bytes()).1
    } else {
        Vec::new()
    };
    let command = words.first().and_then(|name| find(name.text()));
    entry.len() <= LONGEST_ENTRY && command.is_none_or(|command| command.name != "nonce")
}
