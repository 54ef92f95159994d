//! Spells what was recovered as SQL.

use std::io::Write;

use super::layout::{Header, Layout};
use super::record::Encoding;
use super::schema::{Kind, Object};
use crate::dump::{for_a_shell, spelled};
use crate::engine::inspect::{Storage, TableShape};
use crate::error::Failed;
use crate::guard::Guard;
use crate::render::sql_literal;
use crate::rows::Value;
use crate::sql::{quote_text, sql};

/// Where a row was found, for the lost-and-found table.
#[derive(Clone, Copy)]
pub(super) struct Origin {
    pub(super) root: u32,
    pub(super) page: u32,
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
    name: &'a [u8],
    shape: &'a TableShape,
    stored: Vec<usize>,
    /// The name under which the rowid is inserted.
    rowid: Option<Vec<u8>>,
}

impl<'a> RecordLayout<'a> {
    pub(super) fn new(name: &'a [u8], shape: &'a TableShape, keep_rowids: bool) -> Self {
        let rowid = match shape.rowid_alias {
            Some(column) => Some(quote_text(&shape.columns[column].name)),
            None => shape.rowid_name().filter(|_| keep_rowids).map(Vec::from),
        };
        let stored = Object::stored_columns(shape);
        Self {
            name,
            shape,
            stored,
            rowid,
        }
    }

    pub(super) fn field_count(&self) -> usize {
        self.stored.len()
    }

    /// Whether the table would take this record as it is. A short one leaves the rest to defaults.
    pub(super) fn accepts(&self, fields: &[Value]) -> bool {
        self.stored.iter().enumerate().all(|(position, &index)| {
            let column = &self.shape.columns[index];
            let is_null = fields
                .get(position)
                .map_or(!column.has_default, |it| *it == Value::Null);
            !(is_null && column.not_null) || self.shape.rowid_alias == Some(index)
        })
    }

    fn columns<'v>(
        &self,
        rowid: Option<i64>,
        fields: &[Value<'v>],
    ) -> (Vec<Vec<u8>>, Vec<Value<'v>>) {
        let key = self.rowid.clone().zip(rowid.map(Value::Integer));
        let written = self
            .stored
            .iter()
            .zip(fields)
            .filter_map(|(&index, value)| {
                let column = &self.shape.columns[index];
                let written =
                    column.storage == Storage::Plain && self.shape.rowid_alias != Some(index);
                written.then(|| (quote_text(&column.name), *value))
            });
        key.into_iter().chain(written).unzip()
    }
}

impl<'a> Script<'a> {
    pub(super) fn new(out: &'a mut dyn Write, guard: &'a Guard, encoding: Encoding) -> Self {
        Self {
            out,
            guard,
            encoding,
        }
    }

    pub(super) fn begin(&mut self, header: &Header, layout: Layout) -> Result<(), Failed> {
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

    pub(super) fn end(&mut self) -> Result<(), Failed> {
        self.statement(b"PRAGMA writable_schema = off")?;
        self.statement(b"COMMIT")
    }

    pub(super) fn statement(&mut self, sql: &[u8]) -> Result<(), Failed> {
        self.out.write_all(sql)?;
        Ok(self.out.write_all(b";\n")?)
    }

    pub(super) fn note_unusable(&mut self, name: &[u8]) -> Result<(), Failed> {
        let name = String::from_utf8_lossy(name);
        Ok(writeln!(
            self.out,
            "-- The definition of {name:?} could not be recovered."
        )?)
    }

    pub(super) fn create(&mut self, object: &Object) -> Result<(), Failed> {
        if object.kind != Kind::VirtualTable {
            return self.statement(&for_a_shell(&object.sql));
        }
        let name = quote_text(&object.name);
        let head = sql!(
            "INSERT INTO sqlite_schema VALUES('table', ",
            name,
            ", ",
            name,
            ", 0, "
        );
        self.statement(&for_a_shell(&sql!(head, quote_text(&object.sql), ")")))
    }

    pub(super) fn row(
        &mut self,
        layout: &RecordLayout,
        rowid: Option<i64>,
        fields: &[Value],
    ) -> Result<(), Failed> {
        let (names, values) = layout.columns(rowid, fields);
        if names.is_empty() {
            return Ok(());
        }
        let names = names.join(&b", "[..]);
        let head = sql!(
            "INSERT OR IGNORE INTO ",
            quote_text(layout.name),
            "(",
            names,
            ") VALUES ("
        );
        self.insert(head, &values)
    }

    /// Creates the lost-and-found table, for records of up to `fields` fields.
    pub(super) fn create_lost(&mut self, table: &[u8], fields: usize) -> Result<(), Failed> {
        let columns = lost_columns(fields);
        let origin = "(rootpgno INTEGER, pgno INTEGER, nfield INTEGER, id INTEGER";
        self.statement(&sql!("CREATE TABLE ", spelled(table), origin, columns, ")"))
    }

    pub(super) fn lost_row(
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
        let mut head = sql!("INSERT INTO ", spelled(table));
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
