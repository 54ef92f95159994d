//! What a person is told when an error stops a line or a paste.

use crate::complete::{PartKind, parts};
use crate::context::Context;
use crate::render::excerpt;
use crate::sql::{Verb, statement_ranges};
use crate::text::{counted, grouped};

const MOST_LISTED: usize = 10;

/// The statements and dot commands in `input`.
fn steps(input: &str) -> impl Iterator<Item = &str> {
    parts(input).into_iter().flat_map(|part| {
        let text = &input[part.range];
        match part.kind {
            PartKind::Command => vec![text],
            PartKind::Remark => Vec::new(),
            PartKind::Sql(_) => statement_ranges(text.as_bytes())
                .map(|it| &text[it])
                .collect(),
        }
    })
}

/// Whether lines that arrived ahead of an error only look or leave. A terminal that does not mark
/// pastes gives no way to tell them from fast typing, so such lines still run.
pub(super) fn is_harmless(lines: &str) -> bool {
    let leaves = |step| {
        matches!(
            super::keyboard::command_for(step).unwrap_or(step),
            ".q" | ".quit" | ".exit"
        )
    };
    steps(lines).all(|step| Verb::of(step.as_bytes()) == Verb::Select || leaves(step.trim_end()))
}

/// Lists what did not run, and says whether a transaction is open.
pub(super) fn notice(context: &Context, not_run: &str) -> Option<String> {
    let steps: Vec<_> = steps(not_run).collect();
    if steps.is_empty() {
        return None;
    }
    let count = counted(steps.len() as u64, "statement");
    let mut lines = vec![format!("Stopped there. {count} did not run:")];
    let listed = steps.iter().take(MOST_LISTED);
    lines.extend(listed.map(|step| format!("  {}", excerpt(step.as_bytes()))));
    if steps.len() > MOST_LISTED {
        lines.push(format!(
            "  and {} more",
            grouped((steps.len() - MOST_LISTED) as u64)
        ));
    }
    lines.push(match context.shell.in_transaction() {
        true => "A transaction is open: end it with COMMIT or ROLLBACK.".into(),
        false => "No transaction is open.".into(),
    });
    Some(lines.join("\n"))
}
