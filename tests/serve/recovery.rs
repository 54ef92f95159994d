//! What opening a database does to the files beside it, and how a reply tells of it.

use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt, chown};
use std::os::unix::process::CommandExt;
use std::process::Command;

use serde_json::{Value, json};

use crate::client::{Client, assert_says};
use crate::folder::{Folder, ITEMS, SERVER, wait_until};
use crate::team::Team;
use crate::wire::{Wire, call};

/// Leaves in `copy.db` what a crash would after `sql`, and in `app.db` nothing unusual.
fn crash_after(folder: &Folder, sql: &str, log: &str) {
    let owner = folder.owner();
    owner.execute_batch(sql).unwrap();
    for suffix in ["", log] {
        let named = |name| folder.join(&format!("{name}{suffix}"));
        fs::copy(named("app.db"), named("copy.db")).unwrap();
    }
}

#[tokio::test]
async fn recovery_is_reported_once() {
    let spills = "PRAGMA cache_size = 1; BEGIN; UPDATE items SET name = id || hex(zeroblob(900))";
    let logs = "PRAGMA journal_mode = WAL; UPDATE items SET name = id";
    for (sql, log, notice) in [
        (spills, "-journal", "rolled back from a hot journal"),
        (logs, "-wal", "replayed from the WAL"),
    ] {
        // The default database is opened before the first call.
        for default in ["app.db", "copy.db"] {
            let folder = Folder::new();
            crash_after(&folder, sql, log);
            let arguments = format!("{default} --root . --write");
            let client = Client::connect(crate::client::ERAS[1], &folder, &arguments, true).await;
            let query = || {
                client.call(
                    "query",
                    json!({"sql": "SELECT 1 FROM items LIMIT 1", "db": "copy.db"}),
                )
            };
            assert_says(&query().await["content"][1]["text"], notice);
            assert_eq!(query().await["content"][1], Value::Null);
        }
    }
}

#[test]
fn what_the_server_creates_is_private() {
    let team = Team::start("--audit audit.jsonl");
    team.call(
        "rival",
        "execute",
        json!({"sql": "CREATE TABLE t(a)", "db": "new.db"}),
    );
    team.call(
        "rival",
        "export",
        json!({"sql": "SELECT 1", "file": "out.csv"}),
    );
    for name in [
        "other",
        "other/main.db",
        "other/new.db",
        "other/out.csv",
        ".tasks.db",
        ".tasks.db-wal",
        "../audit.jsonl",
    ] {
        let file = team.folder.join("data").join(name).metadata().unwrap();
        assert_eq!(file.mode() & 0o077, 0, "{name}");
    }
}

/// A server that runs as a user who does not own `app.db`. Only root can arrange that.
fn as_another_user(folder: &Folder, limits: &str) -> Option<Command> {
    chown(folder.join("app.db"), Some(61_001), None).ok()?;
    fs::set_permissions(folder.path(), fs::Permissions::from_mode(0o777)).unwrap();
    // The build's folder may be closed to that user.
    let program = folder.join("litesh-serve");
    fs::hard_link(SERVER, &program)
        .or_else(|_| fs::copy(SERVER, &program).map(drop))
        .unwrap();
    let mut command = crate::common::program("bash");
    command.args([
        "-c",
        &format!("ulimit {limits} >/dev/null && exec \"$0\" \"$@\""),
    ]);
    command.arg(program).uid(61_002).current_dir(folder.path());
    Some(command)
}

#[test]
fn reading_another_users_wal_database_creates_no_logs() {
    let folder = Folder::new();
    folder
        .owner()
        .pragma_update(None, "journal_mode", "wal")
        .unwrap();
    let Some(server) = as_another_user(&folder, "") else {
        return;
    };
    let mut wire = Wire::of(server, &folder, "--write");
    wire.shake_hands("2025-11-25");
    wire.assert_counts(1, ITEMS);
    wire.send(call(2, "execute", "DELETE FROM items WHERE id = 1"));
    assert_eq!(
        wire.reply_to(2)["structuredContent"]["error"]["kind"],
        "read_only"
    );
    assert!(!folder.join("app.db-wal").exists() && !folder.join("app.db-shm").exists());

    // The owner writes and checkpoints during a read, which must then start again.
    let mut slow = call(
        3,
        "query",
        "SELECT count(*) FROM items WHERE usleep(3000) >= 0",
    );
    slow["params"]["_meta"] = json!({"progressToken": "p"});
    wire.send(slow);
    wait_until("the read began", || {
        wire.next()["method"] == "notifications/progress"
    });
    let owner = folder.owner();
    owner
        .execute_batch("DELETE FROM items WHERE id > 5; PRAGMA wal_checkpoint")
        .unwrap();
    assert_eq!(wire.reply_to(3)["structuredContent"]["rows"], json!([[5]]));
    owner
        .execute_batch("DELETE FROM items WHERE id = 1")
        .unwrap();
    wire.assert_counts(4, 4);
}

#[test]
fn a_server_that_gets_no_thread_says_so() {
    for arguments in [
        "mcp app.db",
        "http --listen 0 --root . --callers callers.json",
    ] {
        let folder = Folder::new();
        let Some(mut server) = as_another_user(&folder, "-u 1") else {
            return;
        };
        let ended = server.args(arguments.split(' ')).output().unwrap();
        assert_eq!(ended.status.code(), Some(1));
        assert_says(
            &json!(String::from_utf8_lossy(&ended.stderr)),
            "cannot start a thread",
        );
    }
}
