//! How tables and their indexes are laid out.
//!
//! It is read with `PRAGMA` statements, since a user's table can take the name of a `pragma_` one.

use crate::engine::{Database, Statement};
use crate::error::Failed;
use crate::rows::Value;
use crate::sql::{quote_name, sql};

const MAIN: &[u8] = b"main";

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum TableKind {
    Ordinary,
    View,
    Virtual,
    /// One in which a virtual table keeps its data.
    Shadow,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Storage {
    Plain,
    /// Generated when the row is written.
    Stored,
    /// Generated when it is read.
    Computed,
    /// A virtual table's column that `*` leaves out.
    Hidden,
}

pub(crate) struct ColumnShape {
    pub name: Vec<u8>,
    pub collation: Vec<u8>,
    pub not_null: bool,
    pub has_default: bool,
    pub storage: Storage,
    pub in_primary_key: bool,
}

pub(crate) struct TableShape {
    pub columns: Vec<ColumnShape>,
    /// The `INTEGER PRIMARY KEY`.
    pub rowid_alias: Option<usize>,
    /// The key of a `WITHOUT ROWID` table.
    pub clustered_key: Option<Vec<usize>>,
    /// The primary key, unless that is the rowid.
    pub key: Vec<IndexColumn>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum KeySource {
    Column(usize),
    Rowid,
    Expression,
}

pub(crate) struct IndexColumn {
    pub source: KeySource,
    /// Empty unless its source is a column.
    pub name: Vec<u8>,
    pub collation: Vec<u8>,
    pub descending: bool,
    /// It was declared, and is not merely there to find the row.
    pub is_key: bool,
}

pub(crate) struct IndexShape {
    pub name: Vec<u8>,
    pub is_unique: bool,
    pub is_primary: bool,
    pub is_partial: bool,
    pub columns: Vec<IndexColumn>,
}

impl TableShape {
    /// A name for the rowid that no column has taken.
    pub fn rowid_name(&self) -> Option<&'static str> {
        self.first_reaching_rowid(["_rowid_", "rowid", "oid"])
    }

    /// `rowid_name`, for a caller that prefers the rowid's names in another order.
    pub fn first_reaching_rowid(&self, names: [&'static str; 3]) -> Option<&'static str> {
        let is_free = |name: &&str| {
            let mut columns = self.columns.iter();
            !columns.any(|column| column.name.eq_ignore_ascii_case(name.as_bytes()))
        };
        let free = names.into_iter().find(is_free);
        free.filter(|_| self.clustered_key.is_none())
    }

    /// The columns that `INSERT` takes values for.
    pub fn plain_columns(&self) -> impl Iterator<Item = &ColumnShape> {
        let columns = self.columns.iter();
        columns.filter(|column| column.storage == Storage::Plain)
    }
}

impl IndexColumn {
    fn position(&self) -> Option<usize> {
        match self.source {
            KeySource::Column(position) => Some(position),
            KeySource::Rowid | KeySource::Expression => None,
        }
    }
}

fn is_set(row: &Statement<'_>, column: usize) -> bool {
    row.value(column).integer().is_some_and(|flag| flag != 0)
}

fn pragma(schema: &[u8], name: &str, subject: &[u8]) -> Vec<u8> {
    let (schema, subject) = (quote_name(schema), quote_name(subject));
    sql!("PRAGMA ", schema, ".", name, "(", subject, ")")
}

fn name_and_kind(row: &Statement<'_>) -> (Vec<u8>, TableKind) {
    let kind = match row.value(2).bytes() {
        b"view" => TableKind::View,
        b"virtual" => TableKind::Virtual,
        b"shadow" => TableKind::Shadow,
        _ => TableKind::Ordinary,
    };
    (row.value(1).bytes().to_vec(), kind)
}

impl Database {
    /// Every table and view of `main`.
    pub fn table_kinds(&self) -> Result<Vec<(Vec<u8>, TableKind)>, Failed> {
        self.rows("PRAGMA main.table_list", &[], name_and_kind)
    }

    /// `None` if the schema defines no such table or view.
    pub fn table_kind(&self, schema: &[u8], table: &[u8]) -> Result<Option<TableKind>, Failed> {
        let found = self.rows(pragma(schema, "table_list", table), &[], name_and_kind)?;
        Ok(found.first().map(|&(_, kind)| kind))
    }

    /// Of a table in `main`.
    pub fn table_shape(&self, table: &[u8]) -> Result<TableShape, Failed> {
        self.table_shape_in(MAIN, table)
    }

    pub fn table_shape_in(&self, schema: &[u8], table: &[u8]) -> Result<TableShape, Failed> {
        let columns = self.column_shapes(schema, table)?;
        // Only a table without a rowid is itself an index.
        let mut key = self.index_columns_in(schema, table)?;
        let is_clustered = !key.is_empty();
        let first_in_key = columns.iter().position(|column| column.in_primary_key);
        if !is_clustered && first_in_key.is_some() {
            let mut indexes = self.index_shapes_in(schema, table)?.into_iter();
            let primary = indexes.find(|index| index.is_primary);
            key = primary.map(|index| index.columns).unwrap_or_default();
        }
        key.retain(|column| column.is_key);
        let positions = key.iter().filter_map(IndexColumn::position);
        Ok(TableShape {
            columns,
            rowid_alias: first_in_key.filter(|_| key.is_empty()),
            clustered_key: is_clustered.then(|| positions.collect()),
            key,
        })
    }

    fn column_shapes(&self, schema: &[u8], table: &[u8]) -> Result<Vec<ColumnShape>, Failed> {
        self.rows(pragma(schema, "table_xinfo", table), &[], |row| {
            let name = row.value(1).bytes();
            let collation = self.collation_in(schema, table, name);
            ColumnShape {
                name: name.to_vec(),
                collation: collation.unwrap_or(b"BINARY".into()),
                not_null: is_set(row, 3),
                has_default: row.value(4) != Value::Null,
                in_primary_key: is_set(row, 5),
                storage: match row.value(6).integer() {
                    Some(1) => Storage::Hidden,
                    Some(2) => Storage::Computed,
                    Some(3) => Storage::Stored,
                    _ => Storage::Plain,
                },
            }
        })
    }

    /// Of a table in `main`.
    pub fn index_shapes(&self, table: &[u8]) -> Result<Vec<IndexShape>, Failed> {
        self.index_shapes_in(MAIN, table)
    }

    fn index_shapes_in(&self, schema: &[u8], table: &[u8]) -> Result<Vec<IndexShape>, Failed> {
        let shapes = self.rows(pragma(schema, "index_list", table), &[], |row| {
            let name = row.value(1).bytes();
            Ok(IndexShape {
                name: name.to_vec(),
                is_unique: is_set(row, 2),
                is_primary: row.value(3).bytes() == b"pk",
                is_partial: is_set(row, 4),
                columns: self.index_columns_in(schema, name)?,
            })
        })?;
        shapes.into_iter().collect()
    }

    /// The columns of an index, or of a `WITHOUT ROWID` table, in `main`. None for anything else.
    pub fn index_columns(&self, index: &[u8]) -> Result<Vec<IndexColumn>, Failed> {
        self.index_columns_in(MAIN, index)
    }

    fn index_columns_in(&self, schema: &[u8], index: &[u8]) -> Result<Vec<IndexColumn>, Failed> {
        let column = |row: &Statement<'_>| IndexColumn {
            source: match row.value(1).integer() {
                Some(position @ 0..) => KeySource::Column(position as usize),
                Some(-1) => KeySource::Rowid,
                _ => KeySource::Expression,
            },
            name: row.value(2).bytes().to_vec(),
            descending: is_set(row, 3),
            collation: row.value(4).bytes().to_vec(),
            is_key: is_set(row, 5),
        };
        self.rows(pragma(schema, "index_xinfo", index), &[], column)
    }
}
