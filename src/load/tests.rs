//! The fast path against the one that inserts each row by itself, as text.

use std::sync::Arc;

use super::{Event, PlainOptions, import_plain};
use crate::engine::{Database, Switch};
use crate::formats::{Dialect, Input};
use crate::guard::Guard;
use crate::schema::Target;

const SCHEMAS: [&str; 26] = [
    "",
    "CREATE TABLE t(a INTEGER PRIMARY KEY, b INT UNIQUE, c)",
    "CREATE TABLE t(a INTEGER PRIMARY KEY, d AS (a + 1), b, c)",
    "CREATE TABLE t(a INTEGER PRIMARY KEY, _rowid_ INT, c); INSERT INTO t VALUES(170, 1, 1)",
    "CREATE TABLE t(a INTEGER PRIMARY KEY, b INT, c REAL); INSERT INTO t VALUES(170, 1, 1)",
    "PRAGMA journal_mode = OFF; CREATE TABLE t(a INTEGER PRIMARY KEY, b INT UNIQUE, c)",
    "PRAGMA journal_mode = OFF; CREATE TABLE t(a INTEGER PRIMARY KEY AUTOINCREMENT, b, c)",
    "PRAGMA journal_mode = OFF; CREATE TABLE t(a INT, b REAL, c ANY) STRICT",
    "CREATE TABLE t(a, b, c)",
    "CREATE TABLE t(a INTEGER, b REAL, c NUMERIC)",
    "CREATE TABLE t(a INTEGER PRIMARY KEY, b TEXT, c ANY)",
    "CREATE TABLE t(a INTEGER PRIMARY KEY AUTOINCREMENT, b UNIQUE, c)",
    "CREATE TABLE t(a INT PRIMARY KEY, b REAL, c NOT NULL) WITHOUT ROWID",
    "CREATE TABLE t(a INT, b REAL, c ANY) STRICT",
    "CREATE TABLE t(a INT UNIQUE, b REAL CHECK (b <> 7), c CHECK (length(c) < 9))",
    "CREATE TABLE t(a INT, b, c CHECK (json(c) NOT NULL))",
    "PRAGMA journal_mode = OFF; CREATE TABLE t(a, b, c); CREATE INDEX i ON t(json(c))",
    "CREATE TABLE t(a INT UNIQUE ON CONFLICT REPLACE, b UNIQUE ON CONFLICT IGNORE, c)",
    "CREATE TABLE t(a INT UNIQUE ON CONFLICT ROLLBACK, b, c)",
    "CREATE TABLE t(a INT, b, c, d AS (a * 2) STORED UNIQUE)",
    "CREATE TABLE t(a, b, c CHECK (changes() + last_insert_rowid() % 50 <> 3))",
    "PRAGMA foreign_keys = ON; CREATE TABLE t(a INT UNIQUE, b INT REFERENCES t(a), c)",
    "CREATE TABLE t(a, b, c); CREATE TEMP TRIGGER g AFTER INSERT ON t BEGIN UPDATE t SET c = total_changes() WHERE rowid = new.rowid; END",
    "CREATE TABLE t(a, b, c); CREATE TEMP TABLE t(a INT UNIQUE, b, c); BEGIN",
    "CREATE TABLE t(a, b, c); CREATE INDEX i ON t(json(c))",
    "CREATE VIRTUAL TABLE t USING fts5(a, b, c)",
];

fn field(random: &mut fastrand::Rng, odd_one_in: u32) -> String {
    const ODD: [&str; 18] = [
        "1e-400",
        "1e999",
        "9007199254740993.0",
        "-9223372036854775808",
        "",
        "x",
        "007",
        "-0",
        "-0.0",
        "1.0",
        "1e3",
        " 5",
        "5.",
        "+5",
        "9223372036854775808",
        "0.1234567890123456789",
        "1,2",
        "\"a\"b\"",
    ];
    match random.u32(..odd_one_in) {
        0 => ODD[random.usize(..ODD.len())].to_owned(),
        1 => format!(
            "{:.*}",
            random.usize(1..19),
            (random.f64() - 0.5) * 10_f64.powi(random.i32(-3..9))
        ),
        2 => (random.i64(..) >> random.u32(..60)).to_string(),
        _ => random.u32(..3000).to_string(),
    }
}

/// Everything that a user could see of an import.
fn outcome(schema: &str, text: &str, is_row_by_row: bool) -> Vec<String> {
    let database = Database::scratch(&Arc::new(Guard::default())).unwrap();
    database
        .with_switch(Switch::Defensive, false, || database.execute(schema))
        .unwrap();
    database.set_traced(is_row_by_row);
    let options = PlainOptions {
        dialect: Dialect::csv(b',', b'\n'),
        skip_rows: 0,
        skip_empty_rows: false,
        stops_at_refusal: false,
    };
    let (input, target) = (
        Input::inline("in".into(), 1, text.into()),
        Target {
            schema: None,
            table: "t".into(),
        },
    );
    let mut seen = Vec::new();
    let mut listen = |event: Event| {
        if let Event::Warning(text) = event {
            seen.push(String::from_utf8_lossy(text).into_owned());
        }
        Ok(())
    };
    let counts = import_plain(&database, input, &target, options, &mut listen).unwrap();
    seen.push(format!(
        "{} added, {} refused",
        counts.added, counts.refused
    ));
    for query in [
        "SELECT changes(), total_changes(), last_insert_rowid()",
        "SELECT * FROM t",
        "SELECT * FROM sqlite_sequence",
    ] {
        let rows = database.rows(query, &[], |row| {
            format!(
                "{:?}",
                (0..row.column_count())
                    .map(|at| row.value(at))
                    .collect::<Vec<_>>()
            )
        });
        seen.extend(rows.unwrap_or_default());
    }
    seen
}

#[test]
fn batches_and_early_conversion_change_nothing() {
    let mut random = fastrand::Rng::with_seed(6);
    for schema in SCHEMAS {
        // The longest input takes several batches.
        for (odd_one_in, rows) in [(4, 520), (60, 520), (400, 4200)] {
            let row = |number: u32| {
                let [a, b, c] = [(); 3].map(|()| field(&mut random, odd_one_in));
                // Keys that mostly ascend, since only those are batched.
                let key = if random.u32(..odd_one_in) < 2 {
                    a
                } else {
                    (number - u32::from(number % 150 == 149)).to_string()
                };
                format!("{key},{b},{c}\n")
            };
            let text = "a,b,c\n".to_owned() + &(0..rows).map(row).collect::<String>();
            let [fast, plain] =
                [false, true].map(|is_row_by_row| outcome(schema, &text, is_row_by_row));
            let difference = fast.iter().zip(&plain).find(|(fast, plain)| fast != plain);
            assert_eq!((difference, fast.len()), (None, plain.len()), "{schema}");
        }
    }
}
