//! Spells what was recovered as SQL.

use std::io::Write;

use super::layout::{Header, Layout};
use super::record::Encoding;
use crate::dump::for_a_shell;
use crate::error::Failed;
use crate::guard::Guard;
use crate::render::sql_literal;
use crate::rows::Value;
use crate::schema::{KeySource, Object, Rowid, Storage, Table, identifier};
use crate::sql::{quote_text, sql};

/// Where a row was found, for the lost-and-found table.
#[derive(Clone, Copy)]
pub(super) struct Origin {
    pub root: u32,
    pub page: u32,
}

/// SQLite's limit on columns, less the four that say where a lost row came from.
const MOST_LOST_FIELDS: usize = 2000 - 4;

/// A lost row that would need more NULLs than this names its columns instead, so that one wide
/// record of garbage does not swell all the others.
const MOST_PADDING: usize = 32;

pub(super) struct Script<'a> {
    out: &'a mut dyn Write,
    guard: &'a Guard,
    encoding: Encoding,
}

/// How the records of one table become rows.
pub(super) struct RecordLayout<'a> {
    table: &'a Table,
    /// The column of each field.
    stored: Vec<usize>,
    /// The name under which the rowid is inserted.
    rowid: Option<Vec<u8>>,
}

impl<'a> RecordLayout<'a> {
    pub fn new(table: &'a Table, keep_rowids: bool) -> Self {
        let rowid = match table.rowid {
            Rowid::Column(at) => Some(quote_text(&table.columns[at].name)),
            _ => table.rowid_name().filter(|_| keep_rowids).map(Vec::from),
        };
        // The records of a `WITHOUT ROWID` table start with its key.
        let key = table.key.iter().filter_map(|part| match part.source {
            KeySource::Column(at) if table.rowid == Rowid::Absent => Some(at),
            _ => None,
        });
        let key: Vec<_> = key.collect();
        let is_other =
            |at: &usize| !key.contains(at) && table.columns[*at].storage != Storage::Computed;
        let others = (0..table.columns.len()).filter(is_other);
        let stored = key.iter().copied().chain(others).collect();
        Self {
            table,
            stored,
            rowid,
        }
    }

    pub fn field_count(&self) -> usize {
        self.stored.len()
    }

    /// Whether the table would take this record as it is. A short one leaves the rest to defaults.
    pub fn accepts(&self, fields: &[Value]) -> bool {
        self.stored.iter().enumerate().all(|(position, &at)| {
            let (column, field) = (&self.table.columns[at], fields.get(position));
            let is_null = field.map_or(column.default.is_none(), |it| *it == Value::Null);
            !(is_null && column.not_null) || self.table.rowid == Rowid::Column(at)
        })
    }

    /// The names and values of the `INSERT` for a record.
    fn row<'v>(&self, rowid: Option<i64>, fields: &[Value<'v>]) -> (Vec<Vec<u8>>, Vec<Value<'v>>) {
        let key = self.rowid.clone().zip(rowid.map(Value::Integer));
        let written = self.stored.iter().zip(fields).filter_map(|(&at, value)| {
            let column = &self.table.columns[at];
            (column.storage == Storage::Plain && self.table.rowid != Rowid::Column(at))
                .then(|| (quote_text(&column.name), *value))
        });
        key.into_iter().chain(written).unzip()
    }
}

impl<'a> Script<'a> {
    pub fn new(out: &'a mut dyn Write, guard: &'a Guard, encoding: Encoding) -> Self {
        Self {
            out,
            guard,
            encoding,
        }
    }

    pub fn begin(&mut self, header: &Header, layout: Layout) -> Result<(), Failed> {
        let settings = [
            ("encoding", self.encoding.name().to_owned()),
            ("page_size", layout.page_size.to_string()),
            ("auto_vacuum", header.auto_vacuum().to_string()),
            ("user_version", header.user_version().to_string()),
            ("application_id", header.application_id().to_string()),
        ];
        writeln!(self.out, ".dbconfig defensive off")?;
        self.statement(b"BEGIN")?;
        self.statement(b"PRAGMA writable_schema = on")?;
        self.statement(b"PRAGMA foreign_keys = off")?;
        for (name, value) in settings {
            writeln!(self.out, "PRAGMA {name} = '{value}';")?;
        }
        Ok(())
    }

    pub fn end(&mut self) -> Result<(), Failed> {
        self.statement(b"PRAGMA writable_schema = off")?;
        self.statement(b"COMMIT")
    }

    pub fn statement(&mut self, sql: &[u8]) -> Result<(), Failed> {
        self.out.write_all(sql)?;
        Ok(self.out.write_all(b";\n")?)
    }

    pub fn note_unusable(&mut self, name: &[u8]) -> Result<(), Failed> {
        let name = String::from_utf8_lossy(name);
        let note = format!("-- The definition of {name:?} could not be recovered.");
        Ok(writeln!(self.out, "{note}")?)
    }

    pub fn create(&mut self, object: &Object) -> Result<(), Failed> {
        if !object.is_virtual() {
            return self.statement(&for_a_shell(&object.sql));
        }
        let name = quote_text(&object.name);
        let values = sql!(name, ", ", name, ", 0, ", quote_text(&object.sql));
        let insert = sql!("INSERT INTO sqlite_schema VALUES('table', ", values, ")");
        self.statement(&for_a_shell(&insert))
    }

    pub fn row(
        &mut self,
        layout: &RecordLayout,
        rowid: Option<i64>,
        fields: &[Value],
    ) -> Result<(), Failed> {
        let (names, values) = layout.row(rowid, fields);
        if names.is_empty() {
            return Ok(());
        }
        let (table, names) = (quote_text(&layout.table.name), names.join(&b", "[..]));
        let head = sql!("INSERT OR IGNORE INTO ", table, "(", names, ") VALUES (");
        self.insert(head, &values)
    }

    /// Creates the lost-and-found table, for records of up to `fields` fields.
    pub fn create_lost(&mut self, table: &[u8], fields: usize) -> Result<(), Failed> {
        let columns = lost_columns(fields);
        let origin = "(rootpgno INTEGER, pgno INTEGER, nfield INTEGER, id INTEGER";
        let table = identifier(table);
        self.statement(&sql!("CREATE TABLE ", table, origin, columns, ")"))
    }

    pub fn lost_row(
        &mut self,
        (table, width): (&[u8], usize),
        origin: Origin,
        rowid: Option<i64>,
        fields: &[Value],
    ) -> Result<(), Failed> {
        let mut values = vec![
            Value::Integer(origin.root.into()),
            Value::Integer(origin.page.into()),
            Value::Integer(fields.len() as i64),
            rowid.map_or(Value::Null, Value::Integer),
        ];
        values.extend(fields);
        let mut head = sql!("INSERT INTO ", identifier(table));
        let count = if width > fields.len() + MOST_PADDING {
            let columns = lost_columns(fields.len());
            head = sql!(head, "(rootpgno, pgno, nfield, id", columns, ")");
            fields.len()
        } else {
            width
        };
        values.resize(4 + count.min(MOST_LOST_FIELDS), Value::Null);
        self.insert(sql!(head, " VALUES("), &values)
    }

    fn insert(&mut self, mut line: Vec<u8>, values: &[Value]) -> Result<(), Failed> {
        self.guard.count_rows(1)?;
        for (index, value) in values.iter().enumerate() {
            if index > 0 {
                line.extend_from_slice(b", ");
            }
            match value {
                Value::Text(text) => {
                    sql_literal(&mut line, Value::Text(&self.encoding.decode(text)))
                }
                other => sql_literal(&mut line, *other),
            }
        }
        line.push(b')');
        self.statement(&line)
    }
}

fn lost_columns(fields: usize) -> String {
    (0..fields.min(MOST_LOST_FIELDS))
        .map(|index| format!(", c{index}"))
        .collect()
}
