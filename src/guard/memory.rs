//! Budgets on size: memory, the text of one statement, and the database.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use super::{Guard, MemoryShare, Size, over_budget};
use crate::error::{Failed, FailureKind};

/// SQLite's own bound on the text of one statement.
const LONGEST_SQL: u64 = 1_000_000_000;

/// A bound of 0 is none.
#[derive(Default)]
pub(super) struct Memory {
    most: AtomicU64,
    reserved: AtomicU64,
    engine_use: OnceLock<fn() -> u64>,
    /// Bounds SQLite's heap. Only set where this is the process's one guard.
    limit_engine: OnceLock<fn(u64)>,
    /// Holds `reserved` as well, beside what other guards and SQLite take of it.
    share: OnceLock<&'static MemoryShare>,
    most_sql: AtomicU64,
    most_database: AtomicU64,
}

/// A part of the memory budget, held for a buffer of ours and given back when dropped.
pub(crate) struct Reservation {
    guard: Arc<Guard>,
    bytes: u64,
}

impl Reservation {
    /// Changes the reservation to `bytes`. Call it before the buffer grows.
    pub fn resize(&mut self, bytes: usize) -> Result<(), Failed> {
        let memory = &self.guard.memory;
        let bytes = bytes as u64;
        if let Some(most) = self.guard.memory_budget()
            && bytes > self.bytes
        {
            let engine = memory.engine_use.get().map_or(0, |used| used());
            let in_use = memory.reserved.load(Relaxed).saturating_add(engine);
            let growth = bytes - self.bytes;
            if in_use.saturating_add(growth) > most
                || memory.share.get().is_some_and(|share| !share.take(growth))
            {
                return Err(self.guard.out_of_memory());
            }
        }
        self.set(bytes);
        Ok(())
    }

    pub fn release(&mut self) {
        self.set(0);
    }

    #[inline]
    fn set(&mut self, bytes: u64) {
        const STEP: u64 = 256 << 10;
        let change = bytes.wrapping_sub(std::mem::replace(&mut self.bytes, bytes));
        if change == 0 {
            return;
        }
        let memory = &self.guard.memory;
        if let Some(share) = memory.share.get().filter(|_| change.cast_signed() < 0) {
            share.give_back(change.wrapping_neg());
        }
        let before = memory.reserved.fetch_add(change, Relaxed);
        let reserved = before.wrapping_add(change);
        if reserved / STEP != before / STEP
            && let (Some(most), Some(limit)) = (bound(&memory.most), memory.limit_engine.get())
        {
            limit(most.saturating_sub(reserved).max(1));
        }
    }

    /// Makes room for `additional` more items in `buffer`, which this reservation stands for.
    /// It fails, and does not abort, when the system has no more memory either.
    #[inline]
    pub fn make_room<T>(&mut self, buffer: &mut Vec<T>, additional: usize) -> Result<(), Failed> {
        if buffer.capacity() - buffer.len() >= additional {
            return Ok(());
        }
        let needed = buffer.len().saturating_add(additional);
        let capacity = needed.max(buffer.capacity() + buffer.capacity() / 2);
        self.resize(capacity.saturating_mul(size_of::<T>()))?;
        let grown = buffer.try_reserve_exact(capacity - buffer.len());
        grown.map_err(|_| Failed::new(FailureKind::Budget, "out of memory"))
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        self.release();
    }
}

#[inline]
fn bound(value: &AtomicU64) -> Option<u64> {
    Some(value.load(Relaxed)).filter(|&most| most != 0)
}

impl Guard {
    /// Takes `bytes` of the memory budget for a buffer whose size the input decides.
    pub fn reserve(self: &Arc<Self>, bytes: usize) -> Result<Reservation, Failed> {
        let mut reservation = self.empty_reservation();
        reservation.resize(bytes)?;
        Ok(reservation)
    }

    pub fn empty_reservation(self: &Arc<Self>) -> Reservation {
        Reservation {
            guard: Arc::clone(self),
            bytes: 0,
        }
    }

    pub fn memory_budget(&self) -> Option<u64> {
        bound(&self.memory.most)
    }

    /// `engine_use` tells how much of the budget SQLite holds.
    pub fn set_memory_budget(&self, most: Option<u64>, engine_use: fn() -> u64) {
        self.memory.most.store(most.unwrap_or(0), Relaxed);
        self.memory.engine_use.get_or_init(|| engine_use);
    }

    /// Makes `share` the memory budget.
    #[cfg(feature = "serve")]
    pub fn draw_memory_from(&self, share: &'static MemoryShare) -> Result<(), Failed> {
        if !share.take(self.memory.reserved.load(Relaxed)) {
            return Err(share.refusal());
        }
        self.memory.most.store(share.most(), Relaxed);
        self.memory.share.get_or_init(|| share);
        Ok(())
    }

    /// Leaves SQLite only what our own buffers have not taken of the budget.
    pub fn share_memory_with_engine(&self, limit_engine: fn(u64)) {
        self.memory.limit_engine.get_or_init(|| limit_engine);
    }

    #[cold]
    pub fn out_of_memory(&self) -> Failed {
        match self.memory_budget() {
            _ if let Some(share) = self.memory.share.get() => share.refusal(),
            Some(most) => over_budget("memory", Size(most), "-max-memory"),
            None => Failed::new(FailureKind::Budget, "out of memory"),
        }
    }

    #[inline]
    pub fn sql_budget(&self) -> Option<u64> {
        bound(&self.memory.most_sql)
    }

    pub fn set_sql_budget(&self, most: Option<u64>) {
        self.memory.most_sql.store(most.unwrap_or(0), Relaxed);
    }

    /// Refuses a command whose text is `length` bytes long, if that is too long.
    #[inline]
    pub fn check_sql_length(&self, length: usize) -> Result<(), Failed> {
        match self.sql_budget() {
            Some(most) if length as u64 > most => {
                Err(over_budget("SQL length", Size(most), "-max-sql"))
            }
            _ if length as u64 > LONGEST_SQL => {
                let message = format!("statement or line too long: over {LONGEST_SQL} bytes");
                Err(Failed::new(FailureKind::Budget, message))
            }
            _ => Ok(()),
        }
    }

    #[inline]
    pub fn database_budget(&self) -> Option<u64> {
        bound(&self.memory.most_database)
    }

    pub fn set_database_budget(&self, most: Option<u64>) {
        self.memory.most_database.store(most.unwrap_or(0), Relaxed);
    }
}
