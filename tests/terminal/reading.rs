use std::fs;

use unicode_width::UnicodeWidthStr;

use crate::numbers;
use crate::pty::{Setup, assert_has, with_schema};

/// Thirty columns, `c1` to `c30`, in `rows` rows.
fn wide_table(rows: u32) -> String {
    let columns: Vec<_> = (1..=30)
        .map(|at| format!("'value {at}.' || i as c{at}"))
        .collect();
    format!(
        "create table wide as {} select {} from n",
        numbers(rows),
        columns.join(",")
    )
}

#[test]
fn values_that_could_be_confused_look_different() {
    let mut terminal = with_schema(
        "create table t(n INTEGER, v); insert into t values(5, null), (100, 'NULL'), (null, 12), (7, '12'), (8, '')",
    );
    let expected = "\
┌─────────┬────────┐
│       n │ v      │
│ integer │ any    │
├─────────┼────────┤
│       5 │ NULL   │
│     100 │ 'NULL' │
│    NULL │     12 │
│       7 │ '12'   │
│       8 │ ''     │
└─────────┴────────┘";
    assert_eq!(terminal.run("select * from t;"), expected);
    assert!(terminal.cell("NULL │     12").dim() && !terminal.cell("NULL'").dim());
    terminal.run(".nullvalue ~");
    assert_has(&terminal.run("select null as a;"), "│ ~ │");
}

#[test]
fn an_empty_result_shows_its_headers() {
    let reply = with_schema("create table t(name text)").run("select * from t;");
    assert_eq!(reply, "┌──────┐\n│ name │\n│ text │\n└──────┘\n0 rows");
}

#[test]
fn a_long_result_shows_its_ends() {
    let mut terminal = with_schema(&format!(
        "create table t as {} select i from n",
        numbers(5000)
    ));
    let reply = terminal.run("select * from t;");
    assert_has(&reply, "│      20 │\n│       ⋮ │\n│    4981 │");
    assert_has(&reply, "5,000 rows (40 shown)");
    terminal.run(".maxrows 3");
    assert_has(
        &terminal.run("select * from t;"),
        "│       2 │\n│       ⋮ │\n│    5000 │\n└─────────┘\n5,000 rows (3 shown)",
    );
    terminal.run(".maxrows 0");
    let reply = terminal.run("select * from t limit 100;");
    assert!(
        reply.ends_with("\n100 rows") && reply.lines().count() == 106,
        "{reply}"
    );
}

#[test]
fn a_file_gets_every_row_and_every_character() {
    let mut terminal = Setup::new().start(&[]);
    terminal.run(".once out.txt");
    terminal.run(&format!(
        "{} select printf('%.500c', 'x') from n;",
        numbers(100)
    ));
    let written = fs::read_to_string(terminal.setup.path("out.txt")).unwrap();
    assert_eq!(written.matches(&"x".repeat(500)).count(), 100);
    assert!(!written.contains('\x1b'));
}

#[test]
fn blobs_wide_characters_and_controls_keep_the_table_straight() {
    let rows = "('日本語'), ('👍 ok'), (unhex('89504E47' || hex(zeroblob(2044)))), (char(27) || '[2J' || char(8238))";
    let mut terminal = with_schema(&format!("create table t(v); insert into t values {rows}"));
    let reply = terminal.run("select * from t;");
    for shown in ["日本語", "PNG, 2 KB", "^[[2J\\u202e"] {
        assert_has(&reply, shown);
    }
    assert!(reply.lines().all(|line| line.width() == 15), "{reply}");
}

#[test]
fn a_few_wide_rows_turn_vertical() {
    let reply = with_schema(&wide_table(2)).run("select * from wide;");
    assert_has(&reply, "│ c15 │ text │ value 15.2 │");
    assert_eq!(reply.lines().count(), 63);
}

#[test]
fn many_wide_rows_lose_their_middle_columns() {
    for (columns, shown) in [(80, 6), (200, 15)] {
        let setup = Setup::new().columns(columns);
        setup.script(&wide_table(9));
        let reply = setup.start(&["app.db"]).run("select * from wide;");
        assert!(
            reply.contains("│ value 1.9 │") && reply.contains("│ value 30.9 │"),
            "{reply}"
        );
        assert_has(&reply, &format!("9 rows, 30 columns ({shown} shown)"));
        assert_eq!(reply.lines().count(), 15, "{reply}");
    }
}

#[test]
fn a_narrow_screen_keeps_a_table_within_its_width() {
    let reply = Setup::new()
        .start(&["-screenwidth", "18"])
        .run("select 'first' as one, 'second' as two, 'third' as three;");
    let mut table = reply.lines().filter(|line| line.starts_with(['┌', '│']));
    assert!(
        reply.starts_with('┌') && table.all(|line| line.width() <= 18),
        "{reply}"
    );
}

#[test]
fn a_lone_json_value_is_indented() {
    let reply = Setup::new()
        .start(&[])
        .run("select json_object('a', json_array(1)) as j;");
    assert_has(
        &reply,
        "│ {        │\n│   \"a\": [ │\n│     1    │\n│   ]      │\n│ }        │",
    );
}

#[test]
fn no_color_turns_every_style_off() {
    let mut terminal = Setup::new().variable("NO_COLOR", "1").start(&[]);
    terminal.run("create table t as select null, x'00';");
    assert_has(&terminal.run("select * from t;"), "NULL");
    let is_style = |rest: &[u8]| rest.iter().find(|byte| byte.is_ascii_alphabetic()) == Some(&b'm');
    assert!(
        !terminal
            .raw
            .split(|&byte| byte == 0x1b)
            .skip(1)
            .any(is_style)
    );
}

#[test]
fn last_pages_every_row_without_running_the_statement_again() {
    let mut terminal = Setup::new().variable("PAGER", "cat >paged").start(&[]);
    assert_has(&terminal.run(".last"), "no result");
    terminal.run("create table t(i, v);");
    terminal.run(&format!(
        "{} insert into t select i, printf('%.70c', 'v') from n returning *;",
        numbers(20_000)
    ));
    assert_eq!(terminal.run(".last"), "");
    let paged = fs::read_to_string(terminal.setup.path("paged")).unwrap();
    assert_eq!(paged.matches(&"v".repeat(70)).count(), 20_000);
    assert_eq!(paged.matches('┌').count(), 1);
    assert_has(&terminal.run("select count(*) from t;"), " 20000 ");
}

#[test]
fn a_pager_may_stop_early_and_safe_mode_runs_none() {
    let setup = Setup::new().variable("PAGER", "touch ran; head -n 1");
    let mut safe = setup.start(&["-safe"]);
    safe.run("select 'kept' as a;");
    assert_has(&safe.run(".last"), "kept");
    assert!(!setup.path("ran").exists());
    let mut terminal = setup.start(&[]);
    terminal.run(&format!("{} select i from n;", numbers(20_000)));
    assert_eq!(terminal.run(".last"), "┌─────────┐");
}

#[test]
fn rows_before_a_failure_are_not_shown_as_the_whole() {
    let reply = Setup::new()
        .start(&[])
        .run("select json(column1) as j from (values('[]'), ('['));");
    assert_has(&reply, "stopped after 1 row\nError: malformed JSON");
}

#[test]
fn a_result_past_the_bound_is_counted_whole_and_kept_in_part() {
    let mut terminal = Setup::new().variable("PAGER", "grep -c MB").start(&[]);
    let reply = terminal.run(&format!(
        "{} select zeroblob(1 << 20) as b from n;",
        numbers(300)
    ));
    assert!(reply.ends_with("300 rows (40 shown)"), "{reply}");
    assert_eq!(
        terminal.run(".last"),
        "255\nOnly the first 255 of 300 rows were kept: the bound is 256 MB."
    );
}
