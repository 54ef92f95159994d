//! Any number of rows, written once and then read by range.
//!
//! Rows collect in a page in memory, and each full page spills to a temporary file. When the file
//! reaches its limit or cannot be written, later rows stay in memory, under the memory budget.
//!
//! A row is its length in eight bytes, then its values. A value is a varint of its length and type,
//! then its bytes.

use std::borrow::Cow;
use std::io::{Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::sync::{Arc, Mutex};

use super::Value;
use crate::error::Failed;
use crate::files::{self, File};
use crate::guard::{Guard, Reservation};
use crate::os::lock;

const PAGE_BYTES: usize = 256 << 10;
const LENGTH_BYTES: usize = size_of::<u64>();
const LONGEST_VARINT: usize = 10;

const NULL: usize = 0;
const INTEGER: usize = 1;
const REAL: usize = 2;
const TEXT: usize = 3;
const BLOB: usize = 4;
const TYPE_BITS: u32 = 3;

/// The rows and bytes that come before some point.
#[derive(Clone, Copy, Default)]
struct Offset {
    rows: u64,
    bytes: u64,
}

pub(crate) struct Spool {
    guard: Arc<Guard>,
    rows: u64,
    /// The rows that are not in the file.
    page: Vec<u8>,
    memory: Reservation,
    /// Where in `page` the row being written starts.
    open_row: usize,
    file: Mutex<Option<File>>,
    /// The end of each page in the file.
    page_ends: Vec<Offset>,
    disk_limit: u64,
    spill_error: Option<Failed>,
}

impl Spool {
    /// The file stops growing once it has `disk_limit` bytes.
    pub fn new(guard: &Arc<Guard>, disk_limit: u64) -> Spool {
        Spool {
            guard: Arc::clone(guard),
            rows: 0,
            page: Vec::new(),
            memory: guard.empty_reservation(),
            open_row: 0,
            file: Mutex::default(),
            page_ends: Vec::new(),
            disk_limit,
            spill_error: None,
        }
    }

    pub fn rows(&self) -> u64 {
        self.rows
    }

    /// The bytes in use, on disk and in memory.
    pub fn size(&self) -> u64 {
        self.start_of(self.page_ends.len()).bytes + self.page.len() as u64
    }

    /// Why the file could not be written, for a caller that would rather stop than fill memory.
    pub fn spill_error(&self) -> Option<&Failed> {
        self.spill_error.as_ref()
    }

    /// Fails only for lack of memory. The earlier rows can then be read, but add no more.
    pub fn push(&mut self, row: &[Value<'_>]) -> Result<(), Failed> {
        row.iter().try_for_each(|&value| self.push_value(value))?;
        self.end_row()
    }

    /// Adds a value to the row that `end_row` will close.
    #[inline(always)]
    pub fn push_value(&mut self, value: Value<'_>) -> Result<(), Failed> {
        let (kind, bytes): (usize, &[u8]) = match value {
            Value::Null => (NULL, &[]),
            Value::Integer(number) => (INTEGER, &number.to_le_bytes()),
            Value::Real(number) => (REAL, &number.to_le_bytes()),
            Value::Text(text) => (TEXT, text),
            Value::Blob(blob) => (BLOB, blob),
        };
        self.make_room(LONGEST_VARINT + bytes.len())?;
        let mut header = bytes.len() << TYPE_BITS | kind;
        while header >= 0x80 {
            self.page.push(header as u8 | 0x80);
            header >>= 7;
        }
        self.page.push(header as u8);
        self.page.extend_from_slice(bytes);
        Ok(())
    }

    pub fn end_row(&mut self) -> Result<(), Failed> {
        self.make_room(0)?;
        let (length, values) = self.page[self.open_row..].split_at_mut(LENGTH_BYTES);
        length.copy_from_slice(&(values.len() as u64).to_le_bytes());
        self.rows += 1;
        if self.page.len() >= PAGE_BYTES
            && self.spill_error.is_none()
            && self.start_of(self.page_ends.len()).bytes < self.disk_limit
        {
            self.spill_error = self.spill().err();
        }
        self.open_row = self.page.len();
        Ok(())
    }

    /// Also leaves space for the length, at the start of a row.
    #[inline(always)]
    fn make_room(&mut self, bytes: usize) -> Result<(), Failed> {
        (self.memory).make_room(&mut self.page, LENGTH_BYTES + bytes)?;
        if self.page.len() == self.open_row {
            self.page.extend_from_slice(&[0; LENGTH_BYTES]);
        }
        Ok(())
    }

    fn spill(&mut self) -> Result<(), Failed> {
        let mut slot = lock(&self.file);
        let file = match &mut *slot {
            Some(file) => file,
            none => none.insert(files::temporary(&self.guard)?),
        };
        file.seek(SeekFrom::End(0))?;
        file.write_all(&self.page)
            .map_err(files::temporary_write_failed)?;
        let (rows, bytes) = (self.rows, self.size());
        self.page_ends.push(Offset { rows, bytes });
        self.page.clear();
        // Give back the memory of a huge row.
        self.page.shrink_to(2 * PAGE_BYTES);
        self.memory.resize(self.page.capacity())
    }

    fn start_of(&self, page: usize) -> Offset {
        let earlier = self.page_ends[..page].last();
        earlier.copied().unwrap_or_default()
    }

    /// Any number of readers can be in use at once. Rows past the last are left out.
    pub fn read(&self, rows: Range<u64>) -> SpoolReader<'_> {
        let next_page = self.page_ends.partition_point(|end| end.rows <= rows.start);
        SpoolReader {
            spool: self,
            wanted: rows.start..rows.end.min(self.rows),
            next_row: self.start_of(next_page).rows,
            next_page,
            page: Cow::default(),
            at: 0,
        }
    }

    /// Replaces `bytes` with a page. The one after those in the file is the one in memory.
    fn load<'a>(&'a self, page: usize, bytes: &mut Cow<'a, [u8]>) -> Result<(), Failed> {
        let (Some(end), Some(file)) = (self.page_ends.get(page), &mut *lock(&self.file)) else {
            *bytes = Cow::Borrowed(&self.page);
            return Ok(());
        };
        let (start, bytes) = (self.start_of(page).bytes, bytes.to_mut());
        bytes.resize((end.bytes - start) as usize, 0);
        file.seek(SeekFrom::Start(start))
            .and_then(|_| file.read_exact(bytes))
            .map_err(|error| Failed::io("cannot read a temporary file", error))
    }
}

pub(crate) struct SpoolReader<'a> {
    spool: &'a Spool,
    wanted: Range<u64>,
    next_row: u64,
    next_page: usize,
    page: Cow<'a, [u8]>,
    at: usize,
}

impl SpoolReader<'_> {
    #[inline]
    pub fn next_row(&mut self) -> Result<Option<SpooledRow<'_>>, Failed> {
        while self.next_row < self.wanted.end {
            let Some(&length) = self.page[self.at..].first_chunk() else {
                self.spool.load(self.next_page, &mut self.page)?;
                (self.next_page, self.at) = (self.next_page + 1, 0);
                continue;
            };
            let start = self.at + LENGTH_BYTES;
            self.at = start + u64::from_le_bytes(length) as usize;
            self.next_row += 1;
            if self.next_row > self.wanted.start {
                return Ok(Some(SpooledRow(&self.page[start..self.at])));
            }
        }
        Ok(None)
    }
}

/// The values of one row.
#[derive(Default)]
pub(crate) struct SpooledRow<'a>(&'a [u8]);

impl<'a> Iterator for SpooledRow<'a> {
    type Item = Value<'a>;

    #[inline(always)]
    fn next(&mut self) -> Option<Value<'a>> {
        let mut header = 0;
        for shift in (0..).step_by(7) {
            let byte = *self.0.split_off_first()?;
            header |= usize::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                break;
            }
        }
        let bytes = self.0.split_off(..header >> TYPE_BITS)?;
        Some(match header % (1 << TYPE_BITS) {
            INTEGER => Value::Integer(i64::from_le_bytes(*bytes.first_chunk()?)),
            REAL => Value::Real(f64::from_le_bytes(*bytes.first_chunk()?)),
            TEXT => Value::Text(bytes),
            BLOB => Value::Blob(bytes),
            _ => Value::Null,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_range_comes_back_from_memory_or_the_file() {
        let bytes: Vec<u8> = (0..40_000).map(|at| at as u8).collect();
        let row = |number: u64| {
            let part = &bytes[..(number * number) as usize % bytes.len()];
            let (integer, real) = (Value::Integer(-(number as i64)), Value::Real(0.5));
            let values = [
                Value::Text(part),
                integer,
                Value::Null,
                real,
                Value::Blob(part),
            ];
            values[..number as usize % 6].to_vec()
        };
        let mut random = fastrand::Rng::with_seed(4);
        for (disk_limit, pages) in [(0, 0..1), (1, 1..2), (u64::MAX, 9..99)] {
            let mut spool = Spool::new(&Arc::default(), disk_limit);
            for number in 0..300 {
                spool.push(&row(number)).unwrap();
                let range = random.u64(..=number)..random.u64(..number + 9);
                let mut reader = spool.read(range.clone());
                for wanted in range.start..range.end.min(number + 1) {
                    assert!(reader.next_row().unwrap().unwrap().eq(row(wanted)));
                }
                assert!(reader.next_row().unwrap().is_none());
            }
            assert!(pages.contains(&spool.page_ends.len()));
        }
    }
}
