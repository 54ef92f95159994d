//! Reads a b-tree in key order, letting go of the database's lock every so many rows.

use crate::engine::{Database, ResultCode, Statement};
use crate::error::{Failed, FailureKind};
use crate::render::sql_literal;
use crate::rows::Value;
use crate::sql::{quote_name, sql};

/// One part of a b-tree's key.
#[derive(Clone)]
pub(super) struct KeyPart {
    /// The SQL that computes it from a row of the table.
    pub(super) expression: Vec<u8>,
    pub(super) collation: Vec<u8>,
    pub(super) descending: bool,
}

impl KeyPart {
    fn collated(&self) -> Vec<u8> {
        sql!(self.expression, " COLLATE ", quote_name(&self.collation))
    }

    /// `operator` is such as `IS` or `>`; `parameter` counts from 0.
    pub(super) fn compared(&self, operator: &str, parameter: usize) -> Vec<u8> {
        sql!(self.collated(), format!(" {operator} ?{}", parameter + 1))
    }

    /// The conditions that select what follows `value`, in the order of the b-tree.
    fn after(&self, value: Value, parameter: usize) -> Vec<Vec<u8>> {
        match (value, self.descending) {
            (Value::Null, false) => vec![sql!(self.collated(), " IS NOT NULL")],
            (Value::Null, true) => Vec::new(),
            (_, false) => vec![self.compared(">", parameter)],
            (_, true) => vec![
                self.compared("<", parameter),
                sql!(self.collated(), " IS NULL"),
            ],
        }
    }
}

/// A b-tree, as SQL that can read no other.
pub(super) struct Tree {
    /// What follows `FROM`.
    pub(super) source: Vec<u8>,
    /// Which rows of the table have an entry.
    pub(super) condition: Vec<u8>,
    pub(super) key: Vec<KeyPart>,
}

impl Tree {
    /// The query for the key and then the `extra` expressions, of the entries that meet `terms`.
    fn select(&self, extra: &[Vec<u8>], terms: &[Vec<u8>]) -> Vec<u8> {
        let key = self.key.iter().map(|part| part.expression.clone());
        let columns: Vec<_> = key.chain(extra.iter().cloned()).collect();
        let direction = |part: &KeyPart| if part.descending { " DESC" } else { "" };
        let order: Vec<_> = (self.key.iter())
            .map(|part| sql!(part.collated(), direction(part)))
            .collect();
        let (columns, order) = (columns.join(&b','), order.join(&b','));
        sql!(
            "SELECT ",
            columns,
            self.restricted(terms),
            " ORDER BY ",
            order
        )
    }

    /// The terms that hold for the entry whose key is given as parameters.
    pub(super) fn same_key(&self) -> impl Iterator<Item = Vec<u8>> {
        self.key
            .iter()
            .enumerate()
            .map(|(index, part)| part.compared("IS", index))
    }

    /// `FROM ... WHERE ...`
    pub(super) fn restricted(&self, terms: &[Vec<u8>]) -> Vec<u8> {
        let terms: Vec<_> = terms.iter().map(|term| sql!(" AND ", term)).collect();
        sql!(
            " FROM ",
            self.source,
            " WHERE ",
            self.condition,
            terms.concat()
        )
    }

    /// Calls `visit` on each entry. It returns whether to let go of the lock before the next.
    pub(super) fn scan(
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
            for term in part.after(row.value(index), index).into_iter().rev() {
                let terms = [same.as_slice(), &[term]].concat();
                let mut range = row.database().prepare(self.select(extra, &terms))?;
                for column in 0..range.parameter_count() {
                    range.bind(column + 1, row.try_value(column)?)?;
                }
                ranges.push(range);
            }
            same.push(part.compared("IS", index));
        }
        Ok(ranges)
    }
}

/// Keys that are out of order can send a scan that pauses round in a circle. It shows as a return
/// to the key of an earlier pause, and one key is enough if it is kept for twice as long each time.
#[derive(Default)]
struct Pauses {
    count: u64,
    landmark: Vec<u8>,
}

impl Pauses {
    fn note(&mut self, key: Vec<u8>) -> Result<(), Failed> {
        if key == self.landmark {
            let failed = Failed::new(FailureKind::Corrupt, "keys are out of order");
            return Err(failed.with_engine_code(Some(ResultCode::Corrupt as i32)));
        }
        self.count += 1;
        if self.count.is_power_of_two() {
            self.landmark = key;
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
    sql!("(", values.collect::<Vec<_>>().join(&b','), ")")
}
