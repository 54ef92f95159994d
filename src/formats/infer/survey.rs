//! Reads a file without loading it, to profile its columns and find its footer.

use super::cells::{cell_text, row_excerpt};
use super::classify::{Footer, RowClass, RowClassifier};
use super::profile::{MARKS, Profile, Reading};
use super::{DataFile, number};
use crate::error::Failed;
use crate::formats::notes::Notes;
use crate::rows::{Cell, RowBuffer};

/// `Extent::FirstRows` stops after this many rows or batches, whichever comes first.
const FIRST_ROWS: u64 = 1500;
const FIRST_BATCHES: usize = 8;
/// No table has more rows of totals and notes below it.
const MOST_FOOTER_ROWS: usize = 30;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Extent {
    FirstRows,
    Whole,
}

#[derive(Default)]
pub(crate) struct Survey {
    pub profiles: Vec<Profile>,
    /// Every row was seen.
    pub is_complete: bool,
    /// The lines of the footer.
    pub omitted: Vec<u64>,
    pub rows: u64,
    pub first_fault: Option<(u64, String)>,
    reading: Reading,
}

/// A row that may be part of the footer, held until it is clear whether data follows it.
struct FooterRow {
    rows: RowBuffer,
    line: u64,
    class: RowClass,
}

impl Survey {
    pub fn take(data: &DataFile, extent: Extent, notes: &mut Notes) -> Result<Survey, Failed> {
        let (is_grid, options) = (data.format.is_grid(), data.options);
        let knows_markers = is_grid && options.nulls.is_empty() && !options.exact;
        let mut survey = Survey {
            reading: Reading {
                is_grid,
                knows_markers,
            },
            ..Survey::default()
        };
        let mut classifier = RowClassifier::new(data, Vec::new());
        let (mut held, mut batches) = (Vec::<FooterRow>::new(), 0);
        let (mut reader, mut rows) = (data.source.reader(), RowBuffer::default());
        let is_complete = loop {
            if !reader.next_batch(&mut rows)? {
                break true;
            }
            let has_enough = survey.rows >= FIRST_ROWS || batches >= FIRST_BATCHES;
            if extent == Extent::FirstRows && has_enough {
                break false;
            }
            batches += 1;
            classifier.trim(&mut rows);
            for (row, remark) in rows.with_remarks() {
                let (cells, line) = (rows.cells_of(row), row.line);
                let Some(class) = classifier.classify(&rows, row, cells, remark) else {
                    continue;
                };
                // A row that is followed by data, or by too many others, is no footer.
                let still_held = class.footer.map_or(0, |_| MOST_FOOTER_ROWS);
                for row in held.drain(..held.len().saturating_sub(still_held)) {
                    survey.admit(&row);
                }
                if class.footer.is_some() {
                    let mut copy = RowBuffer::default();
                    copy.push(rows.values_of(row));
                    held.push(FooterRow {
                        rows: copy,
                        line,
                        class,
                    });
                } else if let Some(fault) = class.fault {
                    survey.first_fault.get_or_insert((line, fault));
                } else {
                    survey.observe(&rows, cells, line);
                }
            }
        };
        survey.is_complete = is_complete;
        for row in &held {
            match survey.footer_kind(row).filter(|_| is_complete) {
                Some(kind) => {
                    let text = row_excerpt(&row.rows, &row.rows.cells);
                    let note = format!("left out what looks like {kind}, {text}");
                    notes.at(row.line, note + " (--keep-rows loads it)");
                    survey.omitted.push(row.line);
                }
                None => survey.admit(row),
            }
        }
        Ok(survey)
    }

    fn observe(&mut self, rows: &RowBuffer, cells: &[Cell], line: u64) {
        self.rows += 1;
        if self.profiles.len() < cells.len() {
            self.profiles.resize_with(cells.len(), Profile::default);
        }
        for (profile, &cell) in self.profiles.iter_mut().zip(cells) {
            profile.observe(rows.value(cell), line, self.reading);
        }
    }

    fn admit(&mut self, row: &FooterRow) {
        if row.class.fault.is_none() {
            self.observe(&row.rows, &row.rows.cells, row.line);
        }
    }

    /// Describes a row that no data follows, if the file proves it to be a footer.
    fn footer_kind(&self, row: &FooterRow) -> Option<&'static str> {
        let is_typed = |column: usize| self.profiles.get(column).is_some_and(Profile::is_typed);
        match row.class.footer? {
            Footer::Total { label } => {
                (is_typed(label) || self.adds_up(row)).then_some("a totals row")
            }
            Footer::Note {
                label,
                follows_gap,
                has_opening,
            } => {
                let is_apart = follows_gap || !self.omitted.is_empty();
                let is_no_data = row.class.fault.is_some() || is_typed(label);
                // Any one of the three is also found in ordinary data.
                let signs = u8::from(is_apart) + u8::from(is_no_data) + u8::from(has_opening);
                (signs > 1).then_some("a note below the table")
            }
        }
    }

    /// Whether every number in the row is the sum of its column, and not all of them are zero.
    fn adds_up(&self, row: &FooterRow) -> bool {
        let mut has_sum = false;
        for (profile, &cell) in self.profiles.iter().zip(&row.rows.cells) {
            let text = cell_text(&row.rows, cell);
            let agrees = MARKS.map(|mark| {
                let total = match number::parse(text.trim(), mark)?.cell {
                    Cell::Integer(total) => total as f64,
                    Cell::Real(total) => total,
                    _ => return None,
                };
                let numbers = profile.as_numbers(mark);
                let rounding = if numbers.has_reals {
                    (total.abs() / 1000.0).min(0.011)
                } else {
                    0.0
                };
                has_sum |= total != 0.0;
                Some((total - numbers.sum).abs() <= rounding + 1e-9 + total.abs() * 1e-12)
            });
            if agrees.contains(&Some(false)) && !agrees.contains(&Some(true)) {
                return false;
            }
        }
        has_sum
    }
}
