//! Running one statement for typed rows.

use std::ffi::CString;

use super::{Author, Context};
use crate::engine::{self, Pace, Statement};
use crate::error::{Failed, FailureKind};
use crate::guard::Guard;
use crate::rows;
use crate::rows::{Column, RowSink};

/// One SQL value.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Value {
    /// `NULL`.
    Null,
    /// An `INTEGER`.
    Integer(i64),
    /// A `REAL`.
    Real(f64),
    /// A `TEXT`.
    Text(String),
    /// A `TEXT` that is not UTF-8, exactly as it is stored.
    RawText(Vec<u8>),
    /// A `BLOB`.
    Blob(Vec<u8>),
}

impl Value {
    pub(crate) fn borrowed(&self) -> rows::Value<'_> {
        match self {
            Self::Null => rows::Value::Null,
            Self::Integer(number) => rows::Value::Integer(*number),
            Self::Real(number) => rows::Value::Real(*number),
            Self::Text(text) => rows::Value::text(text),
            Self::RawText(text) => rows::Value::Text(text),
            Self::Blob(blob) => rows::Value::Blob(blob),
        }
    }

    pub(crate) fn owned(value: rows::Value<'_>) -> Self {
        match value {
            rows::Value::Null => Self::Null,
            rows::Value::Integer(number) => Self::Integer(number),
            rows::Value::Real(number) => Self::Real(number),
            rows::Value::Text(text) => String::from_utf8(text.to_vec())
                .map_or_else(|error| Self::RawText(error.into_bytes()), Self::Text),
            rows::Value::Blob(blob) => Self::Blob(blob.to_vec()),
        }
    }
}

/// The result of [`Context::query`].
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Rows {
    /// The names of the columns, also when there are no rows.
    pub columns: Vec<String>,
    /// Each row holds one value for each column.
    pub rows: Vec<Vec<Value>>,
    /// Whether there were more rows than the limit.
    pub truncated: bool,
    /// Rows that the statement itself inserted, updated or deleted.
    pub changes: u64,
}

impl Context {
    /// Runs one statement under the guards, with a value for each of its parameters in order.
    ///
    /// `limit` is the most rows to return, where 0 is all, and goes through
    /// [`cap_rows`](Self::cap_rows). `None` uses the context's own [`limit`](Self::limit).
    ///
    /// ```
    /// # use litesh::{Context, OpenMode, Value};
    /// # let mut context = Context::open(":memory:", OpenMode::ReadWrite, None)?;
    /// let sql = "select column1 as n from (values (1), (2), (3), (4)) where n > ?";
    /// let result = context.query(sql, &[Value::Integer(1)], Some(2))?;
    /// assert_eq!(result.columns, ["n"]);
    /// assert_eq!(result.rows, [[Value::Integer(2)], [Value::Integer(3)]]);
    /// assert!(result.truncated);
    /// # Ok::<(), litesh::Failed>(())
    /// ```
    pub fn query(
        &mut self,
        sql: &str,
        parameters: &[Value],
        limit: Option<usize>,
    ) -> Result<Rows, Failed> {
        let most_rows = match limit {
            Some(asked) => Some(self.cap_rows(asked)?).filter(|&most| most != 0),
            None => self.default_rows(),
        };
        let mut collector = Collector(self.guard(), Rows::default());
        let run = |statement: &mut Statement<'_>| {
            let (wanted, given) = (statement.parameter_count(), parameters.len());
            if wanted != given {
                let message =
                    format!("the statement has {wanted} parameters, but {given} were given");
                return Err(Failed::new(FailureKind::Usage, message));
            }
            statement.bind_all(&parameters.iter().map(Value::borrowed).collect::<Vec<_>>())?;
            let pace = Pace {
                most_rows: most_rows.map(|most| most as u64),
                row_by_row: true,
            };
            collector.1.truncated = statement.stream_at(pace, &mut collector)?.cut_short;
            Ok(())
        };
        let report = self.execute(&self.single_statement(sql)?, Author::Program, run);
        collector.1.changes = report.into_result()?.changes;
        Ok(collector.1)
    }

    /// `sql` as the executor takes it, if it is one statement. A second is refused before the
    /// first is compiled, since some pragmas act as they are compiled.
    pub(crate) fn single_statement(&self, sql: &str) -> Result<CString, Failed> {
        self.guard().check_sql_length(sql.len())?;
        let mut statements = crate::sql::statement_ranges(sql.as_bytes());
        if statements.next().is_none() {
            return Err(Failed::new(FailureKind::Sql, "no SQL statement given"));
        }
        if let Some(second) = statements.next() {
            let failed = Failed::new(FailureKind::Usage, "only one statement may be given");
            return Err(failed.with_offset(Some(second.start)));
        }
        engine::sql_text(sql.as_bytes())
    }
}

struct Collector<'a>(&'a Guard, Rows);

impl RowSink for Collector<'_> {
    fn begin(&mut self, columns: &[Column]) -> Result<(), Failed> {
        let names = columns
            .iter()
            .map(|column| String::from_utf8_lossy(&column.name).into());
        self.1.columns = names.collect();
        Ok(())
    }

    fn row(&mut self, row: &[rows::Value<'_>]) -> Result<(), Failed> {
        let size = |value: &rows::Value<'_>| value.bytes().len().max(size_of::<i64>());
        self.0.count_output(row.iter().map(size).sum())?;
        self.1
            .rows
            .push(row.iter().copied().map(Value::owned).collect());
        Ok(())
    }

    fn finish(&mut self) -> Result<(), Failed> {
        Ok(())
    }
}
