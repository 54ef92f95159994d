//! The column of an `INSERT` that is the rowid, and how a batch's keys lie.

use super::Insert;
use super::batch::FAILING;
use super::program::Program;
use crate::engine::{Database, Statement};
use crate::rows::Cell;
use crate::sql::sql;

#[derive(Clone, Copy)]
pub(super) enum Keys {
    /// Each is NULL or one above the highest so far.
    Foreseen,
    Ascending,
    Scattered,
    NotAllIntegers,
}

pub(super) struct Key<'db> {
    pub column: usize,
    find_highest: Option<Statement<'db>>,
    /// The table's highest rowid, if the last batch went in.
    highest: Option<i64>,
}

impl<'db> Key<'db> {
    pub fn of(database: &'db Database, insert: &Insert, program: &Program) -> Option<Self> {
        let single = Program::of(database, &insert.sql(FAILING, 1)).ok()?;
        let query = sql!(
            "SELECT _rowid_ FROM ",
            insert.table,
            " NOT INDEXED ORDER BY 1 DESC LIMIT 1"
        );
        // A counter may be above every rowid, and a column may be named `_rowid_`.
        let can_foresee = !program.counts_for_autoincrement()
            && Program::of(database, &query).is_ok_and(|query| query.reads_only_the_rowid());
        Some(Self {
            column: single.rowid_parameter()?,
            find_highest: can_foresee.then(|| database.prepare(query).ok()).flatten(),
            highest: None,
        })
    }

    pub fn can_be_foreseen(&self) -> bool {
        self.find_highest.is_some()
    }

    pub fn forget_highest(&mut self) {
        self.highest = None;
    }

    /// Looks at the keys among `cells`, which are about to be inserted.
    pub fn survey(&mut self, cells: &[Cell], width: usize) -> Keys {
        let mut highest = self.highest.take().or_else(|| self.look_up_highest());
        let (mut previous, mut are_foreseen, mut ascend) = (i64::MIN, true, true);
        for &cell in cells[self.column..].iter().step_by(width) {
            let next = highest.and_then(|highest| highest.checked_add(1));
            match cell {
                Cell::Null => highest = next,
                Cell::Integer(key) => {
                    are_foreseen &= Some(key) == next;
                    ascend &= key >= previous;
                    (previous, highest) = (key, highest.map(|highest| highest.max(key)));
                }
                _ => return Keys::NotAllIntegers,
            }
        }
        self.highest = highest;
        match (are_foreseen, ascend) {
            (true, _) => Keys::Foreseen,
            (false, true) => Keys::Ascending,
            (false, false) => Keys::Scattered,
        }
    }

    fn look_up_highest(&mut self) -> Option<i64> {
        let query = self.find_highest.as_mut()?;
        let highest = query.step().ok()?.then(|| query.value(0).integer());
        query.reset();
        highest.flatten()
    }
}
