//! Describes a table and its indexes as b-trees that SQL can read one by one.

use super::scan::Tree;
use crate::engine::Limit;
use crate::error::{Failed, FailureKind};
use crate::schema::{Index, KeyPart, KeySource, Kind, Rowid, Schema, Storage, Table, identifier};
use crate::sql::sql;

pub(super) struct TableTrees {
    pub table: Tree,
    /// The columns that are stored, so that reading them reads every page.
    pub stored: Vec<Vec<u8>>,
    pub indexes: Vec<(Vec<u8>, Tree)>,
}

impl TableTrees {
    pub fn of(schema: &Schema, name: &[u8]) -> Result<Self, Failed> {
        let table = schema.table(name)?;
        let hidden = || Failed::new(FailureKind::Sql, "its columns hide the rowid");
        let mut own = Tree {
            source: sql!(table.qualified_name(), " NOT INDEXED"),
            condition: b"1".to_vec(),
            key: table.stored_key().ok_or_else(hidden)?,
        };
        let mut indexes = Vec::new();
        for index in &table.indexes {
            let tree = index_tree(schema, &table, index);
            match index.is_primary && table.rowid == Rowid::Absent {
                true => own.source = tree.source,
                false => indexes.push((index.name.clone(), tree)),
            }
        }
        let room = schema.database.limit(Limit::Column, None) as usize;
        let columns = table.columns.iter();
        let stored = columns.filter(|it| it.storage != Storage::Computed);
        let stored = stored.rev().take(room.saturating_sub(own.key.len()));
        Ok(Self {
            stored: stored.map(|column| identifier(&column.name)).collect(),
            table: own,
            indexes,
        })
    }
}

fn index_tree(schema: &Schema, table: &Table, index: &Index) -> Tree {
    let definition = schema.find(Kind::Index, &index.name);
    let (terms, condition) = definition.map(|it| it.index_terms()).unwrap_or_default();
    let key = index.columns.iter().enumerate().map(|(at, column)| {
        let expression = match column.source {
            KeySource::Column(_) => identifier(&column.name),
            KeySource::Rowid => table.rowid_column().unwrap_or_default(),
            KeySource::Expression => sql!("(", terms.get(at).copied().unwrap_or_default(), ")"),
        };
        KeyPart::new(expression, column)
    });
    let name = identifier(&index.name);
    Tree {
        source: sql!(table.qualified_name(), " INDEXED BY ", name),
        condition: sql!("(", condition.unwrap_or(b"1"), ")"),
        key: key.collect(),
    }
}
