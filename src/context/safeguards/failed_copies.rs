//! After a copy from a table has failed, a script may not drop that table or delete from it,
//! until a copy has succeeded.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use crate::engine::{Database, TableUse, Usage};
use crate::error::{Failed, FailureKind};
use crate::sql::{TableCopy, Verb, drops_column, sql, unquote, words};

/// A table, under whichever connection or schema name its file is reached.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct TableId {
    /// Or the connection and the schema, where there is no file.
    file: Result<PathBuf, (u64, Vec<u8>)>,
    name: Vec<u8>,
}

impl TableId {
    fn of(database: &Database, used: &TableUse) -> Self {
        let file = database.file(&used.schema);
        Self {
            file: file.ok_or_else(|| (database.serial(), used.schema.clone())),
            name: used.table.to_ascii_lowercase(),
        }
    }
}

/// What one copy takes from one table.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Taken {
    target: Vec<u8>,
    columns: BTreeSet<Vec<u8>>,
}

impl Taken {
    /// Saving a table's other columns, or only a count of its rows, does not make up for a copy.
    fn makes_up_for(&self, failed: &Self) -> bool {
        self.target == failed.target || self.columns.is_superset(&failed.columns)
    }
}

#[derive(Default)]
pub(in crate::context) struct FailedCopies {
    /// Each protected table, with the copies from it that failed.
    sources: BTreeMap<TableId, BTreeSet<Taken>>,
    /// Copies whose sources could not be looked up yet, because the database was locked.
    unresolved: BTreeSet<TableCopy>,
    /// What the open transaction took out of `sources`, which a rollback puts back.
    released: Vec<(TableId, Taken)>,
    /// The copies of the open transaction, which fail with it if a fault rolls it back.
    uncommitted: BTreeSet<TableCopy>,
    /// Its `COMMIT` has failed, so they also fail if the script gives up and rolls it back.
    has_failed_commit: bool,
}

impl FailedCopies {
    pub fn is_empty(&self) -> bool {
        self.sources.is_empty() && self.unresolved.is_empty()
    }

    /// Protects the sources of `sql`, a statement that failed or was not run, if it is a copy.
    pub fn note_failed(&mut self, database: &Database, sql: &[u8]) {
        self.has_failed_commit |= matches!(Verb::of(sql), Verb::Commit | Verb::Release);
        if let Some(copy) = TableCopy::of(sql).or_else(|| TableCopy::misspelled(sql)) {
            self.protect(database, copy);
        }
    }

    fn protect(&mut self, database: &Database, copy: TableCopy) {
        let Some(sources) = resolve(database, &copy) else {
            self.unresolved.insert(copy);
            return;
        };
        self.add(sources);
    }

    fn add(&mut self, sources: impl IntoIterator<Item = (TableId, Taken)>) {
        for (table, taken) in sources {
            self.sources.entry(table).or_default().insert(taken);
        }
    }

    /// Refuses the compiled statement `sql`, which uses `tables`, if it removes a source's data.
    pub fn permit(
        &mut self,
        database: &Database,
        sql: &[u8],
        tables: &[TableUse],
    ) -> Result<(), Failed> {
        if !tables.iter().any(TableUse::is_write) {
            return Ok(());
        }
        for copy in std::mem::take(&mut self.unresolved) {
            self.protect(database, copy);
        }
        for used in tables {
            let action = match used.usage {
                Usage::Delete if matches!(Verb::of(sql), Verb::Drop(_)) => "drop",
                Usage::Delete => "delete from",
                Usage::Alter if drops_column(sql) => "drop a column of",
                _ => continue,
            };
            let copies = self.sources.get(&TableId::of(database, used));
            if let Some(Taken { target, .. }) = copies.and_then(BTreeSet::first) {
                let cause = sql!("\": copying it into \"", target, "\" failed");
                let message = sql!("refused to ", action, " \"", used.table, cause);
                return Err(Failed::new(FailureKind::Runtime, message));
            }
        }
        Ok(())
    }

    /// Follows a statement that succeeded. `tables` is needed only while a table is protected.
    pub fn note_success(
        &mut self,
        database: &Database,
        sql: &[u8],
        verb: Verb,
        tables: &[TableUse],
    ) {
        match verb {
            Verb::Rollback | Verb::RollbackTo => self.note_rollback(database),
            Verb::Alter => self.follow_rename(database, sql, tables),
            Verb::Insert | Verb::Update | Verb::Create(_)
                if (database.in_transaction() || !self.is_empty())
                    && let Some(copy) = TableCopy::of(sql) =>
            {
                if !self.is_empty() {
                    for (table, taken) in resolve(database, &copy).unwrap_or_default() {
                        self.release(&table, |failed| taken.makes_up_for(failed));
                    }
                }
                self.uncommitted.insert(copy);
            }
            _ => {}
        }
    }

    pub fn note_rollback(&mut self, database: &Database) {
        let released = std::mem::take(&mut self.released);
        self.add(released);
        if self.has_failed_commit {
            for copy in std::mem::take(&mut self.uncommitted) {
                self.protect(database, copy);
            }
        }
    }

    /// A fault has rolled the transaction back, and so its copies have failed after all.
    pub fn note_lost_transaction(&mut self, database: &Database) {
        self.has_failed_commit = true;
        self.note_rollback(database);
    }

    pub fn note_no_transaction(&mut self) {
        self.released.clear();
        self.uncommitted.clear();
        self.has_failed_commit = false;
    }

    fn release(&mut self, table: &TableId, chosen: impl Fn(&Taken) -> bool) -> Vec<Taken> {
        let copies = self.sources.remove(table).unwrap_or_default();
        let (released, kept): (Vec<_>, Vec<_>) = copies.into_iter().partition(chosen);
        let of_table = |taken| (table.clone(), taken);
        self.add(kept.into_iter().map(of_table));
        self.released.extend(released.iter().cloned().map(of_table));
        released
    }

    fn follow_rename(&mut self, database: &Database, sql: &[u8], tables: &[TableUse]) {
        let altered = tables.iter().find(|used| used.usage == Usage::Alter);
        let words: Vec<_> = words(sql).collect();
        if let (Some(altered), [.., rename, to, name]) = (altered, &words[..])
            && rename.is("rename")
            && to.is("to")
        {
            let old = TableId::of(database, altered);
            let new = TableId {
                name: unquote(name.text).to_ascii_lowercase(),
                ..old.clone()
            };
            let copies = self.release(&old, |_| true);
            self.add(copies.into_iter().map(|taken| (new.clone(), taken)));
        }
    }
}

/// The tables behind the copy's sources, which may be views. `None` if the database is locked.
fn resolve(database: &Database, copy: &TableCopy) -> Option<BTreeMap<TableId, Taken>> {
    let mut sources = BTreeMap::new();
    for source in &copy.sources {
        let query = sql!("SELECT * FROM ", source.quoted());
        let compile = || database.without_waiting(|| database.prepare(query).map(drop));
        let observer = database.observe_actions(None);
        let (compiled, tables) = database.noting_tables(compile);
        database.observe_actions(observer);
        if compiled.is_err_and(|failed| failed.kind() == FailureKind::Busy) {
            return None;
        }
        for used in &tables {
            let Usage::Read(column) = &used.usage else {
                continue;
            };
            let taken = sources.entry(TableId::of(database, used)).or_insert(Taken {
                target: copy.target.table().to_vec(),
                columns: BTreeSet::new(),
            });
            let is_behind_view = !used.table.eq_ignore_ascii_case(source.table());
            if is_behind_view || copy.takes(column) {
                taken.columns.insert(column.clone());
            }
        }
    }
    Some(sources)
}
