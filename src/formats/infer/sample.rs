//! The first rows of a grid, and what each of their cells looks like.

use super::cells::{Trimmer, cell_text};
use super::profile::{MARKS, ORDERS, is_missing_marker};
use super::{date, number};
use crate::error::Failed;
use crate::formats::csv::is_quoted;
use crate::formats::notes::Excerpt;
use crate::formats::reader::RowSource;
use crate::formats::{AutoOptions, FileFormat};
use crate::rows::{Cell, Row, RowBuffer};

const SAMPLE_ROWS: usize = 300;
const SAMPLE_BYTES: usize = 4 << 20;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum CellKind {
    Empty,
    Missing,
    Number,
    Date,
    Text,
}

impl CellKind {
    fn of(text: &str) -> CellKind {
        let is_number =
            |mark| number::parse(text, mark).is_some_and(|number| !number.has_measure_unit());
        let is_date = |order| date::parse(text, order).is_some();
        match text {
            "" => CellKind::Empty,
            _ if is_missing_marker(text) => CellKind::Missing,
            _ if MARKS.into_iter().any(is_number) => CellKind::Number,
            _ if ORDERS.into_iter().any(is_date) => CellKind::Date,
            _ => CellKind::Text,
        }
    }
}

/// A row of the sample that is not blank.
pub(crate) struct Line {
    pub number: u64,
    pub source: std::ops::Range<u64>,
    pub texts: Vec<String>,
    pub kinds: Vec<CellKind>,
    pub filled: usize,
    pub follows_blank: bool,
    /// Spaces follow its separators.
    pub is_padded: bool,
    pub is_all_quoted: bool,
}

impl Line {
    fn of(rows: &RowBuffer, row: &Row, follows_blank: bool) -> Line {
        let cells = rows.cells_of(row);
        let text = |&cell| cell_text(rows, cell).into_owned();
        let texts: Vec<String> = cells.iter().map(text).collect();
        let spans = || {
            cells.iter().filter_map(|cell| match cell {
                Cell::Text(span) => Some(span.range()),
                _ => None,
            })
        };
        Line {
            is_padded: spans().any(|span| rows.bytes[..span.start].ends_with(b" ")),
            is_all_quoted: spans().all(|span| is_quoted(rows, span.start)),
            number: row.line,
            source: row.source.clone(),
            kinds: texts.iter().map(|text| CellKind::of(text.trim())).collect(),
            texts,
            filled: cells.iter().filter(|&&cell| cell != Cell::Null).count(),
            follows_blank,
        }
    }

    pub fn text(&self, column: usize) -> &str {
        self.texts.get(column).map_or("", String::as_str)
    }

    pub fn kind(&self, column: usize) -> CellKind {
        self.kinds.get(column).copied().unwrap_or(CellKind::Empty)
    }

    pub fn excerpt(&self) -> String {
        let texts: Vec<&str> = self
            .texts
            .iter()
            .map(String::as_str)
            .filter(|text| !text.is_empty())
            .collect();
        Excerpt(&texts.join(", ")).to_string()
    }
}

pub(crate) fn sample(
    source: &dyn RowSource,
    format: FileFormat,
    options: &AutoOptions,
) -> Result<Vec<Line>, Failed> {
    let (mut lines, mut bytes, mut follows_blank) = (Vec::new(), 0, false);
    let mut trimmer = Trimmer::new(options, format, Vec::new());
    let (mut reader, mut rows) = (source.reader(), RowBuffer::default());
    while (bytes <= SAMPLE_BYTES || lines.len() <= 2) && reader.next_batch(&mut rows)? {
        trimmer.trim(&mut rows);
        bytes += rows.bytes.len() + size_of_val(&rows.cells[..]);
        for row in &rows.rows {
            let line = Line::of(&rows, row, follows_blank);
            follows_blank = line.filled == 0;
            lines.extend((!follows_blank).then_some(line));
            if lines.len() == SAMPLE_ROWS {
                return Ok(lines);
            }
        }
    }
    Ok(lines)
}
