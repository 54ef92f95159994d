//! The bounds on load, and what a signal or a crash leaves.

use serde_json::{Value, json};

use crate::client::assert_says;
use crate::folder::{ENDLESS_WRITE, ITEMS, terminate, wait_until};
use crate::team::{Sent, Team};

fn begin_endless_write(team: &Team) -> Sent {
    let sent = team
        .tool("writer", "execute", json!({"sql": ENDLESS_WRITE}))
        .begin();
    wait_until("the write began", || team.is_writing());
    sent
}

fn select(team: &Team, who: &str) -> Value {
    team.call(who, "query", json!({"sql": "SELECT 1"}))
}

#[test]
fn a_busy_tenant_is_refused_and_stalls_no_other() {
    let team = Team::start("--max-calls 1 --max-time 9999");
    let endless = begin_endless_write(&team);
    assert_says(&select(&team, "reader")["error"]["message"], "--max-calls");
    assert_eq!(select(&team, "rival")["rows"], json!([[1]]));
    drop(endless);
    wait_until("hanging up cancelled the call", || {
        select(&team, "reader")["error"].is_null()
    });
    assert_eq!(team.items(), ITEMS);
}

#[test]
fn idle_databases_make_way_and_busy_ones_are_a_refusal() {
    let team = Team::start("--max-open 1 --max-time 9999");
    for who in ["reader", "rival", "loner"] {
        assert_eq!(select(&team, who)["rows"], json!([[1]]));
    }
    let _endless = begin_endless_write(&team);
    assert_says(&select(&team, "rival")["error"]["message"], "--max-open");
}

#[test]
fn calls_at_once_on_one_database_lose_no_write_in_either_journal_mode() {
    for mode in ["delete", "wal"] {
        let team = Team::start("--audit audit.jsonl");
        let owner = rusqlite::Connection::open(team.folder.join("data/acme/main.db")).unwrap();
        owner.pragma_update(None, "journal_mode", mode).unwrap();
        drop(owner);
        let work = || {
            let mut written = 0;
            for _ in 0..10 {
                let insert = json!({"sql": "INSERT INTO items(name) VALUES (hex(randomblob(16)))"});
                let write = team.call("writer", "execute", insert);
                let read = team.call(
                    "reader",
                    "query",
                    json!({"sql": "SELECT count(*) FROM items"}),
                );
                for kind in [&write["error"]["kind"], &read["error"]["kind"]] {
                    assert!(kind.is_null() || kind == "busy", "{write} {read}");
                }
                written += i64::from(write["committed"] == true);
            }
            written
        };
        let written: i64 = std::thread::scope(|scope| {
            [(); 6]
                .map(|()| scope.spawn(work))
                .map(|thread| thread.join().unwrap())
                .iter()
                .sum()
        });
        assert!(written > 0);
        assert_eq!(team.items(), ITEMS + written);
    }
}

#[test]
fn a_flood_is_refused_and_spends_only_the_senders_allowance() {
    let team = Team::start("--max-rate 1");
    let status = |who| team.tool(who, "status", json!({})).send();
    let refused = (0..500)
        .map(|_| status("writer"))
        .find(|response| response.status != 200)
        .unwrap();
    assert_eq!(
        (refused.status, refused.header("retry-after")),
        (429, Some("1"))
    );
    assert!((0..500).any(|_| team.request("POST /mcp").send().status == 429));
    assert_eq!(status("reader").status, 200);
}

#[test]
fn malformed_and_oversized_requests_get_an_error() {
    let team = Team::start("--max-request 4K");
    for request in [
        |team: &Team| team.mcp("writer", "ping", json!({})),
        |team: &Team| team.a2a("writer", "GetTask", json!({})),
    ] {
        assert_eq!(request(&team).body(" ".repeat(5000)).send().status, 413);
        let malformed = request(&team).body("{".into()).send();
        assert!(malformed.status >= 400 || malformed.error()["code"] == -32700);
    }
    assert_eq!(select(&team, "writer")["rows"], json!([[1]]));
}

#[test]
fn sigterm_rolls_back_what_does_not_finish_and_says_so() {
    let mut team = Team::start("--audit audit.jsonl");
    let endless = begin_endless_write(&team);
    terminate(team.server.id());
    assert_says(
        &endless.response().result()["structuredContent"]["error"]["message"],
        "shutting down",
    );
    assert!(team.server.wait().unwrap().success());
    assert!(!team.is_writing());
    assert_eq!(
        (team.items(), &team.audit()[0]["outcome"]),
        (ITEMS, &json!("cancelled"))
    );
}

#[test]
fn after_sigkill_a_reader_sees_what_was_acknowledged_and_no_more() {
    let mut team = Team::start("");
    team.call(
        "writer",
        "execute",
        json!({"sql": "INSERT INTO items(name) VALUES ('kept')"}),
    );
    let spills = format!("CREATE TABLE big AS SELECT zeroblob(20000) FROM items; {ENDLESS_WRITE}");
    let _endless = team
        .tool("writer", "execute", json!({ "sql": spills }))
        .begin();
    let database = team.folder.join("data/acme/main.db");
    wait_until("the write reached the file", || {
        database.metadata().unwrap().len() > 1 << 20
    });
    team.restart();
    let seen = team.call(
        "reader",
        "query",
        json!({"sql": "SELECT count(*) FROM items"}),
    );
    assert_eq!(seen["rows"], json!([[ITEMS + 1]]), "{seen}");
}

#[test]
fn a_link_to_an_open_database_is_not_replaced_and_reading_it_keeps_the_lock() {
    let team = Team::start("--max-time 9999");
    let data = team.folder.join("data");
    for (file, link) in [
        ("acme/main.db", "acme/open.csv"),
        (".tasks.db", "acme/tasks.csv"),
    ] {
        std::fs::hard_link(data.join(file), data.join(link)).unwrap();
    }
    team.call(
        "writer",
        "execute",
        json!({"sql": "CREATE TABLE t(a)", "db": "second.db"}),
    );
    let _endless = begin_endless_write(&team);
    for file in ["open.csv", "tasks.csv"] {
        let import = json!({"file": file, "db": "second.db"});
        let export = json!({"file": file, "db": "second.db", "table": "t", "overwrite": true});
        for (tool, arguments) in [("import", import), ("export", export)] {
            let reply = team.call("writer", tool, arguments);
            assert!(reply["error"].is_object(), "{tool} {file}: {reply}");
        }
    }
    let other = rusqlite::Connection::open(data.join("acme/main.db")).unwrap();
    other.busy_timeout(std::time::Duration::ZERO).unwrap();
    let refused = other.execute_batch("BEGIN IMMEDIATE").unwrap_err();
    assert_says(&json!(refused.to_string()), "locked");
}
