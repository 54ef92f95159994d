//! Reverting changes to the schema, the header and the counters.

use std::collections::{BTreeMap, HashSet};

use super::Reverter;
use super::preview::Verb;
use crate::error::Failed;
use crate::render::fit::one_line;
use crate::rows::Value;
use crate::schema::{self, Kind, Object, Schema, identifier};
use crate::sql::sql;
use crate::undo::event::Edit;
use crate::undo::refusal;

/// AUTOINCREMENT counters, by schema and table.
pub(super) type Counters = Vec<(Vec<u8>, BTreeMap<Vec<u8>, i64>)>;

/// An automatic index comes and goes with its table.
fn is_automatic(object: &Object) -> bool {
    object.sql.is_empty()
}

fn named(object: &Object) -> String {
    format!(
        "the {} {}",
        object.kind.keyword().to_lowercase(),
        one_line(&object.name)
    )
}

fn schema_table(schema: &[u8]) -> Vec<u8> {
    sql!(identifier(schema), ".sqlite_master")
}

impl Reverter<'_> {
    pub(super) fn revert_definitions(
        &mut self,
        schema: &[u8],
        edits: &[Edit],
    ) -> Result<(), Failed> {
        self.settle()?;
        let conflicts = conflicts(&Schema::read(self.runner.database, schema)?, edits);
        if !conflicts.is_empty() {
            return conflicts
                .into_iter()
                .try_for_each(|conflict| self.conflict(conflict));
        }
        let (mut created, mut dropped, mut altered) = (Vec::new(), Vec::new(), Vec::new());
        for edit in edits {
            match (&edit.before, &edit.after) {
                (Some(before), Some(after)) => altered.push((before, after)),
                (before, after) => {
                    created.extend(after);
                    dropped.extend(before);
                }
            }
        }
        self.drop_objects(schema, created)?;
        self.alter_back(schema, &altered)?;
        self.create_objects(schema, dropped)
    }

    fn drop_objects(&mut self, schema: &[u8], mut objects: Vec<&Object>) -> Result<(), Failed> {
        // A virtual table must go before its shadow tables.
        objects.sort_by_key(|object| std::cmp::Reverse((object.kind, object.is_virtual())));
        for object in objects.into_iter().filter(|object| !is_automatic(object)) {
            self.preview.add_object(schema, object, Verb::Remove);
            if object.is_virtual() {
                // Its module need not be there, and its shadow tables may have events of their own.
                let delete = sql!(
                    "DELETE FROM ",
                    schema_table(schema),
                    " WHERE type = 'table' AND name = ?"
                );
                self.edit_schema_table(schema, &delete, &[Value::Text(&object.name)])?;
            } else {
                let name = sql!(identifier(schema), ".", identifier(&object.name));
                self.runner
                    .define(&sql!("DROP ", object.kind.keyword(), " ", name))?;
            }
        }
        Ok(())
    }

    fn create_objects(&mut self, schema: &[u8], mut objects: Vec<&Object>) -> Result<(), Failed> {
        objects.sort_by_key(|object| (object.kind, object.is_virtual(), object.rowid));
        for object in objects.iter().filter(|object| !is_automatic(object)) {
            self.preview.add_object(schema, object, Verb::Restore);
            if object.is_virtual() {
                // `CREATE VIRTUAL TABLE` would make new shadow tables.
                let insert = sql!(
                    "INSERT INTO ",
                    schema_table(schema),
                    " VALUES('table', ?, ?, 0, ?)"
                );
                self.edit_schema_table(
                    schema,
                    &insert,
                    &[&object.name, &object.parent, &object.sql].map(Value::text),
                )?;
            } else if object.is_internal() {
                self.runner.lower_defences()?;
                self.runner.define(b"PRAGMA writable_schema=ON")?;
                self.runner
                    .define(&self.runner.definition(schema, object))?;
                self.runner.reload()?;
            } else {
                self.runner
                    .define(&self.runner.definition(schema, object))?;
            }
        }
        match objects.is_empty() || self.runner.is_printing() {
            true => Ok(()),
            false => self.restore_places(schema, &objects),
        }
    }

    /// Gives objects that have just been created their old rows of the schema table, and so their
    /// place in a dump and the order in which triggers fire, unless other objects have taken those.
    fn restore_places(&mut self, schema: &[u8], objects: &[&Object]) -> Result<(), Failed> {
        let database = self.runner.database;
        let now = Object::read_after(database, schema, i64::MIN)?;
        let names: HashSet<_> = objects.iter().map(|it| (it.kind, &it.name[..])).collect();
        let others: Vec<_> = now
            .iter()
            .filter(|it| !names.contains(&(it.kind, &it.name[..])))
            .collect();
        let wanted: HashSet<_> = objects.iter().map(|it| it.rowid).collect();
        // SQLite reads the rows in order, and needs a table before its indexes and triggers.
        let is_in_the_way = |other: &&Object| {
            let precedes = |it: &&Object| {
                it.parent.eq_ignore_ascii_case(&other.name) && it.rowid < other.rowid
            };
            !other.is_counters() && wanted.contains(&other.rowid)
                || other.kind <= Kind::View && objects.iter().any(precedes)
        };
        let (table, keeps_places) = (schema_table(schema), !others.iter().any(is_in_the_way));
        database.execute("PRAGMA writable_schema=ON")?;
        if keeps_places && others.iter().any(|it| wanted.contains(&it.rowid)) {
            let end = now
                .iter()
                .map(|it| it.rowid)
                .chain(wanted.iter().copied())
                .max()
                .unwrap_or(0);
            let moved = sql!(
                "UPDATE ",
                table,
                " SET rowid = ? + 1 WHERE name = 'sqlite_sequence'"
            );
            self.runner.run(&moved, &[Value::Integer(end)])?;
        }
        // The objects may hold one another's rows, so those are first made negative.
        let rowid = if keeps_places {
            "-column4"
        } else {
            "sqlite_master.rowid"
        };
        let rows = vec!["(?, ?, ?, ?)"; objects.len()].join(",");
        let values: Vec<_> = (objects.iter())
            .flat_map(|it| {
                [
                    Value::text(it.kind.keyword()),
                    Value::Text(&it.name),
                    definition_value(it),
                    Value::Integer(it.rowid),
                ]
            })
            .collect();
        let matching = " WHERE upper(type) = column1 AND name = column2";
        self.runner.run(
            &sql!(
                "UPDATE ",
                table,
                " SET sql = column3, rowid = ",
                rowid,
                " FROM (VALUES ",
                rows,
                ")",
                matching
            ),
            &values,
        )?;
        database.execute(sql!(
            "UPDATE ",
            table,
            " SET rowid = -rowid WHERE rowid < 0; PRAGMA writable_schema=OFF"
        ))
    }

    /// Puts the old definitions back, word for word. No `ALTER` could do that.
    fn alter_back(&mut self, schema: &[u8], altered: &[(&Object, &Object)]) -> Result<(), Failed> {
        let tables = || {
            altered
                .iter()
                .filter(|(before, _)| before.is_stored_table())
        };
        if altered.is_empty() {
            return Ok(());
        }
        for (before, after) in tables() {
            self.preview.add_object(schema, before, Verb::ChangeBack);
            let columns = before.column_names();
            if columns.len() != after.column_names().len() {
                self.set_rows_aside(schema, &after.name, &columns)?;
            }
        }
        // One statement, since the schema is not sound until every row has changed.
        let rows = vec!["(?, ?, ?, ?, ?)"; altered.len()].join(",");
        let values: Vec<_> = (altered.iter())
            .flat_map(|(old, new)| {
                let [name, parent] = [&old.name, &old.parent].map(Value::text);
                [
                    Value::text(new.kind.keyword()),
                    Value::Text(&new.name),
                    name,
                    parent,
                    definition_value(old),
                ]
            })
            .collect();
        let update = sql!(
            "UPDATE ",
            schema_table(schema),
            " SET name = column3, tbl_name = column4, sql = column5 FROM (VALUES ",
            rows,
            ") WHERE upper(type) = column1 AND name = column2"
        );
        self.edit_schema_table(schema, &update, &values)?;
        let counters = schema::counters(self.runner.database, schema)?;
        for (before, after) in tables() {
            if before.name != after.name && counters.contains_key(&after.name) {
                let rename = sql!(
                    "UPDATE ",
                    identifier(schema),
                    ".sqlite_sequence SET name = ? WHERE name = ?"
                );
                self.runner
                    .run(&rename, &[&before.name, &after.name].map(Value::text))?;
            } else if self.is_disturbed && before.name == after.name {
                self.check_constraints(schema, before)?;
            }
        }
        Ok(())
    }

    /// Rows may have come since that break a constraint which is now back.
    fn check_constraints(&mut self, schema: &[u8], table: &Object) -> Result<(), Failed> {
        let check = sql!(
            "PRAGMA ",
            identifier(schema),
            ".quick_check(",
            crate::sql::quote_text(&table.name),
            ")"
        );
        let findings = self
            .runner
            .database
            .rows(check, &[], |row| one_line(row.value(0).bytes()))?;
        match findings.first().filter(|finding| *finding != "ok") {
            Some(finding) => self.conflict(format!(
                "the rows of {} break its old definition: {finding}",
                one_line(&table.name)
            )),
            None => Ok(()),
        }
    }

    fn edit_schema_table(
        &mut self,
        schema: &[u8],
        edit: &[u8],
        values: &[Value<'_>],
    ) -> Result<(), Failed> {
        let database = self.runner.database;
        self.runner.lower_defences()?;
        self.runner.define(b"PRAGMA writable_schema=ON")?;
        self.runner.run(edit, values)?;
        // Other connections read the schema again when this number changes.
        let version = (database.pragma(schema, "schema_version")? as i32).wrapping_add(1);
        self.runner.define(&sql!(
            "PRAGMA ",
            identifier(schema),
            ".schema_version=",
            version.to_string()
        ))?;
        self.runner.reload()?;
        let unsound = |failed: Failed| {
            refusal(format!(
                "the schema has changed since, and would break: {failed}"
            ))
        };
        schema::is_empty(database, schema)
            .map(drop)
            .map_err(unsound)
    }

    pub(super) fn revert_setting(
        &mut self,
        schema: &[u8],
        name: &[u8],
        [old, new]: [i64; 2],
    ) -> Result<(), Failed> {
        let settings = schema::settings(self.runner.database, schema)?;
        let Some((name, _)) = settings
            .into_iter()
            .find(|it| (it.0.as_bytes(), it.1) == (name, new))
        else {
            return self.conflict(format!("{} has changed since", one_line(name)));
        };
        self.preview.add_line(format!("sets {name} back to {old}"));
        self.runner.define(&sql!(
            "PRAGMA ",
            identifier(schema),
            ".",
            name,
            "=",
            old.to_string()
        ))
    }

    /// Never lowers a counter, so that no id is handed out twice.
    pub(super) fn restore_counter(
        &mut self,
        schema: &[u8],
        table: &[u8],
        counter: i64,
    ) -> Result<(), Failed> {
        let (database, counters) = (
            self.runner.database,
            sql!(identifier(schema), ".sqlite_sequence"),
        );
        let has_counter = || {
            Ok::<_, Failed>(
                Schema::read(database, schema)?
                    .find(Kind::Table, table)
                    .is_some_and(|it| it.has_keyword("AUTOINCREMENT")),
            )
        };
        let write = match schema::counters(database, schema)?.get(table) {
            Some(&now) if now < counter => sql!("UPDATE ", counters, " SET seq = ? WHERE name = ?"),
            None if has_counter()? => sql!("INSERT INTO ", counters, "(seq, name) VALUES(?, ?)"),
            _ => return Ok(()),
        };
        self.runner
            .run(&write, &[Value::Integer(counter), Value::Text(table)])
    }

    pub(super) fn read_counters(&self) -> Result<Counters, Failed> {
        let read = |schema: &Vec<u8>| {
            Ok((
                schema.clone(),
                schema::counters(self.runner.database, schema)?,
            ))
        };
        self.schemas.values().map(read).collect()
    }

    /// A table that comes back may have had a successor of the same name, which went on counting.
    pub(super) fn raise_counters(&mut self, before: Counters) -> Result<(), Failed> {
        for (schema, mut counters) in before {
            counters.retain(|table, _| self.recreated.contains(table));
            for (table, counter) in counters {
                self.restore_counter(&schema, &table, counter)?;
            }
        }
        Ok(())
    }
}

fn definition_value(object: &Object) -> Value<'_> {
    if is_automatic(object) {
        Value::Null
    } else {
        Value::Text(&object.sql)
    }
}

/// Why `edits` cannot be taken back in `schema` as it is now.
fn conflicts(schema: &Schema<'_>, edits: &[Edit]) -> Vec<String> {
    let afters = || {
        edits
            .iter()
            .filter_map(|edit| edit.after.as_ref())
            .filter(|it| !is_automatic(it))
    };
    let own: HashSet<_> = afters()
        .map(|it| (it.kind, it.name.to_ascii_lowercase()))
        .collect();
    let is_others =
        |object: &&Object| !own.contains(&(object.kind, object.name.to_ascii_lowercase()));
    let changed = afters().filter(|after| !schema.has(after));
    let mut conflicts: Vec<_> = changed
        .map(|it| format!("{} has been altered or dropped since", named(it)))
        .collect();
    for Edit { before, after } in edits {
        let keeps_name =
            matches!((before, after), (Some(before), Some(after)) if before.name == after.name);
        // Tables, views and indexes share one set of names.
        let namesakes = before.iter().flat_map(|before| {
            let kinds = Kind::ALL
                .into_iter()
                .filter(|&kind| (kind == Kind::Trigger) == (before.kind == Kind::Trigger));
            kinds.filter_map(|kind| schema.find(kind, &before.name))
        });
        let dependents = (after.iter().filter(|it| it.kind <= Kind::View)).flat_map(|after| {
            schema
                .on(after, Kind::Index)
                .chain(schema.on(after, Kind::Trigger))
        });
        let newcomers = namesakes
            .chain(dependents)
            .filter(|it| !keeps_name && is_others(it));
        conflicts.extend(newcomers.map(|it| format!("{} has been created since", named(it))));
    }
    conflicts
}
