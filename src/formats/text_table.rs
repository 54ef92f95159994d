//! Writes a row to a line, for CSV, TSV, Markdown and HTML exports.
//!
//! The shell's modes of these names will not do. They follow sqlite3, which quotes more than it
//! must, escapes too little, and gives an empty table no header.

use std::io::Write;

use super::export::Produce;
use super::output::ExportOutput;
use crate::error::Failed;
use crate::render::{integer_text, real_text};
use crate::rows::{Column, RowSink, Value};

/// The text around the cells of a row: before the first, between two, and after the last.
type Frame<'a> = [&'a str; 3];

/// Appends a text, quoted or escaped.
type TextWriter<'a> = &'a (dyn Fn(&mut Vec<u8>, &[u8]) + Sync);

pub(super) struct Notation<'a> {
    pub start: &'static str,
    pub header: Option<Frame<'a>>,
    /// What each cell holds in a line under the header.
    pub rule: Option<&'static str>,
    pub row: Frame<'a>,
    pub end: &'static str,
    pub text: TextWriter<'a>,
    /// For a table of one column.
    pub sole_text: TextWriter<'a>,
}

impl<'a> Notation<'a> {
    /// Nothing but a header and rows, which look alike.
    pub fn lines(frame: Frame<'a>, text: TextWriter<'a>) -> Self {
        Notation {
            start: "",
            header: Some(frame),
            rule: None,
            row: frame,
            end: "",
            text,
            sole_text: text,
        }
    }

    pub fn write(self, out: &mut ExportOutput, produce: impl Produce) -> Result<(), Failed> {
        produce(&mut Table {
            notation: self,
            out,
            buffer: Vec::new(),
        })
    }
}

struct Table<'a> {
    notation: Notation<'a>,
    out: &'a mut (dyn Write + Send),
    buffer: Vec<u8>,
}

impl Table<'_> {
    fn line<'v>(
        &mut self,
        [before, between, after]: Frame,
        values: impl Iterator<Item = Value<'v>>,
    ) {
        let out = &mut self.buffer;
        for (index, value) in values.enumerate() {
            out.extend_from_slice(if index == 0 { before } else { between }.as_bytes());
            match value {
                Value::Null => {}
                Value::Integer(integer) => integer_text(out, integer),
                Value::Real(real) => real_text(out, real),
                Value::Text(text) | Value::Blob(text) => (self.notation.text)(out, text),
            }
        }
        out.extend_from_slice(after.as_bytes());
    }

    fn pass_on(&mut self) -> Result<(), Failed> {
        self.out.write_all(&self.buffer)?;
        self.buffer.clear();
        Ok(())
    }
}

impl RowSink for Table<'_> {
    fn begin(&mut self, columns: &[Column]) -> Result<(), Failed> {
        self.buffer
            .extend_from_slice(self.notation.start.as_bytes());
        if columns.len() == 1 {
            self.notation.text = self.notation.sole_text;
        }
        let Some(header) = self.notation.header else {
            return Ok(());
        };
        self.line(
            header,
            columns.iter().map(|column| Value::Text(&column.name)),
        );
        if let Some(rule) = self.notation.rule {
            self.line(header, columns.iter().map(|_| Value::text(rule)));
        }
        Ok(())
    }

    fn row(&mut self, row: &[Value<'_>]) -> Result<(), Failed> {
        self.line(self.notation.row, row.iter().copied());
        if self.buffer.len() < 64 << 10 {
            Ok(())
        } else {
            self.pass_on()
        }
    }

    fn finish(&mut self) -> Result<(), Failed> {
        self.buffer.extend_from_slice(self.notation.end.as_bytes());
        self.pass_on()
    }
}
