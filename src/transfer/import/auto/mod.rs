//! `.import --auto`: works out how a file was saved, and loads all of it or nothing.
//!
//! The first rows give a plan, and loading starts at once. A later row that the plan did not foresee
//! rolls the load back; the whole file is then surveyed, and loaded by a plan that fits every row.

mod body;
mod cells;
mod choose;
mod content;
mod convert;
mod date;
mod encoding;
mod formats;
mod header;
mod labels;
mod layout;
mod matching;
mod notes;
mod options;
mod plan;
mod profile;
mod rejects;
mod rule;
mod sample;
mod sieve;
mod survey;

use std::io::{self, Read, Write};
use std::path::Path;

pub(crate) use options::{AutoOptions, Choice, ColumnType, Dates, FileFormat, Quoting};

use super::input::Input;
use crate::engine::Transaction;
use crate::engine::load::{Inserter, Rows, Target, relay};
use crate::engine::{Column, Database};
use crate::error::{Failed, FailureKind};
use crate::files::{self, Replacement};
use crate::guard::Guard;
use content::Content;
use formats::Source;
use layout::Layout;
use notes::Notes;
use plan::{Plan, PlannedColumn};
use rejects::Rejects;
use survey::Extent;

/// How many rows a dry run shows.
const PREVIEW_ROWS: usize = 10;

/// What an import did, or in a dry run would do.
#[derive(Debug, Default)]
pub(crate) struct Imported {
    pub(crate) rows: u64,
    /// The statement that makes the table, unless it was there already.
    pub(crate) create_statement: Option<Vec<u8>>,
    pub(crate) columns: Vec<Column>,
    /// The first rows, in a dry run.
    pub(crate) preview: Rows,
    /// One line for each guess that changed the data, each ambiguity and each rejected row.
    pub(crate) notes: Vec<String>,
}

/// A file that is open and understood, down to where its table starts.
struct Job<'a> {
    content: &'a Content,
    format: FileFormat,
    source: Box<dyn Source + 'a>,
    layout: Layout,
    options: &'a AutoOptions,
    notes: Notes,
}

/// The table that a file is loaded into when none is named: `sales` for `data/sales.csv.gz`.
pub(crate) fn table_name_for(path: &Path) -> String {
    formats::stem_and_format(path).0
}

/// Whether `path` names a data file to query, and not a database.
pub(crate) fn is_data_file(guard: &Guard, path: &Path) -> bool {
    let mut head = Vec::new();
    let is_pipe =
        || files::metadata(guard, path).is_ok_and(|file| !file.is_file() && !file.is_dir());
    let mut has_other_content = || {
        let read = files::open(guard, path).map(|file| file.take(16).read_to_end(&mut head));
        matches!(read, Ok(Ok(_))) && head != files::DATABASE_HEADER
    };
    formats::stem_and_format(path).1.is_some() && (is_pipe() || has_other_content())
}

/// Bad rows go to `rejects`; without it, the first one fails the import.
pub(crate) fn import_auto(
    database: &Database,
    input: Input,
    target: &Target,
    options: &AutoOptions,
    rejects: Option<Replacement>,
) -> Result<Imported, Failed> {
    let mut notes = Notes::about(&input.name);
    let content = Content::unpack(database.guard(), input)?;
    let (content, format) = formats::identify(content, options, &mut notes)?;
    let job = Job::open(&content, format, options, notes)?;
    let existing = target
        .exists(database)
        .then(|| target.columns(database))
        .transpose()?;
    // Rows that were set aside, or shown, cannot be taken back for a second attempt.
    let first_extent = if rejects.is_some() || options.dry_run {
        Extent::Whole
    } else {
        Extent::Glance
    };
    let mut file = rejects.as_ref().map(Replacement::file);
    for extent in [first_extent, Extent::Whole] {
        let plan = Plan::make(&job, extent, existing.as_deref())?;
        let mut imported = Imported {
            create_statement: existing.is_none().then(|| plan.create_statement(target)),
            columns: plan.columns.iter().map(PlannedColumn::column).collect(),
            ..Imported::default()
        };
        if options.dry_run {
            job.pass(
                &plan,
                None,
                file.is_some().then_some(&mut io::sink()),
                &mut imported,
            )?;
            return Ok(imported);
        }
        let transaction = Transaction::begin(database)?;
        if let Some(create) = &imported.create_statement {
            database.execute(create)?;
        }
        let names: Vec<_> = plan.columns.iter().map(|one| one.name.clone()).collect();
        let inserter = Inserter::new(database, target, names.len(), Some(&names))?;
        let file = file.as_mut().map(|file| file as &mut dyn Write);
        if job.pass(&plan, Some((database, inserter)), file, &mut imported)? {
            rejects.map_or(Ok(()), Replacement::commit)?;
            transaction.commit()?;
            return Ok(imported);
        }
    }
    Err(job.notes.refusal("it changed while it was read"))
}

impl<'a> Job<'a> {
    fn open(
        content: &'a Content,
        format: FileFormat,
        options: &'a AutoOptions,
        mut notes: Notes,
    ) -> Result<Self, Failed> {
        let source = formats::open(content, format, options, &mut notes)?;
        let layout = if format.is_grid() {
            layout::find(&*source, options, &mut notes)?
        } else {
            Layout::default()
        };
        Ok(Job {
            content,
            format,
            source,
            layout,
            options,
            notes,
        })
    }

    /// The names that the file gives its fields; none if it has no header.
    fn names(&self) -> Vec<String> {
        if self.format.is_grid() {
            self.layout.names.clone()
        } else {
            self.source.names()
        }
    }

    /// Converts every row, and inserts or previews it. Returns whether the plan held.
    fn pass(
        &self,
        plan: &Plan,
        mut into: Option<(&Database, Inserter)>,
        rejects: Option<&mut dyn Write>,
        imported: &mut Imported,
    ) -> Result<bool, Failed> {
        let mut rejects = Rejects::new(self, rejects.map(|file| file as &mut dyn Write));
        let mut offered = 0;
        let take = |rows: &Rows| {
            offered += rows.rows.len() as u64;
            let mut start = 0;
            for remark in rows.remarks.iter().map(Some).chain([None]) {
                let good = start..remark.map_or(rows.rows.len(), |remark| remark.row);
                start = good.end + 1;
                match &mut into {
                    Some((database, inserter)) => {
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
        let Some(notes) = relay(|deliver| convert::convert(self, plan, deliver), take)? else {
            return Ok(false);
        };
        imported.rows = offered - rejects.count;
        imported.notes = [notes.lines, rejects.finish()?].concat();
        Ok(true)
    }
}

fn preview(rows: &Rows, range: std::ops::Range<usize>, shown: &mut Rows) {
    for row in rows.rows[range]
        .iter()
        .take(PREVIEW_ROWS - shown.rows.len())
    {
        shown.copy_cells(rows, row);
        shown.end_row(row.line, 0..0);
    }
}
