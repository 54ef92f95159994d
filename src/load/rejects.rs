//! A bad row stops the import, or with `--rejects` is written to a file.

use std::io::{BufWriter, Write};
use std::ops::Range;

use crate::engine::Database;
use crate::error::{Failed, FailureKind};
use crate::formats::FileFormat;
use crate::formats::infer::DataFile;
use crate::formats::infer::cells::cell_text;
use crate::formats::notes::Notes;
use crate::rows::{Row, RowBuffer, Value};
use crate::sql::write_quoted;
use crate::text::{counted, hex_text};

/// Beyond this many, bad rows are only counted.
const MOST_NAMED: u64 = 20;

pub(super) struct Rejects<'a> {
    data: &'a DataFile<'a>,
    file: Option<BufWriter<&'a mut dyn Write>>,
    notes: Notes,
    pub count: u64,
}

impl<'a> Rejects<'a> {
    pub fn new(data: &'a DataFile<'a>, file: Option<&'a mut (impl Write + 'a)>) -> Self {
        Rejects {
            data,
            file: file.map(|file| BufWriter::new(file as &mut dyn Write)),
            notes: Notes::about(&data.content.name),
            count: 0,
        }
    }

    pub fn add(&mut self, rows: &RowBuffer, row: &Row, cause: Failed) -> Result<(), Failed> {
        if self.file.is_none() {
            let message = format!(
                "{}:{}: {cause}; nothing was imported (--rejects FILE sets bad rows aside)",
                self.data.content.name, row.line
            );
            return Err(cause.reworded(message));
        }
        if self.count == 0 {
            self.write_header()?;
        }
        self.count += 1;
        if self.count <= MOST_NAMED {
            self.notes.at(row.line, format_args!("rejected: {cause}"));
        }
        if !row.source.is_empty() {
            return self.copy(&row.source);
        }
        let text = |&cell| match rows.value(cell) {
            Value::Blob(blob) => hex_text(blob).into(),
            _ => cell_text(rows, cell),
        };
        let mut texts: Vec<_> = rows.cells_of(row).iter().map(text).collect();
        // A sheet leaves out the empty cells at a row's end, which CSV must have.
        texts.resize(texts.len().max(self.data.layout.width), "".into());
        self.write(as_csv(&texts))
    }

    /// Rejects a row that SQLite refused. Fails if the row was not the cause.
    pub fn add_refused(
        &mut self,
        database: &Database,
        rows: &RowBuffer,
        row: &Row,
        cause: Failed,
    ) -> Result<(), Failed> {
        if matches!(cause.kind(), FailureKind::Busy | FailureKind::ReadOnly) {
            return Err(cause);
        }
        if !database.in_transaction() {
            let text = format!("{cause}; the transaction was rolled back");
            return Err(self.notes.refusal_at(row.line, text));
        }
        self.add(rows, row, cause)
    }

    fn write_header(&mut self) -> Result<(), Failed> {
        let (data, names) = (self.data, self.data.names());
        match data.format {
            _ if names.is_empty() => Ok(()),
            FileFormat::Csv | FileFormat::Tsv => self.copy(&data.layout.header_source),
            FileFormat::Xlsx | FileFormat::Parquet => self.write(as_csv(&names)),
            _ => Ok(()),
        }
    }

    fn copy(&mut self, source: &Range<u64>) -> Result<(), Failed> {
        let length = source.end - source.start;
        self.write(self.data.content.bytes_at(source.start, length)?)
    }

    fn write(&mut self, mut line: Vec<u8>) -> Result<(), Failed> {
        if !matches!(line.last(), Some(b'\n' | b'\r')) {
            line.push(b'\n');
        }
        self.data.content.guard.count_output(line.len())?;
        self.file
            .as_mut()
            .map_or(Ok(()), |file| file.write_all(&line))
            .map_err(unwritten)
    }

    /// Returns the lines that name the bad rows.
    pub fn finish(mut self) -> Result<Vec<String>, Failed> {
        self.file
            .as_mut()
            .map_or(Ok(()), Write::flush)
            .map_err(unwritten)?;
        if self.count > 0 {
            self.notes.say(format_args!(
                "{} rejected and set aside",
                counted(self.count, "row")
            ));
        }
        Ok(self.notes.lines)
    }
}

fn unwritten(error: std::io::Error) -> Failed {
    Failed::io("cannot write the rejected rows", error)
}

/// For xlsx and Parquet, whose rows have no source text to copy.
fn as_csv(texts: &[impl AsRef<str>]) -> Vec<u8> {
    let mut line = Vec::new();
    for (index, text) in texts.iter().map(AsRef::as_ref).enumerate() {
        line.extend((index > 0).then_some(b','));
        if text.contains([',', '"', '\r', '\n']) {
            write_quoted(&mut line, text.as_bytes(), b'"');
        } else {
            line.extend_from_slice(text.as_bytes());
        }
    }
    line
}
