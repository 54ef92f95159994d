//! A workbook's values as cells.

use calamine::{DataRef, ExcelDateTime, Style};
use chrono::NaiveDate;

use crate::formats::infer::cells::cell_text;
use crate::formats::infer::date::{is_iso, timestamp_text};
use crate::formats::infer::number::MAX_EXACT_INTEGER;
use crate::rows::{Cell, RowBuffer};

pub(crate) const TEXT_FORMAT: &str = "@";
/// An export gives these two to the values that a workbook could not otherwise tell from an integer
/// and from a date.
pub(crate) const REAL_FORMAT: &str = "0.0##############";
pub(crate) const TIMESTAMP_FORMAT: &str = "yyyy-mm-dd hh:mm:ss;@";

/// What a cell's number format says about its value.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Shown {
    Plain,
    Text,
    Real,
    Timestamp,
    /// A format such as `00000` or `000-00-0000` fills a number up to this many digits.
    Padded(usize),
}

impl Shown {
    pub fn of(style: &Style) -> Shown {
        let code = (style.number_format.as_ref()).map_or("", |format| &format.format_code);
        match (code, code.matches('0').count()) {
            (TEXT_FORMAT, _) => Shown::Text,
            (REAL_FORMAT, _) => Shown::Real,
            (TIMESTAMP_FORMAT, _) => Shown::Timestamp,
            (_, zeros @ 2..=30) if code.chars().all(|c| "0-\\\" ".contains(c)) => {
                Shown::Padded(zeros)
            }
            _ => Shown::Plain,
        }
    }

    /// Text that must stay text becomes a blob, of which a sheet has none.
    pub fn apply(self, cell: Cell, rows: &mut RowBuffer) -> Cell {
        let text = |rows: &RowBuffer| cell_text(rows, cell).into_owned();
        match (self, cell) {
            (Shown::Text, _) if !text(rows).is_empty() => {
                let text = text(rows);
                Cell::Blob(rows.store(text.as_bytes()))
            }
            (Shown::Real, Cell::Integer(integer)) => Cell::Real(integer as f64),
            (Shown::Timestamp, Cell::Text(span))
                if span.range().len() == 10 && is_iso(&rows.bytes[span.range()]) =>
            {
                let midnight = text(rows) + " 00:00:00";
                rows.text(&midnight)
            }
            _ => cell,
        }
    }
}

/// A whole number with the zeros that are shown before it, if it has any.
pub(crate) fn padded(cell: Cell, shown: Shown) -> Option<String> {
    let (Cell::Integer(number @ 0..), Shown::Padded(width)) = (cell, shown) else {
        return None;
    };
    let digits = number.checked_ilog10().unwrap_or(0) as usize + 1;
    (digits < width).then(|| format!("{number:0width$}"))
}

pub(crate) fn cell_of(value: &DataRef, rows: &mut RowBuffer) -> Cell {
    match value {
        DataRef::Empty => Cell::Null,
        DataRef::Int(number) => Cell::Integer(*number),
        DataRef::Float(number)
            if number.fract() == 0.0 && number.abs() <= MAX_EXACT_INTEGER as f64 =>
        {
            Cell::Integer(*number as i64)
        }
        DataRef::Float(number) => Cell::Real(*number),
        DataRef::SharedString(text) => rows.text(text),
        DataRef::String(text) | DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => {
            rows.text(text)
        }
        DataRef::Bool(truth) => rows.text(if *truth { "true" } else { "false" }),
        DataRef::Error(error) => rows.text(&error.to_string()),
        DataRef::DateTime(moment) => {
            time_text(moment).map_or(Cell::Real(moment.as_f64()), |text| rows.text(&text))
        }
    }
}

fn time_text(moment: &ExcelDateTime) -> Option<String> {
    let days = Some(moment.as_f64()).filter(|days| (0.0..2_958_466.0).contains(days))?;
    if moment.is_duration() || days < 1.0 {
        let millis = (days * 86_400_000.0).round() as u64;
        let clock = format!(
            "{:02}:{:02}:{:02}",
            millis / 3_600_000,
            millis / 60_000 % 60,
            millis / 1000 % 60
        );
        return Some(if millis.is_multiple_of(1000) {
            clock
        } else {
            format!("{clock}.{:03}", millis % 1000)
        });
    }
    let (year, month, day, hour, minute, second, milli) = moment.to_ymd_hms_milli();
    let date = NaiveDate::from_ymd_opt(year.into(), month.into(), day.into())?;
    Some(timestamp_text(date.and_hms_milli_opt(
        hour.into(),
        minute.into(),
        second.into(),
        milli.into(),
    )?))
}
