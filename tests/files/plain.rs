//! Where a plain `.import` differs from sqlite3's on purpose.

use crate::common::{Folder, finish, signal, wait_until};
use crate::long_file;

#[test]
fn a_nul_is_kept_and_other_encodings_get_one_warning() {
    let folder = Folder::new();
    folder.write("in.csv", b"v\na\0b\nna\xefve\ncaf\xe9\n");
    let ran = folder.run(&[":memory:", ".import --csv in.csv t", "select hex(v) from t"]);
    ran.gives(
        "610062\n6E61EF7665\n636166E9\n",
        &["in.csv:3: the text is not UTF-8", "--auto"],
    );
    assert_eq!(ran.err().lines().count(), 1);
}

#[test]
fn an_open_quote_fails() {
    let folder = Folder::new();
    folder.write("in.csv", "k,v\n1,\"open\n2,b\n");
    folder
        .run(&[":memory:", ".import --csv in.csv t"])
        .fails_with("in.csv:2: unterminated \"-quoted field");
}

#[test]
fn a_failing_command_leaves_nothing() {
    let folder = Folder::new();
    folder
        .run(&["a.db", ".import --csv '|echo a; echo 1; exit 3' t"])
        .fails_with("failed");
    assert_eq!(
        folder
            .run(&["a.db", "select count(*) from sqlite_schema"])
            .ok(),
        "0\n"
    );
}

#[test]
fn a_full_database_keeps_no_row_of_the_import_but_all_before_it() {
    let folder = Folder::new();
    folder.write(
        "in.csv",
        long_file("a,b", |number| format!("{number},some text"), "0,last"),
    );
    for import in [".import --csv in.csv t", ".import --auto in.csv t"] {
        let script = format!(
            "create table t(a, b); insert into t values (1, 2); pragma max_page_count = 20;\n{import}\nselect count(*) from t;"
        );
        assert_eq!(
            folder.script(&[], script).fails_with("full").out(),
            "20\n1\n"
        );
    }
}

#[test]
fn a_deferred_foreign_key_is_reported() {
    let script = "pragma foreign_keys = on; create table p(k primary key);\n\
        create table t(a references p deferrable initially deferred);\n\
        .import --csv <<END t\n1\nEND\nselect count(*) from t;";
    assert_eq!(
        Folder::new()
            .script(&[], script)
            .fails_with("FOREIGN KEY")
            .out(),
        "0\n"
    );
}

#[test]
fn ascii_mode_keeps_a_row_whose_first_field_is_empty() {
    let folder = Folder::new();
    folder.write("in", "a\x1fb\x1e\x1e\x1fx\x1e");
    assert_eq!(
        folder
            .run(&[
                ":memory:",
                ".mode ascii",
                ".import in t",
                ".mode quote",
                "select * from t"
            ])
            .ok(),
        "'','x'\n"
    );
}

#[test]
fn an_interrupt_keeps_no_rows() {
    let folder = Folder::new();
    folder.write(
        "in.csv",
        long_file("a", |number| format!("row number {number}"), "last"),
    );
    let child = folder
        .command(&[
            "a.db",
            ".import --csv '|cat in.csv; touch sent; exec sleep 60' t",
        ])
        .spawn()
        .unwrap();
    wait_until("the rows to be sent", || folder.join("sent").exists());
    signal(&child, libc::SIGINT);
    assert_eq!(finish(child, b"").status, Some(1));
    assert_eq!(
        folder
            .run(&["a.db", "select count(*) from sqlite_schema"])
            .ok(),
        "0\n"
    );
}

#[test]
fn a_refused_row_ends_the_wait_for_an_idle_pipe_under_bail() {
    let import = ".import --csv '|echo 10; echo 20; echo 10; printf 3; exec sleep 600' t";
    let folder = Folder::new();
    folder
        .run(&["-bail", "a.db", "create table t(a unique)", import])
        .fails_with("<pipe>:3: INSERT failed");
    assert_eq!(folder.run(&["a.db", "select a from t"]).ok(), "10\n20\n");
}

#[test]
fn an_import_takes_no_lock_before_its_first_row() {
    let folder = Folder::new();
    folder.run(&["a.db", "create table t(a int)"]).ok();
    // The other writer would find the database locked.
    let other = format!(
        "{} a.db \\\"insert into t values(1)\\\"",
        env!("CARGO_BIN_EXE_litesh")
    );
    let import = format!(".import --csv \"|printf 20000; sleep 0.2; {other}; echo 3\" t");
    folder.run(&["a.db", &import]).ok();
    assert_eq!(folder.run(&["a.db", "select a from t"]).ok(), "1\n200003\n");
}

#[test]
fn a_header_of_too_many_fields_is_refused() {
    let folder = Folder::new();
    folder.write("in.csv", ",".repeat(1_000_000));
    folder
        .run(&[":memory:", ".import --csv in.csv t"])
        .fails_with("too many columns");
    folder
        .run(&[":memory:", ".import --auto in.csv t"])
        .fails_with("more than 2000 columns");
}

#[test]
fn a_row_that_costs_the_transaction_ends_the_import() {
    let folder = Folder::new();
    let wide = "x".repeat(600);
    folder.write("in.csv", format!("1,a,a\n2,{wide},{wide}\n3,c,c\n"));
    let script = "create table t(a, b, c);\n.limit length 1000\n.import --csv in.csv t\n";
    let ran = folder.script(&["a.db"], script);
    ran.fails_with("on line 2, so the transaction was rolled back");
    assert_eq!(folder.run(&["a.db", "select count(*) from t"]).ok(), "0\n");
}

#[test]
fn the_log_sees_no_batch() {
    let folder = Folder::new();
    let keys: String = (1..900)
        .chain([5])
        .chain(900..999)
        .map(|key| format!("{key}\n"))
        .collect();
    folder.write("in.csv", keys);
    let commands = [
        "",
        "create table t(k unique)",
        ".log stdout",
        ".import --csv in.csv t",
    ];
    assert_eq!(folder.run(&commands).out().matches("aborts").count(), 1);
}

#[test]
fn a_folder_is_named_as_one() {
    let ran = Folder::new().run(&[":memory:", ".import . t"]);
    ran.fails_with("it is a folder");
}
