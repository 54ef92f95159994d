//! `litesh::Context`, as another crate uses it.

mod common;

use std::sync::atomic::Ordering;
use std::time::Duration;

use common::Folder;
use litesh::{Context, FailureKind, OpenMode, StatementLimits, Value};

const ENDLESS: &str = "with recursive n(i) as (select 1 union all select i + 1 from n)";

fn in_memory() -> Context {
    common::watch();
    Context::open(":memory:", OpenMode::ReadWrite, None).unwrap()
}

fn with_table(folder: &Folder, mode: OpenMode) -> Context {
    folder
        .run(&[
            "a.db",
            "create table t(a); insert into t values(1), (2), (3)",
        ])
        .ok();
    Context::open("a.db", mode, Some(folder.path().into())).unwrap()
}

#[test]
fn the_engine_has_our_options_and_not_the_stock_ones() {
    let sql = "pragma foreign_keys; select sqrt(9), count(*) from sqlite_dbpage;\
               select sqlite_compileoption_used('ENABLE_SESSION');";
    assert_eq!(in_memory().collect_output(sql), "0\n3.0|0\n1\n");
}

#[test]
fn values_come_back_as_they_went_in() {
    let values = vec![
        Value::Null,
        Value::Integer(i64::MIN),
        Value::Real(0.1),
        Value::Text("a\0b".into()),
        Value::Text(String::new()),
        Value::RawText(vec![0xff]),
        Value::Blob(Vec::new()),
    ];
    assert_eq!(
        in_memory()
            .query("select ?, ?, ?, ?, ?, ?, ?", &values, None)
            .unwrap()
            .rows,
        [values]
    );
}

#[test]
fn a_failure_has_a_kind_and_an_offset() {
    let mut context = in_memory();
    context
        .query("create table t(a unique)", &[], None)
        .unwrap();
    for (sql, kind, offset) in [
        ("select nothing_here", FailureKind::Sql, Some(7)),
        (
            "insert into t values(1), (1)",
            FailureKind::Constraint,
            None,
        ),
        ("select 1; drop table t", FailureKind::Usage, Some(10)),
        ("select ?", FailureKind::Usage, None),
        ("select 1\0", FailureKind::Sql, Some(8)),
        ("-- nothing", FailureKind::Sql, None),
    ] {
        let failed = context.query(sql, &[], None).unwrap_err();
        assert_eq!((failed.kind(), failed.offset()), (kind, offset), "{sql}");
    }
}

#[test]
fn a_row_limit_never_cuts_a_write_short() {
    let folder = Folder::new();
    let mut context = with_table(&folder, OpenMode::ReadWrite);
    context.limit = 2;
    let result = context
        .query("delete from t returning a", &[], None)
        .unwrap();
    assert_eq!(
        (result.rows.len(), result.truncated, result.changes),
        (2, true, 3)
    );
    assert_eq!(
        context.query("select * from t", &[], None).unwrap().changes,
        0
    );
}

#[test]
fn limit_and_null_are_what_the_commands_set() {
    let mut context = in_memory();
    context.null = "nil".into();
    assert_eq!(context.collect_output("select null"), "nil\n");
    let printed = context.collect_output(".nullvalue -\n.maxrows 1\nvalues(null), (2);");
    assert!(
        printed.starts_with("-\n") && !printed.contains("2\n"),
        "{printed}"
    );
    assert_eq!((context.limit, &*context.null), (1, "-"));
}

#[test]
fn use_database_keeps_the_same_file_open_and_survives_failure() {
    let folder = Folder::new();
    let mut context = with_table(&folder, OpenMode::ReadOnly);
    folder.write("notes.db", "this is no database, whatever its name");
    folder.run(&["b.db", "create table other(a)"]).ok();
    context.collect_output("create temp table kept as select 7");
    for same in [
        "./a.db",
        "file:a.db?mode=ro",
        folder.join("a.db").to_str().unwrap(),
    ] {
        context.use_database(same).unwrap();
    }
    for bad in ["missing.db", "notes.db", "../a.db"] {
        assert!(
            context
                .use_database(bad)
                .unwrap_err()
                .message()
                .contains(bad)
        );
    }
    assert_eq!(
        (context.collect_output("select * from kept"), context.path()),
        ("7\n".into(), "a.db")
    );
    context.use_database("b.db").unwrap();
    assert!(
        context
            .collect_output("insert into other values(1)")
            .contains("readonly")
    );
    assert!(context.readonly() && context.confined());
}

#[test]
fn writes_are_told_by_what_they_are_and_without_effect() {
    let folder = Folder::new();
    let mut context = with_table(&folder, OpenMode::ReadOnly);
    for sql in [
        "select 1; delete from t",
        "/* select */ with x as (select 1) delete from t",
        "create temp table x(a)",
        "attach ':memory:' as m",
        "vacuum into 'b.db'",
        "pragma foreign_keys = on",
        "pragma main.cache_size(1)",
        "pragma wal_checkpoint",
        "begin immediate",
        "select writefile('x', 'y')",
    ] {
        assert_eq!(
            context.refuse_if_it_writes(sql).unwrap_err().kind(),
            FailureKind::ReadOnly,
            "{sql}"
        );
    }
    for sql in [
        "select 'delete from t'",
        "pragma table_info(t)",
        "pragma journal_mode",
        "begin; commit",
        "",
        "explain select 1",
    ] {
        context.refuse_if_it_writes(sql).unwrap();
    }
    assert_eq!(context.collect_output("pragma foreign_keys"), "0\n");
    assert!(!context.shell().in_transaction());
    assert!(in_memory().refuse_if_it_writes("create table t(a)").is_ok());
}

#[test]
fn readonly_holds_when_nobody_asks_first() {
    let folder = Folder::new();
    let mut context = with_table(&folder, OpenMode::ReadOnly);
    for sql in [
        "delete from t",
        "pragma user_version = 1",
        "vacuum into 'b.db'",
    ] {
        assert_eq!(
            context.query(sql, &[], None).unwrap_err().kind(),
            FailureKind::ReadOnly,
            "{sql}"
        );
    }
}

#[test]
fn a_cancel_stops_the_running_command_and_not_the_next() {
    let mut context = in_memory();
    let flag = context.cancel_flag();
    let worker = std::thread::spawn(move || {
        let stopped = context.query(&format!("{ENDLESS} select max(i) from n"), &[], None);
        (context, stopped)
    });
    common::wait_until("the query to stop", || {
        flag.store(true, Ordering::Relaxed);
        worker.is_finished()
    });
    let (mut context, stopped) = worker.join().unwrap();
    assert_eq!(stopped.unwrap_err().kind(), FailureKind::Interrupted);
    assert_eq!(context.collect_output("select 1"), "1\n");
}

#[test]
fn collected_output_is_bounded_as_a_whole() {
    let mut context = in_memory();
    let mut limits = StatementLimits::unbounded();
    limits.bytes = Some(1000);
    context.set_limits(limits);
    for input in [
        format!("{ENDLESS} select i from n;"),
        ".print 0123456789\n".repeat(1000),
        "selec;\n".repeat(1000),
    ] {
        let printed = context.collect_output(&input);
        assert!(
            printed.len() < 1300 && printed.contains("output budget"),
            "{printed}"
        );
    }
    limits.time = Some(Duration::from_millis(20));
    context.set_limits(limits);
    let printed =
        context.collect_output(&format!("{ENDLESS} select max(i) from n;\n.print went on"));
    assert!(
        printed.contains("time budget") && !printed.contains("went on"),
        "{printed}"
    );
}

#[test]
fn safe_mode_stays_on_and_exit_ends_only_the_input() {
    let mut context = in_memory();
    context.refuse_the_world();
    assert_eq!(context.collect_output(".exit 3\nselect 1;"), "");
    context.use_database("").unwrap();
    assert_eq!(
        context
            .query("attach '' as x", &[], None)
            .unwrap_err()
            .kind(),
        FailureKind::Unsafe
    );
}
