//! Draws a run of rows whose widths are already settled.

use comfy_table::{
    Attribute, Cell, CellAlignment, Color, ColumnConstraint, ContentLineStyle, LineStyle, Table,
    TableStyle, Width,
};

use crate::text::Palette;
use crate::text::Style;

/// A horizontal line of the table.
#[derive(Clone, Copy)]
pub(super) enum Rule {
    Top,
    Middle,
    Bottom,
}

pub(super) struct Grid {
    widths: Vec<usize>,
    palette: Palette,
}

impl Grid {
    pub(super) fn new(widths: impl IntoIterator<Item = usize>, palette: Palette) -> Grid {
        Grid {
            widths: widths.into_iter().collect(),
            palette,
        }
    }

    pub(super) fn rule(&self, rule: Rule, out: &mut String) {
        let line = match rule {
            Rule::Top => LineStyle::new('┌', '─', '┬', '┐'),
            Rule::Middle => LineStyle::new('├', '─', '┼', '┤'),
            Rule::Bottom => LineStyle::new('└', '─', '┴', '┘'),
        };
        let blank = vec![Cell::new(""); self.widths.len()];
        append(self.table(line, [blank]).lines().take(1), out);
    }

    pub(super) fn rows(&self, rows: impl IntoIterator<Item = Vec<Cell>>, out: &mut String) {
        append(self.table(LineStyle::none(), rows).lines(), out);
    }

    fn table(&self, top: LineStyle, rows: impl IntoIterator<Item = Vec<Cell>>) -> Table {
        let style = TableStyle::new().content_lines(ContentLineStyle::new('│', '│', '│'));
        let mut table = Table::new();
        table.load_style(style.top_border(top));
        table.force_no_tty().style_text_only();
        if self.palette == Palette::Colour {
            table.enforce_styling();
        }
        let padded = self
            .widths
            .iter()
            .map(|width| u16::try_from(width + 2).unwrap_or(u16::MAX));
        table.add_rows(rows);
        table.set_constraints(padded.map(|width| ColumnConstraint::Absolute(Width::Fixed(width))));
        table
    }
}

pub(super) fn cell(text: String, style: Style, alignment: CellAlignment) -> Cell {
    let cell = Cell::new_owned(text).set_alignment(alignment);
    match style {
        Style::Faint => cell.add_attribute(Attribute::Dim),
        Style::Strong => cell.add_attribute(Attribute::Bold),
        Style::Name => cell.fg(Color::DarkMagenta),
        _ => cell,
    }
}

fn append(lines: impl Iterator<Item = String>, out: &mut String) {
    for line in lines {
        out.push_str(&line);
        out.push('\n');
    }
}
