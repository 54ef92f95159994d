//! What may be done and what may be spent. This module decides; `files` and `engine` enforce.

mod budget;
mod disk;
mod memory;
mod policy;
mod root;
mod share;
mod size;

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

pub use budget::StatementLimits;
pub(crate) use budget::{Interrupter, over_budget};
pub(crate) use disk::{DISK_BLOCK, DiskBudget, DiskReservation};
pub(crate) use memory::Reservation;
pub(crate) use policy::{Effects, LOG_SUFFIXES, Subject, with_suffix};
pub(crate) use root::{Root, resolve};
pub(crate) use share::MemoryShare;
pub(crate) use size::{Size, parse_size};

use crate::error::Failed;
use crate::os::lock;

/// The rules of one `Context`, shared with SQLite's callbacks and with other threads.
#[derive(Default)]
pub(crate) struct Guard {
    policy: policy::Policy,
    budget: budget::Budget,
    disk: disk::Disk,
    memory: memory::Memory,
    raised: Mutex<Option<Failed>>,
    /// Lets each statement check `raised` without locking it.
    has_raised: AtomicBool,
    work_done: AtomicU64,
    work_total: AtomicU64,
    /// Counts the pauses for a lock that another connection holds.
    lock_pauses: AtomicU64,
}

impl Guard {
    pub fn new(readonly: bool, root: Option<Root>) -> Self {
        Self {
            policy: policy::Policy::new(readonly, root),
            ..Self::default()
        }
    }

    /// Stores a failure from inside one of SQLite's callbacks, which can return only a code or
    /// a text. SQLite's next error is reported as this failure.
    pub fn raise(&self, failed: Failed) {
        lock(&self.raised).get_or_insert(failed);
        self.has_raised.store(true, Relaxed);
    }

    #[inline]
    pub fn take_raised(&self) -> Option<Failed> {
        if !self.has_raised.load(Relaxed) {
            return None;
        }
        self.has_raised.store(false, Relaxed);
        lock(&self.raised).take()
    }

    /// Says how far a long command has come, in any unit. A `total` of 0 is unknown.
    #[inline]
    pub fn report_progress(&self, done: u64, total: u64) {
        self.work_done.store(done, Relaxed);
        self.work_total.store(total, Relaxed);
    }

    pub fn report_lock_pause(&self) {
        self.lock_pauses.fetch_add(1, Relaxed);
    }

    /// Grows for as long as the running command waits for a lock.
    pub fn lock_pauses(&self) -> u64 {
        self.lock_pauses.load(Relaxed)
    }

    /// What the running command last reported, as `(done, total)`.
    pub fn progress(&self) -> Option<(u64, u64)> {
        let progress = (self.work_done.load(Relaxed), self.work_total.load(Relaxed));
        (progress != (0, 0)).then_some(progress)
    }
}
