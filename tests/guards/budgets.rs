use crate::ENDLESS;
use crate::common::Folder;

#[test]
fn time_covers_queries_sleeps_and_lock_waits() {
    let folder = Folder::new();
    for input in [
        format!("{ENDLESS} select max(i) from n;"),
        "select usleep(2000000000);".into(),
        ".shell mkfifo pipe\n.read pipe".into(),
        ".output pipe".into(),
        "begin exclusive;\n.connection 1\n.open a.db\n.timeout 2000000000\nbegin exclusive;".into(),
        "begin exclusive;\n.connection 1\n.open a.db\npragma busy_timeout = 2000000000;\nbegin exclusive;".into(),
    ] {
        let ran = folder.script(&["-max-time", "0.5", "a.db"], input + "\n.print went on\n");
        ran.fails_with("over the time budget of 0.5 s (-max-time)");
        assert!(ran.out().ends_with("went on\n"));
    }
}

#[test]
fn total_time_adds_up_the_commands_and_ends_the_run() {
    let folder = Folder::new();
    let naps = "select usleep(100000) > 0;\n".repeat(50);
    let script = format!("create table t(a);\nbegin;\ninsert into t values(1);\n{naps}commit;\n");
    let ran = folder.script(
        &["-max-time", "30", "-max-total-time", "0.35", "a.db"],
        script,
    );
    ran.fails_with("over the total time budget of 0.35 s (-max-total-time)")
        .fails_with("rolled back");
    assert!(ran.out().lines().count() <= 3, "{ran:?}");
    assert_eq!(ran.err().matches("-max-total-time").count(), 1);
    assert_eq!(folder.run(&["a.db", "select count(*) from t"]).ok(), "0\n");

    let endless = format!("{ENDLESS} select max(i) from n");
    folder
        .run(&[
            "-max-time",
            "0.1",
            "-max-total-time",
            "60",
            ":memory:",
            &endless,
        ])
        .fails_with("(-max-time)");
}

#[test]
fn total_time_counts_parsing_but_not_waiting_for_input() {
    let folder = Folder::new();
    let pause = ".read '|echo .print one; sleep 1.5; echo .print two'";
    assert_eq!(
        folder
            .run(&["-max-total-time", "1", ":memory:", pause])
            .ok(),
        "one\ntwo\n"
    );
    let script = format!(
        ".print one\n{}.print two\n",
        "-- nothing\n".repeat(2_000_000)
    );
    let ran = folder.script(&["-max-total-time", "0.02"], script);
    assert!(!ran.fails_with("-max-total-time").out().contains("two"));
}

#[test]
fn a_call_that_cannot_be_interrupted_does_not_hold_a_safe_process() {
    let slow = "select instr(printf('%.*c', 40000000, 'a'), printf('%.*cb', 20000000, 'a'))";
    Folder::new()
        .run(&["-safe", "-max-time", "0.5", ":memory:", slow])
        .fails_with("-max-time");
}

#[test]
fn going_over_rolls_the_statement_back() {
    let folder = Folder::new();
    folder.run(&["a.db", "create table t(a)"]).ok();
    let insert = format!("{ENDLESS} insert into t select randomblob(1000) from n");
    for (flag, bound, sql) in [
        ("-max-time", "0.1", format!("{insert} where i % 1000 = 1")),
        ("-max-db-size", "1M", insert.clone()),
        ("-max-rows", "5", format!("{insert} limit 6 returning 1")),
        (
            "-max-output",
            "1K",
            format!("{insert} limit 900 returning hex(a)"),
        ),
        (
            "-max-output",
            "10",
            format!("{insert} limit 1 returning hex(a)"),
        ),
        (
            "-max-memory",
            "8M",
            "insert into t values(1), (randomblob(20000000))".into(),
        ),
    ] {
        folder.run(&[flag, bound, "a.db", &sql]).fails_with(flag);
        assert_eq!(
            folder.run(&["a.db", "select count(*) from t"]).ok(),
            "0\n",
            "{flag}"
        );
    }
}

#[test]
fn under_safe_going_over_ends_the_script() {
    let ran = Folder::new().script(
        &["-safe", "-max-rows", "2"],
        "values(1), (2);\nvalues(1), (2), (3);\nselect 4;",
    );
    assert_eq!(
        ran.fails_with("over the row budget of 2 rows (-max-rows)")
            .out(),
        "1\n2\n1\n2\n"
    );
}

#[test]
fn our_own_buffers_and_loops_count() {
    let folder = Folder::new();
    let wide = format!("{ENDLESS} select printf('%.*c', 10000, 'x') from n");
    folder
        .run(&["-max-memory", "16M", "-box", ":memory:", &wide])
        .fails_with("-max-memory");
    folder
        .run(&["-max-memory", "16M", ":memory:", ".testcase a", &wide])
        .fails_with("-max-memory");
    folder
        .script(&["-max-memory", "4M"], vec![b'x'; 8 << 20])
        .fails_with("-max-memory");
    folder.write("rows.csv", "1\n".repeat(100));
    folder
        .run(&["-max-rows", "10", ":memory:", ".import rows.csv t"])
        .fails_with("-max-rows");
    folder.run(&["a.db", ".import rows.csv t"]).ok();
    folder
        .run(&["-max-rows", "10", "a.db", ".dump"])
        .fails_with("-max-rows");
    folder
        .run(&["-max-output", "100", "a.db", ".dump"])
        .fails_with("-max-output");
}

#[test]
fn long_text_is_refused_whether_in_one_line_or_many() {
    let folder = Folder::new();
    for filler in ["x", "x\n"] {
        let script = format!("select 1;\nselect '{}';\n", filler.repeat(2000));
        let ran = folder.script(&["-max-sql", "1K"], script);
        assert_eq!(
            ran.fails_with("over the SQL length budget of 1 KiB (-max-sql)")
                .out(),
            "1\n"
        );
    }
    folder
        .run(&["-max-sql", "5", ":memory:", "select 1"])
        .fails_with("-max-sql");
}

#[test]
fn a_script_cannot_lift_the_database_size() {
    let grow = |table: &str| format!("create table {table} as select zeroblob(3000000);");
    for script in [
        format!("pragma max_page_count = 100000;\n{}", grow("t")),
        format!("pragma page_size = 65536;\n{}", grow("t")),
        format!(
            "create table s(a);\npragma page_size = 65536;\nvacuum;\n{}",
            grow("t")
        ),
        format!("attach 'b.db' as b;\n{}", grow("b.t")),
        format!(".open b.db\n{}", grow("t")),
        grow("temp.t"),
    ] {
        let folder = Folder::new();
        folder
            .script(&["-max-db-size", "1M", "a.db"], &script)
            .fails_with("database size budget of 1 MiB");
    }
}

#[test]
fn a_restore_obeys_the_database_size() {
    let folder = Folder::new();
    folder
        .run(&["big.db", "create table t as select zeroblob(3000000)"])
        .ok();
    folder
        .run(&["-max-db-size", "1M", "a.db", ".restore big.db"])
        .fails_with("-max-db-size");
}

#[test]
fn the_engine_and_our_buffers_share_one_memory_budget() {
    let folder = Folder::new();
    let fill = format!("{ENDLESS} select printf('%.*c', 10000, 'x') from n limit 1200");
    let ask = "select length(randomblob(24000000))";
    folder.run(&["-max-memory", "32M", ":memory:", ask]).ok();
    folder
        .run(&["-max-memory", "32M", ":memory:", ".testcase a", &fill, ask])
        .fails_with("-max-memory");
    folder.write("kept.txt", "precious");
    let overwrite = "select writefile('kept.txt', zeroblob(100000000))";
    folder
        .run(&["-max-memory", "32M", ":memory:", overwrite])
        .fails_with("-max-memory");
    assert_eq!(folder.read("kept.txt"), b"precious");
}

#[test]
fn a_trace_that_goes_over_takes_its_statement_back() {
    let folder = Folder::new();
    folder
        .run(&[
            "a.db",
            "create table t(a); create trigger g after insert on t begin select 1; end",
        ])
        .ok();
    for stream in ["stdout", "stderr"] {
        let script =
            format!(".trace {stream}\ninsert into t select value from generate_series(1, 2000);");
        folder
            .script(&["-safe", "-max-output", "1K", "a.db"], script)
            .fails_with("-max-output");
        assert_eq!(folder.run(&["a.db", "select count(*) from t"]).ok(), "0\n");
    }
}

#[test]
fn safe_has_defaults_which_zero_lifts() {
    let folder = Folder::new();
    let status = |flags: &[&str]| folder.run(&[flags, &[":memory:", ".status"]].concat()).ok();
    assert!(status(&[]).contains("budgets: none"));
    assert!(
        status(&["-safe"])
            .contains("budgets: max-time 60 s, max-sql 64 MiB, max-memory 1 GiB, max-disk 1 GiB\n")
    );
    assert!(
        status(&[
            "-safe",
            "-max-time",
            "0",
            "-max-disk",
            "0",
            "-max-sql",
            "0",
            "-max-memory",
            "0"
        ])
        .contains("budgets: none")
    );
}

#[test]
fn a_bad_budget_is_named() {
    for (flag, value) in [
        ("-max-time", "soon"),
        ("-max-time", "-1"),
        ("-max-rows", "1.5"),
        ("-max-memory", "1X"),
        ("-max-disk", "lots"),
        ("-max-total-time", "-1"),
    ] {
        Folder::new()
            .run(&[flag, value])
            .fails_with(flag)
            .fails_with(value);
    }
}
