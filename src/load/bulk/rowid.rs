//! The column of an `INSERT` that is the rowid, and the order of its values in a batch.

use super::Insert;
use super::batch::OR_FAIL;
use super::bytecode::Bytecode;
use crate::engine::{Database, Statement};
use crate::rows::Cell;
use crate::sql::sql;

#[derive(Clone, Copy)]
pub(super) enum Rowids {
    /// Each is NULL or one above the highest so far.
    Sequential,
    Ascending,
    Scattered,
    NotAllIntegers,
}

pub(super) struct RowidColumn<'db> {
    pub column: usize,
    find_highest: Option<Statement<'db>>,
    /// The table's highest rowid, if the last batch went in.
    highest: Option<i64>,
}

impl<'db> RowidColumn<'db> {
    pub fn of(database: &'db Database, insert: &Insert, bytecode: &Bytecode) -> Option<Self> {
        let single = Bytecode::of(database, &insert.sql(OR_FAIL, 1)).ok()?;
        let query = sql!(
            "SELECT _rowid_ FROM ",
            insert.table,
            " NOT INDEXED ORDER BY 1 DESC LIMIT 1"
        );
        // An AUTOINCREMENT counter may be above every rowid, and a column may be named `_rowid_`.
        let can_predict = !bytecode.counts_for_autoincrement()
            && Bytecode::of(database, &query).is_ok_and(|query| query.reads_only_the_rowid());
        Some(Self {
            column: single.rowid_parameter()?,
            find_highest: can_predict.then(|| database.prepare(query).ok()).flatten(),
            highest: None,
        })
    }

    pub fn is_predictable(&self) -> bool {
        self.find_highest.is_some()
    }

    pub fn forget_highest(&mut self) {
        self.highest = None;
    }

    /// The order of the rowids among `cells`, which are about to be inserted.
    pub fn order_of(&mut self, cells: &[Cell], width: usize) -> Rowids {
        let mut highest = self.highest.take().or_else(|| self.look_up_highest());
        let (mut previous, mut are_sequential, mut ascend) = (i64::MIN, true, true);
        for &cell in cells[self.column..].iter().step_by(width) {
            let next = highest.and_then(|highest| highest.checked_add(1));
            match cell {
                Cell::Null => highest = next,
                Cell::Integer(rowid) => {
                    are_sequential &= Some(rowid) == next;
                    ascend &= rowid >= previous;
                    (previous, highest) = (rowid, highest.map(|highest| highest.max(rowid)));
                }
                _ => return Rowids::NotAllIntegers,
            }
        }
        self.highest = highest;
        match (are_sequential, ascend) {
            (true, _) => Rowids::Sequential,
            (false, true) => Rowids::Ascending,
            (false, false) => Rowids::Scattered,
        }
    }

    fn look_up_highest(&mut self) -> Option<i64> {
        let query = self.find_highest.as_mut()?;
        let highest = query.step().ok()?.then(|| query.value(0).integer());
        query.reset();
        highest.flatten()
    }
}
