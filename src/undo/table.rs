//! A table as a changeset sees it.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};

use super::refusal;
use crate::engine::changeset::{Change, Operation};
use crate::engine::{Database, Statement};
use crate::error::Failed;
use crate::rows::Value;
use crate::schema::{Kind, Rowid, Schema};
use crate::sql::{quote_name, sql};

/// A changeset has no rowids for a table with another key, so they are noted before the write,
/// in tables of up to this many rows.
const MOST_NOTED_ROWIDS: usize = 100_000;

/// Rowids by the digest of their rows' keys.
pub(super) type Rowids = HashMap<u64, i64>;

pub(super) struct Table {
    pub name: Vec<u8>,
    /// `schema.name`
    pub qualified: Vec<u8>,
    pub definition: Vec<u8>,
    /// Those that are not generated, after the rowid if there is no primary key.
    pub columns: Vec<Vec<u8>>,
    pub key: Vec<usize>,
    /// Key columns that allow NULL. A session does not see the rows that hold one.
    nullable_key: Vec<usize>,
    /// A name for the rowid, when the key is something else.
    pub separate_rowid: Option<&'static str>,
}

impl Table {
    /// `None` for a view, whose triggers do the writing.
    pub fn read(schema: &Schema, name: &[u8]) -> Result<Option<Table>, Failed> {
        let shown = String::from_utf8_lossy(name);
        let object = match schema.table_or_view(name) {
            Some(view) if view.kind == Kind::View => return Ok(None),
            Some(table) if !table.is_virtual() => table,
            _ => {
                return Err(refusal(format!(
                    "it writes to the virtual table \"{shown}\""
                )));
            }
        };
        let shape = schema.table(name)?;
        let plain: Vec<_> = shape.plain_columns().collect();
        let is_in_key = |&at: &usize| plain[at].key_place.is_some();
        let mut table = Table {
            name: name.to_vec(),
            qualified: shape.qualified_name(),
            definition: object.sql.clone(),
            columns: plain.iter().map(|column| column.name.clone()).collect(),
            key: (0..plain.len()).filter(is_in_key).collect(),
            nullable_key: Vec::new(),
            separate_rowid: None,
        };
        if table.key.is_empty() {
            // The session reaches the rowid by this name alone.
            let rowid = shape.rowid_name().filter(|&name| name == "_rowid_");
            let hidden = || refusal(format!("the columns of \"{shown}\" hide its rowid"));
            table.columns.insert(0, rowid.ok_or_else(hidden)?.into());
            table.key.push(0);
        } else if shape.rowid == Rowid::Hidden {
            table.separate_rowid = shape.rowid_name();
            table.nullable_key = table.key.clone();
            table.nullable_key.retain(|&at| !plain[at].not_null);
        }
        Ok(Some(table))
    }

    /// Each of `columns`, quoted and followed by `suffix`, with `separator` between them.
    pub fn list(
        &self,
        columns: impl IntoIterator<Item = usize>,
        suffix: &str,
        separator: &str,
    ) -> Vec<u8> {
        let items: Vec<_> = columns
            .into_iter()
            .map(|at| sql!(quote_name(&self.columns[at]), suffix))
            .collect();
        items.join(separator.as_bytes())
    }

    pub fn all_columns(&self) -> Vec<u8> {
        self.list(0..self.columns.len(), "", ", ")
    }

    /// A `WHERE` clause with a parameter for each column of the key.
    pub fn where_key(&self) -> Vec<u8> {
        sql!(
            " WHERE ",
            self.list(self.key.iter().copied(), " = ?", " AND ")
        )
    }

    pub fn key_of<'a>(&self, change: &Change<'a>) -> Vec<Value<'a>> {
        let values = if change.operation == Operation::Insert {
            &change.new
        } else {
            &change.old
        };
        self.key
            .iter()
            .map(|&at| values[at].unwrap_or(Value::Null))
            .collect()
    }

    pub fn refuse_null_keys(&self, database: &Database) -> Result<(), Failed> {
        if self.nullable_key.is_empty() {
            return Ok(());
        }
        let any_null = self.list(self.nullable_key.iter().copied(), " IS NULL", " OR ");
        let query = sql!("SELECT 1 FROM ", self.qualified, " WHERE ", any_null);
        let reason = sql!("\"", self.name, "\" has rows with NULL in the primary key");
        database
            .integer(query)?
            .map_or(Ok(()), |_| Err(refusal(reason)))
    }

    pub fn rowids(&self, database: &Database) -> Result<Rowids, Failed> {
        let Some(rowid) = self.separate_rowid else {
            return Ok(Rowids::new());
        };
        let beyond = format!(" LIMIT 1 OFFSET {MOST_NOTED_ROWIDS}");
        let beyond = sql!("SELECT 1 FROM ", self.qualified, beyond);
        if database.integer(beyond)?.is_some() {
            return Ok(Rowids::new());
        }
        let key = self.list(self.key.iter().copied(), "", ", ");
        let entry = |row: &Statement| {
            let key = (1..=self.key.len()).map(|at| row.value(at));
            Some((digest(key), row.value(0).integer()?))
        };
        let query = sql!("SELECT ", rowid, ", ", key, " FROM ", self.qualified);
        let entries = database.rows(query, &[], entry)?;
        Ok(entries.into_iter().flatten().collect())
    }
}

pub(super) fn digest<'a>(values: impl IntoIterator<Item = Value<'a>>) -> u64 {
    let mut hasher = DefaultHasher::new();
    for value in values {
        std::mem::discriminant(&value).hash(&mut hasher);
        match value {
            Value::Integer(number) => number.hash(&mut hasher),
            Value::Real(number) => number.to_bits().hash(&mut hasher),
            other => other.bytes().hash(&mut hasher),
        }
    }
    hasher.finish()
}
