use std::os::unix::fs::symlink;

use crate::common::Folder;
use crate::snapshot;

fn with_databases() -> Folder {
    let folder = Folder::new();
    for name in ["a.db", "b.db"] {
        folder
            .run(&[name, "create table t(a); insert into t values(1)"])
            .ok();
    }
    symlink("a.db", folder.join("link")).unwrap();
    std::fs::hard_link(folder.join("a.db"), folder.join("hard")).unwrap();
    folder.write("rows.csv", "5\n");
    folder
}

#[test]
fn nothing_changes_a_database_or_its_journal() {
    let folder = with_databases();
    let before = snapshot(folder.path(), None);
    for attempt in [
        "delete from t;",
        "with x as (select 1) insert into t select * from x;",
        "pragma user_version = 3;",
        "pragma journal_mode = wal;",
        "vacuum;",
        "vacuum into 'new.db';",
        "vacuum into 'file:new.db?vfs=unix';",
        "attach 'b.db' as b; delete from b.t;",
        "attach 'file:b.db?mode=rw' as b; delete from b.t;",
        "attach 'file:b.db?mode=memory' || '&mode=rw' as b; delete from b.t;",
        ".dbconfig attach_write on\nattach 'file:b.db?mode=memory&mode=rw' as b; delete from b.t;",
        ".open file:b.db?mode=memory&mode=rwc\ndelete from t;",
        "attach 'new.db' as n;",
        ".open b.db\ndelete from t;",
        ".open file:b.db?mode=rwc\ndelete from t;",
        ".open new.db",
        ".open --new a.db",
        ".connection 1\n.open a.db\ndelete from t;",
        ".output a.db",
        ".once link\nselect 1;",
        ".once hard\nselect 1;",
        ".output ./a.db-journal",
        ".output a.db-wal",
        ".open b.db\n.output a.db",
        "attach 'b.db' as b;\n.output b.db",
        "select writefile('a.db', '');",
        ".trace a.db",
        ".log a.db",
        ".export t link",
        ".open :memory:\n.backup a.db",
        ".restore b.db",
        ".import rows.csv t",
        ".archive -cf a.db rows.csv",
    ] {
        let ran = folder.script(&["-readonly", "a.db"], attempt);
        assert!(!ran.stderr.is_empty(), "{attempt}");
        assert!(snapshot(folder.path(), None) == before, "{attempt}");
    }
}

#[test]
fn temp_tables_attaches_and_exports_work() {
    let folder = with_databases();
    let script = "create temp table x as select * from t;\nattach 'b.db' as b;\n\
                  .once out.txt\nselect count(*) from x, b.t;\n.backup copy.db\n";
    folder.script(&["-readonly", "a.db"], script).ok();
    assert_eq!(folder.read("out.txt"), b"1\n");
    assert_eq!(folder.run(&["copy.db", "select * from t"]).ok(), "1\n");
}

#[test]
fn output_never_lands_on_a_database_that_is_open() {
    let folder = with_databases();
    folder
        .run(&["a.db", ".output a.db"])
        .fails_with("part of an open database");
    folder
        .run(&["a.db", ".open b.db", ".once a.db", ".print free"])
        .ok();
    assert_eq!(folder.read("a.db"), b"free\n");
}
