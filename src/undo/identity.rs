//! Telling whether a database is still the one that a record is about, and whether anyone else
//! has written to it. Nothing is stored in the database, so this goes by what can be seen of it.

use std::collections::HashSet;
use std::path::Path;

use super::event::{Unpacker, digest, packed};
use super::layout::{Layout, Place, Role};
use crate::engine::Database;
use crate::error::{Failed, FailureKind};
use crate::guard::with_suffix;
use crate::rows::Value;
use crate::schema::Schema;
use crate::sql::sql;

const SAMPLED_TABLES: usize = 6;
const SAMPLED_ROWS: usize = 3;
/// How far from each end of a table the sampled rows are looked for again.
const SEARCHED_ROWS: usize = 200;
/// Fewer rows than this may all have been changed in the ordinary way.
const FEWEST_TELLING_ROWS: usize = 3;

/// Differs for a file that has been deleted and made again, or replaced by a rename.
pub(super) fn file_id(path: &Path) -> Option<i64> {
    crate::os::files::birth_mark(path).map(|mark| digest(mark.as_bytes()))
}

/// Differs after any write. An empty WAL comes and goes with readers, so it counts as none.
pub(super) fn fingerprint(path: &Path) -> i64 {
    let state = |path: &Path| {
        let file = path.metadata().ok().filter(|file| file.len() > 0)?;
        Some((file.len(), file.modified().ok()))
    };
    digest(format!("{:?}", [state(path), state(&with_suffix(path, "-wal"))]).as_bytes())
}

/// Tells a database from another that has been copied over it, which keeps the file's id.
#[derive(Default)]
pub(super) struct Sample {
    /// The header's counts of commits and of schema changes, which only grow.
    counters: [i64; 2],
    tables: HashSet<i64>,
    rows: HashSet<i64>,
}

impl Sample {
    pub fn take(database: &Database) -> Result<Vec<u8>, Failed> {
        let sample = Self::read(database, SAMPLED_ROWS, None)?;
        let numbers = (sample.counters.into_iter())
            .chain([sample.tables.len() as i64])
            .chain(sample.tables)
            .chain(sample.rows);
        Ok(packed(numbers.map(Value::Integer)))
    }

    /// Whether `database` can be a later state of the one that `taken` is from.
    pub fn fits(taken: &[u8], database: &Database) -> Result<bool, Failed> {
        let mut numbers = Unpacker(taken).filter_map(Value::integer);
        let [commits, schema_changes, tables] = [(); 3].map(|()| numbers.next().unwrap_or(0));
        let tables: HashSet<_> = numbers.by_ref().take(tables as usize).collect();
        let rows: HashSet<_> = numbers.collect();
        let now = Self::read(database, SEARCHED_ROWS, Some(&tables))?;
        Ok(now.counters[0] >= commits
            && now.counters[1] >= schema_changes
            && (tables.is_empty() || !now.tables.is_empty())
            && (rows.len() < FEWEST_TELLING_ROWS || !rows.is_disjoint(&now.rows)))
    }

    fn read(database: &Database, rows: usize, only: Option<&HashSet<i64>>) -> Result<Self, Failed> {
        let mut sample = Self::default();
        let header = "SELECT substr(data, 25, 4) FROM main.sqlite_dbpage WHERE pgno = 1";
        let commits = database.rows(header, &[], |row| row.value(0).bytes().try_into().ok())?;
        let commits = commits.into_iter().flatten().map(u32::from_be_bytes).next();
        sample.counters = [
            commits.unwrap_or(0).into(),
            database.pragma(b"main", "schema_version")?,
        ];
        let schema = Schema::main(database)?;
        for table in schema
            .objects
            .iter()
            .filter(|it| it.is_stored_table() && !it.is_internal())
        {
            let name = digest(&table.name);
            if sample.tables.len() == SAMPLED_TABLES
                || only.is_some_and(|only| !only.contains(&name))
            {
                continue;
            }
            match sample.add_rows(database, &table.name, rows) {
                Err(failed) if failed.kind() == FailureKind::Busy => return Err(failed),
                Ok(Role::User) => _ = sample.tables.insert(name),
                _ => {}
            }
        }
        Ok(sample)
    }

    fn add_rows(&mut self, database: &Database, table: &[u8], rows: usize) -> Result<Role, Failed> {
        let layout = Layout::read(database, Place::Main, b"main", table)?;
        let (first, collate) = &layout.key[0];
        for direction in ["", " DESC"].iter().filter(|_| layout.role == Role::User) {
            let ends = sql!(
                " ORDER BY ",
                layout.columns[*first],
                collate,
                direction,
                " LIMIT ",
                rows.to_string()
            );
            layout.scan(database, b"main", (&ends, &[]), |row| {
                self.rows.insert(digest(row));
                true
            })?;
        }
        Ok(layout.role)
    }
}
