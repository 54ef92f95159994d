//! Makes a run of statements all or nothing.

use super::Database;
use crate::error::Failed;

/// The statements that begin, keep and undo the work.
struct Bracket {
    begin: &'static str,
    keep: &'static str,
    undo: &'static str,
}

const OUTERMOST: Bracket = Bracket {
    begin: "BEGIN",
    keep: "COMMIT",
    undo: "ROLLBACK",
};

const NESTED: Bracket = Bracket {
    begin: "SAVEPOINT litesh",
    keep: "RELEASE litesh",
    undo: "ROLLBACK TO litesh; RELEASE litesh",
};

/// A transaction, or a savepoint inside the user's. Dropped before it is kept, it rolls back.
pub(crate) struct Transaction<'db> {
    database: &'db Database,
    bracket: Bracket,
    is_kept: bool,
}

impl<'db> Transaction<'db> {
    pub(crate) fn begin(database: &'db Database) -> Result<Self, Failed> {
        let bracket = match database.in_transaction() {
            true => NESTED,
            false => OUTERMOST,
        };
        database.execute(bracket.begin)?;
        Ok(Transaction {
            database,
            bracket,
            is_kept: false,
        })
    }

    /// Keeps the work, unless the command has been cancelled or is out of time.
    pub(crate) fn commit(self) -> Result<(), Failed> {
        self.database.guard().check()?;
        self.keep()
    }

    pub(crate) fn keep(mut self) -> Result<(), Failed> {
        // A conflict clause or a trigger may have ended the transaction already.
        if self.database.in_transaction() {
            self.database.execute(self.bracket.keep)?;
        }
        self.is_kept = true;
        Ok(())
    }
}

impl Drop for Transaction<'_> {
    fn drop(&mut self) {
        let database = self.database;
        // Rows that cannot be taken back alone must not be committed with the user's others.
        if !self.is_kept
            && database.in_transaction()
            && database.execute(self.bracket.undo).is_err()
        {
            let _ = database.execute(OUTERMOST.undo);
        }
    }
}

impl Database {
    /// Runs `work` as one change, which a failure undoes.
    pub fn all_or_nothing(&self, work: impl FnOnce() -> Result<(), Failed>) -> Result<(), Failed> {
        let transaction = Transaction::begin(self)?;
        work()?;
        transaction.keep()
    }
}
