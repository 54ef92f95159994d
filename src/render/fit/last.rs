//! The previous result, kept so that it can be shown whole without running its statement again.

use std::io::{self, BufReader, Read, Seek, Write};
use std::sync::{Arc, Mutex};

use super::packed::pack;
use super::painter::{Painter, Total};
use super::{Batch, Heading, Look};
use crate::error::{Failed, FailureKind};
use crate::files::{self, File};
use crate::guard::Guard;
use crate::os::lock;
use crate::rows::Value;
use crate::text::{counted, grouped, size};

/// Rows stay in memory up to this size, and then move to a private file.
const IN_MEMORY: usize = 1 << 20;
const MOST_BYTES: u64 = 256 << 20;

/// Where a table leaves its rows for `.last`.
#[derive(Clone, Default)]
pub(crate) struct LastResult(Arc<Mutex<Option<Kept>>>);

/// Packed rows, each after its length.
#[derive(Default)]
pub(super) struct Kept {
    headings: Vec<Heading>,
    file: Option<File>,
    in_file: Extent,
    buffer: Vec<u8>,
    buffered_rows: u64,
    /// Why later rows were not kept.
    shortfall: Option<String>,
    total: Total,
}

#[derive(Clone, Copy, Default)]
struct Extent {
    rows: u64,
    bytes: u64,
}

impl Kept {
    pub(super) fn new(headings: Vec<Heading>) -> Kept {
        Kept {
            headings,
            ..Kept::default()
        }
    }

    pub(super) fn headings(&self) -> &[Heading] {
        &self.headings
    }

    pub(super) fn total(&self) -> Total {
        self.total
    }

    pub(super) fn mark_unfinished(&mut self) {
        self.total.is_unfinished = true;
    }

    pub(super) fn is_whole(&self) -> bool {
        self.shortfall.is_none()
    }

    /// Never fails: a result that cannot be kept is still a result.
    pub(super) fn push(&mut self, row: &[Value], guard: &Guard) {
        self.total.rows += 1;
        if self.is_whole() {
            self.shortfall = self
                .append(row, guard)
                .err()
                .map(|failed| failed.message().to_owned());
        }
    }

    fn append(&mut self, row: &[Value], guard: &Guard) -> Result<(), Failed> {
        let length = |value: &Value| match value {
            Value::Text(bytes) | Value::Blob(bytes) => bytes.len() + 9,
            _ => 9,
        };
        let needed = self.buffer.len() + row.iter().map(length).sum::<usize>();
        if self.in_file.bytes + needed as u64 > MOST_BYTES {
            return Err(Failed::new(
                FailureKind::Budget,
                format!("the bound is {}", size(MOST_BYTES)),
            ));
        }
        let start = self.buffer.len();
        self.buffer.extend([0; 4]);
        pack(row, usize::MAX, &mut self.buffer);
        let length = (self.buffer.len() - start - 4) as u32;
        self.buffer[start..start + 4].copy_from_slice(&length.to_le_bytes());
        self.buffered_rows += 1;
        if self.buffer.len() >= IN_MEMORY {
            self.spill(guard)
        } else {
            Ok(())
        }
    }

    fn spill(&mut self, guard: &Guard) -> Result<(), Failed> {
        let file = match &mut self.file {
            Some(file) => file,
            none => none.insert(files::temporary(guard)?),
        };
        file.write_all(&self.buffer).map_err(files::no_room)?;
        self.in_file.bytes += self.buffer.len() as u64;
        self.in_file.rows += std::mem::take(&mut self.buffered_rows);
        self.buffer.clear();
        self.buffer.shrink_to(2 * IN_MEMORY);
        Ok(())
    }

    fn rows(&self) -> u64 {
        self.in_file.rows + self.buffered_rows
    }

    fn each_row(&self, mut visit: impl FnMut(Vec<u8>) -> Result<(), Failed>) -> Result<(), Failed> {
        let spilled: Box<dyn Read> = match self.file.as_ref() {
            Some(mut file) => file
                .rewind()
                .map(|()| Box::new(file.take(self.in_file.bytes)))?,
            None => Box::new(io::empty()),
        };
        let mut audience = BufReader::new(spilled.chain(&self.buffer[..]));
        for _ in 0..self.rows() {
            let mut length = [0; 4];
            audience.read_exact(&mut length)?;
            let mut row = vec![0; u32::from_le_bytes(length) as usize];
            audience.read_exact(&mut row)?;
            visit(row)?;
        }
        Ok(())
    }

    fn draw(&self, look: Look, guard: &Guard, out: &mut dyn Write) -> Result<(), Failed> {
        let mut painter = Painter::new(look, &self.headings, self.rows());
        self.each_row(|row| guard.check().map(|()| painter.measure(&row)))?;
        let mut batch = Batch::default();
        let mut text = String::new();
        self.each_row(|row| {
            if let Some(rows) = batch.push(row) {
                guard.check()?;
                painter.draw(&rows, &mut text);
                out.write_all(std::mem::take(&mut text).as_bytes())?;
            }
            Ok(())
        })?;
        painter.draw(&batch.rows, &mut text);
        painter.finish(self.total, false, &mut text);
        Ok(out.write_all(text.as_bytes())?)
    }
}

impl LastResult {
    pub(super) fn replace(&self, kept: Kept) {
        *lock(&self.0) = Some(kept);
    }

    pub(crate) fn exists(&self) -> bool {
        lock(&self.0).is_some()
    }

    /// Says which rows are missing and why, if any are.
    pub(crate) fn shortfall(&self) -> Option<String> {
        let kept = lock(&self.0);
        let kept = kept.as_ref()?;
        let (rows, total, why) = (
            grouped(kept.rows()),
            counted(kept.total.rows, "row"),
            kept.shortfall.as_ref()?,
        );
        Some(format!(
            "Only the first {rows} of {total} were kept: {why}."
        ))
    }

    pub(crate) fn draw(
        &self,
        look: Look,
        guard: &Guard,
        out: &mut dyn Write,
    ) -> Result<(), Failed> {
        lock(&self.0)
            .as_ref()
            .map_or(Ok(()), |kept| kept.draw(look, guard, out))
    }
}
