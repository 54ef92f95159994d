//! The tables that a statement reads and writes, as the authorizer hears while it is compiled.

use super::{Action, ActionKind, Database};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct TableUse {
    pub schema: Vec<u8>,
    pub table: Vec<u8>,
    pub usage: Usage,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Usage {
    /// With the column's name.
    Read(Vec<u8>),
    Insert,
    Update,
    /// Also reported for `DROP TABLE`.
    Delete,
    Alter,
}

impl TableUse {
    pub(super) fn of(action: &Action<'_>) -> Option<Self> {
        let [first, second, third, _] = action.details;
        let (schema, table, usage) = match action.kind {
            ActionKind::Read => (third?, first?, Usage::Read(second?.to_vec())),
            ActionKind::Insert => (third?, first?, Usage::Insert),
            ActionKind::Update => (third?, first?, Usage::Update),
            ActionKind::Delete => (third?, first?, Usage::Delete),
            ActionKind::AlterTable => (first?, second?, Usage::Alter),
            _ => return None,
        };
        Some(Self {
            schema: schema.to_vec(),
            table: table.to_vec(),
            usage,
        })
    }

    pub fn is_write(&self) -> bool {
        !matches!(self.usage, Usage::Read(_))
    }
}

impl Database {
    /// Runs `compile`, and lists the tables that its SQL uses, through views, triggers and
    /// foreign keys too.
    pub fn noting_tables<T>(&self, compile: impl FnOnce() -> T) -> (T, Vec<TableUse>) {
        let noted = &self.hooks.authorizer.tables;
        noted.replace(Some(Default::default()));
        let compiled = compile();
        (compiled, noted.take().into_iter().flatten().collect())
    }
}
