//! Grants: born locked, unlocked for a time, locked, revoked, and ended by a move.

use crate::harness::*;

const CONNECTIONS: &str = "/api/v1/kanban/todo/connections";
const LIST: &str = "- [ ] Book the van\n";

/// Someone with these lists, and a client of theirs that holds a key session.
fn owner_of(stack: &Stack, paths: &[&str]) -> (Person, Api) {
    let person = stack.person();
    let keyed = person.keyed(&person.session());
    paths.iter().for_each(|path| drop(person.create(&keyed, path, LIST).ok()));
    (person, keyed)
}

fn list(agent: &Connection) -> Reply {
    agent.tool("todo_list_documents", json!({}))
}

fn listed(person: &Person) -> Value {
    person.json(&["connections"])["connections"][0].clone()
}

fn move_document(person: &Person, keyed: &Api, from: &str, to: &str) {
    let request = json!({"fromPath": from, "toPath": to, "expectedVersion": 1});
    keyed.with("idempotency-key", &unique("key")).post(&person.automation("documents/move"), request).ok();
}

#[test]
fn a_grant_is_born_locked_and_read_only_and_wrong_keys_leave_it_so() {
    let (person, keyed) = owner_of(Stack::shared(), &["list.md"]);
    let selection = keyed.post("/api/v1/kanban/todo/selection", json!({"paths": ["list.md"]})).ok();
    let grant =
        keyed.post(CONNECTIONS, json!({"documents": selection["documents"]})).expect(201)["connection"]
            .take();
    assert_eq!((&grant["state"], &grant["scopes"]), (&json!("locked"), &json!(["todo:read"])));
    let grant_id = grant["grantId"].as_str().unwrap();
    let token = keyed.post(&format!("{CONNECTIONS}/{grant_id}/tokens"), json!({})).expect(201);
    let agent = Api::new(&person.url).bearer(token["token"].as_str().unwrap());
    let call = |tool: &str, arguments| agent.post(&format!("/api/v1/kanban/todo/tools/{tool}"), arguments);
    call("todo_list_documents", json!({})).refused(423, "CONNECTION_LOCKED");

    let unlock = format!("{CONNECTIONS}/{grant_id}/unlock");
    let mut wrong_keys = person.keys_json();
    wrong_keys["hmacKeyB64"] = wrong_keys["pathKeyB64"].clone();
    keyed.post(&unlock, wrong_keys).refused(403, "WRONG_PASSPHRASE");
    let mistyped = fails(person.command(&["unlock", grant_id]).env("LEASEHOLD_PASSPHRASE", "not the one"));
    assert!(mistyped.contains("Wrong passphrase"), "{mistyped}");
    call("todo_list_documents", json!({})).refused(423, "CONNECTION_LOCKED");

    assert_eq!(keyed.post(&unlock, person.keys_json()).ok()["connection"]["state"], "unlocked");
    let document = &call("todo_list_documents", json!({})).ok()["documents"][0]["documentId"];
    call("todo_create_item", json!({"documentId": document, "idempotencyKey": "k", "title": "No"}))
        .refused(403, "FORBIDDEN_SCOPE");
}

#[test]
fn lock_and_revoke_bite_on_the_very_next_call_and_leave_a_trail() {
    let stack = Stack::shared();
    let path = format!("{}.md", unique("planted"));
    let (person, _) = owner_of(stack, &[&path]);
    let agent = person.connect(&["todo", &path, "--write"]);
    assert!(listed(&person)["lastUsedAt"].is_null());
    // Several calls, so that the gateway holds a ticket with uses to spare.
    let warm = || (0..4).for_each(|_| drop(list(&agent).ok()));
    warm();
    assert!(listed(&person)["lastUsedAt"].is_string());

    person.ok(&["lock", "todo-agent"]);
    list(&agent).refused(423, "CONNECTION_LOCKED");
    assert_eq!(agent.mcp_tool("todo_list_documents", json!({}))["isError"], true);
    person.ok(&["unlock", &agent.grant_id[..8], "--for", "5m"]);
    warm();
    person.ok(&["revoke", &agent.grant_id]);
    list(&agent).refused(401, "UNAUTHENTICATED");
    assert!(person.fails(&["unlock", &agent.grant_id]).contains("was revoked"));
    assert!(listed(&person).is_null());

    eventually("the refusal is noted", || person.ok(&["audit"]).contains("CONNECTION_LOCKED"));
    let events = person.json(&["audit"])["events"].as_array().unwrap().clone();
    let actions = events.iter().rev().map(|event| event["action"].as_str().unwrap());
    assert_eq!(
        actions.filter(|action| *action != "refused").collect::<Vec<_>>().join(" "),
        "workspace_created signed_in key_session_opened key_session_opened connection_created \
         connection_unlocked token_created connection_locked connection_unlocked connection_revoked"
    );
    let page = person.json(&["audit", "--limit", "2"]);
    let older = person.json(&["audit", "--limit", "1", "--cursor", &page["nextCursor"].to_string()]);
    assert_eq!(older["events"][0], events[2]);
    stack.assert_never_stored(path.trim_end_matches(".md"));
    stack.assert_never_stored(&agent.token);
}

#[test]
fn leases_and_grants_run_out_by_themselves() {
    let stack = Stack::shared();
    let (person, _) = owner_of(stack, &["list.md"]);
    let agent = person.connect(&["todo", "list.md", "--expires-in", "30d"]);
    person.ok(&["unlock", &agent.grant_id, "--for", "1s"]);
    eventually("the lease ends", || list(&agent).status == 423);
    assert_eq!(listed(&person)["state"], "locked");

    person.ok(&["unlock", &agent.grant_id]);
    list(&agent).ok();
    stack.sql(&format!("UPDATE oauth.grants SET expires_at = now() WHERE id = '{}'", agent.grant_id));
    list(&agent).refused(401, "UNAUTHENTICATED");
    assert_eq!(listed(&person)["state"], "expired");
    assert!(person.fails(&["unlock", &agent.grant_id]).contains("has expired"));
    person.ok(&["audit"]);
    let trail = person.ok(&["audit"]);
    assert_eq!((trail.matches("lease expired").count(), trail.matches("connection expired").count()), (1, 1));
}

#[test]
fn a_move_ends_the_grant_for_that_document_and_moving_back_does_not_revive_it() {
    let (person, keyed) = owner_of(Stack::shared(), &["moved.md", "stays.md"]);
    let stale = keyed.post("/api/v1/kanban/todo/selection", json!({"paths": ["moved.md"]})).ok();
    let agent = person.connect(&["todo", "moved.md", "./stays.md"]);
    move_document(&person, &keyed, "moved.md", "secret-name.md");

    let shown = person.ok(&["connections", "--paths"]);
    assert!(shown.contains("moved.md (invalid)") && !shown.contains("stays.md (invalid)"), "{shown}");
    assert!(!shown.contains("secret-name"), "{shown}");
    move_document(&person, &keyed, "secret-name.md", "moved.md");
    let connection = listed(&person);
    assert_eq!((&connection["state"], &connection["valid"]), (&json!("invalid"), &json!(false)));
    assert!(person.fails(&["unlock", &agent.grant_id]).contains("moved or deleted"));
    keyed.post(&format!("{CONNECTIONS}/{}/tokens", agent.grant_id), json!({})).refused(409, "CONFLICT");
    keyed.post(CONNECTIONS, json!({"documents": stale["documents"]})).refused(409, "CONFLICT");
}

#[test]
fn grants_are_out_of_reach_of_other_people_families_and_their_own_tokens() {
    let stack = Stack::shared();
    let (person, keyed) = owner_of(stack, &["list.md"]);
    let agent = person.connect(&["todo", "list.md"]);
    let selection = keyed.post("/api/v1/kanban/todo/selection", json!({"paths": ["list.md"]})).ok();

    let stranger = stack.person().session();
    stranger.delete(&format!("{CONNECTIONS}/{}", agent.grant_id)).refused(404, "NOT_FOUND");
    stranger.get(&format!("{CONNECTIONS}?workspaceId={}", person.workspace_id)).refused(404, "NOT_FOUND");
    stranger.post(CONNECTIONS, json!({"documents": selection["documents"]})).refused(409, "CONFLICT");
    keyed.delete(&format!("/api/v1/kanban/connections/{}", agent.grant_id)).refused(404, "NOT_FOUND");
    assert_eq!(keyed.get("/api/v1/kanban/connections").ok()["connections"], json!([]));
    for route in [CONNECTIONS, "/api/v1/auth/me", "/api/v1/auth/tokens", &person.automation("keyring")] {
        agent.api.get(route).refused(403, "FORBIDDEN_SCOPE");
    }
    list(&agent).ok();
}

#[test]
fn a_failed_connect_says_why_and_leaves_nothing_behind() {
    let (person, _) = owner_of(Stack::shared(), &["list.md"]);
    for (arguments, named) in [
        (&["todo"][..], "PATH"),
        (&["todo", "../list.md"], "nor a path inside the workspace"),
        (&["todo", "list.md", "missing.md"], "missing.md"),
        (&["kanban", "list.md"], "list.md"),
        (&["workspace", "list.md"], "takes no path"),
        (&["todo", "list.md", "--for", "100years"], "can be unlocked for"),
    ] {
        let refusal = person.fails(&[&["connect"], arguments].concat());
        assert!(refusal.contains(named), "{arguments:?}: {refusal}");
    }
    assert!(listed(&person).is_null());
}

#[test]
fn connect_takes_a_file_as_the_shell_names_it() {
    let person = Stack::shared().person();
    // A decomposed accent, as macOS keeps names on disk.
    let path = "plans/de\u{301}part.md";
    person.write(path, LIST);
    person.sync();
    let nearby = format!("./{}", path.trim_start_matches("plans/"));
    let mut connect =
        person.command(&["connect", "todo", &nearby, person.folder.join(path).to_str().unwrap()]);
    succeeds(connect.current_dir(person.folder.join("plans")));
    let documents = &person.json(&["connections", "--paths"])["connections"][0]["documents"];
    assert_eq!((&documents[0]["path"], &documents[1]), (&json!("plans/d\u{e9}part.md"), &Value::Null));
}

#[test]
fn locking_everything_ends_key_sessions_too() {
    let (person, keyed) = owner_of(Stack::shared(), &["list.md"]);
    let agents = [person.connect(&["todo", "list.md"]), person.connect(&["workspace"])];
    assert_eq!(person.json(&["lock", "--all"])["locked"], 2);
    list(&agents[0]).refused(423, "CONNECTION_LOCKED");
    agents[1].tool("list_documents", json!({})).refused(423, "CONNECTION_LOCKED");
    keyed.get(&person.automation("documents")).refused(401, "KEY_SESSION_EXPIRED");
}

#[test]
fn a_lost_keyvault_shows_as_locked_and_a_silent_one_cannot_hold_up_a_revocation() {
    let stack = Stack::private();
    let (person, _) = owner_of(&stack, &["list.md"]);
    let agent = person.connect(&["todo", "list.md"]);
    stack.crash("keyvault");
    assert_eq!(listed(&person)["state"], "locked");
    person.ok(&["unlock", &agent.grant_id]);
    list(&agent).ok();

    stack.pause("keyvault");
    person.ok(&["revoke", &agent.grant_id]);
    stack.resume("keyvault");
    list(&agent).refused(401, "UNAUTHENTICATED");
}

#[test]
fn housekeeping_purges_what_ended_long_ago_and_nothing_else() {
    let stack = Stack::private();
    let (person, _) = owner_of(&stack, &["list.md"]);
    let [old, _live] = [(); 2].map(|()| person.connect(&["todo", "list.md"]));
    person.ok(&["revoke", &old.grant_id]);
    person.ok(&["invite", "late@example.org"]);
    stack.sql(
        "UPDATE oauth.grants SET revoked_at = revoked_at - interval '31 days';
         UPDATE oauth.invites SET expires_at = now();
         UPDATE oauth.audit_events SET at = now() - interval '2 years' WHERE action = 'signed_in'",
    );
    stack.crash("oauth");
    let count = |rows: &str| stack.sql_one(&format!("SELECT count(*) FROM oauth.{rows}"));
    eventually("the sweep has run", || count("invites") == "0");
    assert_eq!(["grants", "grant_documents", "credentials"].map(count), ["1", "1", "2"]);
    assert_eq!(count("audit_events WHERE action IN ('signed_in', 'member_invited')"), "1");
}

#[test]
fn connect_refuses_a_viewers_write_and_too_long_a_lease() {
    let viewer = Stack::shared().member(&Stack::shared().person(), "viewer");
    assert!(viewer.fails(&["connect", "workspace", "--write"]).contains("Leave out --write"));
    assert!(viewer.fails(&["connect", "workspace", "--for", "100d"]).contains("1s to 30d"));
}

#[test]
fn a_lease_that_its_grant_never_recorded_stands_only_until_it_is_settled() {
    let stack = Stack::shared();
    let grant = stack.person().connect(&["workspace"]).grant_id;
    let stands = |settled: bool| {
        stack.sql_one(&format!(
            "SELECT oauth.lease_stands(workspace_id, user_id, generation, id, revision, {settled})::text
             FROM oauth.grants WHERE id = '{grant}'"
        ))
    };
    assert_eq!(stands(true), "true");
    stack.sql(&format!(
        "UPDATE oauth.grants SET lease_id = NULL, lease_expires_at = NULL WHERE id = '{grant}'"
    ));
    assert_eq!([stands(false), stands(true)], ["true", "false"]);
}
