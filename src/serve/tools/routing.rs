//! Which tool a plain text is meant for. A wrong guess costs only an error, since each tool
//! enforces its own rules.

use serde_json::{Map, Value};

use super::{Tool, find};
use crate::serve::problem::Problem;
use crate::sql::{Verb, statement_ranges, words};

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

/// Words that are no SQL go to `query`, which says so without asking an approver.
fn writes(statement: &[u8]) -> bool {
    match Verb::of(statement) {
        Verb::SetHeader => true,
        Verb::Pragma => words(statement).any(|word| word.is("=")),
        Verb::Other => starts_with(statement, "analyze") || starts_with(statement, "reindex"),
        verb => verb.changes_rows() || verb.changes_schema(),
    }
}
