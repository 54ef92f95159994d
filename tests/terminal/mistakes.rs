//! A person in a hurry, beside another process.

use std::io::Write;
use std::process::Stdio;

use crate::pty::{Setup, assert_has, with_schema};

const TABLE: &str = "create table t(a); insert into t values(1), (-1)";
const REBUILD: &str = "begin;\rcreate table n(a check(a > 0));\rinsert into n select * from t;\r\
                       drop table t;\r.print gone\rcommit;";
const STOPPED: &str = "Stopped there. 3 statements did not run:\n  drop table t;\n  .print gone\n  \
                       commit;\nA transaction is open";

#[test]
fn a_paste_stops_at_its_first_error_whether_or_not_the_terminal_marks_it() {
    let marked = format!("\x1b[200~{REBUILD}\x1b[201~\r");
    let unmarked = format!("{REBUILD}\r");
    for (kind, keys) in [
        ("xterm", &*marked),
        ("xterm", &unmarked),
        ("xterm", REBUILD),
        ("dumb", &unmarked),
    ] {
        let setup = Setup::new().variable("TERM", kind);
        setup.script(TABLE);
        let mut terminal = setup.start(&["app.db"]);
        terminal.send(keys);
        terminal.wait_for(STOPPED);
        terminal.wait_for_prompt();
        assert_has(&terminal.run("select count(*) + 40 from t;"), "42");
    }
}

#[test]
fn a_typed_line_stops_at_its_first_error_and_queries_typed_ahead_still_run() {
    let mut terminal = with_schema("create table t(a unique); insert into t values(1)");
    terminal.send("insert into t values(1); delete from t;\rselect a + 776 from t;\rsel");
    terminal.wait_for("1 statement did not run:\n  delete from t;\nNo transaction is open.");
    terminal.wait_for("777");
    terminal.wait_for_typed("> sel");
    terminal.send("ect none;\r\x04");
    assert_eq!(terminal.wait_for_exit().code(), Some(1));
}

#[test]
fn a_person_may_drop_what_their_script_could_not() {
    let mut terminal = with_schema(TABLE);
    let script = "insert into n select * from t;\ndrop table t;\n";
    std::fs::write(terminal.setup.path("s.sql"), script).unwrap();
    terminal.assert_replies(&[
        (".read s.sql", "refused to drop"),
        ("drop table t;", "Table dropped"),
    ]);
}

#[test]
fn a_write_with_an_unbound_parameter_is_refused() {
    with_schema(TABLE).assert_replies(&[
        (
            "update t set a = :price;",
            "the parameter :price has no value",
        ),
        ("update t set a = ?;", "the parameter ?1 has no value"),
        ("select count(a) + 40, :price from t;", "42"),
        (
            "select writefile('f', :text);",
            "the parameter :text has no value",
        ),
        (".parameter set ?2 7", ""),
        ("update t set a = ?2;", "2 rows updated"),
    ]);
}

#[test]
fn a_lock_is_waited_for_in_plain_sight() {
    let mut terminal = with_schema(TABLE);
    std::fs::write(terminal.setup.path("more.csv"), "a\n5\n").unwrap();
    for (line, done) in [
        ("update t set a = 0;", "2 rows updated"),
        (".undo --yes", "Undone"),
        (".import more.csv t", "1 row written"),
        (".import more.csv u", "1 row written"),
        (".import --csv more.csv v", "1 row written"),
    ] {
        let mut other = terminal.setup.command(&["app.db"]);
        let mut other = other.stdin(Stdio::piped()).spawn().unwrap();
        let mut input = other.stdin.take().unwrap();
        writeln!(input, "begin immediate;\n.once locked\nselect 1;").unwrap();
        terminal.wait_until("the lock", |it| {
            std::fs::remove_file(it.setup.path("locked")).is_ok()
        });
        terminal.clear();
        terminal.send(&format!("{line}\r"));
        terminal.wait_for("Waiting for a lock");
        drop(input);
        other.wait().unwrap();
        assert_has(&terminal.reply(), done);
    }
    assert_has(&terminal.run("pragma busy_timeout;"), "5000");
    assert_eq!(terminal.setup.script("pragma busy_timeout"), "0\n");
}

#[test]
fn an_encrypted_file_is_called_so_and_a_key_stays_out_of_the_history() {
    let setup = Setup::new()
        .variable("SQLITE_HISTORY", "history")
        .columns(120);
    let mut random = fastrand::Rng::with_seed(1);
    let ciphertext: Vec<u8> = (0..8192).map(|_| random.u8(..)).collect();
    std::fs::write(setup.path("secret.db"), &ciphertext).unwrap();
    std::fs::write(
        setup.path("photo.db"),
        [b"\x89PNG", &ciphertext[..]].concat(),
    )
    .unwrap();
    let mut terminal = setup.start(&["secret.db"]);
    terminal.assert_replies(&[
        ("select * from t;", "\"secret.db\" looks encrypted"),
        ("pragma key = 'swordfish';", "does not encrypt"),
        (".open photo.db", ""),
    ]);
    assert!(!terminal.run("select * from t;").contains("encrypted"));
    let history = std::fs::read_to_string(setup.path("history")).unwrap();
    assert!(history.contains("photo") && !history.contains("swordfish"));
}
