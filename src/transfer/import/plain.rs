//! `.import` as sqlite3 has it: every field is text, and a faulty row is reported and passed.

use std::sync::Arc;

use super::delimited::{Dialect, Flaw, MAX_FIELDS, Manner, Reader, Shape};
use super::input::{Input, max_row_bytes, read_failure};
use super::relay::{Deliver, relay};
use super::{names, number};
use crate::db::Database;
use crate::db::load::{Cell, Inserter, Rows, Target, Transaction};
use crate::error::{Failed, FailureKind};
use crate::guard::Guard;
use crate::sql::{quote_name, sql};

#[derive(Clone, Copy)]
pub(crate) struct PlainOptions {
    pub(crate) dialect: Dialect,
    pub(crate) skip_rows: u64,
    pub(crate) skip_empty_rows: bool,
}

/// What happens on the way, for the caller to print.
pub(crate) enum Event<'a> {
    Warning(&'a [u8]),
    Creating(&'a [u8]),
    Inserting(&'a [u8]),
}

#[derive(Default)]
pub(crate) struct Tally {
    pub(crate) added: u64,
    pub(crate) refused: u64,
    pub(crate) lines: u64,
    /// A quote swallowed the rest of the input.
    pub(crate) has_open_quote: bool,
}

type Listener<'a> = dyn FnMut(Event<'_>) -> Result<(), Failed> + 'a;

pub(crate) fn import_plain(
    database: &Database,
    input: Input,
    target: &Target,
    options: PlainOptions,
    tell: &mut Listener,
) -> Result<Tally, Failed> {
    let name = input.name.clone();
    let mut parser = Parser::new(database.guard(), input, options);
    parser.skip(tell)?;
    let mut transaction = None;
    if !target.exists(database) {
        let create = create_statement(target, &parser.header(tell)?, &name, tell)?;
        tell(Event::Creating(&create))?;
        transaction = Some(Transaction::begin(database)?);
        database
            .execute(&create)
            .map_err(|failed| match failed.is_stop() {
                true => failed,
                false => Failed::new(
                    failed.kind(),
                    sql!(shortened(&create), " failed:\n", failed.message_bytes()),
                )
                .bare(),
            })?;
    }
    let width = target.width(database)?;
    let mut inserter = Inserter::new(database, target, width, None)?;
    tell(Event::Inserting(inserter.sql()))?;
    let transaction = transaction.map_or_else(|| Transaction::begin(database), Ok)?;
    let numeric = inserter.numeric_columns();
    let (mut offered, mut refused) = (0, 0);
    let parsed = relay(
        |deliver| parser.deliver_rows(width, &numeric, deliver),
        |rows| {
            offered += rows.rows.len() as u64;
            insert_rows(&mut inserter, rows, &name, tell).map(|count| refused += count)
        },
    )?;
    transaction.commit()?;
    Ok(Tally {
        added: offered - refused,
        refused,
        ..parsed
    })
}

/// Leaves room in a message for the cause that follows the statement.
fn shortened(statement: &[u8]) -> Vec<u8> {
    const MOST_BYTES: usize = 1500;
    match statement.len() > MOST_BYTES {
        true => sql!(*String::from_utf8_lossy(&statement[..MOST_BYTES]), "...\n"),
        false => statement.to_vec(),
    }
}

/// Inserts the rows, with each warning in its place among the refusals. Returns how many were refused.
fn insert_rows(
    inserter: &mut Inserter,
    rows: &Rows,
    name: &str,
    tell: &mut Listener,
) -> Result<u64, Failed> {
    let (mut start, mut refused) = (0, 0);
    for remark in rows.remarks.iter().map(Some).chain([None]) {
        let end = remark.map_or(rows.rows.len(), |remark| remark.row);
        inserter.insert(rows, start..end, &mut |index, failed| {
            refused += 1;
            let place = format!("{name}:{}: INSERT failed: ", rows.rows[index].line);
            tell(Event::Warning(&sql!(place, failed.message_bytes())))
        })?;
        remark.map_or(Ok(()), |remark| {
            tell(Event::Warning(remark.text.as_bytes()))
        })?;
        start = end;
    }
    Ok(refused)
}

fn create_statement(
    target: &Target,
    header: &[Vec<u8>],
    name: &str,
    tell: &mut Listener,
) -> Result<Vec<u8>, Failed> {
    let names = names::distinct_names(header);
    let changed = header.iter().zip(&names).filter(|(old, new)| old != new);
    let renamings: Vec<Vec<u8>> = changed
        .map(|(old, new)| sql!(quote_name(old), " to ", quote_name(new)))
        .collect();
    if !renamings.is_empty() {
        let heading = format!("Columns renamed during .import {name} due to duplicates:\n");
        tell(Event::Warning(&sql!(heading, renamings.join(&b",\n"[..]))))?;
    }
    let line = |names: &[Vec<u8>]| {
        names
            .iter()
            .map(quote_name)
            .collect::<Vec<_>>()
            .join(&b", "[..])
    };
    let columns = names
        .chunks(4)
        .map(line)
        .collect::<Vec<_>>()
        .join(&b",\n "[..]);
    Ok(sql!(
        "CREATE TABLE ",
        target.qualified_name(),
        "(\n",
        columns,
        ")\n"
    ))
}

struct Parser {
    guard: Arc<Guard>,
    reader: Reader<Input>,
    options: PlainOptions,
    name: String,
    first_line: u64,
    size: u64,
    has_open_quote: bool,
    has_invalid_text: bool,
}

impl Parser {
    fn new(guard: &Arc<Guard>, input: Input, options: PlainOptions) -> Parser {
        let (name, first_line, size) = (
            input.name.clone(),
            input.first_line,
            input.size.unwrap_or(0),
        );
        let reader = Reader::new(input, options.dialect, first_line, max_row_bytes(guard));
        Parser {
            guard: Arc::clone(guard),
            reader,
            options,
            name,
            first_line,
            size,
            has_open_quote: false,
            has_invalid_text: false,
        }
    }

    #[inline]
    fn read_row(&mut self, rows: &mut Rows, keep: usize) -> Result<Option<Shape>, Failed> {
        let shape = self
            .reader
            .read_row(rows, keep)
            .map_err(|error| read_failure(&self.guard, &self.name, error))?;
        if !self.reader.flaws.is_empty() {
            self.remark_on_flaws(rows);
        }
        Ok(shape)
    }

    fn remark_on_flaws(&mut self, rows: &mut Rows) {
        /// More warnings than this about one row would help nobody.
        const MOST_WARNINGS: usize = 10_000;
        let warnings = self.reader.flaws.iter().flat_map(|flaw| match *flaw {
            Flaw::UnescapedQuote { line, times } => {
                std::iter::repeat_n((line, "unescaped \" character"), times as usize)
            }
            Flaw::UnterminatedQuote { .. } => std::iter::repeat_n((0, ""), 0),
        });
        warnings
            .take(MOST_WARNINGS)
            .for_each(|(line, text)| rows.remark(format!("{}:{line}: {text}", self.name)));
        if let Some(Flaw::UnterminatedQuote { line }) = self.reader.flaws.drain(..).next_back() {
            rows.remark(format!(
                "{}:{line}: unterminated \"-quoted field",
                self.name
            ));
            self.has_open_quote = true;
        }
    }

    fn skip(&mut self, tell: &mut Listener) -> Result<(), Failed> {
        let mut rows = Rows::default();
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

    fn header(&mut self, tell: &mut Listener) -> Result<Vec<Vec<u8>>, Failed> {
        let mut rows = Rows::default();
        let Some(shape) = self.read_row(&mut rows, MAX_FIELDS)? else {
            return Err(
                Failed::new(FailureKind::Input, format!("{}: empty file", self.name)).bare(),
            );
        };
        if shape.fields > MAX_FIELDS {
            let message = format!(
                "{}:{}: too many columns: {} fields in the header",
                self.name, shape.line, shape.fields
            );
            return Err(Failed::new(FailureKind::Input, message));
        }
        rows.cells
            .truncate(shape.fields - usize::from(shape.is_cut_off));
        rows.end_row(shape.line, 0..0);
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

    fn deliver_rows(
        mut self,
        width: usize,
        numeric: &[usize],
        deliver: &mut Deliver,
    ) -> Result<Tally, Failed> {
        let mut rows = Rows::default();
        loop {
            let shape = self.read_row(&mut rows, width)?;
            if let Some(shape) = &shape {
                self.complete_row(&mut rows, shape, width, numeric);
            }
            if shape.is_none() || rows.is_full() {
                self.check_encoding(&mut rows);
                self.guard.report_progress(self.reader.offset(), self.size);
                deliver(&mut rows)?;
            }
            if shape.is_none() {
                let lines = self.reader.line() - self.first_line;
                return Ok(Tally {
                    lines,
                    has_open_quote: self.has_open_quote,
                    ..Tally::default()
                });
            }
        }
    }

    #[inline]
    fn complete_row(&self, rows: &mut Rows, shape: &Shape, width: usize, numeric: &[usize]) {
        let start = rows.open_row_start();
        let is_padding = shape.fields == 1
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
        let is_last_empty = shape.fields == width && self.options.dialect.manner == Manner::Csv;
        if shape.is_cut_off && shape.fields <= width && !is_last_empty {
            rows.cells[start + shape.fields - 1] = Cell::Null;
        }
        if shape.fields != width {
            let outcome = if shape.fields < width {
                "filling the rest with NULL"
            } else {
                "extras ignored"
            };
            let (name, line, found) = (&self.name, shape.line, shape.fields);
            rows.remark(format!(
                "{name}:{line}: expected {width} columns but found {found} - {outcome}"
            ));
            rows.cells.resize(start + width, Cell::Null);
        }
        // The engine would convert these anyway, on the thread that has no time to spare.
        for cell in numeric.iter().map(|column| start + column) {
            if let Some(number) = number::plain(rows.value(rows.cells[cell]).bytes()) {
                rows.cells[cell] = number;
            }
        }
        rows.end_row(shape.line, 0..0);
    }

    /// Warns of the first row that is not UTF-8.
    fn check_encoding(&mut self, rows: &mut Rows) {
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
        rows.remarks
            .insert(at, crate::db::load::Remark { row, text });
        self.has_invalid_text = true;
    }
}
