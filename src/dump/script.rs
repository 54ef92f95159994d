//! SQL spelled so that a shell reads back just what was meant.

use memchr::memmem;

use crate::schema::{Kind, Object};
use crate::sql::{Pending, Splitter, TokenKind, quote_text, sql, tokens};

pub(crate) const BEGIN: &str = "PRAGMA foreign_keys=OFF;\nBEGIN TRANSACTION;\n";
pub(crate) const DEFENSIVE_WARNING: &str =
    "/* WARNING: Script requires that SQLITE_DBCONFIG_DEFENSIVE be disabled */\n";

/// The statement that creates `object`, with its semicolon and line feed.
pub(crate) fn definition(object: &Object) -> Vec<u8> {
    let last = tokens(&object.sql)
        .last()
        .filter(|token| token.kind == TokenKind::Comment);
    let comment = last.map_or(&[][..], |token| token.text);
    let is_open_block = comment
        .strip_prefix(b"/*")
        .is_some_and(|rest| !rest.ends_with(b"*/"));
    // sqlite3 breaks the line for any `--` outside a table's definition, comment or not.
    let has_dashes = object.kind != Kind::Table && memmem::find(&object.sql, b"--").is_some();
    let closer = if is_open_block { "*/" } else { "" };
    let end = if has_dashes || comment.starts_with(b"--") {
        "\n;\n"
    } else {
        ";\n"
    };
    sql!(for_a_shell(&object.sql), closer, end)
}

/// Enters a virtual table without creating it, since its own tables come with their rows.
pub(super) fn schema_entry(table: &Object) -> Vec<u8> {
    let name = quote_text(&table.name);
    let head = "INSERT INTO sqlite_schema(type,name,tbl_name,rootpage,sql)VALUES('table',";
    sql!(head, name, ",", name, ",0,", quote_text(&table.sql), ");\n")
}

/// Guards against the two things that a shell does to the lines of a statement: it drops a
/// carriage return at the end of one, and takes `go` or `/` alone on one for a semicolon.
pub(crate) fn for_a_shell(text: &[u8]) -> Vec<u8> {
    let mut out = Vec::with_capacity(text.len());
    let mut splitter = Splitter::default();
    for whole in text.split_inclusive(|&byte| byte == b'\n') {
        let line = whole.strip_suffix(b"\n").unwrap_or(whole);
        if splitter.is_terminator(line) {
            out.extend_from_slice(b"/**/");
        }
        splitter.feed(line);
        out.extend_from_slice(line);
        if whole.ends_with(b"\r\n") && matches!(splitter.pending(), Pending::Quote(_)) {
            out.push(b'\r');
        }
        out.extend_from_slice(&whole[line.len()..]);
    }
    out
}

#[cfg(test)]
mod tests {
    use super::*;

    fn view(sql: &str) -> String {
        let view = Object {
            kind: Kind::View,
            sql: sql.into(),
            ..Object::default()
        };
        String::from_utf8(definition(&view)).unwrap()
    }

    #[test]
    fn a_definition_survives_being_read_line_by_line() {
        assert_eq!(view("v /* open"), "v /* open*/;\n");
        assert_eq!(view("v /*/"), "v /*/*/;\n");
        assert_eq!(view("v -- note"), "v -- note\n;\n");
        assert_eq!(
            view("4\n /\n2,\ngo\n,'\ngo\n'"),
            "4\n/**/ /\n2,\n/**/go\n,'\ngo\n';\n"
        );
        assert_eq!(view("a\r\n'b\r\nc'"), "a\r\n'b\r\r\nc';\n");
    }
}
