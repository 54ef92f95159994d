//! Rows as flat bytes, to hold in memory or spill to a file.

use crate::rows::Value;

const NULL: u8 = 0;
const INTEGER: u8 = 1;
const REAL: u8 = 2;
const TEXT: u8 = 3;
const BLOB: u8 = 4;

/// A value of which only the start may have been kept.
#[derive(Clone, Copy)]
pub(super) struct Stored<'a> {
    pub value: Value<'a>,
    /// Bytes of text or blob that were left out.
    pub dropped: usize,
}

/// Appends `row` to `out`, keeping `clip` bytes of each text or blob.
pub(super) fn pack(row: &[Value], clip: usize, out: &mut Vec<u8>) {
    for value in row {
        match *value {
            Value::Null => out.push(NULL),
            Value::Integer(number) => tagged(INTEGER, number.to_le_bytes(), out),
            Value::Real(number) => tagged(REAL, number.to_le_bytes(), out),
            Value::Text(bytes) => clipped(TEXT, bytes, clip, out),
            Value::Blob(bytes) => clipped(BLOB, bytes, clip, out),
        }
    }
}

fn tagged(tag: u8, word: [u8; 8], out: &mut Vec<u8>) {
    out.push(tag);
    out.extend(word);
}

fn clipped(tag: u8, bytes: &[u8], clip: usize, out: &mut Vec<u8>) {
    // The engine's values are under 2 GB, so two lengths share one word.
    let (kept, dropped) = bytes.split_at(bytes.len().min(clip));
    tagged(
        tag,
        ((dropped.len() as u64) << 32 | kept.len() as u64).to_le_bytes(),
        out,
    );
    out.extend_from_slice(kept);
}

pub(super) fn unpack(mut row: &[u8]) -> impl Iterator<Item = Stored<'_>> {
    std::iter::from_fn(move || {
        let whole = |value| Some(Stored { value, dropped: 0 });
        let tag = *row.split_off_first()?;
        if tag == NULL {
            return whole(Value::Null);
        }
        let word: [u8; 8] = row.split_off(..8)?.try_into().ok()?;
        match tag {
            INTEGER => whole(Value::Integer(i64::from_le_bytes(word))),
            REAL => whole(Value::Real(f64::from_le_bytes(word))),
            _ => {
                let lengths = u64::from_le_bytes(word);
                let bytes = row.split_off(..lengths as u32 as usize)?;
                let value = if tag == TEXT {
                    Value::Text(bytes)
                } else {
                    Value::Blob(bytes)
                };
                Some(Stored {
                    value,
                    dropped: (lengths >> 32) as usize,
                })
            }
        }
    })
}
