//! Works out the line end and the column separator of a text from a sample of it.

use std::collections::BTreeMap;

use super::dialect::Dialect;
use super::parser::{MAX_FIELDS, Reader};
use crate::formats::infer::number;
use crate::formats::infer::number::DecimalMark;
use crate::rows::{Cell, RowBuffer, Value};

const CANDIDATES: [u8; 5] = [b',', b';', b'\t', b'|', 0x1f];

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

/// Whether `sample` is one column of numbers with commas in them, under a name without one.
pub(crate) fn is_column_of_numbers(sample: &[u8]) -> bool {
    let text = String::from_utf8_lossy(sample);
    let mut lines = text
        .split(['\r', '\n'])
        .map(str::trim)
        .filter(|line| !line.is_empty())
        .take(200);
    let is_number = |line| {
        [DecimalMark::Comma, DecimalMark::Point]
            .iter()
            .any(|&mark| number::parse(line, mark).is_some())
    };
    lines.next().is_some_and(|name| !name.contains(',')) && lines.all(is_number)
}

/// How well one separator splits the sample.
struct Fit {
    separator: u8,
    /// The share of rows that have the commonest number of fields.
    evenness: f64,
    /// The share of rows in which no other separator is left over.
    purity: f64,
    has_header: bool,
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
        let first_full = table.iter().find(|cells| cells.len() == width)?;
        let has_header = is_pure(first_full)
            && first_full
                .iter()
                .all(|cell| number::plain(text(cell)).is_none());
        let share = |count: usize| count as f64 / table.len() as f64;
        let is_plausible = share(count) > 0.5 || table[0].len() > 1 || (has_header && count > 1);
        is_plausible.then(|| Fit {
            separator: dialect.column,
            evenness: share(count.saturating_sub(flawed / 2)),
            purity: share(table.iter().filter(|cells| is_pure(cells)).count()),
            has_header,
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
