//! `.undo` and `.redo`, with each step in a process of its own.
#![cfg(unix)]

mod beside;
#[path = "../common/mod.rs"]
mod common;
mod kills;
mod random;
mod record;

use common::{Folder, Ran};

const DATABASE: &str = "app.db";

/// A folder with `app.db`.
struct Shop(Folder);

impl Shop {
    /// `schema` is not recorded.
    fn new(schema: &str) -> Self {
        let shop = Self(Folder::new());
        shop.other(schema);
        shop
    }

    /// Runs recorded arguments.
    fn run(&self, commands: &[&str]) -> Ran {
        self.0.run(&[&["-undo", "on", DATABASE], commands].concat())
    }

    #[track_caller]
    fn change(&self, sql: &str) {
        self.run(&[sql]).ok();
    }

    /// Runs SQL as an application would, which litesh does not record.
    #[track_caller]
    fn other(&self, sql: &str) -> String {
        self.0.run(&[DATABASE, sql]).ok()
    }

    fn try_to(&self, command: &str) -> Ran {
        self.0.run(&[DATABASE, &format!("{command} --yes")])
    }

    #[track_caller]
    fn must(&self, command: &str) {
        let ran = self.try_to(command);
        assert_eq!(ran.status, Some(0), "{}", ran.err());
    }

    /// Checks that `.undo` names `cause` and changes nothing.
    #[track_caller]
    fn refuses(&self, cause: &str) {
        let before = self.dump();
        self.try_to(".undo").fails_with(cause);
        assert_eq!(self.dump(), before);
    }

    fn list(&self) -> String {
        self.0.run(&[DATABASE, ".undo --list"]).out()
    }

    /// Without the AUTOINCREMENT counters, which an undo never lowers.
    fn dump(&self) -> String {
        let dump = self.0.run(&[DATABASE, ".dump --preserve-rowids"]).ok();
        let is_kept =
            |line: &&str| !line.contains("sqlite_sequence") && !line.contains("writable_schema");
        dump.lines()
            .filter(is_kept)
            .map(|line| format!("{line}\n"))
            .collect()
    }

    fn records(&self) -> Vec<std::path::PathBuf> {
        let files = self.0.path().join(RECORDS).read_dir().into_iter().flatten();
        let paths = files.map(|file| file.unwrap().path());
        paths
            .filter(|path| path.extension().is_some_and(|it| it == "undo"))
            .collect()
    }
}

const RECORDS: &str = match cfg!(target_os = "macos") {
    true => "Library/Application Support/litesh/undo",
    false => ".local/state/litesh/undo",
};
