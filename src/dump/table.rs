//! What it takes to read a table's rows and to write them again.

use crate::engine::extend::quote_name_if_needed;
use crate::engine::inspect::{IndexColumn, TableShape};
use crate::engine::{Database, Statement};
use crate::error::Failed;
use crate::rows::Value;
use crate::sql::{quote_name, sql};

/// A name, in quotes only if it needs them.
pub(crate) fn spelled(name: &[u8]) -> Vec<u8> {
    quote_name_if_needed(name).into_owned()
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
    fn of(column: &IndexColumn) -> Self {
        Self {
            name: spelled(&column.name),
            collation: spelled(&column.collation),
            descending: column.descending,
        }
    }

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

impl Rowid {
    fn of(shape: &TableShape) -> Self {
        match (shape.rowid_alias, &shape.clustered_key) {
            (_, Some(_)) => Self::Absent,
            (Some(alias), _) => Self::Column(spelled(&shape.columns[alias].name)),
            (None, None) => shape
                .first_reaching_rowid(["rowid", "_rowid_", "oid"])
                .map_or(Self::Unreachable, Self::Hidden),
        }
    }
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

impl Table {
    pub fn read(database: &Database, name: &[u8]) -> Result<Self, Failed> {
        let shape = database.table_shape(name)?;
        if shape.columns.is_empty() {
            // The pragma is silent about a table that cannot be used; a query names the cause.
            database.prepare(sql!("SELECT * FROM main.", quote_name(name)))?;
        }
        let columns = shape.plain_columns().map(|column| spelled(&column.name));
        Ok(Self {
            name: spelled(name),
            columns: columns.collect(),
            rowid: Rowid::of(&shape),
            key: shape.key.iter().map(KeyColumn::of).collect(),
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
