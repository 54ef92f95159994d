//! The indexes of a table.

use super::{number, pragma, text};
use crate::engine::Database;
use crate::error::Failed;

#[derive(Debug, PartialEq)]
pub(crate) struct Index {
    pub name: Vec<u8>,
    pub is_unique: bool,
    pub is_primary: bool,
    pub is_partial: bool,
    pub columns: Vec<IndexColumn>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct IndexColumn {
    pub source: KeySource,
    /// Empty unless its source is a column.
    pub name: Vec<u8>,
    pub collation: Vec<u8>,
    pub descending: bool,
    /// It was declared, and is not merely there to find the row.
    pub is_key: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum KeySource {
    Column(usize),
    Rowid,
    Expression,
}

impl Index {
    pub fn read_all(database: &Database, schema: &[u8], table: &[u8]) -> Result<Vec<Self>, Failed> {
        let indexes = pragma(database, schema, "index_list", table, |row| {
            Ok(Self {
                name: text(row, 1),
                is_unique: number(row, 2) != 0,
                is_primary: text(row, 3) == b"pk",
                is_partial: number(row, 4) != 0,
                columns: IndexColumn::read_all(database, schema, &text(row, 1))?,
            })
        })?;
        indexes.into_iter().collect()
    }

    /// The columns that were declared.
    pub fn key(&self) -> impl Iterator<Item = &IndexColumn> {
        self.columns.iter().filter(|column| column.is_key)
    }
}

impl IndexColumn {
    /// Of an index or a `WITHOUT ROWID` table. Empty for anything else.
    pub fn read_all(database: &Database, schema: &[u8], index: &[u8]) -> Result<Vec<Self>, Failed> {
        pragma(database, schema, "index_xinfo", index, |row| Self {
            source: match number(row, 1) {
                place @ 0.. => KeySource::Column(place as usize),
                -1 => KeySource::Rowid,
                _ => KeySource::Expression,
            },
            name: text(row, 2),
            descending: number(row, 3) != 0,
            collation: text(row, 4),
            is_key: number(row, 5) != 0,
        })
    }
}
