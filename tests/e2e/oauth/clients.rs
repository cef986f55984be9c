//! The ways a client becomes known, and the habits of real ones.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::*;

#[test]
fn a_native_client_may_pick_its_port_later() {
    let uris = ["http://localhost/callback", "http://127.0.0.1:33418/", "http://[::1]/callback"];
    let client = Client::register(json!({"redirect_uris": uris}));
    for uri in ["http://localhost:51004/callback", "http://127.0.0.1:6000/", "http://[::1]:6000/callback"] {
        let page = client.page(&[("redirect_uri", uri)]);
        assert_eq!(page.describe().ok()["redirectIsLocal"], true);
        client.redeem(&page.allow(false).1, &[("redirect_uri", uri)]).ok();
    }
}

#[test]
fn registration_keeps_what_it_can_use() {
    let (api, cursor) = (Stack::shared().api(), "cursor://anysphere.cursor-mcp/oauth/callback");
    let metadata = json!({
        "client_name": "Cur\u{202e}sor\n",
        "application_type": "web",
        "redirect_uris": [cursor, "javascript:alert(1)", "http://agent.test/callback", "https://agent.test/#x"],
        "grant_types": ["authorization_code", "urn:ietf:params:oauth:grant-type:device_code", "urn:ietf:params:oauth:grant-type:jwt-bearer"],
        "token_endpoint_auth_method": "private_key_jwt",
        "token_endpoint_auth_methods_supported": ["private_key_jwt", "none"],
    });
    let registered = api.post("/oauth/register", metadata).expect(201);
    assert_eq!(registered["redirect_uris"], json!([cursor]));
    assert_eq!(registered["grant_types"], json!(["authorization_code", "refresh_token"]));
    assert_eq!([&registered["client_name"], &registered["token_endpoint_auth_method"]], ["Cursor", "none"]);

    let client = Client { api: api.clone(), id: text(&registered["client_id"]) };
    let approval = client.page(&[("redirect_uri", cursor)]).approve(json!({"documents": OWNER.1})).ok();
    assert!(text(&approval["redirectTo"]).starts_with(&format!("{cursor}?code=")));
    assert_oauth_error(
        client.post("/oauth/token", &[("grant_type", "client_credentials")]),
        "unsupported_grant_type",
    );
    assert_oauth_error(
        api.post("/oauth/register", json!({"redirect_uris": ["file:///x"]})),
        "invalid_redirect_uri",
    );
    assert_oauth_error(api.post("/oauth/register", json!({"redirect_uris": 1})), "invalid_client_metadata");
}

#[test]
fn a_client_that_asks_for_a_secret_must_present_it() {
    let api = Stack::shared().api();
    let metadata = json!({"redirect_uris": [REDIRECT], "token_endpoint_auth_method": "client_secret_post"});
    let registered = api.post("/oauth/register", metadata).expect(201);
    let (client, secret) =
        (Client { api, id: text(&registered["client_id"]) }, text(&registered["client_secret"]));
    let (_, code) = client.page(&[]).allow(false);
    for wrong in ["", "guess"] {
        assert_oauth_error(client.redeem(&code, &[("client_secret", wrong)]), "invalid_client");
    }
    let tokens = client.redeem(&code, &[("client_secret", &secret)]).ok();
    let basic = format!("Basic {}", STANDARD.encode(format!("{}:{secret}", client.id)));
    Client { api: client.api.with("authorization", &basic), id: String::new() }.refresh(&tokens, &[]).ok();
}

#[test]
fn an_unapproved_registration_expires() {
    let (unused, used) = (Client::new(), Client::new());
    used.connect(false);
    Stack::shared().sql(&format!(
        "UPDATE oauth.clients SET expires_at = expires_at - interval '2 days' WHERE id IN ('{}', '{}')",
        unused.id, used.id
    ));
    assert_eq!((unused.authorize(&[]).status, used.authorize(&[]).status), (400, 303));
}

#[test]
fn configured_clients_work_behind_a_proxy() {
    let (public, pinned) = ("https://notes.test", "https://agent.test/oauth/client.json");
    let clients = [pinned, "in-house"]
        .map(|id| json!({"client_id": id, "client_name": "Known", "redirect_uris": [REDIRECT]}));
    let clients = json!(clients).to_string();
    let stack =
        Stack::private_with(&[("LEASEHOLD_PUBLIC_URL", public), ("LEASEHOLD_OAUTH_CLIENTS", &clients)]);
    let proxied = stack.api().with("host", "notes.test").with("x-forwarded-host", "evil.test");
    assert_eq!(
        proxied.get("/.well-known/oauth-authorization-server").ok()["token_endpoint"],
        format!("{public}/oauth/token")
    );

    let (session, resource) =
        (stack.person().session().with("origin", public), format!("{public}{WORKSPACE}"));
    for (id, host) in [(pinned, json!("agent.test")), ("in-house", Value::Null)] {
        let client = Client { api: proxied.clone(), id: id.to_owned() };
        let page = client.page(&[("resource", &resource)]);
        assert!(page.cookie.starts_with("__Host-"));
        let browser = session.with("cookie", &page.cookie);
        assert_eq!(browser.get(&format!("/oauth/consent?handle={}", page.handle)).ok()["clientHost"], host);
        let approval = browser.post("/oauth/consent", json!({"handle": page.handle})).ok();
        assert_eq!(query(&text(&approval["redirectTo"]))["iss"], public);
        let tokens = client.redeem(&granted(&approval).1, &[("resource", &resource)]).ok();
        client.agent(&tokens, WORKSPACE).mcp("tools/list", json!({})).ok();
    }
}
