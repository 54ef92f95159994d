//! Runs of `INSERT` lines mean the same on the fast path as on the plain one.

use std::io::{BufRead, BufReader, Write};

use fastrand::Rng;

use crate::common::Folder;
use crate::generate::{self, awkward_bytes, exactly, hex, sql};
use crate::{for_each_seed, output};

const TABLES: [&str; 20] = [
    "CREATE TABLE t(c, a INTEGER PRIMARY KEY DEFAULT 5, b, d DEFAULT 1, UNIQUE (a, d))",
    "CREATE TABLE t(b, a INTEGER PRIMARY KEY, c); INSERT INTO t(a) VALUES(500)",
    "CREATE TABLE t(a INTEGER PRIMARY KEY, b, c, _rowid_ DEFAULT 137)",
    "CREATE TABLE t(a INTEGER PRIMARY KEY AUTOINCREMENT, b, c); INSERT INTO t(a) VALUES(9000); DELETE FROM t",
    "CREATE TABLE t(a INTEGER PRIMARY KEY CHECK (a % 997), b, c); CREATE INDEX i ON t(b)",
    "CREATE TABLE t(a CHECK (a % 997), b, c, d DEFAULT (date(0)))",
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
    b"000000000000000001",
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
const OTHER_LITERALS: [&[u8]; 12] = [
    b"9223372036854775808",
    b"-00000000000000000009007199254740993",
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

fn literal(random: &mut Rng, run_length: i32) -> Vec<u8> {
    match random.u16(..1000) {
        0 if random.i32(0..run_length) < 600 => {
            OTHER_LITERALS[random.usize(..OTHER_LITERALS.len())].into()
        }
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
    let (first, mut gaps) = ([10, 1, -300][random.usize(..3)], 0);
    // The longer runs reach the second thread.
    let count = [1200, 1200, 6000][random.usize(..3)];
    let odd_one_in = count as u16 * 3 / 4;
    let line = |number: i32| {
        let key = match random.u16(..odd_one_in) {
            0 => ["NULL", "7", "'seven'", "-9223372036854775808"][random.usize(..4)].into(),
            1..4 => {
                gaps += 1;
                (first + number + gaps).to_string()
            }
            _ => (first + number + gaps).to_string(),
        };
        sql!(
            head,
            "(",
            key,
            ",",
            literal(random, count),
            ",",
            literal(random, count),
            ");"
        )
    };
    (0..count).map(line).collect()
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
        let mut pairs = fast.2.lines().zip(plain.2.lines());
        assert_eq!(
            pairs.find(|(fast, plain)| fast != plain),
            None,
            "{setting} {table}"
        );
        assert!(fast.2 == plain.2, "{setting} {table}");
    });
}

#[test]
fn a_row_that_fails_far_into_a_pipe_is_reported_at_once_and_loses_no_other() {
    let folder = Folder::new();
    let lines = |keys: std::ops::Range<u32>| {
        let line = |key| format!("INSERT INTO t VALUES({key},'row {key} of many');\n");
        keys.map(line).collect::<String>()
    };
    let mut shell = folder.command(&[":memory:"]).spawn().unwrap();
    let mut input = shell.stdin.take().unwrap();
    let schema = "CREATE TABLE t(k INTEGER PRIMARY KEY, v); BEGIN;\n";
    let script = sql!(schema, lines(1..30_001), lines(30_000..40_001));
    input.write_all(&script).unwrap();
    let mut error = String::new();
    BufReader::new(shell.stderr.as_mut().unwrap())
        .read_line(&mut error)
        .unwrap();
    assert!(error.contains("line 30002: UNIQUE"), "{error}");
    input
        .write_all(b"SELECT count(*), sum(v = format('row %d of many', k)) FROM t;\n")
        .unwrap();
    drop(input);
    assert_eq!(shell.wait_with_output().unwrap().stdout, b"40000|40000\n");
}

#[test]
fn a_padded_integer_stays_an_integer() {
    let lines = "INSERT INTO t VALUES(00000000000000000009007199254740993);\n".repeat(9);
    let script = format!("CREATE TABLE t(a);\n{lines}SELECT DISTINCT a FROM t;");
    assert_eq!(Folder::new().script(&[], script).ok(), "9007199254740993\n");
}

#[test]
fn a_full_database_fails_at_the_same_line_on_both_paths() {
    let folder = Folder::new();
    let near_the_end = format!(
        "CREATE TABLE t(k INTEGER PRIMARY KEY AUTOINCREMENT, v NOT NULL); INSERT INTO t VALUES({}, 0)",
        i64::MAX - 600
    );
    for (flags, schema) in [
        (
            &["-deserialize", "-maxsize", "150000", "new.db"][..],
            "PRAGMA cache_size=5; CREATE TABLE t(v)",
        ),
        (&[][..], &near_the_end),
    ] {
        let [fast, plain] = ["", "--"].map(|end| {
            let line = format!("INSERT INTO t(v) VALUES('{:200}');{end}\n", "");
            let lines = line.repeat(1000);
            let script = format!("{schema}; BEGIN;\n{lines}SELECT count(*) FROM t;");
            let ran = folder.script(flags, script);
            (ran.out(), ran.err())
        });
        assert!(plain.1.contains("full"), "{}", plain.1);
        assert_eq!(fast, plain);
    }
}

#[test]
fn decimals_are_read_as_the_engine_reads_them() {
    for_each_seed(1, |folder, random| {
        let mut script = "CREATE TABLE t(number, digits); BEGIN;\n".to_owned();
        for _ in 0..30_000 {
            let digits: String = (0..random.usize(2..22)).map(|_| random.digit(10)).collect();
            let (whole, fraction) = digits.split_at(random.usize(1..digits.len()));
            let exponent = [0, random.i32(-30..30), random.i32(-340..320)][random.usize(..3)];
            let number = match random.bool() {
                true => format!("{whole}.{fraction}e{exponent}"),
                false => format!("{whole}.{fraction}"),
            };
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
