//! Dumps, CSV and JSON of generated data.

use std::io::{BufRead, BufReader, Read};

use crate::common::{Folder, finish};
use crate::generate::{self, Sample, exactly, sql};
use crate::{assert_same, for_each_seed, output};

#[test]
fn a_dump_restores_to_the_same_database() {
    for_each_seed(24, |folder, random| {
        let sample = Sample::new(random);
        output(folder, "a.db", &sample.script);
        let with_rowids = random.bool();
        let mode = ["", "", ".mode --escape off\n", ".mode tty\n"][random.usize(..4)];
        let option = if with_rowids {
            " --preserve-rowids"
        } else {
            ""
        };
        let dump = output(folder, "a.db", format!("{mode}.dump{option}"));
        output(folder, "b.db", &dump);
        assert_same(folder, ["a.db", "b.db"], &sample.fingerprint(with_rowids));

        if let Some(peer) = std::env::var_os("LITESH_PEER") {
            finish(
                folder
                    .program(peer)
                    .args(["-bail", "c.db"])
                    .spawn()
                    .unwrap(),
                &dump,
            )
            .ok();
            assert_same(folder, ["a.db", "c.db"], &sample.fingerprint(with_rowids));
        }
    });
}

#[test]
fn every_class_of_double_survives_a_dump() {
    for_each_seed(1, |folder, random| {
        let values: Vec<_> = (0..20_000)
            .map(|_| format!("({})", generate::real(random)))
            .collect();
        output(
            folder,
            "a.db",
            format!(
                "CREATE TABLE t(v); INSERT INTO t VALUES{};",
                values.join(",")
            ),
        );
        output(folder, "b.db", output(folder, "a.db", ".dump"));
        let query = "ATTACH 'b.db' AS b; SELECT count(*) FROM t JOIN b.t AS u \
                     ON u.rowid = t.rowid AND u.v = t.v AND typeof(u.v) = 'real'";
        assert_eq!(folder.run(&["a.db", query]).ok(), "20000\n");
    });
}

#[test]
fn counters_come_back_as_they_were() {
    let folder = Folder::new();
    let make = "CREATE TABLE t(id INTEGER PRIMARY KEY AUTOINCREMENT); INSERT INTO t VALUES(5);
                DELETE FROM sqlite_sequence";
    output(&folder, "a.db", make);
    output(&folder, "b.db", output(&folder, "a.db", ".dump"));
    assert_eq!(
        folder
            .run(&["b.db", "SELECT count(*) FROM sqlite_sequence"])
            .ok(),
        "0\n"
    );
}

#[test]
fn a_temporary_table_does_not_stand_in_for_the_real_one() {
    let script =
        "CREATE TABLE t(a); INSERT INTO t VALUES(1); CREATE TEMP TABLE t(b, c);\n.dump --data-only";
    assert_eq!(
        Folder::new().script(&[], script).ok(),
        "INSERT INTO t VALUES(1);\n"
    );
}

#[test]
fn a_definition_that_a_shell_would_misread_restores() {
    let folder = Folder::new();
    let views = [
        "CREATE VIEW a AS SELECT 8\n/\n2 AS\ngo\n, 1",
        "CREATE VIEW b AS SELECT 5 /* open",
    ];
    folder.run(&["a.db", views[0], views[1]]).ok();
    output(&folder, "b.db", output(&folder, "a.db", ".dump"));
    assert_eq!(folder.run(&["b.db", "SELECT * FROM a, b"]).ok(), "4|1|5\n");
}

#[test]
fn defensive_mode_is_off_only_while_a_dump_fills_an_empty_database() {
    let start = "PRAGMA foreign_keys=OFF;\nBEGIN TRANSACTION;\n.dbconfig defensive\nCOMMIT;\n";
    let states = |arguments: &[&str], script: String| {
        let printed = Folder::new()
            .script(arguments, script + ".dbconfig defensive\n")
            .ok();
        printed
            .split_whitespace()
            .filter(|word| *word != "defensive")
            .collect::<Vec<_>>()
            .join(" ")
    };
    assert_eq!(states(&[], start.into()), "off on");
    assert_eq!(states(&[], format!("CREATE TABLE t(a);\n{start}")), "on on");
    assert_eq!(states(&["-safe"], start.into()), "on on");
}

#[test]
fn a_dump_is_one_snapshot_while_another_process_writes() {
    let folder = Folder::new();
    let make = "PRAGMA journal_mode=WAL; CREATE TABLE first(v); CREATE TABLE last(v);
        WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 20000)
        INSERT INTO first SELECT zeroblob(200) FROM n";
    output(&folder, "a.db", make);
    let mut dumper = folder.command(&["a.db", ".dump"]).spawn().unwrap();
    let mut pipe = BufReader::new(dumper.stdout.take().unwrap());
    let mut dump = String::new();
    // The pipe is far smaller than the first table, so the dump waits inside it.
    pipe.read_line(&mut dump).unwrap();
    output(
        &folder,
        "a.db",
        "INSERT INTO last VALUES('late'); CREATE INDEX late ON last(v)",
    );
    pipe.read_to_string(&mut dump).unwrap();
    assert!(dumper.wait().unwrap().success());
    assert!(dump.ends_with("CREATE TABLE last(v);\nCOMMIT;\n"));
}

#[test]
fn text_survives_csv_out_and_back() {
    for_each_seed(8, |folder, random| {
        let row = |_| format!("({}, {})", generate::text(random), generate::text(random));
        let rows: Vec<_> = (0..200).map(row).collect();
        let table = "CREATE TABLE t(a TEXT, b TEXT);";
        output(
            folder,
            "a.db",
            format!("{table} INSERT INTO t VALUES{};", rows.join(",")),
        );
        let export = folder.run(&["-csv", "-escape", "off", "a.db", "SELECT * FROM t"]);
        export.ok();
        folder.write("t.csv", export.stdout);
        // It warns of the bytes that are not UTF-8, and keeps them.
        assert_eq!(
            folder.run(&["b.db", table, ".import --csv t.csv t"]).status,
            Some(0)
        );
        let query = sql!("SELECT ", exactly(b"a"), ", ", exactly(b"b"), " FROM t");
        assert_same(folder, ["a.db", "b.db"], &query);
    });
}

#[test]
fn json_always_parses() {
    for_each_seed(12, |folder, random| {
        let sample = Sample::new(random);
        output(folder, "a.db", &sample.script);
        for table in &sample.tables {
            let json = output(
                folder,
                "a.db",
                sql!(".mode json\nSELECT * FROM ", table.name, ";"),
            );
            let count = output(
                folder,
                "a.db",
                sql!("SELECT count(*) FROM ", table.name, ";"),
            );
            // Raw values, since 9.0e+999 is valid JSON that this parser has no number for.
            let json = str::from_utf8(if json.is_empty() { b"[]" } else { &json }).unwrap();
            let rows: Vec<&serde_json::value::RawValue> = serde_json::from_str(json).unwrap();
            assert_eq!(format!("{}\n", rows.len()).into_bytes(), count);
        }
    });
}
