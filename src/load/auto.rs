//! `.import --auto`: works out how a file was saved, and loads all of it or nothing.
//!
//! The first rows give a plan, and loading starts at once. If a later row does not fit, the load is
//! rolled back, and starts again with a plan made from the whole file. Several files are all
//! planned before any is loaded.

use std::io;
use std::ops::Range;
use std::path::{Path, PathBuf};

use super::bulk::Inserter;
use super::rejects::Rejects;
use super::upsert::{Upserted, Upserter, key_of, key_places};
use crate::engine::{Database, Transaction};
use crate::error::{Failed, FailureKind};
use crate::files::Replacement;
use crate::formats::content::Content;
use crate::formats::infer::{Converter, DataFile, Extent, ImportPlan, PlannedColumn, unite};
use crate::formats::notes::listing;
use crate::formats::{AutoOptions, Input};
use crate::rows::{Column, RowBuffer, read_ahead};
use crate::schema::Target;
use crate::sql::{quote_name, sql};

/// How many rows a dry run shows.
const PREVIEW_ROWS: usize = 10;

/// What an import did, or in a dry run would do.
#[derive(Debug, Default)]
pub(crate) struct Imported {
    pub rows: u64,
    /// The statement that makes the table, unless it was there already.
    pub create_statement: Option<Vec<u8>>,
    pub upserted: Option<Upserted>,
    pub columns: Vec<Column>,
    /// The first rows of the first file, in a dry run.
    pub preview: RowBuffer,
    /// One line for each guess that changed the data, each ambiguity and each rejected row.
    pub notes: Vec<String>,
}

pub(crate) enum Files<'a> {
    One(Input),
    /// Their paths, and how to open one.
    Several(&'a [PathBuf], &'a dyn Fn(&Path) -> Result<Input, Failed>),
}

/// Bad rows go to `rejects`; without it, the first one fails the import.
pub(crate) fn import_auto(
    database: &Database,
    files: Files,
    target: &Target,
    options: &AutoOptions,
    rejects: Option<Replacement>,
) -> Result<Imported, Failed> {
    const CHANGED: &str = "it changed while it was read";
    let existing = || {
        target
            .exists(database)
            .then(|| target.columns(database))
            .transpose()
    };
    match files {
        Files::One(input) => {
            let (mut content, existing) = (Content::unpack(database.guard(), input)?, existing()?);
            let data = DataFile::open(&mut content, options, existing.as_deref())?;
            // Rows that were rejected, previewed or counted cannot be taken back for a second attempt.
            let is_once =
                rejects.is_some() || options.dry_run || options.inserts_once || options.upsert;
            for extent in [
                if is_once {
                    Extent::Whole
                } else {
                    Extent::FirstRows
                },
                Extent::Whole,
            ] {
                let mut plans = [ImportPlan::make(&data, extent)?];
                let mut load =
                    Load::begin(database, target, options, existing.is_some(), &mut plans)?;
                if load.file(&data, &plans[0], rejects.as_ref())? {
                    return load.commit(rejects);
                }
            }
            Err(data.notes.refusal(CHANGED))
        }
        Files::Several(paths, open) => {
            let (existing, mut plans) = (existing()?, Vec::new());
            for path in paths {
                let mut content = Content::unpack(database.guard(), open(path)?)?;
                let data = DataFile::open(&mut content, options, existing.as_deref())?;
                plans.push(ImportPlan::make(&data, Extent::Whole)?);
            }
            let mut load = Load::begin(database, target, options, existing.is_some(), &mut plans)?;
            for (path, plan) in paths.iter().zip(&plans) {
                let mut content = Content::unpack(database.guard(), open(path)?)?;
                let data = DataFile::open(&mut content, options, existing.as_deref())?;
                if !load.file(&data, plan, rejects.as_ref())? {
                    return Err(data.notes.refusal(CHANGED));
                }
            }
            load.commit(rejects)
        }
    }
}

/// One attempt at an import, which is rolled back unless it is committed.
struct Load<'a> {
    database: &'a Database,
    target: &'a Target,
    /// `None` in a dry run.
    transaction: Option<Transaction<'a>>,
    /// Empty unless rows are updated by it.
    key: Vec<Vec<u8>>,
    cleanup: Option<Vec<u8>>,
    imported: Imported,
}

enum Writer<'a> {
    Insert(Box<Inserter<'a>>),
    Upsert(Box<Upserter<'a>>),
    Preview,
}

impl<'a> Load<'a> {
    /// Makes the table, or adds the columns that it lacks.
    fn begin(
        database: &'a Database,
        target: &'a Target,
        options: &AutoOptions,
        exists: bool,
        plans: &mut [ImportPlan],
    ) -> Result<Self, Failed> {
        let added = unite(plans);
        let key = if options.upsert {
            key_of(database, target, &options.key)?
        } else {
            Vec::new()
        };
        for plan in plans.iter() {
            key_places(&key, &names_in(plan), &plan.notes)?;
        }
        let definition = |column: &Column| {
            let declared_type = column.declared_type.as_deref().unwrap_or_default();
            sql!(quote_name(&column.name), " ", declared_type)
                .trim_ascii_end()
                .to_vec()
        };
        let mut definitions: Vec<Vec<u8>> = added.iter().map(definition).collect();
        let (table, mut imported) = (target.sql_name(), Imported::default());
        let statements = if exists {
            if !added.is_empty() {
                let names = listing(
                    added
                        .iter()
                        .map(|column| String::from_utf8_lossy(&column.name)),
                );
                let verb = if options.dry_run {
                    "would add"
                } else {
                    "added"
                };
                plans[0]
                    .notes
                    .say(format_args!("{verb} {names} to the table"));
            }
            definitions
                .iter()
                .map(|column| sql!("ALTER TABLE ", table, " ADD COLUMN ", column))
                .collect()
        } else {
            let key: Vec<_> = key.iter().map(quote_name).collect();
            definitions.extend(
                (!key.is_empty()).then(|| sql!("PRIMARY KEY (", key.join(&b", "[..]), ")")),
            );
            let create = sql!(
                "CREATE TABLE ",
                table,
                " (\n  ",
                definitions.join(&b",\n  "[..]),
                "\n)"
            );
            imported.create_statement = Some(create.clone());
            vec![create]
        };
        imported.columns = plans[0].columns.iter().map(PlannedColumn::column).collect();
        let transaction = (!options.dry_run)
            .then(|| Transaction::begin(database))
            .transpose()?;
        if transaction.is_some() {
            statements
                .iter()
                .try_for_each(|statement| database.execute(statement))?;
        }
        Ok(Load {
            database,
            target,
            transaction,
            key,
            cleanup: None,
            imported,
        })
    }

    fn writer(&self, plan: &ImportPlan) -> Result<Writer<'a>, Failed> {
        let (database, target, names) = (self.database, self.target, names_in(plan));
        Ok(if self.transaction.is_none() {
            Writer::Preview
        } else if self.key.is_empty() {
            Writer::Insert(Inserter::new(database, target, names.len(), Some(&names))?.into())
        } else {
            let key = key_places(&self.key, &names, &plan.notes)?;
            let counts = self.imported.upserted.unwrap_or_default();
            Writer::Upsert(Upserter::new(database, target, &names, key, counts)?.into())
        })
    }

    /// Converts every row, and writes or previews it. Returns `false` if a new plan is needed.
    fn file(
        &mut self,
        data: &DataFile,
        plan: &ImportPlan,
        rejects: Option<&Replacement>,
    ) -> Result<bool, Failed> {
        let (mut writer, database) = (self.writer(plan)?, self.database);
        let (mut file, mut nowhere) = (rejects.map(Replacement::file), rejects.map(|_| io::sink()));
        let mut rejects = match self.transaction {
            Some(_) => Rejects::new(data, file.as_mut()),
            None => Rejects::new(data, nowhere.as_mut()),
        };
        let mut offered = 0;
        let imported = &mut self.imported;
        let is_shown = imported.rows == 0 && plan.columns.len() == imported.columns.len();
        let take = |rows: &RowBuffer| {
            offered += rows.len() as u64;
            let mut start = 0;
            for remark in rows.remarks.iter().map(Some).chain([None]) {
                let good = start..remark.map_or(rows.len(), |remark| remark.row);
                start = good.end + 1;
                let mut refused = |index: usize, failed| {
                    rejects.add_refused(database, rows, &rows.rows[index], failed)
                };
                match &mut writer {
                    Writer::Insert(inserter) => inserter.insert(rows, good, &mut refused)?,
                    Writer::Upsert(upserter) => upserter.upsert(rows, good, &mut refused)?,
                    Writer::Preview if is_shown => preview(rows, good, &mut imported.preview),
                    Writer::Preview => {}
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
        imported.rows += offered - rejects.count;
        imported
            .notes
            .extend([notes.lines, rejects.finish()?].concat());
        if let Writer::Upsert(upserter) = writer {
            imported.upserted = Some(upserter.counts);
            self.cleanup = self.cleanup.take().or(upserter.cleanup);
        }
        Ok(true)
    }

    fn commit(self, rejects: Option<Replacement>) -> Result<Imported, Failed> {
        if let Some(transaction) = self.transaction {
            self.cleanup
                .map_or(Ok(()), |cleanup| self.database.execute(cleanup))?;
            rejects.map_or(Ok(()), Replacement::commit)?;
            transaction.commit()?;
        }
        Ok(self.imported)
    }
}

fn names_in(plan: &ImportPlan) -> Vec<Vec<u8>> {
    plan.columns
        .iter()
        .map(|column| column.name.clone())
        .collect()
}

fn preview(rows: &RowBuffer, range: Range<usize>, shown: &mut RowBuffer) {
    for row in rows.rows[range].iter().take(PREVIEW_ROWS - shown.len()) {
        shown.push(rows.values_of(row));
    }
}
