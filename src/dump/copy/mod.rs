//! Whole databases from one file to another: backup, restore and clone.

mod clone;
mod target;

use std::sync::Arc;

pub(crate) use clone::clone;
pub(crate) use target::Target;

use crate::dump::is_malformed;
use crate::engine::{Access, Database, Open, ProgressObserver, file_of};
use crate::error::{Failed, FailureKind};
use crate::guard::Guard;
use crate::sql::sql;

pub(crate) fn cannot_open(name: &[u8], cause: Failed) -> Failed {
    match cause.kind() {
        FailureKind::Corrupt => cause,
        _ => cause.reworded(sql!("cannot open \"", name, "\"")),
    }
}

/// Opens a database that exists, only to read it.
pub(crate) fn open_source(guard: &Arc<Guard>, name: &[u8]) -> Result<Database, Failed> {
    // Without write access the engine can neither undo a hot journal nor clear away a WAL.
    let in_use = file_of(name).is_some_and(|file| guard.confine_for_writing(&file).is_err());
    let access = if in_use || guard.is_readonly() {
        Access::ReadOnly
    } else {
        Access::Existing
    };
    let source = Database::open_aside(guard, Open::named(name, access));
    source.map_err(|cause| cannot_open(name, cause))
}

pub(crate) fn backup(
    database: &Database,
    schema: &[u8],
    target: &Target<'_>,
) -> Result<(), Failed> {
    target.fill(|copy| copy.copy_pages(b"main", database, schema))
}

/// Replaces `schema` with `source`, which was opened as `name`, if that is sound.
pub(crate) fn restore(
    database: &Database,
    schema: &[u8],
    source: &Database,
    name: &str,
) -> Result<(), Failed> {
    source.set_busy_timeout(database.busy_timeout().max(LEAST_WAIT_MILLIS));
    let refusal = |reason: &str| {
        let message = format!("cannot restore from \"{name}\": {reason}");
        Failed::new(FailureKind::Corrupt, message)
    };
    let restored = source
        .snapshot(b"main")
        .and_then(|_snapshot| match flaw(source)? {
            Some(flaw) => Err(refusal(&flaw)),
            None => database.copy_pages(schema, source, b"main"),
        });
    restored.map_err(|failed| match failed.kind() {
        FailureKind::Busy => failed.reworded("source database is busy"),
        _ if is_malformed(&failed) => refusal(failed.message()),
        _ => failed,
    })
}

/// sqlite3 waits this long for the source, whatever the timeout.
const LEAST_WAIT_MILLIS: i32 = 300;

/// Why `source` must not take the place of another database.
fn flaw(source: &Database) -> Result<Option<String>, Failed> {
    let setting = |name| {
        Ok::<_, Failed>(
            source
                .integer(format!("PRAGMA {name}"))?
                .unwrap_or(0)
                .unsigned_abs(),
        )
    };
    let (pages, page_size) = (setting("page_count")?, setting("page_size")?.max(1));
    // Even the backup of an empty database has a page.
    if pages == 0 {
        return Ok(Some("it holds no database".into()));
    }
    // The engine fills up a last page with zeros, and then no check can tell.
    let size = source
        .file("main")
        .and_then(|file| file.metadata().ok())
        .map(|file| file.len());
    if size.is_some_and(|size| size < pages * page_size && !size.is_multiple_of(page_size)) {
        return Ok(Some("it was cut short".into()));
    }
    Ok(first_damage(source)?.map(|damage| format!("it is damaged: {damage}")))
}

fn first_damage(source: &Database) -> Result<Option<String>, Failed> {
    let report = |sql| source.rows(sql, &[], |row| row.value(0).lossy().into_owned());
    // The check counts a whole page as one instruction, so the cancel flag needs a closer watch.
    source.observe_progress(Some(ProgressObserver {
        instructions: 50,
        call: Box::new(|| false),
    }));
    source.execute("PRAGMA ignore_check_constraints=ON")?;
    let reports = match report("PRAGMA quick_check(1)") {
        // Its schema needs a function or collation that only its own application has.
        Err(failed) if matches!(failed.kind(), FailureKind::Sql | FailureKind::Runtime) => {
            report("SELECT 'page ' || pageno FROM dbstat WHERE pagetype = 'corrupted' LIMIT 1")?
        }
        reports => reports?,
    };
    // A full-text index that lags behind its content table is checked last, and is no damage.
    let is_damage = |report: &&String| *report != "ok" && !report.contains("inverted index");
    let damage = reports.first().filter(is_damage);
    Ok(damage
        .and_then(|report| report.lines().last())
        .map(str::to_owned))
}
