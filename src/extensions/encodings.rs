//! `base64` and `base85`: each turns a blob into text, and text into a blob.

use base64::Engine;
use base64::alphabet;
use base64::engine::general_purpose::STANDARD;

use crate::engine::extend::{Invocation, Outcome, Reply, fault};
use crate::rows::Value;
use crate::sql::is_space;

const BASE64_LINE_BYTES: usize = 54;
const BASE85_LINE_BYTES: usize = 64;

pub(super) fn base64(call: &Invocation) -> Outcome {
    match call.arg(0).value() {
        Value::Blob(bytes) => encode_lines(call, bytes, BASE64_LINE_BYTES, |line, text| {
            STANDARD.encode_string(line, text)
        }),
        Value::Text(text) => Ok(Reply::blob(decode_base64(text))),
        _ => Err(fault("base64 accepts only blob or text")),
    }
}

pub(super) fn base85(call: &Invocation) -> Outcome {
    match call.arg(0).value() {
        Value::Blob(bytes) => encode_lines(call, bytes, BASE85_LINE_BYTES, encode_base85),
        Value::Text(_) => Ok(Reply::blob(decode_base85(until_nul(call)))),
        _ => Err(fault("base85 accepts only blob or text.")),
    }
}

pub(super) fn is_base85(call: &Invocation) -> Outcome {
    match call.arg(0).value() {
        Value::Null => Ok(Reply::Null),
        Value::Text(_) => {
            let is_valid = |&byte: &u8| base85_digit(byte).is_some() || is_space(byte);
            Ok(until_nul(call).iter().all(is_valid).into())
        }
        _ => Err(fault("is_base85 accepts only text or NULL")),
    }
}

fn until_nul<'a>(call: &Invocation<'a>) -> &'a [u8] {
    call.arg(0).text().unwrap_or_default()
}

fn encode_lines(
    call: &Invocation,
    bytes: &[u8],
    line_bytes: usize,
    encode: fn(&[u8], &mut String),
) -> Outcome {
    let size = bytes.len() + bytes.len() / 3 + bytes.len() / line_bytes;
    let _room = call.guard().reserve_value(size)?;
    let mut text = String::with_capacity(size + 5);
    for line in bytes.chunks(line_bytes) {
        call.guard().check()?;
        encode(line, &mut text);
        text.push('\n');
    }
    Ok(Reply::text(text))
}

fn is_base64_digit(byte: &u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'+' | b'/')
}

/// Decodes as sqlite3 does, which never fails: anything may stand between groups of four, and
/// `=` at the start of a group ends the text.
fn decode_base64(text: &[u8]) -> Vec<u8> {
    let mut rest = text.strip_suffix(b"\n").unwrap_or(text);
    let mut bytes = Vec::with_capacity(rest.len() / 4 * 3 + 2);
    while rest.first().is_some_and(|&byte| byte != b'=') {
        let start = rest
            .iter()
            .position(|byte| is_base64_digit(byte) || *byte == 0);
        rest = &rest[start.unwrap_or(rest.len())..];
        let whole_groups = rest.iter().take_while(|byte| is_base64_digit(byte)).count() / 4 * 4;
        let (whole, after) = rest.split_at(whole_groups);
        rest = match whole_groups > 0 && STANDARD.decode_vec(whole, &mut bytes).is_ok() {
            true => after,
            false => decode_broken_group(rest, &mut bytes),
        };
    }
    bytes
}

/// Decodes one group that is short, padded or interrupted, and returns what is left to read.
fn decode_broken_group<'t>(text: &'t [u8], bytes: &mut Vec<u8>) -> &'t [u8] {
    let (group, mut rest) = text.split_at(text.len().min(4));
    let mut count = group.len().saturating_sub(1);
    let mut bits = 0;
    for (place, &byte) in group.iter().enumerate() {
        if let Some(digit) = memchr::memchr(byte, alphabet::STANDARD.as_str().as_bytes()) {
            bits |= (digit as u32) << (18 - 6 * place);
            continue;
        }
        count = count.saturating_sub(1);
        if byte.is_ascii() && byte != b'=' {
            // After white space the group's other characters are read again, at the cost of as
            // many at the end of the text. Any other character ends the text.
            rest = if is_space(byte) {
                &text[place + 1..][..rest.len()]
            } else {
                &[]
            };
            break;
        }
    }
    bytes.extend(&bits.to_be_bytes()[1..=count]);
    rest
}

/// The numerals are `#` to `&`, then `*` to `z`.
fn base85_digit(numeral: u8) -> Option<u8> {
    match numeral {
        b'#'..=b'&' => Some(numeral - b'#'),
        b'*'..=b'z' => Some(numeral - b'*' + 4),
        _ => None,
    }
}

fn encode_base85(bytes: &[u8], text: &mut String) {
    for group in bytes.chunks(4) {
        let value = group
            .iter()
            .fold(0, |value, &byte| value << 8 | u32::from(byte));
        for place in (0..=group.len() as u32).rev() {
            let digit = (value / 85u32.pow(place) % 85) as u8;
            let numeral = digit + if digit < 4 { b'#' } else { b'*' - 4 };
            text.push(numeral.into());
        }
    }
}

fn decode_base85(text: &[u8]) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(text.len() / 5 * 4 + 3);
    let runs = text.split(|&byte| base85_digit(byte).is_none());
    for group in runs.flat_map(|run| run.chunks(5)) {
        let digits = group.iter().filter_map(|&numeral| base85_digit(numeral));
        let value = digits.fold(0, |value, digit| value * 85 + u64::from(digit));
        bytes.extend(&value.to_be_bytes()[9 - group.len()..]);
    }
    bytes
}
