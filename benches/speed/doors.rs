//! Clients for each way of calling a tool. Every one parses the whole reply, as a real client must.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::process::Stdio;

use bytes::Bytes;
use http_body_util::{BodyExt, Full};
use hyper::HeaderMap;
use hyper::client::conn::http1::{SendRequest, handshake};
use hyper_util::rt::TokioIo;
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, Lines};
use tokio::net::TcpStream;
use tokio::process::{Child, ChildStdin, ChildStdout, Command};
use tokio::sync::Mutex;

use crate::harness::{Api, Connection, Person};

const MCP_VERSION: &str = "2025-11-25";

pub enum Door {
    Mcp(Http, Connection),
    Rest(Http, Connection),
    Stdio(Box<Pipes>),
}

impl Door {
    pub fn mcp(connection: &Connection) -> Door {
        Door::Mcp(Http::new(&connection.api), connection.clone())
    }

    pub fn rest(connection: &Connection) -> Door {
        Door::Rest(Http::new(&connection.api), connection.clone())
    }

    pub async fn stdio(command: std::process::Command) -> Door {
        let mut command = Command::from(command);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).kill_on_drop(true);
        let mut child = command.spawn().unwrap();
        let pipes = Pipes {
            input: Mutex::new(child.stdin.take().unwrap()),
            output: Mutex::new(BufReader::with_capacity(1 << 16, child.stdout.take().unwrap()).lines()),
            arrived: RefCell::default(),
            last_id: Cell::new(0),
            child,
        };
        let client = json!({ "name": "bench", "version": "1" });
        pipes
            .request(
                "initialize",
                json!({ "protocolVersion": MCP_VERSION, "capabilities": {}, "clientInfo": client }),
            )
            .await;
        pipes.send(json!({ "jsonrpc": "2.0", "method": "notifications/initialized" })).await;
        Door::Stdio(Box::new(pipes))
    }

    /// The tool's structured reply, or its text where it has none.
    pub async fn call(&self, tool: &str, arguments: Value) -> Value {
        let mut result = match self {
            Door::Rest(http, connection) => {
                return http.post(&connection.tool_path(tool), arguments).await;
            }
            Door::Mcp(http, connection) => {
                let params = json!({ "name": tool, "arguments": arguments });
                let message = json!({ "jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params });
                http.post(&connection.mcp_url[connection.api.url.len()..], message).await["result"].take()
            }
            Door::Stdio(pipes) => {
                pipes.request("tools/call", json!({ "name": tool, "arguments": arguments })).await
            }
        };
        assert!(result.is_object() && result["isError"] != true, "{tool} failed: {result}");
        result
            .get_mut("structuredContent")
            .map(Value::take)
            .unwrap_or_else(|| result["content"][0]["text"].take())
    }

    pub fn process_id(&self) -> Option<u32> {
        if let Door::Stdio(pipes) = self { pipes.child.id() } else { None }
    }
}

/// Kept-alive HTTP/1.1 connections, one for each call in flight.
pub struct Http {
    address: String,
    headers: HeaderMap,
    idle: RefCell<Vec<SendRequest<Full<Bytes>>>>,
}

impl Http {
    pub fn new(api: &Api) -> Http {
        let address = api.url.trim_start_matches("http://").to_owned();
        let api = (api.with("host", &address).with("content-type", "application/json"))
            .with("accept", "application/json, text/event-stream")
            .with("mcp-protocol-version", MCP_VERSION);
        Http { address, headers: api.headers, idle: RefCell::default() }
    }

    async fn post(&self, path: &str, body: Value) -> Value {
        self.exchange(hyper::Request::post(path), body).await
    }

    /// Any route, with a fresh Idempotency-Key. A reply that is not JSON is null.
    pub async fn send(&self, method: &str, path: &str, body: Value) -> Value {
        let request = hyper::Request::builder().method(method).uri(path.replace(' ', "%20"));
        self.exchange(request.header("idempotency-key", uuid::Uuid::new_v4().to_string()), body).await
    }

    async fn exchange(&self, request: hyper::http::request::Builder, body: Value) -> Value {
        let mut sender = self.connection().await;
        let mut request =
            request.body(if body.is_null() { Full::default() } else { body.to_string().into() }).unwrap();
        request.headers_mut().extend(self.headers.clone());
        let uri = request.uri().clone();
        let response = sender.send_request(request).await.unwrap();
        let (status, bytes) = (response.status(), response.into_body().collect().await.unwrap().to_bytes());
        assert!(status.is_success(), "{uri}: {status} {}", String::from_utf8_lossy(&bytes));
        self.idle.borrow_mut().push(sender);
        serde_json::from_slice(&bytes).unwrap_or_default()
    }

    async fn connection(&self) -> SendRequest<Full<Bytes>> {
        loop {
            let Some(mut sender) = self.idle.borrow_mut().pop() else { break };
            if sender.ready().await.is_ok() {
                return sender;
            }
        }
        let socket = TcpStream::connect(&self.address).await.unwrap();
        socket.set_nodelay(true).unwrap();
        let (sender, connection) = handshake(TokioIo::new(socket)).await.unwrap();
        tokio::spawn(connection);
        sender
    }
}

/// JSON-RPC over a child's standard streams, with any number of calls in flight.
pub struct Pipes {
    child: Child,
    input: Mutex<ChildStdin>,
    output: Mutex<Lines<BufReader<ChildStdout>>>,
    /// Replies that one caller read on behalf of another.
    arrived: RefCell<HashMap<u64, Value>>,
    last_id: Cell<u64>,
}

impl Pipes {
    async fn send(&self, message: Value) {
        self.input.lock().await.write_all(format!("{message}\n").as_bytes()).await.unwrap();
    }

    async fn request(&self, method: &str, params: Value) -> Value {
        let id = self.last_id.get() + 1;
        self.last_id.set(id);
        self.send(json!({ "jsonrpc": "2.0", "id": id, "method": method, "params": params })).await;
        loop {
            let mut output = self.output.lock().await;
            if let Some(mut reply) = self.arrived.borrow_mut().remove(&id) {
                return reply["result"].take();
            }
            let line = output.next_line().await.unwrap().expect("the server is running");
            let mut reply: Value = serde_json::from_str(&line).unwrap();
            match reply["id"].as_u64() {
                Some(answered) if answered == id => return reply["result"].take(),
                Some(answered) => drop(self.arrived.borrow_mut().insert(answered, reply)),
                None => {}
            }
        }
    }
}

pub fn stdio_of(person: &Person, connection: &Connection) -> std::process::Command {
    let mut command = person.command(&["mcp"]);
    command.env("LEASEHOLD_TOKEN", &connection.token);
    command
}
