//! The A2A agent.

use serde_json::{Value, json};

use crate::client::assert_says;
use crate::folder::{ENDLESS, ENDLESS_WRITE, Folder, ITEMS, number, seed, wait_until};
use crate::team::Team;

pub fn message(part: Value) -> Value {
    json!({"message": {"messageId": format!("m{}", part.to_string().len()), "role": "ROLE_USER", "parts": [part]}})
}

pub fn text(text: &str) -> Value {
    message(json!({ "text": text }))
}

/// A message in the conversation of `task`, but not on that task.
pub fn after(task: &Value, words: &str) -> Value {
    let mut params = text(words);
    params["message"]["contextId"] = task["contextId"].clone();
    params
}

pub fn reply(task: &Value, words: &str) -> Value {
    let mut params = after(task, words);
    params["message"]["taskId"] = task["id"].clone();
    params
}

pub fn send(team: &Team, who: &str, params: Value) -> Value {
    team.a2a(who, "SendMessage", params).send().result()["task"].take()
}

pub fn get(team: &Team, task: &Value) -> Value {
    team.a2a("writer", "GetTask", json!({"id": task["id"]}))
        .send()
        .result()
}

fn begin_endless_write(team: &Team) -> Value {
    let mut params = text(ENDLESS_WRITE);
    params["configuration"] = json!({"returnImmediately": true});
    let task = send(team, "writer", params);
    wait_until("the write began", || team.is_writing());
    task
}

pub fn state(task: &Value) -> &str {
    task["status"]["state"]
        .as_str()
        .unwrap()
        .trim_start_matches("TASK_STATE_")
}

pub fn part(task: &Value, index: usize) -> &Value {
    &task["artifacts"][0]["parts"][index]
}

pub fn note(task: &Value) -> &Value {
    &task["status"]["message"]["parts"][0]["text"]
}

#[test]
fn text_is_sql_or_dot_commands_and_data_names_a_tool() {
    let team = Team::start("");
    for (words, shown) in [
        (
            "WITH one AS (SELECT * FROM items LIMIT 1) SELECT * FROM one",
            "id|name\n1|item 1\n",
        ),
        (
            "PRAGMA user_version = 4; INSERT INTO items(name) VALUES ('new')",
            "\"changes\":1",
        ),
        ("PRAGMA user_version", "user_version\n4\n"),
        ("SELECT 1; SELECT 2", "1\n2\n"),
        (".mode quote\nSELECT 'a';", "'a'\n"),
    ] {
        assert_says(&part(&send(&team, "writer", text(words)), 1)["text"], shown);
    }
    let arguments = json!({"sql": "SELECT typeof(?) FROM items", "params": [2.0], "limit": 1.0});
    let task = send(
        &team,
        "reader",
        message(json!({"data": {"tool": "query", "arguments": arguments}})),
    );
    assert_eq!(
        (state(&task), &part(&task, 0)["data"]["rows"]),
        ("COMPLETED", &json!([["integer"]]))
    );
    for (params, words) in [
        (text("how many items are there?"), "syntax error"),
        (
            message(json!({"data": {"tool": "nothing"}})),
            "unknown tool",
        ),
        (message(json!({"data": [1]})), "data part"),
    ] {
        let task = send(&team, "reader", params);
        assert_eq!(state(&task), "FAILED");
        assert_says(note(&task), words);
    }
}

#[test]
fn a_conversation_remembers_its_database_across_a_restart() {
    let mut team = Team::start("");
    seed(&team.folder.join("data/acme/second.db"));
    let mut first = text("SELECT * FROM items");
    first["metadata"] = json!({"db": "second.db", "limit": 2});
    let task = send(&team, "writer", first);
    assert_eq!(part(&task, 0)["data"]["rows"].as_array().unwrap().len(), 2);
    let link = format!("GET {}", part(&task, 2)["url"].as_str().unwrap());
    assert_eq!(
        team.request_as("writer", &link).send().body.lines().count(),
        301
    );
    assert_eq!(team.request_as("rival", &link).send().status, 404);

    team.restart();
    assert_eq!(get(&team, &task)["artifacts"], task["artifacts"]);
    let file = "SELECT file FROM pragma_database_list";
    for (who, params, database) in [
        ("writer", after(&task, file), "second.db"),
        ("writer", text(file), "main.db"),
        ("reader", after(&task, file), "main.db"),
    ] {
        assert_says(&part(&send(&team, who, params), 1)["text"], database);
    }
}

#[test]
fn only_an_answer_on_the_same_task_settles_a_write() {
    let mut team = Team::start("");
    let asking = send(&team, "writer", text("DELETE FROM items"));
    assert_eq!(state(&asking), "INPUT_REQUIRED");
    assert_says(note(&asking), "300 rows");
    assert_eq!(
        state(&send(&team, "writer", after(&asking, "yes"))),
        "FAILED"
    );
    assert_eq!(
        state(&send(&team, "writer", reply(&asking, "maybe"))),
        "INPUT_REQUIRED"
    );
    assert_eq!(
        state(&send(&team, "writer", reply(&asking, "no"))),
        "CANCELED"
    );
    team.a2a("writer", "SendMessage", reply(&asking, "yes"))
        .send()
        .error();
    assert_eq!(team.items(), ITEMS);

    let asking = send(&team, "writer", text("DELETE FROM items"));
    team.call(
        "writer",
        "execute",
        json!({"sql": "DELETE FROM items WHERE id = 1"}),
    );
    assert_says(
        note(&send(&team, "writer", reply(&asking, "yes"))),
        "299 rows",
    );
    team.restart();
    assert_eq!(
        state(&send(&team, "writer", reply(&asking, " Yes."))),
        "COMPLETED"
    );
    assert_eq!(team.items(), 0);
}

#[test]
fn a_readers_write_waits_for_the_approval_page() {
    let team = Team::start("");
    let asking = send(&team, "reader", text("DELETE FROM items"));
    assert_eq!(state(&asking), "AUTH_REQUIRED");
    assert_eq!(
        state(&send(&team, "reader", reply(&asking, "yes"))),
        "AUTH_REQUIRED"
    );
    let url = note(&asking)
        .as_str()
        .unwrap()
        .lines()
        .find(|line| line.starts_with("http"));
    team.decide(url.unwrap(), "boss", "approve");
    assert_eq!(
        state(&send(&team, "reader", reply(&asking, "yes"))),
        "COMPLETED"
    );
    assert_eq!(team.items(), 0);
}

#[test]
fn a_task_is_its_callers_alone() {
    let team = Team::start("");
    let asking = send(&team, "writer", text("DELETE FROM items"));
    for who in ["rival", "reader"] {
        for method in ["GetTask", "CancelTask", "SubscribeToTask"] {
            assert_eq!(
                team.a2a(who, method, json!({"id": asking["id"]}))
                    .send()
                    .error()["code"],
                -32001
            );
        }
        team.a2a(who, "SendMessage", reply(&asking, "yes"))
            .send()
            .error();
        assert_eq!(
            team.a2a(who, "ListTasks", json!({})).send().result()["totalSize"],
            0
        );
    }
    team.a2a("rival", "ListTasks", json!({"tenant": "acme"}))
        .send()
        .error();
    assert_eq!(
        (state(&get(&team, &asking)), team.items()),
        ("INPUT_REQUIRED", ITEMS)
    );
}

#[test]
fn tasks_are_listed_latest_first_in_pages() {
    let team = Team::start("");
    let ids =
        ["SELECT 1", "SELEC", "SELECT 3"].map(|sql| send(&team, "writer", text(sql))["id"].take());
    let list = |params| team.a2a("writer", "ListTasks", params).send().result();
    let first = list(json!({"pageSize": 2}));
    let second = list(json!({"pageSize": 2, "pageToken": first["nextPageToken"]}));
    let listed = [&second["tasks"][0], &first["tasks"][1], &first["tasks"][0]]
        .map(|task| task["id"].clone());
    assert_eq!(
        (listed, &first["totalSize"], &second["nextPageToken"]),
        (ids.clone(), &json!(3), &json!(""))
    );
    assert_eq!(
        list(json!({"status": "TASK_STATE_FAILED"}))["tasks"][0]["id"],
        ids[1]
    );
    assert_eq!(
        team.a2a("writer", "ListTasks", json!({"pageToken": "x"}))
            .send()
            .error()["code"],
        -32602
    );
}

#[test]
fn cancelling_a_task_rolls_its_write_back() {
    let team = Team::start("--max-time 9999");
    let task = begin_endless_write(&team);
    let cancelled = team
        .a2a("writer", "CancelTask", json!({"id": task["id"]}))
        .send()
        .result();
    assert_eq!((state(&cancelled), team.items()), ("CANCELED", ITEMS));
    wait_until("the write was undone", || !team.is_writing());
}

#[test]
fn a_task_cut_off_by_a_crash_has_failed() {
    let mut team = Team::start("--max-time 9999");
    let task = begin_endless_write(&team);
    team.restart();
    let task = get(&team, &task);
    assert_eq!(state(&task), "FAILED");
    assert_says(note(&task), "nothing was changed");

    // The store of a server that did not note its commits.
    let task = begin_endless_write(&team);
    team.restart_after(|folder| {
        let store = rusqlite::Connection::open(folder.join("data/.tasks.db")).unwrap();
        store.execute_batch("DROP TABLE commits").unwrap();
    });
    assert_says(note(&get(&team, &task)), "outcome is unknown");
}

#[test]
fn a_task_cut_off_in_its_commit_says_that_the_outcome_is_unknown() {
    // An audit log that nobody reads holds up a long write in the middle of its commit.
    let folder = Folder::new();
    let pipe = folder.join("audit");
    let made = crate::common::program("mkfifo").arg(&pipe).status();
    assert!(made.unwrap().success());
    let unread = std::fs::File::options().read(true).write(true).open(&pipe);
    let _unread = unread.unwrap();
    let mut team = Team::start(&format!("--audit {}", pipe.display()));
    let padding = " ".repeat(300_000);
    let mut params = text(&format!("DELETE FROM items {padding} WHERE id = 1"));
    params["configuration"] = json!({"returnImmediately": true});
    let task = send(&team, "writer", params);
    let store = team.folder.join("data/.tasks.db");
    wait_until("the commit began", || {
        number(&store, "SELECT count(*) FROM commits") == 1
    });
    team.restart();
    assert_says(note(&get(&team, &task)), "outcome is unknown");
}

#[test]
fn tasks_and_questions_expire() {
    let team = Team::start("--expire 0.001");
    let asking = send(&team, "writer", text("DELETE FROM items"));
    std::thread::sleep(std::time::Duration::from_millis(5));
    assert_eq!(
        state(&send(&team, "writer", reply(&asking, "yes"))),
        "INPUT_REQUIRED"
    );

    let team = Team::start("--keep-tasks 1");
    team.a2a("writer", "SendMessage", text("SELECT 1")).send();
    let list = || team.a2a("writer", "ListTasks", json!({})).send().result();
    wait_until("the task expired", || list()["totalSize"] == 0);
}

#[test]
fn a_stream_reports_progress() {
    let team = Team::start("--max-time 2");
    let events = team
        .a2a("writer", "SendStreamingMessage", text(ENDLESS))
        .send()
        .messages();
    let notes: String = events
        .iter()
        .map(|event| note(&event["result"]["statusUpdate"]).to_string())
        .collect();
    assert!(
        notes.contains("running for") && notes.contains("time limit"),
        "{notes}"
    );
}

#[test]
fn the_declared_extension_types_every_value_and_the_trace_is_logged() {
    let team = Team::start("--audit audit.jsonl");
    let card = team
        .request("GET /.well-known/agent-card.json")
        .send()
        .messages()
        .remove(0);
    let extensions = card["capabilities"]["extensions"].as_array().unwrap();
    assert_eq!(extensions.len(), 1);
    let uri = extensions[0]["uri"].as_str().unwrap();
    let request = || team.a2a("writer", "SendMessage", text("SELECT 1, 1.0"));
    let typed = request()
        .header("A2A-Extensions", uri)
        .header(
            "traceparent",
            &format!("00-{}-00f067aa0ba902b7-01", "a".repeat(32)),
        )
        .header("X-Request-Id", "r1")
        .header("User-Agent", "test/1")
        .send();
    assert_eq!(typed.header("a2a-extensions"), Some(uri));
    let expected = json!([[{"type": "integer", "value": "1"}, {"type": "real", "value": "1.0"}]]);
    assert_eq!(part(&typed.result()["task"], 0)["data"]["rows"], expected);
    assert_eq!(
        part(&request().send().result()["task"], 0)["data"]["rows"],
        json!([[1, 1.0]])
    );
    let trace = |line: &Value| json!([line["trace_id"], line["request_id"], line["user_agent"]]);
    let traces: Vec<_> = team.audit().iter().map(trace).collect();
    assert_eq!(
        traces,
        [
            json!(["a".repeat(32), "r1", "test/1"]),
            json!([null, null, null])
        ]
    );
}

#[test]
fn a_committed_write_is_completed_even_if_the_task_store_is_full() {
    let team = Team::limited("", "-f 2048");
    let sql = "INSERT INTO items(name) VALUES ('new') RETURNING hex(zeroblob(700000))";
    let task = send(&team, "writer", text(sql));
    assert_eq!((state(&task), team.items()), ("COMPLETED", ITEMS + 1));
    assert_eq!(part(&task, 0)["data"]["committed"], true);
    let stored = get(&team, &task);
    assert_eq!(state(&stored), "COMPLETED");
    assert_says(note(&stored), "not kept");
}

#[test]
fn whenever_the_store_fills_up_the_reply_says_whether_the_write_happened() {
    for padding in [0, 3000, 9000] {
        let team = Team::limited("", "-f 600");
        let sql = "INSERT INTO items(name) VALUES (hex(randomblob(9)))";
        let write = || {
            team.a2a(
                "writer",
                "SendMessage",
                text(&format!("{sql}{:padding$}", "")),
            )
        };
        let replies = Vec::from_iter((0..40).map(|_| write().send().messages().remove(0)));
        let tasks = replies.iter().map(|reply| &reply["result"]["task"]);
        let done =
            Vec::from_iter(tasks.filter(|task| task.is_object() && state(task) == "COMPLETED"));
        assert!((1..40).contains(&done.len()), "the store did not fill up");
        assert_eq!(team.items(), ITEMS + done.len() as i64);
        assert_eq!(state(&get(&team, done[done.len() - 1])), "COMPLETED");
    }
}
