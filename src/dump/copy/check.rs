//! Whether a database is sound enough to take the place of another.

use std::fmt;

use crate::dump::salvage::{ends_within_a_page, is_malformed};
use crate::engine::{Database, ProgressObserver};
use crate::error::{Failed, FailureKind};
use crate::sql::{quote_name, quote_text, sql};

/// It is shown as the rest of a sentence about the database.
pub(super) enum Flaw {
    Empty,
    CutShort,
    Damaged(String),
}

impl fmt::Display for Flaw {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Empty => f.write_str("holds no database"),
            Self::CutShort => f.write_str("was cut short"),
            Self::Damaged(damage) => write!(f, "is damaged: {damage}"),
        }
    }
}

pub(super) fn flaw(database: &Database, schema: &[u8]) -> Result<Option<Flaw>, Failed> {
    let find = || match database.pragma(schema, "page_count")? {
        // Even the backup of an empty database has a page.
        0 => Ok(Some(Flaw::Empty)),
        _ if ends_within_a_page(database, schema)? => Ok(Some(Flaw::CutShort)),
        _ => Ok(first_damage(database, schema)?.map(Flaw::Damaged)),
    };
    find().or_else(|failed| match is_malformed(&failed) {
        true => Ok(Some(Flaw::Damaged(failed.to_string()))),
        false => Err(failed),
    })
}

fn first_damage(database: &Database, schema: &[u8]) -> Result<Option<String>, Failed> {
    let report = |sql| database.rows(sql, &[], |row| row.value(0).lossy().into_owned());
    let check = || report(sql!("PRAGMA ", quote_name(schema), ".quick_check(1)"));
    // A row that breaks a CHECK constraint is no damage.
    let ignored = database.pragma(schema, "ignore_check_constraints")?;
    database.execute("PRAGMA ignore_check_constraints=ON")?;
    let reports = promptly_cancellable(database, check);
    database.execute(format!("PRAGMA ignore_check_constraints={ignored}"))?;
    let reports = match reports {
        // Its schema needs a function or collation that only its own application has.
        Err(failed) if matches!(failed.kind(), FailureKind::Sql | FailureKind::Runtime) => {
            let pages = sql!("SELECT 'page ' || pageno FROM dbstat(", quote_text(schema));
            report(sql!(pages, ") WHERE pagetype = 'corrupted' LIMIT 1"))?
        }
        reports => reports?,
    };
    // A full-text index that lags behind its content table is checked last, and is no damage.
    let is_damage = |report: &&String| *report != "ok" && !report.contains("inverted index");
    let damage = reports.first().filter(is_damage);
    Ok(damage.and_then(|report| Some(report.lines().last()?.to_owned())))
}

/// The check counts a whole page as one instruction, so the cancel flag needs a closer watch.
fn promptly_cancellable<T>(database: &Database, check: impl FnOnce() -> T) -> T {
    // The user's own `.progress` must stay in place.
    if database.is_observed() {
        return check();
    }
    database.observe_progress(Some(ProgressObserver {
        instructions: 50,
        call: Box::new(|| false),
    }));
    let outcome = check();
    database.observe_progress(None);
    outcome
}
