//! Whether a row is a header.

use std::collections::HashSet;

use super::body::Body;
use super::labels::names_a_column;
use super::matching::loosely;
use super::sample::{CellKind, Line};
use crate::formats::notes::Notes;
use crate::schema::TargetColumn;

/// How many of the table's columns `line` names.
pub(crate) fn known_names(line: &Line, existing: &[TargetColumn]) -> usize {
    let key = |name: &str| {
        Some(loosely(name))
            .filter(|key| !key.is_empty())
            .unwrap_or(name.to_owned())
    };
    let names: HashSet<String> = line.texts.iter().map(|text| key(text)).collect();
    let is_named =
        |column: &&TargetColumn| names.contains(&key(&String::from_utf8_lossy(&column.name)));
    existing.iter().filter(is_named).count()
}

fn repeats_a_name(line: &Line) -> bool {
    let mut seen = HashSet::new();
    !line
        .texts
        .iter()
        .all(|text| text.is_empty() || seen.insert(text))
}

fn is_question(text: &str) -> bool {
    text.contains(' ') && text.ends_with('?')
}

/// Whether the header `lower` is incomplete without the row above it. Otherwise that row only
/// groups the columns.
pub(crate) fn needs_upper(upper: &Line, lower: &Line) -> bool {
    let is_needed = |(column, text): (usize, &String)| {
        !text.is_empty() && lower.text(column).is_empty() || is_question(text)
    };
    upper.filled > 1
        && !lower.follows_blank
        && (repeats_a_name(lower) || upper.texts.iter().enumerate().any(is_needed))
}

/// Whether `lower` is the second row of the header `upper`, as survey tools write them: answers
/// under questions, or questions under their codes.
pub(crate) fn continues(body: &Body, upper: &Line, lower: &Line) -> bool {
    let cells = || {
        lower
            .texts
            .iter()
            .enumerate()
            .filter(|(_, text)| !text.is_empty())
    };
    let fills_gaps =
        repeats_a_name(upper) || cells().any(|(column, _)| upper.text(column).is_empty());
    let lists_answers = lower.text(0).is_empty()
        && !body.starts_empty()
        && (fills_gaps && !body.typed.is_empty()
            || cells().any(|(_, text)| text.ends_with("Response")));
    let asks_questions = body.typed.iter().any(|&(column, _)| {
        let text = lower.text(column);
        is_question(text) || !text.is_empty() && loosely(text) == loosely(upper.text(column))
    });
    let has_value = |kind: &CellKind| matches!(kind, CellKind::Number | CellKind::Date);
    !lower.follows_blank
        && lower.texts != upper.texts
        && !lower.kinds.iter().any(has_value)
        && (lists_answers || asks_questions)
}

/// A name in the upper row also covers the unnamed columns to its right.
pub(crate) fn joined(upper: &Line, lower: &Line) -> Vec<String> {
    let mut group = "";
    let name = |column| {
        let (above, below) = (upper.text(column), lower.text(column));
        group = if above.is_empty() { group } else { above };
        match (group, below) {
            (_, "") => {
                group = "";
                above.to_owned()
            }
            _ if group.is_empty() || loosely(group) == loosely(below) => below.to_owned(),
            _ => format!("{group} {below}"),
        }
    };
    (0..upper.texts.len().max(lower.texts.len()))
        .map(name)
        .collect()
}

pub(crate) fn guess(body: &Body, top: &Line, notes: &mut Notes) -> bool {
    if body.is_data(top) && !body.is_numbered(top) {
        notes.at(
            top.number,
            "this row looks like data, so there is taken to be no header (--header makes it one)",
        );
        return false;
    }
    if top
        .kinds
        .iter()
        .any(|kind| matches!(kind, CellKind::Number | CellKind::Date))
    {
        notes.at(top.number, "this row was taken as the header, though it holds numbers or dates (--no-header loads it)");
    }
    true
}

/// When every column is text, nothing proves that `top` is a header. Returns whether it is so like
/// the rows `below` that the user should be told.
pub(crate) fn may_be_data(body: &Body, top: &Line, below: &[Line]) -> bool {
    let others = || below.iter().filter(|line| line.texts != top.texts);
    let values = |column| {
        others()
            .map(move |line| line.text(column))
            .filter(|text| !text.is_empty())
    };
    let is_a_value = |(column, name): (usize, &String)| {
        let is_code = name.contains(['@', ':']) || name.matches(char::is_numeric).count() > 1;
        let has_their_shape = || values(column).all(|value| shape(value) == shape(name));
        let recurs = || name.len() > 1 && values(column).any(|value| value == name);
        (is_code && values(column).count() > 0 && has_their_shape())
            || (!names_a_column(name) && recurs())
    };
    let is_a_proper_name = |(column, name): (usize, &String)| {
        let is_capital = |text: &str| text.starts_with(char::is_uppercase);
        is_capital(name)
            && !names_a_column(name)
            && values(column).count() > 1
            && values(column).all(is_capital)
    };
    let cells = || top.texts.iter().enumerate();
    let has_small_letters = top
        .texts
        .iter()
        .any(|name| name.contains(char::is_lowercase));
    body.typed.is_empty()
        && (cells().any(is_a_value) || has_small_letters && cells().all(is_a_proper_name))
}

/// `text` with each run of letters as `a`, and each of digits as `9`. Points and hyphens come and go
/// in addresses, so they are left out.
fn shape(text: &str) -> Vec<char> {
    let class = |c: char| match c {
        _ if c.is_alphabetic() => Some('a'),
        _ if c.is_numeric() => Some('9'),
        '.' | '-' | '_' => None,
        _ => Some(c),
    };
    let mut shape: Vec<char> = text.chars().filter_map(class).collect();
    shape.dedup();
    shape
}

/// Whether `line`, just below the header, names the columns once more.
pub(crate) fn may_be_second(body: &Body, line: &Line, next: &Line) -> bool {
    let names = |line: &Line| {
        line.texts
            .iter()
            .filter(|text| names_a_column(text))
            .count()
    };
    let years =
        || (body.typed.iter()).filter_map(|&(column, _)| line.text(column).parse::<u32>().ok());
    let are_neighbours = || {
        years()
            .zip(years().skip(1))
            .all(|(a, b)| a.abs_diff(b) <= 10)
    };
    match body.agreement(line) {
        (0, 2..) => true,
        (0, _) => names(line) > 1 && names(line) * 2 > line.filled && names(next) == 0,
        (2.., 0) => body.is_row_of_years(line) && are_neighbours(),
        _ => false,
    }
}
