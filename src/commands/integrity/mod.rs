//! `.intck`: reads each table and index through, and looks up every entry of one in the other.

mod scan;
mod trees;

use self::scan::{Tree, compared, tuple};
use self::trees::TableTrees;
use crate::commands::{Call, Flow};
use crate::context::Context;
use crate::dump::is_malformed;
use crate::engine::{Database, Statement};
use crate::error::{Failed, FailureKind};
use crate::rows::Value;
use crate::schema::{KeyPart, Schema};
use crate::sql::sql;

struct Check<'a> {
    context: &'a Context,
    database: &'a Database,
    steps_per_unlock: u64,
    steps: u64,
    errors: u64,
    /// SQLite's last message about damage.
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
        let schema = match Schema::main(self.database) {
            Err(failed) if is_malformed(&failed) => {
                self.damage = Some(failed);
                self.steps += 1;
                return self.report(b"corruption found while reading database schema");
            }
            schema => schema?,
        };
        let trees = schema.btrees().map(|it| (&it.name[..], &it.parent[..]));
        let own: &[u8] = b"sqlite_schema";
        let mut trees: Vec<_> = trees.chain([(own, own)]).collect();
        trees.sort_unstable();
        for (done, (name, table)) in (0..).zip(&trees) {
            self.database
                .guard()
                .report_progress(done, trees.len() as u64);
            match self.object(&schema, name, table) {
                Err(failed) if is_malformed(&failed) => {
                    self.damage = Some(failed);
                    let finding = "corruption found while scanning database object ";
                    self.report(&sql!(finding, name))?;
                }
                outcome => outcome?,
            }
        }
        Ok(())
    }

    /// Checks `name`, which is `table` or one of its indexes.
    fn object(&mut self, schema: &Schema, name: &[u8], table: &[u8]) -> Result<(), Failed> {
        self.steps += 1;
        let trees = TableTrees::of(schema, table)?;
        if let Some((name, index)) = trees.indexes.iter().find(|index| index.0 == name) {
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
        let row = table.key.iter().filter_map(|part| {
            let is_same = |it: &KeyPart| it.expression == part.expression;
            let at = index.key.iter().rposition(is_same);
            Some(compared(part, "IS", at?))
        });
        let terms: Vec<_> = row.chain(index.same_key()).collect();
        let lookup = sql!("SELECT 1", table.restricted(&terms));
        let mut lookup = self.database.prepare(lookup)?;
        self.scan(index, &[], |check, entry| {
            if finds(&mut lookup, entry, 0)? {
                return Ok(());
            }
            let entry = tuple(entry, 0, index.key.len());
            check.report(&sql!("surplus entry ", entry, " in index ", name))
        })
    }

    /// Reports the rows of a table that an index should hold and does not.
    fn find_missing(&mut self, table: &Tree, index: &Tree, name: &[u8]) -> Result<(), Failed> {
        let lookup = index.restricted(&Vec::from_iter(index.same_key()));
        let mut lookup = self.database.prepare(sql!("SELECT 1", lookup))?;
        // An expression may fail on a row that the index leaves out.
        let guarded = |value: &[u8]| sql!("CASE WHEN ", index.condition, " THEN ", value, " END");
        let mut wanted = vec![guarded(b"1")];
        wanted.extend(index.key.iter().map(|part| guarded(&part.expression)));
        let first = table.key.len() + 1;
        self.scan(table, &wanted, |check, row| {
            if row.value(first - 1) == Value::Null || finds(&mut lookup, row, first)? {
                return Ok(());
            }
            let entry = tuple(row, first, index.key.len());
            check.report(&sql!("entry ", entry, " missing from index ", name))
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
