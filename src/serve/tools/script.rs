//! Running a client's statements inside one transaction, and noting what they do.

use schemars::JsonSchema;
use serde::Serialize;

use super::confirm::{Loss, count_of_rows};
use super::params::{Binder, Params};
use super::rows::Gathered;
use super::statements::{Verb, engine_text, explained, no_statement, words};
use crate::engine::tally::Tally;
use crate::engine::{Database, Statement};
use crate::error::Failed;
use crate::rows::Value;
use crate::serve::ctx::{BEGIN_WRITE, Ctx};
use crate::serve::problem::{Kind, Problem, clipped};
use crate::serve::screen::{Dropped, Seen, WriteScreen};
use crate::serve::values::to_json;
use crate::sql::{quote_name, sql};

const LONGEST_DROPPED: usize = 120;

#[derive(Default, Serialize, JsonSchema)]
pub(super) struct Effects {
    pub statements: u64,
    /// Rows that the statements themselves inserted, updated or deleted.
    pub changes: u64,
    #[serde(flatten)]
    pub loss: Loss,
    /// The rowid of the last row inserted, tagged like any other value if it is very large.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_insert_rowid: Option<serde_json::Value>,
}

/// Statements that have run and are not committed.
#[derive(Default)]
pub(super) struct Tried {
    pub effects: Effects,
    /// The rows of the last statement that has columns.
    pub returned: Option<Gathered>,
}

/// Begins a transaction, runs `sql` in it and leaves it open. Closing the connection undoes it.
pub(super) fn try_out(
    ctx: &Ctx,
    database: &Database,
    sql: &str,
    params: &Params,
) -> Result<Tried, Problem> {
    let text = engine_text(sql)?;
    let mut statements = database.statements(&text);
    let mut tried = Tried::default();
    // The engine ignores this one pragma inside a transaction.
    if sets_foreign_keys(sql) {
        let set = statements
            .next()
            .ok_or_else(no_statement)?
            .and_then(|mut pragma| pragma.run());
        set.map_err(|failed| explained(failed, database, sql, 0))?;
        tried.effects.statements += 1;
    }
    database.execute(BEGIN_WRITE)?;
    let screen = WriteScreen::on(database);
    let (mut tally, mut binder) = (Tally::begin(database), Binder::new(params));
    loop {
        let mut start = statements.position();
        screen.take_seen();
        let Some(compiled) = statements.next() else {
            break;
        };
        if compiled.is_err() {
            start = statements.position();
        }
        let locate = |failed| explained(failed, database, sql, start);
        let mut statement = compiled.map_err(locate)?;
        binder
            .bind(&mut statement)
            .map_err(|problem| problem.in_statement_at(start))?;
        let ran = tried.run(ctx, &mut statement, screen.take_seen(), &mut tally);
        ran.map_err(locate)?;
    }
    binder.finish()?;
    if tried.effects.statements == 0 {
        return Err(no_statement());
    }
    check_foreign_keys(database)?;
    Ok(tried)
}

/// Finds the violations that `COMMIT` would, so that a dry run reports them and the user is not
/// asked about a write that cannot succeed.
pub(super) fn check_foreign_keys(database: &Database) -> Result<(), Problem> {
    match database.has_deferred_violations() {
        true => Err(Problem::new(
            Kind::Constraint,
            "FOREIGN KEY constraint failed",
        )),
        false => Ok(()),
    }
}

fn sets_foreign_keys(sql: &str) -> bool {
    let mut words = words(sql.as_bytes()).filter(|word| !word.is("main") && !word.is("."));
    ["pragma", "foreign_keys"]
        .iter()
        .all(|word| words.next().is_some_and(|next| next.is(word)))
}

impl Tried {
    fn run(
        &mut self,
        ctx: &Ctx,
        statement: &mut Statement<'_>,
        seen: Seen,
        tally: &mut Tally<'_>,
    ) -> Result<(), Failed> {
        let database = statement.database();
        database.guard().check()?;
        let verb = Verb::of(statement.sql());
        // With foreign keys on, dropping a table first deletes its rows. The drop counts those.
        let dropped_tables = seen.dropped_tables();
        if verb != Verb::Explain {
            self.note_dropped(seen, statement)?;
        }
        if statement.column_count() == 0 {
            statement.run()?;
        } else {
            // The other half is for the counts and what was dropped.
            let (most, room) = (ctx.settings().rows, ctx.settings().result_bytes() / 2);
            let returned = Gathered::from(statement, most, room, ctx)?;
            if returned.rows.truncated && !statement.is_readonly() {
                statement.run()?;
            }
            self.returned = Some(returned);
        }
        let (direct, noticed) = (database.changes(), tally.take(&dropped_tables)?);
        let effects = &mut self.effects;
        effects.statements += 1;
        effects.changes += if matches!(verb, Verb::Insert | Verb::UpdateOrDelete) {
            direct
        } else {
            0
        };
        // The tally does not know the rows of every kind of virtual table.
        effects.loss.updated_or_deleted += if verb == Verb::UpdateOrDelete {
            direct.max(noticed)
        } else {
            noticed
        };
        if verb == Verb::Insert && database.last_insert_rowid() != 0 {
            let rowid = Value::Integer(database.last_insert_rowid());
            effects.last_insert_rowid = Some(to_json(rowid, ctx.client().typing));
        }
        Ok(())
    }

    fn note_dropped(&mut self, seen: Seen, statement: &Statement<'_>) -> Result<(), Failed> {
        let mut note = |what| {
            self.effects
                .loss
                .dropped
                .push(clipped(what, LONGEST_DROPPED))
        };
        for dropped in seen.dropped {
            note(match dropped {
                Dropped::Table(name) => {
                    let count = sql!("SELECT count(*) FROM main.", quote_name(&name));
                    let rows = statement.database().integer(count)?.unwrap_or(0);
                    format!(
                        "table {} ({})",
                        String::from_utf8_lossy(&name),
                        count_of_rows(rows as u64)
                    )
                }
                Dropped::Other(what) => what,
            });
        }
        // DROP is a reserved word, so in an ALTER TABLE it can mean nothing else.
        let after_drop = words(statement.sql())
            .skip_while(|word| !word.is("drop"))
            .nth(1);
        match seen.altered.zip(after_drop) {
            Some(((table, Some(column)), word)) if !word.is("not") && !word.is("constraint") => {
                note(format!("column {column} of table {table}"));
            }
            Some(((table, _), _)) => note(format!("a constraint of table {table}")),
            None => {}
        }
        Ok(())
    }
}
