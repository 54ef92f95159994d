//! Breaks a value into lines, as sqlite3's table modes do.

use super::width::{Piece, display_width, pieces, tab_width};

#[derive(Clone, Copy)]
pub(crate) struct Wrapping {
    pub at_words: bool,
    /// Lines of one value past this many are replaced by dots.
    pub most_lines: usize,
}

pub(crate) struct Line<'a> {
    pub text: &'a [u8],
    pub width: usize,
    /// A CR came between the text and its LF.
    pub had_return: bool,
}

impl Wrapping {
    /// Takes the next line off `rest`. It is at most `width` wide, unless one character is wider.
    pub fn next_line<'a>(self, rest: &mut &'a [u8], width: usize) -> Line<'a> {
        let whole = *rest;
        let mut used = 0;
        for (at, piece) in pieces(whole) {
            let needed = match piece {
                Piece::Newline => {
                    *rest = &whole[at + 1..];
                    let had_return = whole[..at].ends_with(b"\r");
                    let text = &whole[..at - usize::from(had_return)];
                    return Line {
                        text,
                        width: used,
                        had_return,
                    };
                }
                Piece::Control(b'\r') if whole.get(at + 1) == Some(&b'\n') => 0,
                Piece::Ascii | Piece::Control(_) => 1,
                Piece::Glyph(width) => width,
                Piece::Tab => tab_width(used),
                Piece::Styling => 0,
            };
            if used + needed > width && (at > 0 || piece == Piece::Tab) {
                return self.break_before(rest, at, used);
            }
            used += needed;
        }
        *rest = &[];
        Line {
            text: whole,
            width: used,
            had_return: false,
        }
    }

    fn break_before<'a>(self, rest: &mut &'a [u8], overflow: usize, used: usize) -> Line<'a> {
        let end = self
            .at_words
            .then(|| word_boundary(rest, overflow))
            .flatten()
            .filter(|&end| end < overflow);
        let (text, after) = rest.split_at(end.unwrap_or(overflow));
        let blanks = after
            .iter()
            .take_while(|byte| matches!(byte, b' ' | b'\t' | b'\r'))
            .count();
        *rest = &after[blanks..];
        let width = if end.is_some() {
            display_width(text)
        } else {
            used
        };
        Line {
            text,
            width,
            had_return: false,
        }
    }
}

/// The last blank in the second half of the line, or failing that the last edge of a word.
fn word_boundary(text: &[u8], overflow: usize) -> Option<usize> {
    let candidates = || ((overflow / 2).max(1)..=overflow).rev();
    let starts_character = |at: usize| text[at] & 0xc0 != 0x80;
    let in_word = |at: usize| text[at].is_ascii_alphanumeric() || text[at] == b'_';
    let is_edge = |at: usize| in_word(at - 1) != in_word(at);
    let blank = candidates().find(|&at| matches!(text[at], b' ' | b'\t'..=b'\r'));
    blank.or_else(|| candidates().find(|&at| is_edge(at) && starts_character(at)))
}
