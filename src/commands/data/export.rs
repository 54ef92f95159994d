//! `.export`

use super::selection::Selection;
use super::selection_text;
use crate::commands::{Call, Flow};
use crate::context::Context;
use crate::engine::Transaction;
use crate::error::Failed;
use crate::files::Replacement;
use crate::formats::{ExportOptions, FileKind, export};
use crate::rows::RowSink;
use crate::text::counted;

pub(super) fn run(context: &mut Context, call: &mut Call<'_>) -> Result<Flow, Failed> {
    let (mut chosen, mut options, mut first) = (None, ExportOptions::default(), 1);
    while let Some(option) = call.next_word().and_then(|word| word.option()) {
        first += 1 + usize::from(matches!(option, "format" | "colsep"));
        match option {
            "bom" => options.has_bom = true,
            "no-header" => options.omits_header = true,
            "raw" => options.is_raw = true,
            "colsep" => match call.value()?.bytes() {
                b"\\t" => options.separator = Some(b'\t'),
                &[separator] => options.separator = Some(separator),
                _ => return Err(call.fault("expected one ASCII character")),
            },
            "format" => {
                let kind = FileKind::named(call.value()?.text());
                chosen = Some(kind.ok_or_else(|| {
                    call.fault("expected csv, tsv, json, jsonl, md, html, xlsx or parquet")
                })?);
            }
            _ => return Err(call.fault("unknown option")),
        }
    }
    let [_, .., file] = &call.words[first..] else {
        return Err(call.usage());
    };
    let path = file.path();
    let kind = chosen.map_or_else(|| FileKind::of(&path), Ok)?;
    let (database, guard) = (context.database()?, context.guard());
    let words = first..call.words.len() - 1;
    let whole = Selection::of(database, selection_text(call, words.clone()));
    let mut selections = vec![whole];
    let opens_with_table =
        || Selection::of(database, call.words[first].bytes()).is_a_table_in(database);
    if words.len() > 1 && !selections[0].is_a_table_in(database) && opens_with_table() {
        let tables = call.words[words].iter();
        options.sheets = tables.clone().map(|word| word.text().to_owned()).collect();
        selections = tables
            .map(|word| Selection::of(database, word.bytes()))
            .collect();
    }
    // It keeps the tables in step with one another, and is rolled back having written nothing.
    let _snapshot = (selections.len() > 1 && !database.in_transaction())
        .then(|| Transaction::begin(database))
        .transpose()?;
    let statements = selections
        .iter()
        .map(|selection| selection.prepare(database));
    let mut statements = statements.collect::<Result<Vec<_>, _>>()?;
    let produce = |sink: &mut dyn RowSink| {
        statements
            .iter_mut()
            .try_for_each(|statement| statement.stream(sink).map(drop))
    };
    let exported = if file.bytes() == b"-" {
        export(
            guard,
            kind,
            &options,
            &mut context.out().verbatim(),
            produce,
        )?
    } else {
        let replacement = Replacement::begin(guard, &path)?;
        let exported = export(guard, kind, &options, &mut replacement.file(), produce)?;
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
