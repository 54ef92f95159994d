//! Thrift's compact encoding, in which Parquet writes its footer and the headers of its pages.

/// Far more than Parquet's own structures need.
const MAX_THRIFT_DEPTH: usize = 32;

const TRUE: u8 = 1;
pub(crate) const FALSE: u8 = 2;
const BYTE: u8 = 3;
const INTEGERS: std::ops::RangeInclusive<u8> = 4..=6;
const DOUBLE: u8 = 7;
const BINARY: u8 = 8;
const LIST: u8 = 9;
const STRUCT: u8 = 12;

/// The bytes still to read. Each method gives `None` where they are malformed.
pub(crate) struct Thrift<'a>(pub &'a [u8]);

impl Thrift<'_> {
    /// Has `read` take the value of each field of a structure, given its id and kind.
    pub fn fields(&mut self, mut read: impl FnMut(&mut Self, i64, u8) -> Option<()>) -> Option<()> {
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

    pub fn skip(&mut self, kind: u8, depth: usize) -> Option<()> {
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
    pub fn list(&mut self) -> Option<(u64, u8)> {
        let header = self.byte()?;
        let count = if header >> 4 == 15 {
            self.varint()?
        } else {
            (header >> 4).into()
        };
        Some((count, header & 15))
    }

    pub fn integer(&mut self) -> Option<i64> {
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
