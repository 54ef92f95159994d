//! Measures how deeply a Parquet schema nests, before the library follows it by recursion.
//! The footer is a Thrift structure in the compact encoding, with the schema as a flat list.

use crate::error::Failed;
use crate::transfer::import::auto::content::Content;

const MAX_SCHEMA_DEPTH: usize = 100;
/// Far more than the footer's own structures need.
const MAX_THRIFT_DEPTH: usize = 32;

const SCHEMA_FIELD: i64 = 2;
const CHILD_COUNT_FIELD: i64 = 5;

const TRUE: u8 = 1;
const FALSE: u8 = 2;
const BYTE: u8 = 3;
const INTEGERS: std::ops::RangeInclusive<u8> = 4..=6;
const DOUBLE: u8 = 7;
const BINARY: u8 = 8;
const LIST: u8 = 9;
const STRUCT: u8 = 12;

/// Why the library must not be given the file, if there is a reason.
pub(super) fn fault(content: &Content) -> Result<Option<String>, Failed> {
    let end = content.size.saturating_sub(8);
    let [a, b, c, d, b'P', b'A', b'R', b'1'] = content.bytes_at(end, 8)?[..] else {
        return Ok(Some("its footer is missing or encrypted".to_owned()));
    };
    let length = u64::from(u32::from_le_bytes([a, b, c, d])).min(end);
    let _memory = content.guard.reserve(length as usize)?;
    let footer = content.bytes_at(end - length, length)?;
    Ok(match Thrift(&footer).schema_depth() {
        Some(..=MAX_SCHEMA_DEPTH) => None,
        Some(_) => Some(format!(
            "its columns nest more than {MAX_SCHEMA_DEPTH} deep"
        )),
        None => Some("its footer is damaged".to_owned()),
    })
}

/// The bytes still to read. Each method gives `None` where they are malformed.
struct Thrift<'a>(&'a [u8]);

impl Thrift<'_> {
    fn schema_depth(&mut self) -> Option<usize> {
        let mut deepest = 0;
        self.fields(|thrift, id, kind| {
            if id != SCHEMA_FIELD {
                return thrift.skip(kind, 0);
            }
            // For each open group, how many of its children are still to come.
            let mut open: Vec<i64> = Vec::new();
            for _ in 0..thrift.list()?.0 {
                open.last_mut().into_iter().for_each(|left| *left -= 1);
                open.push(thrift.child_count()?);
                deepest = deepest.max(open.len());
                while open.pop_if(|left| *left <= 0).is_some() {}
            }
            Some(())
        })?;
        Some(deepest)
    }

    fn child_count(&mut self) -> Option<i64> {
        let mut count = 0;
        self.fields(|thrift, id, kind| match id {
            CHILD_COUNT_FIELD => thrift
                .integer()
                .map(|value| count = i64::from(value as i32)),
            _ => thrift.skip(kind, 0),
        })?;
        Some(count)
    }

    /// Has `read` take the value of each field of a structure, given its id and kind.
    fn fields(&mut self, mut read: impl FnMut(&mut Self, i64, u8) -> Option<()>) -> Option<()> {
        let mut id = 0_i64;
        while let header @ 1.. = self.byte()? {
            id = match header >> 4 {
                0 => self.integer()?,
                step => id.checked_add(step.into())?,
            };
            read(self, i16::try_from(id).ok()?.into(), header & 15)?;
        }
        Some(())
    }

    fn skip(&mut self, kind: u8, depth: usize) -> Option<()> {
        match kind {
            _ if depth > MAX_THRIFT_DEPTH => None,
            TRUE | FALSE => Some(()),
            BYTE => self.pass(1),
            _ if INTEGERS.contains(&kind) => self.varint().map(drop),
            DOUBLE => self.pass(8),
            BINARY => self.varint().and_then(|length| self.pass(length)),
            LIST => {
                // In a list, a boolean takes a byte of its own.
                let (count, kind) = self.list()?;
                (0..count).try_for_each(|_| self.skip(kind.max(BYTE), depth + 1))
            }
            STRUCT => self.fields(|thrift, _, kind| thrift.skip(kind, depth + 1)),
            _ => None,
        }
    }

    /// The number and the kind of a list's elements.
    fn list(&mut self) -> Option<(u64, u8)> {
        let header = self.byte()?;
        let count = if header >> 4 == 15 {
            self.varint()?
        } else {
            (header >> 4).into()
        };
        Some((count, header & 15))
    }

    fn integer(&mut self) -> Option<i64> {
        self.varint()
            .map(|zigzag| (zigzag >> 1) as i64 ^ -((zigzag & 1) as i64))
    }

    fn varint(&mut self) -> Option<u64> {
        let mut value = 0;
        for shift in (0..64).step_by(7) {
            let byte = self.byte()?;
            value |= u64::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return Some(value);
            }
        }
        None
    }

    fn byte(&mut self) -> Option<u8> {
        self.0.split_off_first().copied()
    }

    fn pass(&mut self, length: u64) -> Option<()> {
        self.0.split_off(..usize::try_from(length).ok()?).map(drop)
    }
}
