//! `-max-disk`.

use crate::common::Folder;

const OVER: &str = "over the disk budget of 1 MiB (-max-disk)";

/// A query for `count` rows of 10 KB.
fn rows(count: u32) -> String {
    format!("select value, randomblob(10000) as body from generate_series(1, {count})")
}

fn size_of_files(folder: &Folder) -> usize {
    crate::snapshot(folder.path(), None)
        .values()
        .map(Vec::len)
        .sum()
}

#[test]
fn every_kind_of_file_counts() {
    let many = rows(900);
    for script in [
        format!("create table u as {many};"),
        format!("pragma journal_mode=wal;\ncreate table u as {many};"),
        format!("pragma mmap_size=100000000;\ncreate table u as {many};"),
        format!(".filectrl chunk_size 50000000\ncreate table u as {many};"),
        "update t set body = randomblob(10000);".into(),
        "vacuum;".into(),
        "vacuum into 'b.db';".into(),
        format!("create temp table u as {many};"),
        format!("select count(*) from ({many} order by 2 limit -1 offset 1);"),
        format!("with c as materialized ({many}) select count(*) from c;"),
        format!("attach 'b.db' as b;\ncreate table b.u as {many};"),
        format!(".open b.db\ncreate table u as {many};"),
        format!(".open --append b.bin\ncreate table u as {many};"),
        ".backup b.db".into(),
        ".clone b.db".into(),
        ".once b.sql\n.dump".into(),
        ".export t b.parquet".into(),
        ".export 'select hex(zeroblob(5000)) from t' b.xlsx".into(),
        ".trace b.log --row\n.once /dev/null\nselect value from generate_series(1, 40000);".into(),
        "select writefile('f' || value, body) from t;".into(),
        "select writefile('f' || value, 'x') from t;".into(),
        "select writefile('d' || value, null, 16877) from t;".into(),
        ".archive -cf b.zip a.sqlar".into(),
        ".archive -xf a.sqlar -C out".into(),
    ] {
        let folder = Folder::new();
        let create = format!("create table t as {many}");
        folder.run(&["a.db", &create]).ok();
        if script.contains("sqlar") {
            folder.run(&[":memory:", ".archive -cf a.sqlar a.db"]).ok();
        }
        let before = size_of_files(&folder);
        let ran = folder.script(&["-bail", "-max-disk", "1M", "a.db"], &script);
        assert!(ran.err().contains(OVER), "{script}: {}", ran.err());
        assert_eq!(ran.status, Some(1), "{script}");
        assert!(!folder.join("a.db-journal").exists(), "{script}");
        assert!(size_of_files(&folder) <= before + (1 << 20), "{script}");
        let check = ["a.db", "pragma integrity_check", "select count(*) from t"];
        assert_eq!(folder.run(&check).ok(), "ok\n900\n", "{script}");
    }
}

#[test]
fn files_count_together_under_every_guard() {
    let some = rows(60);
    let script = format!(
        "create table t as {some};\n.print fits\nattach 'b.db' as b;\ncreate table b.t as {some};"
    );
    for guard in [&[][..], &["-root", "."]] {
        let ran = Folder::new().script(&[guard, &["-max-disk", "1M", "a.db"]].concat(), &script);
        assert_eq!(ran.fails_with(OVER).out(), "fits\n");
    }
    let spill = format!(
        "with c as materialized ({}) select count(*) from c",
        rows(900)
    );
    let folder = Folder::new();
    folder.run(&["a.db", "create table t(a)"]).ok();
    folder
        .run(&[
            "-safe",
            "-readonly",
            "-root",
            ".",
            "-max-disk",
            "1M",
            "a.db",
            &spill,
        ])
        .fails_with(OVER);
}

#[test]
fn space_given_back_can_be_used_again() {
    let some = rows(20);
    for round in [
        format!(
            "create table u as {some};\nupdate u set body = randomblob(10000);\ndrop table u;\nvacuum;\n"
        ),
        format!("begin;\npragma cache_size=1;\ncreate table u as {some};\nrollback;\n"),
        format!(
            "pragma journal_mode=wal;\ncreate table u as {some};\ndrop table u;\npragma journal_mode=delete;\n"
        ),
        format!("pragma temp.cache_size=1;\ncreate temp table u as {some};\n.open a.db\n"),
        format!(".once b.txt\nselect hex(body) from ({some});\n"),
        format!(".export '{some}' b.parquet\n"),
        "select writefile('b.bin', zeroblob(900000));\n".into(),
    ] {
        let ran = Folder::new().script(&["-max-disk", "1M", "a.db"], round.repeat(12));
        assert_eq!((ran.status, &*ran.err()), (Some(0), ""), "{round}");
    }
}

#[test]
fn a_rollback_finishes_and_the_shell_goes_on() {
    for mode in ["delete", "truncate", "persist", "wal"] {
        let folder = Folder::new();
        let create = format!("create table t as {}", rows(300));
        folder.run(&["a.db", &create]).ok();
        let script = format!(
            ".once /dev/null\npragma journal_mode={mode};\npragma cache_size=5;\n\
             update t set value = 0, body = zeroblob(10000);\nselect min(value) from t;\n\
             update t set value = -1 where rowid = 1;\nselect min(value) from t;\npragma integrity_check;"
        );
        let ran = folder.script(&["-max-disk", "1M", "a.db"], script);
        assert_eq!(ran.fails_with(OVER).out(), "1\n-1\nok\n", "{mode}");
    }
}

#[test]
fn the_space_is_back_as_soon_as_the_command_has_failed() {
    let folder = Folder::new();
    folder
        .run(&["big.db", &format!("create table t as {}", rows(900))])
        .ok();
    folder.run(&["a.db", "create table kept(a)"]).ok();
    let before = crate::snapshot(folder.path(), None);
    for (database, command) in [
        ("a.db", &*format!("create table t as {}", rows(900))),
        ("a.db", ".restore big.db"),
        ("big.db", ".backup a.db"),
    ] {
        folder
            .run(&["-max-disk", "1M", database, command])
            .fails_with(OVER);
        assert!(crate::snapshot(folder.path(), None) == before, "{command}");
    }
}

#[test]
fn a_hot_journal_is_rolled_back_whatever_the_budget() {
    let folder = Folder::new();
    let create = format!("create table t as {}", rows(300));
    let crash = ".shell cp a.db b.db && cp a.db-journal b.db-journal";
    let change = "pragma cache_size=1; begin; update t set body = zeroblob(10000)";
    folder.run(&["a.db", &create, change, crash]).ok();
    folder.write("b.db", &folder.read("b.db")[..8192]);
    let ran = folder.run(&["-max-disk", "4K", "b.db", "select count(*) from t"]);
    assert_eq!(ran.ok(), "300\n");
}

#[test]
fn a_refused_writefile_keeps_the_old_contents() {
    let folder = Folder::new();
    folder.write("kept.txt", "precious");
    let overwrite = "select writefile('kept.txt', zeroblob(2000000))";
    folder
        .run(&["-max-disk", "1M", ":memory:", overwrite])
        .fails_with(OVER);
    assert_eq!(folder.read("kept.txt"), b"precious");
}

#[test]
fn no_choice_of_vfs_escapes() {
    let grow = format!("create table t as {}", rows(200));
    Folder::new()
        .run(&["-max-disk", "1M", "file:a.db?vfs=unix-dotfile#x", &grow])
        .fails_with(OVER);
    for name in ["'file:b.db?vfs=unix'", "'file:b.db?vfs=' || 'unix'"] {
        Folder::new()
            .run(&["-max-disk", "1M", "a.db", &format!("attach {name} as b")])
            .fails_with("under a disk budget (-max-disk)");
    }
}
