//! Taking a recorded write back: all of it, or none.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use super::record::{CurrentRows, Part, Recorded, whole};
use super::refusal;
use super::table::{Table, digest};
use crate::engine::changeset::{Change, Operation};
use crate::engine::{Database, Statement, Switch};
use crate::error::{Failed, FailureKind};
use crate::rows::Value;
use crate::schema::Schema;
use crate::sql::{quote_name, quote_text, sql};

/// Holds a table's rows while they trade unique values.
const ASIDE: &str = "temp.litesh_undo";

fn changed_since(table: &Table) -> Failed {
    refusal(sql!("its rows in \"", table.name, "\" have changed since"))
}

impl Recorded {
    /// Fails unless the tables and rows are as the write left them.
    pub fn verify(&self, database: &Database) -> Result<(), Failed> {
        database.all_or_nothing(|| self.parts.iter().try_for_each(|part| part.verify(database)))
    }

    pub fn revert(&self, database: &Database) -> Result<(), Failed> {
        if database.has_deferred_violations() {
            return Err(refusal(
                "the open transaction has foreign keys still to satisfy",
            ));
        }
        let checks_keys = database.switch(Switch::ForeignKeys, None);
        // What triggers and cascades did is in the record, so they must not act again.
        database.with_switch(Switch::Triggers, false, || {
            database.with_switch(Switch::ForeignKeys, false, || {
                database.all_or_nothing(|| {
                    self.parts
                        .iter()
                        .try_for_each(|part| part.revert(database, checks_keys))
                })
            })
        })
    }
}

impl Part {
    fn verify(&self, database: &Database) -> Result<(), Failed> {
        let schema = Schema::read(database, &self.schema)?;
        for table in &self.tables {
            if schema
                .table_or_view(&table.name)
                .is_none_or(|it| it.sql != table.definition)
            {
                return Err(refusal(sql!(
                    "the table \"",
                    table.name,
                    "\" has been altered or dropped since"
                )));
            }
        }
        let mut rows = CurrentRows::new(database);
        let (mut updated_digest, mut updated_table) = (0, None);
        self.each_change(|at, change| {
            let table = &self.tables[at];
            match (change.operation, rows.digest(table, change)?) {
                (Operation::Insert, Some(now)) if now == digest(whole(&change.new)) => {}
                (Operation::Delete, None) => {}
                (Operation::Update, Some(now)) => {
                    (updated_digest, updated_table) = (updated_digest ^ now, Some(table))
                }
                _ => return Err(changed_since(table)),
            }
            Ok(())
        })?;
        match updated_table.filter(|_| updated_digest != self.updated_digest) {
            Some(table) if self.tables.len() == 1 => Err(changed_since(table)),
            Some(_) => Err(refusal("the rows that it updated have changed since")),
            None => Ok(()),
        }
    }

    fn revert(&self, database: &Database, checks_keys: bool) -> Result<(), Failed> {
        // SQLite waits for the write lock only in a transaction that has not read yet.
        if let Some(table) = self.tables.first() {
            match database.execute(sql!("DELETE FROM ", table.qualified, " WHERE 0")) {
                // `verify` says it better if the table is gone.
                Err(failed) if failed.kind() != FailureKind::Sql => return Err(failed),
                _ => {}
            }
        }
        self.verify(database)?;
        let violations = || checks_keys.then(|| self.violations(database)).transpose();
        let violations_before = violations()?;
        let mut writer = Writer {
            database,
            statements: HashMap::new(),
        };
        for (at, table) in self.tables.iter().enumerate() {
            self.each_of(at, Operation::Insert, |change| writer.delete(table, change))?;
            self.revert_updates(at, &mut writer)?;
            self.each_of(at, Operation::Delete, |change| {
                writer.insert(
                    table,
                    change,
                    self.rowids[at].get(&digest(table.key_of(change))).copied(),
                )
            })?;
        }
        if violations()? > violations_before {
            return Err(refusal(
                "a foreign key would be left without its parent row",
            ));
        }
        Ok(())
    }

    fn each_of(
        &self,
        table: usize,
        operation: Operation,
        mut visit: impl FnMut(&Change) -> Result<(), Failed>,
    ) -> Result<(), Failed> {
        self.each_change(|at, change| {
            if at == table && change.operation == operation {
                visit(change)
            } else {
                Ok(())
            }
        })
    }

    /// A row whose old unique value another row still holds waits aside until that one has moved.
    fn revert_updates(&self, at: usize, writer: &mut Writer) -> Result<(), Failed> {
        let (table, database) = (&self.tables[at], writer.database);
        let rowid = table
            .separate_rowid
            .map(|name| format!("{name}, "))
            .unwrap_or_default();
        let mut has_rows_aside = false;
        self.each_of(at, Operation::Update, |change| {
            match writer.update(table, change) {
                Err(failed) if failed.kind() == FailureKind::Constraint => {
                    if !std::mem::replace(&mut has_rows_aside, true) {
                        database.execute(sql!(
                            "CREATE TABLE ",
                            ASIDE,
                            "(",
                            rowid,
                            table.all_columns(),
                            ")"
                        ))?;
                    }
                    writer.set_aside(table, change, &rowid)
                }
                outcome => outcome,
            }
        })?;
        if has_rows_aside {
            let into = sql!(
                "INSERT OR ABORT INTO ",
                table.qualified,
                "(",
                rowid,
                table.all_columns(),
                ")"
            );
            database.execute(sql!(into, " SELECT * FROM ", ASIDE, "; DROP TABLE ", ASIDE))?;
        }
        Ok(())
    }

    /// Counts the broken foreign keys that lead from or to the written tables.
    fn violations(&self, database: &Database) -> Result<i64, Failed> {
        let is_written = |name: &[u8]| {
            self.tables
                .iter()
                .any(|it| it.name.eq_ignore_ascii_case(name))
        };
        let mut keys = Schema::read(database, &self.schema)?.foreign_keys(is_written)?;
        keys.dedup_by(|one, other| one.child == other.child);
        let counts = keys.iter().map(|key| {
            let table = sql!(quote_text(&key.child), ", ", quote_text(&self.schema));
            let count = sql!("SELECT count(*) FROM pragma_foreign_key_check(", table, ")");
            Ok(database.integer(count)?.unwrap_or(0))
        });
        counts.sum()
    }
}

/// Changes one row at a time, and fails if any more or fewer change.
struct Writer<'db> {
    database: &'db Database,
    statements: HashMap<Vec<u8>, Statement<'db>>,
}

impl Writer<'_> {
    fn delete(&mut self, table: &Table, change: &Change) -> Result<(), Failed> {
        self.run(
            table,
            sql!("DELETE FROM ", table.qualified, table.where_key()),
            &table.key_of(change),
        )
    }

    fn update(&mut self, table: &Table, change: &Change) -> Result<(), Failed> {
        let changed = || (0..change.new.len()).filter(|&at| change.new[at].is_some());
        let assignments = table.list(changed(), " = ?", ", ");
        let values: Vec<_> = changed()
            .filter_map(|at| change.old[at])
            .chain(table.key_of(change))
            .collect();
        self.run(
            table,
            sql!(
                "UPDATE OR ABORT ",
                table.qualified,
                " SET ",
                assignments,
                table.where_key()
            ),
            &values,
        )
    }

    /// Moves the row out of its table, with its old values.
    fn set_aside(&mut self, table: &Table, change: &Change, rowid: &str) -> Result<(), Failed> {
        let source = |at: usize| {
            if change.old[at].is_some() {
                b"?".to_vec()
            } else {
                quote_name(&table.columns[at])
            }
        };
        let sources: Vec<_> = (0..change.old.len()).map(source).collect();
        let values: Vec<_> = change
            .old
            .iter()
            .flatten()
            .copied()
            .chain(table.key_of(change))
            .collect();
        let select = sql!(
            "SELECT ",
            rowid,
            sources.join(&b','),
            " FROM ",
            table.qualified,
            table.where_key()
        );
        self.run(table, sql!("INSERT INTO ", ASIDE, " ", select), &values)?;
        self.delete(table, change)
    }

    /// The row gets its old rowid if that is known and still free, and so its old place in a scan.
    fn insert(&mut self, table: &Table, change: &Change, rowid: Option<i64>) -> Result<(), Failed> {
        let mut values: Vec<_> = whole(&change.old).collect();
        let (mut columns, mut marks) = (
            table.all_columns(),
            vec!["?"; values.len()].join(",").into_bytes(),
        );
        if let Some((name, rowid)) = table.separate_rowid.zip(rowid) {
            columns.extend(sql!(", ", name));
            marks.extend(sql!(
                ", nullif(?, (SELECT ",
                name,
                " FROM ",
                table.qualified,
                " WHERE ",
                name,
                " = ?))"
            ));
            values.extend([Value::Integer(rowid); 2]);
        }
        self.run(
            table,
            sql!(
                "INSERT OR ABORT INTO ",
                table.qualified,
                "(",
                columns,
                ") VALUES(",
                marks,
                ")"
            ),
            &values,
        )
    }

    fn run(&mut self, table: &Table, sql: Vec<u8>, values: &[Value]) -> Result<(), Failed> {
        const MOST_STATEMENTS: usize = 256;
        self.database.guard().check()?;
        if self.statements.len() > MOST_STATEMENTS {
            self.statements.clear();
        }
        let statement = match self.statements.entry(sql) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => {
                let statement = self.database.prepare(new.key())?;
                new.insert(statement)
            }
        };
        let before = self.database.total_changes();
        statement.bind_all(values)?;
        statement.run()?;
        match self.database.total_changes() - before {
            1 => Ok(()),
            0 => Err(changed_since(table)),
            _ => Err(refusal(sql!(
                "a temporary trigger on \"",
                table.name,
                "\" would make changes of its own"
            ))),
        }
    }
}
