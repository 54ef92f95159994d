//! Running a client's SQL through the executor, with failures that say where they are and what was
//! probably meant.

use super::params::{Binder, Params};
use crate::Context;
use crate::context::Author;
use crate::engine::{Database, Statement};
use crate::error::{Failed, FailureKind};
use crate::serve::problem::Problem;
use crate::sql::words;

pub(super) fn no_statement() -> Problem {
    Problem::invalid("`sql` holds no statement")
}

/// Has `run` step `sql`, which must be one statement that only reads, with `params` bound.
pub(super) fn read<T>(
    context: &Context,
    sql: &str,
    params: &Params,
    run: impl FnOnce(&mut Statement<'_>) -> Result<T, Failed>,
) -> Result<T, Problem> {
    let database = context.database()?;
    let checked = context
        .refuse_if_it_writes(sql)
        .and_then(|()| context.single_statement(sql));
    let text = checked.map_err(|failed| match failed.kind() {
        FailureKind::ReadOnly if failed.engine_code().is_none() => {
            Problem::from(failed).suggest("This tool only reads. To write, use `execute`.")
        }
        FailureKind::Sql => explained(failed, database, sql, 0),
        _ => failed.into(),
    })?;
    let mut result = None;
    let report = context.execute(&text, Author::Program, |statement| {
        let mut binder = Binder::new(params);
        binder.bind(statement)?;
        binder.finish()?;
        result = Some(run(statement)?);
        Ok(())
    });
    report.into_result()?;
    result.ok_or_else(no_statement)
}

/// The failure of the statement that was compiled from `start` in `sql`.
pub(super) fn explained(failed: Failed, database: &Database, sql: &str, start: usize) -> Problem {
    let statement = &sql.as_bytes()[start..];
    let meant = crate::complete::did_you_mean(database, statement, &failed);
    let mut problem = Problem::from(failed);
    let first_word = || words(statement).next().map_or(0, |word| word.start);
    problem.offset = Some(start + problem.offset.unwrap_or_else(first_word));
    match meant {
        Some(meant) => problem.suggest(format!("Did you mean {meant}?")),
        None if problem.message.starts_with("no such table") => {
            problem.suggest("`schema` lists the tables.")
        }
        None => problem,
    }
}
