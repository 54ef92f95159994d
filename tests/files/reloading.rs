//! Loading again: `--upsert`, `--add-columns` and globs.

use crate::common::{Folder, Ran};

const TABLE: &str =
    "create table t(id integer primary key, name text collate nocase not null, n real, kept);
    insert into t values (1, 'Ada', 1, 'x'), (2, 'Bo', null, 'y'), (3, 'Cy', 3, 'z');";

/// Shows the table and the schema's names afterwards, also if the import fails.
fn import(files: &[(&str, &str)], setup: &str, arguments: &str) -> Ran {
    let folder = Folder::new();
    files
        .iter()
        .for_each(|(name, text)| folder.write(name, text));
    let show =
        ".mode quote\nselect * from t;\nselect name from sqlite_schema where name like 'litesh%';";
    folder.script(&[], format!("{setup}\n.import {arguments} t\n{show}"))
}

#[test]
fn an_upsert_counts_what_it_did() {
    let file = [("in.csv", "name,id,n\nAda,1,1\nBO,2,\nDi,4,4\n")];
    import(&file, TABLE, "--upsert in.csv").gives(
        "1,'Ada',1.0,'x'\n2,'BO',NULL,'y'\n3,'Cy',3.0,'z'\n4,'Di',4.0,NULL\n",
        &["1 added, 1 changed, 1 the same"],
    );
    import(
        &[("in.csv", "kept,n\ny,7\nz,3\n")],
        TABLE,
        "--key kept in.csv",
    )
    .gives(
        "1,'Ada',1.0,'x'\n2,'Bo',7.0,'y'\n3,'Cy',3.0,'z'\n",
        &["0 added, 1 changed, 1 the same"],
    );
    let pairs = [("in.csv", "a,b,v\nx,1,5\nx,2,6\nx,1,5\n")];
    import(&pairs, "", "--key a,b in.csv")
        .gives("'x',1,5\n'x',2,6\n", &["2 added, 0 changed, 1 the same"]);
    let untyped = "create table t(k, v); insert into t values ('1', 'old');";
    import(&[("in.csv", "k,v\n1,new\n")], untyped, "--key k in.csv")
        .gives("'1','new'\n", &["1 changed"]);
}

#[test]
fn an_upsert_without_a_sound_key_changes_nothing() {
    let table = "create table t(k text, v); insert into t values ('a', 1), ('b', 2), ('b', 3);";
    for (text, options, cause) in [
        ("k,v\na,9\n", "--upsert", "no primary key"),
        ("k,v\na,9\n", "--key nope", "the key's column \"nope\""),
        ("k,v\na,9\n,9\n", "--key k", "in.csv:3: its key is empty"),
        ("k,v\nc,8\nc,9\n", "--key k", "in.csv:3: an earlier row"),
        ("k,v\na,1\na,9\n", "--key k", "in.csv:3: an earlier row"),
        (
            "k,v\na,9\nb,9\n",
            "--key k",
            "in.csv:3: 2 rows of the table have its key",
        ),
    ] {
        let ran = import(&[("in.csv", text)], table, &format!("{options} in.csv"));
        assert_eq!(ran.fails_with(cause).out(), "'a',1\n'b',2\n'b',3\n");
    }
}

#[test]
fn columns_are_added_with_the_rows_or_not_at_all() {
    let table = "create table t(a integer); insert into t values (1);";
    import(&[("in.csv", "b,a\n2.5,2\n")], table, "--add-columns in.csv")
        .gives("1,NULL\n2,2.5\n", &["added \"b\""]);
    let ran = import(
        &[("in.csv", "b,a\n2.5,x\n")],
        table,
        "--add-columns --header in.csv",
    );
    assert_eq!(ran.fails_with("not an integer").out(), "1\n");
}

#[test]
fn the_files_of_a_glob_make_one_table() {
    let files = [
        ("d/2.csv", "Price;ZIP;late;v\n2,5;00501;x;1.10\n"),
        ("d/1.csv", "zip,price,v\n90210,1,1.1\n"),
        ("d/.hidden.csv", "zip\n0\n"),
    ];
    import(&files, "", "--auto d/*.csv").gives(
        "'90210',1.0,'1.1',NULL\n'00501',2.5,'1.10','x'\n",
        &[
            "d/1.csv: column \"zip\" stays text",
            "d/1.csv: it has no column \"late\"",
        ],
    );
    import(&files, "", "--auto e*.csv").fails_with("no file matches");
    import(
        &[("a[1].csv", "k\nown\n"), ("a1.csv", "k\nother\n")],
        "",
        "--auto a[1].csv",
    )
    .gives("'own'\n", &[]);
    let one_bad = [("1.csv", "a,b\n1,2\n"), ("2.csv", "b,a\n3,4\n5\n")];
    let ran = import(&one_bad, "create table t(a, b);", "?.csv");
    assert_eq!(ran.fails_with("2.csv:3: expected 2 fields").out(), "");
    import(&one_bad, "", "--rejects 2.csv ?.csv").fails_with("must not name");
}

#[test]
#[cfg(unix)]
fn a_glob_stays_inside_the_root() {
    let folder = Folder::new();
    folder.write("secret.csv", "a\n1\n");
    folder.write("root/in.csv", "a\n2\n");
    std::os::unix::fs::symlink("../secret.csv", folder.join("root/link.csv")).unwrap();
    std::os::unix::fs::symlink("..", folder.join("root/up")).unwrap();
    let import = |glob| {
        folder.run(&[
            "-root",
            "root",
            ":memory:",
            &format!(".import --auto {glob} t"),
            "select * from t",
        ])
    };
    assert_eq!(import("i*.csv").ok(), "2\n");
    for glob in ["../*.csv", "up/*.csv", "*.csv"] {
        assert!(
            !import(glob)
                .fails_with("outside the root")
                .err()
                .contains("secret")
        );
    }
    import("*/secret.csv").fails_with("no file matches");
}

#[test]
fn a_dotted_name_may_name_a_schema() {
    let folder = Folder::new();
    folder.write("in.csv", "a\n1\n");
    let names =
        "select schema, name from pragma_table_list where name not like 'sqlite%' order by 1";
    let ran = folder.run(&[
        ":memory:",
        ".import --auto in.csv temp.x",
        ".import --auto in.csv v1.x",
        names,
    ]);
    ran.gives("main|v1.x\ntemp|x\n", &[]);
}
