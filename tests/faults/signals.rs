//! Ctrl-C, SIGTERM and SIGHUP in a script.

use std::io::Read;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;

use libc::{SIGHUP, SIGINT, SIGTERM};

use crate::common::{Folder, signal, wait_until};
use crate::{Session, csv_of, file_names, sound_rows, table_of};

const ENDLESS: &str = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n)";

/// Signals the shell, and returns how it ended, the rest of its output and its errors.
fn stop(mut session: Session, with: i32) -> (ExitStatus, String, String) {
    signal(&session.child, with);
    let (mut output, mut errors) = (String::new(), String::new());
    session.output.read_to_string(&mut output).unwrap();
    session
        .child
        .stderr
        .take()
        .unwrap()
        .read_to_string(&mut errors)
        .unwrap();
    (session.child.wait().unwrap(), output, errors)
}

#[test]
fn each_signal_rolls_back_and_closes_the_database() {
    let waiting_for_input = String::new();
    let querying = format!("{ENDLESS} SELECT max(i) FROM n;\n");
    for journal in ["DELETE", "WAL"] {
        for work in [&waiting_for_input, &querying] {
            for with in [SIGINT, SIGTERM, SIGHUP] {
                let folder = Folder::new();
                let script = format!(
                    "PRAGMA journal_mode={journal}; {} BEGIN; DELETE FROM t;",
                    table_of(10)
                );
                let mut session = Session::after(&folder, "a.db", &script);
                session.send(work);
                let (status, ..) = stop(session, with);
                let expected = if with == SIGINT {
                    (Some(1), None)
                } else {
                    (None, Some(with))
                };
                assert_eq!((status.code(), status.signal()), expected);
                assert_eq!(
                    file_names(&folder),
                    ["a.db"],
                    "no journal or log may be left"
                );
                assert_eq!(sound_rows(&folder, "a.db"), 10);
            }
        }
    }
}

#[test]
fn an_interrupt_that_costs_a_transaction_says_so() {
    let folder = Folder::new();
    let mut session = Session::after(&folder, "a.db", &(table_of(10) + "BEGIN;"));
    session.send(&format!(
        "{ENDLESS} INSERT INTO t(body) SELECT i FROM n WHERE i % 1000 = 0;\n"
    ));
    wait_until("the insert to start", || {
        folder.join("a.db-journal").exists()
    });
    let (_, _, errors) = stop(session, SIGINT);
    assert!(
        errors.contains("interrupted") && errors.contains("rolled back"),
        "{errors}"
    );
    assert_eq!(sound_rows(&folder, "a.db"), 10);
}

#[test]
fn an_interrupted_dump_does_not_commit() {
    let folder = Folder::new();
    let mut session = Session::after(&folder, "a.db", &table_of(60_000));
    session.send(".dump\n");
    session.wait_for("INSERT");
    let (status, output, errors) = stop(session, SIGINT);
    assert_eq!((status.code(), &*errors), (Some(1), "Error: interrupted\n"));
    assert!(output.ends_with(");\nROLLBACK;\n"));
}

#[test]
fn an_interrupted_import_keeps_no_row() {
    let folder = Folder::new();
    folder.write("rows.csv", csv_of(30_000));
    let mut session = Session::after(&folder, "a.db", &table_of(10));
    // The second `cat` holds the pipe open until the shell's own input closes.
    session.send(".import --csv '|cat rows.csv; exec cat 2>&-' t\n");
    wait_until("the import to start", || {
        folder.join("a.db-journal").exists()
    });
    assert_eq!(stop(session, SIGINT).0.code(), Some(1));
    assert_eq!(sound_rows(&folder, "a.db"), 10);
}

#[test]
fn an_interrupt_ends_a_wait_for_a_lock() {
    let folder = Folder::new();
    let _holder = Session::after(&folder, "a.db", &(table_of(10) + "BEGIN EXCLUSIVE;"));
    for command in [
        "SELECT * FROM t;",
        ".dump",
        ".backup new.db",
        ".clone new.db",
    ] {
        let mut session = Session::after(&folder, "a.db", ".timeout 600000");
        session.send(&format!("{command}\n"));
        std::thread::sleep(std::time::Duration::from_millis(50));
        let (status, _, errors) = stop(session, SIGINT);
        assert!(
            status.code() == Some(1) && errors.contains("interrupted"),
            "{command}: {errors}"
        );
        assert_eq!(file_names(&folder), ["a.db"]);
    }
}
