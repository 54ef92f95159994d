//! `.import` as in sqlite3: every field is text, and a bad row is reported and skipped.

use super::bulk::Inserter;
use super::plain_reader::PlainReader;
use crate::engine::{Database, Transaction};
use crate::error::Failed;
use crate::formats::csv::Dialect;
use crate::formats::distinct_names;
use crate::formats::input::Input;
use crate::rows::read_ahead;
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
        match database.execute(&create) {
            Err(failed) if !failed.is_stop() => {
                let message = sql!(shortened(&create), " failed:\n", failed.message_bytes());
                return Err(Failed::new(failed.kind(), message).bare());
            }
            other => other?,
        }
    }
    reader.width = target.width(database)?;
    let mut inserter = Inserter::new(database, target, reader.width, None)?;
    tell(Event::Inserting(inserter.statement().sql()))?;
    if inserter.is_unobserved() {
        // This only saves time, and a `.limit` may refuse it.
        let columns = target.columns(database).unwrap_or_default();
        let is_numeric = |&at: &usize| columns[at].affinity.is_numeric();
        reader.numeric = (0..columns.len()).filter(is_numeric).collect();
    }
    let transaction = transaction.map_or_else(|| Transaction::begin(database), Ok)?;
    let (mut counts, first_line) = (ImportCounts::default(), reader.first_line);
    let mut has_stopped = false;
    let loaded = read_ahead(&mut reader, |rows| {
        let (refused_before, mut start) = (counts.refused, 0);
        // Insert up to each warning, so that warnings and refusals come in the order of their lines.
        for remark in rows.remarks.iter().map(Some).chain([None]) {
            let end = remark.map_or(rows.len(), |remark| remark.row);
            inserter.insert(rows, start..end, &mut |index, failed| {
                counts.refused += 1;
                let place = format!("{name}:{}: INSERT failed: ", rows.rows[index].line);
                tell(Event::Warning(&sql!(place, failed.message_bytes())))?;
                if !options.stops_at_refusal {
                    return Ok(());
                }
                let next = rows.rows.get(index + 1);
                counts.lines = next.map_or(rows.next_line, |row| row.line) - first_line;
                counts.added += index as u64;
                has_stopped = true;
                Err(failed)
            })?;
            if let Some(remark) = remark {
                tell(Event::Warning(remark.text.as_bytes()))?;
            }
            start = end;
        }
        counts.added += rows.len() as u64 - (counts.refused - refused_before);
        Ok(())
    });
    // Stopping at a refused row keeps the rows before it.
    if !has_stopped {
        loaded?;
        counts.lines = reader.line() - first_line;
        counts.has_open_quote = reader.has_open_quote;
    }
    transaction.commit()?;
    Ok(counts)
}

/// Leaves room in a message for the cause that follows the statement.
fn shortened(statement: &[u8]) -> Vec<u8> {
    const MOST_BYTES: usize = 1500;
    match statement.len() > MOST_BYTES {
        true => sql!(*String::from_utf8_lossy(&statement[..MOST_BYTES]), "...\n"),
        false => statement.to_vec(),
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
    let quoted: Vec<_> = names.iter().map(quote_name).collect();
    let lines = Vec::from_iter(quoted.chunks(4).map(|line| line.join(&b", "[..])));
    let (table, columns) = (target.qualified_name(), lines.join(&b",\n "[..]));
    Ok(sql!("CREATE TABLE ", table, "(\n", columns, ")\n"))
}
