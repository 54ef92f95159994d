//! The buffer between a sink and its output.

use std::io::Write;
use std::sync::Arc;

use super::Audience;
use crate::error::Failed;
use crate::guard::{Guard, Reservation};
use crate::rows::{Column, Value};

const PIECE: usize = 64 << 10;
/// The most bytes that one byte of a value can become: `\u00ff`.
const WORST_GROWTH: usize = 6;
/// A sink's own copy of its fixed text, and the buffer's, which doubles as it grows.
const COPIES: usize = 3;
const HUGE_ROW: usize = 1 << 20;
/// A terminal gets this many rows one by one, since the next may be long in coming.
const PROMPT_ROWS: u32 = 2000;

/// Aligned to keep it off the cache lines that the statement's thread writes.
#[repr(align(128))]
pub(super) struct Printer<'a> {
    pub buffer: Vec<u8>,
    pub guard: &'a Arc<Guard>,
    out: &'a mut (dyn Write + Send),
    /// For what a sink keeps from `begin` to its end.
    held: Reservation,
    prompt_rows_left: u32,
}

impl<'a> Printer<'a> {
    pub fn new(out: &'a mut (dyn Write + Send), guard: &'a Arc<Guard>) -> Self {
        Self {
            buffer: Vec::new(),
            guard,
            out,
            held: guard.empty_reservation(),
            prompt_rows_left: 0,
        }
    }

    pub fn for_audience(mut self, audience: Audience) -> Self {
        if audience == Audience::Terminal {
            self.prompt_rows_left = PROMPT_ROWS;
        }
        self
    }

    /// Reserves memory for the names, and for `each` more bytes to a column.
    pub fn hold_room(&mut self, columns: &[Column], each: usize) -> Result<(), Failed> {
        let size = |column: &Column| {
            let name = column.name.len().saturating_mul(WORST_GROWTH);
            name.saturating_add(each)
        };
        let bytes = columns.iter().map(size).fold(0, usize::saturating_add);
        self.held.resize(bytes.saturating_mul(COPIES))
    }

    /// Reserves memory for encoding `row`, if it is big enough to matter.
    #[inline]
    pub fn room_for(&self, row: &[Value<'_>]) -> Result<Option<Reservation>, Failed> {
        let bytes: usize = row.iter().map(|value| value.bytes().len()).sum();
        (bytes >= HUGE_ROW)
            .then(|| self.guard.reserve(bytes.saturating_mul(WORST_GROWTH)))
            .transpose()
    }

    #[inline]
    pub fn end_row(&mut self) -> Result<(), Failed> {
        if self.prompt_rows_left == 0 {
            return self.pass_on_if_full();
        }
        self.prompt_rows_left -= 1;
        self.flush()
    }

    #[inline]
    pub fn pass_on_if_full(&mut self) -> Result<(), Failed> {
        if self.buffer.len() < PIECE {
            return Ok(());
        }
        self.guard.check()?;
        self.pass_on()
    }

    pub fn pass_on(&mut self) -> Result<(), Failed> {
        let written = self.out.write_all(&self.buffer);
        self.buffer.clear();
        Ok(written?)
    }

    pub fn flush(&mut self) -> Result<(), Failed> {
        self.pass_on()?;
        Ok(self.out.flush()?)
    }
}
