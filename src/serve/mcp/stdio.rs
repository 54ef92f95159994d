//! MCP's line protocol on standard input and output.
//!
//! rmcp's own transport silently skips a line that is not JSON, and loses the id of a
//! request that is malformed or too long, which leaves its sender waiting. This one answers them.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::thread;

use rmcp::RoleServer;
use rmcp::model::{ClientJsonRpcMessage, ErrorCode, ErrorData, RequestId, ServerJsonRpcMessage};
use rmcp::transport::Transport;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::{mpsc, oneshot};

use crate::files::BYTE_ORDER_MARK;

const QUEUED_MESSAGES: usize = 16;
/// How far into an oversized message to look for its id.
const SEARCHED_BYTES: u64 = 64 << 20;

pub(super) struct Stdio {
    incoming: mpsc::Receiver<ClientJsonRpcMessage>,
    outgoing: mpsc::Sender<Vec<u8>>,
    /// rmcp hangs up on a response that arrives before the handshake.
    awaits_responses: bool,
}

impl Stdio {
    /// Starts a thread for each direction. The future is ready once the transport is dropped and
    /// all is written. The reader is left behind, since nothing can wake it.
    pub(super) fn start(input: File, output: File, most: usize) -> io::Result<(Self, impl Future)> {
        let (deliver, incoming) = mpsc::channel(QUEUED_MESSAGES);
        let (outgoing, lines) = mpsc::channel(QUEUED_MESSAGES);
        let errors = outgoing.downgrade();
        thread::Builder::new().spawn(move || {
            let mut input = BufReader::new(input);
            while let Ok(Some(line)) = next_line(&mut input, most).inspect_err(report) {
                let sent = match line {
                    Line::Message(message) => deliver.blocking_send(*message).is_ok(),
                    Line::Ignored => true,
                    Line::Bad(id, error) => errors.upgrade().is_some_and(|outgoing| {
                        let reply = json!({"jsonrpc": "2.0", "id": id, "error": error});
                        outgoing.blocking_send(reply.to_string().into()).is_ok()
                    }),
                };
                if !sent {
                    break;
                }
            }
        })?;
        let (done, written) = oneshot::channel();
        thread::Builder::new().spawn(move || {
            write_lines(lines, output);
            done.send(())
        })?;
        let transport = Self {
            incoming,
            outgoing,
            awaits_responses: false,
        };
        Ok((transport, written))
    }
}

impl Transport<RoleServer> for Stdio {
    type Error = io::Error;

    fn send(
        &mut self,
        message: ServerJsonRpcMessage,
    ) -> impl Future<Output = io::Result<()>> + Send + 'static {
        self.awaits_responses |= matches!(message, ServerJsonRpcMessage::Request(_));
        let outgoing = self.outgoing.clone();
        async move {
            let line = super::without_empty_id(serde_json::to_vec(&message)?.into());
            let sent = outgoing.send(line.into()).await;
            sent.map_err(|_| io::ErrorKind::BrokenPipe.into())
        }
    }

    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        loop {
            let message = tokio::select! {
                message = self.incoming.recv() => message?,
                () = self.outgoing.closed() => return None,
            };
            let is_response = matches!(
                message,
                ClientJsonRpcMessage::Response(_) | ClientJsonRpcMessage::Error(_)
            );
            if self.awaits_responses || !is_response {
                return Some(message);
            }
        }
    }

    async fn close(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn write_lines(mut lines: mpsc::Receiver<Vec<u8>>, mut output: File) {
    while let Some(mut line) = lines.blocking_recv() {
        line.push(b'\n');
        if output.write_all(&line).inspect_err(report).is_err() {
            return;
        }
    }
}

/// A client that has gone away is no fault.
fn report(error: &io::Error) {
    if error.kind() != io::ErrorKind::BrokenPipe {
        crate::serve::log(format_args!("lost the client: {error}"));
    }
}

enum Line {
    Message(Box<ClientJsonRpcMessage>),
    Bad(Option<RequestId>, ErrorData),
    Ignored,
}

fn next_line(input: &mut impl BufRead, most: usize) -> io::Result<Option<Line>> {
    let mut line = Vec::new();
    let mut bounded = input.by_ref().take((most as u64).saturating_add(1));
    if bounded.read_until(b'\n', &mut line)? == 0 {
        return Ok(None);
    }
    if line.len() <= most || line.ends_with(b"\n") {
        return Ok(Some(parse(&line)));
    }
    let mut rest = RestOfLine {
        input,
        ended: false,
    };
    let whole = line.as_slice().chain(rest.by_ref().take(SEARCHED_BYTES));
    let id = serde_json::from_reader(BufReader::new(whole)).map_or(None, |found: Id| found.id);
    io::copy(&mut rest, &mut io::sink())?;
    let message = format!("the message is too large: the limit is {most} bytes (--max-request)");
    let error = ErrorData::invalid_request(message, None);
    Ok(Some(Line::Bad(id, error)))
}

#[derive(Deserialize)]
struct Id {
    id: Option<RequestId>,
}

fn parse(line: &[u8]) -> Line {
    let line = line.strip_prefix(BYTE_ORDER_MARK).unwrap_or(line);
    if line.trim_ascii().is_empty() {
        return Line::Ignored;
    }
    let notification = match serde_json::from_slice(line) {
        Ok(notification @ ClientJsonRpcMessage::Notification(_)) => Some(notification),
        Ok(message) => return Line::Message(Box::new(message)),
        Err(_) => None,
    };
    let value: Value = match serde_json::from_slice(line) {
        Ok(value) => value,
        Err(error) => {
            let message = format!("the message is not valid JSON: {error}");
            let id = serde_json::from_slice(line).map_or(None, |found: Id| found.id);
            return Line::Bad(id, ErrorData::new(ErrorCode::PARSE_ERROR, message, None));
        }
    };
    // A notification is never answered, not even a malformed one.
    if value.get("id").is_none() && value["method"].is_string() {
        return notification.map_or(Line::Ignored, |message| Line::Message(Box::new(message)));
    }
    let message = "the message is not a JSON-RPC 2.0 request, notification or response";
    let id = RequestId::deserialize(&value["id"]).ok();
    Line::Bad(id, ErrorData::invalid_request(message, None))
}

/// Reads up to the next newline, and consumes it.
struct RestOfLine<'a, R> {
    input: &'a mut R,
    ended: bool,
}

impl<R: BufRead> Read for RestOfLine<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.ended {
            return Ok(0);
        }
        let available = self.input.fill_buf()?;
        let available = &available[..available.len().min(buffer.len())];
        let newline = memchr::memchr(b'\n', available);
        let count = newline.map_or(available.len(), |at| at + 1);
        buffer[..count].copy_from_slice(&available[..count]);
        self.ended = newline.is_some();
        self.input.consume(count);
        Ok(count)
    }
}
