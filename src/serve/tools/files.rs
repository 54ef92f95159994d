//! The `import` and `export` tools.
//!
//! Each is handed the permission for files while it opens its one file, and gives it back before
//! any SQL runs, so that no function, trigger or virtual table ever has it.

use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Operation;
use super::confirm::Loss;
use super::counter::RowCounter;
use super::import_options::ImportOptions;
use super::params::Params;
use super::statements::read;
use super::transaction::Transaction;
use crate::engine::Database;
use crate::error::Failed;
use crate::files::Replacement;
use crate::formats::{AutoOptions, FileKind, Input, export, table_name_for};
use crate::guard::Effects;
use crate::load::import_auto;
use crate::schema::{Schema, Target};
use crate::serve::ctx::Ctx;
use crate::serve::pool::Purpose;
use crate::serve::problem::{Kind, Problem, Stop};
use crate::serve::space::{DATA_EXTENSIONS, has_extension};
use crate::serve::values::shorten;
use crate::sql::{quote_name, sql};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Import {
    /// The file's path inside the root, such as "data/sales.csv".
    #[serde(alias = "path")]
    file: String,
    /// The table to load into, without quotes. By default it is named after the file.
    table: Option<String>,
    /// Overrides for what is guessed about the file. Where a note or an error names an option such
    /// as --ignore-extra, it is `ignore_extra` here.
    options: Option<ImportOptions>,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct Imported {
    table: String,
    /// Whether the table is new.
    created: bool,
    rows: u64,
    /// Existing rows that were replaced, or that triggers and cascades updated or deleted.
    updated_or_deleted: u64,
    /// The guesses that were made about the data.
    notes: Vec<String>,
}

impl Operation for Import {
    type Output = Imported;

    fn run(self, ctx: &Ctx) -> Result<Imported, Stop> {
        let path = Path::new(&self.file);
        if !data_file(ctx, path)?.exists() {
            let message = format!("there is no file \"{}\" in the root", self.file);
            return Err(Problem::new(Kind::NotFound, message).into());
        }
        let table = self.table.unwrap_or_else(|| table_name_for(path));
        let target = Target {
            schema: Some("main".into()),
            table: table.clone().into(),
        };
        let mut options = self.options.unwrap_or_default().resolve()?;
        let load = |database: &Database, options: &AutoOptions| {
            let input = {
                let _permission = database.guard().grant(Effects::READS_FILES);
                Input::file(database.guard(), path)?
            };
            if refers_to_itself(database, &table)? {
                database.execute("PRAGMA defer_foreign_keys = ON")?;
            }
            Ok::<_, Problem>(import_auto(database, input, &target, options, None)?)
        };
        if ctx.space().project.is_new() {
            let dry = AutoOptions {
                dry_run: true,
                ..options.clone()
            };
            ctx.with_database(Purpose::Rehearse, |database| load(database, &dry))?;
        }
        let (done, loss) = ctx.with_context(Purpose::Write, |context| {
            context.label_change(format!("import {} into {table}", self.file).as_bytes());
            let database = context.database()?;
            let transaction = Transaction::begin(database)?;
            // The tally would also count the rows of an attempt that was rolled back.
            options.inserts_once = target.exists(database);
            let mut tally = RowCounter::begin(database)?;
            let done = load(database, &options)?;
            transaction.check_foreign_keys()?;
            let loss = Loss {
                updated_or_deleted: tally.take(&[])?,
                ..Loss::default()
            };
            loss.confirm(ctx, format!("Import {} into {table}.", self.file))?;
            transaction.commit(ctx, done.rows)?;
            Ok::<_, Stop>((done, loss))
        })?;
        Ok(Imported {
            table,
            created: done.create_statement.is_some(),
            rows: done.rows,
            updated_or_deleted: loss.updated_or_deleted,
            notes: shorten(done.notes, ctx.settings().result_bytes() / 2),
        })
    }
}

/// In such a table a row may come before the row that it refers to.
fn refers_to_itself(database: &Database, table: &str) -> Result<bool, Problem> {
    let is_it = |name: &[u8]| name.eq_ignore_ascii_case(table.as_bytes());
    let keys = Schema::main(database)?.foreign_keys(is_it)?;
    Ok(keys
        .iter()
        .any(|key| is_it(&key.child) && is_it(&key.parent)))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Export {
    /// The file's path inside the root. Its ending chooses the format: .csv, .tsv, .json, .jsonl,
    /// .md, .html, .xlsx or .parquet, then .gz or .zst to compress.
    #[serde(alias = "path")]
    file: String,
    /// One statement that reads. Give this or `table`.
    sql: Option<String>,
    #[serde(default)]
    params: Params,
    /// A table or view to write whole, without quotes.
    table: Option<String>,
    /// Replace the file if it exists.
    #[serde(default)]
    overwrite: bool,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct Exported {
    file: String,
    rows: u64,
    /// What the format could not keep as it was.
    notes: Vec<String>,
}

impl Operation for Export {
    type Output = Exported;

    fn run(self, ctx: &Ctx) -> Result<Exported, Stop> {
        let (path, sql) = (Path::new(&self.file), self.query()?);
        let kind = FileKind::of(path)?;
        let replaced = data_file(ctx, path)?.metadata().ok().map(|file| file.len());
        if replaced.is_some() && !self.overwrite {
            let problem = Problem::new(Kind::Refused, format!("\"{}\" exists", self.file));
            return Err(problem
                .suggest("Choose another name, or pass `overwrite`.")
                .into());
        }
        let done = ctx.with_context(Purpose::Read, |context| {
            let guard = context.guard();
            let (replacement, done) = read(context, &sql, &self.params, |statement| {
                let replacement = {
                    let _permission = guard.grant(Effects::WRITES_FILES);
                    Replacement::begin(guard, path)?
                };
                let done = export(guard, kind, &mut replacement.file(), |sink| {
                    statement.stream(sink).map(drop)
                })?;
                Ok((replacement, done))
            })?;
            // A smaller file in place of a larger one is how a tenant frees an export's space.
            if replacement.file().metadata().map_err(Failed::from)?.len() >= replaced.unwrap_or(0) {
                ctx.space().check_room_to_keep()?;
            }
            ctx.commit(done.rows, || replacement.commit())?;
            Ok::<_, Problem>(done)
        })?;
        Ok(Exported {
            file: self.file,
            rows: done.rows,
            notes: shorten(done.notes, ctx.settings().result_bytes() / 2),
        })
    }
}

impl Export {
    fn query(&self) -> Result<String, Problem> {
        match (&self.sql, &self.table) {
            (Some(sql), None) => Ok(sql.clone()),
            (None, Some(table)) => {
                Ok(String::from_utf8_lossy(&sql!("SELECT * FROM ", quote_name(table))).into())
            }
            _ => Err(Problem::invalid("give either `sql` or `table`")),
        }
    }
}

/// The real path of `file`, if it is inside the root and cannot be a database or its journal.
fn data_file(ctx: &Ctx, file: &Path) -> Result<PathBuf, Problem> {
    let root = ctx.space().root.as_ref();
    let root = root.ok_or_else(|| Problem::new(Kind::Refused, "there is no root"))?;
    let real = root.confine(file)?;
    let why = if !has_extension(&real, &DATA_EXTENSIONS) {
        format!(
            "a data file's name ends in one of .{}",
            DATA_EXTENSIONS.join(" .")
        )
    } else if Some(&real) == ctx.space().project.path.as_ref() {
        "it is the database".into()
    } else if real.exists() && !real.is_file() {
        "it is not a regular file".into()
    } else {
        return Ok(real);
    };
    Err(Problem::new(
        Kind::Refused,
        format!("cannot use \"{}\": {why}", file.display()),
    ))
}
