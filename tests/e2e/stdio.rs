//! `leasehold mcp`, driven as an MCP client drives it.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Stdio};
use std::thread;

use crate::harness::*;
use crate::todo::{lend, on, read};

struct Server {
    process: Child,
    replies: BufReader<ChildStdout>,
}

impl Server {
    fn start(person: &Person, token: &str) -> Server {
        let mut command = person.command(&["mcp"]);
        let mut process = command
            .env("LEASEHOLD_TOKEN", token)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        Server { replies: BufReader::new(process.stdout.take().unwrap()), process }
    }

    /// Starts one with the handshake of the older protocol.
    fn initialized(person: &Person, token: &str) -> Server {
        let mut server = Server::start(person, token);
        let client = json!({ "name": "test", "version": "1" });
        let hello = json!({ "protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client });
        assert_eq!(server.request("initialize", hello)["result"]["protocolVersion"], "2025-06-18");
        server.send(json!({ "jsonrpc": "2.0", "method": "notifications/initialized" }));
        server
    }

    fn send(&mut self, message: Value) {
        writeln!(self.process.stdin.as_ref().unwrap(), "{message}").unwrap();
    }

    fn request(&mut self, method: &str, params: Value) -> Value {
        self.send(json!({ "jsonrpc": "2.0", "id": unique("id"), "method": method, "params": params }));
        let mut line = String::new();
        self.replies.read_line(&mut line).unwrap();
        serde_json::from_str(&line).expect(&line)
    }

    fn tool(&mut self, name: &str, arguments: Value) -> Value {
        self.request("tools/call", json!({ "name": name, "arguments": arguments }))["result"].take()
    }
}

impl Drop for Server {
    /// Waiting closes its input, at which it must end by itself.
    fn drop(&mut self) {
        assert!(self.process.wait().unwrap().success() || thread::panicking());
    }
}

#[test]
fn two_processes_tick_forty_items_by_ref_and_none_is_lost_or_refused() {
    let text: String = (0..40).map(|number| format!("- [ ] item {}\n", number % 30)).collect();
    let (person, agent, id) = lend(&text, &[]);
    let page = read(&agent, &id);
    thread::scope(|scope| {
        for half in page["items"].as_array().unwrap().chunks(20) {
            scope.spawn(|| {
                let mut server = Server::initialized(&person, &agent.token);
                for item in half.iter() {
                    let result =
                        server.tool("todo_set_done", on(&id, json!({ "item": item["ref"], "done": true })));
                    assert_eq!(result["structuredContent"]["changed"], true, "{result}");
                }
            });
        }
    });
    person.sync();
    assert_eq!(person.read("plans/move.md"), text.replace("[ ]", "[x]"));
}

#[test]
fn the_newer_protocol_gets_the_gateways_tools_and_errors() {
    let (person, agent, id) = lend("- [ ] a\n", &[]);
    let mut server = Server::start(&person, &agent.token);
    let mut request = |method: &str, mut params: Value| {
        params["_meta"] = json!({
            "io.modelcontextprotocol/protocolVersion": "2026-07-28",
            "io.modelcontextprotocol/clientCapabilities": {},
        });
        server.request(method, params)
    };
    assert!(
        request("server/discover", json!({}))["result"]["supportedVersions"]
            .to_string()
            .contains("2026-07-28")
    );
    let listing = request("tools/list", json!({}))["result"].take();
    assert_eq!(listing["tools"], agent.mcp("tools/list", json!({})).ok()["result"]["tools"]);
    assert_eq!((&listing["resultType"], &listing["cacheScope"]), (&json!("complete"), &json!("private")));
    for name in ["todo_delete", "../connections"] {
        assert_eq!(request("tools/call", json!({ "name": name }))["error"]["code"], -32602);
    }

    person.ok(&["lock", &agent.grant_id]);
    let result =
        request("tools/call", json!({ "name": "todo_read", "arguments": { "documentId": id } }))["result"]
            .take();
    let envelope: Value = serde_json::from_str(result["content"][0]["text"].as_str().unwrap()).unwrap();
    assert_eq!((&result["isError"], &envelope["code"]), (&json!(true), &json!("CONNECTION_LOCKED")));
    assert!(result.get("structuredContent").is_none());
}

#[test]
fn a_personal_token_opens_and_renews_its_own_key_session() {
    let (person, ..) = lend("- [ ] a\n", &[]);
    let token = person.token(&["documents:read"]);
    let mut server = Server::initialized(&person, token.token());
    let mut content = || {
        server.tool("read_document", json!({ "path": "plans/move.md" }))["structuredContent"]["content"]
            .take()
    };
    assert_eq!(content(), "- [ ] a\n");
    person.session().post(&format!("/api/v1/workspaces/{}/lock", person.workspace_id), json!({})).ok();
    assert_eq!(content(), "- [ ] a\n");

    let mut wrong = person.command(&["mcp"]);
    assert!(
        fails(wrong.env("LEASEHOLD_TOKEN", token.token()).env("LEASEHOLD_PASSPHRASE", "not the one"))
            .contains("Wrong passphrase")
    );
    assert!(person.fails(&["mcp"]).contains("LEASEHOLD_TOKEN"));

    let connection = person.connect(&["workspace"]);
    let listed = Server::initialized(&person, &connection.token).tool("list_documents", json!({}));
    assert!(listed["structuredContent"].to_string().contains("plans/move.md"), "{listed}");
}

#[test]
fn a_bare_request_piped_from_a_shell_is_answered() {
    let (person, agent, _) = lend("- [ ] a\n", &[]);
    for (method, params, expected) in [
        ("tools/list", json!({}), "todo_read"),
        ("tools/call", json!({ "name": "todo_list_documents" }), "plans/move.md"),
    ] {
        let mut server = Server::start(&person, &agent.token);
        server.send(json!({ "jsonrpc": "2.0", "id": 1, "method": method, "params": params }));
        drop(server.process.stdin.take());
        let reply: Value = serde_json::from_reader(&mut server.replies).unwrap();
        assert!(reply["result"].to_string().contains(expected), "{reply}");
    }
}

#[test]
fn a_personal_token_on_the_free_plan_lists_tools_and_works_once_the_plan_changes() {
    let (stack, person) = (Stack::shared(), Stack::shared().person());
    let token = person.token(&["documents:read"]);
    stack.admin(&["plan", &person.email, "free"]);
    let mut server = Server::initialized(&person, token.token());
    assert!(server.request("tools/list", json!({}))["result"].to_string().contains("list_documents"));
    assert!(server.tool("list_documents", json!({})).to_string().contains("SUBSCRIPTION_REQUIRED"));
    stack.admin(&["plan", &person.email, "team"]);
    assert_eq!(server.tool("list_documents", json!({}))["structuredContent"]["documents"], json!([]));
}
