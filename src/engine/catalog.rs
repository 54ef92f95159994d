//! What only SQLite itself can tell about its open databases. The rest is in the `schema` module.

use std::collections::HashSet;
use std::ffi::CStr;
use std::ptr;

use rusqlite::ffi;

use super::{Database, bytes_at, c_string};
use crate::error::Failed;
use crate::rows::Value;
use crate::sql::{quote_name, sql};

/// One of the databases that a connection has open.
pub(crate) struct Attached {
    /// Its place in the connection: 0 is `main`, 1 is `temp`.
    pub number: i64,
    pub name: Vec<u8>,
    /// Empty for one that is temporary or in memory.
    pub file: Vec<u8>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Transaction {
    None,
    Reading,
    Writing,
}

impl Database {
    /// Leaves out `temp` until something has used it.
    pub fn attached(&self) -> Result<Vec<Attached>, Failed> {
        self.rows("PRAGMA database_list", &[], |row| Attached {
            number: row.value(0).integer().unwrap_or(0),
            name: row.value(1).bytes().to_vec(),
            file: row.value(2).bytes().to_vec(),
        })
    }

    /// The value of a pragma that gives one number.
    pub fn pragma(&self, schema: &[u8], name: &str) -> Result<i64, Failed> {
        let value = self.integer(sql!("PRAGMA ", quote_name(schema), ".", name))?;
        Ok(value.unwrap_or(0))
    }

    /// The bytes in the first column of each row.
    pub fn texts(&self, sql: impl AsRef<[u8]>, values: &[Value]) -> Result<Vec<Vec<u8>>, Failed> {
        self.rows(sql, values, |row| row.value(0).bytes().to_vec())
    }

    /// The tables in which virtual tables keep their data. Only their modules know.
    pub fn shadow_tables(&self, schema: &[u8]) -> Result<HashSet<Vec<u8>>, Failed> {
        let list = sql!("PRAGMA ", quote_name(schema), ".table_list");
        let names = self.rows(list, &[], |row| {
            (row.value(2).bytes() == b"shadow").then(|| row.value(1).bytes().to_vec())
        })?;
        Ok(names.into_iter().flatten().collect())
    }

    /// `None` if there is no such column.
    pub fn collation(&self, schema: &[u8], table: &[u8], column: &[u8]) -> Option<Vec<u8>> {
        let [schema, table, column] = [schema, table, column].map(|name| c_string(name).ok());
        self.look_up(&schema?, &table?, Some(&column?))
    }

    pub fn has_table(&self, schema: &CStr, table: &CStr) -> bool {
        self.look_up(schema, table, None).is_some()
    }

    /// The collation of the column, or with `None` of the rowid, if there is such a table.
    fn look_up(&self, schema: &CStr, table: &CStr, column: Option<&CStr>) -> Option<Vec<u8>> {
        let (mut collation, unwanted) = (ptr::null(), ptr::null_mut());
        // SAFETY: the connection is open, the names outlive the call, and the answer is copied at once.
        unsafe {
            let code = ffi::sqlite3_table_column_metadata(
                self.handle(),
                schema.as_ptr(),
                table.as_ptr(),
                column.map_or(ptr::null(), CStr::as_ptr),
                ptr::null_mut(),
                &raw mut collation,
                unwanted,
                unwanted,
                unwanted,
            );
            (code == ffi::SQLITE_OK).then(|| bytes_at(collation).unwrap_or_default().to_vec())
        }
    }

    pub fn transaction(&self, schema: &[u8]) -> Transaction {
        // SAFETY: the connection is open, and the name outlives the call.
        let state = c_string(schema)
            .map(|name| unsafe { ffi::sqlite3_txn_state(self.handle(), name.as_ptr()) });
        match state {
            Ok(ffi::SQLITE_TXN_READ) => Transaction::Reading,
            Ok(ffi::SQLITE_TXN_WRITE) => Transaction::Writing,
            _ => Transaction::None,
        }
    }
}
