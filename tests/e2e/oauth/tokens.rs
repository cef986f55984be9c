//! Codes, refresh, revocation, and where a token is good.

use super::*;

#[test]
fn a_replayed_code_ends_what_it_gave() {
    let client = Client::new();
    let (grant, code) = client.page(&[]).allow(false);
    assert_oauth_error(Client::new().redeem(&code, &[]), "invalid_grant");
    let tokens = client.redeem(&code, &[]).ok();

    // Someone who has only seen the code cannot end the connection with it.
    assert_oauth_error(client.redeem(&code, &[("code_verifier", CHALLENGE)]), "invalid_grant");
    assert!(client.is_live(&tokens));
    assert_oauth_error(client.redeem(&code, &[]), "invalid_grant");
    assert!(!client.is_live(&tokens) && !is_listed(&grant));
}

#[test]
fn parallel_refreshes_share_a_successor_and_a_late_one_is_theft() {
    let client = Client::new();
    let (grant, first) = client.connect(false);
    let successors = std::thread::scope(|scope| {
        [(); 8]
            .map(|()| scope.spawn(|| client.refresh(&first, &[]).ok()))
            .map(|thread| thread.join().unwrap())
    });
    let second = &successors[0];
    assert_ne!(second["refresh_token"], first["refresh_token"]);
    assert!(
        successors
            .iter()
            .all(|other| ["access_token", "refresh_token"].iter().all(|it| other[it] == second[it]))
    );
    assert_oauth_error(Client::new().refresh(second, &[]), "invalid_grant");
    assert!(client.is_live(second));

    Stack::shared().sql(&format!(
        "UPDATE oauth.refresh_tokens SET rotated_at = rotated_at - interval '61 seconds'
         WHERE authorization_id = (SELECT id FROM oauth.authorizations WHERE grant_id = '{grant}')"
    ));
    assert_oauth_error(client.refresh(&first, &[]), "invalid_grant");
    assert!(!client.is_live(second) && !is_listed(&grant));
    assert_oauth_error(client.refresh(second, &[]), "invalid_grant");
}

#[test]
fn refresh_never_unlocks_extends_or_widens() {
    let client = Client::new();
    let (grant, tokens) = client.connect(false);
    assert_oauth_error(client.refresh(&tokens, &[("scope", "kanban:read")]), "invalid_scope");
    let tokens = client.refresh(&tokens, &[("scope", "todo:read todo:write offline_access")]).ok();
    assert_eq!(tokens["scope"], "todo:read");
    client.agent(&tokens, TODO).tool("todo_list_documents", json!({})).refused(423, "CONNECTION_LOCKED");

    unlock(&grant);
    let stored = || {
        Stack::shared()
            .sql(&format!("SELECT to_jsonb(g) - 'last_used_at' FROM oauth.grants g WHERE id = '{grant}'"))
    };
    let before = stored();
    client.agent(&client.refresh(&tokens, &[]).ok(), TODO).tool("todo_list_documents", json!({})).ok();
    assert_eq!(stored(), before);
}

#[test]
fn a_narrowed_token_is_told_which_scope_to_ask_for() {
    let client = Client::new();
    let (grant, tokens) = client.connect(true);
    unlock(&grant);
    let agent = client.agent(&client.refresh(&tokens, &[("scope", "todo:read")]).ok(), TODO);
    let item = json!({"documentId": agent.document_id(), "idempotencyKey": "one", "title": "Pack"});
    let reply = agent.mcp("tools/call", json!({"name": "todo_create_item", "arguments": item}));
    reply.refused(403, "FORBIDDEN_SCOPE");
    let challenge = reply.header("www-authenticate").unwrap();
    assert!(
        challenge.contains(r#"error="insufficient_scope""#) && challenge.contains("todo:read todo:write")
    );
}

#[test]
fn revoking_either_token_ends_the_connection_at_once() {
    let client = Client::new();
    for kind in ["access_token", "refresh_token"] {
        let (grant, tokens) = client.connect(false);
        unlock(&grant);
        let (agent, token) = (client.agent(&tokens, TODO), text(&tokens[kind]));
        Client::new().post("/oauth/revoke", &[("token", &token)]).ok();
        agent.tool("todo_list_documents", json!({})).ok();

        client.post("/oauth/revoke", &[("token", &token)]).ok();
        agent.mcp("tools/call", json!({"name": "todo_list_documents"})).refused(401, "UNAUTHENTICATED");
        assert_oauth_error(client.refresh(&tokens, &[]), "invalid_grant");
        assert!(!is_listed(&grant));
    }
    client.post("/oauth/revoke", &[("token", "unknown")]).ok();
}

#[test]
fn an_owners_revocation_stops_refresh() {
    let client = Client::new();
    let (grant, tokens) = client.connect(false);
    OWNER.0.session().patch(&format!("/oauth/todo/connections/{grant}"), json!({})).ok();
    assert_oauth_error(client.refresh(&tokens, &[]), "invalid_grant");
}

#[test]
fn a_forged_cross_family_binding_gives_no_token() {
    let client = Client::new();
    for forgery in ["family = 'workspace'", "scopes = '{documents:read}'"] {
        let forge = |grant| {
            Stack::shared()
                .sql(&format!("UPDATE oauth.authorizations SET {forgery} WHERE grant_id = '{grant}'"))
        };
        let (grant, code) = client.page(&[]).allow(false);
        forge(grant);
        assert_oauth_error(client.redeem(&code, &[]), "invalid_grant");
        let (grant, tokens) = client.connect(false);
        forge(grant);
        assert_oauth_error(client.refresh(&tokens, &[]), "invalid_grant");
    }
}

#[test]
fn a_token_is_no_credential_at_another_familys_door() {
    let client = Client::new();
    let page = client.page(&[("resource", &format!("{}{WORKSPACE}", client.api.url))]);
    let workspace = client.redeem(&granted(&page.approve(json!({})).ok()).1, &[]).ok();
    let (_, todo) = client.connect(true);
    for (tokens, own) in [(&todo, TODO), (&workspace, WORKSPACE)] {
        for door in [TODO, KANBAN, WORKSPACE] {
            let reply = client.agent(tokens, door).mcp("tools/list", json!({}));
            assert_eq!(reply.status, if door == own { 200 } else { 401 }, "{own} at {door}");
        }
    }
    client.api.bearer(&text(&todo["refresh_token"])).post(TODO, json!({})).refused(401, "UNAUTHENTICATED");
    client
        .api
        .post(&format!("{TODO}?access_token={}", text(&todo["access_token"])), json!({}))
        .refused(401, "UNAUTHENTICATED");
}

#[test]
fn an_operators_allowance_outlives_a_refresh() {
    let client = Client::new();
    let (grant, tokens) = client.connect(true);
    unlock(&grant);
    Stack::shared().admin(&["allowance", &grant, "0"]);
    let agent = client.agent(&client.refresh(&tokens, &[]).ok(), TODO);
    let item = json!({"documentId": agent.document_id(), "idempotencyKey": "one", "title": "Pack"});
    agent.tool("todo_create_item", item).refused(429, "ALLOWANCE_SPENT");
}
