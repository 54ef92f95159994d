//! Whether a row is a header.

use super::body::Body;
use super::labels::names_a_column;
use super::sample::{CellKind, Line};
use crate::formats::notes::Notes;

pub(crate) fn guess(body: &Body, top: &Line, notes: &mut Notes) -> bool {
    if body.is_data(top) {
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
