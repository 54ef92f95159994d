//! rmcp's client on the real binary's standard input and output, in either era.

use std::collections::VecDeque;
use std::process::Stdio;
use std::sync::{Arc, Mutex};

use rmcp::model::{
    CallToolRequestParams, ClientConfig, ElicitRequestParams, ElicitResult, ErrorData,
    ProtocolVersion,
};
use rmcp::service::{
    ClientLifecycleMode, RequestContext, RunningService, serve_client_with_lifecycle,
};
use rmcp::{ClientHandler, RoleClient};
use serde_json::{Value, from_value, json, to_value};
use tokio::process::{Child, Command};

use crate::folder::{Folder, SERVER};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Era {
    Handshake,
    Stateless,
}

pub const ERAS: [Era; 2] = [Era::Handshake, Era::Stateless];

type Answer = Box<dyn FnOnce() -> Value + Send>;

/// The person behind the client: the answers they will give, and what they were asked.
#[derive(Clone, Default)]
pub struct User {
    present: bool,
    answers: Arc<Mutex<VecDeque<Answer>>>,
    asked: Arc<Mutex<Vec<Value>>>,
}

impl User {
    pub fn will(&self, answer: impl FnOnce() -> Value + Send + 'static) {
        self.answers.lock().unwrap().push_back(Box::new(answer));
    }

    pub fn asked(&self) -> Vec<Value> {
        std::mem::take(&mut self.asked.lock().unwrap())
    }
}

pub fn yes() -> Value {
    json!({"action": "accept", "content": {"confirm": true}})
}

impl ClientHandler for User {
    fn get_info(&self) -> ClientConfig {
        let mut config = ClientConfig::default();
        if self.present {
            config.capabilities = from_value(json!({"elicitation": {"form": {}}})).unwrap();
        }
        config
    }

    async fn create_elicitation(
        &self,
        question: ElicitRequestParams,
        _: RequestContext<RoleClient>,
    ) -> Result<ElicitResult, ErrorData> {
        self.asked.lock().unwrap().push(to_value(question).unwrap());
        let answer = self.answers.lock().unwrap().pop_front();
        let answer =
            answer.ok_or_else(|| ErrorData::internal_error("unexpected question", None))?;
        Ok(from_value(answer()).unwrap())
    }
}

pub struct Client {
    pub session: RunningService<RoleClient, User>,
    pub user: User,
    _server: Child,
}

impl Client {
    /// `litesh-serve mcp app.db OPTIONS`, with a user who can be asked.
    pub async fn start(folder: &Folder, options: &str) -> Self {
        Self::in_era(Era::Stateless, folder, options).await
    }

    pub async fn in_era(era: Era, folder: &Folder, options: &str) -> Self {
        Self::connect(era, folder, &format!("app.db {options}"), true).await
    }

    pub async fn connect(era: Era, folder: &Folder, arguments: &str, present: bool) -> Self {
        let mut server = Command::from(crate::common::program(SERVER))
            .arg("mcp")
            .args(arguments.split_whitespace())
            .current_dir(folder.path())
            .env("TMPDIR", folder.path())
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .kill_on_drop(true)
            .spawn()
            .unwrap();
        let pipes = (server.stdout.take().unwrap(), server.stdin.take().unwrap());
        let lifecycle = match era {
            Era::Handshake => ClientLifecycleMode::Initialize,
            Era::Stateless => ClientLifecycleMode::Discover {
                preferred_versions: vec![ProtocolVersion::V_2026_07_28],
            },
        };
        let user = User {
            present,
            ..User::default()
        };
        let session = serve_client_with_lifecycle(user.clone(), pipes, lifecycle);
        let session = session.await.unwrap();
        let stateless =
            session.peer_info().unwrap().protocol_version == ProtocolVersion::V_2026_07_28;
        assert_eq!(stateless, era == Era::Stateless);
        Self {
            session,
            user,
            _server: server,
        }
    }

    /// The whole result, as it is on the wire.
    pub async fn call(&self, tool: &str, arguments: Value) -> Value {
        let result = self.session.call_tool(request(tool, arguments)).await;
        to_value(result.unwrap()).unwrap()
    }

    /// The structured result of a call that must succeed.
    pub async fn ok(&self, tool: &str, arguments: Value) -> Value {
        let mut result = self.call(tool, arguments.clone()).await;
        assert_eq!(result["isError"], false, "{arguments} gave {result}");
        result["structuredContent"].take()
    }

    /// The error of a call that must fail.
    pub async fn error(&self, tool: &str, arguments: Value) -> Value {
        let mut result = self.call(tool, arguments.clone()).await;
        assert_eq!(result["isError"], true, "{arguments} gave {result}");
        result["structuredContent"]["error"].take()
    }

    pub async fn rows(&self, sql: &str) -> Value {
        self.ok("query", json!({ "sql": sql })).await["rows"].take()
    }

    /// The contents of a resource, or `None` if reading it is an error.
    pub async fn read(&self, uri: &Value) -> Option<Value> {
        let request = from_value(json!({ "uri": uri })).unwrap();
        let result = self.session.read_resource(request).await.ok()?;
        Some(to_value(result.contents).unwrap())
    }
}

pub fn request(tool: &str, arguments: Value) -> CallToolRequestParams {
    from_value(json!({"name": tool, "arguments": arguments})).unwrap()
}

#[track_caller]
pub fn assert_says(text: &Value, words: &str) {
    let found = text.as_str().is_some_and(|text| text.contains(words));
    assert!(found, "{text} lacks {words:?}");
}
