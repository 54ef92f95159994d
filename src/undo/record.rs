//! Recording one statement.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::{Arc, Mutex};

use super::table::{Rowids, Table, digest};
use super::{MOST_BYTES, refusal};
use crate::engine::changeset::{Change, Operation, each_change};
use crate::engine::{Action, ActionKind, Database, Statement};
use crate::error::Failed;
use crate::guard::Size;
use crate::os::lock;
use crate::rows::Value;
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
pub(crate) struct Recording {
    parts: Vec<Part>,
    most_bytes: usize,
}

/// A write that can be taken back.
pub(crate) struct Recorded {
    pub(super) parts: Vec<Part>,
}

impl Recording {
    /// Call before the first statement of `sql` is compiled, and `finish` once it has run.
    pub fn start(database: &Database, sql: &[u8]) -> Result<Self, Failed> {
        if database.is_observed() {
            return Err(refusal(
                "writes are not recorded while .trace, .auth or .progress is on",
            ));
        }
        // Sessions draw on the engine's heap, and must leave the statement room there.
        let budget = database
            .guard()
            .memory_budget()
            .map_or(u64::MAX, |budget| budget / 8);
        let most_bytes = budget.min(MOST_BYTES as u64) as usize;
        let targets = targets(database, sql)?;
        let parts = targets
            .into_iter()
            .map(|(schema, tables)| Part::before(database, schema, &tables));
        let parts = parts.collect::<Result<Vec<_>, _>>()?;
        for part in &parts {
            let started = database.start_session(&part.schema, most_bytes / parts.len());
            started.inspect_err(|_| database.discard_sessions())?;
        }
        Ok(Self { parts, most_bytes })
    }

    /// `None` if no row is different.
    pub fn finish(mut self, database: &Database) -> Result<Option<Recorded>, Failed> {
        let most = Size(self.most_bytes as u64);
        let too_big = refusal(format!("it changed more than the {most} that is kept"));
        let changesets = database.end_sessions(too_big);
        // One transaction takes the file's lock once, and not for every row that is looked up.
        database.all_or_nothing(|| {
            for (part, changeset) in self.parts.iter_mut().zip(changesets) {
                part.changeset = changeset?;
                part.after(database)?;
            }
            Ok(())
        })?;
        self.parts.retain(|part| !part.changeset.is_empty());
        Ok((!self.parts.is_empty()).then_some(Recorded { parts: self.parts }))
    }
}

/// Table names by schema.
type Targets = BTreeMap<Vec<u8>, BTreeSet<Vec<u8>>>;

/// The tables that a statement may write, through triggers and foreign keys too.
fn targets(database: &Database, sql: &[u8]) -> Result<Targets, Failed> {
    let found = Arc::new(Mutex::new(Targets::new()));
    let noted = Arc::clone(&found);
    let note = move |action: &Action| {
        if let (
            ActionKind::Insert | ActionKind::Update | ActionKind::Delete,
            [Some(table), _, Some(schema), _],
        ) = (action.kind, action.details)
        {
            lock(&noted)
                .entry(schema.to_vec())
                .or_default()
                .insert(table.to_vec());
        }
        Ok(())
    };
    // A virtual table compiles writes of its own when it is first used, even to be read.
    database.prepare(sql)?;
    database.observe_actions(Some(Box::new(note)));
    let compiled = database.prepare(sql).map(drop);
    database.observe_actions(None);
    compiled.map(|()| std::mem::take(&mut *lock(&found)))
}

impl Part {
    fn before(
        database: &Database,
        schema: Vec<u8>,
        names: &BTreeSet<Vec<u8>>,
    ) -> Result<Part, Failed> {
        let (mut tables, mut rowids) = (Vec::new(), Vec::new());
        for name in names {
            if name.starts_with(b"sqlite_") {
                return Err(refusal(sql!(
                    "it writes to SQLite's own table \"",
                    name,
                    "\""
                )));
            }
            if let Some(table) = Table::read(database, &schema, name)? {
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
