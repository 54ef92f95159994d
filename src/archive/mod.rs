//! SQL archives and zip files, both worked on as a table of `name, mode, mtime, sz, data`.

mod destination;
mod extract;
mod selection;
mod snapshot;
mod store;

use std::io::Write;
use std::sync::Arc;

use crate::engine::extend::{Container, append_vfs};
use crate::engine::{Access, Database, Open, Statement, file_of};
use crate::error::{Failed, FailureKind};
use crate::extensions::{self, ZIP_TABLE};
use crate::files::{self, tree};
use crate::guard::{Effects, Guard, Subject};
use crate::sql::sql;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Operation {
    Create,
    /// Adds the files that are new or changed.
    Update,
    Insert,
    Remove,
    List,
    Extract,
}

impl Operation {
    fn stores(self) -> bool {
        matches!(self, Self::Create | Self::Update | Self::Insert)
    }

    fn writes(self) -> bool {
        self.stores() || self == Self::Remove
    }
}

#[derive(Default)]
pub(crate) struct Options<'a> {
    /// Files to store, or members to choose.
    pub names: Vec<&'a [u8]>,
    pub glob: bool,
    /// Where files are read from or extracted to.
    pub folder: Option<&'a [u8]>,
    pub verbose: bool,
    /// Print the SQL, and change nothing.
    pub dry_run: bool,
    /// In a dry run, also print each file that would be written.
    pub debug: bool,
    /// The shell's connections, whose files are stored as consistent copies.
    pub open_databases: Vec<&'a Database>,
}

/// An archive other than the open database.
#[derive(Clone, Copy)]
pub(crate) struct ArchiveFile<'a> {
    pub name: &'a [u8],
    pub appended: bool,
}

struct Job<'a> {
    database: &'a Database,
    is_zip: bool,
    options: &'a Options<'a>,
    out: &'a mut dyn Write,
}

/// Works on the archive in the open database.
pub(crate) fn run(
    database: &Database,
    operation: Operation,
    options: &Options,
    out: &mut dyn Write,
) -> Result<(), Failed> {
    if operation.writes() && !options.dry_run {
        let subject = Subject::Action("change the archive");
        database.guard().permit(Effects::WRITES_DATABASE, subject)?;
    }
    perform(database, operation, options, out)
}

/// Works on an archive file. A new one is removed again if the operation fails.
pub(crate) fn run_on_file(
    guard: &Arc<Guard>,
    file: ArchiveFile,
    operation: Operation,
    options: &Options,
    out: &mut dyn Write,
) -> Result<(), Failed> {
    let path = file_of(file.name);
    let length = |path: &_| Some(files::metadata(guard, path).ok()?.len());
    let size = path.as_deref().and_then(length);
    // A dangling link has no size, but it existed before and must not be removed.
    let new_file = path.filter(|path| operation.stores() && tree::status(guard, path).is_err());
    let database = open(guard, file, size, operation, options.dry_run)?;
    if options.dry_run && !extensions::shows_zip(&database).unwrap_or(false) {
        let vfs = file.appended.then(|| format!(" using '{}'", append_vfs()));
        let vfs = vfs.unwrap_or_default();
        out.write_all(&sql!("-- open database '", file.name, "'", vfs, "\n"))?;
    }
    let outcome = perform(&database, operation, options, out);
    drop(database);
    if let (Err(_), Some(path)) = (&outcome, &new_file) {
        // The failure to report is the first one, and there may be no file at all.
        let _ = files::remove(guard, path);
    }
    outcome
}

/// `size` is that of the file, if there is one.
fn open(
    guard: &Arc<Guard>,
    file: ArchiveFile,
    size: Option<u64>,
    operation: Operation,
    dry_run: bool,
) -> Result<Database, Failed> {
    let container = match size {
        _ if file.appended => Some(Container::Appended),
        None | Some(0) if file.name.to_ascii_lowercase().ends_with(b".zip") => Some(Container::Zip),
        _ => None,
    };
    let open = match operation {
        _ if !operation.writes() => Open::named(file.name, Access::ReadOnly),
        Operation::Remove => Open::named(file.name, Access::Existing),
        _ if dry_run && size.is_none() && container != Some(Container::Zip) => Open::in_memory(),
        _ => Open::named(file.name, Access::Create),
    };
    let (connect, out) = (Database::open_internal, std::io::sink());
    let cause = " (unable to open database file)";
    extensions::open(guard, open, container, connect, out)
        .map_err(|failed| failed.reworded_bare(sql!("cannot open file: ", file.name, cause)))
}

fn perform(
    database: &Database,
    operation: Operation,
    options: &Options,
    out: &mut dyn Write,
) -> Result<(), Failed> {
    let is_zip = extensions::shows_zip(database).unwrap_or(false);
    if !is_zip && !operation.stores() && !database.has_table(c"main", c"sqlar") {
        let message = "database does not contain an 'sqlar' table";
        return Err(Failed::new(FailureKind::Input, message).bare());
    }
    let mut job = Job {
        database,
        is_zip,
        options,
        out,
    };
    match operation {
        Operation::List => job.list(),
        Operation::Extract => job.extract(),
        Operation::Remove => job.remove(),
        Operation::Create | Operation::Update | Operation::Insert => job.store(operation),
    }
}

impl Job<'_> {
    fn guard(&self) -> &Arc<Guard> {
        self.database.guard()
    }

    fn table(&self) -> &'static str {
        if self.is_zip { ZIP_TABLE } else { "sqlar" }
    }

    fn select(&self, columns: impl AsRef<[u8]>, condition: &[u8]) -> Vec<u8> {
        let table = self.table();
        sql!("SELECT ", columns, " FROM ", table, " WHERE ", condition)
    }

    fn print(&mut self, line: impl AsRef<[u8]>) -> Result<(), Failed> {
        Ok(self.out.write_all(&sql!(line, "\n"))?)
    }

    fn each_row(
        &mut self,
        query: &[u8],
        mut visit: impl FnMut(&mut Self, &Statement) -> Result<(), Failed>,
    ) -> Result<(), Failed> {
        let as_sql_error = |failed: Failed| {
            let message = sql!("SQL error: ", failed.message_bytes());
            failed.reworded_bare(message)
        };
        let mut statement = self.database.prepare(query).map_err(as_sql_error)?;
        while statement.step().map_err(as_sql_error)? {
            self.guard().check()?;
            visit(self, &statement)?;
        }
        Ok(())
    }

    fn list(&mut self) -> Result<(), Failed> {
        let columns = if self.options.verbose {
            "lsmode(mode), sz, datetime(mtime, 'unixepoch'), name"
        } else {
            "name"
        };
        let members = self.chosen_members()?;
        let query = self.select(columns, &members);
        if self.options.dry_run {
            return self.print(query);
        }
        self.each_row(&query, |job, row| {
            job.guard().count_rows(1)?;
            let text = |column| row.value(column).bytes();
            if !job.options.verbose {
                return job.print(text(0));
            }
            let size = format!(" {:10}  ", row.value(1).integer().unwrap_or(0));
            job.print(sql!(text(0), size, text(2), "  ", text(3)))
        })
    }
}
