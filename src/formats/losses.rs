//! Replaces the values that a format cannot hold, and counts them for the export's notes.

use std::collections::BTreeMap;

use super::{FileFormat, distinct_names};
use crate::error::Failed;
use crate::guard::Guard;
use crate::render::real_text;
use crate::rows::{Column, RowSink, Value};
use crate::text::{counted, hex};

/// A spreadsheet shows, and when it saves keeps, 15 digits.
const LARGEST_SHEET_INTEGER: u64 = 999_999_999_999_999;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Loss {
    Blob,
    InvalidText,
    Nul,
    Control,
    LongInteger,
    Infinity,
    EmptyText,
}

impl Loss {
    fn of(value: Value<'_>, format: FileFormat) -> Option<Loss> {
        use FileFormat::{Csv, Html, Markdown, Parquet, Tsv, Xlsx};
        match (value, format) {
            (_, Parquet) | (Value::Text(_), Csv | Tsv) => None,
            (Value::Blob(_), _) => Some(Loss::Blob),
            (Value::Text([]), Xlsx | Markdown | Html) => Some(Loss::EmptyText),
            (Value::Text(text), _) if !text.is_ascii() && str::from_utf8(text).is_err() => {
                Some(Loss::InvalidText)
            }
            (Value::Text(text), Markdown | Html) if text.contains(&0) => Some(Loss::Nul),
            (Value::Text(text), Xlsx)
                if text
                    .iter()
                    .any(|byte| *byte < b' ' && !b"\t\n".contains(byte)) =>
            {
                Some(Loss::Control)
            }
            (Value::Integer(integer), Xlsx) if integer.unsigned_abs() > LARGEST_SHEET_INTEGER => {
                Some(Loss::LongInteger)
            }
            (Value::Real(real), Xlsx) if real.is_infinite() => Some(Loss::Infinity),
            _ => None,
        }
    }

    /// The text that is written in place of `value`.
    fn substitute(value: Value<'_>) -> Vec<u8> {
        let mut text = Vec::new();
        match value {
            Value::Null => {}
            Value::Blob(blob) => hex(&mut text, blob),
            Value::Integer(integer) => text.extend(integer.to_string().bytes()),
            Value::Real(real) => real_text(&mut text, real),
            Value::Text(_) => text.extend(value.lossy().bytes()),
        }
        text
    }

    fn describe(self, count: u64) -> String {
        let (noun, fate) = match self {
            Loss::Blob => ("blob", "written as hexadecimal text"),
            Loss::InvalidText => ("text", "with bytes that are not UTF-8, written as U+FFFD"),
            Loss::Nul => ("text", "with a NUL, written as U+FFFD"),
            Loss::Control => (
                "text",
                "with control characters, written as _xHHHH_, which not every reader undoes",
            ),
            Loss::LongInteger => (
                "integer",
                "of over 15 digits written as text, which a spreadsheet would round",
            ),
            Loss::Infinity => ("infinite number", "written as text"),
            Loss::EmptyText => ("empty text", "written as empty cells, as NULL is"),
        };
        format!("{} {fate}", counted(count, noun))
    }
}

pub(crate) struct Losses {
    format: FileFormat,
    names: Vec<String>,
    renamings: Vec<String>,
    counts: BTreeMap<(usize, Loss), u64>,
    pub rows: u64,
    /// The size of the values that wait to be written.
    held_bytes: usize,
}

impl Losses {
    pub fn new(format: FileFormat) -> Self {
        Losses {
            format,
            names: Vec::new(),
            renamings: Vec::new(),
            counts: BTreeMap::new(),
            rows: 0,
            held_bytes: 0,
        }
    }

    pub fn notes(&self) -> Vec<String> {
        let mut notes = self.renamings.clone();
        for (&(column, loss), &count) in &self.counts {
            let name = &self.names[column];
            notes.push(format!("column \"{name}\": {}", loss.describe(count)));
        }
        notes
    }
}

pub(crate) struct LossTracker<'a> {
    pub sink: &'a mut dyn RowSink,
    pub losses: &'a mut Losses,
    pub guard: &'a Guard,
}

impl LossTracker<'_> {
    /// These formats write nothing before the last row, but endless rows must not escape the output budget.
    fn bound_held_rows(&mut self, row: &[Value<'_>]) -> Result<(), Failed> {
        const BEST_COMPRESSION: u64 = 32;
        self.losses.held_bytes += row
            .iter()
            .map(|value| 8 + value.bytes().len())
            .sum::<usize>();
        match self.guard.limits().bytes {
            Some(most) if self.losses.held_bytes as u64 / BEST_COMPRESSION > most => {
                self.guard.count_output(self.losses.held_bytes)
            }
            _ => Ok(()),
        }
    }
}

impl RowSink for LossTracker<'_> {
    fn begin(&mut self, columns: &[Column]) -> Result<(), Failed> {
        let mut columns = columns.to_vec();
        // Readers of these formats keep only one of two columns with the same name.
        let lossy = |name: &[u8]| String::from_utf8_lossy(name).into_owned();
        if let FileFormat::Json | FileFormat::JsonLines | FileFormat::Parquet = self.losses.format {
            let names: Vec<_> = columns.iter().map(|column| column.name.clone()).collect();
            let renamed = columns.iter_mut().zip(distinct_names(&names));
            for (column, name) in renamed.filter(|(column, name)| column.name != *name) {
                let (old, new) = (lossy(&column.name), lossy(&name));
                let note =
                    format!("column \"{old}\" shares its name, and was written as \"{new}\"");
                self.losses.renamings.push(note);
                column.name = name;
            }
        }
        self.losses.names = columns.iter().map(|column| lossy(&column.name)).collect();
        self.sink.begin(&columns)
    }

    fn row(&mut self, row: &[Value<'_>]) -> Result<(), Failed> {
        self.losses.rows += 1;
        if matches!(self.losses.format, FileFormat::Xlsx | FileFormat::Parquet) {
            self.bound_held_rows(row)?;
        }
        let mut substitutes = Vec::new();
        for (column, &value) in row.iter().enumerate() {
            if let Some(loss) = Loss::of(value, self.losses.format) {
                *self.losses.counts.entry((column, loss)).or_default() += 1;
                substitutes.push((column, Loss::substitute(value)));
            }
        }
        if substitutes.is_empty() {
            return self.sink.row(row);
        }
        let mut row = row.to_vec();
        substitutes
            .iter()
            .for_each(|(column, text)| row[*column] = Value::Text(text));
        self.sink.row(&row)
    }

    fn finish(&mut self) -> Result<(), Failed> {
        self.sink.finish()
    }

    /// The file is thrown away, so there is nothing to complete.
    fn abandon(&mut self, _: &Failed) -> Result<(), Failed> {
        Ok(())
    }
}
