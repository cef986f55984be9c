//! The routes for accounts, keys, tokens, connections and OAuth.

use serde_json::{Value, json};

use super::{CALLS, Table};
use crate::doors::Http;
use crate::harness::Person;

/// Few enough for the limits on registrations and tokens.
const CHANGES: usize = 5;

pub fn run(table: &Table, person: &Person) {
    let http = Http::new(&person.keyed(&person.session()));
    let time = |calls, method: &str, route: &str, ids: &[Value], body: Value| {
        let path = |n: usize| {
            let id = ids.get(n).and_then(Value::as_str).unwrap_or_default();
            let root = if route.starts_with('/') { "" } else { "/api/v1/" };
            format!("{root}{}", route.replace("{id}", id).replace("{w}", &person.workspace_id))
        };
        table.time(&format!("{method} {route}"), calls, async |n| {
            http.send(method, &path(n), body.clone()).await
        })
    };
    let reads = "auth/setup auth/me auth/sessions auth/introspect auth/tokens connections workspaces/{w}/members \
                 workspaces/{w}/audit workspaces/{w}/push automation/workspaces/{w}/meta automation/workspaces/{w}/keyring \
                 workspace/tools openapi.json /readyz /.well-known/oauth-authorization-server";
    for route in reads.split(' ') {
        time(CALLS, "GET", route, &[], Value::Null);
    }

    let change = |method, route, ids: &[Value], body| time(CHANGES, method, route, ids, body);
    let ids = |replies: Vec<Value>, at| {
        replies.iter().map(|reply| reply.pointer(at).unwrap().clone()).collect::<Vec<_>>()
    };
    let mut keys = person.keys_json();
    let tokens = ids(change("POST", "auth/tokens", &[], json!({ "name": "Script" })), "/id");
    change("DELETE", "auth/tokens/{id}", &tokens, Value::Null);
    let selected = change("POST", "kanban/todo/selection", &[], json!({ "paths": ["list.md"] }));
    let lending = json!({ "family": "todo", "documents": selected[0]["documents"] });
    let grants = ids(change("POST", "connections", &[], lending), "/connection/grantId");
    change("POST", "connections/{id}/unlock", &grants, keys.clone());
    change("POST", "connections/{id}/tokens", &grants, json!({}));
    change("POST", "connections/{id}/lock", &grants, json!({}));
    change("DELETE", "connections/{id}", &grants, Value::Null);
    keys["workspaceId"] = json!(person.workspace_id);
    let sessions = ids(change("POST", "automation/key-sessions", &[], keys), "/keySessionId");
    change("DELETE", "automation/key-sessions/{id}", &sessions, Value::Null);
    change("POST", "/oauth/register", &[], json!({ "redirect_uris": ["https://agent.test/callback"] }));
    change("POST", "workspaces/{w}/lock", &[], json!({}));
}
