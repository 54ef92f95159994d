//! The program between pipes: flushing, closed ends, signals and failed writes.

#![cfg(unix)]

mod common;

use std::io::{BufRead, BufReader, Lines, Write};
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, ChildStdout};

use common::{Folder, finish, signal};

const ENDLESS: &str = "with recursive n(i) as (select 1 union all select i + 1 from n)";

/// A shell whose standard input stays open.
struct Driven {
    child: Child,
    lines: Lines<BufReader<ChildStdout>>,
}

impl Driven {
    fn start(folder: &Folder) -> Self {
        let mut child = folder.command(&["a.db"]).spawn().unwrap();
        let lines = BufReader::new(child.stdout.take().unwrap()).lines();
        Self { child, lines }
    }

    fn ask(&mut self, input: &str) -> String {
        writeln!(self.child.stdin.as_ref().unwrap(), "{input}").unwrap();
        self.lines.next().unwrap().unwrap()
    }

    /// Sends `number` while standard input is still open, and returns how the shell ended.
    fn stop(mut self, number: i32) -> (std::process::ExitStatus, String) {
        let _open = self.child.stdin.take();
        signal(&self.child, number);
        let output = self.child.wait_with_output().unwrap();
        (output.status, String::from_utf8(output.stderr).unwrap())
    }
}

#[test]
fn each_answer_comes_before_more_input_is_awaited() {
    let folder = Folder::new();
    let mut shell = Driven::start(&folder);
    assert_eq!(shell.ask("select 1;"), "1");
    assert_eq!(shell.ask(".print two"), "two");
    assert_eq!(shell.ask("select\n3\ngo"), "3");
    assert_eq!(finish(shell.child, b"").status, Some(0));
}

#[test]
fn a_row_shows_while_its_query_is_still_busy() {
    for (rows, last) in [
        ("select 1", "1"),
        ("select i from (select i from n limit 5000)", "5000"),
    ] {
        let folder = Folder::new();
        let mut shell = Driven::start(&folder);
        let mut line = shell.ask(&format!("{ENDLESS} {rows} union all select max(i) from (with recursive m(i) as (select 1 union all select i + 1 from m) select i from m);"));
        while line != last {
            line = shell.lines.next().unwrap().unwrap();
        }
        assert_eq!(shell.stop(libc::SIGINT).0.code(), Some(1));
    }
}

#[test]
fn ctrl_c_stops_a_script_and_says_what_was_lost() {
    for work in [
        String::new(),
        format!("{ENDLESS} insert into t select max(i) from n;\n.print went on"),
    ] {
        let folder = Folder::new();
        let mut shell = Driven::start(&folder);
        shell.ask(&format!(
            "create table t(a); begin; insert into t values(1);\n.print ready\n{work}"
        ));
        let (status, errors) = shell.stop(libc::SIGINT);
        assert_eq!(status.code(), Some(1));
        assert_eq!(errors.matches("interrupted").count(), 1, "{errors}");
        assert_eq!(
            errors.matches("transaction was rolled back").count(),
            1,
            "{errors}"
        );
        assert_eq!(folder.run(&["a.db", "select count(*) from t"]).ok(), "0\n");
    }
}

#[test]
fn termination_closes_the_database_and_shows_in_the_status() {
    let folder = Folder::new();
    let mut shell = Driven::start(&folder);
    shell.ask("create table t(a); begin; insert into t values(1); select 1;");
    assert_eq!(shell.stop(libc::SIGTERM).0.signal(), Some(libc::SIGTERM));
    assert!(!folder.join("a.db-journal").exists());
}

#[test]
fn a_closed_pipe_ends_it_quietly() {
    let folder = Folder::new();
    let mut shell = Driven::start(&folder);
    shell.ask(&format!("{ENDLESS} select i from n;"));
    drop(shell.lines);
    let ran = finish(shell.child, b"");
    assert_eq!((ran.status, &*ran.err()), (Some(141), ""));
}

#[test]
fn a_program_that_has_seen_enough_is_no_failure_but_one_that_fails_is() {
    let folder = Folder::new();
    let script = format!(".once |head -1\n{ENDLESS} select i from n;\nselect 'next';");
    assert_eq!(folder.script(&[], script).ok(), "1\nnext\n");
    for script in [
        ".once |exit 3\nselect 1;",
        ".output |cat; exit 3\nselect 1;",
        ".read '|exit 3'",
    ] {
        folder.script(&[], script).fails_with("exit status: 3");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn lost_output_is_a_failure_wherever_it_is_printed() {
    let folder = Folder::new();
    for arguments in [
        &[":memory:", "select 1"][..],
        &[":memory:", ".print 1"],
        &[":memory:", ".help"],
        &["-cmd", "select 1"],
        &["-echo", ":memory:", ".quit"],
        &["-version"],
    ] {
        let full = std::fs::File::create("/dev/full").unwrap();
        let ran = finish(folder.command(arguments).stdout(full).spawn().unwrap(), b"");
        assert_eq!(
            ran.fails_with("No space left on device")
                .err()
                .lines()
                .count(),
            1,
            "{}",
            ran.err()
        );
    }
    folder
        .script(&[], ".once /dev/full\nselect 1;")
        .fails_with("cannot write to \"/dev/full\"");
}

#[test]
fn a_byte_order_mark_and_a_nul_are_dealt_with() {
    let folder = Folder::new();
    assert_eq!(
        folder.script(&[], "\u{feff}.print 1\r\nselect 2;").ok(),
        "1\n2\n"
    );
    let ran = folder.script(&[], "select 1 \0 where 0;\nselect 2;");
    assert_eq!(ran.fails_with("NUL byte").out(), "2\n");
}

#[test]
fn an_error_in_a_huge_statement_is_short() {
    let ran = Folder::new().script(&[], format!("select '{}", "x".repeat(1 << 20)));
    assert!(ran.fails_with("unrecognized token").stderr.len() < 3000);
}

#[test]
fn a_database_is_not_created_until_it_is_needed() {
    let folder = Folder::new();
    folder.run(&["a.db", ".print 1"]).ok();
    folder
        .run(&["a.db", "select 1", "-bogus"])
        .fails_with("unknown option");
    assert!(!folder.join("a.db").exists());
}

#[test]
fn a_failed_open_keeps_the_old_database() {
    let ran = Folder::new().script(
        &[],
        "create table t as select 5;\n.open no/such.db\nselect * from t;",
    );
    assert_eq!(
        ran.fails_with("unable to open database \"no/such.db\"")
            .out(),
        "5\n"
    );
}
