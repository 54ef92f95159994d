//! Runs of `INSERT` lines mean the same on the fast path as on the plain one.

use std::io::{BufRead, BufReader, Write};

use fastrand::Rng;

use crate::common::Folder;
use crate::generate::{self, awkward_bytes, exactly, hex, sql};
use crate::{for_each_seed, output};

const TABLES: [&str; 14] = [
    "CREATE TABLE t(a, b, c)",
    "CREATE TABLE t(a INTEGER PRIMARY KEY, b TEXT, c REAL)",
    "CREATE TABLE t(a INTEGER PRIMARY KEY AUTOINCREMENT, b NUMERIC, c BLOB)",
    "CREATE TABLE t(a INT, b ANY, c ANY) STRICT",
    "CREATE TABLE t(a PRIMARY KEY, b, c) WITHOUT ROWID",
    "CREATE TABLE t(a UNIQUE ON CONFLICT IGNORE, b, c)",
    "CREATE TABLE t(a INTEGER PRIMARY KEY ON CONFLICT REPLACE, b, c)",
    "CREATE TABLE t(a NOT NULL ON CONFLICT FAIL, b, c)",
    "CREATE TABLE t(a INTEGER PRIMARY KEY ON CONFLICT ROLLBACK, b, c)",
    "CREATE TABLE t(a CHECK (a <> 7), b, c, d AS (abs(a)) STORED)",
    "CREATE TABLE t(a, b, c, seen DEFAULT (changes() || ' ' || last_insert_rowid()))",
    "CREATE TABLE t(a INTEGER PRIMARY KEY, b, c, next DEFAULT 600 REFERENCES t)",
    "CREATE TABLE t(a, b, c, seen); CREATE TEMP TRIGGER noting AFTER INSERT ON t
     BEGIN UPDATE t SET seen = total_changes() WHERE rowid = new.rowid; END",
    "CREATE VIRTUAL TABLE t USING fts5(a, b, c)",
];

const SETTINGS: [&str; 8] = [
    "PRAGMA foreign_keys=ON;",
    "PRAGMA journal_mode=OFF;",
    "PRAGMA encoding='UTF-16le';",
    "PRAGMA max_page_count=12;",
    "PRAGMA count_changes=ON;",
    ".bail on",
    ".changes on",
    ".limit sql_length 230",
];

const ODD_LITERALS: [&[u8]; 16] = [
    b"-0",
    b"-0.0",
    b"007",
    b"1e5",
    b"9223372036854775808",
    b"-9223372036854775808",
    b"49.469999999999998863",
    b"1e-400",
    b"x''",
    b"'it''s \xff'",
    br"unistr('\\a\u0000\u000A''')",
    br"replace(replace('a\r\n\\n','\r',char(13)),'\n',char(10))",
    b" null ",
    b"X'aB'",
    b"''",
    b"-1.5E+3",
];

/// These end a run: the plain path takes them, or fails on them.
const OTHER_LITERALS: [&[u8]; 10] = [
    b"0x10",
    b"1.",
    b"1_0",
    b"x'0'",
    b"1 + 1",
    br"unistr('\u00e9')",
    br"unistr('\q')",
    b"nullx",
    b"1, 2",
    b"'a\nb'",
];

fn literal(random: &mut Rng) -> Vec<u8> {
    match random.u16(..1000) {
        0 if random.bool() => OTHER_LITERALS[random.usize(..OTHER_LITERALS.len())].into(),
        1..300 => ODD_LITERALS[random.usize(..ODD_LITERALS.len())].into(),
        300..600 => generate::real(random).into(),
        600..800 => format!("x'{}'", hex(&awkward_bytes(random))).into(),
        _ => random.i64(..).to_string().into(),
    }
}

/// Lines without their ends.
fn inserts(random: &mut Rng) -> Vec<Vec<u8>> {
    let head = [
        "INSERT INTO t(a,b,c) VALUES",
        "insert into main.\"t\" ([a], b, `c`) values ",
    ][random.usize(..2)];
    let line = |number: u32| {
        let key = match random.u16(..900) {
            0 => ["NULL", "7", "'seven'", "-9223372036854775808"][random.usize(..4)].into(),
            _ => (number + 10).to_string(),
        };
        sql!(
            head,
            "(",
            key,
            ",",
            literal(random),
            ",",
            literal(random),
            ");"
        )
    };
    (0..1200).map(line).collect()
}

#[test]
fn the_fast_path_means_what_the_plain_path_does() {
    let tables = std::cell::RefCell::new(TABLES.iter().cycle());
    for_each_seed(2 * TABLES.len() as u64, |folder, random| {
        let table = tables.borrow_mut().next().unwrap();
        let setting = SETTINGS
            .get(random.usize(..2 * SETTINGS.len()))
            .unwrap_or(&"");
        let begin = if random.u8(..5) == 0 { "" } else { "BEGIN;" };
        let lines = inserts(random);
        let columns = [exactly(b"a"), exactly(b"b"), exactly(b"c")].join(&b","[..]);
        // Nothing may follow the semicolon on the fast path, so a comment forces the plain one.
        let [fast, plain] = ["\n", "--\n"].map(|end| {
            let body: Vec<u8> = lines.iter().flat_map(|line| sql!(line, end)).collect();
            let script = sql!(
                format!("{setting}\n{table};\n{begin}\n"),
                body,
                ".limit sql_length 9999\nSELECT changes(), total_changes(), last_insert_rowid();\n",
                "SELECT *, ",
                columns,
                " FROM t;\nSELECT * FROM sqlite_sequence;\nCOMMIT;\n"
            );
            folder.write("rows.sql", script);
            let ran = folder.run(&[":memory:", ".read rows.sql"]);
            let errors: Vec<_> = ran
                .err()
                .lines()
                .filter(|line| !line.starts_with(' '))
                .map(str::to_owned)
                .collect();
            (errors, ran.status, ran.out())
        });
        assert_eq!((&fast.0, fast.1), (&plain.0, plain.1), "{setting} {table}");
        assert!(fast.2 == plain.2, "{setting} {table}");
    });
}

#[test]
fn decimals_are_read_as_the_engine_reads_them() {
    for_each_seed(1, |folder, random| {
        let mut script = "CREATE TABLE t(number, digits); BEGIN;\n".to_owned();
        for _ in 0..30_000 {
            let digits: String = (0..random.usize(2..22)).map(|_| random.digit(10)).collect();
            let (whole, fraction) = digits.split_at(random.usize(1..digits.len()));
            let exponent = [0, random.i32(-30..30), random.i32(-340..320)][random.usize(..3)];
            let number = format!("{whole}.{fraction}e{exponent}");
            script += &format!("INSERT INTO t VALUES({number},'{number}');\n");
        }
        script += "SELECT * FROM t WHERE number <> CAST(digits AS REAL) LIMIT 5;";
        assert_eq!(folder.script(&[], script).ok(), "");
    });
}

#[test]
fn whatever_watches_statements_sees_each_one() {
    let lines = "INSERT INTO t VALUES(1);\n".repeat(300);
    for (setting, mark) in [
        (".echo on", "INSERT INTO t VALUES(1)"),
        (".trace stdout", "INSERT INTO t VALUES(1)"),
        (".auth on", "INSERT"),
        (".timer on", "Run Time"),
        (".stats on", "Virtual Machine Steps"),
    ] {
        let printed = Folder::new()
            .script(
                &[],
                format!("CREATE TABLE t(a); BEGIN;\n{setting}\n{lines}"),
            )
            .ok();
        assert_eq!(printed.matches(mark).count(), 300, "{setting}");
    }
}

#[test]
fn rows_from_a_pipe_are_committed_before_more_are_awaited() {
    let folder = Folder::new();
    output(
        &folder,
        "a.db",
        "PRAGMA journal_mode=WAL; CREATE TABLE t(a)",
    );
    let mut shell = folder.command(&["a.db"]).spawn().unwrap();
    let mut input = shell.stdin.take().unwrap();
    input
        .write_all(&sql!(
            "SELECT 1 FROM t;\n",
            "INSERT INTO t VALUES(1);\n".repeat(9),
            "INSERT INTO t VAL"
        ))
        .unwrap();
    crate::common::wait_until("the rows", || {
        folder.run(&["a.db", "SELECT count(*) FROM t"]).out() == "9\n"
    });
    input
        .write_all(b"UES(2);\nSELECT sum(a) FROM t;\n")
        .unwrap();
    let mut answer = String::new();
    BufReader::new(shell.stdout.take().unwrap())
        .read_line(&mut answer)
        .unwrap();
    assert_eq!(answer, "11\n");
    drop(input);
    assert!(shell.wait().unwrap().success());
}
