//! The `line` mode: one `name: value` to a line.

use super::WIDEST;
use super::printer::Printer;
use super::settings::Settings;
use crate::error::Failed;
use crate::rows::{Column, RowSink, Value};
use crate::text::width::{Piece, limit_title, pieces, printed_width, tab_width};

pub(super) struct Lines<'a> {
    settings: Settings<'a>,
    printer: Printer<'a>,
    /// Each name, aligned right, with the separator.
    labels: Vec<Vec<u8>>,
    /// What starts a value's later lines.
    indent: Vec<u8>,
    value_width: usize,
    has_rows: bool,
    scratch: Vec<u8>,
}

impl<'a> Lines<'a> {
    pub fn new(settings: Settings<'a>, printer: Printer<'a>) -> Self {
        Self {
            settings,
            printer,
            labels: Vec::new(),
            indent: Vec::new(),
            value_width: 0,
            has_rows: false,
            scratch: Vec::new(),
        }
    }

    fn name(&self, column: &Column) -> Vec<u8> {
        let mut name = self.settings.encoder.verbatim(&column.name).into_owned();
        if let Some(most) = self.settings.most_title_width {
            limit_title(&mut name, most);
        }
        name
    }

    fn value(&mut self, value: Value<'_>) -> Result<(), Failed> {
        self.scratch.clear();
        self.settings.encoder.value(&mut self.scratch, value);
        let (wrapping, mut rest) = (self.settings.wrapping, &self.scratch[..]);
        // No byte is wider than a tab.
        let is_one_line = rest.len() <= self.value_width / tab_width(0) && !rest.contains(&b'\n');
        for _ in 0..wrapping.most_lines {
            let out = &mut self.printer.buffer;
            if is_one_line {
                out.extend_from_slice(std::mem::take(&mut rest));
            } else {
                let line = wrapping.next_line(&mut rest, self.value_width);
                out.extend_from_slice(line.text);
                out.extend(line.had_return.then_some(b'\r'));
            }
            out.push(b'\n');
            self.printer.pass_on_if_full()?;
            if rest.is_empty() {
                return Ok(());
            }
            self.printer.buffer.extend_from_slice(&self.indent);
        }
        self.printer.buffer.extend_from_slice(b"...\n");
        Ok(())
    }
}

/// Pads or cuts a name to `width`. Here, as in sqlite3, every control takes one cell.
fn aligned_right(name: &[u8], width: usize) -> Vec<u8> {
    let mut spare = width;
    let cut = pieces(name).find(|(_, piece)| {
        let needed = match *piece {
            Piece::Glyph(width) => width,
            Piece::Styling => 0,
            _ => 1,
        };
        spare.checked_sub(needed).map(|left| spare = left).is_none()
    });
    let end = cut.map_or(name.len(), |(at, _)| at);
    [&vec![b' '; spare], &name[..end]].concat()
}

impl RowSink for Lines<'_> {
    fn begin(&mut self, columns: &[Column]) -> Result<(), Failed> {
        let separator = &self.settings.spec.column_separator[..];
        self.printer.hold_room(columns, separator.len())?;
        let names: Vec<_> = columns.iter().map(|column| self.name(column)).collect();
        let width = names.iter().map(|it| printed_width(it)).max().unwrap_or(0);
        self.printer.hold_room(columns, separator.len() + width)?;
        let label = |name: &Vec<u8>| [&aligned_right(name, width), separator].concat();
        self.labels = names.iter().map(label).collect();
        self.indent = vec![b' '; width + separator.len()];
        let widest = WIDEST.unsigned_abs().into();
        let screen = self.settings.screen_width.unwrap_or(widest);
        self.value_width = screen.saturating_sub(self.indent.len()).max(1);
        Ok(())
    }

    fn row(&mut self, row: &[Value<'_>]) -> Result<(), Failed> {
        let _room = self.printer.room_for(row)?;
        if std::mem::replace(&mut self.has_rows, true) {
            self.printer.buffer.push(b'\n');
        }
        for (index, &value) in row.iter().enumerate() {
            self.printer.buffer.extend_from_slice(&self.labels[index]);
            self.value(value)?;
        }
        self.printer.end_row()
    }

    fn flush(&mut self) -> Result<(), Failed> {
        self.printer.flush()
    }

    fn finish(&mut self) -> Result<(), Failed> {
        self.printer.pass_on()
    }
}
