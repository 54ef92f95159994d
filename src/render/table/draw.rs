//! Drawing a table's lines and rows.

use super::cells::Cell;
use super::layout::{ColumnLayout, Layout};
use crate::error::Failed;
use crate::render::encode::control_picture;
use crate::render::printer::Printer;
use crate::render::{Align, Frame};
use crate::text::width::{Piece, pieces, tab_width};
use crate::text::wrap::{Line, Wrapping};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Rule {
    Top,
    UnderTitles,
    BetweenRows,
    Bottom,
}

/// The left end, the stroke, the crossing and the right end, if the frame has such a rule.
fn strokes(frame: Frame, rule: Rule) -> Option<[&'static str; 4]> {
    Some(match (frame, rule) {
        (Frame::Box, Rule::Top) => ["╭", "─", "┬", "╮"],
        (Frame::Box, Rule::UnderTitles) => ["╞", "═", "╪", "╡"],
        (Frame::Box, Rule::BetweenRows) => ["├", "─", "┼", "┤"],
        (Frame::Box, Rule::Bottom) => ["╰", "─", "┴", "╯"],
        (Frame::Ascii, _) => ["+", "-", "+", "+"],
        (Frame::Markdown, Rule::UnderTitles) => ["|", "-", "|", "|"],
        (Frame::None, Rule::UnderTitles) => ["", "-", "", ""],
        (Frame::None, Rule::BetweenRows) => [""; 4],
        (Frame::Markdown | Frame::None, _) => return None,
    })
}

pub(super) struct TableWriter<'a> {
    layout: &'a Layout,
    frame: Frame,
    /// Rules have ends, and there is one above and below.
    has_border: bool,
    /// Rows have a bar at each end.
    has_edges: bool,
    wrapping: Wrapping,
    left: String,
    between: String,
    right: String,
}

impl<'a> TableWriter<'a> {
    pub fn new(layout: &'a Layout, frame: Frame, has_border: bool, wrapping: Wrapping) -> Self {
        let has_border = has_border && frame != Frame::None;
        let has_edges = has_border || frame == Frame::Markdown;
        let bar = if frame == Frame::Box { "│" } else { "|" };
        let edge = if has_edges { bar } else { "" };
        let (margin, between) = match frame {
            Frame::None => (String::new(), " ".repeat(layout.gap)),
            _ => {
                let margin = " ".repeat(layout.gap / 2);
                let between = [&margin, bar, &margin].concat();
                (margin, between)
            }
        };
        let (left, right) = ([edge, &margin].concat(), [&margin, edge, "\n"].concat());
        Self {
            layout,
            frame,
            has_border,
            has_edges,
            wrapping,
            left,
            between,
            right,
        }
    }

    /// The bytes of a rule; none where this table has no such rule.
    pub fn rule(&self, rule: Rule) -> Vec<u8> {
        let is_drawn = match rule {
            Rule::Top | Rule::Bottom => self.has_border,
            Rule::UnderTitles => true,
            Rule::BetweenRows => self.layout.has_tall_rows,
        };
        let Some([left, stroke, crossing, right]) = strokes(self.frame, rule).filter(|_| is_drawn)
        else {
            return Vec::new();
        };
        let (margins, crossing) = match self.frame {
            Frame::None => (0, self.between.as_str()),
            _ => (self.layout.gap, crossing),
        };
        let segment = |column: &ColumnLayout| stroke.repeat(column.width + margins);
        let mut line = Vec::from_iter(self.layout.columns.iter().map(segment)).join(crossing);
        if self.has_border {
            line = [left, &line, right].concat();
        }
        [line.trim_end(), "\n"].concat().into_bytes()
    }

    /// Draws a row, using up the text of its cells. `align` overrides that of the columns.
    pub fn row(
        &self,
        printer: &mut Printer<'_>,
        cells: &mut [Cell<'_>],
        align: Option<Align>,
    ) -> Result<(), Failed> {
        for _ in 0..self.wrapping.most_lines {
            self.line(&mut printer.buffer, cells, |out, cell, column| {
                self.next_part(out, cell, column, align.or(column.align));
            });
            printer.pass_on_if_full()?;
            if cells.iter().all(|cell| cell.text.is_empty()) {
                return Ok(());
            }
        }
        self.line(&mut printer.buffer, cells, |out, cell, column| {
            let dots = if cell.text.is_empty() { 0 } else { 3 }.min(column.width);
            let spare = column.width - dots;
            let align = align.or(column.align).unwrap_or(cell.usual_align());
            padded(out, spare, align, |out| {
                out.extend_from_slice(&b"..."[..dots])
            });
        });
        Ok(())
    }

    #[inline]
    fn line<'t>(
        &self,
        out: &mut Vec<u8>,
        cells: &mut [Cell<'t>],
        draw: impl Fn(&mut Vec<u8>, &mut Cell<'t>, &ColumnLayout),
    ) {
        let start = out.len();
        let mut before = &self.left;
        for (cell, column) in cells.iter_mut().zip(&self.layout.columns) {
            out.extend_from_slice(before.as_bytes());
            draw(out, cell, column);
            before = &self.between;
        }
        if self.has_edges {
            return out.extend_from_slice(self.right.as_bytes());
        }
        let last = out[start..].iter().rposition(|&byte| byte != b' ');
        out.truncate(start + last.map_or(0, |last| last + 1));
        out.push(b'\n');
    }

    #[inline]
    fn next_part(
        &self,
        out: &mut Vec<u8>,
        cell: &mut Cell<'_>,
        column: &ColumnLayout,
        align: Option<Align>,
    ) {
        let align = align.unwrap_or(cell.usual_align());
        if !cell.has_control && cell.width <= column.width {
            padded(out, column.width - cell.width, align, |out| {
                out.extend_from_slice(cell.text)
            });
            *cell = Cell::default();
        } else {
            let Line { text, width, .. } = self.wrapping.next_line(&mut cell.text, column.width);
            padded(out, column.width.saturating_sub(width), align, |out| {
                expand(out, text)
            });
        }
    }
}

#[inline]
fn padded(out: &mut Vec<u8>, spare: usize, align: Align, draw: impl FnOnce(&mut Vec<u8>)) {
    let before = match align {
        Align::Left => 0,
        Align::Centre => spare / 2,
        Align::Right => spare,
    };
    spaces(out, before);
    draw(out);
    spaces(out, spare - before);
}

#[inline]
fn spaces(out: &mut Vec<u8>, count: usize) {
    // A copy of fixed length is a couple of instructions, where a fill is a call.
    const RUN: [u8; 32] = [b' '; 32];
    let end = out.len() + count;
    out.extend_from_slice(&RUN);
    out.resize(end, b' ');
}

/// Appends one line of a cell, with spaces for tabs and pictures for other controls.
fn expand(out: &mut Vec<u8>, line: &[u8]) {
    let (mut copied, mut column) = (0, 0);
    for (at, piece) in pieces(line) {
        match piece {
            Piece::Ascii => column += 1,
            Piece::Glyph(width) => column += width,
            Piece::Styling | Piece::Newline => {}
            Piece::Tab | Piece::Control(_) => {
                out.extend_from_slice(&line[copied..at]);
                copied = at + 1;
                column += draw_control(out, line[at], column);
            }
        }
    }
    out.extend_from_slice(&line[copied..]);
}

/// Returns the cells that it took.
fn draw_control(out: &mut Vec<u8>, control: u8, column: usize) -> usize {
    if control == b'\t' {
        spaces(out, tab_width(column));
        return tab_width(column);
    }
    out.extend_from_slice(&control_picture(control));
    1
}
