//! A new database built row by row, which also gets most rows out of a damaged one.

use std::io::Write;

use super::Target;
use crate::dump::{
    Kind, Losses, Object, SETTINGS, Table, current_row, despite_damage, listed, salvage,
    schema_entry, spelled,
};
use crate::engine::{Database, Switch};
use crate::error::{Failed, FailureKind};
use crate::rows::Value;
use crate::sql::{Verb, sql};

const ROWS_PER_SPIN: u64 = 10_000;

/// Copies all that can be read, naming each object on `out` as it goes.
pub(crate) fn clone(
    source: &Database,
    target: &Target<'_>,
    prepare: impl FnOnce(&Database) -> Result<(), Failed>,
    out: &mut dyn Write,
) -> Result<(), Failed> {
    let mut losses = Losses::default();
    despite_damage(source, b"main", |damage| {
        damage.map_or(Ok(()), |damage| losses.note(b"the database", damage))?;
        let _snapshot = source.snapshot(b"main")?;
        let objects = Object::all(source)?;
        target.fill(|copy| {
            prepare(copy)?;
            Cloning {
                source,
                copy,
                out,
                losses: &mut losses,
                rows: 0,
            }
            .run(&objects)
        })
    })?;
    losses.into_result("The clone holds the rows that could be read. .recover may find more.")
}

struct Cloning<'a> {
    source: &'a Database,
    copy: &'a Database,
    out: &'a mut dyn Write,
    losses: &'a mut Losses,
    rows: u64,
}

impl Cloning<'_> {
    fn run(&mut self, objects: &[Object]) -> Result<(), Failed> {
        self.copy.switch(Switch::Defensive, Some(false));
        self.copy.switch(Switch::WritableSchema, Some(true));
        self.copy.switch(Switch::DqsDdl, Some(true));
        self.copy
            .execute("PRAGMA ignore_check_constraints=ON; BEGIN")?;
        for setting in SETTINGS.map(|name| format!("PRAGMA main.{name}")) {
            let value = self.source.integer(&setting)?.unwrap_or(0);
            self.copy.execute(format!("{setting}={value}"))?;
        }
        let (tables, others): (Vec<_>, Vec<_>) = objects
            .iter()
            .partition(|object| object.kind == Kind::Table);
        for object in tables.into_iter().chain(others) {
            self.source.guard().check()?;
            if !object.is_counters() {
                self.say(&sql!(object.name, "... "))?;
                self.object(object)
                    .or_else(|failed| self.say(b"\n").and(Err(failed)))?;
            }
            self.say(b"done\n")?;
        }
        // Last, since every other table's rows move the counters.
        if let Some(counters) = objects.iter().find(|object| object.is_counters()) {
            self.copy.execute(
                "CREATE TABLE IF NOT EXISTS sqlite_sequence(name,seq); DELETE FROM sqlite_sequence",
            )?;
            self.rows_of(counters)?;
        }
        self.copy.execute("COMMIT")
    }

    fn object(&mut self, object: &Object) -> Result<(), Failed> {
        let create = if object.is_virtual() {
            &schema_entry(object)
        } else {
            &object.sql
        };
        // Only the first statement runs, and only if it creates: the schema may be hostile.
        let created = match matches!(Verb::of(&object.sql), Verb::Create(_)) {
            true => self
                .copy
                .prepare(create)
                .and_then(|mut statement| statement.run()),
            false => Ok(()),
        };
        match created {
            Err(failed) if matches!(failed.kind(), FailureKind::Sql | FailureKind::Constraint) => {
                self.losses.note(&spelled(&object.name), failed)
            }
            Ok(()) if object.kind == Kind::Table && !object.is_virtual() => self.rows_of(object),
            created => created,
        }
    }

    fn rows_of(&mut self, object: &Object) -> Result<(), Failed> {
        let part = sql!("table ", spelled(&object.name));
        match self.copy_rows(object) {
            Err(failed)
                if matches!(
                    failed.kind(),
                    FailureKind::Corrupt | FailureKind::Sql | FailureKind::Constraint
                ) =>
            {
                self.losses.note(&part, failed)
            }
            copied => copied,
        }
    }

    fn copy_rows(&mut self, object: &Object) -> Result<(), Failed> {
        let (source, before) = (self.source, self.rows);
        let table = Table::read(source, &object.name)?;
        let columns = table.columns_with_rowid();
        let marks = listed(&vec![b"?".to_vec(); columns.len()]);
        // FAIL needs no journal, and keeps the other rows if damage made one break a constraint.
        let insert = sql!(
            "INSERT OR FAIL INTO ",
            table.name,
            "(",
            listed(&columns),
            ") VALUES(",
            marks,
            ")"
        );
        let mut insert = self.copy.prepare(insert)?;
        let mut refused = None;
        let mut take = |cloning: &mut Self, row: &[Value<'_>]| {
            match insert.run_with(row.iter().copied()) {
                Err(failed) if failed.kind() == FailureKind::Constraint => refused = Some(failed),
                inserted => inserted?,
            }
            cloning.count_row(before)
        };
        let mut query = source.prepare(table.select(&columns))?;
        loop {
            match query.step() {
                Ok(true) => source
                    .guard()
                    .count_rows(1)
                    .and_then(|()| take(self, &current_row(&query)?))?,
                Ok(false) => return refused.map_or(Ok(()), Err),
                Err(failed) if failed.kind() == FailureKind::Corrupt => {
                    salvage(source, &table, &columns, self.rows - before, &mut |row| {
                        take(self, row)
                    })?;
                    return Err(failed);
                }
                Err(failed) => return Err(failed),
            }
        }
    }

    fn count_row(&mut self, before_table: u64) -> Result<(), Failed> {
        self.source.guard().check()?;
        self.rows += 1;
        self.source.guard().report_progress(self.rows, 0);
        let rows = self.rows - before_table;
        if !rows.is_multiple_of(ROWS_PER_SPIN) {
            return Ok(());
        }
        self.say(&[br"|/-\"[(rows / ROWS_PER_SPIN % 4) as usize], b'\x08'])
    }

    fn say(&mut self, text: &[u8]) -> Result<(), Failed> {
        self.out.write_all(text)?;
        Ok(self.out.flush()?)
    }
}
