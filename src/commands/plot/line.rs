//! Line charts in Braille dots, two across and four down in each cell.

use unicode_width::UnicodeWidthStr;

use super::Frame;
use super::scale::{Span, label};
use crate::text::{Style, shortened};

/// One for each series that a chart can hold.
pub(super) const LINE_STYLES: [Style; 5] = [
    Style::Number,
    Style::Warning,
    Style::Name,
    Style::Text,
    Style::Keyword,
];
/// The bit of each dot in a Braille character, by row and column.
const DOTS: [[u8; 2]; 4] = [[0x01, 0x08], [0x02, 0x10], [0x04, 0x20], [0x40, 0x80]];

pub(super) struct Series {
    pub name: String,
    /// NaN stands for NULL, and breaks the line.
    pub values: Vec<f64>,
}

pub(super) struct Chart {
    pub positions: Vec<f64>,
    /// What the left and right ends of the axis read, when the positions are not the data's own.
    pub ends: Option<(String, String)>,
    pub series: Vec<Series>,
}

struct Dots {
    cells: Vec<Vec<(u8, Style)>>,
}

impl Dots {
    /// Each axis is its span, and the cells that it takes.
    fn of(
        chart: &Chart,
        (horizontal, columns): (Span, usize),
        (vertical, rows): (Span, usize),
    ) -> Self {
        let mut dots = Dots {
            cells: vec![vec![(0, Style::Plain); columns]; rows],
        };
        for (series, style) in chart.series.iter().zip(LINE_STYLES) {
            let mut previous = None;
            for (&x, &y) in chart.positions.iter().zip(&series.values) {
                let across = horizontal.step(x, columns * 2);
                let point =
                    (!y.is_nan()).then(|| (across, rows * 4 - 1 - vertical.step(y, rows * 4)));
                if let Some(point) = point {
                    dots.join(previous.unwrap_or(point), point, style);
                }
                previous = point;
            }
        }

        dots
    }

    fn join(&mut self, from: (usize, usize), to: (usize, usize), style: Style) {
        let steps = from.0.abs_diff(to.0).max(from.1.abs_diff(to.1)).max(1);
        for step in 0..=steps {
            let between =
                |from: usize, to: usize| (from * (steps - step) + to * step + steps / 2) / steps;
            let (x, y) = (between(from.0, to.0), between(from.1, to.1));
            if let Some(cell) = self.cells.get_mut(y / 4).and_then(|row| row.get_mut(x / 2)) {
                *cell = (cell.0 | DOTS[y % 4][x % 2], style);
            }
        }
    }
}

pub(super) fn draw(chart: &Chart, frame: Frame) -> String {
    let values = chart.series.iter().flat_map(|series| &series.values);
    let vertical = Span::of(values.copied().filter(|value| !value.is_nan()));
    let horizontal = Span::of(chart.positions.iter().copied());
    let rows = frame.height | 1;
    let tick = |row: usize| {
        let is_marked =
            row == rows / 2 || (vertical.low < vertical.high && (row == 0 || row == rows - 1));
        is_marked.then(|| vertical.tick(1.0 - row as f64 / (rows - 1) as f64))
    };
    let ticks = (0..rows).filter_map(tick);
    let margin = ticks.map(|tick| tick.len()).max().unwrap_or(0);
    let columns = frame.width.saturating_sub(margin + 3).max(2);

    let dots = Dots::of(chart, (horizontal, columns), (vertical, rows));
    let mut text = String::new();
    for (row, cells) in dots.cells.iter().enumerate() {
        let (tick, axis) = tick(row).map_or((String::new(), "│"), |tick| (tick, "┤"));
        let (axis, dots) = (frame.paint(Style::Faint, axis), braille(cells, frame));
        text += &format!("{tick:>margin$} {axis}{dots}\n");
    }
    let axis = frame.paint(Style::Faint, &format!("└{}", "─".repeat(columns)));
    let own_ends = || (label(horizontal.low), label(horizontal.high));
    let (left, right) = chart.ends.clone().unwrap_or_else(own_ends);
    let [left, right] = [left, right].map(|end| shortened(&end, columns / 2));
    let between = " ".repeat(columns.saturating_sub(left.width() + right.width()));
    let (indent, legend) = (" ".repeat(margin + 1), legend(chart, frame));
    text + &format!("{indent}{axis}\n{indent} {left}{between}{right}\n{indent} {legend}\n")
}

fn braille(cells: &[(u8, Style)], frame: Frame) -> String {
    let last = cells.iter().rposition(|cell| cell.0 != 0);
    let character = |&(bits, _): &(u8, Style)| match bits {
        0 => ' ',
        _ => char::from_u32(0x2800 + u32::from(bits)).unwrap_or(' '),
    };
    let runs = cells[..last.map_or(0, |last| last + 1)].chunk_by(|left, right| left.1 == right.1);
    runs.map(|run| frame.paint(run[0].1, &String::from_iter(run.iter().map(character))))
        .collect()
}

fn legend(chart: &Chart, frame: Frame) -> String {
    let entries = chart.series.iter().zip(LINE_STYLES);
    let entries: Vec<_> = entries
        .map(|(series, style)| format!("{} {}", frame.paint(style, "──"), series.name))
        .collect();
    entries.join("   ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_rises_from_corner_to_corner() {
        let series = vec![Series {
            name: "y".into(),
            values: vec![0.0, 8.0],
        }];
        let chart = Chart {
            positions: vec![1.0, 2.0],
            ends: None,
            series,
        };
        let text = draw(&chart, Frame::monochrome(10, 3));
        assert_eq!(
            text,
            "8 ┤    ⡠⠊\n4 ┤  ⡠⠊\n0 ┤⡠⠊\n  └──────\n   1    2\n   ── y\n"
        );
    }
}
