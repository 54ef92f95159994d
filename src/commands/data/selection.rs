//! A table or a query, as one argument names either.

use crate::engine::{Database, Statement};
use crate::error::{Failed, FailureKind};
use crate::schema::Target;
use crate::sql::{Token, sql, tokens, unquote};

pub(crate) enum Selection {
    Table(Target),
    Query(Vec<u8>),
}

impl Selection {
    /// A table's own name comes first, then `schema.table`; anything else is a query.
    pub(crate) fn of(database: &Database, text: &[u8]) -> Selection {
        let table = Target {
            schema: None,
            table: text.to_vec(),
        };
        let words: Vec<Token> = tokens(text)
            .filter(|token| !token.is_blank() && !token.is(";"))
            .take(4)
            .collect();
        let opens_a_query = |word: &Token| {
            ["select", "with", "values", "pragma", "explain"]
                .iter()
                .any(|keyword| word.is(keyword))
        };
        Selection::Table(match &words[..] {
            _ if table.exists(database) => table,
            [name] => Target {
                schema: None,
                table: unquote(name.text),
            },
            [schema, dot, name] if dot.is(".") && !opens_a_query(schema) => Target {
                schema: Some(unquote(schema.text)),
                table: unquote(name.text),
            },
            _ if !text
                .iter()
                .any(|byte| byte.is_ascii_whitespace() || b"(*'".contains(byte)) =>
            {
                table
            }
            _ => return Selection::Query(text.to_vec()),
        })
    }

    pub(crate) fn is_a_table_in(&self, database: &Database) -> bool {
        matches!(self, Selection::Table(table) if table.exists(database))
    }

    /// The one statement that reads its rows, which changes nothing.
    pub(crate) fn prepare<'db>(&self, database: &'db Database) -> Result<Statement<'db>, Failed> {
        let query = match self {
            Selection::Table(table) => &sql!("SELECT * FROM ", table.sql_name()),
            Selection::Query(query) => query,
        };
        let statement = database.prepare(query)?;
        let rest = query.get(statement.sql().len()..).unwrap_or_default();
        let fault = if tokens(rest).any(|token| !token.is_blank() && !token.is(";")) {
            "give one query, not several statements"
        } else if statement.column_count() == 0 || !statement.is_readonly() {
            "give a table, or a query that only reads"
        } else {
            return Ok(statement);
        };
        Err(Failed::new(FailureKind::Usage, fault))
    }
}
