//! Divides typed or pasted input into dot commands and SQL, as the input loop will.

use std::ops::Range;

use crate::sql::{Pending, Splitter};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum PartKind {
    Command,
    /// A line that starts with `#`.
    Remark,
    /// Lines of SQL, with what they still lack.
    Sql(Pending),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Part {
    pub kind: PartKind,
    /// Without the last line feed.
    pub range: Range<usize>,
}

pub(crate) fn parts(input: &str) -> Vec<Part> {
    let mut parts: Vec<Part> = Vec::new();
    let mut splitter = Splitter::default();
    let mut start = 0;
    for line in input.split('\n') {
        let mut range = start..start + line.len();
        start = range.end + 1;
        if let Some(open) = parts.pop_if(|part| part.kind.is_unfinished()) {
            range.start = open.range.start;
        } else if line.starts_with(['.', '#']) {
            let kind = if line.starts_with('.') {
                PartKind::Command
            } else {
                PartKind::Remark
            };
            parts.push(Part { kind, range });
            continue;
        } else {
            splitter = Splitter::default();
        }
        let line = line.as_bytes();
        let ends_statement = splitter.is_terminator(line);
        splitter.feed(if ends_statement { b";" } else { line });
        parts.push(Part {
            kind: PartKind::Sql(splitter.pending()),
            range,
        });
    }
    parts
}

/// The statement at the end of `input` that still lacks its end, if there is one.
pub(crate) fn unfinished(input: &str) -> Option<Part> {
    parts(input).pop().filter(|part| part.kind.is_unfinished())
}

impl PartKind {
    fn is_unfinished(self) -> bool {
        matches!(
            self,
            Self::Sql(Pending::Semicolon | Pending::Quote(_) | Pending::CommentEnd)
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_dot_starts_a_command_only_between_statements() {
        let input = ".print it's\nselect t\n.a from t\ngo\n# it's\nselect '";
        let found: Vec<_> = parts(input)
            .into_iter()
            .map(|part| (part.kind, &input[part.range]))
            .collect();
        let expected = [
            (PartKind::Command, ".print it's"),
            (PartKind::Sql(Pending::Complete), "select t\n.a from t\ngo"),
            (PartKind::Remark, "# it's"),
            (PartKind::Sql(Pending::Quote(b'\'')), "select '"),
        ];
        assert_eq!(found, expected);
    }
}
