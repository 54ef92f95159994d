//! How a table of the main schema and its indexes are laid out.

use crate::db::{Database, Statement, Value};
use crate::error::Failed;
use crate::sql::{quote_name, sql};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Storage {
    Plain,
    /// Generated when the row is written.
    Stored,
    /// Generated when it is read.
    Computed,
}

pub(crate) struct ColumnShape {
    pub name: Vec<u8>,
    pub collation: Vec<u8>,
    pub not_null: bool,
    pub has_default: bool,
    pub storage: Storage,
    in_primary_key: bool,
}

pub(crate) struct TableShape {
    pub columns: Vec<ColumnShape>,
    /// The `INTEGER PRIMARY KEY`.
    pub rowid_alias: Option<usize>,
    /// The key of a `WITHOUT ROWID` table.
    pub clustered_key: Option<Vec<usize>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum KeySource {
    Column(usize),
    Rowid,
    Expression,
}

pub(crate) struct IndexColumn {
    pub source: KeySource,
    pub name: Vec<u8>,
    pub collation: Vec<u8>,
    pub descending: bool,
    /// It was declared, and is not merely there to find the row.
    pub is_key: bool,
}

pub(crate) struct IndexShape {
    pub name: Vec<u8>,
    pub is_primary: bool,
    pub is_partial: bool,
    pub columns: Vec<IndexColumn>,
}

impl TableShape {
    /// A name for the rowid that no column has taken.
    pub fn rowid_name(&self) -> Option<&'static str> {
        let is_free = |name: &&str| {
            let mut columns = self.columns.iter();
            !columns.any(|column| column.name.eq_ignore_ascii_case(name.as_bytes()))
        };
        let mut names = ["_rowid_", "rowid", "oid"].into_iter();
        names.find(is_free).filter(|_| self.clustered_key.is_none())
    }
}

fn is_set(row: &Statement<'_>, column: usize) -> bool {
    row.value(column).integer().is_some_and(|flag| flag != 0)
}

impl Database {
    fn pragma_rows<T>(
        &self,
        pragma: &str,
        name: &[u8],
        map: impl FnMut(&Statement<'_>) -> T,
    ) -> Result<Vec<T>, Failed> {
        self.rows(
            sql!("PRAGMA main.", pragma, "(", quote_name(name), ")"),
            &[],
            map,
        )
    }

    pub fn table_shape(&self, table: &[u8]) -> Result<TableShape, Failed> {
        let columns = self.pragma_rows("table_xinfo", table, |row| ColumnShape {
            name: row.value(1).bytes().to_vec(),
            collation: self
                .collation(table, row.value(1).bytes())
                .unwrap_or(b"BINARY".into()),
            not_null: is_set(row, 3),
            has_default: row.value(4) != Value::Null,
            in_primary_key: is_set(row, 5),
            storage: match row.value(6).integer() {
                Some(2) => Storage::Computed,
                Some(3) => Storage::Stored,
                _ => Storage::Plain,
            },
        })?;
        let mut shape = TableShape {
            columns,
            rowid_alias: None,
            clustered_key: None,
        };
        match self
            .index_shapes(table)?
            .iter()
            .find(|index| index.is_primary)
        {
            None => shape.rowid_alias = shape.columns.iter().position(|it| it.in_primary_key),
            Some(index) if index.columns.iter().any(|it| it.source == KeySource::Rowid) => {}
            Some(index) => {
                let key = index
                    .columns
                    .iter()
                    .filter_map(|column| match column.source {
                        KeySource::Column(position) if column.is_key => Some(position),
                        _ => None,
                    });
                shape.clustered_key = Some(key.collect());
            }
        }
        Ok(shape)
    }

    pub fn index_shapes(&self, table: &[u8]) -> Result<Vec<IndexShape>, Failed> {
        let shapes = self.pragma_rows("index_list", table, |row| {
            let name = row.value(1).bytes();
            Ok(IndexShape {
                name: name.to_vec(),
                is_primary: row.value(3).bytes() == b"pk",
                is_partial: is_set(row, 4),
                columns: self.index_columns(name)?,
            })
        })?;
        shapes.into_iter().collect()
    }

    /// The columns of an index, or of a `WITHOUT ROWID` table. None for anything else.
    pub fn index_columns(&self, index: &[u8]) -> Result<Vec<IndexColumn>, Failed> {
        self.pragma_rows("index_xinfo", index, |row| IndexColumn {
            source: match row.value(1).integer() {
                Some(position @ 0..) => KeySource::Column(position as usize),
                Some(-1) => KeySource::Rowid,
                _ => KeySource::Expression,
            },
            name: row.value(2).bytes().to_vec(),
            descending: is_set(row, 3),
            collation: row.value(4).bytes().to_vec(),
            is_key: is_set(row, 5),
        })
    }
}
