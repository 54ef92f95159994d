//! `.import --upsert`: updates the row that has the same key, or else adds one.
//!
//! SQL's own upsert needs a unique index, checks NOT NULL on the columns that the file lacks, and
//! does not say what it did. So each row is looked up first.

use std::collections::HashSet;
use std::fmt;
use std::hash::BuildHasher;
use std::ops::Range;

use super::bulk::{Insert, ends_the_load};
use crate::engine::{Database, Statement};
use crate::error::{Failed, FailureKind};
use crate::formats::notes::Notes;
use crate::rows::{RowBuffer, Value};
use crate::schema::{Affinity, Column, Target};
use crate::sql::{quote_name, sql};

const INDEX: &str = "litesh_upsert_key";

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Upserted {
    pub added: u64,
    pub changed: u64,
    pub same: u64,
}

impl fmt::Display for Upserted {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Upserted {
            added,
            changed,
            same,
        } = self;
        write!(f, "{added} added, {changed} changed, {same} the same")
    }
}

/// The schema that has the table, and the table's columns.
fn locate(database: &Database, target: &Target) -> Result<(Vec<u8>, Vec<Column>), Failed> {
    let named = target.schema.clone().map(|schema| vec![schema]);
    for schema in named.unwrap_or_else(|| database.search_order()) {
        let columns = Column::read_all(database, &schema, &target.table)?;
        if !columns.is_empty() {
            return Ok((schema, columns));
        }
    }
    Ok(Default::default())
}

/// The columns that identify a row: the `given` ones, or else the primary key.
pub(super) fn key_of(
    database: &Database,
    target: &Target,
    given: &[String],
) -> Result<Vec<Vec<u8>>, Failed> {
    if !given.is_empty() {
        return Ok(given.iter().map(|name| name.clone().into_bytes()).collect());
    }
    let columns = locate(database, target)?.1.into_iter();
    let key: Vec<_> = columns
        .filter_map(|column| column.key_place.map(|_| column.name))
        .collect();
    if key.is_empty() {
        let message = sql!(
            quote_name(&target.table),
            " has no primary key to update by; name its key with --key COLUMNS"
        );
        return Err(Failed::new(FailureKind::Usage, message));
    }
    Ok(key)
}

/// Where the key's columns are among the file's `names`.
pub(super) fn key_places(
    key: &[Vec<u8>],
    names: &[Vec<u8>],
    notes: &Notes,
) -> Result<Vec<usize>, Failed> {
    let place = |wanted: &Vec<u8>| {
        names
            .iter()
            .position(|name| name.eq_ignore_ascii_case(wanted))
            .ok_or_else(|| {
                let name = String::from_utf8_lossy(wanted);
                notes.refusal(format_args!(
                    "it has nothing for the key's column \"{name}\" (see --key)"
                ))
            })
    };
    key.iter().map(place).collect()
}

pub(super) struct Upserter<'db> {
    /// Counts the rows with the key, and those of them that differ.
    find: Statement<'db>,
    /// `None` if the file has only the key.
    update: Option<Statement<'db>>,
    insert: Statement<'db>,
    /// The key's places in a row.
    key: Vec<usize>,
    /// The key is an integer primary key, which SQLite fills in.
    fills_itself: bool,
    /// The hashes of the keys that this file has had.
    seen: HashSet<u64>,
    /// Removes the index that was made for `find`, if one was.
    pub cleanup: Option<Vec<u8>>,
    pub counts: Upserted,
}

impl<'db> Upserter<'db> {
    /// Call it inside a transaction.
    pub fn new(
        database: &'db Database,
        target: &Target,
        names: &[Vec<u8>],
        key: Vec<usize>,
        counts: Upserted,
    ) -> Result<Self, Failed> {
        let (table, (schema, columns)) = (target.sql_name(), locate(database, target)?);
        let column = |at: usize| {
            columns
                .iter()
                .find(|it| it.name.eq_ignore_ascii_case(&names[at]))
        };
        let name = |at: usize| quote_name(&names[at]);
        let parameter = |at: usize| format!("?{}", at + 1).into_bytes();
        let list = |places: &[usize], each: &dyn Fn(usize) -> Vec<u8>| {
            sql!(
                "(",
                places
                    .iter()
                    .map(|&at| each(at))
                    .collect::<Vec<_>>()
                    .join(&b","[..]),
                ")"
            )
        };
        let is_equal = |&at: &usize| match column(at).map(|it| Affinity::of(&it.declared_type)) {
            // A plain `.import` leaves its numbers as text in such a column.
            Some(Affinity::None) => sql!(
                name(at),
                " IN (",
                parameter(at),
                ", CAST(",
                parameter(at),
                " AS TEXT))"
            ),
            _ => sql!(name(at), " = ", parameter(at)),
        };
        let has_key = sql!(
            " WHERE ",
            key.iter()
                .map(is_equal)
                .collect::<Vec<_>>()
                .join(&b" AND "[..])
        );
        let others: Vec<usize> = (0..names.len()).filter(|at| !key.contains(at)).collect();
        let (exactly, values) = (
            |at| sql!(name(at), " COLLATE BINARY"),
            list(&others, &parameter),
        );
        let differs = match others.is_empty() {
            true => b"0".to_vec(),
            false => sql!(list(&others, &exactly), " IS NOT ", values),
        };
        let find = sql!("SELECT count(*), sum(", differs, ") FROM ", table, has_key);
        let is_scan = |step: &Statement| step.value(3).bytes().starts_with(b"SCAN");
        let mut cleanup = None;
        if database
            .rows(sql!("EXPLAIN QUERY PLAN ", find), &[], is_scan)?
            .contains(&true)
        {
            let index = sql!(quote_name(&schema), ".", INDEX);
            let on = sql!(" ON ", quote_name(&target.table), list(&key, &name));
            database.execute(sql!("CREATE INDEX IF NOT EXISTS ", index, on))?;
            cleanup = Some(sql!("DROP INDEX ", index));
        }
        let update = sql!(
            "UPDATE ",
            table,
            " SET ",
            list(&others, &name),
            " = ",
            values,
            has_key
        );
        let is_rowid = |it: &Column| {
            it.key_place.is_some() && it.declared_type.eq_ignore_ascii_case(b"INTEGER")
        };
        let fills_itself = matches!(key[..], [only] if column(only).is_some_and(is_rowid));
        Ok(Upserter {
            find: database.prepare(find)?,
            update: (!others.is_empty())
                .then(|| database.prepare(update))
                .transpose()?,
            insert: database.prepare(Insert::into_columns(table, names).sql("INSERT", 1))?,
            key,
            fills_itself,
            seen: HashSet::new(),
            cleanup,
            counts,
        })
    }

    /// As `Inserter::insert`.
    pub fn upsert(
        &mut self,
        rows: &RowBuffer,
        range: Range<usize>,
        refused: &mut dyn FnMut(usize, Failed) -> Result<(), Failed>,
    ) -> Result<(), Failed> {
        let database = self.find.database();
        database.guard().count_rows(range.len() as u64)?;
        for index in range {
            database.guard().check()?;
            match self.upsert_row(&rows.values_of(&rows.rows[index]).collect::<Vec<_>>()) {
                Ok(()) => {}
                Err(cause) if ends_the_load(database, &cause) => return Err(cause),
                Err(cause) => refused(index, cause)?,
            }
        }
        Ok(())
    }

    fn upsert_row(&mut self, row: &[Value<'_>]) -> Result<(), Failed> {
        let bad_row = |cause: &str| Err(Failed::new(FailureKind::Input, cause));
        let key: Vec<_> = self.key.iter().map(|&at| row[at]).collect();
        if !self.fills_itself && key.contains(&Value::Null) {
            return bad_row("its key is empty");
        }
        let key = self.seen.hasher().hash_one(format!("{key:?}"));
        self.find.bind_all(row)?;
        let counts =
            (self.find.step()).map(|_| [0, 1].map(|at| self.find.value(at).integer().unwrap_or(0)));
        self.find.reset();
        let (write, count) = match (counts?, &mut self.update) {
            ([0, _], _) => (&mut self.insert, &mut self.counts.added),
            ([1, 1], _) if self.seen.contains(&key) => {
                return bad_row("an earlier row of the file has its key, with other values");
            }
            ([1, 1], Some(update)) => (update, &mut self.counts.changed),
            ([1, _], _) => {
                self.counts.same += 1;
                self.seen.insert(key);
                return Ok(());
            }
            ([matches, _], _) => {
                return bad_row(&format!("{matches} rows of the table have its key"));
            }
        };
        let before = write.database().total_changes();
        write.run_with(row.iter().copied())?;
        if write.database().total_changes() == before {
            return bad_row("a conflict clause or a trigger ignored it");
        }
        *count += 1;
        self.seen.insert(key);
        Ok(())
    }
}
