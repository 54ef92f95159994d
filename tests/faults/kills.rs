//! SIGKILL at many points. What is checked holds wherever the kill lands.

use std::time::Instant;

use crate::common::{Folder, Ran, finish};
use crate::{csv_of, sound_rows, table_of};

const POINTS: u32 = 12;
/// More than the page cache holds, so that the file changes before the commit.
const ROWS: u32 = 40_000;

/// Runs once to the end, then kills the same work at points spread over the time that took.
/// Each run has a fresh copy of `start`, and `check` sees what it left.
fn kill_throughout(start: &Folder, arguments: &[&str], check: impl Fn(&Folder, &Ran)) {
    let fresh = || {
        let folder = Folder::new();
        for name in crate::file_names(start) {
            std::fs::copy(start.join(&name), folder.join(&name)).unwrap();
        }
        folder
    };
    let folder = fresh();
    let started = Instant::now();
    let whole = folder.run(arguments);
    let duration = started.elapsed();
    whole.ok();
    check(&folder, &whole);
    for point in 0..POINTS {
        let folder = fresh();
        let mut child = folder.command(arguments).spawn().unwrap();
        std::thread::sleep(duration * point / POINTS);
        child.kill().unwrap();
        check(&folder, &finish(child, b""));
    }
}

#[track_caller]
fn assert_before_or_after(rows: u32, ran: &Ran, before: u32, after: u32) {
    assert!(
        rows == after || rows == before && ran.status.is_none(),
        "{rows} rows"
    );
}

#[test]
fn an_import_keeps_all_its_rows_or_none() {
    for journal in ["DELETE", "WAL"] {
        let start = Folder::new();
        start
            .run(&[
                "a.db",
                &format!("PRAGMA journal_mode={journal}"),
                &table_of(10),
            ])
            .ok();
        start.write("rows.csv", csv_of(ROWS));
        kill_throughout(
            &start,
            &["a.db", ".import --csv rows.csv t"],
            |folder, ran| {
                assert_before_or_after(sound_rows(folder, "a.db"), ran, 10, ROWS + 10);
            },
        );
    }
}

#[test]
fn a_new_copy_is_whole_or_absent() {
    let start = Folder::new();
    start.run(&["a.db", &table_of(ROWS)]).ok();
    for command in [
        ".backup copy.db",
        ".backup --async copy.db",
        ".clone copy.db",
    ] {
        kill_throughout(&start, &["a.db", command], |folder, ran| {
            let rows = if folder.join("copy.db").exists() {
                sound_rows(folder, "copy.db")
            } else {
                0
            };
            assert_before_or_after(rows, ran, 0, ROWS);
        });
    }
}

#[test]
fn a_database_that_is_replaced_is_the_old_one_or_the_new() {
    let start = Folder::new();
    start.run(&["new.db", &table_of(ROWS)]).ok();
    start.run(&["old.db", &table_of(ROWS / 2)]).ok();
    for arguments in [["new.db", ".backup old.db"], ["old.db", ".restore new.db"]] {
        kill_throughout(&start, &arguments, |folder, ran| {
            assert_before_or_after(sound_rows(folder, "old.db"), ran, ROWS / 2, ROWS);
            assert_eq!(sound_rows(folder, "new.db"), ROWS);
        });
    }
}

#[test]
fn a_script_keeps_each_transaction_that_it_acknowledged() {
    const EACH: u32 = 500;
    let start = Folder::new();
    start.run(&["a.db", &table_of(0)]).ok();
    let rows = format!("INSERT INTO t VALUES(NULL,'{:0100}');\n", 0).repeat(EACH as usize);
    start.write(
        "long.sql",
        format!("BEGIN;\n{rows}COMMIT;\n.print done\n").repeat(30),
    );
    kill_throughout(&start, &["a.db", ".read long.sql"], |folder, ran| {
        let acknowledged = ran.out().lines().count() as u32 * EACH;
        let rows = sound_rows(folder, "a.db");
        assert!(
            [acknowledged, acknowledged + EACH].contains(&rows),
            "{rows} for {acknowledged}"
        );
    });
}
