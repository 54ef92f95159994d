//! Recognises a line that is one `INSERT INTO table VALUES(literal, ...);` and nothing else.
//!
//! Whatever is unusual is declined, so that the engine's own parser decides what it means.

use std::ops::Range;

use memchr::{memchr, memchr3};

use crate::db::Value;

/// Up to this many digits, Rust and the engine read a decimal as the same double.
const MOST_REAL_DIGITS: usize = 18;
/// One for line feeds and one for carriage returns.
const MOST_REPLACEMENTS: u8 = 2;

/// Reads a decimal number as the engine does.
pub(super) type EngineReal<'a> = dyn FnMut(&[u8]) -> Option<f64> + 'a;

/// The length of `INSERT INTO name(columns) VALUES` at the start of `line`.
pub(super) fn head_length(line: &[u8]) -> Option<usize> {
    let mut cursor = Cursor { line, at: 0 };
    cursor.keyword(b"INSERT")?;
    cursor.keyword(b"INTO")?;
    cursor.name()?;
    if cursor.take(b'.') {
        cursor.name()?;
    }
    if cursor.take(b'(') {
        cursor.name()?;
        while cursor.take(b',') {
            cursor.name()?;
        }
        cursor.expect(b')')?;
    }
    cursor.keyword(b"VALUES")?;
    Some(cursor.at)
}

enum Literal {
    Null,
    Integer(i64),
    Real(f64),
    Text(Range<usize>),
    Blob(Range<usize>),
}

/// The values of some rows, end to end.
#[derive(Default)]
pub(super) struct Literals {
    values: Vec<Literal>,
    bytes: Vec<u8>,
}

impl Literals {
    /// Adds the row in `text`, which starts after `VALUES`. Returns the length of the rest of its
    /// line, with the line feed. No row may be added after one that is declined.
    pub(super) fn push_row(
        &mut self,
        text: &[u8],
        engine_real: &mut EngineReal<'_>,
    ) -> Option<usize> {
        let mut cursor = Cursor { line: text, at: 0 };
        cursor.expect(b'(')?;
        loop {
            let value = cursor.literal(&mut self.bytes, engine_real)?;
            self.values.push(value);
            if !cursor.take(b',') {
                break;
            }
        }
        cursor.expect(b')')?;
        cursor.expect(b';')?;
        cursor.take(b'\r');
        (cursor.peek()? == b'\n').then_some(cursor.at + 1)
    }

    pub(super) fn len(&self) -> usize {
        self.values.len()
    }

    pub(super) fn clear(&mut self) {
        self.values.clear();
        self.bytes.clear();
    }

    pub(super) fn values(&self, range: Range<usize>) -> impl Iterator<Item = Value<'_>> {
        self.values[range].iter().map(|literal| match literal {
            Literal::Null => Value::Null,
            Literal::Integer(number) => Value::Integer(*number),
            Literal::Real(number) => Value::Real(*number),
            Literal::Text(range) => Value::Text(&self.bytes[range.clone()]),
            Literal::Blob(range) => Value::Blob(&self.bytes[range.clone()]),
        })
    }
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

    fn skip_spaces(&mut self) {
        while self.peek() == Some(b' ') {
            self.at += 1;
        }
    }

    fn take(&mut self, byte: u8) -> bool {
        self.skip_spaces();
        let found = self.peek() == Some(byte);
        self.at += usize::from(found);
        found
    }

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
    fn through(&mut self, close: u8) -> Option<&'a [u8]> {
        let inside = &self.rest()[1..];
        let length = memchr3(close, b'\n', 0, inside)?;
        self.at += length + 2;
        (inside[length] == close).then_some(&inside[..length])
    }

    fn literal(
        &mut self,
        bytes: &mut Vec<u8>,
        engine_real: &mut EngineReal<'_>,
    ) -> Option<Literal> {
        self.skip_spaces();
        let start = bytes.len();
        match self.rest() {
            [b'0'..=b'9' | b'-', ..] => self.number(engine_real),
            [b'x' | b'X', b'\'', ..] => {
                self.blob(bytes).map(|()| Literal::Blob(start..bytes.len()))
            }
            [b'n' | b'N', ..] => self.keyword(b"NULL").map(|()| Literal::Null),
            _ => self
                .text(bytes, MOST_REPLACEMENTS)
                .map(|()| Literal::Text(start..bytes.len())),
        }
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

    fn number(&mut self, engine_real: &mut EngineReal<'_>) -> Option<Literal> {
        let start = self.at;
        let negative = self.take(b'-');
        let whole = self.digits()?;
        if !matches!(self.peek()?, b'.' | b'e' | b'E') {
            return integer(whole, negative).map(Literal::Integer);
        }
        let fraction = if self.take(b'.') { self.digits()? } else { &[] };
        if matches!(self.peek()?, b'e' | b'E') {
            self.at += 1;
            self.at += usize::from(matches!(self.peek()?, b'+' | b'-'));
            self.digits().filter(|exponent| exponent.len() <= 3)?;
        }
        let text = &self.line[start..self.at];
        let zeros = whole
            .iter()
            .chain(fraction)
            .take_while(|&&digit| digit == b'0')
            .count();
        let significant = whole.len() + fraction.len() - zeros;
        let own = (significant <= MOST_REAL_DIGITS)
            .then(|| str::from_utf8(text).ok()?.parse::<f64>().ok());
        let usual = own
            .flatten()
            .filter(|number| number.is_normal() || significant == 0);
        usual.or_else(|| engine_real(text)).map(Literal::Real)
    }

    fn digits(&mut self) -> Option<&'a [u8]> {
        Some(self.take_while(|byte| byte.is_ascii_digit())).filter(|digits| !digits.is_empty())
    }
}

fn integer(digits: &[u8], negative: bool) -> Option<i64> {
    if digits.len() > 19 {
        return None;
    }
    let size = digits
        .iter()
        .fold(0u64, |size, digit| size * 10 + u64::from(digit - b'0'));
    if negative {
        0i64.checked_sub_unsigned(size)
    } else {
        i64::try_from(size).ok()
    }
}

/// Replaces each backslash in place, and returns the new length. `escape` is given what follows
/// one, and tells the byte that it stands for and how many more it takes.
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
