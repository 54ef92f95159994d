//! Variable-length integers and records, read from bytes that may be anything.

use std::borrow::Cow;

use crate::rows::Value;

/// The most columns that a table can have in any build of SQLite.
const MOST_FIELDS: usize = 32_767;

/// Reads the variable-length integer at the start of `bytes`: its value and its length.
pub(super) fn varint(bytes: &[u8]) -> Option<(u64, usize)> {
    let mut value = 0;
    for (index, &byte) in bytes.iter().enumerate() {
        if index == 8 {
            return Some((value << 8 | u64::from(byte), 9));
        }
        value = value << 7 | u64::from(byte & 0x7f);
        if byte < 0x80 {
            return Some((value, index + 1));
        }
    }
    None
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Encoding {
    Utf8,
    Utf16Le,
    Utf16Be,
}

impl Encoding {
    pub const ALL: [Self; 3] = [Self::Utf8, Self::Utf16Le, Self::Utf16Be];

    pub fn name(self) -> &'static str {
        match self {
            Self::Utf8 => "UTF-8",
            Self::Utf16Le => "UTF-16le",
            Self::Utf16Be => "UTF-16be",
        }
    }

    /// Stored text as UTF-8. Text stored in UTF-8 is passed on as it is, valid or not.
    pub fn decode(self, text: &[u8]) -> Cow<'_, [u8]> {
        let unit = match self {
            Self::Utf8 => return Cow::Borrowed(text),
            Self::Utf16Le => u16::from_le_bytes,
            Self::Utf16Be => u16::from_be_bytes,
        };
        let units = text.as_chunks().0.iter().map(|&pair| unit(pair));
        let decoded: String = char::decode_utf16(units)
            .map(|character| character.unwrap_or(char::REPLACEMENT_CHARACTER))
            .collect();
        Cow::Owned(decoded.into_bytes())
    }
}

/// The values of the record in `payload`, with text still in the file's encoding.
///
/// Where the payload is cut short, text and blobs keep what is left and numbers become NULL.
pub(super) fn fields(payload: &[u8]) -> Vec<Value<'_>> {
    let Some((types, mut body)) = split(payload) else {
        return Vec::new();
    };
    types
        .map(|serial_type| {
            let wanted = usize::try_from(stored_size(serial_type)).unwrap_or(usize::MAX);
            let (bytes, rest) = body.split_at(wanted.min(body.len()));
            body = rest;
            value(serial_type, bytes, bytes.len() == wanted)
        })
        .collect()
}

/// How many fields the record that starts `local` has, if they add up to exactly `size` bytes.
pub(super) fn consistent_field_count(local: &[u8], size: u64) -> Option<usize> {
    let (types, body) = split(local)?;
    let mut left = size.checked_sub((local.len() - body.len()) as u64)?;
    let mut count = 0;
    for serial_type in types {
        if matches!(serial_type, 10 | 11) {
            return None;
        }
        left = left.checked_sub(stored_size(serial_type))?;
        count += 1;
    }
    (left == 0).then_some(count)
}

/// Parts a record into its serial types and its body.
fn split(payload: &[u8]) -> Option<(impl Iterator<Item = u64>, &[u8])> {
    let (header_size, start) = varint(payload)?;
    let (header, body) = payload.split_at(usize::try_from(header_size).ok()?.min(payload.len()));
    let mut types = header.get(start..)?;
    let types = std::iter::from_fn(move || {
        // A damaged last type runs past the header. It still stands for a field.
        let cut_short = || Some((u64::from(types.first()? & 0x7f), types.len()));
        let (serial_type, length) = varint(types).or_else(cut_short)?;
        types = &types[length..];
        Some(serial_type)
    });
    Some((types.take(MOST_FIELDS), body))
}

fn stored_size(serial_type: u64) -> u64 {
    match serial_type {
        0..=4 => serial_type,
        5 => 6,
        6 | 7 => 8,
        8..=11 => 0,
        _ => (serial_type - 12) / 2,
    }
}

fn value(serial_type: u64, bytes: &[u8], whole: bool) -> Value<'_> {
    match serial_type {
        1..=6 if whole => Value::Integer(signed(bytes)),
        7 if whole => match f64::from_bits(signed(bytes).cast_unsigned()) {
            real if real.is_nan() => Value::Null,
            real => Value::Real(real),
        },
        8 => Value::Integer(0),
        9 => Value::Integer(1),
        12.. if serial_type.is_multiple_of(2) => Value::Blob(bytes),
        12.. => Value::Text(bytes),
        _ => Value::Null,
    }
}

fn signed(bytes: &[u8]) -> i64 {
    let sign = -i64::from(bytes.first().is_some_and(|&byte| byte >= 0x80));
    bytes
        .iter()
        .fold(sign, |value, &byte| value << 8 | i64::from(byte))
}
