//! Finds where a table starts, by comparing a sample's first rows with its later ones.

use super::labels::{fits_units_row, is_comment, is_rule, is_unit, names_a_column};
use super::sample::{CellKind, Line};

/// What the later rows have in common.
pub(crate) struct Body<'a> {
    lines: &'a [Line],
    /// The columns that mostly hold numbers or dates.
    pub typed: Vec<(usize, CellKind)>,
    filled: usize,
    pub fields: usize,
}

impl<'a> Body<'a> {
    pub fn of(sample: &'a [Line]) -> Self {
        let lines = &sample[(sample.len() / 2).min(60)..];
        let middle = |measure: fn(&Line) -> usize| {
            let mut values: Vec<usize> = lines.iter().map(measure).collect();
            values.sort_unstable();
            values[values.len() / 2]
        };
        let filled = middle(|line| line.filled);
        let width = lines.iter().map(|line| line.kinds.len()).max().unwrap_or(0);
        let typed = (0..width).filter_map(|column| {
            let full = || lines.iter().filter(|line| line.filled * 2 > filled);
            let count = |kind| full().filter(|line| line.kind(column) == kind).count();
            let (most, kind) = match (count(CellKind::Number), count(CellKind::Date)) {
                (numbers, dates) if dates > numbers => (dates, CellKind::Date),
                (numbers, _) => (numbers, CellKind::Number),
            };
            (most > 0 && most >= count(CellKind::Text)).then_some((column, kind))
        });
        Body {
            lines,
            typed: typed.collect(),
            filled,
            fields: middle(|line| line.texts.len()),
        }
    }

    /// How many of the typed columns hold their type in `line`, and how many something else.
    pub fn agreement(&self, line: &Line) -> (usize, usize) {
        let (mut same, mut other) = (0, 0);
        for &(column, kind) in &self.typed {
            match line.kind(column) {
                CellKind::Empty | CellKind::Missing => {}
                found if found == kind => same += 1,
                _ => other += 1,
            }
        }
        (same, other)
    }

    pub fn is_data(&self, line: &Line) -> bool {
        let (same, other) = self.agreement(line);
        same > 0 && other == 0 && !self.is_row_of_years(line)
    }

    /// As in `country,2022,2023`, over numbers that are not years.
    pub fn is_row_of_years(&self, line: &Line) -> bool {
        let is_year = |line: &Line, column| matches!(line.text(column).parse(), Ok(1800..=2100));
        self.typed.iter().all(|&(column, _)| {
            is_year(line, column) && !self.lines.iter().all(|line| is_year(line, column))
        })
    }

    /// As in `,0,1,2` or `store,1,2,3`, over values that are of another kind.
    pub fn is_numbered(&self, line: &Line) -> bool {
        let start = usize::from(line.kind(0) != CellKind::Number);
        let number = |line: &Line, column| line.text(column).parse::<i64>().ok();
        let columns = start..line.texts.len();
        let counts_from =
            |first| (columns.clone().zip(first..)).all(|(at, n)| number(line, at) == Some(n));
        let others = || {
            self.lines
                .iter()
                .filter(|other| other.number != line.number)
        };
        let is_unlike = |column| others().all(|other| number(other, column).is_none());
        let unlike = columns.clone().filter(|&column| is_unlike(column)).count();
        let counts_up = |other: &Line| {
            let next = |at: usize| number(other, at).and_then(|value| value.checked_add(1));
            (start + 1..line.texts.len()).all(|at| next(at - 1) == number(other, at))
        };
        let has_evidence = match columns.len() {
            _ if line.kind(0) == CellKind::Empty => !self.starts_empty(),
            0 | 1 => false,
            2 => unlike == 2,
            5.. if !others().any(counts_up) => true,
            _ => unlike > 0 || names_a_column(line.text(0)),
        };
        (counts_from(0) || counts_from(1)) && others().count() > 0 && has_evidence
    }

    /// Whether some later row has no first cell.
    pub fn starts_empty(&self) -> bool {
        let later = &self.lines[usize::from(self.lines.len() > 1)..];
        later
            .iter()
            .any(|line| line.kind(0) == CellKind::Empty && line.filled > 1)
    }

    pub fn is_comment(&self, line: &Line) -> bool {
        is_comment(line.texts[0].as_bytes())
            && (line.filled == 1 || line.texts.len() != self.fields)
    }

    /// Whether `line` names every column but the first, which is an index.
    fn is_index_header(&self, line: &Line) -> bool {
        line.kind(0) == CellKind::Empty && line.filled + 1 == self.fields && !self.starts_empty()
    }

    /// Whether `line` has too many cells to be a title.
    fn is_wide(&self, line: &Line) -> bool {
        line.filled * 2 > self.filled || self.is_index_header(line)
    }

    /// The first row of the table, header or not.
    pub fn first_row(&self, sample: &[Line]) -> usize {
        let is_candidate = |line: &Line| !self.is_comment(line) && self.is_wide(line);
        let mut best = sample.iter().position(is_candidate).unwrap_or(0);
        let is_row = |next: &Line| !next.follows_blank && !names_a_column(next.text(0));
        if self.is_index_header(&sample[best]) && sample.get(best + 1).is_some_and(is_row) {
            return best;
        }
        let (mut widest, mut has_seen_data) = (sample[best].filled, self.is_data(&sample[best]));
        let later = sample.iter().enumerate().skip(best + 1).take(60);
        for (index, line) in later.filter(|(_, line)| is_candidate(line)) {
            // Once a header has whole rows under it, no later row is a better one.
            let is_under_header = index == best + 1 && !self.is_data(&sample[best]);
            if is_under_header && self.is_data(line) && line.filled >= self.filled {
                break;
            }
            let (same, other) = self.agreement(line);
            let names_typed_columns =
                other > 0 && (same == 0 || other > same && line.follows_blank);
            let is_wider = line.filled > widest && line.filled >= self.filled;
            let is_better_header = match (names_typed_columns, line.follows_blank) {
                (true, true) => is_wider || (line.filled == widest && !has_seen_data),
                (true, false) => is_wider,
                (false, follows_blank) => {
                    let is_under_title = self.fields == 1 && index == 1;
                    (is_wider || is_under_title) && follows_blank && same == 0
                }
            };
            if (is_better_header || is_wider && self.is_row_of_years(line) && same > 0)
                && index + 1 < sample.len()
            {
                best = index;
            }
            widest = widest.max(line.filled);
            has_seen_data |= self.is_data(line);
        }
        best
    }

    /// Whether `line`, just below the header, says how its columns are measured, or merely rules it off.
    pub fn is_units_row(&self, line: &Line) -> bool {
        let texts = || {
            line.texts
                .iter()
                .map(String::as_str)
                .filter(|text| !text.is_empty())
        };
        // One letter alone could be a size or a grade, unless the row lacks its label too.
        let is_one_letter = line.filled == 1
            && self.typed.len() >= self.fields
            && texts().all(|text| matches!(text.as_bytes(), [b'A'..=b'z']));
        let has_unit =
            !is_one_letter && (self.typed.iter()).any(|&(column, _)| is_unit(line.text(column)));
        let is_dashes = line.filled < self.filled && texts().all(|text| text == "-");
        is_dashes
            || (line.filled >= self.filled && texts().all(is_rule))
            || (has_unit && texts().all(fits_units_row))
    }
}
