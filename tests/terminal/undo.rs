use std::fs;

use crate::pty::{Setup, Terminal, assert_has, with_schema};

fn pets() -> Terminal {
    with_schema(
        "create table pets(id integer primary key, name); insert into pets values(1, 'Rex'), (2, 'Tom')",
    )
}

fn names(terminal: &Terminal) -> String {
    terminal
        .setup
        .script("select group_concat(name) from pets")
        .trim()
        .to_owned()
}

#[test]
fn it_previews_asks_and_steps_back_through_committed_writes() {
    let mut terminal = pets();
    terminal.run("update pets set name = 'Max' where id = 1;");
    terminal.run("delete from pets;");
    let declined = terminal.run(".undo\r");
    assert_has(
        &declined,
        "Undoing delete from pets;\n  restores 2 rows to pets\n",
    );
    assert_has(&declined, "id: 2, name: 'Tom'");
    assert_eq!(names(&terminal), "");
    assert_has(&terminal.run(".undo\ry"), "Undone: delete from pets;");
    assert_eq!(names(&terminal), "Max,Tom");
    assert_has(&terminal.run(".undo\ry"), "id: 1, name: 'Max' → 'Rex'");
    assert_eq!(names(&terminal), "Rex,Tom");
    assert_has(&terminal.run(".undo --yes"), "nothing to undo");
}

#[test]
fn it_refuses_when_another_process_has_changed_the_rows() {
    let mut terminal = pets();
    terminal.run("update pets set name = 'Max';");
    terminal
        .setup
        .script("update pets set name = 'Bo' where id = 2");
    assert_has(&terminal.run(".undo --yes"), "have changed since");
    assert_eq!(names(&terminal), "Max,Bo");
}

#[test]
fn a_script_and_a_paste_are_each_one_change() {
    let mut terminal = pets();
    let script = "insert into pets values(3, 'Bo');\ncreate virtual table words using fts5(a);\n";
    fs::write(terminal.setup.path("more.sql"), script).unwrap();
    terminal.run(".read more.sql");
    terminal.run("\x1b[200~delete from pets where id = 1;\rdrop table pets;\x1b[201~");
    assert_has(
        &terminal.run(".undo\ry"),
        "restores the table pets\n  restores 3 rows to pets",
    );
    assert_eq!(names(&terminal), "Rex,Tom,Bo");
    terminal.run(".undo --yes");
    assert_eq!(terminal.setup.script(".tables").trim(), "pets");
    assert_has(&terminal.run(".redo\ry"), "Redone: insert into pets");
}

#[test]
fn it_asks_before_it_commits_what_it_cannot_record_and_never_passes_over_that_unasked() {
    let setup = Setup::new()
        .variable("LITESH_UNDO_SIZE", "200K")
        .columns(120);
    setup.script("create table t as select zeroblob(999) a from generate_series(1, 999)");
    let mut terminal = setup.start(&["app.db"]);
    terminal.run("create table small(a);");
    for (answer, reply, rows) in [
        ("n", "not committed", "999\n"),
        ("y", "999 rows deleted", "0\n"),
    ] {
        terminal.clear();
        terminal.send("delete from t;\r");
        terminal.wait_for_typed("Commit it anyway? [y/N] ");
        terminal.send(&format!("{answer}\r"));
        assert_has(&terminal.reply(), reply);
        assert_eq!(setup.script("select count(*) from t"), rows);
    }
    terminal.assert_replies(&[
        (".undo --yes", "it changed more than"),
        (".undo --yes", "it changed more than"),
        (".undo --skip", "Left as it is: delete from t;"),
        (".undo --yes", "Undone: create table small"),
    ]);
}

#[test]
fn it_forgets_what_was_rolled_back_and_keeps_each_database_apart() {
    let mut terminal = pets();
    terminal.run("insert into pets values(3, 'Bo');");
    terminal.run("begin; delete from pets; rollback;");
    terminal
        .run("begin; delete from pets where id = 1; insert or rollback into pets values(2, 'x');");
    assert_has(&terminal.run(".undo --yes"), "Undone: insert");
    terminal.run("delete from pets;");
    terminal.run(".open other.db");
    assert_has(&terminal.run(".undo --yes"), "nothing to undo");
    terminal.run(".open app.db");
    assert_has(&terminal.run(".undo --yes"), "Undone: delete from pets;");
}

#[test]
fn a_restore_is_a_change_only_if_it_succeeded() {
    pets().assert_replies(&[
        (".backup copy.db", ""),
        ("delete from pets;", "2 rows deleted"),
        (".restore missing.db", "cannot open"),
        (".undo --yes", "Undone: delete"),
        (".restore copy.db", ""),
        (".undo --yes", "Undone: .restore"),
    ]);
}

#[test]
fn inside_a_transaction_it_commits_nothing() {
    let mut terminal = pets();
    terminal.run("begin; insert into pets values(3, 'Bo'); delete from pets;");
    terminal.run(".undo --yes");
    assert_eq!(
        (terminal.typed().as_str(), names(&terminal).as_str()),
        ("app.db*> ", "Rex,Tom")
    );
    terminal.run("commit;");
    assert_eq!(names(&terminal), "Rex,Tom,Bo");
}
