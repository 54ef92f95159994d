//! Writes rows in the format that a file's name asks for, and says what the format could not keep.

use std::io::Write;
use std::sync::Arc;

use super::losses::{LossTracker, Losses};
use super::output::ExportOutput;
use super::{FileFormat, FileKind, csv, json, markup, parquet, xlsx};
use crate::error::Failed;
use crate::guard::Guard;
use crate::rows::RowSink;

/// Streams the rows to export into a format's sink.
pub(crate) trait Produce: FnOnce(&mut dyn RowSink) -> Result<(), Failed> {}

impl<F: FnOnce(&mut dyn RowSink) -> Result<(), Failed>> Produce for F {}

#[derive(Debug)]
pub(crate) struct Exported {
    pub rows: u64,
    /// One line for each thing that the format could not keep as it was.
    pub notes: Vec<String>,
}

/// Writes the rows that `produce` streams to `out`, within the output budget. After a failure,
/// discard what was written.
pub(crate) fn export(
    guard: &Arc<Guard>,
    kind: FileKind,
    out: &mut (dyn Write + Send),
    produce: impl FnOnce(&mut dyn RowSink) -> Result<(), Failed>,
) -> Result<Exported, Failed> {
    let mut output = ExportOutput::new(guard, kind.compression, out)?;
    let mut losses = Losses::new(kind.format);
    let watched = |sink: &mut dyn RowSink| {
        produce(&mut LossTracker {
            sink,
            losses: &mut losses,
            guard,
        })
    };
    let mut notes = Vec::new();
    match kind.format {
        FileFormat::Csv => csv::write_csv(&mut output, watched)?,
        FileFormat::Tsv => csv::write_tsv(&mut output, watched)?,
        FileFormat::Json | FileFormat::JsonLines => {
            json::write(guard, kind.format, &mut output, watched)?
        }
        FileFormat::Markdown => markup::write_markdown(&mut output, watched)?,
        FileFormat::Html => markup::write_html(&mut output, watched)?,
        FileFormat::Xlsx => xlsx::write(guard, &mut output, &mut notes, watched)?,
        FileFormat::Parquet => parquet::write(guard, &mut output, &mut notes, watched)?,
    }
    if kind.format == FileFormat::Json && losses.rows == 0 {
        output.write_all(b"[]\n")?;
    }
    output.finish()?;
    Ok(Exported {
        rows: losses.rows,
        notes: [losses.notes(), notes].concat(),
    })
}
