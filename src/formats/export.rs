//! Writes rows in the format that a file's name asks for, and says what the format could not keep.

use std::io::Write;
use std::path::Path;
use std::sync::Arc;

use super::losses::{LossTracker, Losses};
use super::output::ExportOutput;
use crate::error::{Failed, FailureKind};
use crate::guard::Guard;
use crate::rows::RowSink;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum ExportFormat {
    Csv,
    Tsv,
    Json,
    JsonLines,
    Markdown,
    Html,
    Workbook,
    Parquet,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Compression {
    Gzip,
    Zstd,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct FileKind {
    pub format: ExportFormat,
    pub compression: Option<Compression>,
}

impl FileKind {
    /// The kind that a name such as `sales.csv.gz` ends in.
    pub fn of(path: &Path) -> Result<FileKind, Failed> {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let kind = name
            .split_once('.')
            .and_then(|(_, extensions)| FileKind::named(extensions));
        kind.ok_or_else(|| {
            let known = ".csv, .tsv, .json, .jsonl, .md, .html, .xlsx or .parquet, and then .gz or .zst if wanted";
            Failed::new(FailureKind::Usage, format!("cannot tell the format of \"{}\": end its name in {known}", path.display()))
        })
    }

    /// The kind for extensions such as `csv` or `csv.gz`.
    pub fn named(extensions: &str) -> Option<FileKind> {
        let extensions = extensions.to_ascii_lowercase();
        let mut parts = extensions.rsplit('.').peekable();
        let compression = match *parts.peek()? {
            "gz" => Some(Compression::Gzip),
            "zst" | "zstd" => Some(Compression::Zstd),
            _ => None,
        };
        let format = match parts.nth(usize::from(compression.is_some()))? {
            "csv" => ExportFormat::Csv,
            "tsv" | "tab" => ExportFormat::Tsv,
            "json" => ExportFormat::Json,
            "jsonl" | "ndjson" => ExportFormat::JsonLines,
            "md" | "markdown" => ExportFormat::Markdown,
            "html" | "htm" => ExportFormat::Html,
            "xlsx" => ExportFormat::Workbook,
            "parquet" | "pq" => ExportFormat::Parquet,
            _ => return None,
        };
        Some(FileKind {
            format,
            compression,
        })
    }
}

#[derive(Debug)]
pub(crate) struct Exported {
    pub rows: u64,
    /// One line for each thing that the format could not keep as it was.
    pub notes: Vec<String>,
}

/// Writes to `out` the rows that `produce` streams into the sink, counting the bytes against the
/// output budget. After a failure, what was written is of no use.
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
        ExportFormat::Workbook => super::xlsx::write(guard, &mut output, &mut notes, watched)?,
        ExportFormat::Parquet => super::parquet::write(guard, &mut output, &mut notes, watched)?,
        format => super::markup::write(guard, format, &mut output, watched)?,
    }
    if kind.format == ExportFormat::Json && losses.rows == 0 {
        output.write_all(b"[]\n")?;
    }
    output.finish()?;
    Ok(Exported {
        rows: losses.rows,
        notes: [losses.notes(), notes].concat(),
    })
}
