use crate::common::{Folder, wait_until};

const HOST: &[u8] = b"a program\n";

fn appended() -> Folder {
    let folder = Folder::new();
    folder.write("app", HOST);
    folder
        .run(&[
            "-append",
            "app",
            "create table t(a); insert into t values(1)",
        ])
        .ok();
    folder
}

#[test]
fn the_file_is_the_host_then_a_plain_database_then_the_trailer() {
    let folder = appended();
    let bytes = folder.read("app");
    let (database, trailer) = bytes[4096..].split_at(bytes.len() - 4096 - 25);
    assert!(bytes.starts_with(HOST));
    assert_eq!(trailer, b"Start-Of-SQLite3-\0\0\0\0\0\0\x10\0");
    folder.write("plain.db", database);
    assert_eq!(folder.run(&["plain.db", "select a from t"]).ok(), "1\n");
}

#[test]
fn it_is_found_again_and_grows_and_shrinks_in_either_journal_mode() {
    for mode in ["delete", "wal"] {
        let folder = appended();
        let size = folder.read("app").len();
        let grow = format!("pragma journal_mode={mode}; insert into t values(zeroblob(200000))");
        folder.run(&["app", &grow]).ok();
        assert!(folder.read("app").len() > 200_000);
        let shrink = "delete from t where a <> 1; vacuum; pragma integrity_check; select a from t";
        assert_eq!(folder.run(&["app", shrink]).ok(), "ok\n1\n");
        assert_eq!(folder.read("app").len(), size);
        assert!(folder.read("app").starts_with(HOST));
    }
}

#[test]
fn two_connections_see_each_others_growth() {
    let script = "select count(*) from t;\n.connection 1\n.open app\ninsert into t values(zeroblob(50000));\n\
                  .connection 0\ninsert into t values(zeroblob(9000)); pragma integrity_check; select count(*) from t;";
    assert_eq!(appended().script(&["app"], script).ok(), "1\nok\n3\n");
}

#[test]
fn it_works_under_a_root_and_read_only() {
    let folder = appended();
    assert_eq!(
        folder
            .run(&[
                "-root",
                ".",
                "app",
                "insert into t values(2); select sum(a) from t"
            ])
            .ok(),
        "3\n"
    );
    folder
        .run(&["-readonly", "app", "delete from t"])
        .fails_with("readonly");
}

#[test]
fn looking_changes_nothing_and_a_plain_database_stays_plain() {
    let folder = Folder::new();
    folder.write("app", HOST);
    folder
        .run(&["-append", "app", "select * from sqlite_schema"])
        .ok();
    assert_eq!(folder.read("app"), HOST);
    folder.run(&["plain.db", "create table t(a)"]).ok();
    folder
        .run(&["-append", "plain.db", "insert into t values(1)"])
        .ok();
    assert_eq!(folder.read("plain.db").len() % 512, 0);
}

/// Commits a second row in `mode`, then kills the writer once more rows have reached the disk.
fn after_a_crash(mode: &str) -> Folder {
    let folder = appended();
    let sql = format!(
        "pragma journal_mode={mode}; pragma cache_size=5; insert into t values(2); begin;
         insert into t select zeroblob(3000) from generate_series(1, 200);
         select writefile('ready', 1), usleep(60000000)"
    );
    let mut writer = folder.command(&["app", &sql]).spawn().unwrap();
    wait_until("the insert", || folder.has("ready"));
    writer.kill().unwrap();
    writer.wait().unwrap();
    folder
}

#[test]
fn recovery_after_a_crash_spares_the_host() {
    let check = "pragma integrity_check; select count(*) from t";
    for mode in ["delete", "wal"] {
        for arguments in [
            &["app", check][..],
            &[":memory:", "attach 'file:app?vfs=apndvfs' as a", check],
        ] {
            let folder = after_a_crash(mode);
            assert_eq!(folder.run(arguments).ok(), "ok\n2\n", "{mode}");
            assert!(folder.read("app").starts_with(HOST), "{mode}");
        }
    }
}

#[cfg(unix)]
#[test]
fn its_logs_are_never_applied_as_a_plain_databases() {
    for mode in ["delete", "wal"] {
        let folder = after_a_crash(mode);
        let before = folder.read("app");
        for command in [
            ".open --normal app",
            "attach 'app' as a",
            "attach 'a' || 'pp' as a",
            "vacuum into 'app'",
            ".restore app",
            ".backup app",
            ".diff app",
        ] {
            for guard in [&[][..], &["-root", "."]] {
                let ran = folder.run(&[guard, &[":memory:", command]].concat());
                assert!(
                    ran.err().contains("would overwrite it"),
                    "{command}: {ran:?}"
                );
                assert!(folder.read("app") == before, "{mode}: {command}");
            }
        }
        assert_eq!(folder.run(&["app", "select count(*) from t"]).ok(), "2\n");
    }
}

#[test]
fn a_crash_before_the_first_page_spares_the_host() {
    let folder = Folder::new();
    folder.write("app", HOST);
    let sql = "pragma synchronous=off; begin; create table t(a);
               select writefile('ready', 1), usleep(60000000)";
    let mut writer = folder.command(&["-append", "app", sql]).spawn().unwrap();
    wait_until("the table", || folder.has("ready"));
    writer.kill().unwrap();
    writer.wait().unwrap();
    folder
        .run(&["app", ".tables"])
        .fails_with("would overwrite it");
    folder.run(&["-append", "app", ".tables"]).ok();
    assert_eq!(folder.read("app"), HOST);
}
