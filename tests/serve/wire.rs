//! What only raw lines can show: bad messages, the timing of a cancel, starting and stopping.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Command, Stdio};

use serde_json::{Value, json};

use crate::client::assert_says;
use crate::folder::{ENDLESS, ENDLESS_WRITE, Folder, ITEMS, SERVER, terminate, wait_until};

pub struct Wire {
    server: Child,
    output: BufReader<ChildStdout>,
}

impl Wire {
    fn start(folder: &Folder, options: &str) -> Self {
        Self::of(crate::common::program(SERVER), folder, options)
    }

    pub fn of(mut server: Command, folder: &Folder, options: &str) -> Self {
        let mut server = server
            .args(["mcp", "app.db"])
            .args(options.split_whitespace())
            .current_dir(folder.path())
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let output = BufReader::new(server.stdout.take().unwrap());
        Self { server, output }
    }

    fn ready(folder: &Folder, options: &str) -> Self {
        let mut wire = Self::start(folder, options);
        wire.shake_hands("2025-11-25");
        wire
    }

    pub fn shake_hands(&mut self, revision: &str) {
        let params = json!({
            "protocolVersion": revision, "capabilities": {"elicitation": {}},
            "clientInfo": {"name": "test", "version": "1"},
        });
        self.send(json!({"jsonrpc": "2.0", "id": 0, "method": "initialize", "params": params}));
        assert_eq!(self.next()["result"]["protocolVersion"], revision);
        self.send(json!({"jsonrpc": "2.0", "method": "notifications/initialized"}));
    }

    pub fn send(&mut self, line: impl std::fmt::Display) {
        self.send_bytes(line.to_string().as_bytes());
    }

    fn send_bytes(&mut self, line: &[u8]) {
        let input = self.server.stdin.as_mut().unwrap();
        input.write_all(&[line, b"\n"].concat()).unwrap();
    }

    /// Every line must be a JSON-RPC message.
    pub fn next(&mut self) -> Value {
        let mut line = String::new();
        self.output.read_line(&mut line).unwrap();
        let message: Value = serde_json::from_str(&line).expect(&line);
        assert_eq!(message["jsonrpc"], "2.0");
        message
    }

    pub fn reply_to(&mut self, id: u32) -> Value {
        let mut messages = std::iter::repeat_with(|| self.next());
        let reply = messages.find(|message| message["id"] == id && message["method"].is_null());
        reply.unwrap()["result"].take()
    }

    pub fn assert_counts(&mut self, id: u32, items: i64) {
        self.send(call(id, "query", "SELECT count(*) FROM items"));
        assert_eq!(
            self.reply_to(id)["structuredContent"]["rows"],
            json!([[items]])
        );
    }
}

impl Drop for Wire {
    fn drop(&mut self) {
        let _ = self.server.kill();
        let _ = self.server.wait();
    }
}

pub fn call(id: u32, tool: &str, text: &str) -> Value {
    let name = if tool == "shell" { "input" } else { "sql" };
    let params = json!({"name": tool, "arguments": {name: text}});
    json!({"method": "tools/call", "params": params, "jsonrpc": "2.0", "id": id})
}

fn cancel(id: u32) -> Value {
    json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": id}})
}

#[test]
fn it_does_not_start_without_its_database() {
    let folder = Folder::new();
    std::fs::write(
        folder.join("notes.db"),
        "not a database, though long enough",
    )
    .unwrap();
    std::fs::create_dir(folder.join("root")).unwrap();
    for (arguments, cause) in [
        ("missing.db --write", "missing.db"),
        ("notes.db", "not a database"),
        ("app.db --root root", "outside the root"),
        ("app.db --root nowhere", "nowhere"),
        ("app.db --write --readonly", "--readonly"),
        ("app.db --max-rows 5 --rows 6", "--max-rows"),
        ("app.db --max-time nan", "seconds"),
    ] {
        let mut command = crate::common::program(SERVER);
        command
            .arg("mcp")
            .args(arguments.split(' '))
            .current_dir(folder.path());
        let ended = command.output().unwrap();
        assert!(
            !ended.status.success() && ended.stdout.is_empty(),
            "{arguments}"
        );
        assert_says(&json!(String::from_utf8_lossy(&ended.stderr)), cause);
    }
    assert!(!folder.join("missing.db").exists());
}

#[test]
fn old_revisions_get_no_content_that_they_do_not_know() {
    let folder = Folder::new();
    for (revision, kinds) in [
        ("2024-11-05", json!(["text", "text"])),
        ("2025-03-26", json!(["text", "text", "audio"])),
        ("2025-06-18", json!(["text", "resource_link", "audio"])),
    ] {
        let mut wire = Wire::start(&folder, "--rows 1");
        wire.shake_hands(revision);
        wire.send(call(1, "query", "SELECT CAST('fLaC' AS BLOB) FROM items"));
        let reply = wire.reply_to(1);
        let found: Vec<_> = reply["content"]
            .as_array()
            .unwrap()
            .iter()
            .map(|c| &c["type"])
            .collect();
        assert_eq!(json!(found), kinds);
    }
}

#[test]
fn bad_messages_get_an_error_and_the_server_goes_on() {
    let folder = Folder::new();
    let mut wire = Wire::start(&folder, "");
    wire.send(json!({"jsonrpc": "2.0", "id": 1, "result": {}}));
    wire.send("too early");
    assert_eq!(wire.next()["error"]["code"], -32700);
    wire.shake_hands("2025-11-25");
    let oversized = call(7, "query", &" ".repeat(2 << 20)).to_string();
    let unknown_tool = call(8, "nothing", "").to_string();
    let bad: [(&[u8], Value, i32); 9] = [
        (b"{\"jsonrpc\":", Value::Null, -32700),
        (b"\xff\xfe", Value::Null, -32700),
        (&[b'['; 100_000], Value::Null, -32700),
        (b"[]", Value::Null, -32600),
        (br#"{"jsonrpc":"2.0","id":"a"}"#, json!("a"), -32600),
        (
            br#"{"jsonrpc":"2.0","id":6,"method":"nothing"}"#,
            json!(6),
            -32601,
        ),
        (oversized.as_bytes(), json!(7), -32600),
        (&vec![b'x'; 2 << 20], Value::Null, -32600),
        (unknown_tool.as_bytes(), json!(8), -32602),
    ];
    for (line, id, code) in bad {
        wire.send_bytes(line);
        let reply = wire.next();
        assert_eq!((&reply["id"], &reply["error"]["code"]), (&id, &json!(code)));
        wire.assert_counts(99, ITEMS);
    }
}

#[test]
fn no_dot_command_writes_on_the_protocol() {
    let folder = Folder::new();
    let mut wire = Wire::ready(&folder, "");
    for input in [
        ".output stdout",
        ".trace stdout",
        ".log stdout",
        ".echo on",
        ".exit 3",
        ".help",
    ] {
        wire.send(call(1, "shell", &format!("{input}\nSELECT 1;")));
        assert_eq!(wire.next()["id"], 1);
    }
}

#[test]
fn a_long_call_reports_progress_and_can_be_cancelled() {
    let folder = Folder::new();
    let mut wire = Wire::ready(&folder, "--write --max-time 9999");
    let mut endless = call(1, "query", ENDLESS);
    endless["params"]["_meta"] = json!({"progressToken": "p"});
    wire.send(endless);
    let (first, second) = (wire.next()["params"].take(), wire.next()["params"].take());
    assert_eq!(first["progressToken"], "p");
    assert!(first["progress"].as_f64() < second["progress"].as_f64());
    wire.assert_counts(2, ITEMS);
    wire.send(cancel(1));
    // A write waits its turn, so its reply shows that the query has stopped.
    wire.send(call(3, "execute", "DELETE FROM items WHERE id = 1"));
    assert_eq!(wire.reply_to(3)["isError"], false);
}

#[test]
fn a_cancel_however_early_or_late_hits_its_own_call_only() {
    let folder = Folder::new();
    let mut wire = Wire::ready(&folder, "--write --max-time 9999");
    for round in 0..40 {
        let id = 10 * round + 1;
        let (endless, quick) = (
            call(id, "execute", ENDLESS_WRITE),
            call(id + 1, "query", "SELECT 1"),
        );
        wire.send(endless);
        std::thread::sleep(std::time::Duration::from_micros(u64::from(round) * 50));
        wire.send(format!("{}\n{quick}\n{}", cancel(id), cancel(id + 1)));
        wire.assert_counts(id + 2, ITEMS);
    }
}

#[test]
fn a_call_cancelled_while_it_asks_ignores_a_late_yes() {
    let folder = Folder::new();
    let mut wire = Wire::ready(&folder, "--write");
    wire.send(call(1, "execute", "DELETE FROM items"));
    let question = wire.next();
    assert_eq!(question["method"], "elicitation/create");
    wire.send(cancel(1));
    assert_eq!(wire.next()["params"]["requestId"], question["id"]);
    wire.send(json!({"jsonrpc": "2.0", "id": question["id"], "result": crate::client::yes()}));
    wire.assert_counts(2, ITEMS);
}

#[test]
fn calls_piped_in_at_once_run_in_order_and_are_all_answered() {
    let folder = Folder::new();
    let mut wire = Wire::ready(&folder, "--write");
    wire.send(call(1, "execute", "CREATE TABLE t AS SELECT 5"));
    wire.send(call(2, "query", "SELECT * FROM t"));
    drop(wire.server.stdin.take());
    assert_eq!(wire.reply_to(2)["structuredContent"]["rows"], json!([[5]]));
    assert!(wire.server.wait().unwrap().success());
}

#[test]
fn a_signal_rolls_back_what_is_running() {
    let folder = Folder::new();
    let mut wire = Wire::ready(&folder, "--write");
    wire.send(call(1, "execute", ENDLESS_WRITE));
    wait_until("the write began", || folder.join("app.db-journal").exists());
    terminate(wire.server.id());
    assert!(wire.server.wait().unwrap().success());
    assert!(!folder.join("app.db-journal").exists());
    assert_eq!(folder.items(), ITEMS);
}

#[test]
fn a_query_too_deep_for_the_stack_is_refused() {
    let folder = Folder::new();
    let mut wire = Wire::ready(&folder, "");
    let link = |n| {
        format!(
            ",c{n}(x) AS (SELECT x{} FROM c{})",
            "+1".repeat(9000),
            n - 1
        )
    };
    let links: String = (1..=40).map(link).collect();
    let sql = format!("WITH c0(x) AS (SELECT random()){links} SELECT x FROM c40");
    wire.send(call(1, "query", &sql));
    assert_says(&wire.reply_to(1)["content"][0]["text"], "nested too deeply");
    wire.assert_counts(2, ITEMS);
}
