//! Rows on their way into a table, packed so that one thread can fill them and another insert them.

use std::ops::Range;

use super::Value;

/// The most rows in one INSERT statement.
pub(crate) const MOST_ROWS: usize = 64;
/// Rows are handed over once they take this much memory, or at most twice as much.
const FULL_BYTES: usize = 192 << 10;
const REMARK_BYTES: usize = 128;

/// Where a text or blob lies in [`RowBuffer::bytes`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Span {
    start: u32,
    end: u32,
}

impl Span {
    /// Readers bound a row far below 4 GiB, so the positions fit.
    pub fn new(range: Range<usize>) -> Span {
        Span {
            start: range.start as u32,
            end: range.end as u32,
        }
    }

    pub fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Cell {
    Null,
    Integer(i64),
    Real(f64),
    Text(Span),
    Blob(Span),
}

#[derive(Clone, Debug)]
pub(crate) struct Row {
    /// The line, or sheet row, on which it starts.
    pub line: u64,
    /// Its place in [`RowBuffer::cells`].
    pub cells: Range<usize>,
    /// Where its text lies, for a reader that may need it again.
    pub source: Range<u64>,
}

/// Something to say about the row at an index of [`RowBuffer::rows`].
#[derive(Debug)]
pub(crate) struct Remark {
    pub row: usize,
    pub text: String,
}

#[derive(Debug, Default)]
pub(crate) struct RowBuffer {
    pub bytes: Vec<u8>,
    pub cells: Vec<Cell>,
    pub rows: Vec<Row>,
    /// In the order of their rows.
    pub remarks: Vec<Remark>,
    /// The line that follows the last row.
    pub next_line: u64,
}

impl RowBuffer {
    pub fn clear(&mut self) {
        self.bytes.clear();
        // One huge row must not pin its memory for the rest of the import.
        self.bytes.shrink_to(4 * FULL_BYTES);
        self.cells.clear();
        self.rows.clear();
        self.remarks.clear();
    }

    /// The memory in use, roughly.
    #[inline]
    pub fn size(&self) -> usize {
        let bookkeeping = size_of_val(&self.cells[..]) + size_of_val(&self.rows[..]);
        self.bytes.len() + bookkeeping + self.remarks.len() * REMARK_BYTES
    }

    #[inline]
    pub fn is_full(&self) -> bool {
        let size = self.size();
        // Whole batches, and the one row that must follow them.
        size >= FULL_BYTES && (self.rows.len() % MOST_ROWS == 1 || size >= 2 * FULL_BYTES)
    }

    /// Copies `bytes` in, for a cell to refer to.
    #[inline]
    pub fn store(&mut self, bytes: &[u8]) -> Span {
        let start = self.bytes.len();
        self.bytes.extend_from_slice(bytes);
        Span::new(start..self.bytes.len())
    }

    pub fn text(&mut self, text: &str) -> Cell {
        Cell::Text(self.store(text.as_bytes()))
    }

    /// Pushes the cells of another bunch's row.
    pub fn copy_cells(&mut self, from: &RowBuffer, row: &Row) {
        for &cell in from.cells_of(row) {
            let copy = match cell {
                Cell::Text(span) => Cell::Text(self.store(&from.bytes[span.range()])),
                Cell::Blob(span) => Cell::Blob(self.store(&from.bytes[span.range()])),
                other => other,
            };
            self.cells.push(copy);
        }
    }

    /// Where the cells of the row being built begin.
    pub fn open_row_start(&self) -> usize {
        self.rows.last().map_or(0, |row| row.cells.end)
    }

    /// Makes a row of the cells pushed since the last one.
    #[inline]
    pub fn end_row(&mut self, line: u64, source: Range<u64>) {
        let cells = self.open_row_start()..self.cells.len();
        self.rows.push(Row {
            line,
            cells,
            source,
        });
    }

    /// Attaches `text` to the row being built.
    pub fn remark(&mut self, text: String) {
        self.remarks.push(Remark {
            row: self.rows.len(),
            text,
        });
    }

    pub fn cells_of(&self, row: &Row) -> &[Cell] {
        &self.cells[row.cells.clone()]
    }

    /// Each row with its remark, where no row has more than one.
    pub fn with_remarks(&self) -> impl Iterator<Item = (&Row, Option<&str>)> {
        let mut remarks = self.remarks.iter().peekable();
        let mut remark_on = move |index| {
            remarks
                .next_if(|remark| remark.row == index)
                .map(|remark| &*remark.text)
        };
        self.rows
            .iter()
            .enumerate()
            .map(move |(index, row)| (row, remark_on(index)))
    }

    #[inline]
    pub fn value(&self, cell: Cell) -> Value<'_> {
        match cell {
            Cell::Null => Value::Null,
            Cell::Integer(number) => Value::Integer(number),
            Cell::Real(number) => Value::Real(number),
            Cell::Text(span) => Value::Text(&self.bytes[span.range()]),
            Cell::Blob(span) => Value::Blob(&self.bytes[span.range()]),
        }
    }
}
