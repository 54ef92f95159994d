//! Reads a plain import's rows, cut or padded to the table's width, with sqlite3's warnings.

use std::sync::Arc;
use std::time::Duration;

use super::plain::{Event, Listener, PlainOptions};
use crate::error::{Failed, FailureKind};
use crate::formats::csv::Syntax;
use crate::formats::csv::parser::{MAX_FIELDS, QuoteError, Reader, RowInfo};
use crate::formats::input::{Input, max_row_bytes, read_failure};
use crate::guard::Guard;
use crate::rows::{BatchReader, Cell, Remark, RowBuffer, leading_numeral};

/// The number that numeric affinity would make of `text`. `None` leaves the conversion to SQLite.
#[inline(always)]
fn number_of(text: &[u8]) -> Option<Cell> {
    let numeral = leading_numeral(text).filter(|numeral| numeral.length == text.len())?;
    // A whole REAL and its text do not always become the same integer.
    let is_whole = |cell: &Cell| matches!(*cell, Cell::Real(real) if real as i64 as f64 == real);
    numeral.value.filter(|cell| !is_whole(cell))
}

pub(super) struct PlainReader {
    guard: Arc<Guard>,
    reader: Reader<Input>,
    options: PlainOptions,
    name: String,
    pub first_line: u64,
    size: u64,
    /// The number of the table's columns, and which of them have numeric affinity.
    pub width: usize,
    pub numeric: Vec<usize>,
    pub has_open_quote: bool,
    has_invalid_text: bool,
}

impl BatchReader for PlainReader {
    /// While a pipe is idle, it returns the rows so far, so that a failure among them ends the wait.
    fn next_batch(&mut self, rows: &mut RowBuffer) -> Result<bool, Failed> {
        rows.clear();
        let (may_pause, mut has_ended) = (self.reader.input().may_pause(), false);
        while !has_ended && !rows.is_full() && (!may_pause || self.await_row()?) {
            match self.read_row(rows, self.width)? {
                Some(info) => self.complete_row(rows, &info),
                None => has_ended = true,
            }
        }
        self.check_encoding(rows);
        self.guard.report_progress(self.reader.offset(), self.size);
        rows.next_line = self.line();
        Ok(!(has_ended && rows.is_empty() && rows.remarks.is_empty()))
    }
}

impl PlainReader {
    pub fn new(guard: &Arc<Guard>, input: Input, options: PlainOptions) -> PlainReader {
        let (name, first_line, size) = (
            input.name.clone(),
            input.first_line,
            input.size.unwrap_or(0),
        );
        let reader = Reader::new(input, options.dialect, first_line, max_row_bytes(guard));
        PlainReader {
            guard: Arc::clone(guard),
            reader,
            options,
            name,
            first_line,
            size,
            width: 0,
            numeric: Vec::new(),
            has_open_quote: false,
            has_invalid_text: false,
        }
    }

    #[inline]
    fn read_row(&mut self, rows: &mut RowBuffer, keep: usize) -> Result<Option<RowInfo>, Failed> {
        let info = self
            .reader
            .read_row(rows, keep)
            .map_err(|error| read_failure(&self.guard, &self.name, error))?;
        if !self.reader.quote_errors.is_empty() {
            self.remark_on_quotes(rows);
        }
        Ok(info)
    }

    fn remark_on_quotes(&mut self, rows: &mut RowBuffer) {
        /// More warnings than this about one row would help nobody.
        const MOST_WARNINGS: usize = 10_000;
        let warnings = self
            .reader
            .quote_errors
            .iter()
            .flat_map(|error| match *error {
                QuoteError::Unescaped { line, times } => {
                    std::iter::repeat_n((line, "unescaped \" character"), times as usize)
                }
                QuoteError::Unterminated { .. } => std::iter::repeat_n((0, ""), 0),
            });
        warnings
            .take(MOST_WARNINGS)
            .for_each(|(line, text)| rows.remark(format!("{}:{line}: {text}", self.name)));
        if let Some(QuoteError::Unterminated { line }) =
            self.reader.quote_errors.drain(..).next_back()
        {
            rows.remark(format!(
                "{}:{line}: unterminated \"-quoted field",
                self.name
            ));
            self.has_open_quote = true;
        }
    }

    pub fn skip(&mut self, tell: &mut Listener) -> Result<(), Failed> {
        let mut rows = RowBuffer::default();
        for _ in 0..self.options.skip_rows {
            if self.read_row(&mut rows, 0)?.is_none() {
                break;
            }
            rows.remarks
                .drain(..)
                .try_for_each(|remark| tell(Event::Warning(remark.text.as_bytes())))?;
        }
        Ok(())
    }

    pub fn header(&mut self, tell: &mut Listener) -> Result<Vec<Vec<u8>>, Failed> {
        let mut rows = RowBuffer::default();
        let Some(info) = self.read_row(&mut rows, MAX_FIELDS)? else {
            return Err(
                Failed::new(FailureKind::Input, format!("{}: empty file", self.name)).bare(),
            );
        };
        if info.fields > MAX_FIELDS {
            let message = format!(
                "{}:{}: too many columns: {} fields in the header",
                self.name, info.line, info.fields
            );
            return Err(Failed::new(FailureKind::Input, message));
        }
        rows.cells
            .truncate(info.fields - usize::from(info.is_cut_off));
        rows.end_row(info.line, 0..0);
        self.check_encoding(&mut rows);
        rows.remarks
            .iter()
            .try_for_each(|remark| tell(Event::Warning(remark.text.as_bytes())))?;
        // A name cannot hold a NUL.
        let name = |&cell: &Cell| match rows.value(cell).bytes().split(|&byte| byte == 0).next() {
            Some([]) | None => b"?".to_vec(),
            Some(name) => name.to_vec(),
        };
        Ok(rows.cells.iter().map(name).collect())
    }

    /// The number of the line that comes next.
    pub fn line(&self) -> u64 {
        self.reader.line()
    }

    /// Whether the next row has arrived from a pipe, after a short wait for it.
    fn await_row(&mut self) -> Result<bool, Failed> {
        const PATIENCE: Duration = Duration::from_millis(10);
        while self.reader.awaits_row() {
            if !self.reader.input().is_ready(PATIENCE) {
                return self.guard.check().map(|()| false);
            }
            let read = self.reader.top_up();
            read.map_err(|error| read_failure(&self.guard, &self.name, error))?;
        }
        Ok(true)
    }

    #[inline]
    fn complete_row(&self, rows: &mut RowBuffer, info: &RowInfo) {
        let width = self.width;
        let start = rows.open_row_start();
        let is_padding = info.fields == 1
            && match rows.value(rows.cells[start]).bytes() {
                b"" => self.options.skip_empty_rows,
                // A line end by itself, where rows are separated by something else.
                b"\n" | b"\r\n" => width > 1,
                _ => false,
            };
        if is_padding {
            return rows.cells.truncate(start);
        }
        // Only CSV's last column is known to be empty, and not missing, when the input ends before it.
        let is_last_empty = info.fields == width && self.options.dialect.syntax == Syntax::Csv;
        if info.is_cut_off && info.fields <= width && !is_last_empty {
            rows.cells[start + info.fields - 1] = Cell::Null;
        }
        if info.fields != width {
            let outcome = if info.fields < width {
                "filling the rest with NULL"
            } else {
                "extras ignored"
            };
            let (name, line, found) = (&self.name, info.line, info.fields);
            rows.remark(format!(
                "{name}:{line}: expected {width} columns but found {found} - {outcome}"
            ));
            rows.cells.resize(start + width, Cell::Null);
        }
        // SQLite would convert these too, but the inserting thread is the bottleneck.
        for cell in self.numeric.iter().map(|column| start + column) {
            if let Some(number) = number_of(rows.value(rows.cells[cell]).bytes()) {
                rows.cells[cell] = number;
            }
        }
        rows.end_row(info.line, 0..0);
    }

    /// Warns of the first row that is not UTF-8.
    fn check_encoding(&mut self, rows: &mut RowBuffer) {
        if self.has_invalid_text
            || encoding_rs::Encoding::utf8_valid_up_to(&rows.bytes) == rows.bytes.len()
        {
            return;
        }
        let is_invalid = |&cell: &Cell| str::from_utf8(rows.value(cell).bytes()).is_err();
        let Some(row) = rows
            .rows
            .iter()
            .position(|row| rows.cells_of(row).iter().any(is_invalid))
        else {
            return;
        };
        let text = format!(
            "{}:{}: the text is not UTF-8 and was stored as it is; .import --auto converts it",
            self.name, rows.rows[row].line
        );
        let at = rows.remarks.partition_point(|remark| remark.row <= row);
        rows.remarks.insert(at, Remark { row, text });
        self.has_invalid_text = true;
    }
}
