//! What becomes of bad rows: they stop the import, or are kept in a file.

use std::io::{BufWriter, Write};

use super::Job;
use super::notes::Notes;
use super::sieve::cell_text;
use crate::db::load::{Row, Rows};
use crate::error::Failed;
use crate::render::fit::counted;
use crate::sql::write_quoted;

/// Beyond this many, bad rows are only counted.
const MOST_NAMED: u64 = 20;

pub(super) struct Rejects<'a> {
    job: &'a Job<'a>,
    file: Option<BufWriter<&'a mut dyn Write>>,
    notes: Notes,
    pub(super) count: u64,
}

impl<'a> Rejects<'a> {
    pub(super) fn new(job: &'a Job<'a>, file: Option<&'a mut dyn Write>) -> Self {
        Rejects {
            job,
            file: file.map(BufWriter::new),
            notes: Notes::about(&job.content.name),
            count: 0,
        }
    }

    pub(super) fn add(&mut self, rows: &Rows, row: &Row, cause: Failed) -> Result<(), Failed> {
        if self.file.is_none() {
            let message = format!(
                "{}:{}: {cause}; nothing was imported (--rejects FILE sets bad rows aside)",
                self.job.content.name, row.line
            );
            return Err(cause.reworded(message));
        }
        let header = &self.job.layout.header_source;
        if self.count == 0 && !header.is_empty() {
            self.write(
                self.job
                    .content
                    .bytes_at(header.start, header.end - header.start)?,
            )?;
        }
        self.count += 1;
        if self.count <= MOST_NAMED {
            self.notes.at(row.line, format_args!("rejected: {cause}"));
        }
        match row.source.end - row.source.start {
            0 => self.write(as_csv(rows, row)),
            length => self.write(self.job.content.bytes_at(row.source.start, length)?),
        }
    }

    fn write(&mut self, mut line: Vec<u8>) -> Result<(), Failed> {
        if !matches!(line.last(), Some(b'\n' | b'\r')) {
            line.push(b'\n');
        }
        self.job.content.guard.count_output(line.len())?;
        self.file
            .as_mut()
            .map_or(Ok(()), |file| file.write_all(&line))
            .map_err(unwritten)
    }

    /// Returns the lines that name the bad rows.
    pub(super) fn finish(mut self) -> Result<Vec<String>, Failed> {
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

/// A row of a format that has no text of its own.
fn as_csv(rows: &Rows, row: &Row) -> Vec<u8> {
    let field = |&cell| {
        let (text, mut field) = (cell_text(rows, cell), Vec::new());
        if text.contains([',', '"', '\r', '\n']) {
            write_quoted(&mut field, text.as_bytes(), b'"');
        } else {
            field.extend_from_slice(text.as_bytes());
        }
        field
    };
    rows.cells_of(row)
        .iter()
        .map(field)
        .collect::<Vec<_>>()
        .join(&b","[..])
}
