use std::fs;

use crate::pty::{Terminal, assert_has, with_schema};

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
fn it_says_what_it_cannot_undo_and_never_passes_over_it_unasked() {
    let mut terminal = pets();
    terminal.run("delete from pets where id = 1;");
    terminal.run("create virtual table words using fts5(a);");
    terminal.run("insert into words values('a');");
    fs::write(
        terminal.setup.path("more.sql"),
        "insert into pets values(3, 'Bo');",
    )
    .unwrap();
    terminal.run(".read more.sql");
    for reason in [
        "is not recorded",
        "the virtual table",
        "it changed the schema",
    ] {
        for _ in 0..2 {
            assert_has(&terminal.run(".undo --yes").replace('\n', ""), reason);
        }
        assert_eq!(names(&terminal), "Tom,Bo");
        terminal.run(".undo --skip");
    }
    terminal.run(".undo --yes");
    assert_eq!(names(&terminal), "Rex,Tom,Bo");
}

#[test]
fn it_forgets_what_was_rolled_back_and_what_was_in_another_database() {
    let mut terminal = pets();
    terminal.run("insert into pets values(3, 'Bo');");
    terminal.run("begin; delete from pets; rollback;");
    terminal
        .run("begin; delete from pets where id = 1; insert or rollback into pets values(2, 'x');");
    assert_has(&terminal.run(".undo --yes"), "Undone: insert");
    terminal.run("delete from pets;");
    terminal.run(".open app.db");
    assert_has(&terminal.run(".undo --yes"), "nothing to undo");
}

#[test]
fn a_restore_stands_in_its_way_only_if_it_succeeded() {
    pets().assert_replies(&[
        (".backup copy.db", ""),
        ("delete from pets;", "2 rows deleted"),
        (".restore missing.db", "cannot open"),
        (".undo --yes", "Undone: delete"),
        (".restore copy.db", ""),
        (".undo --yes", "cannot undo \".restore"),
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
