//! Writes workbooks. Every text is written as a string, so none becomes a formula.

use std::sync::Arc;

use rust_xlsxwriter::{Format, FormatAlign, Workbook, Worksheet, XlsxError};

use super::values::{REAL_FORMAT, TEXT_FORMAT, TIMESTAMP_FORMAT};
use crate::error::{Failed, FailureKind};
use crate::formats::ExportOptions;
use crate::formats::collected::{Collected, HeldColumn, HeldTable, MICROS_PER_DAY, Meaning, Typed};
use crate::formats::contain::contain_panic;
use crate::formats::export::Produce;
use crate::formats::infer::may_be_retyped;
use crate::formats::output::ExportOutput;
use crate::guard::{DiskReservation, Guard};
use crate::rows::{Spool, Value};
use crate::schema::Affinity;

pub(super) const SHEET_ROWS: u32 = 1 << 20;
const MOST_NAME_CHARACTERS: usize = 31;
/// A spreadsheet's number for 1970-01-01.
const EPOCH_DAY: f64 = 25_569.0;

pub(crate) fn write(
    guard: &Arc<Guard>,
    options: &ExportOptions,
    out: &mut ExportOutput,
    notes: &mut Vec<String>,
    produce: impl Produce,
) -> Result<(), Failed> {
    let Collected { spool, mut tables } = Collected::from(guard, produce)?;
    let mut sheets = Sheets {
        book: Workbook::new(),
        formats: Formats::new(),
        first_row: u32::from(!options.omits_header),
        names: Vec::new(),
        spilled: guard.disk_budget().map(DiskReservation::new),
    };
    if let Some(root) = guard.root() {
        attempt(|| sheets.book.set_tempdir(root.path()).map(drop))?;
    }
    for (index, table) in tables.iter_mut().enumerate() {
        for column in &mut table.columns {
            column.meaning = column.meaning.filter(|_| column.fits_a_sheet);
            notes.extend(column.meaning.and_then(|_| column.respelling_note()));
        }
        sheets.add_table(guard, &spool, table, options.sheets.get(index), notes)?;
    }
    attempt(|| sheets.book.save_to_writer(&mut *out)).map_err(|failed| out.cause_of(failed))
}

/// The library panics when its temporary file cannot be written.
fn attempt<T>(work: impl FnOnce() -> Result<T, XlsxError>) -> Result<T, Failed> {
    let outcome = contain_panic(work).and_then(|result| result.map_err(|error| error.to_string()));
    outcome.map_err(|cause| {
        Failed::new(
            FailureKind::Io,
            format!("cannot write the workbook: {cause}"),
        )
    })
}

struct Sheets {
    book: Workbook,
    formats: Formats,
    /// Where the rows of each sheet start.
    first_row: u32,
    /// Of the sheets so far, in lower case.
    names: Vec<String>,
    /// The XML that the library keeps in temporary files of its own.
    spilled: Option<DiskReservation>,
}

/// At least the length of a cell's XML, with its share of the row's.
fn xml_length(value: &Value<'_>) -> u64 {
    let escaped = |&byte: &u8| match byte {
        b'<' | b'>' | b'&' | b'_' | ..b' ' => 7,
        0x80.. => 3,
        _ => 1,
    };
    90 + value.bytes().iter().map(escaped).sum::<u64>()
}

impl Sheets {
    fn add_table(
        &mut self,
        guard: &Guard,
        spool: &Spool,
        table: &HeldTable,
        name: Option<&String>,
        notes: &mut Vec<String>,
    ) -> Result<(), Failed> {
        let given = attempt(|| self.add_sheet(table, name))?;
        if let Some(name) = name.filter(|name| **name != given) {
            notes.push(format!("the sheet for \"{name}\" is called \"{given}\""));
        }
        let (mut reader, mut row, mut count) = (spool.read(table.rows.clone()), self.first_row, 1);
        for number in 1..=table.rows.end - table.rows.start {
            guard.check()?;
            let values: Vec<Value> = reader.next_row()?.unwrap_or_default().collect();
            if let Some(spilled) = &mut self.spilled {
                spilled.grow(values.iter().map(xml_length).sum())?;
            }
            if row == SHEET_ROWS {
                attempt(|| self.add_sheet(table, name))?;
                (row, count) = (self.first_row, count + 1);
            }
            if let Some(column) = attempt(|| self.add_row(table, row, &values))? {
                let message = format!(
                    "row {number}, column \"{column}\": too long for a workbook, whose cells hold 32767 characters"
                );
                return Err(Failed::new(FailureKind::Input, message));
            }
            row += 1;
        }
        if count > 1 {
            let most = SHEET_ROWS - self.first_row;
            notes.push(format!(
                "a sheet holds {most} rows, so they were spread over {count} sheets"
            ));
            self.book.use_zip_large_file(true);
        }
        Ok(())
    }

    /// A name that a sheet may have, and that no other has.
    fn free_name(&self, wanted: &str) -> String {
        let allowed = wanted
            .trim_matches('\'')
            .replace(|c: char| "[]:*?/\\".contains(c) || c.is_control(), "_");
        let numbered = |number: usize| {
            let suffix = if number > 1 {
                format!(" {number}")
            } else {
                String::new()
            };
            let start: String = allowed
                .chars()
                .take(MOST_NAME_CHARACTERS - suffix.len())
                .collect();
            format!("{}{suffix}", start.trim_end_matches('\''))
        };
        let is_free =
            |name: &String| !name.is_empty() && !self.names.contains(&name.to_lowercase());
        (1..).map(numbered).find(is_free).unwrap_or_default()
    }

    /// Returns the sheet's name.
    fn add_sheet(&mut self, table: &HeldTable, name: Option<&String>) -> Result<String, XlsxError> {
        let name = name.map_or_else(
            || format!("Sheet{}", self.names.len() + 1),
            |name| self.free_name(name),
        );
        self.names.push(name.to_lowercase());
        let sheet = self
            .book
            .add_worksheet_with_constant_memory()?
            .set_name(&name)?;
        let bold = Format::new().set_bold();
        for (column, at) in table.columns.iter().zip(0..) {
            // A time that does not fit its column shows as ####.
            let least = if column.meaning == Some(Meaning::Timestamp) {
                20
            } else {
                12
            };
            sheet.set_column_width(
                at,
                (column.name.chars().count() + 2).clamp(least, 40) as f64,
            )?;
            if self.first_row > 0 {
                sheet.write_string_with_format(0, at, &column.name, &bold)?;
            }
        }
        sheet.set_freeze_panes(self.first_row, 0)?;
        Ok(name)
    }

    /// Returns the column of a text that is too long for a cell, if there is one.
    fn add_row<'a>(
        &mut self,
        table: &'a HeldTable,
        row: u32,
        values: &[Value<'_>],
    ) -> Result<Option<&'a str>, XlsxError> {
        let sheet = self.book.worksheet_from_index(self.names.len() - 1)?;
        if values.iter().all(|value| *value == Value::Null) {
            sheet.write_blank(row, 0, &self.formats.blank)?;
        }
        for ((&value, column), at) in values.iter().zip(&table.columns).zip(0..) {
            match self.formats.write_cell(sheet, (row, at), column, value) {
                Err(XlsxError::MaxStringLengthExceeded) => return Ok(Some(&column.name)),
                other => other?,
            }
        }
        Ok(None)
    }
}

struct Formats {
    /// An empty cell is written only if it has some format.
    blank: Format,
    text: Format,
    real: Format,
    date: Format,
    time: Format,
    timestamp: Format,
}

impl Formats {
    fn new() -> Self {
        let showing = |code: &str| Format::new().set_num_format(code);
        Formats {
            blank: Format::new().set_align(FormatAlign::Left),
            text: showing(TEXT_FORMAT),
            real: showing(REAL_FORMAT),
            date: showing("yyyy-mm-dd"),
            time: showing("hh:mm:ss"),
            timestamp: showing(TIMESTAMP_FORMAT),
        }
    }

    fn write_cell(
        &self,
        sheet: &mut Worksheet,
        (row, at): (u32, u16),
        column: &HeldColumn,
        value: Value<'_>,
    ) -> Result<(), XlsxError> {
        if let Some(meaning) = column.meaning
            && let Some(Typed { count, .. }) = Typed::of(value)
        {
            let days = count as f64 / MICROS_PER_DAY as f64;
            let (number, format) = match meaning {
                Meaning::Boolean => return sheet.write_boolean(row, at, count != 0).map(drop),
                Meaning::Time => (days, &self.time),
                Meaning::Date => (days + EPOCH_DAY, &self.date),
                Meaning::Timestamp | Meaning::UtcTimestamp => (days + EPOCH_DAY, &self.timestamp),
            };
            return sheet
                .write_number_with_format(row, at, number, format)
                .map(drop);
        }
        let is_untyped =
            || Affinity::of(column.declared_type.as_deref().unwrap_or_default()) == Affinity::None;
        let written = match value {
            Value::Null => return Ok(()),
            Value::Integer(integer) => sheet.write_number(row, at, integer as f64),
            Value::Real(real) if real.fract() == 0.0 && real.abs() < 1e16 && is_untyped() => {
                sheet.write_number_with_format(row, at, real, &self.real)
            }
            Value::Real(real) => sheet.write_number(row, at, real),
            Value::Text(_) | Value::Blob(_) => match value.lossy() {
                text if text.trim().len() < text.len() || may_be_retyped(&text) => {
                    sheet.write_string_with_format(row, at, text, &self.text)
                }
                text => sheet.write_string(row, at, text),
            },
        };
        written.map(drop)
    }
}
