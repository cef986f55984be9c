//! An agent's side of a grant: its tools over REST and over MCP.

use super::{Api, Reply, Value, json};

const MCP_VERSION: &str = "2026-07-28";

#[derive(Clone)]
pub struct Connection {
    pub grant_id: String,
    pub token: String,
    pub mcp_url: String,
    pub api: Api,
}

impl Connection {
    pub fn mcp_path(&self) -> String {
        url::Url::parse(&self.mcp_url).unwrap().path().to_owned()
    }

    pub fn tool_path(&self, name: &str) -> String {
        format!("{}tools/{name}", self.mcp_path().trim_end_matches("mcp"))
    }

    /// Calls a tool over REST.
    #[track_caller]
    pub fn tool(&self, name: &str, arguments: Value) -> Reply {
        self.api.post(&self.tool_path(name), arguments)
    }

    /// One JSON-RPC request in the stateless protocol.
    #[track_caller]
    pub fn mcp(&self, method: &str, mut params: Value) -> Reply {
        let mut api = (self.api.with("accept", "application/json, text/event-stream"))
            .with("mcp-protocol-version", MCP_VERSION)
            .with("mcp-method", method);
        if let Some(name) = params["name"].as_str() {
            api = api.with("mcp-name", name);
        }
        params["_meta"] = json!({
            "io.modelcontextprotocol/protocolVersion": MCP_VERSION,
            "io.modelcontextprotocol/clientCapabilities": {},
        });
        api.post(&self.mcp_path(), json!({ "jsonrpc": "2.0", "id": 1, "method": method, "params": params }))
    }

    /// The `result` of a tool call over MCP: `structuredContent`, or `isError` and `content`.
    #[track_caller]
    pub fn mcp_tool(&self, name: &str, arguments: Value) -> Value {
        let mut reply = self.mcp("tools/call", json!({ "name": name, "arguments": arguments })).ok();
        assert!(reply["error"].is_null(), "{reply}");
        reply["result"].take()
    }

    /// The id of a TODO connection's first document.
    #[track_caller]
    pub fn document_id(&self) -> String {
        self.tool("todo_list_documents", json!({})).ok()["documents"][0]["documentId"]
            .as_str()
            .unwrap()
            .to_owned()
    }
}
