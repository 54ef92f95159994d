//! `.undo`: the preview and the question.

use std::cell::Ref;
use std::collections::BTreeMap;
use std::io::Write;

use super::confirm;
use super::names::{qualified, written};
use crate::commands::{Call, Flow, misuse};
use crate::context::Context;
use crate::engine::changeset::{Change, Operation};
use crate::error::Failed;
use crate::render::fit::{encoded, one_line, screen_size};
use crate::render::sql_literal;
use crate::rows::Value;
use crate::text::{Style, counted, grouped, shortened};
use crate::undo::{Entry, Journal, Recorded};

const SAMPLE_ROWS: usize = 3;
const WIDEST_VALUE: usize = 30;

pub(super) fn run(context: &mut Context, call: &mut Call<'_>) -> Result<Flow, Failed> {
    let (mut asks, mut skips) = (true, false);
    while let Some(word) = call.next_word() {
        match word.option() {
            Some("yes" | "y") => asks = false,
            Some("skip") => skips = true,
            _ => return Err(call.fault("unknown option")),
        }
    }
    let serial = context.shell.opened().map(|database| database.serial());
    context.shell.journal.get_mut().follow(serial);
    let statement = last_entry(context)?.statement.clone();
    if skips {
        context.warn(format!("Left as it is: {statement}"));
    } else {
        if asks && !is_confirmed(context, call)? {
            context.warn("Nothing was changed.");
            return Ok(Flow::Continue);
        }
        with_record(context, |recorded| recorded.revert(context.database()?))?;
        context.warn(format!("Undone: {statement}"));
    }
    context.shell.journal.get_mut().mark_last_undone();
    Ok(Flow::Continue)
}

fn last_entry(context: &Context) -> Result<Ref<'_, Entry>, Failed> {
    let journal = context.shell.journal.borrow();
    Ref::filter_map(journal, Journal::last).map_err(|journal| match journal.has_forgotten() {
        true => misuse("nothing more to undo: older writes were forgotten to bound memory"),
        false => misuse("nothing to undo: only writes typed at the terminal are recorded"),
    })
}

fn with_record<T>(
    context: &Context,
    work: impl FnOnce(&Recorded) -> Result<T, Failed>,
) -> Result<T, Failed> {
    let entry = last_entry(context)?;
    let recorded = entry
        .record
        .as_ref()
        .map_err(|reason| misuse(reason.message()));
    recorded.and_then(work).map_err(|failed| {
        let message = format!("cannot undo \"{}\": {failed}", entry.statement);
        failed
            .reworded(message)
            .with_hint("Nothing was changed. \".undo --skip\" passes over this write.")
    })
}

fn is_confirmed(context: &mut Context, call: &mut Call<'_>) -> Result<bool, Failed> {
    if !call.is_typed() {
        return Err(misuse(".undo cannot ask from a script: add --yes"));
    }
    let changes = with_record(context, |recorded| {
        recorded.verify(context.database()?)?;
        preview(recorded, screen_size().0)
    })?;
    let statement = context
        .look()
        .palette
        .paint(Style::Strong, &last_entry(context)?.statement);
    let mut console = context.out().console().verbatim();
    write!(console, "Undoing {statement}\n{changes}")?;
    console.flush()?;
    confirm(context, call, "Undo it?")
}

/// For each table, how many rows will change and how, with the first few of them.
fn preview(recorded: &Recorded, width: usize) -> Result<String, Failed> {
    let mut groups: BTreeMap<_, (u64, Vec<String>)> = BTreeMap::new();
    recorded.each_change(|schema, columns, change| {
        let (count, samples) = groups
            .entry((schema.to_vec(), change.table.to_vec(), change.operation))
            .or_default();
        *count += 1;
        if samples.len() < SAMPLE_ROWS {
            samples.push(sample(columns, change));
        }
        Ok(())
    })?;
    let mut text = String::new();
    for ((schema, table, operation), (count, samples)) in groups {
        let (table, rows) = (qualified(&schema, &table), counted(count, "row"));
        text += &match operation {
            Operation::Insert => format!("  removes {rows} from {table}\n"),
            Operation::Update => format!("  changes back {rows} in {table}\n"),
            Operation::Delete => format!("  restores {rows} to {table}\n"),
        };
        for sample in &samples {
            text += &format!("    {}\n", shortened(sample, width.saturating_sub(5)));
        }
        if count > samples.len() as u64 {
            text += &format!("    and {} more\n", grouped(count - samples.len() as u64));
        }
    }
    Ok(text)
}

fn sample(columns: &[Vec<u8>], change: &Change) -> String {
    let fields = columns.iter().enumerate().filter_map(|(at, name)| {
        let side = |values: &[Option<Value>]| values.get(at).copied().flatten().map(literal);
        let values = match (side(&change.old), side(&change.new)) {
            (Some(old), Some(new)) => format!("{new} → {old}"),
            (old, new) => old.or(new)?,
        };
        Some(format!("{}: {values}", written(name)))
    });
    fields.collect::<Vec<_>>().join(", ")
}

fn literal(value: Value) -> String {
    let start = &value.bytes()[..value.bytes().len().min(4 * WIDEST_VALUE)];
    let value = match value {
        Value::Text(_) => Value::Text(start),
        Value::Blob(_) => Value::Blob(start),
        other => other,
    };
    shortened(
        &one_line(encoded(sql_literal, value).as_bytes()),
        WIDEST_VALUE,
    )
}
