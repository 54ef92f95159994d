use std::io::{BufRead, BufReader, Write};

use litesh::{Context, OpenMode};

use crate::ENDLESS;
use crate::common::Folder;

/// Commits one row in `mode`, then kills the writer once a second transaction has reached the disk.
fn after_a_crash(mode: &str) -> Folder {
    let folder = Folder::new();
    let mut writer = folder.command(&["a.db"]).spawn().unwrap();
    let script = format!(
        ".output off\npragma journal_mode = {mode}; pragma cache_size = 5;\n\
         create table t(a); insert into t values(1);\n\
         begin; {ENDLESS} insert into t select randomblob(1000) from n limit 500;\n.output\n.print ready\n"
    );
    writer
        .stdin
        .as_ref()
        .unwrap()
        .write_all(script.as_bytes())
        .unwrap();
    let ready = BufReader::new(writer.stdout.take().unwrap()).lines().next();
    assert_eq!(ready.unwrap().unwrap(), "ready");
    writer.kill().unwrap();
    writer.wait().unwrap();
    folder
}

fn open(folder: &Folder, mode: OpenMode) -> Result<Context, litesh::Failed> {
    Context::open(folder.join("a.db").to_str().unwrap(), mode, None)
}

#[test]
fn opening_reports_what_it_recovered() {
    for mode in ["delete", "wal"] {
        let folder = after_a_crash(mode);
        let mut context = open(&folder, OpenMode::ReadWrite).unwrap();
        let recovery = context.recovery();
        assert_eq!(
            (recovery.pages_rolled_back > 0, recovery.frames_replayed > 0),
            (mode == "delete", mode == "wal")
        );
        assert_eq!(context.stray_log_segments(), []);
        assert_eq!(context.collect_output("select count(*) from t"), "1\n");
        drop(context);
        assert!(
            open(&folder, OpenMode::ReadWrite)
                .unwrap()
                .recovery()
                .is_clean()
        );
    }
}

#[test]
fn a_person_is_told_and_a_script_is_not() {
    let ran = after_a_crash("delete").run(&["-interactive", "a.db"]);
    assert!(
        ran.err().contains("rolled back from a hot journal"),
        "{}",
        ran.err()
    );
    let status = after_a_crash("wal").run(&["a.db", ".status"]).ok();
    assert!(
        status.contains("journal mode: wal") && status.contains("replayed from the WAL"),
        "{status}"
    );
}

#[test]
fn a_hot_journal_under_readonly_is_explained_and_kept() {
    let folder = after_a_crash("delete");
    folder
        .run(&["-readonly", "a.db", "select * from t"])
        .fails_with("hot journal");
    assert!(
        open(&folder, OpenMode::ReadOnly)
            .unwrap_err()
            .message()
            .contains("hot journal")
    );
    assert!(folder.join("a.db-journal").exists());
}

#[test]
fn the_log_of_a_lost_database_is_set_aside() {
    for (mode, log) in [("delete", "a.db-journal"), ("wal", "a.db-wal")] {
        let folder = after_a_crash(mode);
        std::fs::remove_file(folder.join("a.db")).unwrap();
        let content = folder.read(log);
        assert!(open(&folder, OpenMode::ReadOnly).is_err());
        let context = open(&folder, OpenMode::ReadWrite).unwrap();
        let stray = &context.stray_log_segments()[0];
        assert_eq!(
            (&stray.path, stray.size),
            (&folder.join(log), content.len() as u64)
        );
        assert_eq!(folder.read(&format!("{log}.stray")), content);
    }
}

#[test]
fn the_shell_says_so_and_overwrites_no_earlier_stray() {
    let folder = Folder::new();
    folder.write("a.db-wal.stray", "first");
    folder.write("a.db-wal", "second");
    let ran = folder.run(&["a.db", "create table t(a)"]);
    assert!(
        ran.status == Some(0) && ran.err().contains("a.db-wal.1.stray"),
        "{}",
        ran.err()
    );
    assert_eq!(
        [
            folder.read("a.db-wal.stray"),
            folder.read("a.db-wal.1.stray")
        ]
        .concat(),
        b"firstsecond"
    );
}

#[cfg(unix)]
#[test]
fn an_attach_sets_a_stray_log_aside_however_the_file_is_named() {
    for attach in [
        "attach 'a.db' as a",
        "attach 'a' || '.db' as a",
        "attach $name as a",
        "attach 'file:a.db?vfs=' || 'unix-none' as a",
        "vacuum into 'a' || '.db'",
    ] {
        for is_empty in [false, true] {
            let folder = Folder::new();
            folder.write("a.db-wal", "frames");
            if is_empty {
                folder.write("a.db", "");
            }
            let arguments = [":memory:", ".parameter set $name a.db", attach];
            folder.run(&arguments).fails_with("a.db-wal.stray");
            assert_eq!(folder.read("a.db-wal.stray"), b"frames");
            folder.run(&arguments).ok();
        }
    }
}

#[test]
fn an_attach_recovers_a_database_after_a_crash() {
    for mode in ["delete", "wal"] {
        let sql = "attach 'a' || '.db' as a; select count(*) from t";
        assert_eq!(after_a_crash(mode).run(&[":memory:", sql]).ok(), "1\n");
    }
}

#[test]
fn a_folder_is_neither_a_database_nor_a_log() {
    let folder = Folder::new();
    folder.write("work/notes", "");
    folder.write("work-journal", "a diary");
    folder.write("new-journal/monday", "a diary");
    folder.run(&["work/a.db", "create table t(a); vacuum"]).ok();
    folder.run(&["new", "create table t(a)"]);
    assert!(folder.join("work-journal").exists() && folder.join("new-journal/monday").exists());
}

#[test]
fn deserialize_sees_every_commit_and_nothing_else() {
    for mode in ["delete", "wal"] {
        let folder = after_a_crash(mode);
        let wal = std::fs::read(folder.join("a.db-wal")).ok();
        let arguments = [
            "-deserialize",
            "a.db",
            "pragma integrity_check",
            "select count(*) from t",
            "delete from t",
        ];
        for _ in 0..2 {
            assert_eq!(folder.run(&arguments).ok(), "ok\n1\n", "{mode}");
        }
        assert_eq!(std::fs::read(folder.join("a.db-wal")).ok(), wal);
    }
}

#[test]
fn processes_that_create_one_database_together_find_no_strays() {
    let folder = Folder::new();
    for round in 0..15 {
        let name = format!("{round}.db");
        let script = ".timeout 60000\npragma journal_mode=wal;\ncreate table if not exists t(x);\ninsert into t values(1);\n";
        std::thread::scope(|scope| {
            let runs = [(); 3].map(|()| scope.spawn(|| folder.script(&[&name], script)));
            for ran in runs.map(|run| run.join().unwrap()) {
                assert!(!ran.err().contains("stray"), "{ran:?}");
            }
        });
    }
}
