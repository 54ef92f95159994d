//! `.dbinfo`, `.diskused`, `.dbtotxt` and `.open --hexdb`.

use crate::common::Folder;

const FILL: &str = "create table t(a,b); create index i on t(b); \
                    insert into t select value, randomblob(value) from generate_series(1,300);";

#[test]
fn dbinfo_agrees_with_the_pragmas() {
    let folder = Folder::new();
    let setup = "pragma page_size=65536; pragma encoding='utf-16be'; pragma user_version=7;";
    folder.run(&["a b.db", setup, FILL]).ok();
    let out = folder
        .run(&["a b.db", "attach 'a b.db' as 'o x'", ".dbinfo 'o x'"])
        .ok();
    let pages = folder.run(&["a b.db", "pragma page_count"]).ok();
    for line in [
        "database page size:  65536\n",
        &format!("database page count: {pages}"),
        "text encoding:       3 (utf16be)\n",
        "user version:        7\n",
        "number of tables:    1\nnumber of indexes:   1\nnumber of triggers:  0\n",
        "schema size:         41\ndata version ",
    ] {
        assert!(out.contains(line), "no {line:?} in {out}");
    }
}

#[test]
fn what_has_no_header_is_an_error() {
    let folder = Folder::new();
    folder.write("junk", "not a database ".repeat(100));
    for command in [".dbinfo", ".dbinfo temp", ".dbinfo nope"] {
        folder
            .run(&[":memory:", command])
            .fails_with("unable to read database header");
    }
    for command in [".dbinfo", ".dbtotxt", ".diskused", ".intck"] {
        folder
            .run(&["junk", command])
            .fails_with("file is not a database");
    }
    folder
        .run(&[":memory:", ".diskused nope"])
        .fails_with("unknown database");
}

#[test]
fn diskused_accounts_for_every_page() {
    let script = [
        ":memory:",
        FILL,
        "delete from t where a>200",
        ".diskused",
        "pragma page_count",
    ];
    let out = Folder::new().run(&script).ok();
    let rows: Vec<Vec<_>> = out
        .lines()
        .map(|line| line.split_whitespace().collect())
        .collect();
    let [_, table, index, schema, free, total, count] = &rows[..] else {
        panic!("{out}");
    };
    assert_eq!([&table[..2], &index[..2]], [["t", "200"], ["i", "200"]]);
    let parts = [table, index, schema, free].map(|row| row[2].parse::<u32>().unwrap());
    assert_eq!(parts.iter().sum::<u32>().to_string(), count[0]);
    assert_eq!(total[1], count[0]);
}

#[test]
fn hex_text_has_the_documented_form() {
    let out = Folder::new()
        .run(&[
            "x.db",
            "create table t(a); insert into t values('{\"é\"}')",
            ".dbtotxt",
        ])
        .ok();
    let start = "| size 8192 pagesize 4096 filename x.db\n| page 1 offset 0\n\
                 |      0: 53 51 4c 69 74 65 20 66 6f 72 6d 61 74 20 33 00   SQLite format 3.\n";
    let end = "| page 2 offset 4096\n\
               |      0: 0d 00 00 00 01 0f f6 00 0f f6 00 00 00 00 00 00   ................\n\
               |   4080: 00 00 00 00 00 00 08 01 02 19 7b 22 c3 a9 22 7d   ................\n| end x.db\n";
    assert!(out.starts_with(start) && out.ends_with(end), "{out}");
}

#[test]
fn hex_text_reads_back_from_a_file_and_from_the_script() {
    let folder = Folder::new();
    let sum = "select hex(sha3_query('select * from t'));";
    for setup in [
        "pragma page_size=512",
        "pragma page_size=65536",
        "pragma journal_mode=wal",
    ] {
        let out = folder
            .run(&[
                ":memory:",
                ".open --new a.db",
                setup,
                FILL,
                ".once a.txt",
                ".dbtotxt",
                sum,
            ])
            .ok();
        let expected = format!("{}\n", out.lines().last().unwrap());
        assert_eq!(
            folder.run(&[":memory:", ".open --hexdb a.txt", sum]).ok(),
            expected
        );
        let text = String::from_utf8(folder.read("a.txt"))
            .unwrap()
            .replace('\n', "\r\n");
        assert_eq!(
            folder
                .script(&["-safe"], format!(".open --hexdb\n{text}{sum}"))
                .ok(),
            expected
        );
    }
}

#[test]
fn bad_hex_text_leaves_the_old_database_open() {
    for (head, cause) in [
        ("nonsense", "must start with"),
        ("| size 1024 pagesize 511 filename x", "invalid pagesize"),
        ("| size -5 pagesize 512 filename x", "invalid size"),
        ("| size 99999999999999999999 pagesize 512", "invalid size"),
    ] {
        let script = format!(
            "create table t(a);\n.open --hexdb\n{head}\n| page 1 offset 0\n| end x\n.tables\n"
        );
        assert_eq!(
            Folder::new().script(&[], script).fails_with(cause).out(),
            "t\n"
        );
    }
    Folder::new()
        .script(&[], ".open --hexdb nope.txt")
        .fails_with("nope.txt");
}
