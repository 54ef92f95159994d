//! Which tool a plain text is meant for. A wrong guess costs only an error, since each tool
//! enforces its own rules.

use serde_json::{Map, Value};

use super::statements::{Verb, words};
use super::{Tool, find};
use crate::serve::problem::Problem;
use crate::sql::statement_ranges;

/// How a statement can begin if it is for `execute`. Words that are no SQL go to `query`, which
/// says so without troubling an approver.
const WRITING_WORDS: [&str; 10] = [
    "alter", "analyze", "create", "delete", "drop", "insert", "reindex", "replace", "update",
    "with",
];

/// The tool for text that may be SQL or dot commands, and its arguments.
pub(in crate::serve) fn for_text(
    text: String,
) -> Result<(&'static Tool, Map<String, Value>), Problem> {
    let statements: Vec<_> = statement_ranges(text.as_bytes())
        .map(|range| &text.as_bytes()[range])
        .collect();
    let has_command = statements.iter().any(|one| starts_with(one, "."));
    let (tool, argument) = match statements[..] {
        _ if has_command => ("shell", "input"),
        _ if statements.iter().any(|one| writes(one)) => ("execute", "sql"),
        [] | [_] => ("query", "sql"),
        _ => ("shell", "input"),
    };
    Ok((
        find(tool)?,
        Map::from_iter([(argument.into(), text.into())]),
    ))
}

fn starts_with(statement: &[u8], word: &str) -> bool {
    words(statement).next().is_some_and(|first| first.is(word))
}

fn writes(statement: &[u8]) -> bool {
    match Verb::of(statement) {
        Verb::Select | Verb::Explain => false,
        _ if starts_with(statement, "pragma") => words(statement).any(|word| word.is("=")),
        _ => (WRITING_WORDS.iter()).any(|word| starts_with(statement, word)),
    }
}
