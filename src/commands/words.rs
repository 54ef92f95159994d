//! Splits a dot command into words, with sqlite3's quoting.

use std::borrow::Cow;
use std::path::Path;

use crate::os::path_of;
use crate::sql::is_space;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Word {
    bytes: Vec<u8>,
    text: String,
    /// Where it starts in the line, at its opening quote if it has one.
    pub start: usize,
}

impl Word {
    pub fn new(bytes: impl Into<Vec<u8>>, start: usize) -> Self {
        let bytes = bytes.into();
        let text = String::from_utf8_lossy(&bytes).into_owned();
        Self { bytes, text, start }
    }

    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// With U+FFFD for what is not UTF-8.
    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn path(&self) -> Cow<'_, Path> {
        path_of(&self.bytes)
    }

    /// The name of an option, after its one or two dashes.
    pub fn option(&self) -> Option<&str> {
        let name = self.text.strip_prefix('-')?;
        Some(name.strip_prefix('-').unwrap_or(name))
    }

    /// See [`parse_integer`].
    pub fn integer(&self) -> i64 {
        parse_integer(&self.text)
    }

    /// `on`, `yes`, `off`, `no` or a number.
    pub fn boolean(&self) -> Option<bool> {
        let text = self.text.to_ascii_lowercase();
        let (digits, radix) = digits_and_radix(&text);
        let is_number = digits.chars().all(|c| c.is_digit(radix));
        match &*text {
            "on" | "yes" => Some(true),
            "off" | "no" => Some(false),
            "" => None,
            _ => is_number.then(|| self.integer() as u32 != 0),
        }
    }
}

impl std::fmt::Display for Word {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.pad(&self.text)
    }
}

fn digits_and_radix(text: &str) -> (&str, u32) {
    text.strip_prefix("0x").map_or((text, 10), |hex| (hex, 16))
}

/// A number as sqlite3 reads one: decimal or `0x`, with an optional `K`, `MiB` and so on. What
/// follows the digits is otherwise ignored, and no digits at all give 0.
pub(crate) fn parse_integer(text: &str) -> i64 {
    let unsigned = text.strip_prefix(['-', '+']).unwrap_or(text);
    let (body, radix) = digits_and_radix(unsigned);
    let digits = body.chars().map_while(|c| c.to_digit(radix));
    let number = digits.clone().fold(0i64, |number, digit| {
        number
            .saturating_mul(radix.into())
            .saturating_add(digit.into())
    });
    let unit = match &*body[digits.count()..].to_ascii_lowercase() {
        "k" | "kb" => 1_000,
        "m" | "mb" => 1_000_000,
        "g" | "gb" => 1_000_000_000,
        "kib" => 1 << 10,
        "mib" => 1 << 20,
        "gib" => 1 << 30,
        _ => 1,
    };
    number.saturating_mul(if text.starts_with('-') { -unit } else { unit })
}

/// The most memory that the words of `line` can take. Many short words take far more than the line.
pub(crate) fn room_for_words(line: &[u8]) -> usize {
    const EACH_WORD: usize = 3 * size_of::<Word>();
    let breaks = line
        .iter()
        .filter(|&&byte| is_space(byte) || b"'\"".contains(&byte));
    breaks.count() * EACH_WORD + 4 * line.len()
}

/// `line` without trailing whitespace and without one final semicolon.
pub(super) fn without_ending(line: &[u8]) -> &[u8] {
    let line = line.trim_ascii_end();
    line.strip_suffix(b";").map_or(line, <[u8]>::trim_ascii_end)
}

/// Splits `line`, which starts with its dot, into the command's name and then its arguments.
pub(crate) fn split_words(line: &[u8]) -> Vec<Word> {
    let line = without_ending(line);
    let mut words = Vec::new();
    let mut at = 1;
    while let Some(&first) = line.get(at) {
        let rest = &line[at + 1..];
        let (bytes, length) = match first {
            _ if is_space(first) => {
                at += 1;
                continue;
            }
            b'"' => unescaped(rest),
            b'\'' => {
                let length = memchr::memchr(b'\'', rest).unwrap_or(rest.len());
                (rest[..length].to_vec(), length + 1)
            }
            _ => {
                let length = rest.iter().take_while(|&&byte| !is_space(byte)).count();
                (line[at..=at + length].to_vec(), length)
            }
        };
        // As in sqlite3, a NUL ends the word.
        let end = memchr::memchr(0, &bytes).unwrap_or(bytes.len());
        words.push(Word::new(&bytes[..end], at));
        at += length + 1;
    }
    words
}

/// Reads up to a closing double quote. Returns the text, and the bytes taken with that quote.
fn unescaped(quoted: &[u8]) -> (Vec<u8>, usize) {
    let mut text = Vec::new();
    let mut rest = quoted;
    loop {
        let (byte, length) = match rest {
            [] | [b'"', ..] => return (text, quoted.len() - rest.len() + 1),
            [b'\\', b'x', digits @ ..] => numeric(digits, 16, 2, 2),
            [b'\\', b'0'..=b'7', ..] => numeric(&rest[1..], 8, 3, 1),
            [b'\\', letter, ..] => {
                let index = b"abtnvfr".iter().position(|known| known == letter);
                (index.map_or(*letter, |index| 7 + index as u8), 2)
            }
            [byte, ..] => (*byte, 1),
        };
        text.push(byte);
        rest = &rest[length..];
    }
}

fn numeric(digits: &[u8], radix: u32, most: usize, prefix: usize) -> (u8, usize) {
    let digits = digits
        .iter()
        .take(most)
        .map_while(|&digit| char::from(digit).to_digit(radix));
    let (value, count) = digits.fold((0, 0), |(value, count), digit| {
        (value * radix + digit, count + 1)
    });
    (value as u8, prefix + count)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn split(line: &str) -> Vec<String> {
        split_words(line.as_bytes())
            .iter()
            .map(Word::to_string)
            .collect()
    }

    #[test]
    fn quoting_follows_sqlite3() {
        assert_eq!(
            split(r#".a 'b c'd "e\t\x41\101\"" f\t;"#),
            ["a", "b c", "d", "e\tAA\"", r"f\t"]
        );
        assert_eq!(split(r#". a "open"#), ["a", "open"]);
        assert!(split(".").is_empty());
    }

    #[test]
    fn numbers_take_units_and_never_overflow() {
        assert_eq!(parse_integer("-2k"), -2000);
        assert_eq!(parse_integer("0x10KiB"), 16 << 10);
        assert_eq!(parse_integer("99999999999999999999G"), i64::MAX);
        assert_eq!(parse_integer("many"), 0);
    }
}
