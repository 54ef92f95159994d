//! No tenant can take what another needs: connections, memory or room on the disk.

use std::net::TcpStream;

use serde_json::{Value, json};

use crate::a2a::{get, note, send, state, text};
use crate::client::assert_says;
use crate::folder::wait_until;
use crate::team::{Request, Team};

fn select(team: &Team, who: &str, sql: &str) -> Value {
    team.call(who, "query", json!({ "sql": sql }))
}

fn assert_rival_is_served(team: &Team) {
    assert_eq!(select(team, "rival", "SELECT 1")["rows"], json!([[1]]));
}

fn kept_alive(request: Request) -> Request {
    request.header("Connection", "keep-alive")
}

#[test]
fn a_tenant_gets_a_quarter_of_the_connections_that_the_descriptors_allow() {
    let team = Team::limited("", "-n 256");
    let status = || team.tool("reader", "status", json!({}));
    let mut held = Vec::new();
    for _ in 0..25 {
        held.push(kept_alive(status()).begin());
        assert_eq!(held.last_mut().unwrap().status(), 200);
    }
    let refused = kept_alive(status()).send();
    assert_eq!(
        (refused.status, &refused.error()["data"]["error"]["kind"]),
        (503, &json!("busy"))
    );
    assert_says(&refused.error()["message"], "--tenant-connections");
    assert_rival_is_served(&team);
    held.pop();
    wait_until("the place was free", || status().send().status == 200);
}

#[test]
fn connections_without_a_token_make_way() {
    let team = Team::start("--max-connections 8");
    let mut early =
        kept_alive(team.tool("reader", "query", json!({"sql": "SELECT usleep(2000000)"}))).begin();
    let card = || kept_alive(team.request("GET /.well-known/agent-card.json")).begin();
    let _held =
        Vec::from_iter((0..50).map(|_| (TcpStream::connect(&team.address).unwrap(), card())));
    assert_rival_is_served(&team);
    assert_eq!(early.status(), 200);
}

#[test]
fn a_tenants_calls_share_its_memory_and_leave_the_rest() {
    let team = Team::start("--max-memory 128M --max-time 9999");
    let large = "SELECT length(randomblob(25000000))";
    let holds = "SELECT length(a), usleep(100000000), length(a) FROM (SELECT randomblob(10000000) a LIMIT 1)";
    let mut holder = None;
    let mut refused = Value::Null;
    // Whichever of the two comes second is refused, so try until it is ours.
    wait_until("the share was taken", || {
        holder = Some(
            team.tool("reader", "query", json!({ "sql": holds }))
                .begin(),
        );
        std::thread::sleep(std::time::Duration::from_millis(300));
        refused = select(&team, "writer", large)["error"].take();
        !refused.is_null()
    });
    assert_eq!(refused["kind"], "limit");
    assert_says(&refused["message"], "32 MiB (--tenant-memory)");
    assert_eq!(select(&team, "rival", large)["rows"], json!([[25_000_000]]));
    drop(holder);
    wait_until("the memory came back", || {
        select(&team, "writer", large)["error"].is_null()
    });
}

const LARGE_RESULT: &str = "SELECT hex(zeroblob(100000))";

#[test]
fn a_tenants_tasks_are_bounded_also_across_a_restart() {
    let mut team = Team::start("--tenant-tasks 1M");
    let kept = [(); 2].map(|()| send(&team, "writer", text(LARGE_RESULT)));
    for _ in 0..2 {
        let refused = send(&team, "reader", text(LARGE_RESULT));
        assert_says(note(&refused), "1 MiB in the task store (--tenant-tasks)");
        assert_eq!(
            refused["status"]["message"]["parts"][1]["data"]["error"]["kind"],
            "limit"
        );
        let padded = text(&format!(
            "DELETE FROM items WHERE id = 1{}",
            " ".repeat(300_000)
        ));
        let unheard = team.a2a("writer", "SendMessage", padded).send().error();
        assert_says(&unheard["message"], "--tenant-tasks");
        assert_eq!(
            state(&send(&team, "rival", text(LARGE_RESULT))),
            "COMPLETED"
        );
        team.restart();
    }
    assert_eq!(get(&team, &kept[0])["artifacts"], kept[0]["artifacts"]);
    assert_eq!(team.items(), crate::folder::ITEMS);
}

#[test]
fn old_finished_tasks_make_room_for_their_own_tenant() {
    let team = Team::start("--tenant-tasks 1M --expire 0.001");
    let rivals = send(&team, "rival", text(LARGE_RESULT));
    let asking = send(&team, "writer", text("DELETE FROM items"));
    for _ in 0..6 {
        std::thread::sleep(std::time::Duration::from_millis(5));
        assert_eq!(
            state(&send(&team, "writer", text(LARGE_RESULT))),
            "COMPLETED"
        );
    }
    assert_eq!(state(&get(&team, &asking)), "INPUT_REQUIRED");
    team.a2a("rival", "GetTask", json!({"id": rivals["id"]}))
        .send()
        .result();
}

fn grow(team: &Team, who: &str, db: &str) -> Value {
    let sql = "CREATE TABLE IF NOT EXISTS big(b); INSERT INTO big VALUES (zeroblob(500000))";
    team.call(who, "execute", json!({"sql": sql, "db": db}))
}

#[track_caller]
fn assert_over_disk(reply: &Value) {
    assert_eq!(reply["error"]["kind"], "limit", "{reply}");
    assert_says(&reply["error"]["message"], "4 MiB (--tenant-disk)");
}

#[test]
fn a_tenants_disk_share_holds_its_databases_exports_and_tasks_across_a_restart() {
    let mut team = Team::start("--tenant-disk 4M");
    let export = |team: &Team, file, bytes| {
        let sql = format!("SELECT hex(zeroblob({bytes} / 2)) AS a");
        team.call(
            "writer",
            "export",
            json!({"file": file, "sql": sql, "overwrite": true}),
        )
    };
    assert_eq!(export(&team, "a.csv", 1_000_000)["rows"], 1);
    assert_eq!(
        state(&send(&team, "reader", text("SELECT hex(zeroblob(250000))"))),
        "COMPLETED"
    );
    for db in ["main.db", "main.db", "second.db"] {
        assert_eq!(grow(&team, "writer", db)["committed"], true);
    }
    for _ in 0..2 {
        assert_over_disk(&grow(&team, "writer", "main.db"));
        assert_over_disk(&export(&team, "b.csv", 500_000));
        assert_eq!(grow(&team, "rival", "main.db")["committed"], true);
        team.restart();
    }

    // A full tenant can make room, and so can the operator.
    let deleted = team.call(
        "writer",
        "execute",
        json!({"sql": "DELETE FROM big WHERE rowid = 1"}),
    );
    assert_eq!(deleted["committed"], true, "{deleted}");
    assert_eq!(grow(&team, "writer", "main.db")["committed"], true);
    assert_eq!(export(&team, "a.csv", 300_000)["rows"], 1);
    assert_eq!(grow(&team, "writer", "main.db")["committed"], true);
    assert_over_disk(&grow(&team, "writer", "main.db"));
    std::fs::remove_file(team.folder.join("data/acme/second.db")).unwrap();
    wait_until("the folder was measured again", || {
        grow(&team, "writer", "main.db")["committed"] == true
    });
}

#[test]
fn a_readers_temporary_files_count_against_the_disk_share() {
    let team = Team::start("--tenant-disk 4M");
    let rows = "SELECT value, hex(zeroblob(500)) AS a FROM generate_series(1, 100000)";
    assert_over_disk(&select(&team, "reader", &format!("{rows} ORDER BY -value")));
    let input = format!("CREATE TEMP TABLE t AS {rows};");
    assert_over_disk(&team.call("reader", "shell", json!({ "input": input })));
    assert_eq!(grow(&team, "writer", "main.db")["committed"], true);
}

#[test]
fn the_servers_own_randomblob_acts_as_sqlites() {
    let team = Team::start("");
    let sql = "CREATE TABLE t(a DEFAULT (randomblob(16))); INSERT INTO t DEFAULT VALUES; INSERT INTO t DEFAULT VALUES";
    team.call("writer", "execute", json!({ "sql": sql }));
    let sql = "SELECT count(DISTINCT a), length(a), length(randomblob(-1)), builtin
               FROM t, pragma_function_list WHERE name = 'randomblob' AND NOT builtin";
    assert_eq!(select(&team, "reader", sql)["rows"], json!([[2, 16, 1, 0]]));
    assert_says(
        &select(&team, "reader", "SELECT randomblob(1e12)")["error"]["message"],
        "too big",
    );
}

#[test]
fn the_audit_log_clips_what_changes_nothing() {
    let team = Team::start("--audit audit.jsonl");
    let padding = "é".repeat(100_000);
    let long = |sql: &str| format!("{sql} /*{padding}*/");
    let delete = long("DELETE FROM items WHERE id = 1");
    select(&team, "reader", &long("SELECT 1"));
    select(&team, "reader", &long("SELECT 2"));
    let names = json!({"file": padding, "table": padding, "db": padding});
    team.call("reader", "import", names);
    team.call("writer", "execute", json!({"sql": delete, "dry_run": true}));
    let length = team.folder.join("audit.jsonl").metadata().unwrap().len();
    assert!(length < 16_000, "{length}");
    team.call("writer", "execute", json!({ "sql": delete }));
    let log = team.audit();
    assert_says(&log[0]["sql"], "SELECT 1 /*é");
    assert_eq!(log[0]["sql_bytes"], long("SELECT 1").len());
    assert_ne!(log[0]["sql_sha256"], log[1]["sql_sha256"]);
    assert_eq!(log[4]["sql"], delete);
}

#[test]
fn a_tenants_share_of_the_audit_log_lasts_until_it_is_rotated() {
    let mut team = Team::start("--audit audit.jsonl --tenant-audit 8K");
    let log = team.folder.join("audit.jsonl");
    let sql = format!("SELECT 1 /*{}*/", "x".repeat(1500));
    let served = |team: &Team| {
        let replies = (0..12).map(|_| select(team, "reader", &sql));
        replies.filter(|reply| reply["error"].is_null()).count()
    };
    assert_eq!((served(&team), team.audit().len()), (5, 6));
    assert_eq!(team.audit()[5]["outcome"], "limit");
    team.restart();
    let delete = json!({"sql": "DELETE FROM items WHERE id = 1"});
    let error = team.call("writer", "execute", delete)["error"].take();
    assert_eq!(error["kind"], "limit");
    assert_says(&error["message"], "8 KiB in the audit log (--tenant-audit)");
    assert_eq!(team.items(), crate::folder::ITEMS);
    assert_rival_is_served(&team);

    std::fs::write(&log, "").unwrap();
    assert_eq!((served(&team), team.audit().len()), (5, 6));
    std::fs::rename(&log, team.folder.join("audit.1")).unwrap();
    assert_eq!((served(&team), team.audit().len()), (5, 6));
}

#[test]
fn a_failed_write_leaves_no_new_database() {
    let team = Team::start("--tenant-disk 4M");
    let folder = team.folder.join("data/acme");
    let sql = "CREATE TABLE big AS SELECT zeroblob(100000) FROM generate_series(1, 60)";
    let execute = |db| team.call("writer", "execute", json!({"sql": sql, "db": db}));
    assert_over_disk(&execute("new.db"));
    let rows = format!("{}\n", "x".repeat(1000)).repeat(2500);
    std::fs::write(folder.join("big.csv"), format!("a\n{rows}")).unwrap();
    let import = json!({"file": "big.csv", "db": "new.db"});
    std::thread::scope(|scope| {
        for _ in 0..3 {
            scope.spawn(|| assert!(execute("new.db")["error"].is_object()));
        }
    });
    assert!(!folder.join("new.db").exists());
    wait_until("the file was counted", || {
        let _ = std::fs::remove_file(folder.join("new.db"));
        team.call("writer", "import", import.clone())["error"]["kind"] == "limit"
    });
    assert!(!folder.join("new.db").exists());
    let database = folder.join("main.db");
    let before = std::fs::read(&database).unwrap();
    assert_over_disk(&team.call("writer", "import", json!({"file": "big.csv"})));
    assert!(!team.is_writing() && std::fs::read(&database).unwrap() == before);

    // A file that was there stays, however empty, and so does one that another call commits to.
    std::fs::remove_file(folder.join("big.csv")).unwrap();
    std::fs::write(folder.join("empty.db"), "").unwrap();
    assert_over_disk(&execute("empty.db"));
    assert!(folder.join("empty.db").exists());
    std::thread::scope(|scope| {
        scope.spawn(|| execute("shared.db"));
        wait_until("the small write was committed", || {
            let small = json!({"sql": "SELECT 1", "db": "shared.db"});
            team.call("writer", "execute", small)["committed"] == true
        });
    });
    assert!(folder.join("shared.db").exists());
}
