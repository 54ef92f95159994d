//! Making control characters visible.

use std::io::Write;

use crate::render::Escape;

/// `␛` for ESC, and so on.
pub(in crate::render) fn control_picture(control: u8) -> [u8; 3] {
    [0xe2, 0x90, 0x80 + control]
}

/// Escapes the ASCII controls in `out[start..]`, except tabs and line ends.
pub(super) fn escape_controls(out: &mut Vec<u8>, start: usize, escape: Escape) {
    let text = out.split_off(start);
    for (at, &byte) in text.iter().enumerate() {
        let ends_line = byte == b'\r' && text.get(at + 1) == Some(&b'\n');
        if byte >= b' ' || byte == b'\t' || byte == b'\n' || ends_line {
            out.push(byte);
        } else if escape == Escape::Symbol {
            out.extend_from_slice(&control_picture(byte));
        } else {
            out.extend_from_slice(&[b'^', byte + b'@']);
        }
    }
}

/// Characters that a terminal obeys, or that reorder the text around them.
fn is_hazard(character: char) -> bool {
    matches!(
        character,
        '\u{7f}'..='\u{9f}'
            | '\u{61c}'
            | '\u{200e}'
            | '\u{200f}'
            | '\u{202a}'..='\u{202e}'
            | '\u{2066}'..='\u{2069}'
    )
}

/// Escapes DEL, C1 and bidirectional controls in `out[start..]` as `\u202e`, and replaces what
/// is not UTF-8, which some terminals would read as C1.
pub(super) fn escape_hazards(out: &mut Vec<u8>, start: usize) {
    if str::from_utf8(&out[start..]).is_ok_and(|text| !text.contains(is_hazard)) {
        return;
    }
    let text = out.split_off(start);
    for character in String::from_utf8_lossy(&text).chars() {
        if is_hazard(character) {
            // Writing to a `Vec` cannot fail.
            let _ = write!(out, "\\u{:04x}", u32::from(character));
        } else {
            out.extend_from_slice(character.encode_utf8(&mut [0; 4]).as_bytes());
        }
    }
}

/// Appends `text` as UTF-8 that cannot command a terminal. Tabs and line ends are kept.
pub(crate) fn printable(out: &mut Vec<u8>, text: &[u8]) {
    let start = out.len();
    out.extend_from_slice(text);
    escape_controls(out, start, Escape::Ascii);
    escape_hazards(out, start);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn printable_text_holds_no_command() {
        let mut out = b"\x1b".to_vec();
        printable(&mut out, "a\x1b[1m\u{9b}\u{202e}\x7f\r\té\r\n".as_bytes());
        printable(&mut out, b"\x9b\0");
        let expected = "\x1ba^[[1m\\u009b\\u202e\\u007f^M\té\r\n\u{fffd}^@";
        assert_eq!(String::from_utf8(out).unwrap(), expected);
    }
}
