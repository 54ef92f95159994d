//! Keeps text from the database from steering the terminal.

use std::io::Write;

/// `text` with control and bidirectional characters spelled out. Tabs and line ends stay.
pub(super) fn defused(text: &[u8]) -> Vec<u8> {
    let mut shown = Vec::with_capacity(text.len());
    for chunk in text.utf8_chunks() {
        let mut characters = chunk.valid().chars().peekable();
        while let Some(character) = characters.next() {
            // Writing to a `Vec` cannot fail.
            let _ = match character {
                '\t' | '\n' => write!(shown, "{character}"),
                '\r' if characters.peek() == Some(&'\n') => write!(shown, "\r"),
                '\0'..='\x1f' | '\x7f' => write!(shown, "^{}", char::from(character as u8 ^ 0x40)),
                '\u{80}'..='\u{9f}'
                | '\u{61c}'
                | '\u{200e}'
                | '\u{200f}'
                | '\u{202a}'..='\u{202e}'
                | '\u{2066}'..='\u{2069}' => {
                    write!(shown, "\\u{:04x}", u32::from(character))
                }
                _ => write!(shown, "{character}"),
            };
        }
        if !chunk.invalid().is_empty() {
            shown.extend_from_slice("\u{fffd}".as_bytes());
        }
    }
    shown
}
