//! Works out the line end and the column separator of a text from a sample of it.

use std::collections::BTreeMap;

use super::dialect::Dialect;
use super::parser::{MAX_FIELDS, Reader};
use crate::formats::infer::labels::names_a_column;
use crate::formats::infer::number;
use crate::rows::{Cell, RowBuffer, Value};

/// Text hardly ever holds it, so it also serves to split nothing.
pub(super) const UNIT_SEPARATOR: u8 = 0x1f;
pub(super) const CANDIDATES: [u8; 5] = [b',', b';', b'\t', b'|', UNIT_SEPARATOR];

pub(crate) fn line_end_of(sample: &[u8]) -> u8 {
    let count = |byte| memchr::memchr_iter(byte, sample).count();
    let (feeds, returns) = (count(b'\n'), count(b'\r'));
    match feeds {
        0 if count(0x1e) > 0 => 0x1e,
        _ if returns > 2 * feeds + 1 || (feeds == 0 && returns > 0) => b'\r',
        _ => b'\n',
    }
}

pub(crate) struct Choice {
    pub separator: u8,
    /// Another that splits the sample as evenly.
    pub rival: Option<u8>,
}

/// The separator that best splits `sample`, if any does. `dialect` holds the one to expect.
pub(crate) fn choose(sample: &[u8], dialect: Dialect) -> Option<Choice> {
    let candidates = CANDIDATES
        .into_iter()
        .filter(|separator| sample.contains(separator));
    let mut fits: Vec<Fit> = candidates
        .filter_map(|column| Fit::of(sample, Dialect { column, ..dialect }))
        .collect();
    let score = |fit: &Fit| {
        fit.score()
            + if fit.separator == dialect.column {
                0.01
            } else {
                0.0
            }
    };
    // A separator that leaves the header whole is no rival to one that splits every row alike.
    if fits.iter().any(|fit| fit.is_perfect) {
        fits.retain(|fit| fit.splits_first);
    }
    fits.sort_by(|a, b| score(b).total_cmp(&score(a)));
    let best = fits.first()?;
    let rival = fits
        .get(1)
        .filter(|other| other.evenness >= best.evenness && other.has_header >= best.has_header);
    Some(Choice {
        separator: best.separator,
        rival: rival.map(|other| other.separator),
    })
}

/// Whether a line that is not quoted has something that could be a separator.
pub(crate) fn splits_a_line(sample: &[u8]) -> bool {
    let mut lines = sample.split(|&byte| byte == b'\n');
    lines.any(|line| !line.contains(&b'"') && line.iter().any(|byte| CANDIDATES.contains(byte)))
}

/// How well one separator splits the sample.
struct Fit {
    separator: u8,
    /// The share of rows that have the commonest number of fields.
    evenness: f64,
    /// The share of rows in which no other separator is left over.
    purity: f64,
    has_header: bool,
    /// It splits every row alike, from the first on.
    is_perfect: bool,
    splits_first: bool,
}

impl Fit {
    fn of(sample: &[u8], dialect: Dialect) -> Option<Fit> {
        let mut reader = Reader::new(sample, dialect, 1, usize::MAX);
        let mut rows = RowBuffer::default();
        let mut flawed = 0;
        while rows.len() < 500
            && let Ok(Some(info)) = reader.read_row(&mut rows, MAX_FIELDS)
        {
            rows.end_row(info.line, 0..0);
            flawed += usize::from(reader.quote_errors.drain(..).count() > 0);
        }
        let text = |cell: &Cell| match rows.value(*cell) {
            Value::Text(text) => text.trim_ascii(),
            _ => &[],
        };
        let is_content = |cells: &&[Cell]| {
            cells.len() > 1
                || cells
                    .first()
                    .is_some_and(|cell| !matches!(text(cell), [] | [b'#', ..]))
        };
        let table: Vec<&[Cell]> = rows
            .rows
            .iter()
            .map(|row| rows.cells_of(row))
            .filter(is_content)
            .collect();
        let mut widths = BTreeMap::<usize, usize>::new();
        table
            .iter()
            .filter(|cells| cells.len() > 1)
            .for_each(|cells| *widths.entry(cells.len()).or_default() += 1);
        let (width, count) = widths.into_iter().max_by_key(|&(_, count)| count)?;
        let is_pure = |cells: &[Cell]| !cells.iter().any(|cell| holds_separator(text(cell)));
        let first = table.iter().position(|cells| cells.len() == width)?;
        let (first_full, below) = (table[first], &table[first + 1..]);
        let has_header = is_pure(first_full)
            && first_full
                .iter()
                .all(|cell| number::plain(text(cell)).is_none());
        let share = |count: usize| count as f64 / table.len() as f64;
        // Under a line that it does not split, a header must show that line to be a title.
        let has_digit = |cell: &Cell| text(cell).iter().any(u8::is_ascii_digit);
        let has_numbers = |at: usize| {
            below
                .iter()
                .filter(|cells| cells.len() == width && has_digit(&cells[at]))
                .count()
                * 2
                > below.len()
        };
        let is_name = |cell: &&Cell| names_a_column(&String::from_utf8_lossy(text(cell)));
        let follows_gap = (rows.rows.iter().map(|row| rows.cells_of(row)))
            .take_while(|cells| cells.len() != width)
            .last()
            .is_some_and(|cells| !is_content(&cells));
        let has_long_title = text(&table[0][0]).contains(&b' ');
        let names = first_full.iter().filter(is_name).count();
        // Lists within a value are of uneven length, or have bars or spaces between their items.
        let is_no_list = dialect.column != b'|'
            && width > 2
            && count == below.len() + 1
            && !rows.value(first_full[1]).bytes().starts_with(b" ");
        let is_plausible = table[0].len() > 1
            || (0..width).any(|at| {
                has_numbers(at) && (!has_digit(&first_full[at]) || has_long_title && width > 2)
            })
            || names * 2 > width
            || is_no_list && has_header && (has_long_title || names > 0)
            || follows_gap && (has_header || width > 2) && share(count) >= 0.5;
        is_plausible.then(|| Fit {
            separator: dialect.column,
            evenness: share(count.saturating_sub(flawed / 2)),
            purity: share(table.iter().filter(|cells| is_pure(cells)).count()),
            has_header,
            splits_first: table[0].len() > 1,
            is_perfect: count == table.len() && flawed == 0,
        })
    }

    fn score(&self) -> f64 {
        self.evenness + self.purity / 4.0 + if self.has_header { 0.3 } else { 0.0 }
    }
}

/// Whether a field holds what looks like a separator. Commas in numbers and in prose do not.
fn holds_separator(field: &[u8]) -> bool {
    field.windows(3).any(|bytes| match *bytes {
        [b'0'..=b'9', b',', b'0'..=b'9'] | [_, b',', b' '] => false,
        [_, byte, _] => CANDIDATES.contains(&byte),
        _ => false,
    })
}
