//! The OpenAPI document, generated from the route table.

use http::Method;
use leasehold_errors::Envelope;
use serde_json::{Value, json};

use crate::arguments::WORKSPACE_ID;
use crate::reply::JSON;
use crate::route::Route;
use crate::schema::{Describe, Object, properties, take_property};

pub(crate) fn document(routes: &[Route], public_url: &str) -> Value {
    let mut paths = json!({});
    for route in routes {
        paths[&route.path][route.method.as_str().to_lowercase()] = operation(route);
    }
    json!({
        "openapi": "3.1.0",
        "info": {"title": "Leasehold", "version": env!("CARGO_PKG_VERSION")},
        "servers": [{"url": public_url}],
        "security": [{"bearer": []}],
        "paths": paths,
        "components": {
            "securitySchemes": {"bearer": {"type": "http", "scheme": "bearer"}},
            "responses": {"Error": {
                "description": "A refusal or a fault. Branch on `code`.",
                "content": {JSON: {"schema": Describe::of::<Envelope>().output()}},
            }},
        },
    })
}

fn operation(route: &Route) -> Value {
    let documented = &route.documented;
    let mut arguments = documented.request.map(Describe::input);
    let words =
        route.path.trim_start_matches("/api/v1").split(|letter: char| !letter.is_ascii_alphanumeric());
    let id = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join("_");
    let mut operation = json!({
        "operationId": format!("{}_{id}", route.method.as_str().to_lowercase()),
        "summary": route.summary,
        "parameters": parameters(route, arguments.as_mut()),
        "responses": responses(route),
    });
    if route.public {
        operation["security"] = json!([]);
    }
    if let Some(media_type) = documented.consumes {
        operation["requestBody"] = json!({"required": true, "content": {media_type: {}}});
    } else if let Some(mut schema) = arguments
        && !properties(&mut schema).is_empty()
    {
        if route.parameters.drops_unknown {
            schema.remove("additionalProperties");
        }
        let required = schema.get("required").is_some_and(|names| names != &json!([]));
        operation["requestBody"] = json!({"required": required, "content": {JSON: {"schema": schema}}});
    }
    operation
}

/// Moves the arguments that travel in the URL out of `arguments`, and adds the headers.
fn parameters(route: &Route, arguments: Option<&mut Object>) -> Vec<Value> {
    let mut none = Object::from_iter([("properties".into(), json!({}))]);
    let arguments = arguments.unwrap_or(&mut none);
    for name in route.parameters.fixed.keys() {
        take_property(arguments, name);
    }
    let text = |description: &str| json!({"type": "string", "description": description});
    let mut parameters = Vec::new();
    let mut add = |place: &str, name: &str, (schema, required): (Value, bool)| {
        parameters.push(json!({"in": place, "name": name, "required": required, "schema": schema}));
    };

    for name in route.path.split('/').filter_map(|segment| segment.strip_prefix('{')?.strip_suffix('}')) {
        let schema = take_property(arguments, name).map_or(json!({"type": "string"}), |(schema, _)| schema);
        add("path", name, (schema, true));
    }
    if !route.public && !route.path.contains(WORKSPACE_ID) && !route.parameters.has(WORKSPACE_ID) {
        add(
            "query",
            WORKSPACE_ID,
            (text("Left out, the token's workspace or the account's default."), false),
        );
    }
    let has_json_body =
        !matches!(route.method, Method::GET | Method::DELETE) && route.documented.consumes.is_none();
    let names: Vec<String> = properties(arguments).keys().cloned().collect();
    for name in
        names.iter().filter(|name| !has_json_body || route.documented.in_query.contains(&name.as_str()))
    {
        add("query", name, take_property(arguments, name).expect("it was just listed"));
    }
    if route.documented.keyed {
        add("header", "X-Key-Session", (text("A key session's id. A connection's token needs none."), false));
    }
    if route.documented.idempotent {
        add(
            "header",
            "Idempotency-Key",
            (text("Any unique text. Send it again only to retry."), !route.records_door),
        );
        add("header", "x-leasehold-run", (text("The run that the write belongs to."), false));
    }
    parameters
}

fn responses(route: &Route) -> Value {
    let documented = &route.documented;
    let content = match (documented.produces, documented.response) {
        (Some(media_type), _) => json!({media_type: {}}),
        (None, Some(response)) => json!({JSON: {"schema": response.output()}}),
        (None, None) => json!({JSON: {}}),
    };
    let mut responses = json!({"default": {"$ref": "#/components/responses/Error"}});
    if let Some(media_type) = documented.fails_in {
        responses["default"] =
            json!({"description": "A refusal or a fault.", "content": {media_type: {}, JSON: {}}});
    }
    for status in documented.statuses.iter().copied().chain([route.success()]) {
        responses[status.to_string()] = json!({"description": "Success", "content": content});
    }
    responses
}
