//! `.import` as in sqlite3: every field is text, and a bad row is reported and skipped.

use super::bulk::Inserter;
use super::plain_reader::PlainReader;
use crate::engine::{Database, Transaction};
use crate::error::Failed;
use crate::formats::csv::Dialect;
use crate::formats::distinct_names;
use crate::formats::input::Input;
use crate::rows::{RowBuffer, read_ahead};
use crate::schema::Target;
use crate::sql::{quote_name, sql};

#[derive(Clone, Copy)]
pub(crate) struct PlainOptions {
    pub dialect: Dialect,
    pub skip_rows: u64,
    pub skip_empty_rows: bool,
    /// The first row that the table refuses ends the import, and those before it are kept.
    pub stops_at_refusal: bool,
}

/// Messages for the caller to print.
pub(crate) enum Event<'a> {
    Warning(&'a [u8]),
    Creating(&'a [u8]),
    Inserting(&'a [u8]),
}

#[derive(Default)]
pub(crate) struct ImportCounts {
    pub added: u64,
    pub refused: u64,
    pub lines: u64,
    /// A quote swallowed the rest of the input.
    pub has_open_quote: bool,
}

pub(super) type Listener<'a> = dyn FnMut(Event<'_>) -> Result<(), Failed> + 'a;

pub(crate) fn import_plain(
    database: &Database,
    input: Input,
    target: &Target,
    options: PlainOptions,
    tell: &mut Listener,
) -> Result<ImportCounts, Failed> {
    let name = input.name.clone();
    let mut reader = PlainReader::new(database.guard(), input, options);
    reader.skip(tell)?;
    let mut transaction = None;
    if !target.exists(database) {
        let create = create_statement(target, &reader.header(tell)?, &name, tell)?;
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
    reader.width = target.width(database)?;
    let inserter = Inserter::new(database, target, reader.width, None)?;
    tell(Event::Inserting(inserter.statement().sql()))?;
    if inserter.is_unobserved() {
        // This only saves time, and a `.limit` may refuse it.
        let columns = target.columns(database).unwrap_or_default();
        reader
            .numeric
            .extend((0..columns.len()).filter(|&at| columns[at].affinity.is_numeric()));
    }
    let transaction = transaction.map_or_else(|| Transaction::begin(database), Ok)?;
    let mut writer = Writer {
        inserter,
        name: &name,
        first_line: reader.first_line,
        stops_at_refusal: options.stops_at_refusal,
        counts: ImportCounts::default(),
        has_stopped: false,
    };
    let loaded = read_ahead(&mut reader, |rows| writer.write(rows, tell));
    if !writer.has_stopped {
        loaded?;
        writer.counts.lines = reader.line() - reader.first_line;
        writer.counts.has_open_quote = reader.has_open_quote;
    }
    transaction.commit()?;
    Ok(writer.counts)
}

/// Leaves room in a message for the cause that follows the statement.
fn shortened(statement: &[u8]) -> Vec<u8> {
    const MOST_BYTES: usize = 1500;
    match statement.len() > MOST_BYTES {
        true => sql!(*String::from_utf8_lossy(&statement[..MOST_BYTES]), "...\n"),
        false => statement.to_vec(),
    }
}

struct Writer<'a> {
    inserter: Inserter<'a>,
    name: &'a str,
    first_line: u64,
    stops_at_refusal: bool,
    counts: ImportCounts,
    /// `write` failed because `stops_at_refusal` stopped it, so the earlier rows are committed.
    has_stopped: bool,
}

impl Writer<'_> {
    /// Inserts the rows, and reports warnings and refused rows in the order of their lines.
    fn write(&mut self, rows: &RowBuffer, tell: &mut Listener) -> Result<(), Failed> {
        let (refused_before, counts) = (self.counts.refused, &mut self.counts);
        let mut start = 0;
        for remark in rows.remarks.iter().map(Some).chain([None]) {
            let end = remark.map_or(rows.len(), |remark| remark.row);
            self.inserter
                .insert(rows, start..end, &mut |index, failed| {
                    counts.refused += 1;
                    let place = format!("{}:{}: INSERT failed: ", self.name, rows.rows[index].line);
                    tell(Event::Warning(&sql!(place, failed.message_bytes())))?;
                    if !self.stops_at_refusal {
                        return Ok(());
                    }
                    let next = rows.rows.get(index + 1);
                    counts.lines = next.map_or(rows.next_line, |row| row.line) - self.first_line;
                    counts.added += index as u64;
                    self.has_stopped = true;
                    Err(failed)
                })?;
            remark.map_or(Ok(()), |remark| {
                tell(Event::Warning(remark.text.as_bytes()))
            })?;
            start = end;
        }
        counts.added += rows.len() as u64 - (counts.refused - refused_before);
        Ok(())
    }
}

fn create_statement(
    target: &Target,
    header: &[Vec<u8>],
    name: &str,
    tell: &mut Listener,
) -> Result<Vec<u8>, Failed> {
    let names = distinct_names(header);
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
