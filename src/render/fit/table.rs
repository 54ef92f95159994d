//! The sink of `fit` mode: picks the rows to show while they stream past.

use std::collections::VecDeque;
use std::io::Write;
use std::sync::Arc;

use super::last::{Kept, LastResult};
use super::packed::pack;
use super::painter::Painter;
use super::{BATCH_ROWS, Batch, Canvas, Heading, Look, one_line};
use crate::error::{Failed, FailureKind};
use crate::guard::Guard;
use crate::rows::{Column, RowSink, Value};
use crate::text::Palette;

/// A screen shows less than this of any row, so no more of it is held.
const ROW_BYTES: usize = 256 << 10;

pub(crate) struct FitTable<W> {
    out: W,
    guard: Arc<Guard>,
    look: Look,
    /// How many rows to show. 0 is all.
    limit: usize,
    last: LastResult,
    kept: Kept,
    /// With a limit, the first half of the rows to show. Without one, those not yet drawn.
    head: Batch,
    tail: VecDeque<Vec<u8>>,
    painter: Option<Painter>,
}

impl<W: Write> FitTable<W> {
    pub(crate) fn new(
        out: W,
        guard: Arc<Guard>,
        look: Look,
        limit: usize,
        last: LastResult,
    ) -> Self {
        let (kept, head, tail) = Default::default();
        Self {
            out,
            guard,
            look,
            limit,
            last,
            kept,
            head,
            tail,
            painter: None,
        }
    }

    fn packed(&self, row: &[Value], mut into: Vec<u8>) -> Vec<u8> {
        let is_screen = matches!(self.look.canvas, Canvas::Screen { .. });
        into.clear();
        pack(
            row,
            if is_screen {
                ROW_BYTES / row.len().max(1)
            } else {
                usize::MAX
            },
            &mut into,
        );
        into
    }

    /// The painter, with room made for `rows`.
    fn painter_for(&mut self, rows: &[Vec<u8>]) -> Painter {
        let new = || Painter::new(self.look.clone(), self.kept.headings(), rows.len() as u64);
        let mut painter = self.painter.take().unwrap_or_else(new);
        rows.iter().for_each(|row| painter.measure(row));
        painter
    }

    fn draw(&mut self, painter: &mut Painter, rows: &[Vec<u8>]) -> Result<(), Failed> {
        for (index, batch) in rows
            .chunks(BATCH_ROWS)
            .chain(rows.is_empty().then_some(rows))
            .enumerate()
        {
            if index > 0 {
                self.guard.check()?;
            }
            let mut text = String::new();
            painter.draw(batch, &mut text);
            self.out.write_all(text.as_bytes())?;
        }
        Ok(())
    }

    fn draw_the_rest(&mut self) -> Result<(), Failed> {
        let mut rows = std::mem::take(&mut self.head).rows;
        let gap = rows.len();
        rows.extend(self.tail.drain(..));
        let is_all_here = rows.len() as u64 == self.kept.total().rows;
        let mut painter = self.painter_for(&rows);
        let mut text = String::new();
        if is_all_here && painter.prefers_records() {
            painter.draw_records(&rows, &mut text);
        } else if is_all_here || self.limit == 0 {
            self.draw(&mut painter, &rows)?;
        } else {
            self.draw(&mut painter, &rows[..gap])?;
            painter.draw_gap(&mut text);
            self.out.write_all(std::mem::take(&mut text).as_bytes())?;
            self.draw(&mut painter, &rows[gap..])?;
        }
        let offers_last = self.kept.is_whole() && matches!(self.look.canvas, Canvas::Screen { .. });
        painter.finish(self.kept.total(), offers_last, &mut text);
        Ok(self.out.write_all(text.as_bytes())?)
    }
}

impl<W: Write + Send> RowSink for FitTable<W> {
    fn begin(&mut self, columns: &[Column]) -> Result<(), Failed> {
        let heading = |column: &Column| Heading {
            name: one_line(&column.name),
            declared: column
                .declared_type
                .as_deref()
                .map(|name| one_line(name).to_lowercase()),
        };
        self.kept = Kept::new(columns.iter().map(heading).collect());
        Ok(())
    }

    fn row(&mut self, row: &[Value]) -> Result<(), Failed> {
        self.kept.push(row, &self.guard);
        if self.limit == 0 {
            if let Some(rows) = self.head.push(self.packed(row, Vec::new())) {
                let mut painter = self.painter_for(&rows);
                self.draw(&mut painter, &rows)?;
                self.painter = Some(painter);
            }
        } else if self.head.rows.len() < self.limit.div_ceil(2) {
            self.head.rows.push(self.packed(row, Vec::new()));
        } else if self.limit > 1 {
            let is_full = self.tail.len() == self.limit / 2;
            let oldest = is_full.then(|| self.tail.pop_front()).flatten();
            self.tail
                .push_back(self.packed(row, oldest.unwrap_or_default()));
        }
        Ok(())
    }

    fn finish(&mut self) -> Result<(), Failed> {
        let drawn = self.draw_the_rest();
        self.last.replace(std::mem::take(&mut self.kept));
        drawn
    }

    /// The rows that came before a failure are shown, but never as if they were all.
    fn abandon(&mut self, cause: &Failed) -> Result<(), Failed> {
        if self.kept.total().rows == 0 {
            return Ok(());
        }
        if cause.kind() == FailureKind::Interrupted && self.look.palette == Palette::Colour {
            // The terminal has echoed `^C` where the table starts.
            self.out.write_all(b"\r")?;
        }
        self.kept.mark_unfinished();
        self.finish()
    }
}
