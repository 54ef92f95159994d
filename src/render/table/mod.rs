//! The columnar modes: one pass stores and measures the cells, a second draws them.

mod cells;
mod draw;
mod layout;
mod shelf;

use cells::{Cell, Cells, Cursor};
use draw::{Rule, TableWriter};
use layout::Layout;
use shelf::Shelf;

use super::printer::Printer;
use super::settings::Settings;
use super::{Align, Frame, Mode};
use crate::error::Failed;
use crate::rows::{Column, RowSink, Value};
use crate::text::width::{display_width, extent, limit_title};

/// What drawing takes for each cell of a table's width: a few rules, of three bytes to a stroke.
const BYTES_FOR_EACH_CELL: usize = 16;

pub(super) struct Table<'a> {
    settings: Settings<'a>,
    printer: Printer<'a>,
    frame: Frame,
    titles: Vec<Vec<u8>>,
    /// Those that came after the ones on the shelf.
    cells: Cells,
    shelf: Shelf,
    /// The widest cell of each column.
    widths: Vec<usize>,
    has_newline: bool,
    /// In bytes, which characters of no width can make far more than the table's width.
    longest_row: usize,
    scratch: Vec<u8>,
}

impl<'a> Table<'a> {
    pub fn new(frame: Frame, settings: Settings<'a>, printer: Printer<'a>) -> Self {
        Self {
            cells: Cells::new(printer.guard.empty_reservation()),
            // A split column is read in several places at once.
            shelf: match settings.spec.mode {
                Mode::Split => Shelf::default(),
                _ => Shelf::new(printer.guard),
            },
            settings,
            printer,
            frame,
            titles: Vec::new(),
            widths: Vec::new(),
            has_newline: false,
            longest_row: 0,
            scratch: Vec::new(),
        }
    }

    /// Fits the layout to the screen. Returns the number of rows if one column became several.
    fn fit(&self, layout: &mut Layout) -> Result<Option<usize>, Failed> {
        let spec = self.settings.spec;
        let Some(screen) = self.settings.screen_width else {
            return Ok(None);
        };
        let can_split = spec.mode == Mode::Split && self.widths.len() == 1 && !spec.titles;
        if can_split && self.cells.count > 1 && screen > layout.columns[0].width + 3 {
            return layout.split(&self.cells, screen, self.printer.guard);
        }
        layout.squeeze(screen, self.frame, spec.border);
        Ok(None)
    }

    fn draw(&mut self) -> Result<(), Failed> {
        let spec = self.settings.spec;
        let mut layout = Layout::new(spec, &self.widths, self.has_newline);
        let split_rows = self.fit(&mut layout)?;
        let width: usize = layout.columns.iter().map(|column| column.width).sum();
        let _room = self.printer.guard.reserve(
            width
                .saturating_mul(BYTES_FOR_EACH_CELL)
                .saturating_add(2 * self.longest_row),
        )?;
        let writer = TableWriter::new(&layout, self.frame, spec.border, self.settings.wrapping);
        let printer = &mut self.printer;
        printer.buffer.extend(writer.rule(Rule::Top));
        if spec.titles {
            let mut titles: Vec<_> = self.titles.iter().map(|title| title_cell(title)).collect();
            writer.row(printer, &mut titles, Some(Align::Centre))?;
            printer.buffer.extend(writer.rule(Rule::UnderTitles));
        }
        let between_rows = writer.rule(Rule::BetweenRows);
        let mut rule: &[u8] = &[];
        let mut draw_rows = |cursors: &mut [Cursor<'_>]| {
            let mut row = vec![Cell::default(); layout.columns.len()];
            while !cursors[0].0.is_empty() {
                printer.buffer.extend_from_slice(rule);
                rule = &between_rows;
                for (column, cell) in row.iter_mut().enumerate() {
                    let cursor = if split_rows.is_some() { column } else { 0 };
                    *cell = cursors[cursor].next().unwrap_or_default();
                }
                writer.row(printer, &mut row, None)?;
            }
            Ok(())
        };
        self.shelf.replay(|piece| draw_rows(&mut [Cursor(piece)]))?;
        draw_rows(&mut cursors(&self.cells, split_rows))?;
        printer.buffer.extend(writer.rule(Rule::Bottom));
        printer.pass_on()
    }
}

fn title_cell(text: &[u8]) -> Cell<'_> {
    let size = extent(text);
    Cell {
        text,
        width: size.width,
        is_number: false,
        has_control: size.has_control,
    }
}

/// One cursor, or for a split column one over each of its parts.
fn cursors(cells: &Cells, split_rows: Option<usize>) -> Vec<Cursor<'_>> {
    let Some(rows) = split_rows else {
        return vec![cells.iter()];
    };
    let mut rest = cells.iter();
    let next_part = || {
        let part = Some(rest.0).filter(|part| !part.is_empty())?;
        rest.nth(rows - 1);
        Some(Cursor(&part[..part.len() - rest.0.len()]))
    };
    std::iter::from_fn(next_part).collect()
}

impl RowSink for Table<'_> {
    fn begin(&mut self, columns: &[Column]) -> Result<(), Failed> {
        self.printer.hold_room(columns, 0)?;
        self.widths = vec![0; columns.len()];
        let Settings {
            spec,
            encoder,
            most_title_width,
            ..
        } = &self.settings;
        for (column, width) in columns.iter().zip(&mut self.widths).filter(|_| spec.titles) {
            let mut title = Vec::new();
            encoder.text(&mut title, &column.name, spec.title_quote);
            *width = match *most_title_width {
                Some(most) => limit_title(&mut title, most),
                None => display_width(&title),
            };
            self.has_newline |= extent(&title).has_newline;
            self.titles.push(title);
        }
        Ok(())
    }

    fn row(&mut self, row: &[Value<'_>]) -> Result<(), Failed> {
        let _room = self.printer.room_for(row)?;
        let mut length = 0;
        for (&value, width) in row.iter().zip(&mut self.widths) {
            self.scratch.clear();
            self.settings.encoder.value(&mut self.scratch, value);
            let is_number = matches!(value, Value::Integer(_) | Value::Real(_));
            let size = self.cells.push(&self.scratch, is_number)?;
            *width = size.width.max(*width);
            self.has_newline |= size.has_newline;
            length += self.scratch.len();
        }
        self.longest_row = self.longest_row.max(length);
        self.shelf
            .take_if_full(&mut self.cells.bytes, self.printer.guard);
        Ok(())
    }

    fn finish(&mut self) -> Result<(), Failed> {
        if self.cells.count == 0 {
            Ok(())
        } else {
            self.draw()
        }
    }

    fn abandon(&mut self, cause: &Failed) -> Result<(), Failed> {
        if cause.is_stop() {
            Ok(())
        } else {
            self.finish()
        }
    }
}
