//! The SQL that reads a table's rows and writes them again. Every name here is written as SQL.

use super::{IndexColumn, Rowid, Table};
use crate::engine::quote_name_if_needed;
use crate::sql::sql;

/// A name, in quotes only if it needs them.
pub(crate) fn identifier(name: &[u8]) -> Vec<u8> {
    quote_name_if_needed(name).into_owned()
}

/// The items, with `separator` between them.
pub(crate) fn listed(items: impl IntoIterator<Item = Vec<u8>>, separator: &str) -> Vec<u8> {
    Vec::from_iter(items).join(separator.as_bytes())
}

/// One part of the key by which a table or index is sorted.
#[derive(Clone, PartialEq)]
pub(crate) struct KeyPart {
    /// The SQL that computes it from a row of the table.
    pub expression: Vec<u8>,
    /// ` COLLATE name`, or nothing for a rowid.
    pub collate: Vec<u8>,
    pub descending: bool,
}

impl KeyPart {
    pub fn new(expression: Vec<u8>, column: &IndexColumn) -> Self {
        Self {
            expression,
            collate: sql!(" COLLATE ", identifier(&column.collation)),
            descending: column.descending,
        }
    }

    pub fn collated(&self) -> Vec<u8> {
        sql!(self.expression, self.collate)
    }

    /// The `ORDER BY` clause that follows `key`, in one direction or the other.
    pub fn order_by(key: &[Self], backwards: bool) -> Vec<u8> {
        let term = |part: &Self| match part.descending == backwards {
            true => part.collated(),
            false => sql!(part.collated(), " DESC"),
        };
        sql!(" ORDER BY ", listed(key.iter().map(term), ","))
    }
}

impl Table {
    pub fn sql_name(&self) -> Vec<u8> {
        identifier(&self.name)
    }

    pub fn qualified_name(&self) -> Vec<u8> {
        sql!(identifier(&self.schema), ".", self.sql_name())
    }

    /// `None` if it has no rowid, or if columns have taken all three of the rowid's names.
    pub fn rowid_column(&self) -> Option<Vec<u8>> {
        match self.rowid {
            Rowid::Column(place) => Some(identifier(&self.columns[place].name)),
            _ => self.first_free(["rowid", "_rowid_", "oid"]).map(Vec::from),
        }
    }

    pub fn plain_names(&self) -> Vec<Vec<u8>> {
        self.plain_columns()
            .map(|it| identifier(&it.name))
            .collect()
    }

    /// `plain_names`, after the rowid if none of them holds it.
    pub fn names_with_rowid(&self) -> Vec<Vec<u8>> {
        let rowid = self.rowid_column().filter(|_| self.rowid == Rowid::Hidden);
        rowid.into_iter().chain(self.plain_names()).collect()
    }

    /// The primary key, unless that is the rowid.
    pub fn declared_key(&self) -> Option<Vec<KeyPart>> {
        let part = |column: &IndexColumn| KeyPart::new(identifier(&column.name), column);
        (!self.key.is_empty()).then(|| self.key.iter().map(part).collect())
    }

    /// What the rows are stored by: the rowid, or else the primary key.
    pub fn stored_key(&self) -> Option<Vec<KeyPart>> {
        match self.rowid {
            Rowid::Absent => self.declared_key(),
            _ => Some(vec![KeyPart {
                expression: self.rowid_column()?,
                collate: Vec::new(),
                descending: false,
            }]),
        }
    }

    pub fn select(&self, columns: &[Vec<u8>]) -> Vec<u8> {
        sql!(
            "SELECT ",
            columns.join(&b','),
            " FROM ",
            self.qualified_name()
        )
    }

    /// `INTO name(columns) VALUES`
    pub fn insert_target(&self, columns: &[Vec<u8>]) -> Vec<u8> {
        sql!(
            "INTO ",
            self.sql_name(),
            "(",
            columns.join(&b','),
            ") VALUES"
        )
    }
}
