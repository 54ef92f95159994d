//! Pairs the rows of two tables by their key. Memory does not grow with the tables.

use crate::engine::Database;
use crate::error::Failed;
use crate::rows::Value;
use crate::schema::{KeyPart, Schema, Table, listed};
use crate::sql::sql;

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
    /// What makes a row of one table the same row in the other.
    pub key: Vec<KeyPart>,
    /// The key's columns, then the others.
    pub columns: Vec<Vec<u8>>,
}

impl<'a> Pairing<'a> {
    pub fn new(table: &'a Table, key: Vec<KeyPart>, mut compared: Vec<Vec<u8>>) -> Self {
        let names: Vec<_> = key.iter().map(|part| part.expression.clone()).collect();
        compared.retain(|name| !names.contains(name));
        let columns = [names, compared].concat();
        Self {
            table,
            key,
            columns,
        }
    }

    /// The `WHERE` clause that finds one row, given the SQL for each of the key's values.
    pub fn finding(&self, value: impl Fn(usize) -> Vec<u8>, with_collations: bool) -> Vec<u8> {
        let terms = self.key.iter().enumerate().map(|(at, part)| {
            let collate = if with_collations {
                &part.collate[..]
            } else {
                b""
            };
            sql!(part.expression, "=", value(at), collate)
        });
        sql!(" WHERE ", listed(terms, " AND "))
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
        let mut lookup = to.prepare(sql!(select, self.finding(|_| b"?".into(), true)))?;
        let mut scan = from.prepare(sql!(select, KeyPart::order_by(&self.key, false)))?;
        let mut compared = 0;
        while scan.step()? {
            guard.check()?;
            compared += 1;
            guard.report_progress(compared, 0);
            let row = scan.values()?;
            lookup.bind_all(&row[..self.key.len()])?;
            let counterpart = lookup.step()?.then(|| lookup.values()).transpose()?;
            if !counterpart.as_ref().is_some_and(|it| is_same(&row, it)) {
                differs(&row, counterpart.as_deref())?;
            }
            lookup.reset();
        }
        Ok(())
    }
}

/// Whether tables that both schemas define alike hold the same rows in the same order.
pub(super) fn same_rows(old: &Schema, new: &Schema, tables: &[Vec<u8>]) -> Result<bool, Failed> {
    for name in tables {
        let table = new.table(name)?;
        let query = sql!(table.select(&table.names_with_rowid()), " NOT INDEXED");
        let (mut these, mut those) = (old.database.prepare(&query)?, new.database.prepare(&query)?);
        loop {
            old.database.guard().check()?;
            match (these.step()?, those.step()?) {
                (true, true) if is_same(&these.values()?, &those.values()?) => {}
                (false, false) => break,
                _ => return Ok(false),
            }
        }
    }
    Ok(true)
}
