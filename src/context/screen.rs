//! Keeps text from the database from steering the terminal.

/// `text` with control and bidirectional characters spelled out. Tabs and line ends stay.
pub(super) fn defused(text: &[u8]) -> Vec<u8> {
    let mut shown = Vec::with_capacity(text.len());
    crate::render::printable(&mut shown, text);
    shown
}
