//! Existing tables, bad rows, dry runs, and files that are queried directly.

use crate::common::{Folder, Ran};
use crate::long_file;

fn into(table: &str, text: &str, options: &str) -> Ran {
    let folder = Folder::new();
    folder.write("in.csv", text);
    folder.run(&[
        ":memory:",
        table,
        &format!(".import --auto {options} in.csv t"),
        ".mode quote",
        "select * from t",
    ])
}

#[test]
fn columns_are_matched_by_name() {
    let table =
        "create table t(id integer primary key, unit_price real, code text, added default 'now')";
    into(table, "CODE,Unit_Price\n1.50,2\n", "").gives("1,2.0,'1.50','now'\n", &[]);
    into(table, "Unit Price,code,remark\n2,a,b\n", "").gives(
        "1,2.0,'a','now'\n",
        &["went into \"unit_price\"", "left out \"remark\""],
    );
    into(table, "cdoe,unit_price\na,2\n", "")
        .fails_with("no column \"cdoe\", and the file no \"code\"");
    into(table, "cdoe,unit_price\na,2\n", "--ignore-extra")
        .gives("1,2.0,NULL,'now'\n", &["no column \"code\""]);
    into(table, "x,y\na,b\n", "").fails_with("none of its columns");
    into(table, "5,2.5,a,b\n", "").gives("5,2.5,'a','b'\n", &["no header"]);
    into(table, "unit_price\n2\nlots\n", "")
        .fails_with("in.csv:3: column \"unit_price\": \"lots\" is not a number");
}

#[test]
fn one_bad_row_loads_nothing() {
    let folder = Folder::new();
    folder.write(
        "in.csv",
        long_file("a,b", |number| format!("{number},x"), "1,2,3"),
    );
    let script = "begin; create table mine(x);\n.import --auto in.csv t\ncommit;\nselect name from sqlite_schema;";
    assert_eq!(
        folder
            .script(&[], script)
            .fails_with("in.csv:20002: expected 2 fields but found 3")
            .out(),
        "mine\n"
    );
}

#[test]
fn rejects_are_set_aside_as_they_were() {
    let folder = Folder::new();
    folder.write("in.csv", "a,b\r\n1,x\r\n2\r\n1,\"again\"\r\n3,y\r\n");
    let ran = folder.run(&[
        ":memory:",
        "create table t(a unique, b)",
        ".import --rejects bad.csv in.csv t",
        "select * from t",
    ]);
    ran.gives(
        "1|x\n3|y\n",
        &[
            "in.csv:3: rejected: expected 2",
            "in.csv:4: rejected: UNIQUE",
            "2 rows rejected",
        ],
    );
    assert_eq!(folder.read("bad.csv"), b"a,b\r\n2\r\n1,\"again\"\r\n");
    folder
        .run(&[":memory:", ".import --rejects in.csv in.csv t"])
        .fails_with("must not name");
}

#[test]
fn a_dry_run_shows_the_plan_and_changes_nothing() {
    let folder = Folder::new();
    folder.write("sales.csv", "id,city\n1,Oslo\n");
    let shown = folder
        .run(&[
            ":memory:",
            ".import --dry-run sales.csv",
            "select count(*) from sqlite_schema",
        ])
        .ok();
    assert!(
        shown.starts_with("CREATE TABLE \"sales\" (\n  \"id\" INTEGER,\n  \"city\" TEXT\n);\n"),
        "{shown}"
    );
    assert!(
        shown.contains("Oslo")
            && shown.ends_with("would import 1 row into the new table \"sales\"\n0\n"),
        "{shown}"
    );
}

#[test]
fn standard_input_is_read() {
    let ran = Folder::new().script(
        &[":memory:", ".import --auto - t", "select a + 1 from t"],
        "{\"a\": 1}\n{\"a\": 2}\n",
    );
    assert_eq!(ran.ok(), "2\n3\n");
}

#[test]
fn a_data_file_is_queried_and_never_written() {
    let folder = Folder::new();
    let text = "city,n\nOslo,2\nRome,3\n";
    folder.write("Sales.CSV", text);
    for option in ["-batch", "-readonly", "-safe"] {
        assert_eq!(
            folder
                .run(&[option, "Sales.CSV", "select sum(n) from sales"])
                .ok(),
            "5\n"
        );
    }
    let emptied = [
        "Sales.CSV",
        "delete from sales",
        "select count(*) from sales",
    ];
    folder.run(&emptied).gives("0\n", &["is unchanged"]);
    folder
        .run(&["Sales.CSV", ".export 'select 1' Sales.CSV"])
        .fails_with("cannot write");
    assert_eq!(folder.read("Sales.CSV"), text.as_bytes());
    assert_eq!(std::fs::read_dir(folder.path()).unwrap().count(), 1);
}

#[test]
fn a_database_is_a_database_whatever_its_name() {
    let folder = Folder::new();
    folder.run(&["odd.csv", "create table t as select 7"]).ok();
    assert_eq!(folder.run(&["odd.csv", "select * from t"]).ok(), "7\n");
}
