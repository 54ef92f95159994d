//! Builds the SQL of an INSERT whose values are all parameters.

use crate::engine::Database;
use crate::sql::{quote_name, sql};

pub(crate) struct Insert {
    /// As SQL spells it.
    pub table: Vec<u8>,
    /// As SQL spells them, with commas between; `None` for all.
    pub columns: Option<Vec<u8>>,
    pub width: usize,
}

impl Insert {
    pub fn into_columns(table: Vec<u8>, names: &[Vec<u8>]) -> Self {
        let quoted: Vec<_> = names.iter().map(quote_name).collect();
        Self {
            table,
            columns: Some(quoted.join(&b","[..])),
            width: names.len(),
        }
    }

    pub fn sql(&self, verb: &str, rows: usize) -> Vec<u8> {
        let list = self.columns.as_ref().map(|names| sql!("(", names, ")"));
        let row = format!("({})", vec!["?"; self.width].join(","));
        let values = vec![row; rows].join(",");
        sql!(
            verb,
            " INTO ",
            self.table,
            list.unwrap_or_default(),
            " VALUES",
            values
        )
    }

    /// The same INSERT with one column left out. `None` if the others' names are not certain.
    pub fn without_column(&self, database: &Database, column: usize) -> Option<Self> {
        let selected = self.columns.as_deref().unwrap_or(b"*");
        let query = database.prepare(sql!("SELECT ", selected, " FROM ", self.table));
        let mut names = query.ok()?.origin_names()?;
        // `*` has the generated columns too.
        (names.len() == self.width).then(|| {
            names.remove(column);
            Self::into_columns(self.table.clone(), &names)
        })
    }
}
