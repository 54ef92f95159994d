//! What differs between two databases, as a report or as the SQL that turns one into the other.
//!
//! `old` is the open database, and `new` the one that it is compared with.

mod patch;
mod report;
mod rows;

use std::io::Write;

use crate::engine::Database;
use crate::error::Failed;
use crate::render::sql_literal;
use crate::rows::Value;
use crate::schema::{Content, Object, Schema, listed};

#[derive(Clone, Copy)]
pub(crate) enum Form {
    Report,
    Sql,
}

/// Compares the main schemas as they stand when it begins. Writes nothing if they are the same.
pub(crate) fn diff(
    old: &Database,
    new: &Database,
    form: Form,
    out: &mut dyn Write,
) -> Result<(), Failed> {
    let _snapshots = [old.snapshot(b"main")?, new.snapshot(b"main")?];
    let old = &Schema::main(old)?.user_defined()?;
    let new = &Schema::main(new)?.user_defined()?;
    match form {
        Form::Report => report::write(old, new, out),
        Form::Sql => patch::write(old, new, out),
    }
}

/// Where the rows of a table are.
#[derive(Clone, Copy, PartialEq)]
enum Rows {
    /// They can be read and written like any table's.
    Own,
    /// It is a full-text index of another table.
    Derived,
    /// It is a full-text index whose text is kept nowhere.
    IndexOnly,
    /// Not in the database.
    Outside,
}

impl Rows {
    fn of(table: &Object) -> Self {
        match table.content() {
            _ if table.is_virtual() && table.shadows.is_empty() => Self::Outside,
            None => Self::Own,
            Some(Content::Absent) => Self::IndexOnly,
            Some(Content::External { .. }) => Self::Derived,
        }
    }
}

/// Each autoincrement counter as the values of its row, if the schema has their table.
fn counters(schema: &Schema) -> Result<Option<Vec<Vec<u8>>>, Failed> {
    let query = "SELECT name, seq FROM main.sqlite_sequence ORDER BY 1, 2";
    let database = schema.database;
    let read = || database.rows(query, &[], |row| literals(&[row.value(0), row.value(1)]));
    let exists = database.has_table(c"main", c"sqlite_sequence");
    exists.then(read).transpose()
}

fn literal(value: Value<'_>) -> Vec<u8> {
    let mut out = Vec::new();
    sql_literal(&mut out, value);
    out
}

fn literals(row: &[Value<'_>]) -> Vec<u8> {
    listed(row.iter().copied().map(literal), ",")
}
