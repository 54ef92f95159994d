//! Reads a file without loading it, to profile its columns and find its footer.

use super::cells::{cell_text, row_excerpt};
use super::classify::{Footer, RowClass, RowClassifier};
use super::profile::{MARKS, Profile};
use super::{DataFile, number};
use crate::error::Failed;
use crate::formats::notes::Notes;
use crate::rows::{Cell, RowBuffer, Value};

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
    knows_markers: bool,
}

/// A row that may be part of the footer, held until it is clear whether data follows it.
struct FooterRow {
    rows: RowBuffer,
    line: u64,
    class: RowClass,
}

impl Survey {
    pub fn take(data: &DataFile, extent: Extent, notes: &mut Notes) -> Result<Survey, Failed> {
        let knows_markers = data.format.is_grid() && data.options.nulls.is_empty();
        let mut survey = Survey {
            knows_markers,
            ..Survey::default()
        };
        let mut classifier = RowClassifier::new(&data.layout, data.format, data.options);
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
            profile.observe(rows.value(cell), line, self.knows_markers);
        }
    }

    fn admit(&mut self, row: &FooterRow) {
        if row.class.fault.is_none() {
            self.observe(&row.rows, &row.rows.cells, row.line);
        }
    }

    /// Describes a row that no data follows, if it is a footer.
    fn footer_kind(&self, row: &FooterRow) -> Option<&'static str> {
        let is_total = match row.class.footer? {
            Footer::Note => return Some("a note below the table"),
            Footer::Unlabelled => {
                self.rows > 2
                    && self
                        .sums_agree(row)
                        .is_some_and(|(agreeing, all)| agreeing == all)
            }
            Footer::Total { label } => {
                let is_typed = |profile: &Profile| {
                    profile.values > 0
                        && profile.numbers[0].count.max(profile.dates[0].count) == profile.values
                };
                !self.omitted.is_empty()
                    || self.profiles.get(label).is_some_and(is_typed)
                    || self.sums_agree(row).is_some()
            }
        };
        is_total.then_some("a totals row")
    }

    /// How many of the row's cells are the sum of their column, if any is, and how many are filled.
    fn sums_agree(&self, row: &FooterRow) -> Option<(usize, usize)> {
        let is_sum = |(profile, &cell): (&Profile, &Cell)| {
            MARKS.iter().any(|&mark| {
                let numbers = profile.as_numbers(mark);
                let total = match number::parse(&cell_text(&row.rows, cell), mark)
                    .map(|number| row.rows.value(number.cell))
                {
                    Some(Value::Integer(total)) => total as f64,
                    Some(Value::Real(total)) => total,
                    _ => return false,
                };
                let rounding = if numbers.has_reals { 0.011 } else { 0.0 };
                total != 0.0 && (total - numbers.sum).abs() <= rounding + total.abs() * 1e-9
            })
        };
        let (profiles, cells) = (self.profiles.iter(), &row.rows.cells);
        let agreeing = profiles.zip(cells).filter(|&pair| is_sum(pair)).count();
        let filled = cells.iter().filter(|&&cell| cell != Cell::Null).count();
        (agreeing > 0).then_some((agreeing, filled))
    }
}
