//! The file formats, each read into the same rows of cells.

mod json;
mod json_text;
mod json_window;
mod parquet;
mod parquet_footer;
mod separator;
mod text;
mod workbook;

use std::io::{BufRead, BufReader};
use std::ops::Range;
use std::path::Path;

pub(super) use workbook::UNCALCULATED;

use super::content::Content;
use super::notes::{Notes, refusal};
use super::options::{AutoOptions, FileFormat};
use crate::db::load::Rows;
use crate::error::{Failed, FailureKind};
use crate::transfer::import::contain_panic;
use crate::transfer::import::delimited::BYTE_ORDER_MARK;
use crate::transfer::import::input::Signature;

/// The most columns that a table may have.
pub(super) const MAX_COLUMNS: usize = 2000;

/// Why a scan ended early.
pub(super) enum Stop {
    Enough,
    Failed(Failed),
}

impl<E: Into<Failed>> From<E> for Stop {
    fn from(error: E) -> Stop {
        Stop::Failed(error.into())
    }
}

/// Collects the rows of a scan, and passes them on in bunches. A remark on a row makes it a bad one.
pub(super) struct Feed<'a> {
    rows: Rows,
    visit: &'a mut dyn FnMut(&mut Rows) -> Result<(), Stop>,
}

impl Feed<'_> {
    fn end_row(&mut self, line: u64, source: Range<u64>) -> Result<(), Stop> {
        self.rows.end_row(line, source);
        if self.rows.is_full() {
            self.flush()
        } else {
            Ok(())
        }
    }

    fn flush(&mut self) -> Result<(), Stop> {
        (self.visit)(&mut self.rows)?;
        self.rows.clear();
        Ok(())
    }
}

/// A file in one format, which can be read from its start again and again.
pub(super) trait Source: Sync {
    fn feed(&self, feed: &mut Feed) -> Result<(), Stop>;

    /// The columns met so far, in a format that names them itself.
    fn names(&self) -> Vec<String> {
        Vec::new()
    }

    fn separator(&self) -> Option<u8> {
        None
    }

    /// Adds what the scans so far have had to make of the file.
    fn report(&self, _: &mut Notes) {}
}

impl dyn Source + '_ {
    /// Shows `visit` the rows in order. Returns whether it saw them all.
    pub(super) fn scan(
        &self,
        mut visit: impl FnMut(&mut Rows) -> Result<(), Stop>,
    ) -> Result<bool, Failed> {
        let mut feed = Feed {
            rows: Rows::default(),
            visit: &mut visit,
        };
        match self.feed(&mut feed).and_then(|()| feed.flush()) {
            Ok(()) => Ok(true),
            Err(Stop::Enough) => Ok(false),
            Err(Stop::Failed(failed)) => Err(failed),
        }
    }
}

/// Splits a file's name into its stem and the format that its extension names, past any `.gz` or `.zst`.
pub(crate) fn stem_and_format(path: &Path) -> (String, Option<FileFormat>) {
    let is_packed = path.extension().is_some_and(|end| {
        ["gz", "zst", "zstd"]
            .iter()
            .any(|known| end.eq_ignore_ascii_case(known))
    });
    let name = Path::new(
        if is_packed {
            path.file_stem()
        } else {
            path.file_name()
        }
        .unwrap_or_default(),
    );
    let stem = name
        .file_stem()
        .unwrap_or_default()
        .to_string_lossy()
        .into_owned();
    (
        stem,
        name.extension()
            .and_then(|extension| FileFormat::named(extension.to_str()?)),
    )
}

/// Settles the format, by option, content and extension in that order, and decodes a text.
pub(super) fn identify(
    content: Content,
    options: &AutoOptions,
    notes: &mut Notes,
) -> Result<(Content, FileFormat), Failed> {
    let head = content.head(16)?;
    let named = stem_and_format(Path::new(&content.name)).1;
    let binary = match (options.format, Signature::of(&head)) {
        _ if head.is_empty() => return Err(notes.refusal("empty file")),
        (Some(format @ (FileFormat::Workbook | FileFormat::Parquet)), _) => Some(format),
        (_, Some(Signature::Zip)) => Some(FileFormat::Workbook),
        (_, Some(Signature::Parquet)) => Some(FileFormat::Parquet),
        (_, Some(_)) => return Err(notes.refusal("it is compressed twice; unpack it first")),
        (None, None) if named == Some(FileFormat::Parquet) => named,
        _ => None,
    };
    if let Some(format) = binary {
        return Ok((content, format));
    }
    refuse_other_formats(&head, notes)?;
    let content = content.decoded(options.encoding.as_deref(), notes)?;
    let start = content.bytes_at(text_start(&content, options)?.offset, 4096)?;
    let format = match (options.format, named, start.trim_ascii_start()) {
        (Some(format), ..) => format,
        (_, Some(format @ (FileFormat::Json | FileFormat::JsonLines)), _) => format,
        (.., text) if options.column_separator.is_none() && json::seems_json(text) => {
            FileFormat::Json
        }
        (
            ..,
            [b'<', b'?' | b'!', ..]
            | [b'<', b'h', b't', b'm', b'l', ..]
            | [b'<', b't', b'a', b'b', b'l', b'e', ..],
        ) => {
            return Err(notes.refusal("it is HTML or XML, not CSV, TSV, JSON, xlsx or Parquet"));
        }
        (_, Some(FileFormat::Tsv), _) => FileFormat::Tsv,
        (_, Some(FileFormat::Workbook), _) => {
            notes.say("it is not a workbook, and was read as text");
            FileFormat::Csv
        }
        _ => FileFormat::Csv,
    };
    Ok((content, format))
}

fn refuse_other_formats(head: &[u8], notes: &Notes) -> Result<(), Failed> {
    const OTHERS: [(&[u8], &str); 6] = [
        (
            b"\xd0\xcf\x11\xe0",
            "it is an old .xls workbook, or has a password; save it as .xlsx without one",
        ),
        (b"SQLite format 3\0", "it is a SQLite database; use ATTACH"),
        (b"%PDF-", "it is a PDF, not a data file"),
        (
            b"BZh91AY",
            "bzip2 is not supported; read it through \"|bzip2 -dc FILE\"",
        ),
        (
            b"\xfd7zXZ\0",
            "xz is not supported; read it through \"|xz -dc FILE\"",
        ),
        (b"\x89PNG", "it is an image, not a data file"),
    ];
    let other = OTHERS
        .iter()
        .find(|(signature, _)| head.starts_with(signature));
    other.map_or(Ok(()), |(_, cause)| Err(notes.refusal(cause)))
}

pub(super) fn open<'a>(
    content: &'a Content,
    format: FileFormat,
    options: &AutoOptions,
    notes: &mut Notes,
) -> Result<Box<dyn Source + 'a>, Failed> {
    let misplaced = [
        (
            options.sheet.is_some() && format != FileFormat::Workbook,
            "--sheet is for workbooks",
        ),
        (
            options.flatten && format.is_grid(),
            "--flatten is for JSON and Parquet",
        ),
        (
            options.has_header.is_some() && !format.is_grid(),
            "--header and --no-header are for CSV, TSV and workbooks",
        ),
    ];
    if let Some((_, rule)) = misplaced.iter().find(|(is_misplaced, _)| *is_misplaced) {
        return Err(Failed::new(
            FailureKind::Usage,
            format!("{}: {rule}", content.name),
        ));
    }
    Ok(match format {
        FileFormat::Csv | FileFormat::Tsv => {
            Box::new(text::Text::open(content, format, options, notes)?)
        }
        FileFormat::Json | FileFormat::JsonLines => {
            Box::new(json::Json::open(content, format, options, notes)?)
        }
        FileFormat::Workbook => Box::new(workbook::Workbook::open(content, options, notes)?),
        FileFormat::Parquet => Box::new(parquet::Parquet::open(content, options)?),
    })
}

#[derive(Clone, Copy)]
struct Position {
    offset: u64,
    line: u64,
}

/// Where a text begins, after its byte order mark and the lines that `--skip` passes over.
fn text_start(content: &Content, options: &AutoOptions) -> Result<Position, Failed> {
    let head = content.head(64 << 10)?;
    let mark = if head.starts_with(BYTE_ORDER_MARK) {
        BYTE_ORDER_MARK.len()
    } else {
        0
    };
    let line_end = options
        .row_separator
        .unwrap_or_else(|| separator::line_end_of(&head));
    let mut start = Position {
        offset: mark as u64,
        line: content.first_line,
    };
    let mut reader = BufReader::new(content.reader(start.offset));
    for _ in 0..options.skip.unwrap_or(0) {
        match reader.skip_until(line_end)? {
            0 => break,
            length => {
                start = Position {
                    offset: start.offset + length as u64,
                    line: start.line + 1,
                }
            }
        }
    }
    Ok(start)
}

fn too_many_columns(content: &Content, line: u64) -> Failed {
    refusal(
        &format!("{}:{line}", content.name),
        format_args!("more than {MAX_COLUMNS} columns, the most that a table can have"),
    )
}

fn contained<T, E: From<Failed>>(
    content: &Content,
    kind: &str,
    read: impl FnOnce() -> Result<T, E>,
) -> Result<T, E> {
    contain_panic(read).unwrap_or_else(|cause| Err(unreadable(content, kind, cause).into()))
}

/// A library's error, unless it only echoes that we stopped its reading.
fn unreadable(content: &Content, kind: &str, cause: impl std::fmt::Display) -> Failed {
    let cause: String = cause.to_string().chars().take(200).collect();
    let stopped = content.guard.check().err();
    stopped.unwrap_or_else(|| {
        refusal(
            &content.name,
            format_args!("cannot be read as {kind}: {cause}"),
        )
    })
}
