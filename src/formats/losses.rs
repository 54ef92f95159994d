//! Replaces the values that a format cannot hold, and counts them for the export's notes.

use std::collections::BTreeMap;
use std::mem;

use super::caveats::Caveats;
use super::csv::formula;
use super::{ExportOptions, FileFormat, distinct_names};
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
    Formula,
    /// This and the next are written as they are.
    Unguarded,
    NotText,
}

impl Loss {
    fn of(value: Value<'_>, format: FileFormat, is_raw: bool) -> Option<Loss> {
        use FileFormat::{Csv, Html, Markdown, Parquet, Tsv, Xlsx};
        match (value, format) {
            (Value::Text(text), Csv | Tsv) if !is_raw && formula::needs_guard(text) => {
                Some(Loss::Formula)
            }
            (Value::Text(text), Csv | Tsv) if formula::is_guarded(text) => Some(Loss::Unguarded),
            (Value::Text(text), Csv | Tsv) => {
                let is_usual = text.iter().all(|byte| (8..0x80).contains(byte));
                let is_binary =
                    || text.iter().any(|&byte| byte < 8) || str::from_utf8(text).is_err();
                (!is_usual && is_binary()).then_some(Loss::NotText)
            }
            (_, Parquet) => None,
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
    fn substitute(self, value: Value<'_>) -> Vec<u8> {
        let mut text = Vec::new();
        match value {
            Value::Null => {}
            Value::Blob(blob) => hex(&mut text, blob),
            Value::Integer(integer) => text.extend(integer.to_string().bytes()),
            Value::Real(real) => real_text(&mut text, real),
            Value::Text(formula) if self == Loss::Formula => text = [b"'", formula].concat(),
            Value::Text(bytes) if matches!(self, Loss::Unguarded | Loss::NotText) => {
                text.extend(bytes)
            }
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
            Loss::Formula => (
                "text",
                "that a spreadsheet would run got a leading apostrophe (--raw leaves it out)",
            ),
            Loss::Unguarded => (
                "text",
                "with an apostrophe before a formula, which an import keeps only under --exact",
            ),
            Loss::NotText => (
                "text",
                "with control characters or bytes that are not UTF-8, which an import may refuse or misread",
            ),
        };
        format!("{} {fate}", counted(count, noun))
    }
}

pub(crate) struct Losses {
    format: FileFormat,
    is_raw: bool,
    /// The sheets that are still to come, if there are several.
    sheets: std::vec::IntoIter<String>,
    /// Of the result that is being written.
    sheet: Option<String>,
    names: Vec<String>,
    renamings: Vec<String>,
    counts: BTreeMap<(usize, Loss), u64>,
    caveats: Option<Caveats>,
    /// On the results before it.
    notes: Vec<String>,
    pub rows: u64,
    /// The size of the values that wait to be written.
    held_bytes: usize,
}

impl Losses {
    pub fn new(format: FileFormat, options: &ExportOptions) -> Self {
        Losses {
            format,
            is_raw: options.is_raw,
            sheets: options.sheets.clone().into_iter(),
            sheet: None,
            names: Vec::new(),
            renamings: Vec::new(),
            counts: BTreeMap::new(),
            caveats: None,
            notes: Vec::new(),
            rows: 0,
            held_bytes: 0,
        }
    }

    fn end_result(&mut self) {
        let mut notes = mem::take(&mut self.renamings);
        for ((column, loss), count) in mem::take(&mut self.counts) {
            notes.push(format!(
                "column \"{}\": {}",
                self.names[column],
                loss.describe(count)
            ));
        }
        notes.extend(self.caveats.take().iter().flat_map(Caveats::notes));
        let sheet = self
            .sheet
            .as_ref()
            .map(|sheet| format!("{sheet}: "))
            .unwrap_or_default();
        self.notes
            .extend(notes.iter().map(|note| format!("{sheet}{note}")));
    }

    pub fn into_notes(mut self) -> Vec<String> {
        self.end_result();
        self.notes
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
        self.losses.end_result();
        self.losses.sheet = self.losses.sheets.next();
        self.losses.caveats = Caveats::new(self.losses.format, columns);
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
        for (index, column) in columns.iter_mut().enumerate() {
            let name = Value::Text(&column.name);
            if let Some(loss @ Loss::Formula) =
                Loss::of(name, self.losses.format, self.losses.is_raw)
            {
                self.losses.counts.insert((index, loss), 1);
                column.name = loss.substitute(name);
            }
        }
        self.sink.begin(&columns)
    }

    fn row(&mut self, row: &[Value<'_>]) -> Result<(), Failed> {
        self.losses.rows += 1;
        if matches!(self.losses.format, FileFormat::Xlsx | FileFormat::Parquet) {
            self.bound_held_rows(row)?;
        }
        if let Some(caveats) = &mut self.losses.caveats {
            caveats.observe(row);
        }
        let mut substitutes = Vec::new();
        for (column, &value) in row.iter().enumerate() {
            if let Some(loss) = Loss::of(value, self.losses.format, self.losses.is_raw) {
                *self.losses.counts.entry((column, loss)).or_default() += 1;
                substitutes.push((column, loss.substitute(value)));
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
