//! A script's lines, streamed as bytes.

use std::io::Read;
use std::sync::Arc;
use std::time::Duration;

use super::{Context, Input, Line, Origin};
use crate::error::Failed;
use crate::files::{BYTE_ORDER_MARK, Reader};
use crate::guard::{Guard, Reservation};
use crate::sql::Pending;

const BUFFER_BYTES: usize = 256 << 10;

pub(crate) struct Script {
    guard: Arc<Guard>,
    /// `None` once it has ended, or when all the text was given at the start.
    reader: Option<Reader>,
    origin: Origin,
    buffer: Vec<u8>,
    /// `buffer[start..end]` is unread.
    start: usize,
    end: usize,
    line_number: u64,
    /// A failure of `read_more`, kept until the line that it cut short is asked for.
    unreported: Option<Failed>,
    /// Stands for the text that lines are appended to.
    text_room: Reservation,
}

impl Script {
    pub fn new(guard: &Arc<Guard>, reader: Reader, origin: Origin) -> Self {
        Self {
            reader: Some(reader),
            end: 0,
            ..Self::from_text(guard, vec![0; BUFFER_BYTES], origin)
        }
    }

    pub fn from_text(guard: &Arc<Guard>, text: Vec<u8>, origin: Origin) -> Self {
        Self {
            guard: Arc::clone(guard),
            reader: None,
            origin,
            start: 0,
            end: text.len(),
            buffer: text,
            line_number: 0,
            unreported: None,
            text_room: guard.empty_reservation(),
        }
    }

    /// Appends the next line to `text`, without its line ending. `false` at the end.
    pub fn next_line(&mut self, text: &mut Vec<u8>) -> Result<bool, Failed> {
        let line_start = text.len();
        if text.capacity() <= BUFFER_BYTES {
            self.text_room.release();
        }
        loop {
            let unread = &self.buffer[self.start..self.end];
            let line_end = memchr::memchr(b'\n', unread);
            let piece = &unread[..line_end.unwrap_or(unread.len())];
            self.guard.check_sql_length(text.len() + piece.len())?;
            // With room for the line feed or NUL that follows.
            self.text_room.make_room(text, piece.len() + 1)?;
            text.extend_from_slice(piece);
            self.start += line_end.map_or(piece.len(), |at| at + 1);
            if line_end.is_some() {
                if text[line_start..].ends_with(b"\r") {
                    text.pop();
                }
                break;
            }
            if !self.refill()? {
                if text.len() == line_start {
                    return Ok(false);
                }
                break;
            }
        }
        if self.line_number == 0 && text[line_start..].starts_with(BYTE_ORDER_MARK) {
            text.drain(line_start..line_start + BYTE_ORDER_MARK.len());
        }
        self.line_number += 1;
        Ok(true)
    }

    /// What has arrived and has not been taken.
    pub fn unread(&self) -> &[u8] {
        &self.buffer[self.start..self.end]
    }

    /// Takes one line, of this length with its ending, from the start of `unread`.
    pub fn skip_line(&mut self, length: usize) {
        self.start += length;
        self.line_number += 1;
    }

    /// Undoes `skip_line` for the last lines that it took, which `text` holds.
    pub fn put_back(&mut self, text: &[u8], lines: u64) {
        let start = self.start.saturating_sub(text.len());
        self.buffer.splice(start..self.start, text.iter().copied());
        self.end += text.len() - (self.start - start);
        self.start = start;
        self.line_number -= lines;
    }

    /// Adds to `unread`, waiting no longer than `patience` if there is one. `false` if no more
    /// text came, or there is no room for it.
    pub fn read_more(&mut self, patience: Option<Duration>) -> bool {
        let is_ready = |reader: &Reader| patience.is_none_or(|most| reader.is_ready(most));
        self.end - self.start < BUFFER_BYTES
            && self.reader.as_ref().is_some_and(is_ready)
            && self.refill().unwrap_or_else(|failed| {
                // A statement's own budget may have run out meanwhile. A cancel shows again.
                self.unreported = Some(failed).filter(|failed| !failed.is_stop());
                false
            })
    }

    fn refill(&mut self) -> Result<bool, Failed> {
        if let Some(failed) = self.unreported.take() {
            return Err(failed);
        }
        let Some(reader) = &mut self.reader else {
            return Ok(false);
        };
        self.buffer.copy_within(self.start..self.end, 0);
        (self.start, self.end) = (0, self.end - self.start);
        // `put_back` may have lengthened it.
        self.buffer.truncate(BUFFER_BYTES);
        let count = reader.read(&mut self.buffer[self.end..])?;
        self.end += count;
        if count == 0 {
            self.reader = None;
        }
        Ok(count > 0)
    }
}

impl Input for Script {
    fn read_line(
        &mut self,
        _: &mut Context,
        _: Pending,
        text: &mut Vec<u8>,
    ) -> Result<Line, Failed> {
        Ok(if self.next_line(text)? {
            Line::Read
        } else {
            Line::End
        })
    }

    fn line_number(&self) -> u64 {
        self.line_number
    }

    fn origin(&self) -> &Origin {
        &self.origin
    }

    fn as_script(&mut self) -> Option<&mut Script> {
        Some(self)
    }
}
