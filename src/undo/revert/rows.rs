//! Reverting row events.

use std::sync::Arc;

use super::Reverter;
use super::preview::{self, Verb};
use crate::error::{Failed, FailureKind};
use crate::render::fit::one_line;
use crate::rows::Value;
use crate::schema::{Table, identifier, listed};
use crate::sql::sql;
use crate::undo::event::{RowEvent, Unpacker, digest, packed};
use crate::undo::layout::{Layout, Place, Role};
use crate::undo::record::SCRATCH_TABLE;
use crate::undo::refusal;

/// What holds until the schema next changes.
#[derive(Default)]
pub(super) struct Rows {
    /// The tables met so far. Each has its statements, unless it no longer fits its events.
    tables: Vec<(Arc<Layout>, Option<Arc<RowSql>>)>,
    /// A table whose rows wait in the scratch table while its columns change: its schema, and
    /// its layout before.
    aside: Option<(Vec<u8>, Layout)>,
}

struct RowSql {
    select: Vec<u8>,
    delete: Vec<u8>,
    insert: Vec<u8>,
}

fn is_alike(one: &Layout, other: &Layout) -> bool {
    (&one.columns, &one.key) == (&other.columns, &other.key)
}

pub(super) fn scratch_table() -> Vec<u8> {
    sql!("temp.", SCRATCH_TABLE)
}

impl Reverter<'_> {
    pub(super) fn revert_row(
        &mut self,
        schema: &[u8],
        table: &Arc<Layout>,
        event: RowEvent<'_>,
    ) -> Result<(), Failed> {
        if !matches!(event, RowEvent::Carried(_)) {
            self.return_rows_set_aside()?;
        }
        if self.leaves_to_virtual_table(schema, table, &event) {
            return Ok(());
        }
        let Some(statements) = self.statements_for(schema, table)? else {
            return Ok(());
        };
        let (key, outcome) = match &event {
            RowEvent::Contents { .. } => return self.check_contents(schema, table, &event),
            RowEvent::Inserted { key, digest, .. } => {
                (key.clone(), self.remove(table, &statements, key, *digest))
            }
            RowEvent::Updated { key, digest, old } => (
                key.clone(),
                self.change_back(schema, table, &statements, (key, *digest), old),
            ),
            RowEvent::Deleted(row) => {
                self.preview
                    .add_row(schema, table, Verb::Restore, || preview::whole(table, row));
                (
                    table.key_of(row),
                    self.write_row(table, &statements.insert, row)
                        .map(|()| true),
                )
            }
            RowEvent::Carried(row) => (table.key_of(row), self.carry_back(table, &statements, row)),
        };
        let trouble = match outcome {
            Ok(true) => return Ok(()),
            Ok(false) => "has changed since".into(),
            Err(failed) if failed.kind() == FailureKind::Constraint => {
                format!("cannot be put back: {failed}")
            }
            Err(failed) => return Err(failed),
        };
        let owner = one_line(table.owner());
        match table.role {
            Role::Statistics => Ok(()),
            Role::User | Role::Documents => {
                let key = preview::key(table, &key);
                self.conflict(format!("the row of {owner} with {key} {trouble}"))
            }
            _ => self.conflict(format!("the index {owner} has changed since")),
        }
    }

    fn statements_for(
        &mut self,
        schema: &[u8],
        table: &Arc<Layout>,
    ) -> Result<Option<Arc<RowSql>>, Failed> {
        let is_same = |known: &Layout| {
            known.name == table.name && known.place == table.place && is_alike(known, table)
        };
        let mut known = self.rows.tables.iter().rev();
        if let Some((_, statements)) =
            known.find(|(known, _)| Arc::ptr_eq(known, table) || is_same(known))
        {
            return Ok(statements.clone());
        }
        let fits = match Layout::read(self.runner.database, Place::Main, schema, &table.name) {
            Err(failed) if failed.kind() == FailureKind::Sql => false,
            now => is_alike(&now?, table),
        };
        let (name, marks) = (
            table.qualified(schema),
            vec!["?"; table.columns.len()].join(","),
        );
        let statements = fits.then(|| RowSql {
            select: sql!(table.select(schema), table.where_key()),
            delete: sql!("DELETE FROM ", name, table.where_key()),
            insert: sql!(
                "INSERT OR ABORT INTO ",
                name,
                "(",
                table.columns.join(&b','),
                ") VALUES(",
                marks,
                ")"
            ),
        });
        match table.role {
            Role::User if fits => self.runner.suspend_triggers(schema, &table.name)?,
            Role::Statistics => {}
            _ if fits => self.runner.lower_defences()?,
            _ => self.conflict(format!(
                "the table {} has been altered or dropped since",
                one_line(table.owner())
            ))?,
        }
        let statements = statements.map(Arc::new);
        self.rows
            .tables
            .push((Arc::clone(table), statements.clone()));
        Ok(statements)
    }

    fn check_contents(
        &mut self,
        schema: &[u8],
        table: &Layout,
        event: &RowEvent<'_>,
    ) -> Result<(), Failed> {
        if let RowEvent::Contents { rows, .. } = event {
            self.preview
                .add_rows(schema, table, Verb::Remove, *rows as u64);
        }
        match table.shows(self.runner.database, schema, event)? {
            true => Ok(()),
            false => self.conflict(format!(
                "the rows of the new table {} have changed since",
                one_line(table.owner())
            )),
        }
    }

    /// Changes one row. Temporary triggers fire even while triggers are off.
    fn write_row(
        &mut self,
        table: &Layout,
        sql: &[u8],
        values: &[Value<'_>],
    ) -> Result<(), Failed> {
        let before = self.runner.database.total_changes();
        self.runner.run(sql, values)?;
        match self.runner.database.total_changes() - before {
            1 => Ok(()),
            // A full-text table may write what it holds in memory as any statement starts.
            2.. if self.runner.database.changes() == 1
                && !self.has_temporary_triggers(table)? =>
            {
                Ok(())
            }
            _ => Err(refusal(sql!(
                "a temporary trigger on \"",
                table.name,
                "\" would make changes of its own"
            ))),
        }
    }

    fn has_temporary_triggers(&self, table: &Layout) -> Result<bool, Failed> {
        let temp = crate::schema::Schema::read(self.runner.database, b"temp")?;
        let mut triggers = temp.all(crate::schema::Kind::Trigger);
        Ok(triggers.any(|trigger| trigger.parent.eq_ignore_ascii_case(&table.name)))
    }

    /// The row, if it is as the change left it.
    fn unchanged_row(
        &mut self,
        statements: &RowSql,
        key: &[Value<'_>],
        expected: i64,
    ) -> Result<Option<Vec<u8>>, Failed> {
        Ok(self
            .runner
            .row(&statements.select, key)?
            .filter(|row| digest(row) == expected))
    }

    fn remove(
        &mut self,
        table: &Layout,
        statements: &RowSql,
        key: &[Value<'_>],
        digest: i64,
    ) -> Result<bool, Failed> {
        let Some(row) = self.unchanged_row(statements, key, digest)? else {
            return Ok(false);
        };
        let schema = &self.schemas[&table.place];
        self.preview.add_row(schema, table, Verb::Remove, || {
            preview::whole(table, &Vec::from_iter(Unpacker(&row)))
        });
        self.write_row(table, &statements.delete, key)
            .map(|()| true)
    }

    fn change_back(
        &mut self,
        schema: &[u8],
        table: &Layout,
        statements: &RowSql,
        (key, digest): (&[Value<'_>], i64),
        old: &[(usize, Value<'_>)],
    ) -> Result<bool, Failed> {
        let Some(row) = self.unchanged_row(statements, key, digest)? else {
            return Ok(false);
        };
        let sample = || preview::update(table, &Vec::from_iter(Unpacker(&row)), old);
        self.preview
            .add_row(schema, table, Verb::ChangeBack, sample);
        let assignments = listed(
            old.iter()
                .map(|(place, _)| sql!(table.columns[*place], " = ?")),
            ", ",
        );
        let update = sql!(
            "UPDATE OR ABORT ",
            table.qualified(schema),
            " SET ",
            assignments,
            table.where_key()
        );
        let values: Vec<_> = old
            .iter()
            .map(|(_, value)| *value)
            .chain(key.iter().copied())
            .collect();
        self.write_row(table, &update, &values).map(|()| true)
    }

    /// Empties a table into the scratch table, so that its definition can get other columns.
    /// Those that are not among `kept` must hold nothing but their default.
    pub(super) fn set_rows_aside(
        &mut self,
        schema: &[u8],
        name: &[u8],
        kept: &[Vec<u8>],
    ) -> Result<(), Failed> {
        let database = self.runner.database;
        let layout = Layout::read(database, Place::Main, schema, name)?;
        let (table, qualified) = (
            Table::read(database, schema, name)?,
            layout.qualified(schema),
        );
        for column in table
            .plain_columns()
            .filter(|it| !kept.iter().any(|name| name.eq_ignore_ascii_case(&it.name)))
        {
            // A pragma shows `DEFAULT word` as a bare word, which is no expression.
            let has_others = |default: &[u8]| {
                let column = identifier(&column.name);
                database.integer(sql!(
                    "SELECT 1 FROM ",
                    qualified,
                    " WHERE ",
                    column,
                    " IS NOT ",
                    default
                ))
            };
            let default = column.default.as_deref().unwrap_or(b"NULL");
            let quoted = || has_others(&crate::sql::quote_text(crate::sql::unquote(default)));
            if has_others(&sql!("(", default, "\n)"))
                .or_else(|_| quoted())?
                .is_some()
            {
                let (column, table) = (one_line(&column.name), one_line(name));
                self.conflict(format!(
                    "the new column {column} of {table} has been given values since"
                ))?;
            }
        }
        let key = listed(
            layout
                .key
                .iter()
                .map(|(place, _)| layout.columns[*place].clone()),
            ",",
        );
        let columns = layout.columns.join(&b',');
        self.runner.suspend_triggers(schema, name)?;
        self.runner.define(&sql!(
            "CREATE TABLE ",
            scratch_table(),
            "(",
            columns,
            ", PRIMARY KEY(",
            key,
            ")) WITHOUT ROWID"
        ))?;
        self.runner.define(&sql!(
            "INSERT INTO ",
            scratch_table(),
            " ",
            layout.select(schema)
        ))?;
        self.runner.define(&sql!("DELETE FROM ", qualified))?;
        self.rows.aside = Some((schema.to_vec(), layout));
        Ok(())
    }

    /// Moves one row back from the scratch table, with the value of the column that was dropped.
    fn carry_back(
        &mut self,
        table: &Layout,
        statements: &RowSql,
        row: &[Value<'_>],
    ) -> Result<bool, Failed> {
        let Some((_, narrow)) = &self.rows.aside else {
            return Ok(true);
        };
        let term = |(place, _): &(usize, _)| sql!(narrow.columns[*place], " = ?");
        let from = sql!(
            " FROM ",
            scratch_table(),
            " WHERE ",
            listed(narrow.key.iter().map(term), " AND ")
        );
        let expected = packed(shared_columns(narrow, table).map(|(_, wide)| row[wide]));
        let key = table.key_of(row);
        if self.runner.row(&sql!("SELECT *", from), &key)? != Some(expected) {
            return Ok(false);
        }
        self.runner.run(&sql!("DELETE", from), &key)?;
        self.write_row(table, &statements.insert, row)
            .map(|()| true)
    }

    /// Moves back the rows that are still in the scratch table. New columns get their default.
    pub(super) fn return_rows_set_aside(&mut self) -> Result<(), Failed> {
        let Some((schema, old)) = self.rows.aside.take() else {
            return Ok(());
        };
        let new = Layout::read(self.runner.database, Place::Main, &schema, &old.name)?;
        let (from, to): (Vec<_>, Vec<_>) = shared_columns(&old, &new)
            .map(|(from, to)| (old.columns[from].clone(), new.columns[to].clone()))
            .unzip();
        let into = sql!(
            "INSERT OR ABORT INTO ",
            new.qualified(&schema),
            "(",
            to.join(&b','),
            ")"
        );
        match self.runner.define(&sql!(
            into,
            " SELECT ",
            from.join(&b','),
            " FROM ",
            scratch_table()
        )) {
            Err(failed) if failed.kind() == FailureKind::Constraint => {
                self.conflict(format!(
                    "the rows added to {} since do not fit: {failed}",
                    one_line(&old.name)
                ))?;
            }
            moved => moved?,
        }
        self.runner.define(&sql!("DROP TABLE ", scratch_table()))
    }
}

/// For each column of `from` that `to` has too, its places in both. The key may have another
/// name, if a column that came or went hides `rowid`.
fn shared_columns<'a>(
    from: &'a Layout,
    to: &'a Layout,
) -> impl Iterator<Item = (usize, usize)> + 'a {
    from.columns.iter().enumerate().filter_map(|(place, name)| {
        let in_key = from
            .key
            .iter()
            .zip(&to.key)
            .find(|(from, _)| from.0 == place);
        let is_key = |other: usize| to.key.iter().any(|part| part.0 == other);
        let by_name = || {
            to.columns
                .iter()
                .position(|other| other == name)
                .filter(|&other| !is_key(other))
        };
        Some((place, in_key.map(|(_, to)| to.0).or_else(by_name)?))
    })
}
