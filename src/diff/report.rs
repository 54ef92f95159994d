//! The differences, for a person to read. `-` marks the old database, and `+` the new.

use std::collections::HashSet;
use std::io::Write;
use std::slice;

use super::rows::{Pairing, Row, differences, same_rows};
use super::{Rows, counters, literal};
use crate::error::Failed;
use crate::schema::{KeyPart, Kind, Object, Schema, Table, identifier, listed};
use crate::sql::sql;

pub(super) fn write(old: &Schema, new: &Schema, out: &mut dyn Write) -> Result<(), Failed> {
    let mut report = Report { old, new, out };
    report.schema()?;
    for table in old.all(Kind::Table) {
        match new.find(Kind::Table, &table.name) {
            Some(other) => report.table(table, other)?,
            None => report.lone_table(old, table, "removed")?,
        }
    }
    for table in new.all(Kind::Table) {
        if old.find(Kind::Table, &table.name).is_none() {
            report.lone_table(new, table, "added")?;
        }
    }
    report.counters()
}

struct Report<'a> {
    old: &'a Schema<'a>,
    new: &'a Schema<'a>,
    out: &'a mut dyn Write,
}

impl Report<'_> {
    fn line(&mut self, text: impl AsRef<[u8]>) -> Result<(), Failed> {
        Ok(self.out.write_all(&sql!(text, "\n"))?)
    }

    fn definition(&mut self, mark: &str, object: &Object) -> Result<(), Failed> {
        let mut lines = object.sql.trim_ascii_end().split(|&byte| byte == b'\n');
        lines.try_for_each(|line| self.line(sql!(mark, line)))
    }

    fn schema(&mut self) -> Result<(), Failed> {
        let (old, new) = (self.old, self.new);
        for ((name, before), (_, after)) in old.settings()?.into_iter().zip(new.settings()?) {
            if before != after {
                self.line(format!("~ {name}: {before} -> {after}"))?;
            }
        }
        for object in old.objects.iter().filter(|object| !new.has(object)) {
            self.definition("- ", object)?;
            if let Some(other) = new.find(object.kind, &object.name) {
                self.definition("+ ", other)?;
            }
        }
        let is_added = |object: &&Object| old.find(object.kind, &object.name).is_none();
        let mut added = new.objects.iter().filter(is_added);
        added.try_for_each(|object| self.definition("+ ", object))
    }

    fn counters(&mut self) -> Result<(), Failed> {
        let (old, new) = (counters(self.old)?, counters(self.new)?);
        for (mark, these, those) in [("-", &old, &new), ("+", &new, &old)] {
            let those: HashSet<_> = those.iter().flatten().collect();
            for counter in these.iter().flatten().filter(|it| !those.contains(it)) {
                self.line(sql!(mark, " sqlite_sequence: ", counter))?;
            }
        }
        Ok(())
    }

    fn lone_table(&mut self, schema: &Schema, table: &Object, verb: &str) -> Result<(), Failed> {
        if Rows::of(table) != Rows::Own {
            return Ok(());
        }
        let name = identifier(&table.name);
        let count = sql!("SELECT count(*) FROM main.", name);
        match schema.database.integer(count)? {
            None | Some(0) => Ok(()),
            Some(1) => self.line(sql!(name, ": 1 row ", verb)),
            Some(count) => self.line(sql!(name, format!(": {count} rows {verb}"))),
        }
    }

    fn table(&mut self, object: &Object, other: &Object) -> Result<(), Failed> {
        let (old, new, name) = (self.old, self.new, identifier(&object.name));
        let is_alike = new.has(object);
        match (Rows::of(object), Rows::of(other)) {
            (Rows::Own, Rows::Own) => {}
            (Rows::IndexOnly, _) if is_alike && !same_rows(old, new, &object.shadows)? => {
                return self.line(sql!(name, ": the full-text index differs"));
            }
            _ => return Ok(()),
        }
        if is_alike && same_rows(old, new, slice::from_ref(&object.name))? {
            return Ok(());
        }
        let (table, theirs) = (old.table(&object.name)?, new.table(&other.name)?);
        let Some(key) = self.shared_key(&table, &theirs)? else {
            return self.line(sql!(name, ": the rows may differ, but no key pairs them"));
        };
        let (mut shared, their_names) = (table.plain_names(), theirs.plain_names());
        shared.retain(|name| their_names.iter().any(|it| it.eq_ignore_ascii_case(name)));
        self.rows(&name, &Pairing::new(&table, key, shared))
    }

    /// People know a row by its primary key, so that goes before the rowid if it is never NULL.
    fn shared_key(&self, table: &Table, theirs: &Table) -> Result<Option<Vec<KeyPart>>, Failed> {
        let shared =
            |key: fn(&Table) -> Option<_>| key(table).filter(|_| key(table) == key(theirs));
        if let Some(key) = shared(Table::declared_key) {
            let nulls = key.iter().map(|part| sql!(part.expression, " IS NULL"));
            let query = sql!(
                table.select(&[b"1".into()]),
                " WHERE ",
                listed(nulls, " OR ")
            );
            let has_null = |side: &Schema| side.database.integer(&query);
            if has_null(self.old)?.or(has_null(self.new)?).is_none() {
                return Ok(Some(key));
            }
        }
        Ok(shared(Table::stored_key))
    }

    fn rows(&mut self, name: &[u8], pairing: &Pairing<'_>) -> Result<(), Failed> {
        let (from, to) = (self.old.database, self.new.database);
        let (mut added, mut removed, mut changed) = (0u64, 0u64, 0u64);
        let mut show = |mark: &str, count: &mut u64, row: Vec<u8>| {
            from.guard().count_rows(1)?;
            *count += 1;
            self.line(sql!(mark, name, " ", row))
        };
        pairing.compare(from, to, |old, new| match new {
            Some(_) => show("~ ", &mut changed, described(pairing, old, new)),
            None => show("- ", &mut removed, described(pairing, old, None)),
        })?;
        pairing.compare(to, from, |new, old| match old {
            Some(_) => Ok(()),
            None => show("+ ", &mut added, described(pairing, new, None)),
        })?;
        let totals = format!(": {added} added, {removed} removed, {changed} changed");
        match added + removed + changed {
            0 => Ok(()),
            _ => self.line(sql!(name, totals)),
        }
    }
}

/// `id=1: a='x', b=2`, or what became of the row: `id=1: b 2 -> 3`.
fn described(pairing: &Pairing<'_>, row: &Row<'_>, new: Option<&Row<'_>>) -> Vec<u8> {
    let (names, width) = (&pairing.columns, pairing.key.len());
    let named = |at: usize| sql!(names[at], "=", literal(row[at]));
    let details = match new {
        None => listed((width..row.len()).map(named), ", "),
        Some(new) => {
            let change =
                |at: usize| sql!(names[at], " ", literal(row[at]), " -> ", literal(new[at]));
            listed(differences(row, new).map(change), ", ")
        }
    };
    let colon = if details.is_empty() { "" } else { ": " };
    sql!(listed((0..width).map(named), ", "), colon, details)
}
