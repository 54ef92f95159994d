//! Writes rows in the format that a file's name asks for, and says what the format could not keep.

use std::io::Write;
use std::sync::Arc;

use super::losses::{LossTracker, Losses};
use super::output::ExportOutput;
use super::{FileFormat, FileKind, csv, json, markup, parquet, xlsx};
use crate::error::{Failed, FailureKind};
use crate::guard::Guard;
use crate::rows::RowSink;

/// Streams the rows to export into a format's sink.
pub(crate) trait Produce: FnOnce(&mut dyn RowSink) -> Result<(), Failed> {}

impl<F: FnOnce(&mut dyn RowSink) -> Result<(), Failed>> Produce for F {}

#[derive(Debug, Default)]
pub(crate) struct ExportOptions {
    pub separator: Option<u8>,
    pub has_bom: bool,
    pub omits_header: bool,
    /// Text that a spreadsheet would run gets no apostrophe.
    pub is_raw: bool,
    /// A sheet's name for each of several results.
    pub sheets: Vec<String>,
}

impl ExportOptions {
    fn check(&self, format: FileFormat) -> Result<(), Failed> {
        // Numbers are never quoted, so they must not hold it.
        let is_unfit = |byte: u8| {
            !byte.is_ascii() || byte.is_ascii_alphanumeric() || b"\"\r\n.+-".contains(&byte)
        };
        let fault = if !format.is_delimited()
            && (self.separator.is_some() || self.has_bom || self.is_raw)
        {
            "--colsep, --bom and --raw are for CSV and TSV"
        } else if !format.is_grid() && self.omits_header {
            "--no-header is for CSV, TSV and workbooks"
        } else if format != FileFormat::Xlsx && !self.sheets.is_empty() {
            "only a workbook holds several tables"
        } else if self.separator.is_some_and(is_unfit) {
            "--colsep cannot be a letter, a quote, a line end or part of a number"
        } else {
            return Ok(());
        };
        Err(Failed::new(FailureKind::Usage, fault))
    }
}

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
    options: &ExportOptions,
    out: &mut (dyn Write + Send),
    produce: impl FnOnce(&mut dyn RowSink) -> Result<(), Failed>,
) -> Result<Exported, Failed> {
    options.check(kind.format)?;
    let mut output = ExportOutput::new(guard, kind.compression, out)?;
    let mut losses = Losses::new(kind.format, options);
    let watched = |sink: &mut dyn RowSink| {
        produce(&mut LossTracker {
            sink,
            losses: &mut losses,
            guard,
        })
    };
    let mut notes = Vec::new();
    match kind.format {
        FileFormat::Csv | FileFormat::Tsv => {
            csv::write(kind.format, options, &mut output, watched)?
        }
        FileFormat::Json | FileFormat::JsonLines => {
            json::write(guard, kind.format, &mut output, watched)?
        }
        FileFormat::Markdown => markup::write_markdown(&mut output, watched)?,
        FileFormat::Html => markup::write_html(&mut output, watched)?,
        FileFormat::Xlsx => xlsx::write(guard, options, &mut output, &mut notes, watched)?,
        FileFormat::Parquet => parquet::write(guard, &mut output, &mut notes, watched)?,
    }
    if kind.format == FileFormat::Json && losses.rows == 0 {
        output.write_all(b"[]\n")?;
    }
    if kind.format == FileFormat::JsonLines && losses.rows == 0 {
        notes.push(
            "there are no rows, so the file is empty, and an import will refuse it".to_owned(),
        );
    }
    output.finish()?;
    Ok(Exported {
        rows: losses.rows,
        notes: [losses.into_notes(), notes].concat(),
    })
}
