//! `ORDER BY` and `LIMIT` on `UPDATE` and `DELETE`.
//!
//! sqlite3 is usually built with them, but they need a parser that the published engine source
//! does not have. So such a statement is rewritten to choose its rows in a subquery.

use super::{Database, Value};
use crate::sql::{Token, TokenKind, quote_name, sql, tokens, unquote};

/// The tokens of the first statement that lie outside all brackets, and where it ends.
fn outline(sql: &[u8]) -> (Vec<Token<'_>>, usize) {
    let (mut outer, mut depth) = (Vec::new(), 0usize);
    for token in tokens(sql).filter(|token| !token.is_blank()) {
        match token.text {
            b";" if outer.is_empty() => {}
            b";" => return (outer, token.start),
            b"(" => depth += 1,
            b")" => depth = depth.saturating_sub(1),
            _ if depth == 0 => outer.push(token),
            _ => {}
        }
    }
    (outer, sql.len())
}

impl Database {
    /// The first statement of `sql` in a form that the engine accepts, and its length in `sql`,
    /// if `fault` is where its `ORDER BY` or `LIMIT` starts.
    pub(super) fn without_limit_clause(
        &self,
        sql: &[u8],
        fault: usize,
    ) -> Option<(Vec<u8>, usize)> {
        let (outer, end) = outline(sql);
        let find = |word: &str, from: usize| (from..outer.len()).find(|&at| outer[at].is(word));
        let limit = outer.iter().find(|token| token.start == fault)?;
        let starts_well = ["with", "update", "delete"]
            .iter()
            .any(|word| outer[0].is(word));
        let verb = find("update", 0).or(find("delete", 0))?;
        let is_insert = outer[..verb].iter().any(|token| token.is("into"));
        if !starts_well
            || is_insert
            || !(limit.is("limit") || limit.is("order") && find("limit", verb).is_some())
        {
            return None;
        }
        let is_update = outer[verb].is("update");
        let name = verb
            + if !is_update {
                2
            } else if outer.get(verb + 1)?.is("or") {
                3
            } else {
                1
            };
        let start_of = |word| find(word, name).map(|at| outer[at].start);
        let returning = start_of("returning").unwrap_or(fault);
        let filter = start_of("where").unwrap_or(returning);
        let table_end = if is_update { start_of("set")? } else { filter };

        let joins = outer
            .windows(2)
            .skip(name)
            .any(|pair| pair[1].is("from") && !pair[0].is("distinct"));
        // Moving a bare `?` would give it another number.
        let moves_a_parameter = tokens(sql.get(returning..fault)?).any(|token| token.text == b"?");
        if joins || moves_a_parameter {
            return None;
        }
        let key = self.row_key(outer.get(name..)?)?;
        let (table, chosen) = (
            sql.get(outer[name].start..table_end)?,
            sql.get(filter..returning)?,
        );
        let rows = sql!(
            "SELECT ",
            key,
            " FROM ",
            table,
            " ",
            chosen,
            " ",
            sql[fault..end],
            "\n"
        );
        let rewritten = sql!(
            sql[..filter],
            " WHERE (",
            key,
            ") IN (",
            rows,
            ") ",
            sql[returning..fault]
        );
        Some((rewritten, (end + 1).min(sql.len())))
    }

    /// The columns that tell apart the rows of the table that `name` starts with.
    fn row_key(&self, name: &[Token<'_>]) -> Option<Vec<u8>> {
        let (schema, table) = match name {
            [schema, dot, table, ..] if dot.is(".") => {
                (Some(unquote(schema.text)), unquote(table.text))
            }
            [table, ..] if table.kind != TokenKind::Symbol => (None, unquote(table.text)),
            _ => return None,
        };
        let names = [
            Value::Text(&table),
            schema.as_deref().map_or(Value::Null, Value::Text),
        ];
        let names_from = |sql: &str| {
            self.rows(sql, &names, |row| row.value(0).bytes().to_vec())
                .ok()
        };
        // Only a table without a rowid answers to `index_info`, with its primary key.
        let key = names_from("SELECT name FROM pragma_index_info(?1, ?2)")?;
        if !key.is_empty() {
            return Some(key.iter().map(quote_name).collect::<Vec<_>>().join(&b','));
        }
        let columns = names_from("SELECT name FROM pragma_table_xinfo(?1, ?2)")?;
        let is_free = |alias: &&str| {
            !columns
                .iter()
                .any(|name| name.eq_ignore_ascii_case(alias.as_bytes()))
        };
        ["rowid", "_rowid_", "oid"]
            .into_iter()
            .find(is_free)
            .map(Vec::from)
    }
}
