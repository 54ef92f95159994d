//! The record: when it is written, where, and how much it keeps.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use crate::common::finish;
use crate::{DATABASE, RECORDS, Shop};

const TABLE: &str = "CREATE TABLE t(a); INSERT INTO t VALUES('secret'), (2), (3), (4), (5)";

fn with_variable(
    shop: &Shop,
    (name, value): (&str, &str),
    database: &str,
    sql: &str,
) -> crate::Ran {
    let mut command = shop.0.command(&["-undo", "on", database, sql]);
    finish(command.env(name, value).spawn().unwrap(), b"")
}

#[test]
fn only_a_recorded_and_unguarded_run_writes_one_and_it_is_private() {
    let shop = Shop::new(TABLE);
    for options in [
        &[][..],
        &["-undo", "on", "-safe"],
        &["-undo", "on", "-root", "."],
    ] {
        shop.0
            .run(&[options, &[DATABASE, "INSERT INTO t VALUES(6)"]].concat())
            .ok();
    }
    shop.change("SELECT 1 WHERE 0; UPDATE t SET a = a; BEGIN; DELETE FROM t; ROLLBACK");
    assert!(!shop.0.join(".local").exists());
    shop.change("DELETE FROM t WHERE a = 2; DROP TABLE t");
    let listed = shop.list();
    assert!(
        listed.starts_with("1|20")
            && listed.ends_with(
                "|DELETE FROM t WHERE a = 2;|table t dropped; t: 8 rows deleted|applied\n"
            ),
        "{listed}"
    );
    for path in [shop.0.join(RECORDS), shop.records().remove(0)] {
        assert_eq!(path.metadata().unwrap().permissions().mode() & 0o077, 0);
    }
    assert_eq!(
        shop.0
            .run(&[shop.records()[0].to_str().unwrap(), "PRAGMA user_version"])
            .ok(),
        "1\n"
    );
    shop.0
        .run(&["-undo", "maybe"])
        .fails_with("-undo takes on or off");
}

#[test]
fn a_recorded_run_prints_what_an_unrecorded_one_does() {
    let script = ".trace stdout\n.auth on\n.changes on\nUPDATE t SET a = 0;\nALTER TABLE t ADD b;\nDROP TABLE t;\n";
    let [plain, recorded] = ["off", "on"].map(|undo| {
        Shop::new(TABLE)
            .0
            .script(&["-undo", undo, DATABASE], script)
            .ok()
    });
    assert_eq!(plain, recorded);
}

#[test]
fn vacuum_secure_delete_and_forget_delete_it() {
    for (command, notice) in [
        ("VACUUM", "VACUUM cleared the undo record"),
        (
            "PRAGMA secure_delete = ON; DELETE FROM t",
            "secure_delete cleared the undo record",
        ),
        (".undo --forget", "is deleted"),
    ] {
        let shop = Shop::new(TABLE);
        shop.change("DELETE FROM t WHERE a = 'secret'");
        let undo = if command == "VACUUM" { "off" } else { "on" };
        assert!(
            shop.0
                .run(&["-undo", undo, DATABASE, command])
                .err()
                .contains(notice)
        );
        assert!(shop.records().is_empty());
    }
}

#[test]
fn it_is_never_applied_to_another_database_of_the_same_name() {
    let other = "CREATE TABLE t(a); INSERT INTO t VALUES(7); INSERT INTO t VALUES(8); DELETE FROM t WHERE a = 7";
    for replace in [
        |from, to| fs::rename(from, to),
        |from, to| fs::copy(from, to).map(drop),
    ] as [fn(_, _) -> _; 2]
    {
        let shop = Shop::new(TABLE);
        shop.change("DELETE FROM t WHERE a = 'secret'");
        shop.0.run(&["other.db", other]).ok();
        replace(shop.0.join("other.db"), shop.0.join(DATABASE)).unwrap();
        shop.refuses("another database");
        shop.change("INSERT INTO t VALUES(9)");
        shop.must(".undo");
        shop.refuses("another database");
    }
}

#[test]
fn a_change_that_is_too_large_is_made_with_a_note_and_is_not_passed_over() {
    let shop = Shop::new(&format!(
        "{TABLE}; CREATE TABLE big AS SELECT zeroblob(999) FROM generate_series(1, 2000)"
    ));
    shop.change("DELETE FROM t");
    let ran = with_variable(
        &shop,
        ("LITESH_UNDO_SIZE", "500K"),
        DATABASE,
        "DROP TABLE big",
    );
    assert_eq!((ran.status, ran.err().lines().count()), (Some(0), 1));
    assert!(
        ran.err()
            .contains("cannot be undone: it changed more than the 500 KiB")
    );
    assert!(shop.records()[0].metadata().unwrap().len() < 500 << 10);
    shop.refuses("it changed more than");
    shop.0.run(&[DATABASE, ".undo --skip"]);
    shop.must(".undo");
    assert_eq!(shop.other("SELECT count(*) FROM t"), "5\n");
}

#[test]
fn the_oldest_changes_make_room_and_old_records_of_any_database_go() {
    let shop = Shop::new("CREATE TABLE t AS SELECT randomblob(300000) a");
    for _ in 0..5 {
        with_variable(
            &shop,
            ("LITESH_UNDO_SIZE", "1M"),
            DATABASE,
            "UPDATE t SET a = randomblob(300000)",
        )
        .ok();
    }
    assert!(shop.list().starts_with("3|"), "{}", shop.list());
    assert!(shop.records()[0].metadata().unwrap().len() <= 1 << 20);
    let record = fs::File::options()
        .write(true)
        .open(&shop.records()[0])
        .unwrap();
    record.set_modified(std::time::UNIX_EPOCH).unwrap();
    with_variable(
        &shop,
        ("LITESH_UNDO_DAYS", "30"),
        "other.db",
        "CREATE TABLE u(a)",
    )
    .ok();
    assert_eq!((shop.records().len(), shop.list()), (1, String::new()));
    with_variable(&shop, ("LITESH_UNDO_DAYS", "soon"), DATABASE, "")
        .fails_with("LITESH_UNDO_DAYS must be");
}

#[test]
fn a_broken_record_does_not_stop_a_write() {
    let shop = Shop::new(TABLE);
    shop.change("DELETE FROM t WHERE a = 2");
    fs::write(&shop.records()[0], [7; 5000]).unwrap();
    assert!(
        shop.run(&["DELETE FROM t WHERE a = 3"])
            .err()
            .contains("damaged")
    );
    shop.must(".undo");
    fs::remove_dir_all(shop.0.join(RECORDS)).unwrap();
    shop.0.write(RECORDS, "not a folder");
    let ran = shop.run(&["DELETE FROM t WHERE a = 4"]);
    assert!(ran.status == Some(0) && ran.err().contains("cannot create"));
    assert_eq!(shop.other("SELECT group_concat(a) FROM t"), "secret,3,5\n");
}

#[test]
fn two_shells_share_it() {
    let shop = Shop::new("PRAGMA journal_mode=wal; CREATE TABLE t(a PRIMARY KEY) WITHOUT ROWID");
    std::thread::scope(|scope| {
        for name in ["one", "two"] {
            let shop = &shop;
            scope.spawn(move || {
                for number in 0..10 {
                    shop.run(&[
                        ".timeout 60000",
                        &format!("INSERT INTO t VALUES('{name}{number}')"),
                    ])
                    .ok();
                }
            });
        }
    });
    assert_eq!(shop.list().lines().count(), 20);
    shop.0
        .script(&["-bail", DATABASE], ".undo --yes\n".repeat(20));
    assert_eq!(shop.other("SELECT count(*) FROM t"), "0\n");
}
