//! `.export`

use super::selection::Selection;
use super::selection_text;
use crate::commands::{Call, Flow};
use crate::context::Context;
use crate::error::Failed;
use crate::files::Replacement;
use crate::formats::{FileKind, export};
use crate::rows::RowSink;
use crate::text::counted;

pub(super) fn run(context: &mut Context, call: &mut Call<'_>) -> Result<Flow, Failed> {
    let mut chosen = None;
    let mut first = 1;
    while let Some(option) = call.next_word().and_then(|word| word.option()) {
        if option != "format" {
            return Err(call.fault("unknown option"));
        }
        let kind = FileKind::named(call.value()?.text());
        chosen = Some(kind.ok_or_else(|| {
            call.fault("expected csv, tsv, json, jsonl, md, html, xlsx or parquet")
        })?);
        first += 2;
    }
    let [_, .., file] = &call.words[first..] else {
        return Err(call.usage());
    };
    let path = file.path();
    let kind = chosen.map_or_else(|| FileKind::of(&path), Ok)?;
    let (database, guard) = (context.database()?, context.guard());
    let selection = Selection::of(database, selection_text(call, first..call.words.len() - 1));
    let mut statement = selection.prepare(database)?;
    let produce = |sink: &mut dyn RowSink| statement.stream(sink).map(drop);
    let exported = if file.bytes() == b"-" {
        export(guard, kind, &mut context.out().verbatim(), produce)?
    } else {
        let replacement = Replacement::begin(guard, &path)?;
        let exported = export(guard, kind, &mut replacement.file(), produce)?;
        replacement.commit()?;
        if call.is_typed() {
            context.print(format!(
                "Exported {} to {file}",
                counted(exported.rows, "row")
            ))?;
        }
        exported
    };
    exported
        .notes
        .iter()
        .for_each(|note| context.warn(format!("{file}: {note}")));
    Ok(Flow::Continue)
}
