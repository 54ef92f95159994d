//! Recording one statement.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::table::{Rowids, Table, digest};
use super::{MOST_BYTES, refusal};
use crate::engine::changeset::{Change, Operation, each_change};
use crate::engine::{Database, Statement, Switch, TableUse};
use crate::error::{Failed, FailureKind};
use crate::guard::Size;
use crate::rows::Value;
use crate::schema::Schema;
use crate::sql::sql;

/// What a write did in one schema.
pub(super) struct Part {
    pub schema: Vec<u8>,
    pub tables: Vec<Table>,
    /// For each of the tables.
    pub rowids: Vec<Rowids>,
    pub changeset: Vec<u8>,
    /// Of the updated rows, whole, as the write left them. A changeset has only what changed.
    pub updated_digest: u64,
}

/// A write that is being recorded.
pub(crate) struct Recording<'db> {
    database: &'db Database,
    /// Or why the write cannot be recorded.
    parts: Result<Vec<Part>, Failed>,
    most_bytes: usize,
}

/// A write that can be taken back.
pub(crate) struct Recorded {
    pub(super) parts: Vec<Part>,
}

impl<'db> Recording<'db> {
    /// Call it before the statement is compiled: unless a session is open by then, a `DELETE`
    /// without `WHERE` empties its table unseen.
    pub fn start(database: &'db Database) -> Self {
        // Sessions draw on SQLite's heap, and must leave the statement room there.
        let budget = database.guard().memory_budget();
        let most_bytes = budget.map_or(MOST_BYTES, |most| MOST_BYTES.min(most as usize / 8));
        let started = match database.is_observed() {
            true => Err(refusal(
                "writes are not recorded while .trace, .auth or .progress is on",
            )),
            false => database.start_session(b"main", most_bytes),
        };
        Self {
            database,
            parts: started.map(|()| Vec::new()),
            most_bytes,
        }
    }

    /// Call it with the tables of the compiled statement, before that runs. It fails only where
    /// the statement would: on a lock that was waited for in vain, or a cancel.
    pub fn expect_writes_to(&mut self, tables: &[TableUse]) -> Result<(), Failed> {
        self.database.discard_sessions();
        if self.parts.is_ok() {
            self.parts = self.start_parts(tables);
        }
        match &self.parts {
            Ok(_) => Ok(()),
            Err(failed)
                if matches!(failed.kind(), FailureKind::Busy | FailureKind::Interrupted) =>
            {
                Err(failed.clone())
            }
            Err(_) => {
                self.database.discard_sessions();
                Ok(())
            }
        }
    }

    fn start_parts(&self, tables: &[TableUse]) -> Result<Vec<Part>, Failed> {
        let database = self.database;
        // Declaring a virtual table, on its first use, looks like a write to the schema table.
        let edits_schema = database.switch(Switch::WritableSchema, None);
        let is_target = |used: &&TableUse| {
            let is_schema = matches!(&used.table[..], b"sqlite_master" | b"sqlite_temp_master");
            used.is_write() && (edits_schema || !is_schema)
        };
        let mut targets = BTreeMap::<_, BTreeSet<_>>::new();
        for used in tables.iter().filter(is_target) {
            let names = targets.entry(used.schema.clone()).or_default();
            names.insert(used.table.clone());
        }
        let most_bytes = self.most_bytes / targets.len().max(1);
        let start = |(schema, names): (Vec<u8>, _)| {
            database.start_session(&schema, most_bytes)?;
            Part::before(database, schema, &names)
        };
        targets.into_iter().map(start).collect()
    }

    /// Call it once the statement has run or failed. `None` if no row is different.
    pub fn finish(mut self) -> Result<Option<Recorded>, Failed> {
        let (database, most) = (self.database, Size(self.most_bytes as u64));
        let too_big = refusal(format!("it changed more than the {most} that is kept"));
        let changesets = database.end_sessions(too_big);
        let mut parts = std::mem::replace(&mut self.parts, Ok(Vec::new()))?;
        // One transaction takes the file's lock once, and not for every row that is looked up.
        database.all_or_nothing(|| {
            for (part, changeset) in parts.iter_mut().zip(changesets) {
                part.changeset = changeset?;
                part.after(database)?;
            }
            Ok(())
        })?;
        parts.retain(|part| !part.changeset.is_empty());
        Ok((!parts.is_empty()).then_some(Recorded { parts }))
    }
}

impl Drop for Recording<'_> {
    fn drop(&mut self) {
        self.database.discard_sessions();
    }
}

impl Part {
    fn before(
        database: &Database,
        schema: Vec<u8>,
        names: &BTreeSet<Vec<u8>>,
    ) -> Result<Part, Failed> {
        let (mut tables, mut rowids) = (Vec::new(), Vec::new());
        let defined = Schema::read(database, &schema)?;
        for name in names {
            if name.starts_with(b"sqlite_") {
                return Err(refusal(sql!(
                    "it writes to SQLite's own table \"",
                    name,
                    "\""
                )));
            }
            if let Some(table) = Table::read(&defined, name)? {
                table.refuse_null_keys(database)?;
                rowids.push(table.rowids(database)?);
                tables.push(table);
            }
        }
        Ok(Part {
            schema,
            tables,
            rowids,
            changeset: Vec::new(),
            updated_digest: 0,
        })
    }

    fn after(&mut self, database: &Database) -> Result<(), Failed> {
        self.tables
            .iter()
            .try_for_each(|table| table.refuse_null_keys(database))?;
        let mut deleted = vec![Rowids::new(); self.tables.len()];
        let mut rows = CurrentRows::new(database);
        let mut updated_digest = 0_u64;
        self.each_change(|at, change| {
            let table = &self.tables[at];
            match change.operation {
                Operation::Insert => {}
                Operation::Update => updated_digest ^= rows.digest(table, change)?.unwrap_or(0),
                Operation::Delete => {
                    let key = digest(table.key_of(change));
                    deleted[at].extend(self.rowids[at].get(&key).map(|&rowid| (key, rowid)));
                }
            }
            Ok(())
        })?;
        (self.rowids, self.updated_digest) = (deleted, updated_digest);
        Ok(())
    }

    /// Visits each change with the index of its table.
    pub fn each_change(
        &self,
        mut visit: impl FnMut(usize, &Change) -> Result<(), Failed>,
    ) -> Result<(), Failed> {
        each_change(&self.changeset, |change| {
            let width = change.old.len().max(change.new.len());
            let found = self
                .tables
                .iter()
                .position(|table| table.name == change.table && table.columns.len() == width);
            let unforeseen = || {
                refusal(sql!(
                    "it changed \"",
                    change.table,
                    "\" from inside a function"
                ))
            };
            visit(found.ok_or_else(unforeseen)?, change)
        })
    }
}

impl Recorded {
    pub(super) fn bytes(&self) -> usize {
        let part_bytes = |part: &Part| {
            let rowids: usize = part
                .rowids
                .iter()
                .map(|rowids| rowids.capacity() * 17)
                .sum();
            let definitions: usize = part
                .tables
                .iter()
                .map(|table| 2 * table.definition.len())
                .sum();
            part.changeset.len() + rowids + definitions
        };
        self.parts.iter().map(part_bytes).sum()
    }

    /// Visits each change with its schema, and the names of its table's columns.
    pub fn each_change(
        &self,
        mut visit: impl FnMut(&[u8], &[Vec<u8>], &Change) -> Result<(), Failed>,
    ) -> Result<(), Failed> {
        let mut parts = self.parts.iter();
        parts.try_for_each(|part| {
            part.each_change(|at, change| visit(&part.schema, &part.tables[at].columns, change))
        })
    }
}

/// Looks up rows as they are now.
pub(super) struct CurrentRows<'db> {
    database: &'db Database,
    lookups: HashMap<Vec<u8>, Statement<'db>>,
}

impl<'db> CurrentRows<'db> {
    pub fn new(database: &'db Database) -> Self {
        Self {
            database,
            lookups: HashMap::new(),
        }
    }

    /// Of the row that has the key of `change`, if there is one.
    pub fn digest(&mut self, table: &Table, change: &Change) -> Result<Option<u64>, Failed> {
        self.database.guard().check()?;
        let lookup = match self.lookups.get_mut(&table.name) {
            Some(lookup) => lookup,
            None => {
                let query = sql!(
                    "SELECT ",
                    table.all_columns(),
                    " FROM ",
                    table.qualified,
                    table.where_key()
                );
                self.lookups
                    .entry(table.name.clone())
                    .or_insert(self.database.prepare(query)?)
            }
        };
        lookup.bind_all(&table.key_of(change))?;
        let found = lookup
            .step()?
            .then(|| digest((0..table.columns.len()).map(|at| lookup.value(at))));
        lookup.reset();
        Ok(found)
    }
}

/// The values of an inserted or deleted row.
pub(super) fn whole<'a>(values: &[Option<Value<'a>>]) -> impl Iterator<Item = Value<'a>> {
    values.iter().map(|value| value.unwrap_or(Value::Null))
}
