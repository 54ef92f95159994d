//! `.import --auto`: works out how a file was saved, and loads all of it or nothing.
//!
//! The first rows give a plan, and loading starts at once. If a later row does not fit, the load is
//! rolled back, and starts again with a plan made from the whole file.

use std::io;

use super::bulk::Inserter;
use super::rejects::Rejects;
use crate::engine::{Database, Transaction};
use crate::error::{Failed, FailureKind};
use crate::files::Replacement;
use crate::formats::content::Content;
use crate::formats::infer::{Converter, DataFile, Extent, ImportPlan, PlannedColumn};
use crate::formats::{AutoOptions, Input};
use crate::rows::{Column, RowBuffer, read_ahead};
use crate::schema::Target;

/// How many rows a dry run shows.
const PREVIEW_ROWS: usize = 10;

/// What an import did, or in a dry run would do.
#[derive(Debug, Default)]
pub(crate) struct Imported {
    pub rows: u64,
    /// The statement that makes the table, unless it was there already.
    pub create_statement: Option<Vec<u8>>,
    pub columns: Vec<Column>,
    /// The first rows, in a dry run.
    pub preview: RowBuffer,
    /// One line for each guess that changed the data, each ambiguity and each rejected row.
    pub notes: Vec<String>,
}

/// Bad rows go to `rejects`; without it, the first one fails the import.
pub(crate) fn import_auto(
    database: &Database,
    input: Input,
    target: &Target,
    options: &AutoOptions,
    rejects: Option<Replacement>,
) -> Result<Imported, Failed> {
    let mut content = Content::unpack(database.guard(), input)?;
    let data = DataFile::open(&mut content, options)?;
    let existing = target
        .exists(database)
        .then(|| target.columns(database))
        .transpose()?;
    // Rows that were rejected or previewed cannot be taken back for a second attempt.
    let first_extent = if rejects.is_some() || options.dry_run || options.inserts_once {
        Extent::Whole
    } else {
        Extent::FirstRows
    };
    let mut file = rejects.as_ref().map(Replacement::file);
    for extent in [first_extent, Extent::Whole] {
        let plan = ImportPlan::make(&data, extent, existing.as_deref())?;
        let mut imported = Imported {
            create_statement: existing.is_none().then(|| plan.create_statement(target)),
            columns: plan.columns.iter().map(PlannedColumn::column).collect(),
            ..Imported::default()
        };
        if options.dry_run {
            let mut nowhere = file.map(|_| io::sink());
            let rejects = Rejects::new(&data, nowhere.as_mut());
            convert_all(&data, &plan, None, rejects, &mut imported)?;
            return Ok(imported);
        }
        let transaction = Transaction::begin(database)?;
        if let Some(create) = &imported.create_statement {
            database.execute(create)?;
        }
        let names: Vec<_> = plan.columns.iter().map(|one| one.name.clone()).collect();
        let inserter = Inserter::new(database, target, names.len(), Some(&names))?;
        let (into, bad) = (Some(inserter), Rejects::new(&data, file.as_mut()));
        if convert_all(&data, &plan, into, bad, &mut imported)? {
            rejects.map_or(Ok(()), Replacement::commit)?;
            transaction.commit()?;
            return Ok(imported);
        }
    }
    Err(data.notes.refusal("it changed while it was read"))
}

/// Converts every row, and inserts or previews it. Returns `false` if a new plan is needed.
fn convert_all(
    data: &DataFile,
    plan: &ImportPlan,
    mut into: Option<Inserter>,
    mut rejects: Rejects,
    imported: &mut Imported,
) -> Result<bool, Failed> {
    let mut offered = 0;
    let take = |rows: &RowBuffer| {
        offered += rows.len() as u64;
        let mut start = 0;
        for remark in rows.remarks.iter().map(Some).chain([None]) {
            let good = start..remark.map_or(rows.len(), |remark| remark.row);
            start = good.end + 1;
            match &mut into {
                Some(inserter) => {
                    let database = inserter.statement().database();
                    inserter.insert(rows, good, &mut |index, failed| {
                        rejects.add_refused(database, rows, &rows.rows[index], failed)
                    })?
                }
                None => preview(rows, good, &mut imported.preview),
            }
            if let Some(remark) = remark {
                let cause = Failed::new(FailureKind::Input, &*remark.text);
                rejects.add(rows, &rows.rows[remark.row], cause)?;
            }
        }
        Ok(())
    };
    let mut converter = Converter::new(data, plan);
    read_ahead(&mut converter, take)?;
    let Some(notes) = converter.finish() else {
        return Ok(false);
    };
    imported.rows = offered - rejects.count;
    imported.notes = [notes.lines, rejects.finish()?].concat();
    Ok(true)
}

fn preview(rows: &RowBuffer, range: std::ops::Range<usize>, shown: &mut RowBuffer) {
    for row in rows.rows[range].iter().take(PREVIEW_ROWS - shown.len()) {
        shown.push(rows.values_of(row));
    }
}
