//! Lays out a zip file: members first, then the directory.

use std::io::{self, Read, Write};

use bytes::BufMut;

use super::entry::{Entry, ZIP64_VERSION, narrow};
use crate::error::Failed;
use crate::guard::Guard;

const CHUNK_BYTES: u64 = 1 << 20;

#[derive(Default)]
pub(super) struct Writer<W> {
    out: W,
    position: u64,
    directory: Vec<u8>,
    count: u64,
}

impl<W: Write> Writer<W> {
    pub fn new(out: W) -> Self {
        Self {
            out,
            position: 0,
            directory: Vec::new(),
            count: 0,
        }
    }

    /// The size of the archive so far, with its directory.
    pub fn length(&self) -> u64 {
        self.position + self.directory.len() as u64
    }

    /// Copies bytes that belong to no member.
    pub fn copy(&mut self, guard: &Guard, mut bytes: impl Read) -> Result<(), Failed> {
        loop {
            guard.check()?;
            let copied = io::copy(&mut bytes.by_ref().take(CHUNK_BYTES), &mut self.out)?;
            self.position += copied;
            if copied < CHUNK_BYTES {
                return Ok(());
            }
        }
    }

    /// Adds a member, given its local header and all that follows that.
    pub fn add(&mut self, guard: &Guard, entry: &Entry, record: impl Read) -> Result<(), Failed> {
        entry.put_central_header(&mut self.directory, self.position)?;
        self.count += 1;
        self.copy(guard, record)
    }

    pub fn finish(mut self, comment: &[u8]) -> io::Result<W> {
        let size = self.directory.len() as u64;
        let count = u16::try_from(self.count).unwrap_or(u16::MAX);
        if count == u16::MAX || narrow(self.length()) == u32::MAX {
            self.put_zip64_end(size);
        }
        let end = &mut self.directory;
        end.extend(b"PK\x05\x06");
        for field in [0, 0, count, count] {
            end.put_u16_le(field);
        }
        end.put_u32_le(narrow(size));
        end.put_u32_le(narrow(self.position));
        end.put_u16_le(comment.len() as u16);
        end.extend(comment);
        self.out.write_all(end)?;
        self.out.flush()?;
        Ok(self.out)
    }

    /// The end record with wide fields, then the locator that points to it.
    fn put_zip64_end(&mut self, size: u64) {
        const RECORD_LENGTH: u64 = 44;
        let start = self.length();
        let end = &mut self.directory;
        end.extend(b"PK\x06\x06");
        end.put_u64_le(RECORD_LENGTH);
        end.put_u16_le(ZIP64_VERSION);
        end.put_u16_le(ZIP64_VERSION);
        for field in [0, self.count, self.count, size, self.position] {
            end.put_u64_le(field);
        }
        end.extend(b"PK\x06\x07");
        end.put_u32_le(0);
        end.put_u64_le(start);
        end.put_u32_le(1);
    }
}
