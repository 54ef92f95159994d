//! Excel workbooks. Every text is written as a string, so none becomes a formula.

use rust_xlsxwriter::{Format, Workbook, Worksheet, XlsxError};

use crate::error::{Failed, FailureKind};
use crate::formats::contain::contain_panic;
use crate::formats::export::Produce;
use crate::formats::output::ExportOutput;
use crate::guard::{DiskReservation, Guard};
use crate::rows::{Column, RowSink, Value};

const SHEET_ROWS: u32 = 1 << 20;

pub(crate) fn write(
    guard: &Guard,
    out: &mut ExportOutput,
    notes: &mut Vec<String>,
    produce: impl Produce,
) -> Result<(), Failed> {
    let mut sheets = Sheets {
        book: Workbook::new(),
        names: Vec::new(),
        count: 0,
        next_row: 0,
        spilled: guard.disk_budget().map(DiskReservation::new),
    };
    if let Some(root) = guard.root() {
        attempt(|| sheets.book.set_tempdir(root.path()).map(drop))?;
    }
    produce(&mut sheets)?;
    if sheets.count > 1 {
        notes.push(format!(
            "a sheet holds {} rows, so they were spread over {} sheets",
            SHEET_ROWS - 1,
            sheets.count
        ));
        sheets.book.use_zip_large_file(true);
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
    names: Vec<String>,
    count: usize,
    next_row: u32,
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
    fn add_sheet(&mut self) -> Result<(), XlsxError> {
        let sheet = self.book.add_worksheet_with_constant_memory()?;
        let bold = Format::new().set_bold();
        for (name, column) in self.names.iter().zip(0..) {
            sheet.set_column_width(column, (name.chars().count() + 2).clamp(12, 40) as f64)?;
            sheet.write_string_with_format(0, column, name, &bold)?;
        }
        sheet.set_freeze_panes(1, 0)?;
        (self.count, self.next_row) = (self.count + 1, 1);
        Ok(())
    }

    /// Returns the column of a text that is too long for a cell, if there is one.
    fn add_row(&mut self, values: &[Value<'_>]) -> Result<Option<usize>, XlsxError> {
        if self.next_row == SHEET_ROWS {
            self.add_sheet()?;
        }
        let sheet = self.book.worksheet_from_index(self.count - 1)?;
        for (&value, column) in values.iter().zip(0..) {
            match write_cell(sheet, self.next_row, column, value) {
                Err(XlsxError::MaxStringLengthExceeded) => return Ok(Some(column.into())),
                other => other?,
            }
        }
        self.next_row += 1;
        Ok(None)
    }
}

fn write_cell(
    sheet: &mut Worksheet,
    row: u32,
    column: u16,
    value: Value<'_>,
) -> Result<(), XlsxError> {
    match value {
        Value::Null => Ok(()),
        Value::Integer(integer) => sheet.write_number(row, column, integer as f64).map(drop),
        Value::Real(real) => sheet.write_number(row, column, real).map(drop),
        Value::Text(_) | Value::Blob(_) => sheet.write_string(row, column, value.lossy()).map(drop),
    }
}

impl RowSink for Sheets {
    fn begin(&mut self, columns: &[Column]) -> Result<(), Failed> {
        self.names = columns
            .iter()
            .map(|column| String::from_utf8_lossy(&column.name).into_owned())
            .collect();
        attempt(|| self.add_sheet())
    }

    fn row(&mut self, row: &[Value<'_>]) -> Result<(), Failed> {
        if let Some(spilled) = &mut self.spilled {
            spilled.grow(row.iter().map(xml_length).sum())?;
        }
        let Some(column) = attempt(|| self.add_row(row))? else {
            return Ok(());
        };
        let number = (self.count as u64 - 1) * u64::from(SHEET_ROWS - 1) + u64::from(self.next_row);
        let message = format!(
            "row {number}, column \"{}\": too long for a workbook, whose cells hold 32767 characters",
            self.names[column]
        );
        Err(Failed::new(FailureKind::Input, message))
    }

    fn finish(&mut self) -> Result<(), Failed> {
        Ok(())
    }
}
