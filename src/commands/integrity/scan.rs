//! Reads a b-tree in key order, releasing the database's lock every so many rows.

use crate::engine::{Database, ResultCode, Statement};
use crate::error::{Failed, FailureKind};
use crate::render::sql_literal;
use crate::rows::Value;
use crate::schema::{KeyPart, listed};
use crate::sql::sql;

/// `operator` is such as `IS` or `>`; `parameter` counts from 0.
pub(super) fn compared(part: &KeyPart, operator: &str, parameter: usize) -> Vec<u8> {
    sql!(part.collated(), format!(" {operator} ?{}", parameter + 1))
}

/// The conditions that select what follows `value`, in the order of the b-tree.
fn after(part: &KeyPart, value: Value, parameter: usize) -> Vec<Vec<u8>> {
    let is_null = sql!(part.collated(), " IS NULL");
    match (value, part.descending) {
        (Value::Null, false) => vec![sql!(part.collated(), " IS NOT NULL")],
        (Value::Null, true) => Vec::new(),
        (_, false) => vec![compared(part, ">", parameter)],
        (_, true) => vec![compared(part, "<", parameter), is_null],
    }
}

/// A b-tree, as SQL that can read no other.
pub(super) struct Tree {
    /// What follows `FROM`.
    pub source: Vec<u8>,
    /// Which rows of the table have an entry.
    pub condition: Vec<u8>,
    pub key: Vec<KeyPart>,
}

impl Tree {
    /// The query for the key and then the `extra` expressions, of the entries that meet `terms`.
    fn select(&self, extra: &[Vec<u8>], terms: &[Vec<u8>]) -> Vec<u8> {
        let key = self.key.iter().map(|part| part.expression.clone());
        let columns = listed(key.chain(extra.iter().cloned()), ",");
        let order = KeyPart::order_by(&self.key, false);
        sql!("SELECT ", columns, self.restricted(terms), order)
    }

    /// The terms that hold for the entry whose key is given as parameters.
    pub fn same_key(&self) -> impl Iterator<Item = Vec<u8>> {
        (0..self.key.len()).map(|at| compared(&self.key[at], "IS", at))
    }

    /// `FROM ... WHERE ...`
    pub fn restricted(&self, terms: &[Vec<u8>]) -> Vec<u8> {
        let terms = listed(terms.iter().map(|term| sql!(" AND ", term)), "");
        sql!(" FROM ", self.source, " WHERE ", self.condition, terms)
    }

    /// Calls `visit` on each entry. It returns whether to release the lock before the next.
    pub fn scan(
        &self,
        database: &Database,
        extra: &[Vec<u8>],
        mut visit: impl FnMut(&Statement) -> Result<bool, Failed>,
    ) -> Result<(), Failed> {
        let mut ranges = vec![database.prepare(self.select(extra, &[]))?];
        let mut pauses = Pauses::default();
        while let Some(mut rows) = ranges.pop() {
            while rows.step()? {
                if visit(&rows)? {
                    pauses.note(tuple(&rows, 0, self.key.len()))?;
                    ranges = self.ranges_after(&rows, extra)?;
                    break;
                }
            }
        }
        Ok(())
    }

    /// The queries that make up all that follows `row`, the nearest last.
    fn ranges_after<'db>(
        &self,
        row: &Statement<'db>,
        extra: &[Vec<u8>],
    ) -> Result<Vec<Statement<'db>>, Failed> {
        let mut ranges = Vec::new();
        let mut same = Vec::new();
        for (index, part) in self.key.iter().enumerate() {
            for term in after(part, row.value(index), index).into_iter().rev() {
                let terms = [same.as_slice(), &[term]].concat();
                let mut range = row.database().prepare(self.select(extra, &terms))?;
                for column in 0..range.parameter_count() {
                    range.bind(column + 1, row.try_value(column)?)?;
                }
                ranges.push(range);
            }
            same.push(compared(part, "IS", index));
        }
        Ok(ranges)
    }
}

/// Keys that are out of order can make a scan that resumes from a key loop forever. Brent's cycle
/// detection notices that with one saved key.
#[derive(Default)]
struct Pauses {
    count: u64,
    saved_key: Vec<u8>,
}

impl Pauses {
    fn note(&mut self, key: Vec<u8>) -> Result<(), Failed> {
        if key == self.saved_key {
            let failed = Failed::new(FailureKind::Corrupt, "keys are out of order");
            return Err(failed.with_engine_code(Some(ResultCode::Corrupt as i32)));
        }
        self.count += 1;
        if self.count.is_power_of_two() {
            self.saved_key = key;
        }
        Ok(())
    }
}

/// Some columns of a row, as `(1,'a')`.
pub(super) fn tuple(row: &Statement<'_>, first: usize, count: usize) -> Vec<u8> {
    let values = (first..first + count).map(|index| {
        let (mut text, value) = (Vec::new(), row.value(index));
        sql_literal(&mut text, value);
        if matches!(value, Value::Blob(_)) {
            text.make_ascii_uppercase();
        }
        text
    });
    sql!("(", listed(values, ","), ")")
}
