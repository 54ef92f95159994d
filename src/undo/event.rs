//! The events of a change, and their stored form. This is part of the record's format.
//!
//! A chunk is a run of frames. A frame is a tag byte, the two-byte number of a table that a
//! `Table` frame has declared earlier in the chunk, a four-byte length, and that many bytes of
//! values. A value is a type byte and then nothing, a varint, eight bytes, or a varint length
//! with bytes. Numbers are little-endian.

use std::sync::Arc;

use twox_hash::XxHash64;

use super::damaged;
use super::layout::{Layout, Place};
use crate::error::Failed;
use crate::rows::Value;
use crate::schema::{Kind, Object};

const HEADER_BYTES: usize = 7;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Tag {
    Table,
    Inserted,
    Updated,
    Deleted,
    Carried,
    Contents,
    Definitions,
    Setting,
    Counter,
    Gap,
}

impl Tag {
    const ALL: [Self; 10] = {
        use Tag::*;
        [
            Table,
            Inserted,
            Updated,
            Deleted,
            Carried,
            Contents,
            Definitions,
            Setting,
            Counter,
            Gap,
        ]
    };
}

pub(super) enum Event<'a> {
    Row(Arc<Layout>, RowEvent<'a>),
    /// What one statement did to one schema.
    Definitions(Place, Vec<Edit>),
    /// `user_version` or `application_id`, with its old and new value.
    Setting(Place, &'a [u8], [i64; 2]),
    /// The AUTOINCREMENT counter that a table had.
    Counter(Place, &'a [u8], i64),
    /// Why the rest of the change was not recorded.
    Gap(&'a [u8]),
}

/// A row holds the values of its layout's columns. New values are known by their digest alone.
pub(super) enum RowEvent<'a> {
    Inserted {
        key: Vec<Value<'a>>,
        digest: i64,
        /// Empty unless the layout keeps new rows.
        row: Vec<Value<'a>>,
    },
    Updated {
        /// As the update left it.
        key: Vec<Value<'a>>,
        digest: i64,
        /// The old values of the columns that changed.
        old: Vec<(usize, Value<'a>)>,
    },
    Deleted(Vec<Value<'a>>),
    /// A row as it was before its table lost a column.
    Carried(Vec<Value<'a>>),
    /// All the rows of a new table, which stand in for an event for each.
    Contents {
        rows: i64,
        digest: i64,
    },
}

/// An object before and after. It was created or dropped if one side is missing.
#[derive(Clone)]
pub(super) struct Edit {
    pub before: Option<Object>,
    pub after: Option<Object>,
}

pub(super) fn digest(packed: &[u8]) -> i64 {
    XxHash64::oneshot(0, packed) as i64
}

#[inline]
pub(super) fn pack(out: &mut Vec<u8>, value: Value<'_>) {
    #[inline]
    fn tagged_varint(out: &mut Vec<u8>, tag: u8, mut number: u64) {
        out.push(tag);
        while number >= 0x80 {
            out.push(number as u8 | 0x80);
            number >>= 7;
        }
        out.push(number as u8);
    }
    match value {
        Value::Null => out.push(0),
        Value::Integer(number) => tagged_varint(out, 1, (number << 1 ^ number >> 63) as u64),
        Value::Real(number) => {
            out.push(2);
            out.extend(number.to_le_bytes());
        }
        Value::Text(bytes) | Value::Blob(bytes) => {
            let tag = 3 + u8::from(matches!(value, Value::Blob(_)));
            tagged_varint(out, tag, bytes.len() as u64);
            out.extend_from_slice(bytes);
        }
    }
}

pub(super) fn packed<'a>(values: impl IntoIterator<Item = Value<'a>>) -> Vec<u8> {
    let mut out = Vec::new();
    values.into_iter().for_each(|value| pack(&mut out, value));
    out
}

/// Reads packed values. It ends early at one that is malformed.
#[derive(Clone)]
pub(super) struct Unpacker<'a>(pub &'a [u8]);

impl<'a> Iterator for Unpacker<'a> {
    type Item = Value<'a>;

    fn next(&mut self) -> Option<Value<'a>> {
        Some(match *self.0.split_off_first()? {
            0 => Value::Null,
            1 => self
                .varint()
                .map(|it| Value::Integer((it >> 1) as i64 ^ -(it as i64 & 1)))?,
            2 => Value::Real(f64::from_le_bytes(self.0.split_off(..8)?.try_into().ok()?)),
            tag => {
                let length = usize::try_from(self.varint()?).ok()?;
                let bytes = self.0.split_off(..length)?;
                if tag == 3 {
                    Value::Text(bytes)
                } else {
                    Value::Blob(bytes)
                }
            }
        })
    }
}

impl<'a> Unpacker<'a> {
    fn varint(&mut self) -> Option<u64> {
        let mut number = 0;
        for shift in (0..64).step_by(7) {
            let byte = *self.0.split_off_first()?;
            number |= u64::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return Some(number);
            }
        }
        None
    }

    pub fn integer(&mut self) -> Option<i64> {
        self.next()?.integer()
    }

    pub fn bytes(&mut self) -> Option<&'a [u8]> {
        self.next().map(Value::bytes)
    }

    fn exactly(&mut self, count: usize) -> Option<Vec<Value<'a>>> {
        Some(self.take(count).collect::<Vec<_>>()).filter(|values| values.len() == count)
    }

    fn object(&mut self) -> Option<Option<Object>> {
        let Some(kind) = Kind::named(self.bytes()?) else {
            return Some(None);
        };
        Some(Some(Object {
            kind,
            rowid: self.integer()?,
            name: self.bytes()?.to_vec(),
            parent: self.bytes()?.to_vec(),
            sql: self.bytes()?.to_vec(),
            ..Object::default()
        }))
    }
}

impl Edit {
    pub fn pack(&self, out: &mut Vec<u8>) {
        for side in [&self.before, &self.after] {
            let Some(object) = side else {
                pack(out, Value::Null);
                continue;
            };
            pack(out, Value::text(object.kind.keyword()));
            pack(out, Value::Integer(object.rowid));
            for text in [&object.name, &object.parent, &object.sql] {
                pack(out, Value::Text(text));
            }
        }
    }
}

/// Appends a frame, whose values `fill` packs.
#[inline]
pub(super) fn push_frame(
    chunk: &mut Vec<u8>,
    tag: Tag,
    table: usize,
    fill: impl FnOnce(&mut Vec<u8>),
) {
    let [low, high] = (table as u16).to_le_bytes();
    chunk.extend([tag as u8, low, high, 0, 0, 0, 0]);
    let start = chunk.len();
    fill(chunk);
    let length = (chunk.len() - start) as u32;
    chunk[start - 4..start].copy_from_slice(&length.to_le_bytes());
}

/// One event, not yet unpacked.
pub(super) struct Frame<'a> {
    pub tag: Tag,
    /// The table of a row event.
    pub table: Option<Arc<Layout>>,
    /// Where it ends in its chunk.
    pub end: usize,
    values: Unpacker<'a>,
}

/// The events of `chunk` from `start` on. `tables` are those that it declares before there.
pub(super) fn frames<'a>(
    chunk: &'a [u8],
    mut start: usize,
    mut tables: Vec<Arc<Layout>>,
) -> Result<Vec<Frame<'a>>, Failed> {
    let mut frames = Vec::new();
    while let Some(&[tag, low, high, a, b, c, d]) = chunk.get(start..start + HEADER_BYTES) {
        let end = (start + HEADER_BYTES).saturating_add(u32::from_le_bytes([a, b, c, d]) as usize);
        let values = Unpacker(chunk.get(start + HEADER_BYTES..end).ok_or_else(damaged)?);
        match *Tag::ALL.get(usize::from(tag)).ok_or_else(damaged)? {
            Tag::Table => tables.push(Arc::new(Layout::unpack(values).ok_or_else(damaged)?)),
            tag => {
                let table = tables
                    .get(usize::from(u16::from_le_bytes([low, high])))
                    .cloned();
                frames.push(Frame {
                    tag,
                    table,
                    end,
                    values,
                });
            }
        }
        start = end;
    }
    Ok(frames)
}

impl<'a> Frame<'a> {
    pub fn event(&self) -> Result<Event<'a>, Failed> {
        self.unpack(&mut self.values.clone()).ok_or_else(damaged)
    }

    fn unpack(&self, values: &mut Unpacker<'a>) -> Option<Event<'a>> {
        Some(match self.tag {
            Tag::Definitions => {
                let (place, mut edits) = (Place::unpack(values)?, Vec::new());
                while !values.0.is_empty() {
                    let (before, after) = (values.object()?, values.object()?);
                    edits.push(Edit { before, after });
                }
                Event::Definitions(place, edits)
            }
            Tag::Setting => {
                let (place, name) = (Place::unpack(values)?, values.bytes()?);
                Event::Setting(place, name, [values.integer()?, values.integer()?])
            }
            Tag::Counter => {
                Event::Counter(Place::unpack(values)?, values.bytes()?, values.integer()?)
            }
            Tag::Gap => Event::Gap(values.bytes()?),
            _ => {
                let table = self.table.clone()?;
                let event = self.unpack_row(&table, values)?;
                Event::Row(table, event)
            }
        })
    }

    fn unpack_row(&self, table: &Layout, values: &mut Unpacker<'a>) -> Option<RowEvent<'a>> {
        let width = table.columns.len();
        Some(match self.tag {
            Tag::Inserted => RowEvent::Inserted {
                key: values.exactly(table.key.len())?,
                digest: values.integer()?,
                row: values.collect(),
            },
            Tag::Updated => {
                let (key, digest) = (values.exactly(table.key.len())?, values.integer()?);
                let mut old = Vec::new();
                while let Some(column) = values.integer() {
                    let column = usize::try_from(column).ok().filter(|&it| it < width)?;
                    old.push((column, values.next()?));
                }
                RowEvent::Updated { key, digest, old }
            }
            Tag::Deleted => RowEvent::Deleted(values.exactly(width)?),
            Tag::Carried => RowEvent::Carried(values.exactly(width)?),
            _ => RowEvent::Contents {
                rows: values.integer()?,
                digest: values.integer()?,
            },
        })
    }
}
