//! A full disk, a folder that cannot be written, and a database that is locked.

use std::fs::{File, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use crate::common::Folder;
use crate::{Cap, Session, capped, csv_of, file_names, run, sound_rows, table_of};

#[test]
#[cfg(target_os = "linux")]
fn output_to_a_full_device_fails() {
    let folder = Folder::new();
    folder.run(&["a.db", &table_of(5000)]).ok();
    folder.run(&["b.db", &table_of(1)]).ok();
    let commands = [
        "SELECT 1",
        "SELECT * FROM t",
        ".dump",
        ".schema",
        ".tables",
        ".print x",
        ".help",
        ".sha3sum",
        ".diff b.db",
        ".diff --sql b.db",
        ".recover",
        ".dbinfo",
        ".summarize t",
    ];
    for command in commands {
        let mut direct = folder.command(&["a.db", command]);
        direct.stdout(File::create("/dev/full").unwrap());
        run(direct, "").fails_with("No space left");
        for redirect in [".output /dev/full", ".once /dev/full"] {
            folder
                .run(&["a.db", redirect, command])
                .fails_with("No space left");
        }
    }
}

#[test]
fn a_new_file_that_does_not_fit_is_not_left_behind() {
    let folder = Folder::new();
    folder.run(&["a.db", &table_of(5000)]).ok();
    for command in [
        ".backup b.db",
        ".backup --async b.db",
        ".clone b.db",
        ".export t b.csv",
    ] {
        run(
            capped(folder.command(&["a.db", command]), Cap::FileSize, 100_000),
            "",
        )
        .fails_with("Error");
        assert_eq!(file_names(&folder), ["a.db"], "{command}");
    }
}

#[test]
fn a_copy_that_runs_out_of_space_midway_leaves_no_journal() {
    let folder = Folder::new();
    // More than the page cache holds, so the failure comes before the commit.
    folder.run(&["a.db", &table_of(50_000)]).ok();
    folder.run(&["old.db", &table_of(10)]).ok();
    let works = [
        ["a.db", ".backup b.db"],
        ["a.db", ".clone b.db"],
        ["a.db", ".backup old.db"],
        ["old.db", ".restore a.db"],
    ];
    for work in works {
        run(capped(folder.command(&work), Cap::FileSize, 1_000_000), "").fails_with("disk");
        assert_eq!(file_names(&folder), ["a.db", "old.db"], "{work:?}");
        assert_eq!(sound_rows(&folder, "old.db"), 10);
    }
}

#[test]
fn a_change_that_does_not_fit_is_undone() {
    let folder = Folder::new();
    folder.run(&["small.db", &table_of(10)]).ok();
    folder
        .run(&[
            "large.db",
            &table_of(30_000),
            ".once rows.sql",
            ".dump --data-only",
        ])
        .ok();
    folder.write("rows.csv", csv_of(30_000));
    let works: [&[&str]; 4] = [
        &["small.db", ".import --csv rows.csv t"],
        &["small.db", ".restore large.db"],
        &["large.db", ".backup small.db"],
        &[
            "-bail",
            "small.db",
            "BEGIN; DELETE FROM t",
            ".read rows.sql",
            "COMMIT",
        ],
    ];
    for arguments in works {
        run(
            capped(folder.command(arguments), Cap::FileSize, 100_000),
            "",
        )
        .fails_with("disk");
        assert_eq!(sound_rows(&folder, "small.db"), 10, "{arguments:?}");
    }
}

#[test]
fn a_dump_that_does_not_fit_does_not_commit() {
    let folder = Folder::new();
    folder.run(&["a.db", &table_of(5000)]).ok();
    let command = folder.command(&["a.db", ".once a.sql", ".dump"]);
    run(capped(command, Cap::FileSize, 100_000), "").fails_with("a.sql");
    assert!(!folder.read("a.sql").ends_with(b"COMMIT;\n"));
}

/// Makes file permissions bind the program even when the tests run as root.
fn unprivileged(mut command: Command) -> Command {
    #[cfg(target_os = "linux")]
    // SAFETY: the closure makes one system call, which is safe between fork and exec.
    unsafe {
        const OVERRIDE_PERMISSIONS: libc::c_ulong = 1;
        std::os::unix::process::CommandExt::pre_exec(&mut command, || {
            // It fails for a plain user, who has nothing to drop.
            libc::prctl(libc::PR_CAPBSET_DROP, OVERRIDE_PERMISSIONS);
            Ok(())
        })
    };
    command
}

#[test]
fn a_read_only_folder_can_be_read_and_refuses_every_write() {
    let folder = Folder::new();
    folder.run(&["a.db", &table_of(10), ".backup b.db"]).ok();
    folder.write("rows.csv", csv_of(10));
    let set_mode =
        |mode| std::fs::set_permissions(folder.path(), Permissions::from_mode(mode)).unwrap();
    let attempt = |command: &str| run(unprivileged(folder.command(&["a.db", command])), "");
    set_mode(0o555);
    let is_binding =
        attempt(".shell touch probe").status != Some(0) || !folder.join("probe").exists();
    let writes = [
        "DELETE FROM t",
        ".import --csv rows.csv t",
        ".restore b.db",
        ".backup b.db",
        ".backup new.db",
        ".clone new.db",
        ".output new.txt",
        ".export t new.csv",
        ".open new.db",
    ];
    let (read, written) = (attempt(".dump"), writes.map(attempt));
    set_mode(0o700);
    if !is_binding {
        return eprintln!("skipped: permissions do not bind this user");
    }
    assert!(read.ok().ends_with("COMMIT;\n"));
    for (ran, command) in written.iter().zip(writes) {
        assert!(
            ran.status == Some(1) && !ran.stderr.is_empty(),
            "{command}: {ran:?}"
        );
    }
    assert_eq!(file_names(&folder), ["a.db", "b.db", "rows.csv"]);
    assert_eq!(sound_rows(&folder, "a.db"), 10);
}

#[test]
fn a_locked_database_is_named_as_the_cause() {
    let folder = Folder::new();
    folder.run(&["locked.db", &table_of(10)]).ok();
    folder.run(&["free.db", &table_of(20)]).ok();
    folder.write("rows.csv", csv_of(10));
    let holder = Session::after(&folder, "locked.db", "BEGIN EXCLUSIVE;");
    let commands = [
        "SELECT * FROM t",
        ".dump",
        ".backup new.db",
        ".clone new.db",
        ".import --csv rows.csv t",
        ".diff free.db",
    ];
    for command in commands {
        let ran = folder.run(&["locked.db", command]);
        assert!(!ran.fails_with("locked").out().contains("COMMIT"));
    }
    folder
        .run(&["free.db", ".backup locked.db"])
        .fails_with("locked");
    folder
        .run(&["free.db", ".restore locked.db"])
        .fails_with("busy");
    folder
        .run(&["locked.db", ".restore free.db"])
        .fails_with("database is");
    drop(holder);
    assert_eq!(file_names(&folder), ["free.db", "locked.db", "rows.csv"]);
    assert_eq!(
        [
            sound_rows(&folder, "locked.db"),
            sound_rows(&folder, "free.db")
        ],
        [10, 20]
    );
}

#[test]
#[cfg(target_os = "linux")]
fn output_that_is_lost_stops_the_statement() {
    let folder = Folder::new();
    folder.run(&["a.db", &table_of(4000)]).ok();
    for statement in [
        "DELETE FROM t RETURNING format('%030d', id)",
        "SELECT id FROM t UNION ALL SELECT count(*) FROM generate_series(1, 1e15)",
    ] {
        let mut shell = folder.command(&["a.db", statement]);
        shell.stdout(File::create("/dev/full").unwrap());
        run(shell, "").fails_with("No space left");
        assert_eq!(sound_rows(&folder, "a.db"), 4000);
    }
}

#[test]
fn a_restore_meets_a_full_disk_at_the_same_line_on_both_paths() {
    for schema in [
        "(k INTEGER PRIMARY KEY, v)",
        "(k, v)",
        "(k PRIMARY KEY, v) WITHOUT ROWID",
    ] {
        // A comment after the semicolon forces the plain path.
        let [fast, plain] = ["", "--"].map(|end| {
            let line = |key| format!("INSERT INTO t VALUES({key},'{key:200}');{end}\n");
            let lines: String = (1..2000).map(line).collect();
            let start = format!("PRAGMA cache_size=10; CREATE TABLE t{schema}; BEGIN;");
            let folder = Folder::new();
            let shell = capped(folder.command(&["-bail", "a.db"]), Cap::FileSize, 300_000);
            run(shell, format!("{start}\n{lines}")).err()
        });
        assert!(plain.contains("near line"), "{plain}");
        assert_eq!(fast, plain, "{schema}");
    }
}

#[test]
fn a_replaced_file_keeps_its_owner_group_and_permissions() {
    use std::os::unix::fs::{MetadataExt, PermissionsExt, chown};
    let folder = Folder::new();
    let path = folder.join("out.csv");
    folder.write("out.csv", "old");
    std::fs::set_permissions(&path, PermissionsExt::from_mode(0o640)).unwrap();
    // Only root can give a file away. For anyone else it stays the user's own.
    let _ = chown(&path, Some(4321), Some(4321));
    let access = || {
        path.metadata()
            .map(|it| (it.uid(), it.gid(), it.mode()))
            .unwrap()
    };
    let before = access();
    folder.run(&[":memory:", ".export 'select 1' out.csv"]).ok();
    assert_eq!(access(), before);
    assert_ne!(folder.read("out.csv"), b"old");
}
