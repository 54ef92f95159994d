//! Reads the hexadecimal text, a line at a time, since it may stand in the middle of a script.

use std::io::{BufRead, Read};
use std::sync::Arc;

use super::BYTES_PER_LINE;
use crate::error::{Failed, FailureKind};
use crate::guard::{Guard, Reservation};

/// The most that SQLite can hold in one block of memory.
const LARGEST_SIZE: usize = 0x7fff_0000;

/// A longer line means nothing, and is read in pieces.
const LONGEST_LINE: u64 = 1 << 16;

pub(crate) struct HexReader {
    memory: Reservation,
    state: State,
    bytes: Vec<u8>,
    /// Where the page that is being read starts.
    page_offset: usize,
}

enum State {
    Start,
    Pages,
    /// The first line was at fault. The rest is skipped, so that none of it is taken for SQL.
    Rejected(Failed),
}

impl HexReader {
    pub fn new(guard: &Arc<Guard>) -> Self {
        Self {
            memory: guard.empty_reservation(),
            state: State::Start,
            bytes: Vec::new(),
            page_offset: 0,
        }
    }

    /// Reads `text`, which may be a byte slice, up to its end line.
    pub fn read(guard: &Arc<Guard>, mut text: impl BufRead) -> Result<Vec<u8>, Failed> {
        let mut reader = Self::new(guard);
        let mut line = Vec::new();
        while (&mut text)
            .take(LONGEST_LINE)
            .read_until(b'\n', &mut line)?
            > 0
            && !reader.feed(&line)
        {
            guard.check()?;
            line.clear();
        }
        reader.finish()
    }

    /// Takes the next line, and says whether it was the last. Lines of no known form are comments.
    pub fn feed(&mut self, line: &[u8]) -> bool {
        let line = String::from_utf8_lossy(line);
        let words: Vec<_> = line
            .split_ascii_whitespace()
            .take(2 + BYTES_PER_LINE)
            .collect();
        match (&self.state, words.as_slice()) {
            (_, ["|", "end", ..]) => return true,
            (State::Start, words) => {
                self.state = match self.allocate(words) {
                    Ok(()) => State::Pages,
                    Err(failed) => State::Rejected(failed),
                };
            }
            (State::Pages, ["|", "page", _, "offset", offset, ..]) => {
                self.page_offset = offset.parse().unwrap_or(usize::MAX);
            }
            (State::Pages, ["|", offset, bytes @ ..]) => {
                self.store(offset, bytes);
            }
            _ => {}
        }
        false
    }

    /// The bytes of the database.
    pub fn finish(self) -> Result<Vec<u8>, Failed> {
        match self.state {
            State::Pages => Ok(self.bytes),
            State::Rejected(failed) => Err(failed),
            State::Start => Err(malformed("it is empty")),
        }
    }

    fn allocate(&mut self, words: &[&str]) -> Result<(), Failed> {
        let ["|", "size", size, "pagesize", page_size, ..] = words else {
            return Err(malformed("it must start with \"| size N pagesize N\""));
        };
        let page_size = (page_size.parse::<usize>().ok())
            .filter(|size| size.is_power_of_two() && (512..=65_536).contains(size))
            .ok_or_else(|| malformed("invalid pagesize"))?;
        let size = (size.parse::<usize>().ok())
            .filter(|&size| size <= LARGEST_SIZE)
            .ok_or_else(|| malformed("invalid size"))?
            .next_multiple_of(page_size);
        self.memory.make_room(&mut self.bytes, size)?;
        self.bytes.resize(size, 0);
        Ok(())
    }

    fn store(&mut self, offset: &str, digits: &[&str]) -> Option<()> {
        let offset: usize = offset.strip_suffix(':')?.parse().ok()?;
        let parsed = digits.iter().map(|pair| u8::from_str_radix(pair, 16).ok());
        let bytes: [u8; BYTES_PER_LINE] = parsed.collect::<Option<Vec<_>>>()?.try_into().ok()?;
        let place = self
            .bytes
            .get_mut(self.page_offset.checked_add(offset)?..)?;
        *place.first_chunk_mut()? = bytes;
        Some(())
    }
}

fn malformed(reason: &str) -> Failed {
    Failed::new(
        FailureKind::Input,
        format!("cannot read the --hexdb input: {reason}"),
    )
}
