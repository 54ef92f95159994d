//! Compiling a client's SQL, with failures that say where and what was probably meant.

use std::ffi::CString;

use super::params::{Binder, Params};
use crate::Context;
use crate::engine::{Database, Statement};
use crate::error::{Failed, FailureKind};
use crate::serve::problem::{Kind, Problem};
use crate::sql::{Token, tokens};

/// The engine would take a NUL for the end, and silently leave the rest out.
pub(super) fn engine_text(sql: &str) -> Result<CString, Problem> {
    CString::new(sql).map_err(|error| {
        Problem::new(Kind::Sql, "the SQL holds a NUL character")
            .in_statement_at(error.nul_position())
    })
}

/// The tokens that mean something, from the first of a statement on.
pub(super) fn words(sql: &[u8]) -> impl Iterator<Item = Token<'_>> {
    let meaningful = tokens(sql).filter(|token| !token.is_blank());
    meaningful.skip_while(|token| token.is(";"))
}

pub(super) fn no_statement() -> Problem {
    Problem::invalid("`sql` holds no statement")
}

/// Compiles `sql`, which must be one statement that only reads, and binds `params` to it.
pub(super) fn one_that_reads<'db>(
    context: &'db Context,
    sql: &str,
    params: &Params,
) -> Result<Statement<'db>, Problem> {
    let database = context.database()?;
    let compiled = context
        .refuse_if_it_writes(sql)
        .and_then(|()| database.prepare(context.single_statement(sql)?.as_bytes()));
    let mut statement = compiled.map_err(|failed| match failed.kind() {
        FailureKind::ReadOnly if failed.engine_code().is_none() => {
            Problem::from(failed).suggest("This tool only reads. To write, use `execute`.")
        }
        FailureKind::Sql => explained(failed, database, sql, 0),
        _ => failed.into(),
    })?;
    let mut binder = Binder::new(params);
    binder.bind(&mut statement)?;
    binder.finish()?;
    Ok(statement)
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

/// What a statement is by its words. This is for counting and routing, and never decides a right.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Verb {
    Select,
    Insert,
    UpdateOrDelete,
    Explain,
    Other,
}

impl Verb {
    pub fn of(statement: &[u8]) -> Self {
        let mut words = words(statement).peekable();
        let has_tables_first = words.next_if(|word| word.is("with")).is_some();
        let mut depth = 0;
        for word in words {
            depth += i32::from(word.is("(")) - i32::from(word.is(")"));
            match word {
                _ if depth > 0 => {}
                _ if word.is("select") || word.is("values") => return Self::Select,
                _ if word.is("insert") || word.is("into") => return Self::Insert,
                _ if word.is("update") || word.is("delete") => return Self::UpdateOrDelete,
                // The words below can also name a common table.
                _ if has_tables_first => {}
                _ if word.is("replace") => return Self::Insert,
                _ if word.is("explain") => return Self::Explain,
                _ => break,
            }
        }
        Self::Other
    }
}
