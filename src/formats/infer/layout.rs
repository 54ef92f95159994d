//! Finds the table in a grid of cells: what stands above it, its header, and a row of units.

use super::body::Body;
use super::header;
use super::sample::{Line, sample};
use crate::error::Failed;
use crate::formats::AutoOptions;
use crate::formats::notes::Notes;
use crate::formats::reader::RowSource;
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
}

pub(crate) fn find(
    source: &dyn RowSource,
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
        .unwrap_or_else(|| !options.skips_header && header::guess(&body, top, notes))
    {
        return Ok(Layout {
            first_data_line: top.number,
            width: body.fields.max(top.texts.len()),
            ..Layout::default()
        });
    }
    let (names, below) = (names_in(top, &sample[..first]), &sample[first + 1..]);
    let is_doubtful = options.has_header.is_none() && header::may_be_data(&body, top, below);
    let units = (!options.keep_rows).then(|| units_row(&body, top, below, notes));
    Ok(Layout {
        width: names.len(),
        names,
        header_source: top.source.clone(),
        doubtful_header: is_doubtful.then_some(top.number),
        first_data_line: units.flatten().unwrap_or(top).number + 1,
    })
}

/// A name that is merged over two rows stands in the upper one.
fn names_in(header: &Line, above: &[Line]) -> Vec<String> {
    let upper = (above.last()).filter(|upper| upper.filled > 1 && !header.follows_blank);
    let name = |column| match (header.text(column), upper) {
        ("", Some(upper)) => upper.text(column).to_owned(),
        (name, _) => name.to_owned(),
    };
    (0..header.texts.len()).map(name).collect()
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
