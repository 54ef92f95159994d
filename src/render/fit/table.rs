//! The sink of `fit` mode: picks the rows to show while they stream past.

use std::io::Write;
use std::mem;
use std::sync::Arc;

use super::last::{LastResult, StoredResult};
use super::painter::Painter;
use super::{BATCH_ROWS, Canvas, FitRow, Heading, Look, fit_rows, is_batch_full, one_line};
use crate::error::{Failed, FailureKind};
use crate::guard::Guard;
use crate::rows::{Column, RowBuffer, RowSink, Value};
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
    result: StoredResult,
    /// With a limit, the first half of the rows to show. Without one, those not yet drawn.
    head: RowBuffer,
    /// The latest rows, and those before them. Each holds up to half of the limit.
    tail: RowBuffer,
    older_tail: RowBuffer,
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
        Self {
            result: StoredResult::new(&guard),
            out,
            guard,
            look,
            limit,
            last,
            head: RowBuffer::default(),
            tail: RowBuffer::default(),
            older_tail: RowBuffer::default(),
            painter: None,
        }
    }

    /// The painter, with room made for `rows`.
    fn painter_for(&mut self, rows: &[FitRow]) -> Painter {
        let new = || Painter::new(self.look.clone(), &self.result.headings, rows.len() as u64);
        let mut painter = self.painter.take().unwrap_or_else(new);
        rows.iter().for_each(|row| painter.measure(row));
        painter
    }

    fn draw(&mut self, painter: &mut Painter, rows: &[FitRow]) -> Result<(), Failed> {
        let batches = rows.chunks(BATCH_ROWS);
        for (index, batch) in batches.chain(rows.is_empty().then_some(rows)).enumerate() {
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
        let [head, older, tail] =
            [&mut self.head, &mut self.older_tail, &mut self.tail].map(mem::take);
        let gap = head.len();
        let middle = fit_rows(&older).skip(tail.len());
        let rows: Vec<_> = fit_rows(&head)
            .chain(middle)
            .chain(fit_rows(&tail))
            .collect();
        let is_all_here = rows.len() as u64 == self.result.total.rows;
        let mut painter = self.painter_for(&rows);
        let mut text = String::new();
        if is_all_here && painter.prefers_records() {
            painter.draw_records(&rows, &mut text);
        } else if is_all_here || self.limit == 0 {
            self.draw(&mut painter, &rows)?;
        } else {
            self.draw(&mut painter, &rows[..gap])?;
            painter.draw_gap(&mut text);
            self.out.write_all(mem::take(&mut text).as_bytes())?;
            self.draw(&mut painter, &rows[gap..])?;
        }
        let offers_last =
            self.result.shortfall.is_none() && matches!(self.look.canvas, Canvas::Screen { .. });
        painter.finish(self.result.total, offers_last, &mut text);
        Ok(self.out.write_all(text.as_bytes())?)
    }
}

/// Adds `row` as a `FitRow`, with no more of each value than a screen could show.
fn push_clipped(rows: &mut RowBuffer, row: &[Value], canvas: Canvas) {
    let most = match canvas {
        Canvas::Screen { .. } => ROW_BYTES / row.len().max(1),
        Canvas::Scroll { .. } => usize::MAX,
    };
    let starts = row.iter().map(|&value| match value {
        Value::Text(text) => Value::Text(&text[..text.len().min(most)]),
        Value::Blob(blob) => Value::Blob(&blob[..blob.len().min(most)]),
        other => other,
    });
    let clipped = |value: &Value| Value::Integer(value.bytes().len().saturating_sub(most) as i64);
    rows.push(starts.chain(row.iter().map(clipped)));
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
        self.result.headings = columns.iter().map(heading).collect();
        Ok(())
    }

    fn row(&mut self, row: &[Value]) -> Result<(), Failed> {
        self.result.push(row);
        let canvas = self.look.canvas;
        if self.limit == 0 || self.head.len() < self.limit.div_ceil(2) {
            push_clipped(&mut self.head, row, canvas);
        } else if self.limit > 1 {
            if self.tail.len() == self.limit / 2 {
                mem::swap(&mut self.tail, &mut self.older_tail);
                self.tail.clear();
            }
            push_clipped(&mut self.tail, row, canvas);
        }
        if self.limit == 0 && is_batch_full(&self.head) {
            let batch = mem::take(&mut self.head);
            let rows = Vec::from_iter(fit_rows(&batch));
            let mut painter = self.painter_for(&rows);
            self.draw(&mut painter, &rows)?;
            self.painter = Some(painter);
        }
        Ok(())
    }

    fn finish(&mut self) -> Result<(), Failed> {
        let drawn = self.draw_the_rest();
        let result = mem::replace(&mut self.result, StoredResult::new(&self.guard));
        self.last.replace(result);
        drawn
    }

    /// The rows that came before a failure are shown, but never as if they were all.
    fn abandon(&mut self, cause: &Failed) -> Result<(), Failed> {
        if self.result.total.rows == 0 {
            return Ok(());
        }
        if cause.kind() == FailureKind::Interrupted && self.look.palette == Palette::Colour {
            // The terminal has echoed `^C` where the table starts.
            self.out.write_all(b"\r")?;
        }
        self.result.total.is_unfinished = true;
        self.finish()
    }
}
