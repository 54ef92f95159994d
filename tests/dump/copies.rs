//! `.backup`, `.restore` and `.clone` where they go beyond sqlite3.

use crate::common::Folder;
use crate::generate::Sample;
use crate::{assert_same, for_each_seed, output};

const TABLE: &str = "CREATE TABLE t(a); INSERT INTO t VALUES(1)";

#[test]
fn each_kind_of_copy_holds_the_same_database() {
    for_each_seed(12, |folder, random| {
        let sample = Sample::new(random);
        output(folder, "a.db", &sample.script);
        output(folder, "a.db", ".backup backup.db\n.clone clone.db");
        output(
            folder,
            "restored.db",
            "CREATE TABLE old(a);\n.restore backup.db",
        );
        for copy in ["clone.db", "restored.db"] {
            assert_same(folder, ["a.db", copy], &sample.fingerprint(true));
        }
    });
}

#[test]
fn a_restore_from_a_missing_or_empty_file_changes_nothing() {
    let folder = Folder::new();
    folder.write("empty.db", "");
    folder
        .run(&["a.db", TABLE, ".restore typo.db"])
        .fails_with("cannot open \"typo.db\"");
    folder
        .run(&["a.db", ".restore empty.db"])
        .fails_with("holds no database");
    assert!(!folder.join("typo.db").exists());
    assert_eq!(folder.run(&["a.db", "SELECT * FROM t"]).ok(), "1\n");
}

#[test]
fn a_restore_takes_a_sound_file_that_the_engine_cannot_fully_check() {
    let foreign_collation = "CREATE INDEX i ON t(a COLLATE NOCASE);\n.dbconfig defensive off
        PRAGMA writable_schema=ON; UPDATE sqlite_schema SET sql = replace(sql, 'NOCASE', 'THEIRS');";
    let stale_index = "CREATE VIRTUAL TABLE f USING fts4(a, content=t);";
    for oddity in [foreign_collation, stale_index] {
        let folder = Folder::new();
        output(&folder, "a.db", format!("{TABLE};\n{oddity}"));
        assert_eq!(
            folder
                .run(&["b.db", ".restore a.db", "SELECT a FROM t NOT INDEXED"])
                .ok(),
            "1\n"
        );
    }
}

#[test]
fn checking_the_source_of_a_backup_leaves_its_constraints_in_force() {
    let script =
        "CREATE TABLE t(a CHECK (a > 0));\n.backup b.db\n.backup b.db\nINSERT INTO t VALUES(0);";
    let ran = Folder::new().script(&[], script);
    assert_eq!(ran.fails_with("CHECK constraint").err().lines().count(), 1);
}

#[test]
fn a_backup_that_fails_leaves_no_file() {
    let folder = Folder::new();
    folder
        .run(&[":memory:", ".backup nowhere copy.db"])
        .fails_with("unknown database nowhere");
    assert_eq!(folder.path().read_dir().unwrap().count(), 0);
}

#[test]
fn a_clone_does_not_replace_a_file() {
    let folder = Folder::new();
    folder.write("taken", "mine");
    folder
        .run(&[":memory:", ".clone taken"])
        .fails_with("File \"taken\" already exists.");
    assert_eq!(folder.read("taken"), b"mine");
}

#[test]
fn an_old_log_is_not_applied_to_a_new_backup() {
    let folder = Folder::new();
    folder.write("copy.db-wal", "frames");
    let ran = folder.run(&["a.db", TABLE, ".backup copy.db"]);
    assert!(
        ran.status == Some(0) && ran.err().contains("copy.db-wal.stray"),
        "{ran:?}"
    );
    assert_eq!(folder.read("copy.db-wal.stray"), b"frames");
}

#[test]
fn an_appended_backup_keeps_the_rest_of_its_file() {
    let folder = Folder::new();
    folder.write("program", "#!/bin/sh\n");
    folder
        .run(&["a.db", TABLE, ".backup --append program"])
        .ok();
    assert!(folder.read("program").starts_with(b"#!/bin/sh\n"));
    assert_eq!(
        folder.run(&["-append", "program", "SELECT * FROM t"]).ok(),
        "1\n"
    );
}

#[test]
fn the_guards_hold() {
    let folder = Folder::new();
    folder.write("root/keep", "");
    folder.run(&["root/a.db", TABLE, ".backup outside.db"]).ok();
    let before = folder.read("root/a.db");
    for command in [
        ".restore outside.db",
        ".backup root/a.db",
        ".backup file:root/a.db",
    ] {
        folder
            .run(&["-readonly", "root/a.db", command])
            .fails_with("readonly");
    }
    for command in [
        ".backup ../new.db",
        ".clone ../new.db",
        ".restore ../outside.db",
        ".diff ../outside.db",
    ] {
        folder
            .run(&["-root", "root", "a.db", command])
            .fails_with("root");
    }
    folder
        .run(&["-safe", "root/a.db", ".diff outside.db"])
        .fails_with("safe mode");
    assert!(folder.read("root/a.db") == before && !folder.join("new.db").exists());
    folder
        .run(&[
            "-root",
            "root",
            "a.db",
            ".backup b.db",
            ".clone c.db",
            ".restore b.db",
        ])
        .ok();
    assert_eq!(folder.run(&["root/c.db", "SELECT * FROM t"]).ok(), "1\n");
}
