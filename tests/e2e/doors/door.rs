//! One operation of the OpenAPI document, with arguments sound enough that only authority can refuse them.

use std::fmt;

use serde_json::Map;

use crate::harness::*;

const SAMPLES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/e2e/doors/samples.json");

pub struct Door {
    method: Method,
    pattern: String,
    path: String,
    query: Vec<(String, String)>,
    body: Map<String, Value>,
}

impl Door {
    /// The operations that take no credential, and the doors that do.
    pub fn all(openapi: &Value, names: &Value) -> (Vec<String>, Vec<Door>) {
        let samples: Value = serde_json::from_slice(&std::fs::read(SAMPLES).unwrap()).unwrap();
        let (mut public, mut doors) = (Vec::new(), Vec::new());
        for (pattern, operations) in openapi["paths"].as_object().unwrap() {
            for (method, operation) in operations.as_object().unwrap() {
                let method: Method = method.to_uppercase().parse().unwrap();
                match operation.get("security") {
                    Some(_) => public.push(format!("{method} {pattern}")),
                    None => doors.push(Door::new(method, pattern, operation, &samples, names)),
                }
            }
        }
        public.sort();
        // Whatever removes a target, a key session or a sign-in comes after all that needs it.
        let last = |door: &Door| ["{workspaceId}/lock", "/logout"].map(|end| door.pattern.ends_with(end));
        doors.sort_by_key(|door| {
            (
                last(door)[1],
                last(door)[0],
                door.method == Method::DELETE,
                door.pattern.clone(),
                door.to_string(),
            )
        });
        (public, doors)
    }

    /// Each required argument gets the sample of its name. Each matching entry of `where` then replaces some,
    /// and adds those whose name ends in `!`.
    fn new(method: Method, pattern: &str, operation: &Value, samples: &Value, names: &Value) -> Door {
        let parameters = operation["parameters"].as_array().unwrap();
        let in_body =
            operation["requestBody"]["content"]["application/json"]["schema"]["required"].as_array();
        let in_url = parameters.iter().filter(|it| it["in"] != "header");
        let in_url = in_url.filter(|it| it["required"] == true || it["name"] == "workspaceId");
        let required = in_url.map(|it| &it["name"]).chain(in_body.into_iter().flatten());
        let mut arguments: Map<_, _> = required
            .map(|name| name.as_str().unwrap())
            .map(|name| (name.to_owned(), samples["named"][name].clone()))
            .collect();
        for (part, more) in samples["where"].as_object().unwrap() {
            if format!("{method} {pattern};").contains(part) {
                let more = more.as_object().unwrap().iter();
                let fits = |name: &str| name.ends_with('!') || arguments.contains_key(name);
                let more: Vec<_> = more.filter(|(name, _)| fits(name)).collect();
                arguments.extend(
                    more.into_iter().map(|(name, it)| (name.trim_end_matches('!').to_owned(), it.clone())),
                );
            }
        }

        let (pattern, path) = (pattern.to_owned(), pattern.to_owned());
        let mut door = Door { method, pattern, path, query: Vec::new(), body: Map::new() };
        for (name, mut value) in arguments {
            assert!(!value.is_null(), "{door} needs a sample {name} in {SAMPLES}");
            resolve(&mut value, names);
            let text = value.as_str().map_or_else(|| value.to_string(), String::from);
            match parameters.iter().find(|it| it["name"] == name).map(|it| it["in"] == "path") {
                Some(true) => door.path = door.path.replace(&format!("{{{name}}}"), &text),
                Some(false) => door.query.push((name, text)),
                None => drop(door.body.insert(name, value)),
            }
        }
        door
    }

    pub fn concerns_only_the_caller(&self) -> bool {
        self.pattern.starts_with("/api/v1/auth/")
            || ["/tools", "/mcp", "/key-sessions/{keySessionId}"]
                .iter()
                .any(|end| self.pattern.ends_with(end))
    }

    pub fn knock(&self, api: &Api) -> String {
        if self.pattern.ends_with("/mcp") {
            return outcome(self.mcp(api, &self.path, json!({"method": "tools/list"})));
        }
        let mut body = self.body.clone();
        body.entry("idempotencyKey").and_modify(|key| *key = json!(unique("key")));
        let request = api.request(self.method.clone(), &self.path).query(&self.query).json(&body);
        let over_rest = outcome(request.header("idempotency-key", unique("key")));
        if let Some((family, tool)) = self.path.split_once("/tools/").filter(|_| over_rest != "ok") {
            let call = json!({"method": "tools/call", "params": {"name": tool, "arguments": body}});
            assert_eq!(outcome(self.mcp(api, &format!("{family}/mcp"), call)), over_rest, "{self} over MCP");
        }
        over_rest
    }

    fn mcp(&self, api: &Api, path: &str, mut message: Value) -> reqwest::RequestBuilder {
        (message["jsonrpc"], message["id"]) = (json!("2.0"), json!(1));
        let request = api.request(Method::POST, path).query(&self.query);
        request.header("accept", "application/json, text/event-stream").json(&message)
    }
}

impl fmt::Display for Door {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} {}", self.method, self.pattern)
    }
}

/// Replaces each `"$a/b"` with what that JSON pointer finds in `names`.
fn resolve(value: &mut Value, names: &Value) {
    match value {
        Value::String(text) if text.starts_with('$') => {
            *value = names
                .pointer(&text.replacen('$', "/", 1))
                .unwrap_or_else(|| panic!("no {text} in {names}"))
                .clone();
        }
        Value::Array(items) => items.iter_mut().for_each(|item| resolve(item, names)),
        Value::Object(members) => members.values_mut().for_each(|member| resolve(member, names)),
        _ => {}
    }
}

fn outcome(request: reqwest::RequestBuilder) -> String {
    let response = block_on(async { request.send().await }).unwrap();
    // A stream has no end to wait for.
    if response.headers()["content-type"] != "application/json" && response.status().is_success() {
        return "ok".to_owned();
    }
    let success = response.status().is_success();
    let mut reply: Value = block_on(response.json()).unwrap();
    if reply["result"]["isError"] == true {
        reply = serde_json::from_str(reply["result"]["content"][0]["text"].as_str().unwrap()).unwrap();
    } else if success {
        assert!(reply["error"].is_null(), "{reply}");
        return "ok".to_owned();
    }
    let error =
        leasehold_errors::Error::from(serde_json::from_value::<leasehold_errors::Envelope>(reply).unwrap());
    match error.code.http_status() {
        409 => "ok".to_owned(),
        401 if error.code == leasehold_errors::Code::KeySessionExpired => "key".to_owned(),
        404 if error.message.starts_with("No such workspace") => "ws".to_owned(),
        status => status.to_string(),
    }
}
