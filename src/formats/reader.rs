//! The file formats, each read into the same rows of cells.

use std::io::{BufRead, BufReader};
use std::ops::Range;

use super::contain_panic;
use super::content::Content;
use super::notes::{Notes, refusal};
use super::options::{AutoOptions, FileFormat};
use crate::error::{Failed, FailureKind};
use crate::files::BYTE_ORDER_MARK;
use crate::rows::RowBuffer;

/// The most columns that a table may have.
pub(crate) const MAX_COLUMNS: usize = 2000;

/// Why a scan ended early.
pub(crate) enum Stop {
    Enough,
    Failed(Failed),
}

impl<E: Into<Failed>> From<E> for Stop {
    fn from(error: E) -> Stop {
        Stop::Failed(error.into())
    }
}

/// Collects the rows of a scan, and passes them on in bunches. A remark on a row makes it a bad one.
pub(crate) struct Feed<'a> {
    pub rows: RowBuffer,
    visit: &'a mut dyn FnMut(&mut RowBuffer) -> Result<(), Stop>,
}

impl Feed<'_> {
    pub fn end_row(&mut self, line: u64, source: Range<u64>) -> Result<(), Stop> {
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
pub(crate) trait RowSource: Sync {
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

impl dyn RowSource + '_ {
    /// Shows `visit` the rows in order. Returns whether it saw them all.
    pub fn scan(
        &self,
        mut visit: impl FnMut(&mut RowBuffer) -> Result<(), Stop>,
    ) -> Result<bool, Failed> {
        let mut feed = Feed {
            rows: RowBuffer::default(),
            visit: &mut visit,
        };
        match self.feed(&mut feed).and_then(|()| feed.flush()) {
            Ok(()) => Ok(true),
            Err(Stop::Enough) => Ok(false),
            Err(Stop::Failed(failed)) => Err(failed),
        }
    }
}

pub(crate) fn open<'a>(
    content: &'a Content,
    format: FileFormat,
    options: &AutoOptions,
    notes: &mut Notes,
) -> Result<Box<dyn RowSource + 'a>, Failed> {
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
        FileFormat::Csv | FileFormat::Tsv => Box::new(super::csv::reader::Text::open(
            content, format, options, notes,
        )?),
        FileFormat::Json | FileFormat::JsonLines => Box::new(super::json::reader::Json::open(
            content, format, options, notes,
        )?),
        FileFormat::Workbook => Box::new(super::xlsx::reader::Workbook::open(
            content, options, notes,
        )?),
        FileFormat::Parquet => Box::new(super::parquet::reader::Parquet::open(content, options)?),
    })
}

#[derive(Clone, Copy)]
pub(crate) struct Position {
    pub offset: u64,
    pub line: u64,
}

/// Where a text begins, after its byte order mark and the lines that `--skip` passes over.
pub(crate) fn text_start(content: &Content, options: &AutoOptions) -> Result<Position, Failed> {
    let head = content.head(64 << 10)?;
    let mark = if head.starts_with(BYTE_ORDER_MARK) {
        BYTE_ORDER_MARK.len()
    } else {
        0
    };
    let line_end = options
        .row_separator
        .unwrap_or_else(|| super::csv::separator::line_end_of(&head));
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

pub(crate) fn too_many_columns(content: &Content, line: u64) -> Failed {
    refusal(
        &format!("{}:{line}", content.name),
        format_args!("more than {MAX_COLUMNS} columns, the most that a table can have"),
    )
}

pub(crate) fn contained<T, E: From<Failed>>(
    content: &Content,
    kind: &str,
    read: impl FnOnce() -> Result<T, E>,
) -> Result<T, E> {
    contain_panic(read).unwrap_or_else(|cause| Err(unreadable(content, kind, cause).into()))
}

/// A library's error, unless it only echoes that we stopped its reading.
pub(crate) fn unreadable(content: &Content, kind: &str, cause: impl std::fmt::Display) -> Failed {
    let cause: String = cause.to_string().chars().take(200).collect();
    let stopped = content.guard.check().err();
    stopped.unwrap_or_else(|| {
        refusal(
            &content.name,
            format_args!("cannot be read as {kind}: {cause}"),
        )
    })
}
