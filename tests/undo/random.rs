//! Random changes over odd schemas. `LITESH_SEEDS=200` tries more.

use fastrand::Rng;

use crate::{DATABASE, Shop};

const TABLES: [&str; 9] = [
    "(a, b, c)",
    "(a INTEGER PRIMARY KEY AUTOINCREMENT, b UNIQUE, c REAL)",
    "(a TEXT PRIMARY KEY, b /* note */ , c DEFAULT 5)",
    "(a COLLATE NOCASE, b REAL, c, PRIMARY KEY(b, a COLLATE BINARY DESC)) WITHOUT ROWID",
    "(v AS (a || 'v'), a, s AS (typeof(b)) STORED, b NUMERIC, c BLOB, rowid)",
    "(a INT UNIQUE ON CONFLICT REPLACE, b ANY, c ANY) STRICT",
    "(a INTEGER PRIMARY KEY, b REFERENCES t0(a) ON DELETE CASCADE, c CHECK(c IS NOT 3))",
    "(b, g AS (b) VIRTUAL, a PRIMARY KEY, c REAL) WITHOUT ROWID",
    "(a INTEGER PRIMARY KEY, b TEXT, c TEXT)",
];

const VALUES: [&str; 12] = [
    "NULL",
    "1",
    "2",
    "3",
    "-0.0",
    "2.0",
    "1e300",
    "'a'",
    "'A'",
    "x'00ff'",
    "'wide word '||char(0)||'z'",
    "-9223372036854775808",
];

const START: &str = "
    CREATE TABLE docs(id INTEGER PRIMARY KEY, body);
    CREATE VIRTUAL TABLE words USING fts5(body, content=docs, content_rowid=id);
    CREATE TRIGGER added AFTER INSERT ON docs BEGIN INSERT INTO words(rowid, body) VALUES(new.id, new.body); END;
    CREATE TRIGGER removed AFTER DELETE ON docs BEGIN
      INSERT INTO words(words, rowid, body) VALUES('delete', old.id, old.body); END;
    CREATE TABLE t0(a INTEGER PRIMARY KEY, b, c); INSERT INTO t0 VALUES(1, 1, 1), (2, 2, 2);";

/// Many of these fail, which is part of the test.
fn statement(random: &mut Rng) -> String {
    let [t, u] = [(); 2].map(|()| format!("t{}", random.u8(..4)));
    let [x, y, z] = [(); 3].map(|()| *random.choice(&VALUES).unwrap());
    let (n, column) = (
        random.u8(1..6),
        random.choice(["a", "b", "c", "d"]).unwrap(),
    );
    let or = random
        .choice(["", "OR REPLACE", "OR FAIL", "OR IGNORE", "OR ROLLBACK"])
        .unwrap();
    let module = [
        "fts5(a, b, c)",
        "fts4(a, b, c)",
        "fts5(a, b, c, content='')",
        "rtree(a, b, c)",
    ];
    match random.u8(..44) {
        0..=7 => format!(
            "INSERT {or} INTO {t}(a, b, c) VALUES({n}, {y}, {z}), ({x}, {n}, {y}), ({n} + 5, 7, 8);"
        ),
        8..=11 => format!("UPDATE {or} {t} SET {column} = {x}, c = {n} WHERE a >= {n};"),
        12 => format!("UPDATE {or} {t} SET a = a + 1;"),
        13 | 14 => format!("DELETE FROM {t} WHERE a % 2 = {n} % 2;"),
        15 => format!("DELETE FROM {t};"),
        16..=20 => format!("CREATE TABLE {t} {};", random.choice(&TABLES).unwrap()),
        21 => format!(
            "CREATE VIRTUAL TABLE {t} USING {};",
            random.choice(&module).unwrap()
        ),
        22 => format!("CREATE TABLE {t} AS SELECT * FROM {u};"),
        23 => format!("DROP TABLE {t};"),
        24 => format!("ALTER TABLE {t} RENAME TO {u};"),
        25 => format!("ALTER TABLE {t} RENAME {column} TO d;"),
        26 => format!("ALTER TABLE {t} ADD {column} REAL DEFAULT {n};"),
        27 => format!("ALTER TABLE {t} DROP {column};"),
        28 => format!(
            "ALTER TABLE {t} ALTER {column} {} NOT NULL;",
            if n > 2 { "SET" } else { "DROP" }
        ),
        29 => format!(
            "create {} index i{n} on {t}({column});",
            if n > 3 { "unique" } else { "" }
        ),
        30 => format!(
            "DROP INDEX IF EXISTS i{n}; DROP VIEW IF EXISTS v{n}; DROP TRIGGER IF EXISTS r{n};"
        ),
        31 => format!("CREATE VIEW v{n} AS SELECT * FROM {t};"),
        32 => format!(
            "CREATE TRIGGER r{n} BEFORE UPDATE ON {t} BEGIN INSERT INTO docs(body) VALUES(old.a); END;"
        ),
        33 | 34 => format!("INSERT {or} INTO docs VALUES(NULL, 'one {n}'), ({n}, 'two ' || {n});"),
        35 => format!("DELETE FROM docs WHERE id > {n};"),
        36 => format!("PRAGMA user_version = {n}; PRAGMA foreign_keys = {n} > 2;")
            .replace(&format!("{n} > 2"), &(n % 2).to_string()),
        37 => "ANALYZE;".into(),
        38 => format!(".import --csv rows.csv {t}"),
        39 => format!(".import --auto rows.csv {t}"),
        40 => if n > 2 {
            ".backup copy.db"
        } else {
            ".restore copy.db"
        }
        .into(),
        41 => format!("SAVEPOINT s{};", n % 2),
        42 => format!("ROLLBACK TO s{};", n % 2),
        _ => format!(
            "INSERT {or} INTO {t}(a, b, c) SELECT value, value, hex(zeroblob(999)) FROM generate_series(10, 400) UNION ALL SELECT 10, 10, 10;"
        ),
    }
}

fn script(random: &mut Rng) -> String {
    let statements: Vec<_> = (0..random.usize(1..9)).map(|_| statement(random)).collect();
    let (begin, end) = match random.u8(..8) {
        0 => ("BEGIN;", "ROLLBACK;"),
        1..=3 => ("BEGIN;", "COMMIT;"),
        _ => ("", "COMMIT;"),
    };
    format!("{begin}\n{}\n{end}\n", statements.join("\n"))
}

#[test]
fn undoing_everything_gives_each_earlier_state_and_redoing_each_later_one() {
    let seeds = std::env::var("LITESH_SEEDS").map_or(6, |seeds| seeds.parse().unwrap());
    for seed in 0..seeds {
        let mut random = Rng::with_seed(seed);
        let journal = if seed % 2 == 0 { "delete" } else { "wal" };
        let shop = Shop::new(&format!("PRAGMA journal_mode={journal}; {START}"));
        shop.0.write(
            "rows.csv",
            "a,b,c\n1,x,2.5\n20,y,\n20,z,4\n21,w,1\n22,v,1\n",
        );
        let mut states = vec![(String::new(), shop.dump())];
        for _ in 0..14 {
            let script = script(&mut random);
            let ran = shop.0.script(&["-undo", "on", DATABASE], &script);
            assert!(
                !ran.err().contains("undone") && ran.status < Some(2),
                "{script}{}",
                ran.err()
            );
            let (now, changes) = (shop.dump(), shop.list().lines().count());
            match changes == states.len() {
                true => states.push((script, now)),
                false => assert_eq!(
                    now, states[changes].1,
                    "seed {seed}, not recorded:\n{script}"
                ),
            }
        }
        let step = |command: &str, script: &str, expected: &str| {
            let ran = shop.try_to(command);
            assert_eq!(
                ran.status,
                Some(0),
                "seed {seed}, {command}:\n{script}{}",
                ran.err()
            );
            let dump = shop.dump();
            let difference = dump
                .lines()
                .zip(expected.lines())
                .find(|(one, other)| one != other);
            assert!(
                dump == expected,
                "seed {seed}, {command}:\n{script}{difference:?}"
            );
        };
        for pair in states.windows(2).rev() {
            step(".undo", &pair[1].0, &pair[0].1);
        }
        shop.try_to(".undo").fails_with("nothing to undo");
        for (script, state) in &states[1..] {
            step(".redo", script, state);
        }
        assert_eq!(
            shop.other("PRAGMA quick_check")
                .replace("NULL value in", "ok")
                .lines()
                .last()
                .map(|it| &it[..2]),
            Some("ok")
        );
    }
}
