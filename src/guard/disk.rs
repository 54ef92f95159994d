//! The disk budget: how much all files together may grow.

use std::path::Path;
use std::sync::atomic::{AtomicBool, AtomicI64, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use super::{Guard, Size, over_budget};
use crate::error::Failed;

/// File systems hand out whole blocks, so many tiny files cost more than their lengths.
pub(crate) const DISK_BLOCK: u64 = 4096;

/// A count of the bytes added to the disk, against a limit. Several guards may share one.
///
/// Whoever changes a file's length reports it: `claim` before it grows, `record` otherwise.
#[derive(Debug)]
pub(crate) struct DiskBudget {
    /// The option that sets the limit, for the error message.
    flag: &'static str,
    limit: AtomicU64,
    /// Negative once more has been given back than added.
    used: AtomicI64,
}

impl DiskBudget {
    pub fn new(limit: u64, flag: &'static str) -> Arc<Self> {
        Arc::new(Self {
            flag,
            limit: limit.into(),
            used: 0.into(),
        })
    }

    pub fn flag(&self) -> &str {
        self.flag
    }

    pub fn limit(&self) -> u64 {
        self.limit.load(Relaxed)
    }

    pub fn set_limit(&self, limit: u64) {
        self.limit.store(limit, Relaxed);
    }

    #[cfg(feature = "serve")]
    pub fn used(&self) -> u64 {
        self.used.load(Relaxed).try_into().unwrap_or(0)
    }

    /// Starts the count again from what is known to be on the disk.
    #[cfg(feature = "serve")]
    pub fn set_used(&self, bytes: u64) {
        self.used.store(growth(0, bytes), Relaxed);
    }

    /// Counts a file that is about to go from one length to another, unless that passes the limit.
    pub fn claim(&self, from: u64, to: u64) -> Result<(), Failed> {
        let growth = growth(from, to);
        let add = |used: i64| {
            let used = used.checked_add(growth)?;
            (growth <= 0 || used <= 0 || used as u64 <= self.limit()).then_some(used)
        };
        let added = self.used.fetch_update(Relaxed, Relaxed, add);
        added.map(drop).map_err(|_| self.refusal())
    }

    /// Counts a change of length that has happened, or that must be allowed.
    pub fn record(&self, from: u64, to: u64) {
        self.used.fetch_add(growth(from, to), Relaxed);
    }

    pub fn refusal(&self) -> Failed {
        over_budget("disk", Size(self.limit()), self.flag)
    }
}

fn growth(from: u64, to: u64) -> i64 {
    let blocks = |length: u64| length.div_ceil(DISK_BLOCK) as i64;
    (blocks(to) - blocks(from)).saturating_mul(DISK_BLOCK as i64)
}

/// The length of a temporary file that a library writes by itself. Dropping it gives the space back.
pub(crate) struct DiskReservation {
    budget: Arc<DiskBudget>,
    length: u64,
}

impl DiskReservation {
    pub fn new(budget: &Arc<DiskBudget>) -> Self {
        let budget = Arc::clone(budget);
        Self { budget, length: 0 }
    }

    pub fn grow(&mut self, bytes: u64) -> Result<(), Failed> {
        self.budget.claim(self.length, self.length + bytes)?;
        self.length += bytes;
        Ok(())
    }
}

impl Drop for DiskReservation {
    fn drop(&mut self) {
        self.budget.record(self.length, 0);
    }
}

/// One guard's part.
#[derive(Default)]
pub(super) struct Disk {
    budget: OnceLock<Arc<DiskBudget>>,
    refused_engine: AtomicBool,
}

impl Guard {
    /// Only files opened afterwards are counted, so call it before the database is opened.
    pub fn set_disk_budget(&self, budget: Arc<DiskBudget>) {
        self.disk.budget.get_or_init(|| budget);
    }

    pub fn disk_budget(&self) -> Option<&Arc<DiskBudget>> {
        self.disk.budget.get()
    }

    /// Runs `work`, and records what it did to the length of the file at `path`.
    pub fn counting_change<T>(&self, path: &Path, work: impl FnOnce() -> T) -> T {
        let Some(budget) = self.disk_budget() else {
            return work();
        };
        let length = || path.symlink_metadata().map_or(0, |file| file.len());
        let before = length();
        let result = work();
        budget.record(before, length());
        result
    }

    /// Notes that SQLite was told "disk full" because of the budget. This is not `raise`, since
    /// SQLite ignores a failed checkpoint, and the next error may have another cause.
    pub fn note_disk_refusal(&self) {
        self.disk.refused_engine.store(true, Relaxed);
    }

    #[inline]
    pub fn take_disk_refusal(&self) -> Option<Failed> {
        let budget = self.disk_budget()?;
        let was_refused = self.disk.refused_engine.swap(false, Relaxed);
        was_refused.then(|| budget.refusal())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn space_given_back_can_be_claimed_again() {
        let budget = DiskBudget::new(2 * DISK_BLOCK, "--share");
        budget.claim(0, 1).unwrap();
        budget.claim(0, DISK_BLOCK).unwrap();
        budget.claim(1, DISK_BLOCK).unwrap();
        let refusal = budget.claim(0, 1).unwrap_err();
        assert_eq!(refusal.message(), "over the disk budget of 8 KiB (--share)");
        assert!(budget.claim(0, u64::MAX).is_err());
        budget.record(DISK_BLOCK, 0);
        budget.claim(0, 1).unwrap();
    }
}
