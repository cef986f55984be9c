use super::*;

#[test]
fn the_gates_answer_in_order() {
    let (script, other) = (Script::new(), Stack::shared().person());
    let (own, foreign) = (script.url("documents", &[]), other.automation("documents"));
    let (writer, reader) =
        (script.person.token(&["documents:write"]), script.person.token(&["documents:read"]));
    let set_plan = |plan: &str| {
        let workspaces = format!("('{}', '{}')", script.person.workspace_id, other.workspace_id);
        Stack::shared().sql(&format!("UPDATE oauth.workspaces SET plan = '{plan}' WHERE id IN {workspaces}"));
    };

    set_plan("free");
    Stack::shared().api().get(&own).refused(401, "UNAUTHENTICATED");
    writer.get(&foreign).refused(403, "FORBIDDEN_SCOPE");
    let refusal = reader.get(&foreign).refused(404, "NOT_FOUND");
    let nowhere = foreign.replace(&other.workspace_id, &uuid::Uuid::new_v4().to_string());
    assert_eq!(reader.get(&nowhere).refused(404, "NOT_FOUND")["message"], refusal["message"]);
    reader.get(&own).refused(402, "SUBSCRIPTION_REQUIRED");

    set_plan("self_hosted");
    assert_eq!(reader.get(&own).refused(401, "KEY_SESSION_EXPIRED")["retryable"], true);
    script.person.keyed(&reader).get(&own).ok();
}

#[test]
fn warm_plaintext_is_not_served_without_a_live_key_session_of_ones_own() {
    let (script, other) = (Script::new(), Script::new());
    script.put("a.md", None, "private").ok();
    assert_eq!(script.text("a.md"), "private");
    let url = script.url("documents/content", &[("path", "a.md")]);
    let session_of = |script: &Script| script.api.headers["x-key-session"].to_str().unwrap().to_owned();

    script.api.with("x-key-session", &session_of(&other)).get(&url).refused(401, "KEY_SESSION_EXPIRED");
    let _keeps_the_workspace_warm = script.person.keyed(&script.api);
    script.api.delete(&format!("/api/v1/automation/key-sessions/{}", session_of(&script))).ok();
    script.api.get(&url).refused(401, "KEY_SESSION_EXPIRED");
    script.put("a.md", Some(9), "a conflict would tell the version").refused(401, "KEY_SESSION_EXPIRED");
}

#[test]
fn nothing_written_is_stored_or_logged_in_the_clear() {
    let script = Script::new();
    let [path, moved, text, key] = ["path", "moved", "text", "key"].map(unique);
    script
        .api
        .with("idempotency-key", &key)
        .put(&script.document_url(&path, None), json!({ "content": text }))
        .ok();
    script.put(&path, None, &text).refused(409, "VERSION_CONFLICT");
    script.rename(&path, &moved, 1).ok();
    script.get("search", &[("pattern", &text)]).ok();
    for secret in [&path, &moved, &text, &key] {
        Stack::shared().assert_never_stored(secret);
    }
}
