//! Reading on past the damaged pages of a table.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::path::Path;

use crate::engine::catalog::Transaction;
use crate::engine::{Database, ResultCode, Statement};
use crate::error::{Failed, FailureKind};
use crate::guard::with_suffix;
use crate::rows::Value;
use crate::schema::{self, KeyPart, Table};
use crate::sql::sql;

/// How often a range of rowids in which no seek works is halved in search of one that does.
const BLIND_SPLITS: u32 = 10;

type Take<'a> = dyn FnMut(&[Value<'_>]) -> Result<(), Failed> + 'a;

/// Whether SQLite met damage in what is otherwise a database.
pub(crate) fn is_malformed(failed: &Failed) -> bool {
    failed.has_code(ResultCode::Corrupt)
}

/// Whether a read failed on pages that are damaged, missing, or on a bad part of the disk.
pub(super) fn is_unreadable(failed: &Failed) -> bool {
    failed.kind() == FailureKind::Corrupt || failed.has_code(ResultCode::IoError)
}

/// What could not be read, while the work went on.
#[derive(Default)]
pub(super) struct Losses(Vec<Failed>);

impl Losses {
    /// Notes that `part` could not be read. A failure that must end the work is handed back.
    pub fn note(&mut self, part: &[u8], failed: Failed) -> Result<(), Failed> {
        if failed.is_stop() || failed.engine_code().is_none() {
            return Err(failed);
        }
        self.0.push(lost(part, &failed));
        Ok(())
    }

    pub fn into_result(self, hint: &str) -> Result<(), Failed> {
        let messages: Vec<_> = self.0.iter().map(Failed::message).collect();
        self.0.last().map_or(Ok(()), |last| {
            Err(Failed::new(last.kind(), messages.join("\nError: ")).with_hint(hint))
        })
    }
}

fn lost(part: &[u8], cause: &Failed) -> Failed {
    let message = sql!("cannot read all of ", part, ": ", cause.message());
    Failed::new(cause.kind(), message)
}

/// Runs `work`. If the file is cut short or its schema is damaged, has SQLite overlook that, and
/// gives it to `work` as the first loss.
pub(super) fn despite_damage<T>(
    database: &Database,
    schema: &[u8],
    work: impl FnOnce(Losses) -> T,
) -> T {
    use FailureKind::Corrupt;
    let losses = |cause: Failed| Losses(vec![lost(b"the database", &cause)]);
    match schema::is_empty(database, schema).and_then(|_| ends_within_a_page(database, schema)) {
        Err(damage) if is_malformed(&damage) => {
            database.overlooking_damage(|| work(losses(damage)))
        }
        Ok(true) => work(losses(Failed::new(Corrupt, "the file was cut short"))),
        _ => work(Losses::default()),
    }
}

/// SQLite fills up a partial last page with zeros, and then no check can tell.
pub(super) fn ends_within_a_page(database: &Database, schema: &[u8]) -> Result<bool, Failed> {
    let Some(file) = database.file(schema) else {
        return Ok(false);
    };
    let size = |file: &Path| file.metadata().map_or(0, |it| it.len().cast_signed());
    let page_size = database.pragma(schema, "page_size")?.max(1);
    let pages = database.pragma(schema, "page_count")?;
    // The last pages may still be in the cache, or in the WAL after a checkpoint on a full disk.
    let may_be_elsewhere = database.transaction(schema) == Transaction::Writing
        || size(&with_suffix(&file, "-wal")) > 0;
    let size = size(&file);
    Ok(!may_be_elsewhere && size < pages * page_size && size % page_size != 0)
}

/// `table.select(columns)` met damage after `taken` rows. Gives `take` the others that can be read.
pub(super) fn salvage(
    database: &Database,
    table: &Table,
    columns: &[Vec<u8>],
    taken: u64,
    take: &mut Take<'_>,
) -> Result<(), Failed> {
    let bytes = size_of::<i64>().saturating_mul(taken as usize);
    let _room = database.guard().reserve(bytes)?;
    let rowid = table.rowid_column();
    let select = table.select(&[columns, rowid.as_slice()].concat());
    let mut salvage = Salvage {
        width: columns.len(),
        seen: Vec::new(),
        take,
    };
    salvage.recall(database.prepare(&select)?, taken)?;
    let Some(key) = table.stored_key() else {
        return Ok(());
    };
    let order = |backwards| KeyPart::order_by(&key, backwards);
    let Some(rowid) = rowid else {
        salvage.scan(database.prepare(sql!(select, order(false)))?)?;
        return salvage.scan(database.prepare(sql!(select, order(true)))?);
    };
    let seek = sql!(select, " NOT INDEXED WHERE ", rowid, " >= ?1", order(false));
    let all = (i64::MIN, i64::MAX);
    salvage.search(&mut database.prepare(seek)?, all, false, BLIND_SPLITS)
}

enum Step {
    Row,
    End,
    Damage,
}

fn step(statement: &mut Statement<'_>) -> Result<Step, Failed> {
    statement.database().guard().check()?;
    match statement.step() {
        Ok(true) => Ok(Step::Row),
        Ok(false) => Ok(Step::End),
        Err(failed) if is_unreadable(&failed) => Ok(Step::Damage),
        Err(failed) => Err(failed),
    }
}

struct Salvage<'a, 'take> {
    /// Of a row without the rowid that follows it.
    width: usize,
    /// The identities of the rows already taken, sorted.
    seen: Vec<i64>,
    take: &'a mut Take<'take>,
}

impl Salvage<'_, '_> {
    /// The rowid, or else a hash of the row, which its primary key makes unlike any other.
    fn identity(&self, row: &[Value<'_>]) -> i64 {
        let hash = || BuildHasherDefault::<DefaultHasher>::new().hash_one(format!("{row:?}"));
        let rowid = row.get(self.width).and_then(|rowid| rowid.integer());
        rowid.unwrap_or_else(|| hash().cast_signed())
    }

    /// Reads again the rows that were taken before the damage.
    fn recall(&mut self, mut statement: Statement<'_>, taken: u64) -> Result<(), Failed> {
        while (self.seen.len() as u64) < taken && matches!(step(&mut statement)?, Step::Row) {
            self.seen.push(self.identity(&statement.values()?));
        }
        self.seen.sort_unstable();
        Ok(())
    }

    /// Takes the current row unless it has been taken. Returns its identity.
    fn offer(&mut self, statement: &Statement<'_>) -> Result<i64, Failed> {
        let row = statement.values()?;
        let identity = self.identity(&row);
        if self.seen.binary_search(&identity).is_err() {
            statement.database().guard().count_rows(1)?;
            (self.take)(&row[..self.width])?;
        }
        Ok(identity)
    }

    fn scan(&mut self, mut statement: Statement<'_>) -> Result<(), Failed> {
        let mut met = Vec::new();
        while matches!(step(&mut statement)?, Step::Row) {
            met.push(self.offer(&statement)?);
        }
        self.seen.append(&mut met);
        self.seen.sort_unstable();
        Ok(())
    }

    /// Reads a range of rowids up to the damage, then looks for its far side by halving the rest.
    /// `ends_within` says that a seek to just after the range works.
    fn search(
        &mut self,
        seek: &mut Statement<'_>,
        (start, last): (i64, i64),
        ends_within: bool,
        splits: u32,
    ) -> Result<(), Failed> {
        let Some(first) = self.ascend(seek, start, last)?.filter(|&it| it < last) else {
            return Ok(());
        };
        let middle = first.midpoint(last).min(last - 1);
        seek.bind(1, Value::Integer(middle + 1))?;
        let middle_is_sound = !matches!(step(seek)?, Step::Damage);
        seek.reset();
        let splits = match splits {
            _ if ends_within || middle_is_sound => BLIND_SPLITS,
            _ if first > start => BLIND_SPLITS - 1,
            0 => return Ok(()),
            _ => splits - 1,
        };
        self.search(seek, (first, middle), middle_is_sound, splits)?;
        self.search(seek, (middle + 1, last), ends_within, splits)
    }

    /// Returns the lowest rowid up to `last` that damage kept it from, if any.
    fn ascend(
        &mut self,
        seek: &mut Statement<'_>,
        mut next: i64,
        last: i64,
    ) -> Result<Option<i64>, Failed> {
        seek.bind(1, Value::Integer(next))?;
        let stopped_at = loop {
            let rowid = match step(seek)? {
                Step::Row => seek.value(self.width).integer().unwrap_or(i64::MIN),
                Step::End => break None,
                Step::Damage => break Some(next),
            };
            if rowid < next {
                break Some(next);
            }
            if rowid <= last {
                self.offer(seek)?;
            }
            if rowid >= last {
                break None;
            }
            next = rowid + 1;
        };
        seek.reset();
        Ok(stopped_at)
    }
}
