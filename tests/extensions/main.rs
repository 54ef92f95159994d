//! The SQL functions and tables that the shell adds, and archives, where they meet files and guards.

#[path = "../common/mod.rs"]
mod common;

mod appended;
mod archives;
mod guards;
mod zip;

use common::Folder;

impl Folder {
    /// Runs `sql` on an empty database, and returns what it printed.
    #[track_caller]
    fn sql(&self, sql: &str) -> String {
        self.run(&[":memory:", sql]).ok()
    }

    fn has(&self, name: &str) -> bool {
        self.join(name).symlink_metadata().is_ok()
    }

    fn names(&self) -> Vec<String> {
        let entries = std::fs::read_dir(self.path()).unwrap();
        let mut names: Vec<_> = entries
            .map(|entry| entry.unwrap().file_name().into_string().unwrap())
            .collect();
        names.sort();
        names
    }
}
