//! The display width of text, measured as sqlite3's table modes measure it.

use unicode_segmentation::UnicodeSegmentation;
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

const TAB_STOP: usize = 8;
/// Longer than any emoji sequence.
const LONGEST_CLUSTER: usize = 64;

/// The next piece of a text that is never split.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Piece {
    Ascii,
    /// A character outside ASCII, an emoji sequence or a stray byte, of this width.
    Glyph(usize),
    Tab,
    Newline,
    /// An escape sequence that changes how later text looks.
    Styling,
    Control(u8),
}

impl Piece {
    fn width(self) -> usize {
        match self {
            Self::Ascii => 1,
            Self::Glyph(width) => width,
            _ => 0,
        }
    }
}

/// Each piece of `text`, with its offset.
pub(crate) fn pieces(text: &[u8]) -> impl Iterator<Item = (usize, Piece)> {
    let mut next = 0;
    std::iter::from_fn(move || {
        let (at, (piece, length)) = (next, first_piece(&text[next..])?);
        next += length;
        Some((at, piece))
    })
}

/// With its length in bytes.
#[inline(always)]
fn first_piece(text: &[u8]) -> Option<(Piece, usize)> {
    Some(match *text.first()? {
        b' '..=0x7f => (Piece::Ascii, 1),
        0x80.. => glyph(text),
        b'\t' => (Piece::Tab, 1),
        b'\n' => (Piece::Newline, 1),
        control => match styling_length(text) {
            Some(length) => (Piece::Styling, length),
            None => (Piece::Control(control), 1),
        },
    })
}

fn styling_length(text: &[u8]) -> Option<usize> {
    let rest = text.strip_prefix(b"\x1b[")?;
    let parameters = rest
        .iter()
        .take_while(|byte| matches!(byte, 0x30..=0x3f))
        .count();
    let flags = rest[parameters..]
        .iter()
        .take_while(|byte| matches!(byte, 0x20..=0x2f))
        .count();
    matches!(rest.get(parameters + flags)?, 0x40..=0x7e).then_some(parameters + flags + 3)
}

#[inline(always)]
fn glyph(text: &[u8]) -> (Piece, usize) {
    let tail = |byte: u8| u32::from(byte & 0x3f);
    let (code, length) = match *text {
        [a @ 0xc0..=0xdf, b @ 0x80..=0xbf, ..] => (u32::from(a & 0x1f) << 6 | tail(b), 2),
        [a @ 0xe0..=0xef, b @ 0x80..=0xbf, c @ 0x80..=0xbf, ..] => {
            (u32::from(a & 0x0f) << 12 | tail(b) << 6 | tail(c), 3)
        }
        [
            a @ 0xf0..=0xf7,
            b @ 0x80..=0xbf,
            c @ 0x80..=0xbf,
            d @ 0x80..=0xbf,
            ..,
        ] => (
            u32::from(a & 7) << 18 | tail(b) << 12 | tail(c) << 6 | tail(d),
            4,
        ),
        _ => return (Piece::Glyph(1), 1),
    };
    // A presentation selector, a joiner or a skin tone follows.
    let is_sequence = matches!(
        text[length..],
        [0xef, 0xb8, 0x8f, ..] | [0xe2, 0x80, 0x8d, ..] | [0xf0, 0x9f, 0x8f, 0xbb..=0xbf, ..]
    );
    if is_sequence && matches!(code, 0xa9 | 0xae | 0x203c..=0x3299 | 0x1f000..=0x1faff) {
        let window = &text[..text.len().min(LONGEST_CLUSTER)];
        let valid = window
            .utf8_chunks()
            .next()
            .map_or("", |chunk| chunk.valid());
        if let Some(cluster) = valid.graphemes(true).next() {
            return (Piece::Glyph(cluster.width().min(2)), cluster.len());
        }
    }
    (Piece::Glyph(character_width(code)), length)
}

#[inline]
fn character_width(code: u32) -> usize {
    match code {
        // The commonest scripts, ahead of the tables.
        ..0x300 | 0x370..0x483 => 1,
        0x4e00..=0x9fff | 0xac00..=0xd7a3 => 2,
        // The enclosing keycap, which makes the digit before it an emoji.
        0x20e3 => 1,
        // Spacing marks: they extend a letter, but terminals give them a cell of their own.
        0x9be
        | 0x9d7
        | 0xb3e
        | 0xb57
        | 0xbbe
        | 0xbd7
        | 0xcc0
        | 0xcc2
        | 0xcc7
        | 0xcc8
        | 0xcca
        | 0xccb
        | 0xcd5
        | 0xcd6
        | 0xd3e
        | 0xd57
        | 0xdcf
        | 0xddf
        | 0x17a4
        | 0x17d8
        | 0xff9e..=0xffa0 => 1,
        _ => char::from_u32(code).and_then(char::width).unwrap_or(1),
    }
}

pub(crate) fn tab_width(column: usize) -> usize {
    TAB_STOP - column % TAB_STOP
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Extent {
    /// Of the widest line.
    pub width: usize,
    pub has_newline: bool,
    /// It cannot simply be copied into a table's cell.
    pub has_control: bool,
}

pub(crate) fn extent(mut text: &[u8]) -> Extent {
    let (mut extent, mut column) = (Extent::default(), 0);
    while let Some((piece, length)) = first_piece(text) {
        text = &text[length..];
        match piece {
            Piece::Ascii => column += 1,
            Piece::Glyph(width) => column += width,
            Piece::Styling => {}
            Piece::Tab => (column, extent.has_control) = (column + tab_width(column), true),
            Piece::Newline | Piece::Control(b'\r') => {
                extent.width = extent.width.max(column);
                (column, extent.has_newline, extent.has_control) = (0, true, true);
            }
            Piece::Control(_) => extent.has_control = true,
        }
    }
    extent.width = extent.width.max(column);
    extent
}

/// The cells that the widest line of `text` takes.
pub(crate) fn display_width(text: &[u8]) -> usize {
    extent(text).width
}

/// The cells that the characters of `text` take, with none for any control.
pub(crate) fn printed_width(text: &[u8]) -> usize {
    pieces(text).map(|(_, piece)| piece.width()).sum()
}

/// The length of the longest start of `text` that takes at most `most` cells. Controls take none.
pub(crate) fn prefix_within(text: &[u8], most: usize) -> usize {
    if text.len() <= most {
        return text.len();
    }
    let mut used = 0;
    let overflow = pieces(text).find(|(_, piece)| {
        used += piece.width();
        used > most
    });
    overflow.map_or(text.len(), |(at, _)| at)
}

/// Puts a title on one line and cuts it to `most` cells. Returns the width that its column gets,
/// which sqlite3 takes from before the dots were added.
pub(crate) fn limit_title(title: &mut Vec<u8>, most: usize) -> usize {
    const DOTS: &[u8] = b"...";
    for byte in title
        .iter_mut()
        .filter(|byte| matches!(byte, b'\n' | b'\r' | b'\t'))
    {
        *byte = b' ';
    }
    let (mut left, mut dots_at) = (most, None);
    let cut = pieces(title).find(|&(at, piece)| {
        let (width, needed) = match piece {
            Piece::Ascii => (1, 1),
            Piece::Glyph(width) => (width, width.max(1) + 1),
            _ => return false,
        };
        if left < needed + DOTS.len() {
            dots_at.get_or_insert(at);
        }
        let fits = left >= needed;
        left -= if fits { width } else { 0 };
        !fits
    });
    match (cut, dots_at) {
        (Some(_), Some(at)) if most >= DOTS.len() => {
            title.truncate(at);
            title.extend_from_slice(DOTS);
        }
        (Some((at, _)), _) => title.truncate(at),
        (None, _) => {}
    }
    most - left
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn widths_are_those_of_a_terminal() {
        for (text, width) in [
            ("e\u{301}", 1),
            ("東京", 4),
            ("🚀", 2),
            ("❤\u{fe0f}", 2),
            ("👍🏽", 2),
            ("👨\u{200d}👩\u{200d}👧", 2),
            ("🇫🇷", 2),
            ("1\u{fe0f}\u{20e3}", 2),
            ("\x1b[1;31mred\x1b[0m", 3),
            ("a\tb\nc", 9),
        ] {
            assert_eq!(display_width(text.as_bytes()), width, "{text}");
        }
    }
}
