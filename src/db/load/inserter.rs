//! Binds rows to INSERT statements, many to one statement where that changes nothing.

use std::ops::Range;

use rusqlite::ffi;

use super::{Affinity, Cell, Rows, Target, TargetColumn};
use crate::db::{Database, Statement};
use crate::error::{Failed, FailureKind};
use crate::sql::{quote_name, sql};

const MOST_BATCH_ROWS: usize = 64;
const MOST_BATCH_VALUES: usize = 2048;

/// What a column must be given if the engine is to raise no error but a violated constraint.
#[derive(Clone, Copy)]
enum Demand {
    Integer,
    Number,
    NoBlob,
    Blob,
}

impl Demand {
    fn of(column: &TargetColumn, is_strict: bool) -> Option<Demand> {
        match column.affinity {
            Affinity::Integer if column.is_integer_key || is_strict => Some(Demand::Integer),
            Affinity::Real if is_strict => Some(Demand::Number),
            Affinity::Text if is_strict => Some(Demand::NoBlob),
            Affinity::None if is_strict && column.declared_type.eq_ignore_ascii_case(b"blob") => {
                Some(Demand::Blob)
            }
            _ => None,
        }
    }

    fn is_met_by(self, cell: Cell) -> bool {
        matches!(
            (self, cell),
            (_, Cell::Null)
                | (
                    Demand::Integer | Demand::Number | Demand::NoBlob,
                    Cell::Integer(_)
                )
                | (Demand::Number | Demand::NoBlob, Cell::Real(_))
                | (Demand::NoBlob, Cell::Text(_))
                | (Demand::Blob, Cell::Blob(_))
        )
    }
}

/// One statement for many rows. When it fails, the engine's count of changes tells how many stayed.
struct Batch<'db> {
    sql: Vec<u8>,
    /// Compiled when first needed.
    statement: Option<Statement<'db>>,
    rows: usize,
    demands: Vec<(usize, Demand)>,
    affinities: Vec<Affinity>,
}

pub(crate) struct Inserter<'db> {
    single: Statement<'db>,
    batch: Option<Batch<'db>>,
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
            sql!(
                "(",
                names
                    .iter()
                    .map(quote_name)
                    .collect::<Vec<_>>()
                    .join(&b","[..]),
                ")"
            )
        });
        let into = sql!(
            "INTO ",
            target.sql_name(),
            names.unwrap_or_default(),
            " VALUES"
        );
        let values = format!("({})", vec!["?"; width].join(","));
        let single = database.prepare(sql!("INSERT ", into, values))?;
        let rows = MOST_BATCH_ROWS.min(MOST_BATCH_VALUES / width.max(1));
        let Some(table) = target.ordinary(database)?.filter(|_| rows > 0) else {
            return Ok(Inserter {
                single,
                batch: None,
                width,
            });
        };
        let mut columns = target.columns(database)?;
        if let Some(names) = named {
            columns = names
                .iter()
                .filter_map(|name| columns.iter().find(|column| column.name == *name))
                .cloned()
                .collect();
        }
        // OR FAIL spares the engine a journal for each statement, but would leave a counter behind.
        let verb = if table.has_autoincrement {
            "INSERT "
        } else {
            "INSERT OR FAIL "
        };
        let demand = |(index, column)| Some((index, Demand::of(column, table.is_strict)?));
        let batch = Batch {
            sql: sql!(verb, into, vec![values; rows].join(",")),
            statement: None,
            rows,
            demands: columns.iter().enumerate().filter_map(demand).collect(),
            affinities: columns.iter().map(|column| column.affinity).collect(),
        };
        Ok(Inserter {
            single,
            batch: Some(batch),
            width,
        })
    }

    /// The statement that inserts one row.
    pub(crate) fn sql(&self) -> &[u8] {
        self.single.sql()
    }

    /// The columns into which text that spells a number may go as that number.
    pub(crate) fn numeric_columns(&self) -> Vec<usize> {
        let affinities = self.batch.iter().flat_map(|batch| &batch.affinities);
        affinities
            .enumerate()
            .filter(|(_, affinity)| affinity.is_numeric())
            .map(|(index, _)| index)
            .collect()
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
        let may_batch = rows.bytes.len() + 32 * self.width < length_limit(database) / 2;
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
        let is_met = |&(column, demand): &(usize, Demand)| {
            cells[column..]
                .iter()
                .step_by(self.width)
                .all(|&cell| demand.is_met_by(cell))
        };
        if !batch.demands.iter().all(is_met) {
            return Ok(0);
        }
        if batch.statement.is_none() {
            batch.statement = database.prepare(&batch.sql).ok();
        }
        let Some(statement) = &mut batch.statement else {
            // The user has lowered a limit of the engine.
            self.batch = None;
            return Ok(0);
        };
        let before = database.connection().total_changes();
        match run(statement, rows, cells) {
            Ok(()) => Ok(range.len()),
            Err(failed) if ends_the_load(database, &failed) => Err(failed),
            Err(_) => Ok((database.connection().total_changes() - before) as usize),
        }
    }
}

fn run(statement: &mut Statement<'_>, rows: &Rows, cells: &[Cell]) -> Result<(), Failed> {
    statement.run_with(cells.iter().map(|&cell| rows.value(cell)))
}

fn length_limit(database: &Database) -> usize {
    // SAFETY: the connection is open, and a negative value only reads the limit.
    unsafe { ffi::sqlite3_limit(database.handle(), ffi::SQLITE_LIMIT_LENGTH, -1) as usize }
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
