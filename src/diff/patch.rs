//! The SQL that turns one database into another, in one transaction.

use std::collections::HashSet;
use std::io::Write;

use super::rows::{Key, Pairing, Row, differences, same_rows};
use super::{SETTINGS, Side, Storage, literal, literals};
use crate::dump::{
    DEFENSIVE_WARNING, Kind, Object, Table, current_row, definition, for_a_shell, listed, spelled,
};
use crate::engine::Database;
use crate::error::Failed;
use crate::sql::sql;

/// Writes nothing if the two are the same. Only a whole script ends in `COMMIT;`.
pub(crate) fn patch(here: &Database, there: &Database, out: &mut dyn Write) -> Result<(), Failed> {
    let (here, there) = (&Side::read(here)?, &Side::read(there)?);
    let mut patch = Patch {
        here,
        there,
        out,
        has_begun: false,
        rewritten: HashSet::new(),
    };
    let written = patch.run();
    let end = if written.is_ok() {
        "COMMIT;\n"
    } else {
        "ROLLBACK;\n"
    };
    let ended = if patch.has_begun {
        patch.write(end)
    } else {
        Ok(())
    };
    written.and(ended)
}

struct Patch<'a> {
    here: &'a Side<'a>,
    there: &'a Side<'a>,
    out: &'a mut dyn Write,
    has_begun: bool,
    /// Tables that stay but whose rows change, in lower case. Their triggers must not fire.
    rewritten: HashSet<Vec<u8>>,
}

impl Patch<'_> {
    fn write(&mut self, text: impl AsRef<[u8]>) -> Result<(), Failed> {
        if !std::mem::replace(&mut self.has_begun, true) {
            self.out
                .write_all(b"PRAGMA foreign_keys=OFF;\nBEGIN TRANSACTION;\n")?;
        }
        Ok(self.out.write_all(text.as_ref())?)
    }

    fn statement(&mut self, text: impl AsRef<[u8]>) -> Result<(), Failed> {
        self.here.database.guard().count_rows(1)?;
        self.write(for_a_shell(&sql!(text, ";\n")))
    }

    fn run(&mut self) -> Result<(), Failed> {
        let (here, there) = (self.here, self.there);
        for table in there.own_of(Kind::Table).filter(|table| here.has(table)) {
            if !self.is_unchanged(table)? {
                self.rewritten.insert(table.name.to_ascii_lowercase());
            }
        }
        for kind in [Kind::Index, Kind::Trigger, Kind::View, Kind::Table] {
            for object in here.own_of(kind) {
                if !self.stays(object) {
                    self.statement(sql!("DROP ", kind.keyword(), " ", spelled(&object.name)))?;
                }
            }
        }
        there
            .own_of(Kind::Table)
            .try_for_each(|table| self.table(table))?;
        for kind in [Kind::View, Kind::Trigger, Kind::Index] {
            for object in there.own_of(kind) {
                if !self.stays(object) {
                    self.write(definition(object))?;
                }
            }
        }
        there
            .own_of(Kind::Table)
            .try_for_each(|table| self.rebuild_if_derived(table))?;
        self.counters()?;
        self.settings()
    }

    /// Whether `object`, of either side, is neither dropped nor created.
    fn stays(&self, object: &Object) -> bool {
        let is_on_both = |object: &Object| self.here.has(object) && self.there.has(object);
        let parent = [Kind::Table, Kind::View]
            .into_iter()
            .find_map(|kind| self.here.find(kind, &object.parent));
        let would_fire = object.kind == Kind::Trigger && self.is_rewritten(&object.parent);
        is_on_both(object) && parent.is_some_and(is_on_both) && !would_fire
    }

    fn is_rewritten(&self, table: &[u8]) -> bool {
        self.rewritten.contains(&table.to_ascii_lowercase())
    }

    fn is_unchanged(&self, table: &Object) -> Result<bool, Failed> {
        let is_same = |table| {
            same_rows(
                &self.there.table(table)?,
                self.here.database,
                self.there.database,
            )
        };
        match self.there.storage(table) {
            Storage::Own | Storage::Derived => is_same(table),
            Storage::IndexOnly => self
                .there
                .shadows_of(table)
                .try_fold(true, |same, shadow| Ok(same && is_same(shadow)?)),
            Storage::Outside => Ok(true),
        }
    }

    fn table(&mut self, object: &Object) -> Result<(), Failed> {
        let is_new = !self.stays(object);
        if is_new {
            self.write(definition(object))?;
        } else if !self.is_rewritten(&object.name) {
            return Ok(());
        }
        let there = self.there;
        match there.storage(object) {
            Storage::Own if is_new => self.insert_all(&there.table(object)?),
            Storage::Own => self.change_rows(object),
            Storage::IndexOnly => {
                self.write(DEFENSIVE_WARNING)?;
                there
                    .shadows_of(object)
                    .try_for_each(|shadow| self.replace_all(&there.table(shadow)?))
            }
            Storage::Derived | Storage::Outside => Ok(()),
        }
    }

    fn rebuild_if_derived(&mut self, table: &Object) -> Result<(), Failed> {
        let is_stale = !self.stays(table) || self.is_rewritten(&table.name);
        if !is_stale || self.there.storage(table) != Storage::Derived {
            return Ok(());
        }
        let name = spelled(&table.name);
        self.statement(sql!("INSERT INTO ", name, "(", name, ") VALUES('rebuild')"))
    }

    fn insert(&mut self, head: &[u8], row: &Row<'_>) -> Result<(), Failed> {
        self.statement(sql!(head, "(", literals(row), ")"))
    }

    fn insert_all(&mut self, table: &Table) -> Result<(), Failed> {
        let columns = table.columns_with_rowid();
        let head = table.insert_head(&columns);
        let mut query = self
            .there
            .database
            .prepare(sql!(table.select(&columns), " NOT INDEXED"))?;
        while query.step()? {
            self.insert(&head, &current_row(&query)?)?;
        }
        Ok(())
    }

    fn replace_all(&mut self, table: &Table) -> Result<(), Failed> {
        self.statement(sql!("DELETE FROM ", table.name))?;
        self.insert_all(table)
    }

    /// Every deletion comes before any insertion, so that no step breaks a uniqueness rule.
    fn change_rows(&mut self, object: &Object) -> Result<(), Failed> {
        let (here, there) = (self.here.database, self.there.database);
        let table = self.there.table(object)?;
        let Some(key) = Key::stored(&table) else {
            return self.replace_all(&table);
        };
        let pairing = Pairing::new(&table, key, &table.columns);
        let updatable = self.updatable(object, &pairing)?;
        let is_update =
            |old: &Row<'_>, new: &Row<'_>| differences(old, new).all(|at| updatable[at]);
        let has_collations = object.has_keyword("COLLATE");
        pairing.compare(here, there, |old, new| {
            let condition = pairing
                .key
                .condition(old.iter().copied().map(literal), has_collations);
            let Some(new) = new.filter(|new| is_update(old, new)) else {
                return self.statement(sql!("DELETE FROM ", table.name, " WHERE ", condition));
            };
            let set = |at: usize| sql!(pairing.columns[at], "=", literal(new[at]));
            let changes: Vec<_> = differences(old, new).map(set).collect();
            self.statement(sql!(
                "UPDATE ",
                table.name,
                " SET ",
                listed(&changes),
                " WHERE ",
                condition
            ))
        })?;
        let head = table.insert_head(&pairing.columns);
        pairing.compare(there, here, |new, old| match old {
            Some(old) if is_update(old, new) => Ok(()),
            _ => self.insert(&head, new),
        })
    }

    /// For each column, whether no uniqueness rule can depend on it.
    fn updatable(&self, table: &Object, pairing: &Pairing<'_>) -> Result<Vec<bool>, Failed> {
        let indexes = self.there.database.index_shapes(&table.name)?;
        let (mut unique, mut is_known) = (Vec::new(), !table.is_virtual());
        for index in indexes.iter().filter(|index| index.is_unique) {
            let key = index.columns.iter().filter(|column| column.is_key);
            unique.extend(key.map(|column| spelled(&column.name)));
            is_known &= !index.is_partial;
        }
        // An expression or a generated column may be made of any of the others.
        is_known &= unique.iter().all(|name| pairing.columns.contains(name));
        Ok(pairing
            .columns
            .iter()
            .map(|name| is_known && !unique.contains(name))
            .collect())
    }

    fn counters(&mut self) -> Result<(), Failed> {
        let counts = |table: &&Object| table.has_keyword("AUTOINCREMENT");
        let is_touched = |table: &Object| !self.stays(table) || self.is_rewritten(&table.name);
        let mut counting = self.there.own_of(Kind::Table).filter(counts).peekable();
        let will_exist =
            counting.peek().is_some() || self.here.find(Kind::Table, b"sqlite_sequence").is_some();
        let wanted = self.there.counters()?;
        if !will_exist || !counting.any(is_touched) && wanted == self.here.counters()? {
            return Ok(());
        }
        self.statement("DELETE FROM sqlite_sequence")?;
        wanted.iter().try_for_each(|row| {
            self.statement(sql!("INSERT INTO sqlite_sequence VALUES(", row, ")"))
        })
    }

    fn settings(&mut self) -> Result<(), Failed> {
        for name in SETTINGS {
            let wanted = self.there.setting(name)?;
            if wanted != self.here.setting(name)? {
                self.statement(format!("PRAGMA {name}={wanted}"))?;
            }
        }
        Ok(())
    }
}
