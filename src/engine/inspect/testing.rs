//! SQLite's test controls, each with the arguments that it takes.

use std::ffi::{c_int, c_uint, c_void};
use std::ptr;
use std::sync::OnceLock;

use rusqlite::ffi::{self, sqlite3_test_control as control};

use super::c_string;
use crate::engine::Database;
use crate::error::Failed;

#[derive(Clone, Copy)]
pub(crate) enum TestControl<'a> {
    Always(bool),
    Assert(bool),
    ByteOrder,
    ForeignKeysTakeNoAction(bool),
    /// While `mode` is 1, or 2 for read-only, `CREATE TABLE` describes the b-tree at `root`. A
    /// `mode` of 0 ends that, and with a `root` above 0 also forgets every such table.
    Imposter {
        schema: &'a [u8],
        mode: c_int,
        root: c_int,
    },
    ToggleInternalFunctions,
    JsonSelfCheck(c_int),
    LocalTimeFault(bool),
    NeverCorrupt(bool),
    PendingByte(c_uint),
    RestoreRandomness,
    SaveRandomness,
    Seed(c_int),
    /// Seeds with the schema cookie, or with this number if the cookie is 0.
    SeedFromSchema(c_int),
    SeekCount,
    SorterMapping(c_int),
}

impl Database {
    /// Returns the control's answer, where it has one.
    pub fn test_control(&self, which: TestControl<'_>) -> Result<i64, Failed> {
        use TestControl::*;
        let (handle, null) = (self.handle(), ptr::null_mut::<c_void>());
        // SAFETY: each operation gets the arguments that it takes, and the connection is open.
        let answer = unsafe {
            match which {
                Always(on) => control(ffi::SQLITE_TESTCTRL_ALWAYS, c_int::from(on)),
                Assert(on) => control(ffi::SQLITE_TESTCTRL_ASSERT, c_int::from(on)),
                ByteOrder => control(ffi::SQLITE_TESTCTRL_BYTEORDER),
                ForeignKeysTakeNoAction(on) => {
                    control(ffi::SQLITE_TESTCTRL_FK_NO_ACTION, handle, c_int::from(on))
                }
                Imposter { schema, mode, root } => {
                    let (operation, schema) = (ffi::SQLITE_TESTCTRL_IMPOSTER, c_string(schema)?);
                    control(operation, handle, schema.as_ptr(), mode, root)
                }
                ToggleInternalFunctions => control(ffi::SQLITE_TESTCTRL_INTERNAL_FUNCTIONS, handle),
                JsonSelfCheck(mut state) => {
                    control(ffi::SQLITE_TESTCTRL_JSON_SELFCHECK, &raw mut state);
                    state
                }
                LocalTimeFault(on) => {
                    control(ffi::SQLITE_TESTCTRL_LOCALTIME_FAULT, c_int::from(on), null)
                }
                NeverCorrupt(on) => control(ffi::SQLITE_TESTCTRL_NEVER_CORRUPT, c_int::from(on)),
                PendingByte(offset) => control(ffi::SQLITE_TESTCTRL_PENDING_BYTE, offset),
                RestoreRandomness => control(ffi::SQLITE_TESTCTRL_PRNG_RESTORE),
                SaveRandomness => control(ffi::SQLITE_TESTCTRL_PRNG_SAVE),
                Seed(seed) => control(ffi::SQLITE_TESTCTRL_PRNG_SEED, seed, null),
                SeedFromSchema(seed) => control(ffi::SQLITE_TESTCTRL_PRNG_SEED, seed, handle),
                SeekCount => {
                    let mut count = 0i64;
                    control(ffi::SQLITE_TESTCTRL_SEEK_COUNT, handle, &raw mut count);
                    return Ok(count);
                }
                SorterMapping(most) => control(ffi::SQLITE_TESTCTRL_SORTER_MMAP, handle, most),
            }
        };
        Ok(answer.into())
    }

    /// The mask of the planner's optimizations that are off.
    pub fn disabled_optimizations(&self) -> u64 {
        let mut mask = 0u64;
        // SAFETY: this operation takes a connection and a `u64*`.
        unsafe { control(ffi::SQLITE_TESTCTRL_GETOPT, self.handle(), &raw mut mask) };
        mask
    }

    pub fn disable_optimizations(&self, mask: u64) {
        // SAFETY: this operation takes a connection and a `u64`.
        unsafe { control(ffi::SQLITE_TESTCTRL_OPTIMIZATIONS, self.handle(), mask) };
    }
}

/// Runs SQLite's test of its bit vectors, and returns 0 if it passes.
pub(crate) fn run_bit_vector_test(size: c_int, mut program: Vec<c_int>) -> c_int {
    // An instruction is at most four numbers, and 0 ends the program.
    program.extend([0; 5]);
    let (size, program) = (size.max(1), program.as_mut_ptr());
    // SAFETY: this operation takes an `int` and a program, which it may change.
    unsafe { control(ffi::SQLITE_TESTCTRL_BITVEC_TEST, size, program) }
}

/// Makes SQLite ask `hook`, with the number of a fault site, whether to simulate a failure there.
/// The first `hook` stays for the life of the process; `None` turns the calls off.
pub(crate) fn install_fault_hook(hook: Option<fn(c_int) -> c_int>) {
    static HOOK: OnceLock<fn(c_int) -> c_int> = OnceLock::new();
    extern "C" fn ask(place: c_int) -> c_int {
        HOOK.get().map_or(0, |hook| hook(place))
    }
    let callback = hook.map(|hook| {
        HOOK.get_or_init(|| hook);
        ask as extern "C" fn(c_int) -> c_int
    });
    // SAFETY: this operation takes such a function, or null.
    unsafe { control(ffi::SQLITE_TESTCTRL_FAULT_INSTALL, callback) };
}
