//! Personal access tokens.

use crate::harness::*;

const TOKENS: &str = "/api/v1/auth/tokens";
const INTROSPECT: &str = "/api/v1/auth/introspect";

fn mint(person: &Person, request: Value) -> Api {
    Api::new(&person.url)
        .bearer(person.session().post(TOKENS, request).expect(201)["token"].as_str().unwrap())
}

#[test]
fn a_token_describes_itself_is_listed_without_its_secret_and_dies_at_once() {
    let stack = Stack::shared();
    let person = stack.person();
    let made = person.json(&["token", "create", "--scope", "documents:read", "--name", "nightly"]);
    let (id, token) = (made["id"].as_str().unwrap(), stack.api().bearer(made["token"].as_str().unwrap()));
    assert!(person.json(&["token", "list"])["tokens"][0]["lastUsedAt"].is_null());

    assert_eq!(
        token.get(INTROSPECT).ok(),
        json!({"userId": person.user_id, "scopes": ["documents:read"], "workspaceId": null, "tokenKind": "pat"})
    );
    assert_eq!(
        person.session().get(INTROSPECT).ok(),
        json!({"userId": person.user_id, "scopes": ["full"], "workspaceId": null, "tokenKind": "jwt"})
    );
    let listed = person.json(&["token", "list"]);
    assert!(listed["tokens"][0]["lastUsedAt"].is_string() && !listed.to_string().contains(token.token()));
    stack.assert_never_stored(token.token());

    assert!(stack.person().fails(&["token", "revoke", id]).contains("No such token"));
    token.get(INTROSPECT).ok();
    person.ok(&["token", "revoke", id]);
    token.get(INTROSPECT).refused(401, "UNAUTHENTICATED");
    assert_eq!(person.json(&["token", "list"])["tokens"], json!([]));
}

#[test]
fn even_a_full_token_manages_nothing() {
    let person = Stack::shared().person();
    let full = mint(&person, json!({}));
    assert_eq!(full.get(INTROSPECT).ok()["scopes"], json!(["full"]));
    full.post(TOKENS, json!({"scopes": ["documents:read"]})).refused(403, "FORBIDDEN_SCOPE");
    full.get(TOKENS).refused(403, "FORBIDDEN_SCOPE");
    full.post("/api/v1/workspace/connections", json!({})).refused(403, "FORBIDDEN_SCOPE");
    full.get(&format!("/api/v1/workspaces/{}/members", person.workspace_id)).refused(403, "FORBIDDEN_SCOPE");
}

#[test]
fn bad_requests_are_refused_by_name() {
    let person = Stack::shared().person();
    for (request, named) in [
        (json!({"scopes": []}), "at least one scope"),
        (json!({"scopes": ["full", "todo:read"]}), "belong to a connection"),
        (json!({"scopes": ["documents:delete"]}), "documents:delete"),
        (json!({"scope": ["documents:read"]}), "scope"),
        (json!({"expiresAt": "2020-01-01T00:00:00Z"}), "in the future"),
        (json!({"expiresAt": "tomorrow"}), "expiresAt"),
        (json!({"name": "two\nlines"}), "one line"),
        (json!({"dailyWrites": -1}), "dailyWrites"),
    ] {
        let refusal = person.session().post(TOKENS, request).refused(400, "VALIDATION_FAILED");
        assert!(refusal["message"].as_str().unwrap().contains(named), "{refusal}");
    }
}

#[test]
fn a_token_stops_at_its_expiry_although_its_ticket_is_cached() {
    let stack = Stack::shared();
    let person = stack.person();
    let token = mint(&person, json!({"expiresAt": "2999-01-01T00:00:00+09:00"}));
    (0..4).for_each(|_| drop(token.get(INTROSPECT).ok()));
    stack.sql(&format!(
        "UPDATE oauth.credentials SET expires_at = now() WHERE kind = 'pat' AND user_id = '{}'",
        person.user_id
    ));
    token.get(INTROSPECT).refused(401, "UNAUTHENTICATED");
    assert!(person.ok(&["audit"]).contains("token expired"));
}

#[test]
fn a_bound_token_cannot_tell_its_makers_other_workspace_from_none() {
    let stack = Stack::shared();
    let (host, mut guest) = (stack.person(), stack.person());
    let own_workspace = guest.workspace_id.clone();
    guest.session().post(TOKENS, json!({"workspaceId": host.workspace_id})).refused(404, "NOT_FOUND");
    guest.join(host.json(&["invite", &guest.email])["inviteCode"].as_str().unwrap());

    let bound = mint(&guest, json!({"workspaceId": own_workspace}));
    let meta = |workspace: &str| format!("/api/v1/automation/workspaces/{workspace}/meta");
    bound.get(&meta(&own_workspace)).ok();
    let other = bound.get(&meta(&host.workspace_id)).refused(404, "NOT_FOUND");
    let none = bound.get(&meta(&uuid::Uuid::new_v4().to_string())).refused(404, "NOT_FOUND");
    assert_eq!(other["message"], none["message"]);
    assert_eq!(bound.get("/api/v1/auth/me").ok()["workspaces"].as_array().unwrap().len(), 1);
    mint(&guest, json!({})).get(&meta(&host.workspace_id)).ok();
}
