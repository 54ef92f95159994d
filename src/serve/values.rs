//! SQL values as JSON and back, losing nothing.
//!
//! What JSON cannot hold exactly is tagged: `{"type": "integer", "value": "9007199254740993"}`.

use std::io;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde::Serialize;
use serde_json::{Value as Json, json};

use crate::rows::Value;

/// Beyond this a reader that keeps numbers as doubles would round an integer.
const LARGEST_EXACT: u64 = (1 << 53) - 1;

/// Which values are tagged with their type.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Typing {
    #[default]
    WhereNeeded,
    Always,
}

pub(super) fn to_json(value: Value<'_>, typing: Typing) -> Json {
    let plain = typing == Typing::WhereNeeded;
    let tagged = |kind: &str, value: String| json!({"type": kind, "value": value});
    match value {
        Value::Null => Json::Null,
        Value::Integer(number) if plain && number.unsigned_abs() <= LARGEST_EXACT => number.into(),
        Value::Integer(number) => tagged("integer", number.to_string()),
        Value::Real(f64::INFINITY) => tagged("real", "Infinity".into()),
        Value::Real(f64::NEG_INFINITY) => tagged("real", "-Infinity".into()),
        Value::Real(number) if plain => number.into(),
        Value::Real(number) => tagged("real", format!("{number:?}")),
        Value::Text(bytes) => match str::from_utf8(bytes) {
            Ok(text) if plain => text.into(),
            Ok(text) => tagged("text", text.into()),
            Err(_) => tagged("text_bytes", BASE64_STANDARD.encode(bytes)),
        },
        Value::Blob(bytes) => tagged("blob", BASE64_STANDARD.encode(bytes)),
    }
}

/// The value that `json` stands for. Bytes that had to be decoded are kept in `buffer`.
pub(super) fn from_json<'a>(json: &'a Json, buffer: &'a mut Vec<u8>) -> Result<Value<'a>, String> {
    Ok(match json {
        Json::Null => Value::Null,
        Json::Bool(truth) => Value::Integer((*truth).into()),
        Json::Number(number) => match (number.as_i64(), number.as_f64()) {
            (Some(integer), _) => Value::Integer(integer),
            (None, Some(real)) if number.is_f64() => Value::Real(real),
            _ => return Err(format!("{number} does not fit in a 64-bit integer")),
        },
        Json::String(text) => Value::text(text),
        _ => match (json["type"].as_str(), json["value"].as_str()) {
            (Some(kind), Some(text)) => from_tagged(kind, text, buffer).ok_or_else(|| {
                format!("\"{text:.40}\" is not a value of the type \"{kind:.40}\"")
            })?,
            _ => return Err("it must be a number, string, boolean, null or tagged value".into()),
        },
    })
}

fn from_tagged<'a>(kind: &str, text: &'a str, buffer: &'a mut Vec<u8>) -> Option<Value<'a>> {
    Some(match kind {
        "integer" => Value::Integer(text.parse().ok()?),
        "real" => Value::Real(text.parse().ok().filter(|real: &f64| !real.is_nan())?),
        "text" => Value::text(text),
        "text_bytes" | "blob" => {
            *buffer = BASE64_STANDARD.decode(text).ok()?;
            match kind {
                "blob" => Value::Blob(buffer),
                _ => Value::Text(buffer),
            }
        }
        _ => return None,
    })
}

/// Turns each whole real in `json` into an integer.
pub(super) fn restore_integers(json: &mut Json) {
    match json {
        Json::Number(number) if number.is_f64() => {
            let is_whole = |real: &f64| real.fract() == 0.0 && real.abs() <= LARGEST_EXACT as f64;
            if let Some(whole) = number.as_f64().filter(is_whole) {
                *number = (whole as i64).into();
            }
        }
        Json::Array(items) => items.iter_mut().for_each(restore_integers),
        Json::Object(fields) => fields.values_mut().for_each(restore_integers),
        _ => {}
    }
}

/// The bytes that `value` adds to a reply, which holds it once as JSON and once more as a string
/// of that JSON, with a comma after each.
pub(super) fn reply_cost(value: &(impl Serialize + ?Sized)) -> usize {
    let (bytes, escapes) = measure(value);
    2 * (bytes + 1) + escapes
}

/// Cuts a list until it fits `room`. A write that is done must not fail for the size of its reply.
pub(super) fn shorten(mut list: Vec<String>, room: usize) -> Vec<String> {
    let all = list.len();
    while !list.is_empty() && reply_cost(&list) > room {
        list.truncate(list.len() / 2);
    }
    if list.len() < all {
        list.push(format!("and {} more", all - list.len()));
    }
    list
}

/// The length of `value` as JSON, and how many of those bytes a string would have to escape.
pub(super) fn measure(value: &(impl Serialize + ?Sized)) -> (usize, usize) {
    struct Meter(usize, usize);
    impl io::Write for Meter {
        fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
            self.0 += bytes.len();
            self.1 += bytes
                .iter()
                .filter(|byte| matches!(byte, b'"' | b'\\'))
                .count();
            Ok(bytes.len())
        }

        fn flush(&mut self) -> io::Result<()> {
            Ok(())
        }
    }
    let mut meter = Meter(0, 0);
    // The meter never fails, and nor do the plain types that are measured.
    let _ = serde_json::to_writer(&mut meter, value);
    (meter.0, meter.1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_value_survives_the_trip_through_json_text() {
        let mut random = fastrand::Rng::with_seed(9);
        for _ in 0..2000 {
            let bytes: Vec<u8> = (0..random.usize(..4)).map(|_| random.u8(..)).collect();
            let real = Some(f64::from_bits(random.u64(..))).filter(|real| !real.is_nan());
            for value in [
                Value::Integer(random.i64(..) >> random.u32(..64)),
                Value::Real(real.unwrap_or(f64::INFINITY)),
                Value::Text(&bytes),
                Value::Blob(&bytes),
            ] {
                let typing = *random
                    .choice(&[Typing::WhereNeeded, Typing::Always])
                    .unwrap();
                let text = to_json(value, typing).to_string();
                let json = serde_json::from_str(&text).unwrap();
                assert_eq!(from_json(&json, &mut Vec::new()), Ok(value), "{text}");
            }
        }
    }

    #[test]
    fn the_cost_is_that_of_both_copies() {
        let row = json!(["a\"\n\\", 1]);
        let quoted = Json::String(row.to_string()).to_string();
        assert_eq!(reply_cost(&row), row.to_string().len() + quoted.len());
    }
}
