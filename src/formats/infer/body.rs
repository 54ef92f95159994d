//! Finds where a table starts, by comparing a sample's first rows with its later ones.

use super::labels::is_comment;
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

    pub fn is_comment(&self, line: &Line) -> bool {
        is_comment(line.texts[0].as_bytes())
            && (line.filled == 1 || line.texts.len() != self.fields)
    }

    /// Whether `line` has too many cells to be a title. An index column often has no name.
    fn is_wide(&self, line: &Line) -> bool {
        let lacks_only_first = line.kind(0) == CellKind::Empty
            && line.filled + 1 == self.filled
            && self.lines[0].kind(0) != CellKind::Empty;
        line.filled * 2 > self.filled || lacks_only_first
    }

    /// The first row of the table, header or not.
    pub fn first_row(&self, sample: &[Line]) -> usize {
        let is_candidate = |line: &Line| !self.is_comment(line) && self.is_wide(line);
        let mut best = sample.iter().position(is_candidate).unwrap_or(0);
        let (mut widest, mut has_seen_data) = (sample[best].filled, self.is_data(&sample[best]));
        let later = sample.iter().enumerate().skip(best + 1).take(60);
        for (index, line) in later.filter(|(_, line)| is_candidate(line)) {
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
        let is_rule =
            |text: &String| text.len() != 1 && text.bytes().all(|byte| b"-=:+".contains(&byte));
        let is_typed = |column: usize| self.typed.iter().any(|&(typed, _)| typed == column);
        let is_unit =
            |(column, text): (usize, &String)| match (line.kinds[column], is_typed(column)) {
                (CellKind::Empty, _) => true,
                (CellKind::Missing, _) => text == "-",
                (CellKind::Text, true) => {
                    text.chars().count() <= 16
                        && !text.contains(|c: char| c.is_ascii_digit() && c != '2' && c != '3')
                }
                (CellKind::Text, false) => {
                    text.starts_with(['(', '['])
                        || ["unit", "units"].contains(&text.to_lowercase().as_str())
                }
                _ => false,
            };
        line.texts.iter().all(is_rule)
            || (!self.typed.is_empty() && line.texts.iter().enumerate().all(is_unit))
    }
}
