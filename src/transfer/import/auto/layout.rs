//! Finds the table in a grid of cells: what stands above it, its header, and a row of units.

use super::date::{self, DayOrder};
use super::formats::{Source, Stop};
use super::notes::{Excerpt, Notes};
use super::options::AutoOptions;
use super::profile::is_missing_marker;
use super::sieve::{Tidier, cell_text, is_comment};
use crate::db::load::{Cell, Rows};
use crate::error::Failed;
use crate::render::fit::counted;
use crate::transfer::import::number::{self, DecimalMark};

const SAMPLE_ROWS: usize = 300;
const SAMPLE_BYTES: usize = 4 << 20;

#[derive(Clone, Debug, Default)]
pub(super) struct Layout {
    /// Empty where the header has no name, and altogether for a file without a header.
    pub(super) names: Vec<String>,
    pub(super) header_source: std::ops::Range<u64>,
    pub(super) first_data_line: u64,
    /// The fields that a row may have.
    pub(super) width: usize,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Look {
    Empty,
    Missing,
    Number,
    Date,
    Text,
}

impl Look {
    fn of(text: &str) -> Look {
        let is_number =
            |mark| number::parse(text, mark).is_some_and(|number| !number.has_measure_unit());
        match text {
            "" => Look::Empty,
            _ if is_missing_marker(text) => Look::Missing,
            _ if is_number(DecimalMark::Point) || is_number(DecimalMark::Comma) => Look::Number,
            _ if [DayOrder::DayFirst, DayOrder::MonthFirst]
                .iter()
                .any(|&order| date::parse(text, order).is_some()) =>
            {
                Look::Date
            }
            _ => Look::Text,
        }
    }
}

/// A row of the sample that is not blank.
struct Line {
    number: u64,
    source: std::ops::Range<u64>,
    texts: Vec<String>,
    looks: Vec<Look>,
    filled: usize,
    follows_blank: bool,
}

impl Line {
    fn look(&self, column: usize) -> Look {
        self.looks.get(column).copied().unwrap_or(Look::Empty)
    }

    fn excerpt(&self) -> String {
        let texts: Vec<&str> = self
            .texts
            .iter()
            .map(String::as_str)
            .filter(|text| !text.is_empty())
            .collect();
        Excerpt(&texts.join(", ")).to_string()
    }
}

fn sample(source: &dyn Source, options: &AutoOptions) -> Result<Vec<Line>, Failed> {
    let (mut lines, mut bytes, mut follows_blank) = (Vec::new(), 0, false);
    let mut tidier = Tidier::new(options, true);
    source.scan(|rows: &mut Rows| {
        tidier.tidy(rows);
        bytes += rows.bytes.len() + size_of_val(&rows.cells[..]);
        for row in rows.rows.iter().take(100 * SAMPLE_ROWS) {
            let texts: Vec<String> = rows
                .cells_of(row)
                .iter()
                .map(|&cell| cell_text(rows, cell).into_owned())
                .collect();
            let filled = rows
                .cells_of(row)
                .iter()
                .filter(|&&cell| cell != Cell::Null)
                .count();
            if filled > 0 {
                let looks = texts.iter().map(|text| Look::of(text.trim())).collect();
                lines.push(Line {
                    number: row.line,
                    source: row.source.clone(),
                    texts,
                    looks,
                    filled,
                    follows_blank,
                });
            }
            follows_blank = filled == 0;
            if lines.len() == SAMPLE_ROWS {
                return Err(Stop::Enough);
            }
        }
        if bytes > SAMPLE_BYTES && lines.len() > 2 {
            Err(Stop::Enough)
        } else {
            Ok(())
        }
    })?;
    Ok(lines)
}

/// What the later rows of the sample, which are surely data, have in common.
struct Body<'a> {
    lines: &'a [Line],
    /// The columns that mostly hold numbers or dates.
    typed: Vec<(usize, Look)>,
    filled: usize,
    fields: usize,
}

impl<'a> Body<'a> {
    fn of(sample: &'a [Line]) -> Self {
        let lines = &sample[(sample.len() / 2).min(60)..];
        let middle = |measure: fn(&Line) -> usize| {
            let mut values: Vec<usize> = lines.iter().map(measure).collect();
            values.sort_unstable();
            values[values.len() / 2]
        };
        let filled = middle(|line| line.filled);
        let typed = (0..lines.iter().map(|line| line.looks.len()).max().unwrap_or(0)).filter_map(
            |column| {
                let count = |look| {
                    lines
                        .iter()
                        .filter(|line| line.filled * 2 > filled && line.look(column) == look)
                        .count()
                };
                let (numbers, dates, texts) =
                    (count(Look::Number), count(Look::Date), count(Look::Text));
                let (most, look) = if dates > numbers {
                    (dates, Look::Date)
                } else {
                    (numbers, Look::Number)
                };
                (most > 0 && most >= texts).then_some((column, look))
            },
        );
        Body {
            lines,
            typed: typed.collect(),
            filled,
            fields: middle(|line| line.texts.len()),
        }
    }

    /// How many of the typed columns hold their type in `line`, and how many something else.
    fn agreement(&self, line: &Line) -> (usize, usize) {
        let looks = self
            .typed
            .iter()
            .map(|&(column, look)| (line.look(column), look));
        let present = looks.filter(|(found, _)| !matches!(found, Look::Empty | Look::Missing));
        present.fold((0, 0), |(same, other), (found, look)| {
            if found == look {
                (same + 1, other)
            } else {
                (same, other + 1)
            }
        })
    }

    fn is_data(&self, line: &Line) -> bool {
        let (same, other) = self.agreement(line);
        same > 0 && other == 0 && !self.is_row_of_years(line)
    }

    /// As in `country,2022,2023`, over numbers that are not years.
    fn is_row_of_years(&self, line: &Line) -> bool {
        let is_year = |line: &Line, column: usize| {
            line.texts
                .get(column)
                .is_some_and(|text| matches!(text.parse(), Ok(1800..=2100)))
        };
        self.typed.iter().all(|&(column, _)| {
            is_year(line, column) && !self.lines.iter().all(|line| is_year(line, column))
        })
    }

    fn is_comment(&self, line: &Line) -> bool {
        is_comment(line.texts[0].as_bytes())
            && (line.filled == 1 || line.texts.len() != self.fields)
    }

    /// Whether `line` has too many cells to be a title. An index column often has no name.
    fn is_wide(&self, line: &Line) -> bool {
        let lacks_only_first = line.look(0) == Look::Empty
            && line.filled + 1 == self.filled
            && self.lines[0].look(0) != Look::Empty;
        line.filled * 2 > self.filled || lacks_only_first
    }

    /// The first row of the table, header or not.
    fn first_row(&self, sample: &[Line]) -> usize {
        let is_candidate = |line: &Line| !self.is_comment(line) && self.is_wide(line);
        let mut best = sample.iter().position(is_candidate).unwrap_or(0);
        let (mut widest, mut has_seen_data) = (sample[best].filled, self.is_data(&sample[best]));
        for (index, line) in sample
            .iter()
            .enumerate()
            .skip(best + 1)
            .take(60)
            .filter(|(_, line)| is_candidate(line))
        {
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
    fn is_units_row(&self, line: &Line) -> bool {
        let is_rule =
            |text: &String| text.len() != 1 && text.bytes().all(|byte| b"-=:+".contains(&byte));
        let is_typed = |column: usize| self.typed.iter().any(|&(typed, _)| typed == column);
        let is_unit =
            |(column, text): (usize, &String)| match (line.looks[column], is_typed(column)) {
                (Look::Empty, _) => true,
                (Look::Missing, _) => text == "-",
                (Look::Text, true) => {
                    text.chars().count() <= 16
                        && !text.contains(|c: char| c.is_ascii_digit() && c != '2' && c != '3')
                }
                (Look::Text, false) => {
                    text.starts_with(['(', '['])
                        || ["unit", "units"].contains(&text.to_lowercase().as_str())
                }
                _ => false,
            };
        line.texts.iter().all(is_rule)
            || (!self.typed.is_empty() && line.texts.iter().enumerate().all(is_unit))
    }
}

pub(super) fn find(
    source: &dyn Source,
    options: &AutoOptions,
    notes: &mut Notes,
) -> Result<Layout, Failed> {
    let sample = sample(source, options)?;
    if sample.is_empty() {
        return Err(notes.refusal("empty file"));
    }
    let body = Body::of(&sample);
    let first = match (options.skip, options.has_header) {
        (Some(_), _) => 0,
        (None, Some(false)) => sample
            .iter()
            .position(|line| !body.is_comment(line))
            .unwrap_or(0),
        (None, _) => body.first_row(&sample),
    };
    let top = &sample[first];
    if first > 0 {
        let (rows, text) = (counted(first as u64, "row"), sample[0].excerpt());
        notes.at(
            sample[0].number,
            format_args!(
                "left out {rows} above the table, from {text} on (--skip N starts after line N)"
            ),
        );
    }
    if !options
        .has_header
        .unwrap_or_else(|| !options.skips_header && guess_header(&body, top, notes))
    {
        return Ok(Layout {
            first_data_line: top.number,
            width: body.fields.max(top.texts.len()),
            ..Layout::default()
        });
    }
    let mut names = top.texts.clone();
    // A name that is merged over two rows stands in the upper one.
    if let Some(above) = sample[..first]
        .last()
        .filter(|above| above.filled > 1 && !top.follows_blank)
    {
        names
            .iter_mut()
            .zip(&above.texts)
            .filter(|(name, _)| name.is_empty())
            .for_each(|(name, upper)| name.clone_from(upper));
    }
    let mut first_data_line = top.number + 1;
    if let [units, _, ..] = &sample[first + 1..]
        && !options.keep_rows
        && body.is_units_row(units)
    {
        notes.at(
            units.number,
            format_args!(
                "left out what looks like a row of units, {} (--keep-rows loads it)",
                units.excerpt()
            ),
        );
        first_data_line = units.number + 1;
    }
    Ok(Layout {
        width: names.len(),
        names,
        header_source: top.source.clone(),
        first_data_line,
    })
}

fn guess_header(body: &Body, top: &Line, notes: &mut Notes) -> bool {
    if body.is_data(top) {
        notes.at(
            top.number,
            "this row looks like data, so there is taken to be no header (--header makes it one)",
        );
        return false;
    }
    if top
        .looks
        .iter()
        .any(|look| matches!(look, Look::Number | Look::Date))
    {
        notes.at(top.number, "this row was taken as the header, though it holds numbers or dates (--no-header loads it)");
    }
    true
}
