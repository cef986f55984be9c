//! What the gateway does for every route: envelopes, origins, cookies and the MCP transport.

use std::sync::LazyLock;

use crate::harness::*;

static OWNER: LazyLock<Person> = LazyLock::new(|| {
    let person = Stack::shared().person();
    person.write("move.md", "- [ ] Book the van\n");
    person.sync();
    person
});

#[test]
fn every_failure_is_an_envelope_with_the_requests_id() {
    let (session, tokens) = (OWNER.session(), "/api/v1/auth/tokens");
    for (reply, status, code, cause) in [
        (session.get("/api/v1/nothing"), 404, "NOT_FOUND", "route"),
        (session.put(tokens, json!({})), 405, "METHOD_NOT_ALLOWED", "method"),
        (session.post_bytes(tokens, "{\"scopes\": ["), 400, "VALIDATION_FAILED", "not valid JSON"),
        (session.post_bytes(tokens, "[]"), 400, "VALIDATION_FAILED", "JSON object"),
        (session.post(tokens, json!({"scopes": [7]})), 400, "VALIDATION_FAILED", "scopes[0]"),
        (session.post(tokens, json!({"dry_run": true})), 400, "VALIDATION_FAILED", "dry_run"),
        (session.get(&OWNER.automation("documents?limit=many")), 400, "VALIDATION_FAILED", "limit"),
        (session.get(&OWNER.automation("documents?limit=1&limit=2")), 400, "VALIDATION_FAILED", "twice"),
        (session.get(&OWNER.automation("documents?prefix=%FF")), 400, "VALIDATION_FAILED", "UTF-8"),
        (session.bearer("lh_pat_unknown").post_bytes(tokens, "{"), 401, "UNAUTHENTICATED", "token"),
    ] {
        let envelope = reply.refused(status, code);
        assert!(envelope["message"].as_str().unwrap().contains(cause), "{envelope}");
        assert_eq!(envelope["requestId"].as_str(), reply.header("x-request-id"));
    }
    session.post_bytes(tokens, "\u{feff}{\"scopes\": [\"documents:read\"]}\r\n").expect(201);
}

#[test]
fn a_foreign_host_or_origin_is_refused() {
    let agent = OWNER.connect(&["todo", "move.md"]);
    let list = |name, value| {
        Connection { api: agent.api.with(name, value), ..agent.clone() }.mcp("tools/list", json!({}))
    };
    for (name, value) in [
        ("host", "evil.test"),
        ("origin", "https://evil.test"),
        ("origin", "null"),
        ("origin", "http://127.0.0.1:1"),
    ] {
        list(name, value).refused(403, "FORBIDDEN");
    }
    list("origin", &agent.api.url).ok();
    list("host", "localhost").ok();
    agent.api.with("host", "evil.test").get("/").refused(403, "FORBIDDEN");
    agent.api.with("host", "gateway.cluster.test").get("/readyz").ok();
}

#[test]
fn the_console_holds_its_session_in_a_cookie_that_other_pages_cannot_use() {
    let console = Stack::shared().api().with("x-leasehold-console", "1");
    let signed_in =
        console.post("/api/v1/auth/login", json!({"email": OWNER.email, "password": OWNER.password}));
    assert!(signed_in.ok().get("token").is_none());
    let set = signed_in.header("set-cookie").unwrap();
    assert!(set.contains("; HttpOnly; SameSite=Strict"), "{set}");

    let cookie = format!("theme=dark; {}", set.split(';').next().unwrap());
    let (console, form) = (console.with("cookie", &cookie), Stack::shared().api().with("cookie", &cookie));
    form.get("/api/v1/auth/me").ok();
    form.post("/api/v1/auth/logout", json!({})).refused(403, "FORBIDDEN");
    console
        .with("origin", "http://127.0.0.1:1")
        .post("/api/v1/auth/logout", json!({}))
        .refused(403, "FORBIDDEN");
    assert!(
        console.post("/api/v1/auth/logout", json!({})).header("set-cookie").unwrap().contains("Max-Age=0")
    );
    console.get("/api/v1/auth/me").refused(401, "UNAUTHENTICATED");
}

#[test]
fn forwarding_headers_count_only_from_as_many_proxies_as_were_named() {
    let throttled = |stack: &Stack, forwarded: &str| {
        let email = format!("{}@example.org", unique("nobody"));
        let api =
            stack.api().with("x-forwarded-for", forwarded).with("x-leasehold-client-address", "192.0.2.3");
        api.post("/api/v1/auth/login", json!({"email": email, "password": "not the password"})).expect(401);
        stack.sql_one(&format!(
            "SELECT split_part(key, ' from ', 2) FROM oauth.throttles WHERE key LIKE '%{email} from%'"
        ))
    };
    assert_eq!(throttled(Stack::shared(), "192.0.2.1"), "127.0.0.1");
    assert_eq!(
        throttled(&Stack::private_with(&[("LEASEHOLD_TRUSTED_PROXIES", "1")]), "192.0.2.1, 192.0.2.2"),
        "192.0.2.2"
    );
}

#[test]
fn a_legacy_client_initializes_and_calls_without_a_session() {
    let agent = OWNER.connect(&["todo", "move.md"]);
    let api = agent.api.with("accept", "application/json, text/event-stream");
    let send = |message: Value| api.post(&agent.mcp_path(), message);
    let ask = |method, params| send(json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}));
    for (asked, agreed) in
        [("2025-06-18", "2025-06-18"), ("2025-11-25", "2025-11-25"), ("2024-01-01", "2025-11-25")]
    {
        let hello = json!({"protocolVersion": asked, "capabilities": {}, "clientInfo": {"name": "t", "version": "1"}});
        let reply = ask("initialize", hello);
        assert_eq!(
            (reply.ok()["result"]["protocolVersion"].as_str(), reply.header("mcp-session-id")),
            (Some(agreed), None)
        );
    }
    send(json!({"jsonrpc": "2.0", "method": "notifications/initialized"})).expect(202);
    let result = ask("tools/call", json!({"name": "todo_list_documents"})).ok()["result"].take();
    assert_eq!(result["structuredContent"], agent.tool("todo_list_documents", json!({})).ok());
    assert_eq!(result["content"][0]["text"], result["structuredContent"].to_string());
    assert_eq!(ask("tools/call", json!({"name": "nothing"})).ok()["error"]["code"], -32602);
    let ping = json!({"jsonrpc": "2.0", "id": 1, "method": "ping"});
    agent.api.post(&agent.mcp_path(), ping.clone()).ok();
    assert_eq!(api.post_bytes(&agent.mcp_path(), ping.to_string()).expect(415)["error"]["code"], -32600);
    let typed = api.with("content-type", "application/json");
    assert_eq!(typed.post_bytes(&agent.mcp_path(), "{").expect(400)["error"]["code"], -32700);
    api.get(&agent.mcp_path()).refused(405, "METHOD_NOT_ALLOWED");
}

/// An escape in the method's name keeps a call off the gateway's direct path, and so shows what rmcp makes of it.
#[test]
fn a_direct_tool_call_is_answered_as_rmcp_would() {
    let agent = OWNER.connect(&["todo", "move.md"]);
    let meta = |version: &str, capabilities: Value| json!({"io.modelcontextprotocol/protocolVersion": version, "io.modelcontextprotocol/clientCapabilities": capabilities});
    let (old, new, tool) = ("2025-11-25", "2026-07-28", "todo_list_documents");
    for (status, version, named, params) in [
        (200, old, "", json!({"name": tool})),
        (200, "", "", json!({"name": tool})),
        (400, "", tool, json!({"name": tool, "_meta": meta(new, json!({}))})),
        (200, old, "", json!({"name": tool, "arguments": {"wrong": 1}, "_meta": {"progressToken": 1}})),
        (200, new, tool, json!({"name": tool, "_meta": meta(new, json!({}))})),
        (200, new, "todo_apply", json!({"name": "todo_apply", "_meta": meta(new, json!({}))})),
        (400, new, "todo_read", json!({"name": tool, "_meta": meta(new, json!({}))})),
        (400, new, tool, json!({"name": tool, "_meta": meta(new, json!(1))})),
        (400, new, tool, json!({"name": tool, "_meta": meta(old, json!({}))})),
        (400, old, tool, json!({"name": tool, "_meta": meta(new, json!({}))})),
        (400, new, tool, json!({"name": tool})),
        (400, "1999-01-01", tool, json!({"name": tool})),
    ] {
        let mut api = agent
            .api
            .with("mcp-protocol-version", version)
            .with("mcp-method", "tools/call")
            .with("mcp-name", named);
        let message = json!({"jsonrpc": "2.0", "id": "a \"b\"", "method": "tools/call", "params": params});
        if version.is_empty() {
            api.headers.remove("mcp-protocol-version");
        }
        let api = api.with("content-type", "application/json; charset=utf-8");
        let [direct, judged] = ["tools/call", r"tools\/call"].map(|method| {
            let reply = api.post_bytes(&agent.mcp_path(), message.to_string().replace("tools/call", method));
            reply.expect(status).to_string().replace(reply.header("x-request-id").unwrap(), "")
        });
        assert_eq!(direct, judged);
    }
}

#[test]
fn only_a_dead_token_is_an_http_failure_over_mcp() {
    let agent = OWNER.connect(&["todo", "move.md"]);
    let failure = |name, arguments| {
        let result = agent.mcp_tool(name, arguments);
        assert!(result["isError"] == true && result.get("structuredContent").is_none(), "{result}");
        serde_json::from_str::<Value>(result["content"][0]["text"].as_str().unwrap()).unwrap()["code"].take()
    };
    let listed = agent.mcp("tools/list", json!({})).ok()["result"].take();
    assert_eq!((listed["tools"].as_array().unwrap().len(), &listed["cacheScope"]), (2, &json!("private")));
    assert_eq!(failure("todo_create_item", json!({})), "FORBIDDEN_SCOPE");
    assert_eq!(failure("todo_list_documents", json!({"dry_run": true})), "VALIDATION_FAILED");
    OWNER.ok(&["lock", &agent.grant_id]);
    assert_eq!(failure("todo_list_documents", json!({})), "CONNECTION_LOCKED");
    OWNER.ok(&["unlock", &agent.grant_id]);
    assert_eq!(agent.mcp_tool("todo_list_documents", json!({}))["isError"], false);
    OWNER.ok(&["revoke", &agent.grant_id]);
    for (method, params) in
        [("tools/list", json!({})), ("tools/call", json!({"name": "todo_list_documents"}))]
    {
        agent.mcp(method, params).refused(401, "UNAUTHENTICATED");
    }
}

#[test]
fn tool_schemas_hold_nothing_that_clients_choke_on() {
    fn check(schema: &Value) {
        assert!(
            schema.is_object() && schema.get("$ref").is_none() && schema.get("format").is_none(),
            "{schema}"
        );
        assert!(!schema["type"].is_array(), "{schema}");
        let properties = schema["properties"].as_object().into_iter().flat_map(|named| named.values());
        properties
            .chain(schema.get("items"))
            .chain(schema["anyOf"].as_array().into_iter().flatten())
            .for_each(check);
    }
    for family in ["kanban/todo", "kanban", "workspace"] {
        let listed = OWNER.session().get(&format!("/api/v1/{family}/tools")).ok();
        assert!(!listed["tools"].as_array().unwrap().is_empty());
        for tool in listed["tools"].as_array().unwrap() {
            assert_eq!(tool["annotations"].as_object().unwrap().len(), 4);
            for schema in std::iter::once(&tool["inputSchema"]).chain(tool.get("outputSchema")) {
                assert!(
                    schema["type"] == "object"
                        && ["anyOf", "oneOf", "allOf"].iter().all(|it| schema.get(it).is_none())
                );
                check(schema);
            }
        }
    }
}

#[test]
fn a_workspace_tool_takes_its_idempotency_key_as_an_argument() {
    let agent = OWNER.connect(&["workspace", "--write"]);
    let write = |path, key| {
        agent.tool("write_document", json!({"path": path, "content": "once", "idempotencyKey": key}))
    };
    assert_eq!(write("a.md", Some("clé")).ok(), write("a.md", Some("clé")).ok());
    write("b.md", Some("clé")).refused(409, "IDEMPOTENCY_CONFLICT");
    write("b.md", None).ok();
    write("b.md", None).refused(409, "VERSION_CONFLICT");
}
