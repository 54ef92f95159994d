//! The terminal's settings.

/// Puts the terminal back as it was found. Called from any thread just before a forced exit.
pub(crate) fn restore() {}

/// Runs `write`, which puts `bytes` on the terminal, with any status line out of the way.
pub(crate) fn beside_status<T>(_bytes: &[u8], write: impl FnOnce() -> T) -> T {
    write()
}
