//! Finds the table in a grid of cells: what stands above it, its header, and a row of units.

use super::body::Body;
use super::header;
use super::sample::{Line, sample};
use crate::error::Failed;
use crate::formats::notes::Notes;
use crate::formats::reader::RowSource;
use crate::formats::{AutoOptions, FileFormat};
use crate::schema::TargetColumn;
use crate::text::counted;

#[derive(Clone, Debug, Default)]
pub(crate) struct Layout {
    /// A column with no name has an empty one. A file without a header has none.
    pub names: Vec<String>,
    pub header_source: std::ops::Range<u64>,
    /// The header's line, if it was guessed and could as well be data.
    pub doubtful_header: Option<u64>,
    pub first_data_line: u64,
    /// The fields that a row may have.
    pub width: usize,
    /// Spaces follow the first row's separators, so those in other rows are padding too.
    pub is_padded: bool,
    /// The first row has every field in quotes, so quotes say nothing about a value.
    pub is_all_quoted: bool,
}

pub(crate) fn find(
    source: &dyn RowSource,
    format: FileFormat,
    options: &AutoOptions,
    existing: &[TargetColumn],
    notes: &mut Notes,
) -> Result<Layout, Failed> {
    let sample = sample(source, format, options)?;
    if sample.is_empty() {
        return Err(notes.refusal("empty file"));
    }
    let body = Body::of(&sample);
    let is_settled =
        header::known_names(&sample[0], existing) == sample[0].texts.len().max(body.fields);
    let mut first = match options.has_header {
        _ if options.skip.is_some() || options.exact || is_settled => 0,
        Some(false) => sample
            .iter()
            .position(|line| !body.is_comment(line))
            .unwrap_or(0),
        _ => body.first_row(&sample),
    };
    let top = &sample[first];
    let is_known = header::known_names(top, existing) * 2 > top.filled;
    let has_header = options.has_header.unwrap_or_else(|| {
        !options.skips_header && (is_known || options.exact || header::guess(&body, top, notes))
    });
    let mut last = first;
    if !has_header {
        let is_row = |line: &Line| body.is_data(line) && line.texts.len() >= body.fields;
        first = sample[..first].iter().position(is_row).unwrap_or(first);
    } else if first > 0 && header::needs_upper(&sample[first - 1], top) {
        first -= 1;
    } else if let Some(lower) = sample
        .get(first + 1)
        .filter(|_| !is_settled && !options.keep_rows)
    {
        last += usize::from(header::continues(&body, top, lower));
    }
    if first > 0 {
        let (rows, text) = (counted(first as u64, "row"), sample[0].excerpt());
        let note = format!(
            "left out {rows} above the table, from {text} on (--skip N starts after line N)"
        );
        notes.at(sample[0].number, note);
    }
    let (top, below) = (&sample[first], &sample[last + 1..]);
    let layout = Layout {
        first_data_line: top.number,
        width: body.fields.max(top.texts.len()),
        is_padded: top.is_padded,
        is_all_quoted: top.is_all_quoted,
        ..Layout::default()
    };
    if !has_header {
        return Ok(layout);
    }
    let mut names = top.texts.clone();
    if last > first {
        notes.at(
            top.number,
            "joined this row and the next into one header (--skip N starts after line N)",
        );
        names = header::joined(top, &sample[last]);
    }
    let is_guess = options.has_header.is_none() && !options.exact;
    let units = (!options.keep_rows).then(|| units_row(&body, top, below, notes));
    Ok(Layout {
        width: names.len(),
        names,
        header_source: top.source.start..sample[last].source.end,
        doubtful_header: (is_guess && header::may_be_data(&body, top, below)).then_some(top.number),
        first_data_line: units.flatten().unwrap_or(&sample[last]).number + 1,
        ..layout
    })
}

/// The row of units just below the header, if there is one. A second header there is only reported.
fn units_row<'a>(
    body: &Body,
    top: &Line,
    below: &'a [Line],
    notes: &mut Notes,
) -> Option<&'a Line> {
    let [second, third, ..] = below else {
        return None;
    };
    let text = second.excerpt();
    if body.is_units_row(second) {
        let note =
            format!("left out what looks like a row of units, {text} (--keep-rows loads it)");
        notes.at(second.number, note);
        return Some(second);
    }
    if second.texts != top.texts && header::may_be_second(body, second, third) {
        let note = format!(
            "{text} may be a second header, but was loaded as data (--skip N starts after line N)"
        );
        notes.at(second.number, note);
    }
    None
}
