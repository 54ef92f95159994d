//! `litesh-serve http` on loopback with two tenants, and a plain HTTP client for it.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Output, Stdio};
use std::time::Duration;

use serde_json::{Value, json};

use crate::folder::{Folder, SERVER, number, seed};

pub const STATELESS: &str = "2026-07-28";
const CALLERS: [&str; 5] = [
    "writer --tenant acme --write",
    "reader --tenant acme",
    "boss --tenant acme --approver",
    "rival --tenant other --write --approver",
    "loner --tenant third",
];

pub fn run(folder: &Folder, arguments: &str) -> Output {
    let mut command = crate::common::program(SERVER);
    command
        .args(arguments.split_whitespace())
        .current_dir(folder.path());
    command.output().unwrap()
}

pub fn token(folder: &Folder, arguments: &str) -> String {
    let made = run(folder, &format!("token {arguments} --callers callers.json"));
    assert!(made.status.success(), "{made:?}");
    String::from_utf8(made.stdout)
        .unwrap()
        .trim_end()
        .to_owned()
}

pub struct Team {
    pub folder: Folder,
    pub server: Child,
    pub address: String,
    pub tokens: HashMap<&'static str, String>,
    options: String,
    ulimit: &'static str,
}

impl Team {
    pub fn start(options: &str) -> Self {
        Self::limited(options, "")
    }

    /// The server runs under the options of `ulimit` that are given.
    pub fn limited(options: &str, ulimit: &'static str) -> Self {
        let folder = Folder::new();
        seed(&folder.join("data/acme/main.db"));
        let name = |caller: &'static str| caller.split(' ').next().unwrap();
        let tokens = CALLERS
            .map(|caller| (name(caller), token(&folder, caller)))
            .into();
        let (server, address) = launch(&folder, options, ulimit);
        Self {
            folder,
            server,
            address,
            tokens,
            options: options.into(),
            ulimit,
        }
    }

    /// Kills the server, if it still runs, and starts another on the same files.
    pub fn restart(&mut self) {
        self.restart_after(|_| {});
    }

    pub fn restart_after(&mut self, change: impl FnOnce(&Folder)) {
        self.server.kill().unwrap();
        self.server.wait().unwrap();
        change(&self.folder);
        (self.server, self.address) = launch(&self.folder, &self.options, self.ulimit);
    }

    pub fn items(&self) -> i64 {
        number(
            &self.folder.join("data/acme/main.db"),
            "SELECT count(*) FROM items",
        )
    }

    pub fn is_writing(&self) -> bool {
        self.folder.join("data/acme/main.db-journal").exists()
    }

    /// `line` is like `GET /path`.
    pub fn request(&self, line: &str) -> Request {
        let headers = [("Host", self.address.as_str()), ("Connection", "close")];
        Request {
            address: self.address.clone(),
            line: line.replace(&format!("http://{}", self.address), ""),
            headers: headers
                .map(|(name, value)| (name.into(), value.into()))
                .into(),
            body: String::new(),
        }
    }

    pub fn request_as(&self, who: &str, line: &str) -> Request {
        self.request(line)
            .header("Authorization", &format!("Bearer {}", self.tokens[who]))
    }

    /// A JSON-RPC request to `/mcp`, as the revisions with a handshake send it.
    pub fn mcp(&self, who: &str, method: &str, params: Value) -> Request {
        let request = self.request_as(who, "POST /mcp");
        request
            .header("Accept", "application/json, text/event-stream")
            .rpc(method, params)
    }

    /// The same without a session, from a client that can show forms and open pages.
    pub fn stateless(&self, who: &str, method: &str, mut params: Value) -> Request {
        let meta = &mut params["_meta"];
        meta["io.modelcontextprotocol/protocolVersion"] = STATELESS.into();
        meta["io.modelcontextprotocol/clientInfo"] = json!({"name": "test", "version": "1"});
        let capabilities = &mut meta["io.modelcontextprotocol/clientCapabilities"];
        if capabilities.is_null() {
            *capabilities = json!({"elicitation": {"form": {}, "url": {}}});
        }
        let name = params["name"]
            .as_str()
            .or(params["uri"].as_str())
            .unwrap()
            .to_owned();
        self.mcp(who, method, params)
            .header("MCP-Protocol-Version", STATELESS)
            .header("Mcp-Method", method)
            .header("Mcp-Name", &name)
    }

    pub fn tool(&self, who: &str, tool: &str, arguments: Value) -> Request {
        self.stateless(
            who,
            "tools/call",
            json!({"name": tool, "arguments": arguments}),
        )
    }

    /// The structured result of a tool, or its error.
    pub fn call(&self, who: &str, tool: &str, arguments: Value) -> Value {
        self.tool(who, tool, arguments).send().result()["structuredContent"].take()
    }

    pub fn a2a(&self, who: &str, method: &str, params: Value) -> Request {
        self.request_as(who, "POST /a2a")
            .header("A2A-Version", "1.0")
            .rpc(method, params)
    }

    /// Fills in the approval page at `url` as `who`.
    pub fn decide(&self, url: &str, who: &str, decision: &str) -> Response {
        let form = format!("token={}&decision={decision}", self.tokens[who]);
        self.request(&format!("POST {url}")).body(form).send()
    }

    pub fn audit(&self) -> Vec<Value> {
        let log = std::fs::read_to_string(self.folder.join("audit.jsonl")).unwrap();
        log.lines()
            .map(|line| serde_json::from_str(line).unwrap())
            .collect()
    }
}

impl Drop for Team {
    fn drop(&mut self) {
        let _ = self.server.kill();
        let _ = self.server.wait();
    }
}

fn launch(folder: &Folder, options: &str, ulimit: &str) -> (Child, String) {
    let script = format!("trap '' XFSZ; ulimit {ulimit} >/dev/null && exec \"$0\" \"$@\"");
    let mut server = crate::common::program("sh")
        .args(["-c", &script, SERVER])
        .args("http --listen 0 --root data --callers callers.json".split(' '))
        .args(options.split_whitespace())
        .current_dir(folder.path())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let mut line = String::new();
    BufReader::new(server.stderr.take().unwrap())
        .read_line(&mut line)
        .unwrap();
    let address = line
        .trim_end()
        .split_once("listening on http://")
        .expect(&line)
        .1;
    (server, address.to_owned())
}

pub struct Request {
    address: String,
    line: String,
    headers: HashMap<String, String>,
    body: String,
}

impl Request {
    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.headers.insert(name.into(), value.into());
        self
    }

    pub fn body(mut self, body: String) -> Self {
        self.body = body;
        self
    }

    fn rpc(self, method: &str, params: Value) -> Self {
        let message = json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params});
        self.header("Content-Type", "application/json")
            .body(message.to_string())
    }

    /// Sends it without waiting for the response. Dropping the result hangs up.
    pub fn begin(self) -> Sent {
        let mut text = format!(
            "{} HTTP/1.1\r\nContent-Length: {}\r\n",
            self.line,
            self.body.len()
        );
        text.extend(
            self.headers
                .iter()
                .map(|(name, value)| format!("{name}: {value}\r\n")),
        );
        let mut stream = TcpStream::connect(self.address).unwrap();
        stream
            .set_read_timeout(Some(Duration::from_secs(120)))
            .unwrap();
        stream
            .write_all(format!("{text}\r\n{}", self.body).as_bytes())
            .unwrap();
        Sent(stream)
    }

    pub fn send(self) -> Response {
        self.begin().response()
    }
}

pub struct Sent(TcpStream);

impl Sent {
    /// Reads no more than the status, and leaves the connection open.
    pub fn status(&mut self) -> u16 {
        let mut start = [0; 12];
        self.0.read_exact(&mut start).unwrap();
        str::from_utf8(&start[9..]).unwrap().parse().unwrap()
    }

    pub fn response(mut self) -> Response {
        let mut text = String::new();
        self.0.read_to_string(&mut text).unwrap();
        let (head, body) = text.split_once("\r\n\r\n").unwrap();
        let is_chunked = head.contains("transfer-encoding: chunked");
        Response {
            status: head[9..12].parse().unwrap(),
            head: head.into(),
            body: if is_chunked {
                unchunked(body)
            } else {
                body.into()
            },
        }
    }
}

fn unchunked(mut chunks: &str) -> String {
    let mut body = String::new();
    while let Some((size, rest)) = chunks.split_once("\r\n") {
        let (chunk, rest) = rest.split_at(usize::from_str_radix(size, 16).unwrap());
        body += chunk;
        chunks = &rest[2..];
    }
    body
}

#[derive(Debug)]
pub struct Response {
    pub status: u16,
    head: String,
    pub body: String,
}

impl Response {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.head
            .lines()
            .find_map(|line| line.strip_prefix(name)?.strip_prefix(": "))
    }

    /// The events of a stream, or the one message of a plain response.
    pub fn messages(&self) -> Vec<Value> {
        match serde_json::from_str(&self.body) {
            Ok(message) => vec![message],
            Err(_) => (self
                .body
                .lines()
                .filter_map(|line| line.strip_prefix("data:")))
            .map(|data| serde_json::from_str(data).unwrap())
            .collect(),
        }
    }

    #[track_caller]
    pub fn result(&self) -> Value {
        let result = self.messages().pop().unwrap_or_default()["result"].take();
        assert!(result.is_object(), "{self:?}");
        result
    }

    #[track_caller]
    pub fn error(&self) -> Value {
        let error = self.messages().pop().unwrap_or_default()["error"].take();
        assert!(error.is_object(), "{self:?}");
        error
    }
}
