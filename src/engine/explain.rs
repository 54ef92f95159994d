//! Switches a compiled statement between its rows, `EXPLAIN` and `EXPLAIN QUERY PLAN`.

use std::ffi::c_int;

use rusqlite::ffi;

use super::{Statement, vfs};
use crate::error::Failed;

/// What stepping a statement gives.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Yield {
    Rows = 0,
    Bytecode = 1,
    Plan = 2,
}

impl Statement<'_> {
    #[inline]
    pub fn yields(&self) -> Yield {
        // SAFETY: the statement is alive.
        match unsafe { ffi::sqlite3_stmt_isexplain(self.raw()) } {
            1 => Yield::Bytecode,
            2 => Yield::Plan,
            _ => Yield::Rows,
        }
    }

    /// The bindings are kept. It may compile the statement again.
    pub fn set_yield(&mut self, wanted: Yield) -> Result<(), Failed> {
        let _confined = vfs::enter(self.database().guard());
        self.reset();
        // SAFETY: the statement is alive, and `&mut` means that nothing is borrowed from it.
        let code = unsafe { ffi::sqlite3_stmt_explain(self.raw(), wanted as c_int) };
        self.database().check(code)
    }
}
