//! The differences, for a person to read. `-` marks this database, and `+` the other.

use std::io::Write;

use super::rows::{Key, Pairing, Row, differences, same_rows};
use super::{SETTINGS, Side, Storage, literal};
use crate::dump::{Kind, Object, Table, spelled};
use crate::engine::Database;
use crate::error::Failed;
use crate::sql::sql;

pub(crate) fn report(here: &Database, there: &Database, out: &mut dyn Write) -> Result<(), Failed> {
    let (here, there) = (&Side::read(here)?, &Side::read(there)?);
    let mut report = Report { here, there, out };
    report.schema()?;
    for table in here.own_of(Kind::Table) {
        match there.find(Kind::Table, &table.name) {
            Some(other) => report.table(table, other)?,
            None => report.lone_table(here, table, "removed")?,
        }
    }
    let is_new = |table: &&Object| here.find(Kind::Table, &table.name).is_none();
    let mut added = there.own_of(Kind::Table).filter(is_new);
    added.try_for_each(|table| report.lone_table(there, table, "added"))?;
    report.counters()
}

struct Report<'a> {
    here: &'a Side<'a>,
    there: &'a Side<'a>,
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
        let (here, there) = (self.here, self.there);
        for name in SETTINGS {
            let (old, new) = (here.setting(name)?, there.setting(name)?);
            if old != new {
                self.line(format!("~ {name}: {old} -> {new}"))?;
            }
        }
        for object in here.own().filter(|object| !there.has(object)) {
            self.definition("- ", object)?;
            if let Some(other) = there.find(object.kind, &object.name) {
                self.definition("+ ", other)?;
            }
        }
        let mut added = there
            .own()
            .filter(|object| here.find(object.kind, &object.name).is_none());
        added.try_for_each(|object| self.definition("+ ", object))
    }

    fn counters(&mut self) -> Result<(), Failed> {
        let (old, new) = (self.here.counters()?, self.there.counters()?);
        for (mark, these, those) in [("-", &old, &new), ("+", &new, &old)] {
            for counter in these.iter().filter(|counter| !those.contains(counter)) {
                self.line(sql!(mark, " sqlite_sequence: ", counter))?;
            }
        }
        Ok(())
    }

    fn lone_table(&mut self, side: &Side<'_>, table: &Object, verb: &str) -> Result<(), Failed> {
        if side.storage(table) != Storage::Own {
            return Ok(());
        }
        let name = spelled(&table.name);
        match side
            .database
            .integer(sql!("SELECT count(*) FROM main.", name))?
        {
            None | Some(0) => Ok(()),
            Some(1) => self.line(sql!(name, ": 1 row ", verb)),
            Some(count) => self.line(sql!(name, format!(": {count} rows {verb}"))),
        }
    }

    fn table(&mut self, object: &Object, other: &Object) -> Result<(), Failed> {
        let (here, there) = (self.here, self.there);
        let is_alike = there.has(object);
        match (here.storage(object), there.storage(other)) {
            (Storage::Own, Storage::Own) => {}
            (Storage::IndexOnly, _) if is_alike => return self.index_only(object),
            _ => return Ok(()),
        }
        let (table, theirs) = (here.table(object)?, there.table(other)?);
        if is_alike && same_rows(&table, here.database, there.database)? {
            return Ok(());
        }
        let Some(key) = self.shared_key(&table, &theirs)? else {
            return self.line(sql!(
                table.name,
                ": the rows may differ, but no key pairs them"
            ));
        };
        let is_shared = |name: &&Vec<u8>| {
            theirs
                .columns
                .iter()
                .any(|other| other.eq_ignore_ascii_case(name))
        };
        let shared: Vec<_> = table.columns.iter().filter(is_shared).cloned().collect();
        self.rows(&table.name, &Pairing::new(&table, key, &shared))
    }

    fn index_only(&mut self, object: &Object) -> Result<(), Failed> {
        for shadow in self.here.shadows_of(object) {
            if !same_rows(
                &self.here.table(shadow)?,
                self.here.database,
                self.there.database,
            )? {
                return self.line(sql!(spelled(&object.name), ": the full-text index differs"));
            }
        }
        Ok(())
    }

    /// People know a row by its primary key, so that goes before the rowid if it is never NULL.
    fn shared_key(&self, table: &Table, theirs: &Table) -> Result<Option<Key>, Failed> {
        if let Some(key) =
            Key::declared(table).filter(|key| Some(key) == Key::declared(theirs).as_ref())
        {
            let has_null = key.names().join(&b" IS NULL OR "[..]);
            let query = sql!(
                "SELECT 1 FROM main.",
                table.name,
                " WHERE ",
                has_null,
                " IS NULL"
            );
            if self
                .here
                .database
                .integer(&query)?
                .or(self.there.database.integer(&query)?)
                .is_none()
            {
                return Ok(Some(key));
            }
        }
        Ok(Key::stored(table).filter(|key| Some(key) == Key::stored(theirs).as_ref()))
    }

    fn rows(&mut self, name: &[u8], pairing: &Pairing<'_>) -> Result<(), Failed> {
        let (here, there) = (self.here.database, self.there.database);
        let (mut added, mut removed, mut changed) = (0u64, 0u64, 0u64);
        pairing.compare(here, there, |old, new| {
            here.guard().count_rows(1)?;
            *if new.is_some() {
                &mut changed
            } else {
                &mut removed
            } += 1;
            let mark = if new.is_some() { "~ " } else { "- " };
            self.line(sql!(mark, name, " ", described(pairing, old, new)))
        })?;
        pairing.compare(there, here, |new, old| {
            if old.is_some() {
                return Ok(());
            }
            here.guard().count_rows(1)?;
            added += 1;
            self.line(sql!("+ ", name, " ", described(pairing, new, None)))
        })?;
        match added + removed + changed {
            0 => Ok(()),
            _ => self.line(sql!(
                name,
                format!(": {added} added, {removed} removed, {changed} changed")
            )),
        }
    }
}

/// `id=1: a='x', b=2`, or what became of the row: `id=1: b 2 -> 3`.
fn described(pairing: &Pairing<'_>, row: &Row<'_>, new: Option<&Row<'_>>) -> Vec<u8> {
    let (names, width) = (&pairing.columns, pairing.key_width());
    let named = |index: usize| sql!(names[index], "=", literal(row[index]));
    let details: Vec<_> = match new {
        None => (width..row.len()).map(named).collect(),
        Some(new) => differences(row, new)
            .map(|index| {
                sql!(
                    names[index],
                    " ",
                    literal(row[index]),
                    " -> ",
                    literal(new[index])
                )
            })
            .collect(),
    };
    let key: Vec<_> = (0..width).map(named).collect();
    let colon = if details.is_empty() { "" } else { ": " };
    sql!(key.join(&b", "[..]), colon, details.join(&b", "[..]))
}
