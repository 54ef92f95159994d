//! The file formats, and the extensions that name them.

use std::path::Path;

use crate::error::{Failed, FailureKind};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum FileFormat {
    /// When read, it may have any separator.
    Csv,
    Tsv,
    Json,
    JsonLines,
    Markdown,
    Html,
    Xlsx,
    Parquet,
}

impl FileFormat {
    fn named(extension: &str) -> Option<FileFormat> {
        Some(match &*extension.to_ascii_lowercase() {
            "csv" => FileFormat::Csv,
            "tsv" | "tab" => FileFormat::Tsv,
            "json" => FileFormat::Json,
            "jsonl" | "ndjson" => FileFormat::JsonLines,
            "md" | "markdown" => FileFormat::Markdown,
            "html" | "htm" => FileFormat::Html,
            "xlsx" => FileFormat::Xlsx,
            "parquet" | "pq" => FileFormat::Parquet,
            _ => return None,
        })
    }

    /// The format that an extension or `--format` names, if it has a reader.
    pub fn readable(name: &str) -> Option<FileFormat> {
        match FileFormat::named(name) {
            Some(FileFormat::Markdown | FileFormat::Html) => None,
            None if name.eq_ignore_ascii_case("xlsm") => Some(FileFormat::Xlsx),
            format => format,
        }
    }

    /// Whether it is a grid of cells, which may have titles and totals, and not typed records.
    pub fn is_grid(self) -> bool {
        self.is_delimited() || self == FileFormat::Xlsx
    }

    pub fn is_delimited(self) -> bool {
        matches!(self, FileFormat::Csv | FileFormat::Tsv)
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Compression {
    Gzip,
    Zstd,
}

impl Compression {
    pub fn named(extension: &str) -> Option<Compression> {
        match &*extension.to_ascii_lowercase() {
            "gz" => Some(Compression::Gzip),
            "zst" | "zstd" => Some(Compression::Zstd),
            _ => None,
        }
    }
}

/// What an export writes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct FileKind {
    pub format: FileFormat,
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
        let mut parts = extensions.rsplit('.').peekable();
        let compression = Compression::named(parts.peek()?);
        Some(FileKind {
            format: FileFormat::named(parts.nth(usize::from(compression.is_some()))?)?,
            compression,
        })
    }
}
