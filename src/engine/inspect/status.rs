//! SQLite's counters for the process, a connection and a statement.

use std::ffi::c_int;
use std::ptr;

use rusqlite::ffi;

use super::{bytes_at, lossy};
use crate::engine::{Database, Statement};
use crate::error::Failed;

#[derive(Clone, Copy, Default)]
pub(crate) struct Gauge {
    pub now: i64,
    pub peak: i64,
}

/// A gauge of the whole process.
#[derive(Clone, Copy)]
#[repr(i32)]
pub(crate) enum ProcessStatus {
    MemoryUsed = ffi::SQLITE_STATUS_MEMORY_USED,
    MallocCount = ffi::SQLITE_STATUS_MALLOC_COUNT,
    MallocSize = ffi::SQLITE_STATUS_MALLOC_SIZE,
    PagecacheUsed = ffi::SQLITE_STATUS_PAGECACHE_USED,
    PagecacheOverflow = ffi::SQLITE_STATUS_PAGECACHE_OVERFLOW,
    PagecacheSize = ffi::SQLITE_STATUS_PAGECACHE_SIZE,
}

/// A gauge of one connection.
#[derive(Clone, Copy)]
#[repr(i32)]
pub(crate) enum ConnectionStatus {
    LookasideUsed = ffi::SQLITE_DBSTATUS_LOOKASIDE_USED,
    LookasideHit = ffi::SQLITE_DBSTATUS_LOOKASIDE_HIT,
    LookasideMissSize = ffi::SQLITE_DBSTATUS_LOOKASIDE_MISS_SIZE,
    LookasideMissFull = ffi::SQLITE_DBSTATUS_LOOKASIDE_MISS_FULL,
    CacheUsed = ffi::SQLITE_DBSTATUS_CACHE_USED,
    CacheHit = ffi::SQLITE_DBSTATUS_CACHE_HIT,
    CacheMiss = ffi::SQLITE_DBSTATUS_CACHE_MISS,
    CacheWrite = ffi::SQLITE_DBSTATUS_CACHE_WRITE,
    CacheSpill = ffi::SQLITE_DBSTATUS_CACHE_SPILL,
    TempbufSpill = ffi::SQLITE_DBSTATUS_TEMPBUF_SPILL,
    SchemaUsed = ffi::SQLITE_DBSTATUS_SCHEMA_USED,
    StmtUsed = ffi::SQLITE_DBSTATUS_STMT_USED,
    DeferredFks = ffi::SQLITE_DBSTATUS_DEFERRED_FKS,
}

/// A counter of one statement.
#[derive(Clone, Copy)]
#[repr(i32)]
pub(crate) enum StatementStatus {
    FullscanStep = ffi::SQLITE_STMTSTATUS_FULLSCAN_STEP,
    Sort = ffi::SQLITE_STMTSTATUS_SORT,
    Autoindex = ffi::SQLITE_STMTSTATUS_AUTOINDEX,
    FilterHit = ffi::SQLITE_STMTSTATUS_FILTER_HIT,
    FilterMiss = ffi::SQLITE_STMTSTATUS_FILTER_MISS,
    VmStep = ffi::SQLITE_STMTSTATUS_VM_STEP,
    Reprepare = ffi::SQLITE_STMTSTATUS_REPREPARE,
    Run = ffi::SQLITE_STMTSTATUS_RUN,
    Memused = ffi::SQLITE_STMTSTATUS_MEMUSED,
}

pub(crate) fn process_gauge(which: ProcessStatus) -> Gauge {
    let mut gauge = Gauge::default();
    // SAFETY: SQLite checks `which`, and writes two numbers.
    unsafe { ffi::sqlite3_status64(which as c_int, &raw mut gauge.now, &raw mut gauge.peak, 0) };
    gauge
}

/// One element of a query plan, with what it cost. A count that does not apply is `None`.
pub(crate) struct PlanStep {
    pub id: c_int,
    pub parent: c_int,
    pub text: String,
    pub cycles: Option<u64>,
    pub loops: Option<u64>,
    pub rows: Option<u64>,
    /// The planner's guess at the rows in each loop.
    pub estimate: f64,
}

impl Database {
    /// Whether a commit would fail now for a deferred foreign key.
    pub fn has_deferred_violations(&self) -> bool {
        self.gauge(ConnectionStatus::DeferredFks, false).now != 0
    }

    pub fn gauge(&self, which: ConnectionStatus, reset: bool) -> Gauge {
        let mut gauge = Gauge::default();
        let (now, peak) = (&raw mut gauge.now, &raw mut gauge.peak);
        // SAFETY: the connection is open; SQLite checks `which`, and writes two numbers.
        unsafe { ffi::sqlite3_db_status64(self.handle(), which as c_int, now, peak, reset.into()) };
        gauge
    }
}

impl<'db> Statement<'db> {
    pub fn counter(&self, which: StatementStatus) -> c_int {
        // SAFETY: the statement is alive, and has this counter.
        unsafe { ffi::sqlite3_stmt_status(self.raw(), which as c_int, 0) }
    }

    /// A column of the current row as SQLite converts it to text, up to any NUL. NULL is empty.
    pub fn column_as_text(&mut self, index: usize) -> &[u8] {
        // SAFETY: `&mut` means that the conversion moves no bytes that are still borrowed.
        unsafe { bytes_at(ffi::sqlite3_column_text(self.raw(), index as c_int).cast()) }
            .unwrap_or_default()
    }

    /// The schema, table and column that a result column comes straight from.
    pub fn origin(&self, column: usize) -> [Option<&[u8]>; 3] {
        let parts = [
            ffi::sqlite3_column_database_name,
            ffi::sqlite3_column_table_name,
            ffi::sqlite3_column_origin_name,
        ];
        // SAFETY: the statement is alive, and keeps the names until it is next stepped.
        parts.map(|part| unsafe { bytes_at(part(self.raw(), column as c_int)) })
    }

    /// # Safety
    /// `T` is what SQLite documents for the `SQLITE_SCANSTAT_` `which`.
    unsafe fn scan_status<T>(&self, index: c_int, which: c_int, mut answer: T) -> Option<T> {
        let (flags, place) = (ffi::SQLITE_SCANSTAT_COMPLEX, (&raw mut answer).cast());
        // SAFETY: the caller's promise; the statement is alive.
        let code =
            unsafe { ffi::sqlite3_stmt_scanstatus_v2(self.raw(), index, which, flags, place) };
        (code == 0).then_some(answer)
    }

    /// The processor cycles that the whole statement took, while scan status was on.
    pub fn cycles(&self) -> u64 {
        // SAFETY: this is a 64-bit count.
        unsafe { self.scan_status(-1, ffi::SQLITE_SCANSTAT_NCYCLE, 0) }.unwrap_or(0)
    }

    /// The plan, if the statement was compiled and run with scan status on.
    pub fn plan_steps(&self) -> Vec<PlanStep> {
        // SAFETY: each is read as its documented type, and the text is copied at once.
        let step = |index| unsafe {
            let count = |which| {
                self.scan_status(index, which, 0i64)
                    .and_then(|n| n.try_into().ok())
            };
            Some(PlanStep {
                id: self.scan_status(index, ffi::SQLITE_SCANSTAT_SELECTID, 0)?,
                parent: self.scan_status(index, ffi::SQLITE_SCANSTAT_PARENTID, 0)?,
                text: lossy(self.scan_status(index, ffi::SQLITE_SCANSTAT_EXPLAIN, ptr::null())?),
                cycles: count(ffi::SQLITE_SCANSTAT_NCYCLE),
                loops: count(ffi::SQLITE_SCANSTAT_NLOOP),
                rows: count(ffi::SQLITE_SCANSTAT_NVISIT),
                estimate: self.scan_status(index, ffi::SQLITE_SCANSTAT_EST, 0.0)?,
            })
        };
        (0..).map_while(step).collect()
    }

    /// Selects `columns` of the `bytecode` table for this statement, and maps each row.
    pub fn instructions<T>(
        &self,
        columns: &str,
        mut map: impl FnMut(&Statement<'_>) -> T,
    ) -> Result<Vec<T>, Failed> {
        let database = self.database();
        let mut listing = database.prepare(format!("SELECT {columns} FROM bytecode(?1)"))?;
        let kind = c"stmt-pointer".as_ptr();
        // SAFETY: the listing is dropped at the end of this call, so before `self` is.
        database.check(unsafe {
            ffi::sqlite3_bind_pointer(listing.raw(), 1, self.raw().cast(), kind, None)
        })?;
        let mut rows = Vec::new();
        while listing.step()? {
            rows.push(map(&listing));
        }
        Ok(rows)
    }
}
