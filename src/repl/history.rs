//! Where the history is kept, and what goes in it.

use std::fs::{DirBuilder, OpenOptions};
use std::path::{Path, PathBuf};

use rustyline::history::{FileHistory, History};

use crate::commands::{Work, called_by};
use crate::context::Context;

const MOST_ENTRIES: usize = 10_000;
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

/// The file behind a history, until it fails.
pub(super) struct HistoryFile(Option<PathBuf>);

impl HistoryFile {
    pub fn load(history: &mut FileHistory, context: &Context) -> Self {
        let mut file = Self(prepare());
        file.attempt(context, |path| {
            history
                .set_max_len(MOST_ENTRIES)
                .and_then(|()| history.load(path))
        });
        file
    }

    /// Appends what is new, which is safe beside another shell.
    pub fn save(&mut self, history: &mut FileHistory, context: &Context) {
        self.attempt(context, |path| history.append(path));
    }

    fn attempt(&mut self, context: &Context, work: impl FnOnce(&Path) -> rustyline::Result<()>) {
        if let Some(path) = &self.0
            && let Err(error) = work(path)
        {
            context.warn(format!(
                "Warning: history is not kept: \"{}\": {error}",
                path.display()
            ));
            self.0 = None;
        }
    }
}

/// Leaves out a nonce, which is a secret, and pasted data, which is not worth recalling.
pub(super) fn add(history: &mut FileHistory, entry: &str) {
    let command = entry
        .starts_with('.')
        .then(|| called_by(entry.as_bytes()))
        .flatten();
    let is_secret = command.is_some_and(|command| command.work == Work::TakesSecret);
    if entry.len() <= LONGEST_ENTRY && !is_secret {
        // Adding to the history in memory cannot fail.
        let _ = history.add(entry);
    }
}
