use std::fs;
use std::io::Write;
use std::os::unix::process::ExitStatusExt;

use crate::ENDLESS;
use crate::pty::{Setup, Terminal, assert_has, with_schema};

fn with_uncommitted_row(setup: Setup) -> Terminal {
    setup.script("create table t(a)");
    let mut terminal = setup.start(&["app.db"]);
    terminal.run("begin; insert into t values(1);");
    terminal
}

#[test]
fn the_prompt_names_the_database_and_marks_a_transaction() {
    let mut terminal = Setup::new().start(&["new.db"]);
    assert_has(&terminal.text(), "\"new.db\" is a new database");
    assert!(!terminal.setup.path("new.db").exists());
    assert_eq!(terminal.typed(), "new.db> ");
    terminal.run("begin;");
    assert_eq!(terminal.typed(), "new.db*> ");
    terminal.run("commit;");
    assert_has(&terminal.run(".open other.db"), "\"other.db\" is a new");
    assert_eq!(terminal.typed(), "other.db> ");
}

#[test]
fn a_write_reports_its_rows_and_time() {
    let mut terminal = with_schema(
        "create table t(a); create table log(a); create trigger g after delete on t begin insert into log values(1); end",
    );
    let reply = terminal.run("insert into t values(1), (2), (3);");
    assert!(
        reply.starts_with("3 rows inserted (") && reply.ends_with("s)"),
        "{reply}"
    );
    fs::write(terminal.setup.path("two.csv"), "n\n1\n2\n").unwrap();
    terminal.assert_replies(&[
        ("update t set a = 0 where a > 9;", "0 rows updated"),
        ("delete from t where a = 1;", "1 row deleted, and 1 more"),
        (".import --csv two.csv plain", "2 rows written"),
        (".import --auto two.csv typed", "2 rows written"),
        ("create index i on t(a);", "Index created"),
        ("create table if not exists t(a);", "Nothing to change"),
        ("begin;", ""),
        (".open app.db", "The open transaction was rolled back."),
    ]);
}

#[test]
fn unknown_names_get_a_suggestion() {
    with_schema("create table users(email)").assert_replies(&[
        ("select * from usres;", "table: usres\nDid you mean users?"),
        ("select 1; select emial from users;", "Did you mean email?"),
        ("select lowr('A');", "Did you mean lower?"),
        (".tabels", "Did you mean .tables?"),
        (".describe user", "Did you mean users?"),
        (".summarize select emial from users", "Did you mean email?"),
    ]);
}

#[test]
fn a_slow_query_shows_its_time_and_ctrl_c_stops_only_it() {
    let mut terminal = Setup::new().columns(120).start(&["-list"]);
    terminal.run("create temp table t as select 615 as v;");
    terminal.send(&format!("\x1b[200~{ENDLESS}\rdrop table t;\x1b[201~\r"));
    terminal.wait_for("s elapsed");
    terminal.send("\x03");
    terminal.wait_for_prompt();
    assert_has(&terminal.text(), "interrupted");
    assert!(!terminal.text().contains("elapsed"));
    assert_eq!(terminal.run("select v from t;"), "615");
}

#[test]
fn a_slow_command_shows_a_bar_with_the_time_left() {
    let mut terminal = with_schema("create table t(a)");
    let mut file = fs::File::create(terminal.setup.path("rows.csv")).unwrap();
    file.write_all("a row of some length\n".repeat(200_000).as_bytes())
        .unwrap();
    terminal.run("create temp trigger pause after insert on t when new.rowid > 50000 begin select usleep(1000); end;");

    terminal.send(".import --csv rows.csv t\r");
    terminal.wait_until("a bar", |terminal| {
        terminal.text().contains("█░") && terminal.text().ends_with(" left")
    });
    terminal.send("\x03");
    terminal.wait_for_prompt();
    assert!(!terminal.text().contains('█'));
}

#[test]
fn leaving_asks_about_an_open_transaction() {
    for (leave, answer, rows) in [
        ("\x04", "y\r", "1\n"),
        (".quit\r", "n\r", "0\n"),
        (".exit 3\r", "yes\r", "1\n"),
        (".read '|echo .exit 3'\r", "y\r", "1\n"),
        ("exit\r", "\x04", "0\n"),
    ] {
        let mut terminal = with_uncommitted_row(Setup::new());
        terminal.send(leave);
        terminal.wait_for("Commit it?");
        terminal.send(answer);
        assert_eq!(
            terminal.wait_for_exit().code(),
            Some(if leave.contains('3') { 3 } else { 0 })
        );
        assert_eq!(terminal.setup.script("select count(*) from t"), rows);
    }
}

#[test]
fn a_cancelled_or_failed_commit_keeps_the_shell_and_the_transaction() {
    let mut terminal = with_uncommitted_row(Setup::new());
    assert_has(&terminal.run(".quit\rc"), "Commit it?");
    let mut reader = terminal.setup.start(&["app.db"]);
    reader.run("begin; select * from t;");
    assert_has(&terminal.run(".quit\ry"), "database is locked");
    assert_eq!(terminal.typed(), "app.db*> ");
}

#[test]
fn termination_at_the_prompt_rolls_back_and_restores_the_terminal() {
    for (signal, kind) in [
        (libc::SIGTERM, "xterm"),
        (libc::SIGHUP, "xterm"),
        (libc::SIGTERM, "dumb"),
    ] {
        let mut terminal = with_uncommitted_row(Setup::new().variable("TERM", kind));
        terminal.send("commit");
        terminal.wait_for_typed("commit");
        terminal.signal(signal);
        assert_eq!(terminal.wait_for_exit().signal(), Some(signal));
        assert!(terminal.is_cooked() && !terminal.screen().bracketed_paste());
        assert_has(&terminal.text(), "rolled back");
        assert!(!terminal.setup.path("app.db-journal").exists());
        assert_eq!(terminal.setup.script("select count(*) from t"), "0\n");
    }
}

#[test]
fn a_script_shows_its_time_except_while_a_program_has_the_screen() {
    let mut terminal = Setup::new().start(&[]);
    fs::write(
        terminal.setup.path("slow.sql"),
        format!(".shell sleep 2; echo woke\n{ENDLESS}"),
    )
    .unwrap();
    terminal.send(".read slow.sql\r");
    terminal.wait_for("s elapsed");
    let raw = String::from_utf8_lossy(&terminal.raw);
    assert!(
        raw.find("woke").unwrap() < raw.find("elapsed").unwrap(),
        "{raw}"
    );
}

#[test]
fn a_fatal_signal_restores_the_terminal() {
    for signal in [libc::SIGQUIT, libc::SIGUSR1] {
        let mut terminal = Setup::new().start(&[]);
        terminal.signal(signal);
        assert_eq!(terminal.wait_for_exit().signal(), Some(signal));
        assert!(terminal.is_cooked() && !terminal.screen().bracketed_paste());
    }
}

#[test]
fn termination_does_not_wait_for_the_second_key_of_a_pair() {
    let mut terminal = with_uncommitted_row(Setup::new());
    terminal.send("commit\x16");
    terminal.wait_for_typed("commit");
    terminal.signal(libc::SIGTERM);
    assert_eq!(terminal.wait_for_exit().signal(), Some(libc::SIGTERM));
    assert!(terminal.is_cooked());
    assert_eq!(terminal.setup.script("select count(*) from t"), "0\n");
}

#[test]
fn a_row_shows_while_the_next_is_stuck_in_one_call() {
    let mut terminal = Setup::new().start(&["-list"]);
    terminal.run(".shell mkfifo stuck");
    terminal.send("select 6 * 7 union all select readfile('stuck');\r");
    terminal.wait_for("42");
}

#[test]
fn completion_does_not_wait_for_a_lock() {
    let mut terminal = with_schema("create table t(a)");
    terminal.run(".timeout 600000");
    let holder = rusqlite::Connection::open(terminal.setup.path("app.db")).unwrap();
    holder.execute_batch("begin exclusive").unwrap();
    terminal.send("select * from zz\t -- typed on");
    terminal.wait_for_typed("typed on");
}
