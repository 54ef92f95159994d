//! The fast path for a well-formed row on one line: it is copied once, and its cells refer to the
//! copy.
//!
//! It declines any other row, which `parser` then reads a byte at a time.

use memchr::memchr2;

use super::dialect::{Dialect, Syntax};
use crate::rows::{Cell, RowBuffer, Span};

const QUOTE: u8 = b'"';

#[derive(Clone, Copy)]
pub(crate) struct Splitter {
    column: u8,
    /// Spaces may stand before a quote.
    is_lenient: bool,
}

pub(crate) struct Line {
    /// With its ending.
    pub length: usize,
    pub fields: usize,
}

impl Splitter {
    pub fn of(dialect: Dialect) -> Option<Self> {
        let usual = Dialect {
            syntax: dialect.syntax,
            ..Dialect::csv(dialect.column, b'\n')
        };
        let is_apart = dialect.column.is_ascii() && !b"\r\n\"".contains(&dialect.column);
        (dialect == usual && dialect.syntax != Syntax::Raw && is_apart).then_some(Self {
            column: dialect.column,
            is_lenient: dialect.syntax == Syntax::Lenient,
        })
    }

    /// Pushes the first `keep` fields of the line that `text` starts with, or else nothing.
    #[inline]
    pub fn split(self, text: &[u8], rows: &mut RowBuffer, keep: usize) -> Option<Line> {
        let end = memchr2(b'\n', b'\r', text)?;
        let length = match text[end..] {
            [b'\n', ..] => end + 1,
            [b'\r', b'\n', ..] => end + 2,
            _ => return None,
        };
        let (bytes, cells) = (rows.bytes.len(), rows.cells.len());
        // With the ending, which keeps two rows from joining into one UTF-8 character.
        rows.store(&text[..=end]);
        let fields = self.push_fields(text, end, bytes, rows);
        // The fields that are not kept would still take room.
        if fields.is_none_or(|fields| fields > keep) {
            rows.bytes.truncate(bytes);
            rows.cells.truncate(cells);
            return None;
        }
        fields.map(|fields| Line { length, fields })
    }

    /// `text[..end]` is the line, and its copy starts at `copy`.
    #[inline]
    fn push_fields(
        self,
        text: &[u8],
        end: usize,
        copy: usize,
        rows: &mut RowBuffer,
    ) -> Option<usize> {
        let (mut start, mut fields) = (0, 0);
        loop {
            let (field, after) = match text[start] {
                QUOTE => unquote(text, start + 1, end, &mut rows.bytes[copy..])?,
                b' ' if self.is_lenient => return None,
                _ => {
                    let after = find(self.column, text, start, end);
                    (start..after, after)
                }
            };
            let span = Span::new(copy + field.start..copy + field.end);
            rows.cells.push(Cell::Text(span));
            fields += 1;
            if after == end {
                return Some(fields);
            }
            (text[after] == self.column).then_some(())?;
            start = after + 1;
        }
    }
}

/// Undoubles the quotes of the field that starts at `start`, in `copy`. Returns where it lies
/// there, and the position after its closing quote.
#[inline]
fn unquote(
    text: &[u8],
    start: usize,
    end: usize,
    copy: &mut [u8],
) -> Option<(std::ops::Range<usize>, usize)> {
    let next_quote = |from| Some(find(QUOTE, text, from, end)).filter(|&at| at < end);
    let mut quote = next_quote(start)?;
    let mut written = quote;
    while text[quote + 1] == QUOTE {
        let piece = &text[quote + 1..next_quote(quote + 2)?];
        copy[written..written + piece.len()].copy_from_slice(piece);
        written += piece.len();
        quote += 1 + piece.len();
    }
    if written < quote {
        // What is left behind must not pass for part of a UTF-8 character.
        copy[written..quote].fill(0);
    }
    Some((start..written, quote + 1))
}

/// The first `wanted` in `text[start..end]`, or `end`. Fields are too short for `memchr` to pay,
/// so this looks at eight bytes at a time, and past `end` where it can.
#[inline(always)]
fn find(wanted: u8, text: &[u8], mut start: usize, end: usize) -> usize {
    const ONES: u64 = u64::MAX / 0xff;
    while start < end {
        let Some(word) = text[start..].first_chunk() else {
            let found = text[start..end].iter().position(|&byte| byte == wanted);
            return found.map_or(end, |at| start + at);
        };
        let differences = u64::from_le_bytes(*word) ^ (ONES * u64::from(wanted));
        let zeros = differences.wrapping_sub(ONES) & !differences & (ONES << 7);
        if zeros != 0 {
            return end.min(start + zeros.trailing_zeros() as usize / 8);
        }
        start += 8;
    }
    end
}
