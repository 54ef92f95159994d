//! Binds rows to INSERT statements, many to one statement where that changes nothing.

use std::ops::Range;

use rusqlite::ffi;

use super::target::OrdinaryTable;
use super::{Cell, Rows, Target, TargetColumn};
use crate::db::{Database, Statement};
use crate::error::{Failed, FailureKind};
use crate::sql::{quote_name, sql};

const MOST_BATCH_ROWS: usize = 64;
const MOST_BATCH_VALUES: usize = 2048;

/// One statement for many rows. When it fails, the engine's count of changes tells how many stayed.
struct Batch<'db> {
    statement: Statement<'db>,
    rows: usize,
    /// The rowid's column, if the rows must come in its order.
    ordered_by: Option<usize>,
}

impl<'db> Batch<'db> {
    /// `None` if a limit of the engine forbids it, or if it would be slower than single rows.
    fn new(
        database: &'db Database,
        table: OrdinaryTable,
        columns: &[TargetColumn],
        into: &[u8],
        values: &str,
    ) -> Option<Self> {
        let rows = MOST_BATCH_ROWS.min(MOST_BATCH_VALUES / columns.len().max(1));
        // OR FAIL often spares the engine a journal, but would leave a counter behind.
        let verb = if table.has_autoincrement {
            "INSERT "
        } else {
            "INSERT OR FAIL "
        };
        let sql = |rows| sql!(verb, into, vec![values; rows].join(","));
        // A statement that may have to be undone first copies each page that it touches. That
        // is cheap only while its rows land side by side.
        let is_journal = |row: &Statement<'_>| row.value(7).bytes() == b"usesStmtJournal=1";
        let is_journaled = database
            .rows(sql!("EXPLAIN ", sql(2)), &[], is_journal)
            .ok()?
            .contains(&true);
        if is_journaled && table.has_indexes {
            return None;
        }
        let ordered_by = columns
            .iter()
            .position(|column| column.is_integer_key && is_journaled);
        Some(Batch {
            statement: database.prepare(sql(rows)).ok()?,
            rows,
            ordered_by,
        })
    }
}

pub(crate) struct Inserter<'db> {
    single: Statement<'db>,
    batch: Option<Batch<'db>>,
    numeric_columns: Vec<usize>,
    width: usize,
}

impl<'db> Inserter<'db> {
    /// Fills the first `width` columns, or the `named` ones.
    pub(crate) fn new(
        database: &'db Database,
        target: &Target,
        width: usize,
        named: Option<&[Vec<u8>]>,
    ) -> Result<Self, Failed> {
        let names = named.map(|names| {
            names
                .iter()
                .map(quote_name)
                .collect::<Vec<_>>()
                .join(&b","[..])
        });
        let into = sql!(
            "INTO ",
            target.sql_name(),
            names.map(|names| sql!("(", names, ")")).unwrap_or_default(),
            " VALUES"
        );
        let values = format!("({})", vec!["?"; width].join(","));
        let single = database.prepare(sql!("INSERT ", into, values))?;
        let mut inserter = Inserter {
            single,
            batch: None,
            numeric_columns: Vec::new(),
            width,
        };
        if let Some(table) = target.ordinary(database)? {
            let mut columns = target.columns(database)?;
            if let Some(names) = named {
                let column =
                    |name: &Vec<u8>| columns.iter().find(|column| column.name == *name).cloned();
                columns = names.iter().filter_map(column).collect();
            }
            inserter.numeric_columns = (0..columns.len())
                .filter(|&index| columns[index].affinity.is_numeric())
                .collect();
            inserter.batch = Batch::new(database, table, &columns, &into, &values);
        }
        Ok(inserter)
    }

    /// The statement that inserts one row.
    pub(crate) fn sql(&self) -> &[u8] {
        self.single.sql()
    }

    /// The columns into which text that spells a number may go as that number.
    pub(crate) fn numeric_columns(&self) -> Vec<usize> {
        self.numeric_columns.clone()
    }

    /// Inserts `rows.rows[range]`, which have one cell for each column. `refused` hears of each row
    /// that the table does not take, by index. A failure that is no row's fault ends it all.
    pub(crate) fn insert(
        &mut self,
        rows: &Rows,
        mut range: Range<usize>,
        refused: &mut dyn FnMut(usize, Failed) -> Result<(), Failed>,
    ) -> Result<(), Failed> {
        let database = self.single.database();
        database.guard().count_rows(range.len() as u64)?;
        let batch_rows = self.batch.as_ref().map_or(usize::MAX, |batch| batch.rows);
        // A row over the length limit would stop a batch without a count of what stayed.
        let length_limit = database.limit(ffi::SQLITE_LIMIT_LENGTH, None) as usize;
        let may_batch = rows.bytes.len() + 32 * self.width < length_limit / 2;
        while !range.is_empty() {
            database.guard().check()?;
            // The last row goes alone, so that `changes()` is 1 afterwards.
            let is_batch = may_batch && range.len() > batch_rows;
            let end = range.start + if is_batch { batch_rows } else { 1 };
            let done = if is_batch {
                self.insert_batch(rows, range.start..end)?
            } else {
                0
            };
            for index in range.start + done..end {
                match run(&mut self.single, rows, rows.cells_of(&rows.rows[index])) {
                    Ok(()) => {}
                    Err(failed) if ends_the_load(database, &failed) => return Err(failed),
                    Err(failed) => refused(index, failed)?,
                }
            }
            range.start = end;
        }
        Ok(())
    }

    /// Returns how many of the rows went in. The others are for the caller to try one by one.
    fn insert_batch(&mut self, rows: &Rows, range: Range<usize>) -> Result<usize, Failed> {
        let database = self.single.database();
        let Some(batch) = &mut self.batch else {
            return Ok(0);
        };
        let cells =
            &rows.cells[rows.rows[range.start].cells.start..rows.rows[range.end - 1].cells.end];
        let keys = batch
            .ordered_by
            .into_iter()
            .flat_map(|column| cells[column..].iter().step_by(self.width));
        if !keys
            .filter_map(|&key| rows.value(key).integer())
            .is_sorted()
        {
            return Ok(0);
        }
        let before = database.connection().total_changes();
        match run(&mut batch.statement, rows, cells) {
            Ok(()) => Ok(range.len()),
            Err(failed) if ends_the_load(database, &failed) => Err(failed),
            Err(_) => Ok((database.connection().total_changes() - before) as usize),
        }
    }
}

fn run(statement: &mut Statement<'_>, rows: &Rows, cells: &[Cell]) -> Result<(), Failed> {
    statement.run_with(cells.iter().map(|&cell| rows.value(cell)))
}

fn ends_the_load(database: &Database, failed: &Failed) -> bool {
    let code = failed.engine_code().map(|code| code & 0xff);
    match failed.kind() {
        FailureKind::Io | FailureKind::Corrupt => true,
        // Otherwise each row would wait out the timeout again.
        FailureKind::Busy => database.busy_timeout() > 0,
        _ => failed.is_stop() || matches!(code, Some(ffi::SQLITE_NOMEM | ffi::SQLITE_INTERRUPT)),
    }
}
