//! `.intck`: reads each table and index through, and looks up every entry of one in the other.

mod scan;
mod trees;

use std::collections::HashMap;

use self::scan::{Tree, tuple};
use self::trees::TableTrees;
use crate::commands::{Call, Flow};
use crate::context::Context;
use crate::dump::is_malformed;
use crate::engine::{Database, Statement};
use crate::error::{Failed, FailureKind};
use crate::rows::Value;
use crate::sql::sql;

struct Object {
    name: Vec<u8>,
    table: Vec<u8>,
    sql: Vec<u8>,
}

struct Check<'a> {
    context: &'a Context,
    database: &'a Database,
    steps_per_unlock: u64,
    steps: u64,
    errors: u64,
    /// What the engine last said of damage.
    damage: Option<Failed>,
}

pub(super) fn intck(context: &mut Context, call: &mut Call<'_>) -> Result<Flow, Failed> {
    let steps_per_unlock = match call.arguments() {
        [] => u64::MAX,
        [steps] if steps.integer() > 0 => steps.integer().cast_unsigned(),
        _ => return Err(Failed::usage("Usage: .intck STEPS_PER_UNLOCK")),
    };
    let database = context.database()?;
    let mut check = Check {
        context,
        database,
        steps_per_unlock,
        steps: 0,
        errors: 0,
        damage: None,
    };
    let outcome = check.all();
    if let Some(damage) = &check.damage {
        context.warn(damage.message_bytes());
    }
    if !outcome.as_ref().is_err_and(Failed::is_stop) {
        context.print(format!("{} steps, {} errors", check.steps, check.errors))?;
    }
    outcome.map_err(|failed| failed.unless_stop(Failed::bare))?;
    match check.errors {
        0 => Ok(Flow::Continue),
        _ => Err(Failed::new(FailureKind::Corrupt, "the database is damaged").silent()),
    }
}

impl Check<'_> {
    fn all(&mut self) -> Result<(), Failed> {
        let query = "SELECT name, tbl_name, sql FROM main.sqlite_schema WHERE rootpage>0 \
                     UNION ALL SELECT 'sqlite_schema', 'sqlite_schema', NULL ORDER BY 1";
        let objects = self.database.rows(query, &[], |row| {
            let [name, table, sql] = [0, 1, 2].map(|at| row.value(at).bytes().to_vec());
            Object { name, table, sql }
        });
        let objects = match objects {
            Err(failed) if is_malformed(&failed) => {
                self.damage = Some(failed);
                self.steps += 1;
                return self.report(b"corruption found while reading database schema");
            }
            objects => objects?,
        };
        let definitions: HashMap<_, _> = objects
            .iter()
            .map(|it| (&it.name[..], &it.sql[..]))
            .collect();
        for (done, object) in objects.iter().enumerate() {
            self.context
                .guard()
                .report_progress(done as u64, objects.len() as u64);
            match self.object(object, &definitions) {
                Err(failed) if is_malformed(&failed) => {
                    self.damage = Some(failed);
                    self.report(&sql!(
                        "corruption found while scanning database object ",
                        object.name
                    ))?;
                }
                outcome => outcome?,
            }
        }
        Ok(())
    }

    fn object(
        &mut self,
        object: &Object,
        definitions: &HashMap<&[u8], &[u8]>,
    ) -> Result<(), Failed> {
        self.steps += 1;
        let definition = |name: &[u8]| definitions.get(name).copied().unwrap_or_default();
        let trees = TableTrees::of(self.database, &object.table, definition)?;
        if let Some((name, index)) = trees.indexes.iter().find(|index| index.0 == object.name) {
            return self.find_surplus(&trees.table, index, name);
        }
        for (name, index) in &trees.indexes {
            self.find_missing(&trees.table, index, name)?;
        }
        self.scan(&trees.table, &trees.stored, |_, _| Ok(()))
    }

    /// Reports the entries of an index that no row of the table accounts for.
    fn find_surplus(&mut self, table: &Tree, index: &Tree, name: &[u8]) -> Result<(), Failed> {
        // The table's key comes first, with the table's own collations, so that it is what is sought.
        let position = |expression| {
            index
                .key
                .iter()
                .rposition(|it| &it.expression == expression)
        };
        let row = table
            .key
            .iter()
            .filter_map(|part| Some(part.compared("IS", position(&part.expression)?)));
        let terms: Vec<_> = row.chain(index.same_key()).collect();
        let mut lookup = self
            .database
            .prepare(sql!("SELECT 1", table.restricted(&terms)))?;
        self.scan(index, &[], |check, entry| {
            match finds(&mut lookup, entry, 0)? {
                true => Ok(()),
                false => check.report(&sql!(
                    "surplus entry ",
                    tuple(entry, 0, index.key.len()),
                    " in index ",
                    name
                )),
            }
        })
    }

    /// Reports the rows of a table that an index should hold and does not.
    fn find_missing(&mut self, table: &Tree, index: &Tree, name: &[u8]) -> Result<(), Failed> {
        let terms: Vec<_> = index.same_key().collect();
        let mut lookup = self
            .database
            .prepare(sql!("SELECT 1", index.restricted(&terms)))?;
        // An expression may fail on a row that the index leaves out.
        let guarded = |value: &[u8]| sql!("CASE WHEN ", index.condition, " THEN ", value, " END");
        let mut wanted = vec![guarded(b"1")];
        wanted.extend(index.key.iter().map(|part| guarded(&part.expression)));
        let first = table.key.len() + 1;
        self.scan(table, &wanted, |check, row| {
            if row.value(first - 1) == Value::Null || finds(&mut lookup, row, first)? {
                return Ok(());
            }
            check.report(&sql!(
                "entry ",
                tuple(row, first, index.key.len()),
                " missing from index ",
                name
            ))
        })
    }

    fn scan(
        &mut self,
        tree: &Tree,
        extra: &[Vec<u8>],
        mut visit: impl FnMut(&mut Self, &Statement<'_>) -> Result<(), Failed>,
    ) -> Result<(), Failed> {
        tree.scan(self.database, extra, |row| {
            self.context.guard().check()?;
            self.steps += 1;
            visit(self, row)?;
            Ok(self.steps.is_multiple_of(self.steps_per_unlock))
        })
    }

    fn report(&mut self, finding: &[u8]) -> Result<(), Failed> {
        self.errors += 1;
        self.context.print(finding)
    }
}

/// Whether `lookup` has a row when it is given the columns of `row` from `first` on.
fn finds(lookup: &mut Statement<'_>, row: &Statement<'_>, first: usize) -> Result<bool, Failed> {
    for index in 0..lookup.parameter_count() {
        lookup.bind(index + 1, row.try_value(first + index)?)?;
    }
    let found = lookup.step()?;
    lookup.reset();
    Ok(found)
}
