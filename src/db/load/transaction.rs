//! Makes a load all or nothing.

use crate::db::Database;
use crate::error::Failed;

/// A transaction, or a savepoint inside the user's. Dropped without `commit`, it rolls back.
pub(crate) struct Transaction<'db> {
    database: &'db Database,
    is_nested: bool,
    is_open: bool,
}

impl<'db> Transaction<'db> {
    pub(crate) fn begin(database: &'db Database) -> Result<Self, Failed> {
        let is_nested = database.in_transaction();
        database.execute(if is_nested {
            "SAVEPOINT litesh_import"
        } else {
            "BEGIN"
        })?;
        Ok(Transaction {
            database,
            is_nested,
            is_open: true,
        })
    }

    pub(crate) fn commit(mut self) -> Result<(), Failed> {
        self.database.guard().check()?;
        // A conflict clause or a trigger may have ended the transaction already.
        if self.database.in_transaction() {
            self.database.execute(if self.is_nested {
                "RELEASE litesh_import"
            } else {
                "COMMIT"
            })?;
        }
        self.is_open = false;
        Ok(())
    }
}

impl Drop for Transaction<'_> {
    fn drop(&mut self) {
        if self.is_open && self.database.in_transaction() {
            let undo = if self.is_nested {
                "ROLLBACK TO litesh_import; RELEASE litesh_import"
            } else {
                "ROLLBACK"
            };
            // Rows that cannot be taken back alone must not be committed with the user's others.
            if self.database.execute(undo).is_err() {
                let _ = self.database.execute("ROLLBACK");
            }
        }
    }
}
