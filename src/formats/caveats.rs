//! What an import into the same table would not get back, because the format cannot mark it as data
//! or as text.

use super::FileFormat;
use super::csv::seems_rows;
use super::infer::date::is_iso;
use super::infer::labels::{fits_units_row, is_rule, is_total_label, is_unit, opens_a_note};
use super::infer::may_be_retyped;
use crate::rows::{Column, Value};
use crate::schema::Affinity;
use crate::text::counted;

/// The values of a column whose type does not say that they are text.
#[derive(Default)]
struct Seen {
    number: bool,
    text: bool,
    date: bool,
    blank: bool,
    retypable: bool,
}

impl Seen {
    fn observe(&mut self, value: Value<'_>) {
        match value {
            Value::Null => {}
            Value::Integer(_) | Value::Real(_) => self.number = true,
            Value::Blob(_) => self.text = true,
            Value::Text(text) if is_iso(text) => (self.text, self.date) = (true, true),
            Value::Text(_) => {
                let text = value.lossy();
                self.text = true;
                self.blank |= text.trim().is_empty();
                self.retypable = self.retypable || may_be_retyped(&text);
            }
        }
    }

    fn caveat(&self, affinity: Affinity) -> Option<&'static str> {
        let is_numeric = matches!(affinity, Affinity::Integer | Affinity::Real);
        if self.text && (self.number || is_numeric) {
            Some("has text where numbers are expected, which an import may refuse or change")
        } else {
            (self.retypable || self.date && self.blank).then_some(
                "has text that an import may read as a number, a date or NULL (--type COLUMN=text keeps it)",
            )
        }
    }
}

pub(super) struct Caveats {
    format: FileFormat,
    names: Vec<Vec<u8>>,
    watched: Vec<(usize, Affinity, Seen)>,
    rows: u64,
    blank_rows: u64,
    /// A row that looks like the header or its units.
    first_heading: Option<u64>,
    /// The last row that is not blank, if it looks like a total or a note.
    footer: Option<u64>,
    first_row_of_rows: Option<u64>,
}

impl Caveats {
    /// `None` for a format that has no reader.
    pub fn new(format: FileFormat, columns: &[Column]) -> Option<Caveats> {
        let watch = |(index, column): (usize, &Column)| {
            let affinity = Affinity::of(column.declared_type.as_deref().unwrap_or_default());
            let is_doubtful =
                affinity.is_numeric() || affinity == Affinity::None && format.is_delimited();
            is_doubtful.then(|| (index, affinity, Seen::default()))
        };
        (!matches!(format, FileFormat::Markdown | FileFormat::Html)).then(|| Caveats {
            format,
            names: columns.iter().map(|column| column.name.clone()).collect(),
            watched: columns.iter().enumerate().filter_map(watch).collect(),
            rows: 0,
            blank_rows: 0,
            first_heading: None,
            footer: None,
            first_row_of_rows: None,
        })
    }

    pub fn observe(&mut self, row: &[Value<'_>]) {
        self.rows += 1;
        for (index, _, seen) in &mut self.watched {
            seen.observe(row[*index]);
        }
        if self.format.is_grid() {
            self.observe_shape(row);
        }
    }

    fn observe_shape(&mut self, row: &[Value<'_>]) {
        let is_filled = |value: &&Value| match value {
            Value::Null => false,
            Value::Text([b'!'..=b'~', ..]) => true,
            Value::Text(_) | Value::Blob(_) => !value.lossy().trim().is_empty(),
            _ => true,
        };
        if self.format == FileFormat::Tsv
            && row.iter().any(|value| seems_rows(value.bytes(), row.len()))
        {
            self.first_row_of_rows.get_or_insert(self.rows);
        }
        let mut filled = row.iter().filter(is_filled);
        let Some(label) = filled.next().map(|value| value.bytes().trim_ascii()) else {
            self.blank_rows += u64::from(row.iter().all(|value| *value == Value::Null));
            return;
        };
        let is_wide = row.len() > 1;
        let is_footer = is_total_label(label) || filled.next().is_none() && opens_a_note(label);
        self.footer = (is_wide && is_footer).then_some(self.rows);
        let is_name = |(value, name): (&Value, &Vec<u8>)| value.bytes().trim_ascii() == &name[..];
        let is_units = || {
            let texts: Vec<_> = row
                .iter()
                .filter(is_filled)
                .map(|value| value.lossy())
                .collect();
            let texts = || texts.iter().map(|text| text.trim());
            texts().all(is_rule)
                || texts().all(fits_units_row) && texts().any(|text| text == "-" || is_unit(text))
        };
        if is_wide && row.iter().zip(&self.names).all(is_name) || self.rows == 1 && is_units() {
            self.first_heading.get_or_insert(self.rows);
        }
    }

    pub fn notes(&self) -> Vec<String> {
        let of_column = |(index, affinity, seen): &(usize, Affinity, Seen)| {
            let name = String::from_utf8_lossy(&self.names[*index]);
            seen.caveat(*affinity)
                .map(|caveat| format!("column \"{name}\" {caveat}"))
        };
        let of_rows = [
            (self.blank_rows > 0).then(|| {
                let rows = counted(self.blank_rows, "row");
                format!("{rows} of nothing but NULL, which an import takes for blank without --keep-rows")
            }),
            self.first_heading.map(|row| format!("row {row} looks like a header, so an import may need --keep-rows")),
            self.footer.map(|row| format!("row {row} looks like a total or a note, so an import may need --keep-rows")),
            self.first_row_of_rows.map(|row| format!("row {row} has text that looks like rows, so an import needs --quote '\"'")),
        ];
        let of_columns = self.watched.iter().map(of_column);
        of_columns.chain(of_rows).flatten().collect()
    }
}
