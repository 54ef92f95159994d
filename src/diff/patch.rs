//! The SQL that turns one database into another, in one transaction.

use std::collections::HashSet;
use std::io::Write;
use std::slice;

use super::rows::{Pairing, Row, differences, same_rows};
use super::{Rows, counters, literal, literals};
use crate::dump::{BEGIN, DEFENSIVE_WARNING, definition, for_a_shell};
use crate::error::Failed;
use crate::schema::{Kind, Object, Schema, Table, identifier, listed};
use crate::sql::sql;

/// Only a whole script ends in `COMMIT;`.
pub(super) fn write(old: &Schema, new: &Schema, out: &mut dyn Write) -> Result<(), Failed> {
    let mut patch = Patch {
        old,
        new,
        out,
        has_begun: false,
        rewritten: HashSet::new(),
    };
    match patch.run() {
        outcome if !patch.has_begun => outcome,
        Ok(()) => patch.write("COMMIT;\n"),
        failed => failed.and(patch.write("ROLLBACK;\n")),
    }
}

struct Patch<'a> {
    old: &'a Schema<'a>,
    new: &'a Schema<'a>,
    out: &'a mut dyn Write,
    has_begun: bool,
    /// Tables that stay but whose rows change, in lower case. Their triggers must not fire.
    rewritten: HashSet<Vec<u8>>,
}

impl Patch<'_> {
    fn write(&mut self, text: impl AsRef<[u8]>) -> Result<(), Failed> {
        if !std::mem::replace(&mut self.has_begun, true) {
            self.out.write_all(BEGIN.as_bytes())?;
        }
        Ok(self.out.write_all(text.as_ref())?)
    }

    fn statement(&mut self, text: impl AsRef<[u8]>) -> Result<(), Failed> {
        self.old.database.guard().count_rows(1)?;
        self.write(for_a_shell(&sql!(text, ";\n")))
    }

    fn run(&mut self) -> Result<(), Failed> {
        let (old, new) = (self.old, self.new);
        for table in new.all(Kind::Table).filter(|table| old.has(table)) {
            let compared = match Rows::of(table) {
                Rows::Own | Rows::Derived => slice::from_ref(&table.name),
                Rows::IndexOnly | Rows::Outside => &table.shadows,
            };
            if !same_rows(old, new, compared)? {
                self.rewritten.insert(table.name.to_ascii_lowercase());
            }
        }
        for object in Kind::ALL.iter().rev().flat_map(|&kind| old.all(kind)) {
            if !self.stays(object) {
                let name = identifier(&object.name);
                self.statement(sql!("DROP ", object.kind.keyword(), " ", name))?;
            }
        }
        for object in Kind::ALL.iter().flat_map(|&kind| new.all(kind)) {
            if !self.stays(object) {
                self.write(definition(object))?;
            }
            if object.kind == Kind::Table && self.is_touched(object) {
                self.rows(object)?;
            }
        }
        for table in new.all(Kind::Table) {
            if Rows::of(table) == Rows::Derived && self.is_touched(table) {
                let name = identifier(&table.name);
                self.statement(sql!("INSERT INTO ", name, "(", name, ") VALUES('rebuild')"))?;
            }
        }
        self.counters()?;
        for (before, (name, wanted)) in old.settings()?.into_iter().zip(new.settings()?) {
            if before.1 != wanted {
                self.statement(format!("PRAGMA {name}={wanted}"))?;
            }
        }
        Ok(())
    }

    /// Whether `object`, of either side, is neither dropped nor created.
    fn stays(&self, object: &Object) -> bool {
        let is_on_both = |object: &Object| self.old.has(object) && self.new.has(object);
        let parent = self.old.table_or_view(&object.parent);
        let would_fire = object.kind == Kind::Trigger && self.is_rewritten(&object.parent);
        is_on_both(object) && parent.is_none_or(is_on_both) && !would_fire
    }

    fn is_rewritten(&self, table: &[u8]) -> bool {
        self.rewritten.contains(&table.to_ascii_lowercase())
    }

    fn is_touched(&self, table: &Object) -> bool {
        !self.stays(table) || self.is_rewritten(&table.name)
    }

    fn rows(&mut self, object: &Object) -> Result<(), Failed> {
        let new = self.new;
        match Rows::of(object) {
            Rows::Own if self.stays(object) => self.change_rows(object),
            Rows::Own => self.insert_all(&new.table(&object.name)?),
            Rows::IndexOnly => {
                self.write(DEFENSIVE_WARNING)?;
                let mut shadows = object.shadows.iter();
                shadows.try_for_each(|shadow| self.replace_all(&new.table(shadow)?))
            }
            Rows::Derived | Rows::Outside => Ok(()),
        }
    }

    fn insert(&mut self, target: &[u8], row: &Row<'_>) -> Result<(), Failed> {
        self.statement(sql!("INSERT ", target, "(", literals(row), ")"))
    }

    fn insert_all(&mut self, table: &Table) -> Result<(), Failed> {
        let columns = table.names_with_rowid();
        let (target, select) = (table.insert_target(&columns), table.select(&columns));
        let mut query = self.new.database.prepare(sql!(select, " NOT INDEXED"))?;
        while query.step()? {
            self.insert(&target, &query.values()?)?;
        }
        Ok(())
    }

    fn replace_all(&mut self, table: &Table) -> Result<(), Failed> {
        self.statement(sql!("DELETE FROM ", table.sql_name()))?;
        self.insert_all(table)
    }

    /// Every deletion comes before any insertion, so that no step breaks a uniqueness rule.
    fn change_rows(&mut self, object: &Object) -> Result<(), Failed> {
        let (from, to) = (self.old.database, self.new.database);
        let table = self.new.table(&object.name)?;
        let Some(key) = table.stored_key() else {
            return self.replace_all(&table);
        };
        let pairing = Pairing::new(&table, key, table.plain_names());
        let updatable = updatable(object, &table, &pairing.columns);
        let is_update =
            |old: &Row<'_>, new: &Row<'_>| differences(old, new).all(|at| updatable[at]);
        let (name, has_collations) = (table.sql_name(), object.has_keyword("COLLATE"));
        pairing.compare(from, to, |old, new| {
            let finding = pairing.finding(|at| literal(old[at]), has_collations);
            let Some(new) = new.filter(|new| is_update(old, new)) else {
                return self.statement(sql!("DELETE FROM ", name, finding));
            };
            let set = |at: usize| sql!(pairing.columns[at], "=", literal(new[at]));
            let changes = listed(differences(old, new).map(set), ",");
            self.statement(sql!("UPDATE ", name, " SET ", changes, finding))
        })?;
        let target = table.insert_target(&pairing.columns);
        pairing.compare(to, from, |new, old| match old {
            Some(old) if is_update(old, new) => Ok(()),
            _ => self.insert(&target, new),
        })
    }

    fn counters(&mut self) -> Result<(), Failed> {
        let tables = self.new.all(Kind::Table);
        let counting: Vec<_> = tables
            .filter(|it| it.has_keyword("AUTOINCREMENT"))
            .collect();
        let (before, wanted) = (counters(self.old)?, counters(self.new)?.unwrap_or_default());
        let will_exist = before.is_some() || !counting.is_empty();
        let will_move = counting.iter().any(|table| self.is_touched(table));
        if !will_exist || !will_move && wanted == before.unwrap_or_default() {
            return Ok(());
        }
        self.statement("DELETE FROM sqlite_sequence")?;
        for row in wanted {
            self.statement(sql!("INSERT INTO sqlite_sequence VALUES(", row, ")"))?;
        }
        Ok(())
    }
}

/// For each of `columns`, whether no uniqueness rule can depend on it.
fn updatable(object: &Object, table: &Table, columns: &[Vec<u8>]) -> Vec<bool> {
    let rules = || table.indexes.iter().filter(|index| index.is_unique);
    let unique = rules().flat_map(|index| index.key());
    let unique: Vec<_> = unique.map(|column| identifier(&column.name)).collect();
    // An expression or a generated column may be made of any of the others.
    let is_known = !object.is_virtual()
        && !rules().any(|index| index.is_partial)
        && unique.iter().all(|name| columns.contains(name));
    let is_updatable = |name| is_known && !unique.contains(name);
    columns.iter().map(is_updatable).collect()
}
