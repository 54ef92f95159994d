//! Cells as text, and without their padding.

use std::borrow::Cow;

use crate::formats::AutoOptions;
use crate::formats::notes::Excerpt;
use crate::rows::{Cell, RowBuffer, Span, Value};

pub(crate) fn cell_text(rows: &RowBuffer, cell: Cell) -> Cow<'_, str> {
    match rows.value(cell) {
        Value::Integer(number) => number.to_string().into(),
        Value::Real(number) => format!("{number:?}").into(),
        value => value.lossy(),
    }
}

/// The filled cells of a row, for a message.
pub(crate) fn row_excerpt(rows: &RowBuffer, cells: &[Cell]) -> String {
    let texts: Vec<Cow<str>> = cells
        .iter()
        .filter(|&&cell| cell != Cell::Null)
        .map(|&cell| cell_text(rows, cell))
        .collect();
    Excerpt(&texts.join(", ")).to_string()
}

/// Takes the padding off cells, and makes NULL of empty ones and of those that `--null` names.
pub(crate) struct Trimmer<'a> {
    pub options: &'a AutoOptions,
    is_grid: bool,
    pub first_trimmed_line: Option<u64>,
    /// The lines of this batch in which `--null` matched. They are not blank, even if all NULL.
    pub lines_with_nulls: Vec<u64>,
}

impl<'a> Trimmer<'a> {
    pub fn new(options: &'a AutoOptions, is_grid: bool) -> Self {
        Trimmer {
            options,
            is_grid,
            first_trimmed_line: None,
            lines_with_nulls: Vec::new(),
        }
    }

    pub fn trim(&mut self, rows: &mut RowBuffer) {
        self.lines_with_nulls.clear();
        let trims = self.is_grid && !self.options.keep_spaces;
        for (index, cell) in rows.cells.iter_mut().enumerate() {
            let Cell::Text(span) = *cell else { continue };
            let mut range = span.range();
            let row = || &rows.rows[rows.rows.partition_point(|row| row.cells.end <= index)];
            if let text @ ([first, .., last] | [first @ last]) = &rows.bytes[range.clone()]
                && trims
                && !(first.is_ascii_graphic() && last.is_ascii_graphic())
                && let Some(kept) = unpadded(text)
            {
                range = range.start + kept.start..range.start + kept.end;
                *cell = Cell::Text(Span::new(range.clone()));

                // A line of nothing but spaces is simply blank.
                if self.first_trimmed_line.is_none() && (!range.is_empty() || row().cells.len() > 1)
                {
                    self.first_trimmed_line = Some(row().line);
                }
            }
            let is_named = |null: &String| null.as_bytes() == &rows.bytes[range.clone()];
            if self.options.nulls.iter().any(is_named) {
                *cell = Cell::Null;
                self.lines_with_nulls.push(row().line);
            } else if self.is_grid && range.is_empty() {
                *cell = Cell::Null;
            }
        }
    }
}

/// The part of `text` inside its white space, if it has any.
fn unpadded(text: &[u8]) -> Option<std::ops::Range<usize>> {
    let is_space = |bytes: &[u8]| {
        bytes
            .utf8_chunks()
            .any(|chunk| chunk.valid().contains(char::is_whitespace))
    };
    if !is_space(&text[..text.len().min(3)]) && !is_space(&text[text.len().saturating_sub(3)..]) {
        return None;
    }
    let text = str::from_utf8(text).ok()?;
    let start = text.len() - text.trim_start().len();
    Some(start..start + text.trim().len()).filter(|kept| kept.len() < text.len())
}
