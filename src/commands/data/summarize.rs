//! `.summarize`

use super::selection::Selection;
use super::selection_text;
use super::summary::{Summary, TYPE_NAMES, summarize};
use crate::commands::{Call, Flow};
use crate::context::Context;
use crate::error::Failed;
use crate::render::printable;
use crate::rows::Column;
use crate::text::{counted, display_width};

const LINE_WIDTH: usize = 79;
const LABEL_WIDTH: usize = 13;
const COMMON_VALUE_WIDTH: usize = 30;

pub(super) fn run(context: &mut Context, call: &mut Call<'_>) -> Result<Flow, Failed> {
    match call.next_word() {
        None => return Err(call.usage()),
        Some(word) if word.option().is_some() => return Err(call.fault("unknown option")),
        Some(_) => {}
    }
    let database = context.database()?;
    let selection = Selection::of(database, selection_text(call, 1..call.words.len()));
    let summaries = summarize(database, &selection)?;
    let rows = summaries.first().map_or(0, |(_, summary)| summary.rows());
    let columns = counted(summaries.len() as u64, "column");
    context.print(format!("{}, {columns}", counted(rows, "row")))?;
    for (column, summary) in &summaries {
        context.print(format!("\n{}", describe(column, summary).join("\n")))?;
    }
    Ok(Flow::Continue)
}

fn describe(column: &Column, summary: &Summary) -> Vec<String> {
    let mut title = fitted(&column.name, LINE_WIDTH - 23);
    title.extend(
        column
            .declared_type
            .iter()
            .map(|it| format!(" ({})", fitted(it, 20))),
    );
    let types = TYPE_NAMES.iter().zip(summary.type_counts);
    let types = types.filter(|&(_, count)| count > 0);
    let types = types.map(|(name, count)| format!("{name} {count}"));
    let whole_line = |value: &Option<Vec<u8>>| {
        Vec::from_iter(value.iter().map(|it| fitted(it, LINE_WIDTH - LABEL_WIDTH)))
    };
    let common = |(value, count): &(Vec<u8>, u64)| {
        format!("{} ({count})", fitted(value, COMMON_VALUE_WIDTH))
    };
    let commonest = match &summary.commonest[..] {
        [] if summary.distinct > 0 => vec!["no value repeats".to_owned()],
        values => values.iter().map(common).collect(),
    };
    let facts = [
        ("types", types.collect()),
        ("nulls", vec![with_share(summary.nulls, summary.rows())]),
        ("distinct", vec![summary.distinct.to_string()]),
        ("min", whole_line(&summary.least)),
        ("max", whole_line(&summary.most)),
        ("mean", whole_line(&summary.mean)),
        ("commonest", commonest),
    ];
    let lines = facts
        .iter()
        .flat_map(|(label, items)| labelled(label, items));
    [title].into_iter().chain(lines).collect()
}

/// `items` after `label`, on as many lines as they need.
fn labelled(label: &str, items: &[String]) -> Vec<String> {
    let width = |text: &str| display_width(text.as_bytes());
    let mut lines: Vec<String> = Vec::new();
    for item in items {
        match lines.last_mut() {
            Some(line) if width(line) + 2 + width(item) <= LINE_WIDTH => {
                *line += &format!(", {item}")
            }
            Some(_) => lines.push(format!("{:LABEL_WIDTH$}{item}", "")),
            None => lines.push(format!("{:LABEL_WIDTH$}{item}", format!("  {label}"))),
        }
    }
    lines
}

fn with_share(count: u64, total: u64) -> String {
    let percent = 100.0 * count as f64 / total as f64;
    match count {
        0 => "0".to_owned(),
        // Rounding must not turn some into none, or most into all.
        _ if percent < 0.05 => format!("{count} (<0.1%)"),
        _ if percent >= 99.95 && count < total => format!("{count} (>99.9%)"),
        _ => format!("{count} ({percent:.1}%)"),
    }
}

/// `text` on one line of at most `width` cells.
fn fitted(text: &[u8], width: usize) -> String {
    let mut shown = Vec::new();
    printable(&mut shown, text);
    let mut shown = String::from_utf8_lossy(&shown).replace(['\n', '\r', '\t'], " ");
    if display_width(shown.as_bytes()) <= width {
        return shown;
    }
    shown = shown.chars().take(width).collect();
    while display_width(shown.as_bytes()) + 3 > width {
        shown.pop();
    }
    shown + "..."
}
