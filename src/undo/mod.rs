//! Recording writes as changesets, so that they can be taken back.
//!
//! The engine records and encodes the changes. They are applied here, since its own
//! `sqlite3changeset_apply` reaches only `main` and passes silently over a table that has changed.

mod journal;
mod record;
mod revert;
mod table;
#[cfg(test)]
mod tests;

pub(crate) use journal::{Entry, Journal};
pub(crate) use record::{Recorded, Recording};

use crate::error::{Failed, FailureKind};

/// The most memory that one write's record may take, and that all records take together.
pub(crate) const MOST_BYTES: usize = 64 << 20;

/// Why a write cannot be undone, worded to follow a colon.
fn refusal(reason: impl Into<Vec<u8>>) -> Failed {
    Failed::new(FailureKind::Runtime, reason)
}
