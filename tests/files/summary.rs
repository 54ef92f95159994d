//! `.summarize`

use crate::common::Folder;

#[test]
fn each_column_is_described() {
    let table = "create table \"my data\"(n numeric, s); insert into \"my data\" values (1, 'a'), (1, 'b'), (2.5, x'00'), (null, 7)";
    let expected = "\
4 rows, 2 columns

n (numeric)
  types      integer 2, real 1
  nulls      1 (25.0%)
  distinct   2
  min        1
  max        2.5
  mean       1.5
  commonest  1 (2)

s
  types      integer 1, text 2, blob 1
  nulls      0
  distinct   4
  min        7
  max        x'00'
  mean       7.0
  commonest  no value repeats
";
    for command in [
        ".summarize 'my data'",
        ".su main.\"my data\"",
        ".summarize select * from \"my data\" where 'a' = 'a';",
    ] {
        assert_eq!(
            Folder::new().run(&[":memory:", table, command]).ok(),
            expected,
            "{command}"
        );
    }
}

#[test]
fn long_values_fit_in_80_columns() {
    let query = ".summarize with n(i) as (select 1 union all select i + 1 from n limit 40) select printf('%d%.300c', i % 7, 'w') || char(27) from n";
    let shown = Folder::new().run(&["-readonly", ":memory:", query]).ok();
    assert!(
        shown
            .lines()
            .all(|line| line.len() < 80 && !line.contains('\x1b')),
        "{shown}"
    );
    assert!(shown.contains("distinct   7"), "{shown}");
}

#[test]
fn wrong_arguments_are_named() {
    let folder = Folder::new();
    folder
        .run(&[":memory:", ".summarize"])
        .fails_with("Usage: .summarize TABLE|QUERY");
    folder
        .run(&[":memory:", ".summarize nope"])
        .fails_with("no such table: nope");
    folder
        .run(&[":memory:", ".summarize create table t(a)"])
        .fails_with("only reads");
}

#[test]
fn the_mean_is_that_of_avg() {
    for (values, mean) in [
        ("(-1e20), (1), (2), (1e20)", "0.75"),
        ("(1700000000001), (1700000000002)", "1700000000001.5"),
        ("(-9007199254740992), (9007199254740993)", "0.5"),
        ("(9e999), (-9e999)", "NULL"),
    ] {
        let table = format!("create table t(x); insert into t values {values}");
        for command in [".summarize t", ".summarize select x from t"] {
            let shown = Folder::new().run(&[":memory:", &table, command]).ok();
            assert!(shown.contains(&format!("mean       {mean}\n")), "{shown}");
        }
    }
}

#[test]
fn a_share_is_never_rounded_to_none_or_all() {
    let query =
        ".summarize select nullif(value, 1), nullif(1, value > 1) from generate_series(1, 5000)";
    let shown = Folder::new().run(&[":memory:", query]).ok();
    assert!(
        shown.contains(" 1 (<0.1%)") && shown.contains(" 4999 (>99.9%)"),
        "{shown}"
    );
}

#[test]
fn a_column_whose_collation_is_missing_is_compared_by_its_bytes() {
    let folder = Folder::new();
    let make = "create table t(a collate rtrim, b collate nocase); create index i on t(a);
        insert into t values ('x', 'x'), ('X', 'X'), (3, 3);\n.dbconfig defensive off
        pragma writable_schema=on; update sqlite_schema set sql = replace(sql, 'rtrim', 'theirs');";
    folder.script(&["a.db"], make).ok();
    let shown = folder.run(&["a.db", ".summarize t"]).ok();
    let distinct: Vec<_> = shown.lines().filter(|it| it.contains("distinct")).collect();
    assert_eq!(distinct, ["  distinct   3", "  distinct   2"]);
}
