//! Who gets in, what they reach, and what is written down about it.

use serde_json::{Value, json};

use crate::client::{assert_says, yes};
use crate::folder::ITEMS;
use crate::team::Team;

const CARD: &str = "GET /.well-known/agent-card.json";
const TRACE_ID: &str = "4bf92f3577b34da6a3ce929d0e0e4736";

#[test]
fn everything_but_the_card_and_the_approval_page_needs_a_token() {
    let team = Team::start("");
    for line in [
        "POST /mcp",
        "GET /mcp",
        "POST /a2a",
        "GET /tasks",
        "GET /health",
        "GET /results/a.csv",
    ] {
        for authorization in [
            "",
            "Bearer",
            "Bearer wrong",
            &format!("Basic {}", team.tokens["writer"]),
        ] {
            let response = team
                .request(line)
                .header("Authorization", authorization)
                .send();
            assert_eq!(response.status, 401, "{line}");
            assert!(
                response
                    .header("www-authenticate")
                    .unwrap()
                    .starts_with("Bearer")
            );
        }
    }
    assert_eq!(team.request(CARD).send().status, 200);
    assert_eq!(team.request("GET /approve/unknown").send().status, 404);
}

#[test]
fn host_and_origin_are_checked_on_every_route() {
    let team = Team::start("--public-url https://db.example");
    for line in [CARD, "POST /mcp", "POST /a2a", "POST /approve/x"] {
        for (header, value) in [
            ("Host", "evil.example"),
            ("Host", "localhost.evil.example"),
            ("Origin", "https://evil.example"),
            ("Origin", "http://db.example"),
            ("Origin", "http://127.0.0.1:1"),
            ("Origin", "null"),
        ] {
            let response = team.request_as("writer", line).header(header, value).send();
            assert_eq!(response.status, 403, "{line} {header}: {value}");
        }
    }
    let own = team
        .request(CARD)
        .header("Origin", &format!("http://{}", team.address));
    assert_eq!(own.send().status, 200);
    let proxied = team
        .request(CARD)
        .header("Host", "db.example")
        .header("Origin", "https://db.example");
    assert_eq!(
        proxied.send().messages()[0]["supportedInterfaces"][0]["url"],
        "https://db.example/a2a"
    );
}

#[test]
fn the_token_alone_decides_the_tenant() {
    let team = Team::start("");
    let count = |db| json!({"sql": "SELECT count(*) FROM items", "db": db});
    assert_eq!(
        team.call("reader", "query", count("main.db"))["rows"],
        json!([[ITEMS]])
    );
    assert_eq!(
        team.call("rival", "query", count("main.db"))["error"]["kind"],
        "sql"
    );
    std::os::unix::fs::symlink("../acme", team.folder.join("data/other/door")).unwrap();
    for db in ["../acme/main.db", "door/main.db", "../.tasks.db"] {
        assert_eq!(
            team.call("rival", "query", count(db))["error"]["kind"],
            "outside_root"
        );
    }
    let export = json!({"file": "../acme/x.csv", "sql": "SELECT 1"});
    assert_eq!(
        team.call("rival", "export", export)["error"]["kind"],
        "outside_root"
    );
    let status = team.call("rival", "status", json!({}));
    assert_eq!(
        [&status["tenant"], &status["user"], &status["db"]],
        ["other", "rival", "main.db"]
    );
    for tool in ["import", "export"] {
        let arguments = json!({"file": "x.csv", "table": "items"});
        assert_eq!(
            team.call("reader", tool, arguments)["error"]["kind"],
            "read_only"
        );
    }
}

#[test]
fn a_session_is_its_openers_alone() {
    let team = Team::start("");
    let hello = json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "t", "version": "1"}});
    let opened = team.mcp("writer", "initialize", hello).send();
    let session = opened.header("mcp-session-id").unwrap();
    let list = |who| {
        team.mcp(who, "tools/list", json!({}))
            .header("Mcp-Session-Id", session)
            .send()
    };
    let other = |who, line| {
        team.request_as(who, line)
            .header("Mcp-Session-Id", session)
            .send()
            .status
    };
    for who in ["rival", "reader"] {
        assert_eq!(
            [
                list(who).status,
                other(who, "GET /mcp"),
                other(who, "DELETE /mcp")
            ],
            [404; 3]
        );
    }
    assert_eq!(list("writer").result()["tools"][0]["name"], "query");
    assert!(other("writer", "DELETE /mcp") < 300);
    assert_eq!(list("writer").status, 404);
}

#[test]
fn links_and_questions_are_their_callers_alone() {
    let team = Team::start("");
    let truncated = team
        .tool("writer", "query", json!({"sql": "SELECT * FROM items"}))
        .send();
    let link = json!({"uri": truncated.result()["content"][1]["uri"]});
    let read = |who| team.stateless(who, "resources/read", link.clone()).send();
    assert_says(&read("rival").error()["message"], "no such resource");
    assert_says(&read("writer").result()["contents"][0]["text"], "item 300");

    team.call("rival", "execute", json!({"sql": "CREATE TABLE items(a)"}));
    let mut drop = json!({"name": "execute", "arguments": {"sql": "DROP TABLE items"}});
    let send = |who, params: &Value| {
        team.stateless(who, "tools/call", params.clone())
            .send()
            .result()
    };
    drop["requestState"] = send("writer", &drop)["requestState"].take();
    drop["inputResponses"] = json!({"confirm": yes()});
    assert_eq!(send("rival", &drop)["resultType"], "input_required");
    assert_eq!(
        send("writer", &drop)["structuredContent"]["committed"],
        true
    );
}

#[test]
fn the_audit_log_has_each_operation_by_the_time_of_its_reply() {
    let team = Team::start("--audit audit.jsonl");
    let last = || team.audit().pop().unwrap();
    let sql = "UPDATE items SET name = -id WHERE id < 4";
    let request = team.tool("writer", "execute", json!({ "sql": sql }));
    let request = request.header("traceparent", &format!("00-{TRACE_ID}-00f067aa0ba902b7-01"));
    request
        .header("X-Request-Id", "r1")
        .header("User-Agent", "test/1")
        .send();
    let mut line = last();
    assert_says(&line["time"].take(), "Z");
    let expected = json!({
        "time": null, "tenant": "acme", "caller": "writer", "database": "main.db",
        "operation": "execute", "sql": sql, "trace_id": TRACE_ID, "request_id": "r1",
        "user_agent": "test/1", "outcome": "ok", "rows": 3,
    });
    assert_eq!(line, expected);

    let careless = format!("SELECT '{}'", team.tokens["boss"]);
    for (tool, arguments, outcome, rows) in [
        (
            "execute",
            json!({"sql": sql, "dry_run": true}),
            "rolled_back",
            json!(3),
        ),
        (
            "execute",
            json!({"sql": "DELETE FROM items"}),
            "input_required",
            Value::Null,
        ),
        (
            "query",
            json!({"sql": "SELECT 1", "db": "../x.db"}),
            "outside_root",
            Value::Null,
        ),
        ("query", json!({ "sql": careless }), "ok", json!(1)),
    ] {
        team.call("writer", tool, arguments);
        let line = last();
        assert_eq!((&line["outcome"], &line["rows"]), (&json!(outcome), &rows));
        assert!(line["trace_id"].is_null() && line["request_id"].is_null());
    }
    assert_eq!(
        (team.audit().len(), &last()["sql"]),
        (5, &json!("SELECT '[token]'"))
    );
}

#[test]
fn a_write_that_a_reader_locks_out_is_not_logged_as_done() {
    let team = Team::start("--audit audit.jsonl --max-time 1");
    let owner = rusqlite::Connection::open(team.folder.join("data/acme/main.db")).unwrap();
    owner
        .execute_batch("BEGIN; CREATE TEMP TABLE held AS SELECT * FROM items")
        .unwrap();
    team.call(
        "writer",
        "execute",
        json!({"sql": "DELETE FROM items WHERE id = 1"}),
    );
    let outcomes: Vec<_> = team
        .audit()
        .into_iter()
        .map(|mut line| line["outcome"].take())
        .collect();
    assert_eq!(outcomes, ["timeout"]);
}

#[test]
#[cfg(target_os = "linux")]
fn what_cannot_be_audited_does_not_happen() {
    let team = Team::start("--audit /dev/full");
    for (tool, sql) in [
        ("query", "SELECT 1"),
        ("execute", "DELETE FROM items WHERE id = 1"),
    ] {
        assert_says(
            &team.call("writer", tool, json!({ "sql": sql }))["error"]["message"],
            "audit log",
        );
    }
    assert_eq!(team.items(), ITEMS);
}

#[test]
fn a_line_that_a_crash_cut_short_does_not_spoil_the_next() {
    let mut team = Team::start("--audit audit.jsonl");
    std::fs::write(team.folder.join("audit.jsonl"), "{\"time\":").unwrap();
    team.restart();
    team.call("writer", "status", json!({}));
    let log = std::fs::read_to_string(team.folder.join("audit.jsonl")).unwrap();
    let last: Value = serde_json::from_str(log.lines().last().unwrap()).unwrap();
    assert_eq!(last["operation"], "status");
}
