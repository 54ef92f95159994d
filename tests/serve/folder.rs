//! A folder with a database in it, and a look at that database from outside the server.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use rusqlite::Connection;
use tempfile::TempDir;

pub const SERVER: &str = env!("CARGO_BIN_EXE_litesh-serve");
pub const ENDLESS: &str =
    "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT count(*) FROM n";
/// Deletes rows and then never ends, so that it can be caught with its journal on the disk.
pub const ENDLESS_WRITE: &str = "DELETE FROM items WHERE id <= 50;
    WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n)
    INSERT INTO items(name) SELECT max(i) FROM n";
pub const ITEMS: i64 = 300;

pub struct Folder(TempDir);

impl Folder {
    /// A folder that holds `app.db`.
    pub fn new() -> Self {
        let folder = Self(TempDir::new().unwrap());
        seed(&folder.join("app.db"));
        folder
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    pub fn join(&self, name: &str) -> PathBuf {
        self.path().join(name)
    }

    /// A connection that does not wait for locks, as the application that owns the file.
    pub fn owner(&self) -> Connection {
        let connection = Connection::open(self.join("app.db")).unwrap();
        connection.busy_timeout(Duration::ZERO).unwrap();
        connection
    }

    pub fn number(&self, sql: &str) -> i64 {
        number(&self.join("app.db"), sql)
    }

    pub fn items(&self) -> i64 {
        self.number("SELECT count(*) FROM items")
    }
}

pub fn seed(database: &Path) {
    std::fs::create_dir_all(database.parent().unwrap()).unwrap();
    let sql = format!(
        "CREATE TABLE items(id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE);
         WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT {ITEMS})
         INSERT INTO items SELECT i, 'item ' || i FROM n;"
    );
    let connection = Connection::open(database).unwrap();
    connection.execute_batch(&sql).unwrap();
}

pub fn number(database: &Path, sql: &str) -> i64 {
    let connection = Connection::open(database).unwrap();
    connection.busy_timeout(Duration::from_secs(60)).unwrap();
    connection.query_row(sql, [], |row| row.get(0)).unwrap()
}

pub fn wait_until(what: &str, mut done: impl FnMut() -> bool) {
    let start = Instant::now();
    while !done() {
        assert!(start.elapsed().as_secs() < 120, "never happened: {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

pub fn terminate(process: u32) {
    let command = format!("kill -TERM {process}");
    let status = crate::common::program("sh").args(["-c", &command]).status();
    assert!(status.unwrap().success());
}
