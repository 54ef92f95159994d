//! What it takes to read a table's rows and to write them again.

use crate::db::{Database, Statement, Value};
use crate::error::Failed;
use crate::render::sql_name;
use crate::sql::{quote_name, quote_text, sql};

/// A name, in quotes only if it needs them.
pub(crate) fn spelled(name: &[u8]) -> Vec<u8> {
    let mut out = Vec::new();
    sql_name(&mut out, name);
    out
}

pub(crate) fn listed(items: &[Vec<u8>]) -> Vec<u8> {
    items.join(&b',')
}

pub(crate) fn current_row<'a>(statement: &'a Statement<'_>) -> Result<Vec<Value<'a>>, Failed> {
    (0..statement.column_count())
        .map(|index| statement.try_value(index))
        .collect()
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct KeyColumn {
    pub name: Vec<u8>,
    pub collation: Vec<u8>,
    pub descending: bool,
}

impl KeyColumn {
    /// The `ORDER BY` term that follows the index, in one direction or the other.
    pub fn order_term(&self, backwards: bool) -> Vec<u8> {
        let direction = if self.descending == backwards {
            " ASC"
        } else {
            " DESC"
        };
        sql!(self.name, " COLLATE ", self.collation, direction)
    }
}

#[derive(Debug)]
pub(crate) enum Rowid {
    /// No column holds it, and this name reaches it.
    Hidden(&'static str),
    /// An `INTEGER PRIMARY KEY`.
    Column(Vec<u8>),
    /// Columns have taken all three of its names.
    Unreachable,
    /// `WITHOUT ROWID`.
    Absent,
}

/// A table of the main schema. Every name is spelled for use in SQL.
#[derive(Debug)]
pub(crate) struct Table {
    pub name: Vec<u8>,
    /// Those that are neither generated nor hidden.
    pub columns: Vec<Vec<u8>>,
    pub rowid: Rowid,
    /// The primary key, unless that is the rowid.
    pub key: Vec<KeyColumn>,
}

struct Declared {
    name: Vec<u8>,
    is_key: bool,
    is_stored: bool,
}

impl Table {
    pub fn read(database: &Database, name: &[u8]) -> Result<Self, Failed> {
        let declared = database.rows(pragma("table_xinfo", name), &[], |row| Declared {
            name: row.value(1).bytes().to_vec(),
            is_key: row.value(5) != Value::Integer(0),
            is_stored: row.value(6) == Value::Integer(0),
        })?;
        if declared.is_empty() {
            // The pragma is silent about a table that cannot be used; a query names the cause.
            database.prepare(sql!("SELECT * FROM main.", quote_name(name)))?;
        }
        // Only a table without a rowid is itself an index.
        let mut key = index_columns(database, name)?;
        let rowid = if key.is_empty() {
            let indexes = unique_indexes(database, name)?;
            if let Some(primary) = indexes.iter().find(|index| index.is_primary) {
                key = index_columns(database, &primary.name)?;
            }
            rowid_of(&declared, key.is_empty())
        } else {
            Rowid::Absent
        };
        let stored = declared.iter().filter(|column| column.is_stored);
        let columns = stored.map(|column| spelled(&column.name)).collect();
        Ok(Self {
            name: spelled(name),
            columns,
            rowid,
            key,
        })
    }

    pub fn rowid_name(&self) -> Option<&[u8]> {
        match &self.rowid {
            Rowid::Hidden(name) => Some(name.as_bytes()),
            Rowid::Column(name) => Some(name),
            Rowid::Unreachable | Rowid::Absent => None,
        }
    }

    /// The columns, after the rowid if none of them holds it.
    pub fn columns_with_rowid(&self) -> Vec<Vec<u8>> {
        let mut columns = self.columns.clone();
        if let Rowid::Hidden(name) = self.rowid {
            columns.insert(0, name.into());
        }
        columns
    }

    pub fn select(&self, columns: &[Vec<u8>]) -> Vec<u8> {
        sql!("SELECT ", listed(columns), " FROM main.", self.name)
    }

    /// `INSERT INTO name(columns) VALUES`
    pub fn insert_head(&self, columns: &[Vec<u8>]) -> Vec<u8> {
        sql!("INSERT INTO ", self.name, "(", listed(columns), ") VALUES")
    }
}

fn pragma(name: &str, argument: &[u8]) -> Vec<u8> {
    sql!("PRAGMA main.", name, "(", quote_text(argument), ")")
}

fn rowid_of(declared: &[Declared], key_is_rowid: bool) -> Rowid {
    if let Some(key) = declared.iter().find(|column| key_is_rowid && column.is_key) {
        return Rowid::Column(spelled(&key.name));
    }
    let is_taken = |name: &str| {
        declared
            .iter()
            .any(|column| column.name.eq_ignore_ascii_case(name.as_bytes()))
    };
    let free = ["rowid", "_rowid_", "oid"]
        .into_iter()
        .find(|name| !is_taken(name));
    free.map_or(Rowid::Unreachable, Rowid::Hidden)
}

pub(crate) struct UniqueIndex {
    pub name: Vec<u8>,
    pub is_primary: bool,
    pub is_partial: bool,
}

pub(crate) fn unique_indexes(
    database: &Database,
    table: &[u8],
) -> Result<Vec<UniqueIndex>, Failed> {
    let indexes = database.rows(pragma("index_list", table), &[], |row| {
        (row.value(2) == Value::Integer(1)).then(|| UniqueIndex {
            name: row.value(1).bytes().to_vec(),
            is_primary: row.value(3).bytes() == b"pk",
            is_partial: row.value(4) == Value::Integer(1),
        })
    })?;
    Ok(indexes.into_iter().flatten().collect())
}

/// What an index is sorted by. An expression has the empty name.
pub(crate) fn index_columns(database: &Database, index: &[u8]) -> Result<Vec<KeyColumn>, Failed> {
    let columns = database.rows(pragma("index_xinfo", index), &[], |row| {
        (row.value(5) == Value::Integer(1)).then(|| KeyColumn {
            name: spelled(row.value(2).bytes()),
            descending: row.value(3) == Value::Integer(1),
            collation: spelled(row.value(4).bytes()),
        })
    })?;
    Ok(columns.into_iter().flatten().collect())
}
