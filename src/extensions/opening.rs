//! Opening a database with the extensions in place, also one that is appended or a zip file.

use std::io::Write;
use std::sync::Arc;

use super::register;
use crate::engine::extend::{Container, append_vfs};
use crate::engine::{Access, Database, Open, file_of};
use crate::error::{Failed, FailureKind};
use crate::guard::{Guard, resolve};
use crate::os::bytes_of;
use crate::schema::Schema;
use crate::sql::{quote_text, sql};

/// The table through which an opened zip file shows.
pub(crate) const ZIP_TABLE: &str = "zip";
const ZIP_DEFINITION: &str = "zip USING zipfile(";

/// `Database::open` or `Database::open_internal`.
type Connect = fn(&Arc<Guard>, Open<'_>) -> Result<Database, Failed>;

/// Opens `open` as `container`, or as whatever it turns out to hold. `out` is for `register`.
pub(crate) fn open(
    guard: &Arc<Guard>,
    open: Open<'_>,
    container: Option<Container>,
    connect: Connect,
    out: impl Write + Send + 'static,
) -> Result<Database, Failed> {
    // Registered for every open, since a URI or an `ATTACH` may ask for it.
    let mut appended = open;
    appended.vfs = Some(append_vfs());
    let connect_to = |container, access| match container {
        Container::Plain => connect(guard, open),
        Container::Appended => connect(guard, Open { access, ..appended }),
        Container::Zip => connect(guard, Open::in_memory()),
    };
    let (container, database) = match container {
        Some(container) => (container, connect_to(container, open.access)?),
        None => recognise(open.access, connect_to)?,
    };
    register(&database, out)?;
    if container == Container::Zip {
        show_zip(&database, open)?;
    }
    Ok(database)
}

fn recognise(
    access: Access,
    connect_to: impl Fn(Container, Access) -> Result<Database, Failed>,
) -> Result<(Container, Database), Failed> {
    // Without the right to create, the append VFS opens only a file that has a database appended.
    let existing = match access {
        Access::Create => Access::Existing,
        other => other,
    };
    match connect_to(Container::Plain, access) {
        Ok(database) => match database.container() {
            Container::Plain => Ok((Container::Plain, database)),
            found => {
                drop(database);
                Ok((found, connect_to(found, access)?))
            }
        },
        // Opening it as a plain database was refused, since its journal or WAL would overwrite it.
        Err(refusal) if refusal.kind() == FailureKind::Corrupt => {
            let appended = connect_to(Container::Appended, existing);
            Ok((Container::Appended, appended.map_err(|_| refusal)?))
        }
        Err(failed) => Err(failed),
    }
}

/// Gives an empty database one table, which stands for the file.
fn show_zip(database: &Database, open: Open<'_>) -> Result<(), Failed> {
    let (guard, file) = (database.guard(), file_of(open.name).unwrap_or_default());
    let confined = guard.confine(&file)?;
    let is_readonly = database.is_readonly("main");
    let schema = if is_readonly { "temp." } else { "" };
    let definition = sql!(ZIP_DEFINITION, quote_text(bytes_of(&file)), ")");
    database.execute(sql!("CREATE VIRTUAL TABLE ", schema, definition))?;
    if guard.is_readonly() {
        guard.protect(&resolve(&confined).unwrap_or(confined));
    } else if open.access == Access::ReadOnly {
        database.execute("PRAGMA query_only=ON")?;
    }
    Ok(())
}

/// Whether `database` is one that `open` made for a zip file.
pub(crate) fn shows_zip(database: &Database) -> Result<bool, Failed> {
    let found = Schema::locate(database, None, ZIP_TABLE.as_bytes())?;
    let start = sql!("CREATE VIRTUAL TABLE ", ZIP_DEFINITION);
    let is_zip = found.is_some_and(|(_, zip)| zip.sql.starts_with(&start));
    Ok(is_zip && database.file("main").is_none())
}
