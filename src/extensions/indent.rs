//! The layout of `.schema --indent`: one column or constraint to a line.
//!
//! It is sqlite3's, except where that would change the meaning: quoted text stays as it is, a
//! line comment keeps the end of its line, and no name is split.

use crate::sql::{TokenKind, is_space, starts_with_ignore_case, tokens};

/// Shorter statements stay on one line.
const MIN_LENGTH_TO_BREAK: usize = 79;

/// Lays out a `CREATE` statement. Views and triggers stay as they were written.
pub(crate) fn indent_schema(sql: &[u8]) -> Vec<u8> {
    let starts = |prefix| starts_with_ignore_case(sql, prefix);
    if starts("CREATE VIEW") || starts("CREATE TRIG") {
        return sql.to_vec();
    }
    let squeezed = squeeze(sql);
    if squeezed.len() < MIN_LENGTH_TO_BREAK {
        return squeezed;
    }
    let is_index = starts("CREATE INDEX") || starts("CREATE UNIQUE INDEX");
    break_lines(&squeezed, is_index)
}

fn is_quoted(kind: TokenKind) -> bool {
    matches!(kind, TokenKind::String | TokenKind::QuotedName)
}

fn is_line_comment(text: &[u8]) -> bool {
    text.starts_with(b"--")
}

/// Keeps the first of each run of spaces, and none that touch the inside of a parenthesis or
/// come before an opening one.
fn squeeze(sql: &[u8]) -> Vec<u8> {
    let mut out: Vec<u8> = Vec::with_capacity(sql.len());
    // Bytes before this length are never removed.
    let mut fixed_length = 0;
    let mut in_line_comment = false;
    for token in tokens(sql) {
        if is_quoted(token.kind) {
            out.extend(token.text);
            fixed_length = out.len();
            continue;
        }
        for &byte in token.text {
            let after_space =
                out.len() > fixed_length && out.last().is_some_and(|&last| is_space(last));
            if after_space && (in_line_comment || matches!(byte, b'(' | b')')) {
                out.pop();
            }
            match out.last_mut() {
                _ if std::mem::take(&mut in_line_comment) => {
                    out.push(byte);
                    fixed_length = out.len();
                }
                Some(last @ b'\r') if is_space(byte) && !is_line_comment(token.text) => {
                    *last = b'\n'
                }
                None | Some(b'(' | b' ' | b'\t'..=b'\r') if is_space(byte) => {}
                _ => out.push(byte),
            }
        }
        in_line_comment = is_line_comment(token.text);
    }
    out.truncate(out.trim_ascii_end().len().max(fixed_length));
    out
}

fn break_lines(sql: &[u8], is_index: bool) -> Vec<u8> {
    let mut layout = Layout {
        out: Vec::with_capacity(sql.len() * 2),
        ..Layout::default()
    };
    for token in tokens(sql) {
        if is_index && token.is("where") {
            layout.in_condition = true;
        } else if layout.in_condition && layout.depth == 0 && token.is("and") {
            layout.out.extend(b"\n    ");
        }
        let is_fixed = is_quoted(token.kind) || is_line_comment(token.text);
        for at in token.start..token.end() {
            layout.push(sql[at], &sql[at + 1..], is_fixed);
        }
    }
    layout.out
}

#[derive(Default)]
struct Layout {
    out: Vec<u8>,
    /// What ends the open quote or line comment. Like sqlite3, this does not know of `/* */`.
    closer: Option<u8>,
    depth: i64,
    /// After the `WHERE` of a partial index.
    in_condition: bool,
    has_broken: bool,
    at_line_start: bool,
}

impl Layout {
    /// Adds a byte. No line may break beside one that `is_fixed`.
    fn push(&mut self, byte: u8, rest: &[u8], is_fixed: bool) {
        if self.at_line_start && is_space(byte) {
            return;
        }
        self.at_line_start = false;
        match byte {
            _ if self.closer.is_some() => {
                self.closer = self.closer.filter(|&closer| closer != byte)
            }
            b'"' | b'\'' | b'`' => self.closer = Some(byte),
            b'[' => self.closer = Some(b']'),
            b'-' if rest.starts_with(b"-") => self.closer = Some(b'\n'),
            b'(' => self.depth += 1,
            b')' => {
                self.depth -= 1;
                if self.has_broken && self.depth == 0 && !self.in_condition && !is_fixed {
                    if self.out.ends_with(b"\n  ") {
                        self.out.truncate(self.out.len() - 3);
                    }
                    self.out.push(b'\n');
                }
            }
            _ => {}
        }
        let may_break = self.depth == 1 && self.closer.is_none() && !self.in_condition && !is_fixed;
        if may_break && (matches!(byte, b'(' | b'\n') || byte == b',' && !ends_its_line(rest)) {
            self.out.extend((byte != b'\n').then_some(byte));
            self.out.extend(b"\n  ");
            (self.has_broken, self.at_line_start) = (true, true);
        } else {
            self.out.push(byte);
        }
    }
}

/// Whether only spaces and perhaps a comment remain on the line.
fn ends_its_line(rest: &[u8]) -> bool {
    let next = rest
        .iter()
        .position(|&byte| byte == b'\n' || !is_space(byte));
    next.is_none_or(|next| rest[next] == b'\n' || is_line_comment(&rest[next..]))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn layout_never_changes_a_token() {
        const PIECES: [&str; 18] = [
            "(",
            ")",
            ",",
            " ",
            "\n",
            "\r\n",
            " band ",
            " and ",
            " where ",
            "'a,  ( b )'",
            "\"it's\"",
            "[x  (y]",
            "-- don't (\n",
            "-- end \r\n",
            "/* a, (b */",
            "\t",
            " column_name ",
            " 1.5 ",
        ];
        let meaning = |sql: &[u8]| -> Vec<Vec<u8>> {
            tokens(sql)
                .filter(|token| !token.is_blank())
                .map(|token| token.text.to_vec())
                .collect()
        };
        let mut random = fastrand::Rng::with_seed(79);
        for _ in 0..3000 {
            let body: String = (0..30)
                .map(|_| PIECES[random.usize(..PIECES.len())])
                .collect();
            let sql = format!("CREATE INDEX i ON t({body})");
            assert_eq!(
                meaning(&indent_schema(sql.as_bytes())),
                meaning(sql.as_bytes()),
                "{sql:?}"
            );
        }
    }
}
