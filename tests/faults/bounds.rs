//! What is larger than usual works, and what is past a limit gets a clear refusal.

use crate::common::Folder;
use crate::{Cap, capped, run};

const MEMORY: libc::rlim_t = 200 << 20;

#[test]
fn one_huge_statement_and_one_huge_line_run() {
    let folder = Folder::new();
    let rows = format!(
        "CREATE TABLE t(a); INSERT INTO t VALUES{}(1);\n",
        "(';'),\n".repeat(200_000)
    );
    let line = format!("INSERT INTO t VALUES('{}');\n", "x".repeat(20 << 20));
    let script = rows + &line + "SELECT count(*), max(length(a)) FROM t;";
    let ran = run(
        capped(folder.command(&[":memory:"]), Cap::Memory, MEMORY),
        script,
    );
    assert_eq!(ran.ok(), format!("200002|{}\n", 20 << 20));
}

#[test]
fn a_trigger_may_hold_sixty_thousand_statements() {
    let trigger = |statements: usize| {
        let body = "SELECT 'end;';\n".repeat(statements - 1) + "UPDATE n SET v = v + 1;\n";
        format!(
            "CREATE TABLE t(a); CREATE TABLE n(v); INSERT INTO n VALUES(0);
             CREATE TRIGGER many AFTER INSERT ON t BEGIN\n{body}END;\n"
        )
    };
    let folder = Folder::new();
    let dump = folder.script(&[], trigger(60_000) + ".dump").ok();
    assert_eq!(
        folder
            .script(&[], dump + "INSERT INTO t VALUES(1); SELECT v FROM n;")
            .ok(),
        "1\n"
    );
    assert!(
        folder
            .script(&[], trigger(70_000))
            .fails_with("trigger")
            .stderr
            .len()
            < 1000
    );
}

#[test]
fn nested_queries_cannot_overflow_the_stack() {
    let folder = Folder::new();
    let chain = |links: usize, depth: usize| {
        let link = |n| {
            format!(
                ",c{n}(x) AS (SELECT x{} FROM c{})",
                "+1".repeat(depth),
                n - 1
            )
        };
        let rest: String = (1..=links).map(link).collect();
        format!("WITH c0(x) AS (SELECT random() * 0){rest} SELECT x FROM c{links};\n")
    };
    assert_eq!(folder.script(&[], chain(1, 9000)).ok(), "9000\n");
    assert_eq!(folder.script(&[], chain(16, 1000)).ok(), "16000\n");
    for (links, depth) in [(12, 9900), (120, 900)] {
        folder
            .script(&["-safe"], chain(links, depth))
            .fails_with("nested too deeply");
    }
    for (links, depth) in [(2, 9000), (30, 900)] {
        let shell = capped(folder.command(&["-safe"]), Cap::Stack, 8 << 20);
        run(shell, chain(links, depth)).fails_with("nested too deeply");
    }
}

#[test]
fn other_programs_keep_the_usual_stack() {
    let usual = crate::common::program("sh")
        .args(["-c", "ulimit -s"])
        .output();
    let ran = Folder::new().run(&[":memory:", ".shell ulimit -s"]);
    assert_eq!(ran.stdout, usual.unwrap().stdout);
}

#[test]
fn without_a_journal_a_batch_over_the_memory_budget_is_not_tried_again() {
    let folder = Folder::new();
    let line = |key| format!("INSERT INTO t VALUES({},'{key:2506}');\n", 2 * key);
    let lines: String = (1..900).map(line).collect();
    let start = ".dbconfig defensive off\nPRAGMA journal_mode = off; PRAGMA cache_size = 100000;
        CREATE TABLE t(k INTEGER PRIMARY KEY, v); BEGIN;";
    folder.write("load.sql", format!("{start}\n{lines}"));
    for budget in ["2M", "3M"] {
        let ran = folder.run(&["-bail", "-max-memory", budget, budget, ".read load.sql"]);
        ran.fails_with("memory budget");
    }
}

#[test]
fn a_row_over_the_memory_budget_costs_no_other_row_of_its_batch() {
    for check in [
        "length(sqlar_uncompress(sqlar_compress(zeroblob(v)), v))",
        "length(randomblob(v * 3))",
    ] {
        // A comment after the semicolon forces the plain path.
        let [fast, plain] = ["", "--"].map(|end| {
            let line = |key| {
                let size = if key == 1000 { 30_000_000 } else { 1 };
                format!("INSERT INTO t VALUES({key},{size});{end}\n")
            };
            let lines: String = (1..=2000).map(line).collect();
            let script = format!(
                "CREATE TABLE t(k, v CHECK({check}));\nBEGIN;\n{lines}COMMIT;\nSELECT count(*) FROM t;"
            );
            let ran = Folder::new().script(&["-max-memory", "50M"], script);
            (ran.out(), ran.err())
        });
        assert!(plain.1.contains("memory budget"), "{plain:?}");
        assert_eq!(fast, plain);
    }
}

#[test]
fn an_import_holds_few_huge_rows_and_few_warnings_at_once() {
    let folder = Folder::new();
    folder.write(
        "long.csv",
        format!("1,{}\n", "x".repeat(2 << 20)).repeat(12),
    );
    folder.write(
        "flawed.csv",
        format!("1,\"{}z\"\n", "a\"".repeat(5000)).repeat(60),
    );
    for (file, rows) in [("long.csv", "12\n"), ("flawed.csv", "60\n")] {
        let import = format!(".import --csv {file} t");
        let commands = [
            "a.db",
            "CREATE TABLE t(k, v)",
            &import,
            "SELECT count(*) FROM t",
            "DROP TABLE t",
        ];
        let ran = run(capped(folder.command(&commands), Cap::Memory, 22 << 20), "");
        assert_eq!(ran.out(), rows);
    }
}

#[test]
fn a_script_is_streamed() {
    let rows = format!("INSERT INTO t VALUES('{}');\n", "x".repeat(1000)).repeat(40_000);
    let script = format!(
        "CREATE TABLE t(a); BEGIN;\n{rows}COMMIT;\n.once /dev/null\n.dump\nSELECT count(*) FROM t;"
    );
    let folder = Folder::new();
    let ran = run(
        capped(folder.command(&["a.db"]), Cap::Memory, 24 << 20),
        script,
    );
    assert_eq!(ran.ok(), "40000\n");
}

#[test]
fn a_line_without_end_is_refused() {
    let folder = Folder::new();
    for command in [".read /dev/zero", ".import /dev/zero t"] {
        let ran = run(
            capped(folder.command(&[":memory:", command]), Cap::Memory, MEMORY),
            "",
        );
        ran.fails_with("memory");
    }
}

#[test]
fn a_table_may_have_two_thousand_columns() {
    let folder = Folder::new();
    let header = |columns| {
        (0..columns)
            .map(|column| format!("c{column}"))
            .collect::<Vec<_>>()
            .join(",")
            + "\n"
    };
    folder.write("wide.csv", header(2000).repeat(6));
    folder.write("wider.csv", header(2001).repeat(6));
    let dump = folder
        .run(&[":memory:", ".import --csv wide.csv t", ".dump"])
        .ok();
    assert_eq!(
        folder
            .script(&[], dump + "SELECT count(c1999) FROM t;")
            .ok(),
        "5\n"
    );
    folder
        .run(&[":memory:", ".import --csv wider.csv t"])
        .fails_with("too many columns");
}

#[test]
fn a_script_that_reads_itself_is_stopped() {
    let folder = Folder::new();
    folder.write("again.sql", ".read again.sql\n");
    folder
        .run(&[":memory:", ".read again.sql"])
        .fails_with("nesting limit (25)");
}
