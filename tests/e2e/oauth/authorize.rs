//! Discovery, the authorization request and consent.

use super::*;

#[test]
fn a_bare_url_leads_to_the_issuer() {
    let api = Stack::shared().api();
    for (path, scope) in [(TODO, "todo:write"), (KANBAN, "kanban:write"), (WORKSPACE, "records:write")] {
        for origin in [api.url.clone(), api.url.replace("127.0.0.1", "localhost")] {
            let visitor = api.with("host", origin.trim_start_matches("http://"));
            let (reply, metadata_path) =
                (visitor.post(path, json!({})), format!("/.well-known/oauth-protected-resource{path}"));
            reply.refused(401, "UNAUTHENTICATED");
            let challenge = reply.header("www-authenticate").unwrap();
            assert!(
                challenge.starts_with(&format!("Bearer resource_metadata=\"{origin}{metadata_path}\"")),
                "{challenge}"
            );
            assert!(challenge.contains(scope));
            let resource = visitor.get(&metadata_path).ok();
            assert_eq!(resource["resource"], format!("{origin}{path}"));
            assert_eq!(resource["authorization_servers"], json!([api.url]));
        }
    }
    let issuer = api.get("/.well-known/oauth-authorization-server").ok();
    assert_eq!(issuer["issuer"], api.url);
    assert_eq!(issuer["code_challenge_methods_supported"], json!(["S256"]));
    assert!(issuer.get("scopes_supported").is_none());
}

#[test]
fn browser_clients_reach_every_endpoint_but_authorize_and_consent() {
    let page = Stack::shared().api().with("origin", "https://inspector.test");
    for path in
        ["/.well-known/oauth-authorization-server", "/oauth/register", "/oauth/token", "/oauth/revoke"]
    {
        let preflight =
            page.send(page.request(Method::OPTIONS, path).header("access-control-request-method", "POST"));
        assert_eq!(
            (preflight.status, preflight.header("access-control-allow-origin")),
            (204, Some("https://inspector.test"))
        );
        assert_eq!(preflight.header("access-control-allow-credentials"), None);
    }
    for path in ["/oauth/authorize", "/oauth/consent"] {
        page.get(path).refused(403, "FORBIDDEN");
    }
}

#[test]
fn a_grant_starts_locked_and_works_once_its_owner_unlocks_it() {
    let client = Client::new();
    let page = client.page(&[]);
    let asked = page.describe().ok();
    assert_eq!(
        [&asked["clientName"], &asked["redirectHost"], &asked["family"]],
        ["Agent", "agent.test", "todo"]
    );
    assert_eq!((&asked["clientHost"], &asked["redirectIsLocal"]), (&Value::Null, &json!(false)));

    let approval = page.approve(json!({"documents": OWNER.1, "write": true})).ok();
    let answer = query(&text(&approval["redirectTo"]));
    assert_eq!((answer["state"].as_str(), &answer["iss"]), ("a b&c", &client.api.url));
    assert_eq!(approval["connection"]["clientId"], client.id);
    let (grant, code) = granted(&approval);
    let reply = client.redeem(&code, &[]);
    assert_eq!(reply.header("cache-control"), Some("no-store"));
    let tokens = reply.ok();
    assert_eq!(tokens["scope"], "todo:read todo:write");

    let agent = client.agent(&tokens, TODO);
    let locked = agent.mcp_tool("todo_list_documents", json!({}));
    assert!(
        locked["isError"] == true && locked["content"][0]["text"].to_string().contains("CONNECTION_LOCKED")
    );
    unlock(&grant);
    let item = json!({"documentId": agent.document_id(), "idempotencyKey": "one", "title": "Pack"});
    assert_eq!(agent.mcp_tool("todo_create_item", item)["structuredContent"]["changed"], true);
    for secret in [page.handle, code, agent.token, text(&tokens["refresh_token"])] {
        Stack::shared().assert_never_stored(&secret);
    }
}

#[test]
fn pkce_cannot_be_downgraded() {
    let client = Client::new();
    for change in [
        ("code_challenge", ""),
        ("code_challenge", "short"),
        ("code_challenge_method", "plain"),
        ("code_challenge_method", ""),
    ] {
        assert_eq!(client.refusal(&[change]).0, "invalid_request", "{change:?}");
    }
    assert_eq!(client.refusal(&[("response_type", "token")]).0, "unsupported_response_type");

    let (grant, code) = client.page(&[]).allow(false);
    assert_oauth_error(client.redeem(&code, &[("code_verifier", "")]), "invalid_request");
    assert_oauth_error(client.redeem(&code, &[("code_verifier", CHALLENGE)]), "invalid_grant");
    assert_oauth_error(client.redeem(&code, &[]), "invalid_grant");
    assert!(!is_listed(&grant));
}

#[test]
fn a_near_miss_redirect_is_never_followed() {
    let client = Client::register(json!({"redirect_uris": [REDIRECT, "http://localhost/callback"]}));
    for uri in [
        "https://agent.test/callback/",
        "https://agent.test/callback?next=1",
        "https://agent.test/Callback",
        "https://agent.test:8443/callback",
        "https://agent.test.evil.test/callback",
        "https://agent.test/x/../callback",
        "http://agent.test/callback",
        "http://localhost:1@evil.test/callback",
        "http://localhost.evil.test/callback",
        "http://localhost:4000/other",
        "http://127.0.0.1:4000/callback",
        "",
    ] {
        let reply = client.authorize(&[("redirect_uri", uri)]);
        assert_eq!((reply.status, reply.header("location")), (400, None), "{uri}");
    }
    assert_eq!(client.authorize(&[("client_id", "unknown")]).status, 400);
    let (_, code) = client.page(&[]).allow(false);
    assert_oauth_error(
        client.redeem(&code, &[("redirect_uri", "http://localhost/callback")]),
        "invalid_grant",
    );
}

#[test]
fn the_audience_alone_picks_the_family() {
    let client = Client::new();
    let [todo, kanban] = [TODO, KANBAN].map(|path| format!("{}{path}", client.api.url));
    for changes in [
        &[("scope", "todo:read kanban:read")][..],
        &[("scope", "documents:read")],
        &[("scope", "todo:read"), ("resource", "")],
    ] {
        let (error, description) = client.refusal(changes);
        assert!(error == "invalid_scope" && description.contains(&todo), "{description}");
    }
    for changes in [
        &[("resource", todo.as_str()), ("resource", &kanban)][..],
        &[("resource", "https://other.test/api/v1/kanban/mcp")],
    ] {
        assert_eq!(client.refusal(changes).0, "invalid_target");
    }

    let family = |changes: Pairs| text(&client.page(changes).describe().ok()["family"]);
    assert_eq!(family(&[("resource", "")]), "kanban");
    assert_eq!(family(&[("resource", &format!("{todo}/")), ("resource", &todo)]), "todo");
    assert_eq!(family(&[("resource", &todo.replace("127.0.0.1", "localhost"))]), "todo");
    client
        .page(&[])
        .approve(json!({"documents": OWNER.1, "family": "workspace"}))
        .refused(400, "VALIDATION_FAILED");

    let (_, code) = client.page(&[]).allow(false);
    assert_oauth_error(client.redeem(&code, &[("resource", &kanban)]), "invalid_target");
    let tokens = client.redeem(&code, &[("resource", &todo)]).ok();
    assert_oauth_error(client.refresh(&tokens, &[("resource", &kanban)]), "invalid_target");
}

#[test]
fn identity_scopes_are_dropped_and_no_more_is_offered_than_was_asked() {
    let client = Client::new();
    let scopes = |scope| client.page(&[("scope", scope)]).describe().ok()["scopes"].take();
    assert_eq!(scopes("openid email profile"), json!(["todo:read", "todo:write"]));
    assert_eq!(scopes("offline_access todo:read"), json!(["todo:read"]));

    let page = client.page(&[("scope", "todo:read")]);
    page.approve(json!({"documents": OWNER.1, "write": true})).refused(400, "VALIDATION_FAILED");
    assert!(client.redeem(&page.allow(false).1, &[]).ok()["refresh_token"].is_string());

    let page =
        client.page(&[("resource", &format!("{}{WORKSPACE}", client.api.url)), ("scope", "records:read")]);
    let approval = page.approve(json!({})).ok();
    assert_eq!(approval["connection"]["scopes"], json!(["records:read"]));
    assert_eq!(client.redeem(&granted(&approval).1, &[]).ok()["scope"], "records:read");
}

#[test]
fn a_handle_serves_one_browser_once() {
    let client = Client::new();
    let page = client.page(&[]);
    for cookie in [client.page(&[]).cookie, "other=1".to_owned()] {
        let elsewhere = Page { handle: page.handle.clone(), cookie };
        for reply in
            [elsewhere.describe(), elsewhere.approve(json!({"documents": OWNER.1})), elsewhere.deny()]
        {
            reply.refused(404, "NOT_FOUND");
        }
    }
    let by_token = OWNER.0.token(&["full"]).with("cookie", &page.cookie);
    by_token
        .post("/oauth/consent", json!({"handle": page.handle, "documents": OWNER.1}))
        .refused(403, "FORBIDDEN_SCOPE");
    page.allow(false);
    page.approve(json!({"documents": OWNER.1})).refused(404, "NOT_FOUND");
}

#[test]
fn a_cancelled_or_abandoned_authorization_leaves_no_grant() {
    let client = Client::new();
    let page = client.page(&[]);
    assert_eq!(query(&text(&page.deny().ok()["redirectTo"]))["error"], "access_denied");
    page.approve(json!({"documents": OWNER.1})).refused(404, "NOT_FOUND");

    let page = client.page(&[]);
    let (grant, code) = page.allow(false);
    page.deny().ok();
    assert!(!is_listed(&grant));
    assert_oauth_error(client.redeem(&code, &[]), "invalid_grant");

    let (grant, code) = client.page(&[]).allow(false);
    assert!(is_listed(&grant));
    Stack::shared()
        .sql(&format!("UPDATE oauth.authorizations SET expires_at = now() WHERE grant_id = '{grant}'"));
    assert_oauth_error(client.redeem(&code, &[]), "invalid_grant");
    eventually("the abandoned grant is revoked", || !is_listed(&grant));
}
