//! The entries of the main schema.

use crate::engine::extend::starts_like;
use crate::engine::{Database, Statement};
use crate::error::Failed;
use crate::sql::{sql, tokens};

/// In an order in which they can be created.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) enum Kind {
    Table,
    View,
    Trigger,
    Index,
}

impl Kind {
    pub fn keyword(self) -> &'static str {
        match self {
            Self::Table => "TABLE",
            Self::View => "VIEW",
            Self::Trigger => "TRIGGER",
            Self::Index => "INDEX",
        }
    }
}

#[derive(Debug)]
pub(crate) struct Object {
    pub kind: Kind,
    pub name: Vec<u8>,
    /// The table or view that an index or trigger belongs to; otherwise `name`.
    pub parent: Vec<u8>,
    pub sql: Vec<u8>,
}

impl Object {
    /// Every object that has a definition, oldest first.
    pub fn all(database: &Database) -> Result<Vec<Self>, Failed> {
        Self::matching(database, b"1")
    }

    pub fn matching(database: &Database, condition: &[u8]) -> Result<Vec<Self>, Failed> {
        let query = sql!(
            "SELECT type, name, tbl_name, sql FROM main.sqlite_schema WHERE sql NOT NULL AND (",
            condition,
            ") ORDER BY rowid"
        );
        Ok(database
            .rows(query, &[], Self::read)?
            .into_iter()
            .flatten()
            .collect())
    }

    fn read(row: &Statement<'_>) -> Option<Self> {
        let [kind, name, parent, sql] = [0, 1, 2, 3].map(|index| row.value(index).bytes().to_vec());
        let kinds = [Kind::Table, Kind::View, Kind::Trigger, Kind::Index];
        let kind = kinds
            .into_iter()
            .find(|known| kind.eq_ignore_ascii_case(known.keyword().as_bytes()))?;
        Some(Self {
            kind,
            name,
            parent,
            sql,
        })
    }

    pub fn is_virtual(&self) -> bool {
        starts_like(&self.sql, "CREATE VIRTUAL TABLE")
    }

    /// Whether the engine made it.
    pub fn is_internal(&self) -> bool {
        starts_like(&self.name, "sqlite_")
    }

    /// Whether it is the table of autoincrement counters.
    pub fn is_counters(&self) -> bool {
        self.name == b"sqlite_sequence"
    }

    pub fn is_statistics(&self) -> bool {
        self.name
            .strip_prefix(b"sqlite_stat")
            .is_some_and(|number| number.len() == 1)
    }

    pub fn has_keyword(&self, keyword: &str) -> bool {
        tokens(&self.sql).any(|token| token.is(keyword))
    }

    /// Whether it is named as a table in which the virtual table `owner` keeps its data.
    pub fn is_named_after(&self, owner: &Self) -> bool {
        self.name
            .strip_prefix(&*owner.name)
            .is_some_and(|rest| rest.starts_with(b"_"))
    }
}
