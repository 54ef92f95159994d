//! Opening a database with the extensions in place, also one that is appended or a zip file.

use std::io::Write;
use std::sync::Arc;

use super::register;
use crate::db::extend::{Container, append_vfs};
use crate::db::{Access, Database, Open, Value, file_of};
use crate::error::Failed;
use crate::guard::{Guard, resolve};
use crate::os::bytes_of;
use crate::sql::{quote_text, sql};

/// The table through which an opened zip file shows.
pub(crate) const ZIP_TABLE: &str = "zip";
const ZIP_DEFINITION: &str = "zip USING zipfile(";

/// `Database::open` or `Database::open_aside`.
type Connect = fn(&Arc<Guard>, Open<'_>) -> Result<Database, Failed>;

/// Opens `open` as `container`, or as whatever it turns out to hold. `out` is for `register`.
pub(crate) fn open(
    guard: &Arc<Guard>,
    open: Open<'_>,
    container: Option<Container>,
    connect: Connect,
    out: impl Write + Send + 'static,
) -> Result<Database, Failed> {
    // Named for every open, since a URI or an `ATTACH` may ask for it.
    let append_vfs = Some(append_vfs());
    let database = match container {
        Some(Container::Zip) => connect(
            guard,
            Open {
                name: b":memory:",
                ..Open::default()
            },
        )?,
        Some(Container::Appended) => connect(
            guard,
            Open {
                vfs: append_vfs,
                ..open
            },
        )?,
        Some(Container::Plain) | None => connect(guard, open)?,
    };
    if container.is_none()
        && let found @ (Container::Zip | Container::Appended) = database.container()
    {
        drop(database);
        return self::open(guard, open, Some(found), connect, out);
    }
    register(&database, out)?;
    if container == Some(Container::Zip) {
        show_zip(&database, open)?;
    }
    Ok(database)
}

/// Gives an empty database one table, which stands for the file.
fn show_zip(database: &Database, open: Open<'_>) -> Result<(), Failed> {
    let (guard, file) = (database.guard(), file_of(open.name).unwrap_or_default());
    let confined = guard.confine(&file)?;
    let schema = if database.is_readonly("main") {
        "temp."
    } else {
        ""
    };
    database.execute(sql!(
        "CREATE VIRTUAL TABLE ",
        schema,
        ZIP_DEFINITION,
        quote_text(bytes_of(&file)),
        ")"
    ))?;
    if guard.is_readonly() {
        guard.protect(&resolve(&confined).unwrap_or(confined));
    } else if open.access == Access::ReadOnly {
        database.execute("PRAGMA query_only=ON")?;
    }
    Ok(())
}

/// Whether `database` is one that `open` made for a zip file.
pub(crate) fn shows_zip(database: &Database) -> Result<bool, Failed> {
    let query = "SELECT 1 FROM (SELECT sql FROM sqlite_schema UNION ALL SELECT sql FROM sqlite_temp_schema) \
                 WHERE instr(sql, 'CREATE VIRTUAL TABLE ' || ?) = 1";
    Ok(database.file("main").is_none()
        && !database
            .rows(query, &[Value::text(ZIP_DEFINITION)], |_| ())?
            .is_empty())
}
