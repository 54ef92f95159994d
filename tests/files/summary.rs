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
