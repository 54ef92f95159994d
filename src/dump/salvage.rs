//! Reading on past the damaged pages of a table.

use std::hash::{DefaultHasher, Hash, Hasher};

use super::table::{Rowid, Table, current_row, listed};
use crate::engine::{Database, ResultCode, Statement};
use crate::error::{Failed, FailureKind};
use crate::rows::Value;
use crate::sql::{quote_name, sql};

/// How often a stretch of rowids that shows no sign of life is halved in search of some.
const BLIND_SPLITS: u32 = 10;

type Take<'a> = dyn FnMut(&[Value<'_>]) -> Result<(), Failed> + 'a;

/// Whether the engine met damage in what is otherwise a database.
pub(crate) fn is_malformed(failed: &Failed) -> bool {
    failed.has_code(ResultCode::Corrupt)
}

/// Runs `work`. If the file is cut short or its schema is damaged, has the engine overlook that,
/// and tells `work` what was overlooked.
pub(crate) fn despite_damage<T>(
    database: &Database,
    schema: &[u8],
    work: impl FnOnce(Option<Failed>) -> T,
) -> T {
    let query = sql!("SELECT 1 FROM ", quote_name(schema), ".sqlite_schema");
    let loaded = database.prepare(query).map(drop);
    match loaded.err().filter(is_malformed) {
        None => work(None),
        damage => database.overlooking_damage(|| work(damage)),
    }
}

/// `table.select(columns)` met damage after `taken` rows. Gives `take` the others that can be read.
pub(crate) fn salvage(
    database: &Database,
    table: &Table,
    columns: &[Vec<u8>],
    taken: u64,
    take: &mut Take<'_>,
) -> Result<(), Failed> {
    let _room = database
        .guard()
        .reserve(size_of::<i64>().saturating_mul(taken as usize))?;
    let mut selected = columns.to_vec();
    selected.extend(table.rowid_name().map(<[u8]>::to_vec));
    let select = table.select(&selected);
    let mut salvage = Salvage {
        width: columns.len(),
        seen: Vec::new(),
        take,
    };
    salvage.recall(database.prepare(&select)?, taken)?;
    match (table.rowid_name(), &table.rowid) {
        (Some(rowid), _) => {
            let range = sql!(
                select,
                " NOT INDEXED WHERE ",
                rowid,
                " >= ?1 ORDER BY ",
                rowid
            );
            let all = Stretch {
                first: i64::MIN,
                last: i64::MAX,
                next_is_sound: false,
                splits: BLIND_SPLITS,
            };
            salvage.search(&mut database.prepare(range)?, all)
        }
        (None, Rowid::Absent) => [false, true].into_iter().try_for_each(|backwards| {
            salvage.scan(database.prepare(sql!(
                select,
                " ORDER BY ",
                key_order(table, backwards)
            ))?)
        }),
        (None, _) => Ok(()),
    }
}

fn key_order(table: &Table, backwards: bool) -> Vec<u8> {
    let terms = table.key.iter().map(|column| column.order_term(backwards));
    listed(&terms.collect::<Vec<_>>())
}

#[derive(Clone, Copy)]
struct Stretch {
    first: i64,
    last: i64,
    /// A seek to `last + 1` works, so the end of the damage lies within.
    next_is_sound: bool,
    splits: u32,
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
        Err(failed) if failed.kind() == FailureKind::Corrupt => Ok(Step::Damage),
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
        row.get(self.width)
            .and_then(|rowid| rowid.integer())
            .unwrap_or_else(|| {
                let mut hasher = DefaultHasher::new();
                format!("{row:?}").hash(&mut hasher);
                hasher.finish().cast_signed()
            })
    }

    fn recall(&mut self, mut statement: Statement<'_>, taken: u64) -> Result<(), Failed> {
        while (self.seen.len() as u64) < taken && matches!(step(&mut statement)?, Step::Row) {
            self.seen.push(self.identity(&current_row(&statement)?));
        }
        self.seen.sort_unstable();
        Ok(())
    }

    /// Takes the current row unless it has been taken. Returns its identity.
    fn offer(&mut self, statement: &Statement<'_>) -> Result<i64, Failed> {
        let row = current_row(statement)?;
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

    /// Reads up to the damage, then looks for its far side by halving what is left.
    fn search(&mut self, from: &mut Statement<'_>, stretch: Stretch) -> Result<(), Failed> {
        let Some(first) = self
            .ascend(from, stretch)?
            .filter(|&first| first < stretch.last)
        else {
            return Ok(());
        };
        let middle = first.saturating_add_unsigned(stretch.last.abs_diff(first) / 2);
        from.bind(1, Value::Integer(middle + 1))?;
        let middle_is_sound = !matches!(step(from)?, Step::Damage);
        from.reset();
        let splits = if first > stretch.first {
            BLIND_SPLITS
        } else {
            stretch.splits
        };
        if splits == 0 && !stretch.next_is_sound && !middle_is_sound {
            return Ok(());
        }
        let splits = if stretch.next_is_sound || middle_is_sound {
            BLIND_SPLITS
        } else {
            splits - 1
        };
        self.search(
            from,
            Stretch {
                first,
                last: middle,
                next_is_sound: middle_is_sound,
                splits,
            },
        )?;
        self.search(
            from,
            Stretch {
                first: middle + 1,
                splits,
                ..stretch
            },
        )
    }

    /// Returns the lowest rowid of the stretch that damage kept it from, if any.
    fn ascend(
        &mut self,
        from: &mut Statement<'_>,
        stretch: Stretch,
    ) -> Result<Option<i64>, Failed> {
        from.bind(1, Value::Integer(stretch.first))?;
        let mut next = stretch.first;
        let stopped_at = loop {
            let rowid = match step(from)? {
                Step::Row => from.value(self.width).integer().unwrap_or(i64::MIN),
                Step::End => break None,
                Step::Damage => break Some(next),
            };
            if rowid < next {
                break Some(next);
            }
            if rowid <= stretch.last {
                self.offer(from)?;
            }
            if rowid >= stretch.last {
                break None;
            }
            next = rowid + 1;
        };
        from.reset();
        Ok(stopped_at)
    }
}
