//! Text and blobs in each notation. Every function appends to `out` and keeps the whole value.

use std::borrow::Cow;

use super::ByteClass;
use crate::engine::quote_name_if_needed;
use crate::sql::{is_space, write_escaped, write_quoted};
use crate::text::{hex, hex_pair};

/// `\u00XX`
pub(super) fn unicode_escape(out: &mut Vec<u8>, byte: u8) {
    let [high, low] = hex_pair(byte);
    out.extend_from_slice(&[b'\\', b'u', b'0', b'0', high, low]);
}

/// `\NNN`
pub(super) fn octal_escape(out: &mut Vec<u8>, byte: u8) {
    let digit = |shift: u8| b'0' + (byte >> shift & 7);
    out.extend_from_slice(&[b'\\', digit(6), digit(3), digit(0)]);
}

/// Copies `text`, but gives each byte of one of the `special` kinds to `replace`.
#[inline]
fn replacing(
    out: &mut Vec<u8>,
    text: &[u8],
    special: ByteClass,
    replace: impl Fn(&mut Vec<u8>, u8),
) {
    let mut start = 0;
    for (at, &byte) in text.iter().enumerate() {
        if ByteClass::of(&[byte]).any(special) {
            out.extend_from_slice(&text[start..at]);
            replace(out, byte);
            start = at + 1;
        }
    }
    out.extend_from_slice(&text[start..]);
}

#[inline]
pub(super) fn enclosed(out: &mut Vec<u8>, text: &[u8], quote: u8) {
    out.reserve(text.len() + 2);
    out.push(quote);
    out.extend_from_slice(text);
    out.push(quote);
}

/// `x'00ff'`
pub(super) fn blob_literal(out: &mut Vec<u8>, blob: &[u8]) {
    out.extend_from_slice(b"x'");
    hex(out, blob);
    out.push(b'\'');
}

/// A string literal, through `unistr()` if it holds a control character.
#[inline]
pub(super) fn text_literal(out: &mut Vec<u8>, text: &[u8], classes: ByteClass) {
    if !classes.any(ByteClass::CONTROL) {
        return raw_literal(out, text, classes);
    }
    out.extend_from_slice(b"unistr('");
    let special = ByteClass::CONTROL
        .or(ByteClass::BACKSLASH)
        .or(ByteClass::SINGLE_QUOTE);
    replacing(out, text, special, |out, byte| match byte {
        b'\\' | b'\'' => out.extend_from_slice(&[byte, byte]),
        _ => unicode_escape(out, byte),
    });
    out.extend_from_slice(b"')");
}

/// A string literal with its control characters as they are.
#[inline]
pub(super) fn raw_literal(out: &mut Vec<u8>, text: &[u8], classes: ByteClass) {
    if classes.any(ByteClass::SINGLE_QUOTE) {
        write_quoted(out, text, b'\'');
    } else {
        enclosed(out, text, b'\'');
    }
}

/// A name, in double quotes unless it is a plain word.
pub(crate) fn sql_name(out: &mut Vec<u8>, name: &[u8]) {
    out.extend_from_slice(&quote_name_if_needed(name));
}

/// The kinds of byte that put a CSV field in quotes, whatever the separator.
pub(super) const CSV_SPECIAL: ByteClass = ByteClass::CONTROL
    .or(ByteClass::HIGH)
    .or(ByteClass::SINGLE_QUOTE)
    .or(ByteClass::DOUBLE_QUOTE)
    .or(ByteClass::DIVIDER);

#[inline]
pub(super) fn csv_quoted(out: &mut Vec<u8>, text: &[u8], classes: ByteClass) {
    if classes.any(ByteClass::DOUBLE_QUOTE) {
        write_quoted(out, text, b'"');
    } else {
        enclosed(out, text, b'"');
    }
}

pub(crate) fn html_text(out: &mut Vec<u8>, text: &[u8]) {
    let special = ByteClass::MARKUP
        .or(ByteClass::SINGLE_QUOTE)
        .or(ByteClass::DOUBLE_QUOTE);
    replacing(out, text, special, |out, byte| {
        out.extend_from_slice(match byte {
            b'<' => b"&lt;",
            b'>' => b"&gt;",
            b'&' => b"&amp;",
            b'"' => b"&quot;",
            _ => b"&#39;",
        });
    });
}

pub(super) const BACKSLASHED: ByteClass = ByteClass::CONTROL
    .or(ByteClass::BACKSLASH)
    .or(ByteClass::DOUBLE_QUOTE);

/// A string with C's backslash escapes, and `by_number` for controls that have no letter.
#[inline]
fn backslashed(
    out: &mut Vec<u8>,
    text: &[u8],
    classes: ByteClass,
    by_number: fn(&mut Vec<u8>, u8),
) {
    if !classes.any(BACKSLASHED) {
        return enclosed(out, text, b'"');
    }
    out.push(b'"');
    if !classes.any(ByteClass::CONTROL) {
        write_escaped(out, text, [b'"', b'\\'], b'\\');
        return out.push(b'"');
    }
    replacing(out, text, BACKSLASHED, |out, byte| {
        let letter = match byte {
            b'"' | b'\\' => byte,
            b'\n' => b'n',
            b'\r' => b'r',
            b'\t' => b't',
            0x08 => b'b',
            0x0c => b'f',
            _ => return by_number(out, byte),
        };
        out.extend_from_slice(&[b'\\', letter]);
    });
    out.push(b'"');
}

/// A C or Tcl string.
pub(crate) fn c_string(out: &mut Vec<u8>, text: &[u8]) {
    backslashed(out, text, ByteClass::of(text), octal_escape);
}

/// A JSON string, with U+FFFD for what is not UTF-8.
#[inline]
pub(super) fn json_string(out: &mut Vec<u8>, text: &[u8], classes: ByteClass) {
    let valid = if classes.any(ByteClass::HIGH) && !is_utf8(text) {
        Cow::Owned(String::from_utf8_lossy(text).into_owned().into_bytes())
    } else {
        Cow::Borrowed(text)
    };
    backslashed(out, &valid, classes, unicode_escape);
}

fn is_utf8(text: &[u8]) -> bool {
    // simdutf8 takes a shorter text a byte at a time.
    let mut padded = [0; 64];
    match padded.get_mut(..text.len()) {
        Some(start) => start.copy_from_slice(text),
        None => return simdutf8::basic::from_utf8(text).is_ok(),
    }
    simdutf8::basic::from_utf8(&padded).is_ok()
}

/// Whether a reader could take unquoted `text` for a number or a literal, or miss its blanks.
pub(super) fn could_be_misread(text: &[u8]) -> bool {
    let is_edge = |byte: Option<&u8>| byte.is_some_and(|&byte| byte == b'\'' || is_space(byte));
    is_edge(text.first()) || is_edge(text.last()) || looks_like_number(text)
}

fn looks_like_number(text: &[u8]) -> bool {
    fn unsigned(text: &[u8]) -> &[u8] {
        text.strip_prefix(b"-")
            .or(text.strip_prefix(b"+"))
            .unwrap_or(text)
    }
    let all_digits = |text: &[u8]| text.iter().all(u8::is_ascii_digit);
    let is_integer = |text: &[u8]| !text.is_empty() && all_digits(text);
    let text = unsigned(text);
    let mut parts = text.splitn(2, |byte| byte.eq_ignore_ascii_case(&b'e'));
    let (mantissa, exponent) = (parts.next().unwrap_or_default(), parts.next());
    let mut mantissa = mantissa.splitn(2, |&byte| byte == b'.');
    text == b"Inf"
        || mantissa.next().is_some_and(is_integer)
            && mantissa.next().is_none_or(all_digits)
            && exponent.map(unsigned).is_none_or(is_integer)
}
