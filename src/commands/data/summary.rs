//! What the values in each column are like. The engine sorts them, so memory stays bounded.

use crate::engine::{Column, Database, Open, Statement, Value};
use crate::error::Failed;
use crate::render::sql_literal;
use crate::sql::{quote_name, sql};
use crate::transfer::export::Selection;

/// The order of [`Summary::type_counts`].
pub(crate) const TYPE_NAMES: [&str; 4] = ["integer", "real", "text", "blob"];
const COMMONEST: usize = 5;
/// More of a value than this would not fit on a line.
const SHOWN_BYTES: usize = 400;

/// Values are SQL literals, cut short if they are long.
#[derive(Default)]
pub(crate) struct Summary {
    pub(crate) type_counts: [u64; 4],
    pub(crate) nulls: u64,
    pub(crate) distinct: u64,
    pub(crate) least: Option<Vec<u8>>,
    pub(crate) most: Option<Vec<u8>>,
    /// Those that repeat, most frequent first.
    pub(crate) commonest: Vec<(Vec<u8>, u64)>,
    sum: f64,
}

impl Summary {
    pub(crate) fn rows(&self) -> u64 {
        self.nulls + self.type_counts.iter().sum::<u64>()
    }

    /// Of the numbers, if there are any.
    pub(crate) fn mean(&self) -> Option<f64> {
        let count = self.type_counts[0] + self.type_counts[1];
        (count > 0).then(|| self.sum / count as f64)
    }

    /// Takes the next value in order, which occurs `count` times, `reals` of them as a real.
    fn add(&mut self, value: Value<'_>, count: u64, reals: u64) {
        let [integer_count, real_count, text_count, blob_count] = &mut self.type_counts;
        let shown = match value {
            Value::Null => return self.nulls = count,
            Value::Text(text) => {
                *text_count += count;
                Value::Text(&text[..text.len().min(SHOWN_BYTES)])
            }
            Value::Blob(blob) => {
                *blob_count += count;
                Value::Blob(&blob[..blob.len().min(SHOWN_BYTES)])
            }
            Value::Integer(_) | Value::Real(_) => {
                *integer_count += count - reals;
                *real_count += reals;
                let number = if let Value::Real(real) = value {
                    real
                } else {
                    value.integer().unwrap_or(0) as f64
                };
                self.sum += number * count as f64;
                value
            }
        };
        self.distinct += 1;
        let literal = self.most.get_or_insert_default();
        literal.clear();
        sql_literal(literal, shown);
        self.least.get_or_insert_with(|| literal.clone());
        let rank = self.commonest.partition_point(|&(_, other)| other >= count);
        if count > 1 && rank < COMMONEST {
            self.commonest.insert(rank, (literal.clone(), count));
            self.commonest.truncate(COMMONEST);
        }
    }
}

pub(crate) fn summarize(
    database: &Database,
    selection: &Selection,
) -> Result<Vec<(Column, Summary)>, Failed> {
    let mut statement = selection.prepare(database)?;
    let columns = statement.columns();
    let summaries = match selection {
        Selection::Table(table) => {
            // While this statement is under way, every column is read from one snapshot.
            statement.step()?;
            summarize_table(
                database,
                &table.sql_name(),
                columns
                    .iter()
                    .map(|column| quote_name(&column.name))
                    .collect(),
            )
        }
        // A query may be slow, or give other rows each time, so it runs once.
        Selection::Query(_) => {
            let names: Vec<String> = (0..columns.len())
                .map(|index| format!("c{index}"))
                .collect();
            let copy = copy_rows(&mut statement, &names)?;
            summarize_table(
                &copy,
                b"copy",
                names.into_iter().map(String::into_bytes).collect(),
            )
        }
    }?;
    Ok(columns.into_iter().zip(summaries).collect())
}

/// A private temporary database with the statement's rows in the table `copy`.
fn copy_rows(statement: &mut Statement<'_>, names: &[String]) -> Result<Database, Failed> {
    let guard = statement.database().guard();
    let copy = Database::open_aside(guard, Open::default())?;
    copy.execute(format!("BEGIN; CREATE TABLE copy({})", names.join(",")))?;
    let mut insert = copy.prepare(format!(
        "INSERT INTO copy VALUES({})",
        vec!["?"; names.len()].join(",")
    ))?;
    while statement.step()? {
        guard.check()?;
        (0..names.len())
            .try_for_each(|index| insert.bind(index + 1, statement.try_value(index)?))?;
        insert.run()?;
    }
    drop(insert);
    Ok(copy)
}

fn summarize_table(
    database: &Database,
    table: &[u8],
    columns: Vec<Vec<u8>>,
) -> Result<Vec<Summary>, Failed> {
    let summarize_column = |(done, column): (usize, &Vec<u8>)| {
        database
            .guard()
            .report_progress(done as u64, columns.len() as u64);
        let groups = sql!(
            "SELECT ",
            column,
            ", count(*), sum(typeof(",
            column,
            ") = 'real') FROM ",
            table,
            " GROUP BY 1 ORDER BY 1"
        );
        let (mut groups, mut summary) = (database.prepare(groups)?, Summary::default());
        while groups.step()? {
            let count = |index| groups.value(index).integer().unwrap_or(0) as u64;
            summary.add(groups.try_value(0)?, count(1), count(2));
        }
        Ok(summary)
    };
    columns.iter().enumerate().map(summarize_column).collect()
}
