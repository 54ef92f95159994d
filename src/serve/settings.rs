//! What the operator allows one call to spend.

use std::time::Duration;

use crate::guard::MemoryShare;
use crate::undo;

/// The limits and choices that hold for every call to a server.
pub(super) struct Settings {
    /// Rows returned when a call names no count.
    pub rows: usize,
    /// The most rows a call may ask for.
    pub max_rows: usize,
    pub call_time: Duration,
    pub request_bytes: usize,
    pub reply_bytes: usize,
    /// What SQLite and our own buffers may take, for all calls together.
    pub memory: &'static MemoryShare,
    /// How long a question, an approval or a link to a result stays good.
    pub lifetime: Duration,
    /// Whether a destructive write waits for the user's yes.
    pub confirm: bool,
    pub undo: undo::Settings,
}

impl Settings {
    pub(super) fn records(&self) -> bool {
        self.undo.scope != undo::Scope::Nothing
    }

    /// What a result may take of a reply, leaving room for the protocol's envelope and a link.
    pub(super) fn result_bytes(&self) -> usize {
        self.reply_bytes.saturating_sub(1024)
    }
}
