//! Recognises a line that is one `INSERT INTO table VALUES(literal, ...);` and nothing else.
//!
//! It declines anything unusual, and leaves that to SQLite's parser.

use memchr::{memchr, memchr3};

use super::bulk::Insert;
use crate::rows::{Cell, RowBuffer, Span, leading_numeral};

/// One for line feeds and one for carriage returns.
const MOST_REPLACEMENTS: u8 = 2;

/// Reads a decimal number as SQLite does.
pub(crate) type EngineReal<'a> = dyn FnMut(&[u8]) -> Option<f64> + 'a;

/// `INSERT INTO name(columns) VALUES`, at the start of a line.
#[derive(Clone, Copy)]
pub(crate) struct Head<'a> {
    pub text: &'a [u8],
    table: &'a [u8],
    columns: Option<&'a [u8]>,
}

impl<'a> Head<'a> {
    pub fn of(line: &'a [u8]) -> Option<Self> {
        let mut cursor = Cursor { line, at: 0 };
        cursor.keyword(b"INSERT")?;
        cursor.keyword(b"INTO")?;
        let table_start = cursor.at;
        cursor.name()?;
        if cursor.take(b'.') {
            cursor.name()?;
        }
        let table = &line[table_start..cursor.at];
        let mut columns = None;
        if cursor.take(b'(') {
            let start = cursor.at;
            cursor.name()?;
            while cursor.take(b',') {
                cursor.name()?;
            }
            columns = Some(&line[start..cursor.at]);
            cursor.expect(b')')?;
        }
        cursor.keyword(b"VALUES")?;
        Some(Self {
            text: &line[..cursor.at],
            table,
            columns,
        })
    }

    pub fn insert(self, width: usize) -> Insert {
        Insert {
            table: self.table.to_vec(),
            columns: self.columns.map(<[u8]>::to_vec),
            width,
        }
    }
}

/// Pushes the values of `line`, which start at `at`, as cells. `rows.bytes` ends in a copy of the
/// line, which plain strings refer to.
#[inline]
pub(crate) fn push_values(
    line: &[u8],
    at: usize,
    rows: &mut RowBuffer,
    engine_real: &mut EngineReal<'_>,
) -> Option<()> {
    let copy_start = rows.bytes.len() - line.len();
    let mut cursor = Cursor { line, at };
    cursor.expect(b'(')?;
    loop {
        let cell = cursor.literal(copy_start, &mut rows.bytes, engine_real)?;
        rows.cells.push(cell);
        if !cursor.take(b',') {
            break;
        }
    }
    cursor.expect(b')')?;
    cursor.expect(b';')?;
    cursor.take(b'\r');
    (cursor.rest() == b"\n").then_some(())
}

struct Cursor<'a> {
    line: &'a [u8],
    at: usize,
}

impl<'a> Cursor<'a> {
    fn peek(&self) -> Option<u8> {
        self.line.get(self.at).copied()
    }

    fn rest(&self) -> &'a [u8] {
        &self.line[self.at..]
    }

    #[inline]
    fn skip_spaces(&mut self) {
        while self.peek() == Some(b' ') {
            self.at += 1;
        }
    }

    #[inline]
    fn take(&mut self, byte: u8) -> bool {
        self.skip_spaces();
        let found = self.peek() == Some(byte);
        self.at += usize::from(found);
        found
    }

    #[inline]
    fn expect(&mut self, byte: u8) -> Option<()> {
        self.take(byte).then_some(())
    }

    fn take_while(&mut self, wanted: impl Fn(u8) -> bool) -> &'a [u8] {
        let rest = self.rest();
        let length = rest.iter().take_while(|&&byte| wanted(byte)).count();
        self.at += length;
        &rest[..length]
    }

    fn word(&mut self) -> &'a [u8] {
        self.skip_spaces();
        self.take_while(|byte| byte.is_ascii_alphanumeric() || byte == b'_' || byte >= 0x80)
    }

    fn keyword(&mut self, keyword: &[u8]) -> Option<()> {
        self.word().eq_ignore_ascii_case(keyword).then_some(())
    }

    fn name(&mut self) -> Option<()> {
        if !self.word().is_empty() {
            return Some(());
        }
        match self.peek()? {
            quote @ (b'"' | b'\'' | b'`') => {
                while self.peek() == Some(quote) {
                    self.through(quote)?;
                }
            }
            b'[' => drop(self.through(b']')?),
            _ => return None,
        }
        Some(())
    }

    /// Steps over the opening mark and the next `close` on this line, and returns what lies between.
    #[inline]
    fn through(&mut self, close: u8) -> Option<&'a [u8]> {
        let inside = &self.rest()[1..];
        let length = memchr3(close, b'\n', 0, inside)?;
        self.at += length + 2;
        (inside[length] == close).then_some(&inside[..length])
    }

    #[inline(always)]
    fn literal(
        &mut self,
        copy_start: usize,
        bytes: &mut Vec<u8>,
        engine_real: &mut EngineReal<'_>,
    ) -> Option<Cell> {
        self.skip_spaces();
        let (at, start) = (self.at, bytes.len());
        match self.rest() {
            [b'0'..=b'9' | b'-', ..] => return self.number(engine_real),
            [b'n' | b'N', ..] => return self.keyword(b"NULL").map(|()| Cell::Null),
            [b'x' | b'X', b'\'', ..] => {
                self.blob(bytes)?;
                return Some(Cell::Blob(Span::new(start..bytes.len())));
            }
            [b'\'', ..] => {
                self.through(b'\'')?;
                if self.peek() != Some(b'\'') {
                    let inside = copy_start + at + 1..copy_start + self.at - 1;
                    return Some(Cell::Text(Span::new(inside)));
                }
                self.at = at;
            }
            _ => {}
        }
        self.text(bytes, MOST_REPLACEMENTS)?;
        Some(Cell::Text(Span::new(start..bytes.len())))
    }

    fn text(&mut self, bytes: &mut Vec<u8>, replacements: u8) -> Option<()> {
        match self.peek()? {
            b'u' => self.unistr(bytes),
            b'r' => self.replace(bytes, replacements.checked_sub(1)?),
            _ => self.string(bytes),
        }
    }

    /// `replace('...','\n',char(10))`, as older versions of sqlite3 write a line break.
    fn replace(&mut self, bytes: &mut Vec<u8>, replacements: u8) -> Option<()> {
        self.keyword(b"replace")?;
        self.expect(b'(')?;
        let start = bytes.len();
        self.text(bytes, replacements)?;
        let forms = [
            (&br",'\n',char(10))"[..], b'n', b'\n'),
            (br",'\r',char(13))", b'r', b'\r'),
        ];
        let (ending, letter, control) = forms
            .into_iter()
            .find(|form| self.rest().starts_with(form.0))?;
        self.at += ending.len();
        let length = unescape(&mut bytes[start..], |rest| match rest.first() {
            Some(&next) if next == letter => Some((control, 1)),
            _ => Some((b'\\', 0)),
        })?;
        bytes.truncate(start + length);
        Some(())
    }

    fn string(&mut self, bytes: &mut Vec<u8>) -> Option<()> {
        self.peek().filter(|&first| first == b'\'')?;
        loop {
            bytes.extend_from_slice(self.through(b'\'')?);
            if self.peek() != Some(b'\'') {
                return Some(());
            }
            bytes.push(b'\'');
        }
    }

    fn blob(&mut self, bytes: &mut Vec<u8>) -> Option<()> {
        self.at += 1;
        let (pairs, []) = self.through(b'\'')?.as_chunks::<2>() else {
            return None;
        };
        let mut marks = 0;
        bytes.extend(pairs.iter().map(|&[high, low]| {
            let (high, low) = (HEX_VALUES[usize::from(high)], HEX_VALUES[usize::from(low)]);
            marks |= high | low;
            high << 4 | low
        }));
        (marks < NOT_HEX).then_some(())
    }

    /// `unistr('...')` with the two escapes that a dump writes.
    fn unistr(&mut self, bytes: &mut Vec<u8>) -> Option<()> {
        self.keyword(b"unistr")?;
        self.expect(b'(')?;
        let start = bytes.len();
        self.string(bytes)?;
        let length = unescape(&mut bytes[start..], |rest| match *rest {
            [b'\\', ..] => Some((b'\\', 1)),
            [b'u', b'0', b'0', high @ b'0'..=b'7', low, ..] if low.is_ascii_hexdigit() => {
                Some(((high - b'0') << 4 | HEX_VALUES[usize::from(low)], 5))
            }
            _ => None,
        })?;
        bytes.truncate(start + length);
        self.expect(b')')
    }

    #[inline(always)]
    fn number(&mut self, engine_real: &mut EngineReal<'_>) -> Option<Cell> {
        let text = self.rest();
        let numeral = leading_numeral(text)?;
        self.at += numeral.length;
        let by_engine = || engine_real(&text[..numeral.length]).map(Cell::Real);
        numeral.value.or_else(by_engine)
    }
}

/// Replaces each backslash escape in place, and returns the new length. `escape` is given the text
/// after a backslash, and returns the decoded byte and the number of bytes that it used.
fn unescape(text: &mut [u8], escape: impl Fn(&[u8]) -> Option<(u8, usize)>) -> Option<usize> {
    let (mut read, mut written) = (0, 0);
    while let Some(plain) = memchr(b'\\', &text[read..]) {
        let (byte, length) = escape(&text[read + plain + 1..])?;
        text.copy_within(read..read + plain, written);
        text[written + plain] = byte;
        read += plain + 1 + length;
        written += plain + 1;
    }
    text.copy_within(read.., written);
    Some(written + text.len() - read)
}

const NOT_HEX: u8 = 16;

const HEX_VALUES: [u8; 256] = {
    let mut values = [NOT_HEX; 256];
    let mut byte = 0;
    while byte < values.len() {
        if let Some(value) = (byte as u8 as char).to_digit(16) {
            values[byte] = value as u8;
        }
        byte += 1;
    }
    values
};
