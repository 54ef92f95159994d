//! The functions behind `.schema`: `shell_add_schema`, `shell_module_schema`, `shell_format_schema`.

use super::{indent_schema, unless_stopped};
use crate::engine::extend::{Host, Invocation, Outcome, Reply};
use crate::engine::quote_name_if_needed;
use crate::error::Failed;
use crate::sql::{quote_name, quote_text, sql};

/// How each stored `CREATE` statement starts, and whether it may omit the list of columns.
const PREFIXES: [(&str, bool); 6] = [
    ("CREATE TABLE ", false),
    ("CREATE INDEX ", false),
    ("CREATE UNIQUE INDEX ", false),
    ("CREATE TRIGGER ", false),
    ("CREATE VIEW ", true),
    ("CREATE VIRTUAL TABLE ", true),
];

/// `schema.`, or nothing.
fn qualifier(schema: Option<&[u8]>) -> Vec<u8> {
    match schema {
        None => Vec::new(),
        Some(temp) if temp.eq_ignore_ascii_case(b"temp") => sql!(temp, "."),
        Some(schema) => sql!(quote_name_if_needed(schema), "."),
    }
}

/// `/* name(a,b) */`, if the columns can be found.
fn column_comment(
    host: &Host,
    schema: Option<&[u8]>,
    name: &[u8],
) -> Result<Option<Vec<u8>>, Failed> {
    let pragma = sql!("PRAGMA ", quote_name(schema.unwrap_or(b"main")));
    let columns = host.texts(sql!(pragma, ".table_info=", quote_text(name)), 1);
    let columns = unless_stopped(columns)?.filter(|columns| !columns.is_empty());
    Ok(columns.map(|columns| {
        let columns: Vec<_> = columns.iter().map(|it| quote_name_if_needed(it)).collect();
        let name = sql!(qualifier(schema), quote_name_if_needed(name));
        sql!("/* ", name, "(", columns.join(&b','), ") */")
    }))
}

/// `shell_add_schema(SQL, SCHEMA, NAME)`: qualifies the name, and adds an omitted list of columns.
pub(super) fn add_schema(call: &Invocation) -> Outcome {
    let [text, schema, name] = [0, 1, 2].map(|index| call.arg(index).text());
    let text = text.unwrap_or_default();
    let starts_text = |(prefix, _): &(&str, bool)| text.starts_with(prefix.as_bytes());
    let Some((prefix, omits_columns)) = PREFIXES.into_iter().find(starts_text) else {
        return Ok(Reply::Argument(0));
    };
    let comment = name
        .filter(|_| omits_columns)
        .map_or(Ok(None), |name| column_comment(call.host, schema, name))?;
    let comment = comment.map_or_else(Vec::new, |comment| sql!("\n", comment));
    let rest = &text[prefix.len()..];
    Ok(Reply::text(sql!(prefix, qualifier(schema), rest, comment)))
}

pub(super) fn module_schema(call: &Invocation) -> Outcome {
    let name = call.arg(0).text();
    let comment = name.map_or(Ok(None), |name| column_comment(call.host, None, name))?;
    Ok(comment.map_or(Reply::Null, Reply::text))
}

/// `shell_format_schema(SQL, FLAGS)`: ends the statement, and indents it if the flags are odd.
pub(super) fn format_schema(call: &Invocation) -> Outcome {
    Ok(match call.arg(0).text() {
        None | Some([]) => Reply::Null,
        Some(text) if call.arg(1).integer() & 1 == 0 => Reply::text(sql!(text, ";")),
        Some(text) => Reply::text(sql!(indent_schema(text), ";")),
    })
}
