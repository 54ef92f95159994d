//! Pairs the rows of two tables by their key. Memory does not grow with the tables.

use crate::dump::{KeyColumn, Rowid, Table, current_row, listed};
use crate::engine::Database;
use crate::error::Failed;
use crate::rows::Value;
use crate::sql::sql;

/// What makes a row of one table the same row in the other.
#[derive(Clone, PartialEq)]
pub(super) struct Key(pub Vec<KeyColumn>);

impl Key {
    /// What the table is stored by: its rowid, or else its primary key.
    pub fn stored(table: &Table) -> Option<Self> {
        match table.rowid_name() {
            Some(name) => Some(Self(vec![KeyColumn {
                name: name.to_vec(),
                collation: Vec::new(),
                descending: false,
            }])),
            None => Self::declared(table).filter(|_| matches!(table.rowid, Rowid::Absent)),
        }
    }

    pub fn declared(table: &Table) -> Option<Self> {
        (!table.key.is_empty()).then(|| Self(table.key.clone()))
    }

    pub fn names(&self) -> Vec<Vec<u8>> {
        self.0.iter().map(|column| column.name.clone()).collect()
    }

    /// The condition that finds one row, given the SQL for each of the key's values.
    pub fn condition(
        &self,
        values: impl Iterator<Item = Vec<u8>>,
        with_collations: bool,
    ) -> Vec<u8> {
        let term = |(column, value): (&KeyColumn, Vec<u8>)| match with_collations
            && !column.collation.is_empty()
        {
            true => sql!(column.name, "=", value, " COLLATE ", column.collation),
            false => sql!(column.name, "=", value),
        };
        self.0
            .iter()
            .zip(values)
            .map(term)
            .collect::<Vec<_>>()
            .join(&b" AND "[..])
    }
}

pub(super) type Row<'a> = [Value<'a>];

/// The places at which two rows differ, in type, in value or in the sign of zero.
pub(super) fn differences<'a>(
    one: &'a Row<'_>,
    other: &'a Row<'_>,
) -> impl Iterator<Item = usize> + 'a {
    (0..one.len()).filter(|&at| match (one[at], other[at]) {
        (Value::Real(one), Value::Real(other)) => one.to_bits() != other.to_bits(),
        (one, other) => one != other,
    })
}

fn is_same(one: &Row<'_>, other: &Row<'_>) -> bool {
    differences(one, other).next().is_none()
}

pub(super) struct Pairing<'a> {
    table: &'a Table,
    pub key: Key,
    /// The key's columns, then the others.
    pub columns: Vec<Vec<u8>>,
}

impl<'a> Pairing<'a> {
    pub fn new(table: &'a Table, key: Key, compared: &[Vec<u8>]) -> Self {
        let mut columns = key.names();
        let others: Vec<_> = compared
            .iter()
            .filter(|name| !columns.contains(name))
            .cloned()
            .collect();
        columns.extend(others);
        Self {
            table,
            key,
            columns,
        }
    }

    pub fn key_width(&self) -> usize {
        self.key.0.len()
    }

    /// Calls `differs` with each row of `from` that is not the same in `to`, and with its
    /// counterpart there if it has one.
    pub fn compare(
        &self,
        from: &Database,
        to: &Database,
        mut differs: impl FnMut(&Row<'_>, Option<&Row<'_>>) -> Result<(), Failed>,
    ) -> Result<(), Failed> {
        let (guard, select) = (from.guard(), self.table.select(&self.columns));
        let marks = std::iter::repeat(b"?".to_vec());
        let mut lookup = to.prepare(sql!(select, " WHERE ", self.key.condition(marks, true)))?;
        let mut scan = from.prepare(sql!(select, " ORDER BY ", self.order()))?;
        let mut compared = 0;
        while scan.step()? {
            guard.check()?;
            compared += 1;
            guard.report_progress(compared, 0);
            let row = current_row(&scan)?;
            lookup.bind_all(&row[..self.key_width()])?;
            let counterpart = lookup.step()?.then(|| current_row(&lookup)).transpose()?;
            if !counterpart
                .as_ref()
                .is_some_and(|other| is_same(&row, other))
            {
                differs(&row, counterpart.as_deref())?;
            }
            lookup.reset();
        }
        Ok(())
    }

    fn order(&self) -> Vec<u8> {
        let term = |column: &KeyColumn| match column.collation.is_empty() {
            true => column.name.clone(),
            false => column.order_term(false),
        };
        listed(&self.key.0.iter().map(term).collect::<Vec<_>>())
    }
}

/// Whether a table holds the same rows in the same order in both databases.
pub(super) fn same_rows(table: &Table, one: &Database, other: &Database) -> Result<bool, Failed> {
    let query = sql!(table.select(&table.columns_with_rowid()), " NOT INDEXED");
    let (mut these, mut those) = (one.prepare(&query)?, other.prepare(&query)?);
    loop {
        one.guard().check()?;
        match (these.step()?, those.step()?) {
            (true, true) if is_same(&current_row(&these)?, &current_row(&those)?) => {}
            (this, that) => return Ok(!this && !that),
        }
    }
}
