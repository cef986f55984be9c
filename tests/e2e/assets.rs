//! The opaque asset routes. The server cannot tell ciphertext from other bytes, so these tests send plain patterns.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use uuid::Uuid;

use crate::harness::*;

fn path(seed: u8) -> Value {
    json!({ "pathMac": STANDARD.encode([seed; 32]), "sealedPath": STANDARD.encode([seed; 40]) })
}

fn put(api: &Api, id: Uuid, query: &Value, body: &[u8]) -> Reply {
    api.send(api.request(Method::PUT, &format!("/api/assets/{id}")).query(query).body(body.to_vec()))
}

fn pattern(length: usize) -> Vec<u8> {
    (0..length).map(|n| (n % 251) as u8).collect()
}

#[test]
fn an_asset_is_stored_replaced_moved_and_deleted_outside_the_document_cursor() {
    let person = Stack::shared().person();
    let (api, id) = (person.token(&["assets:read", "assets:write"]), Uuid::new_v4());
    let route = format!("/api/assets/{id}");
    let large = pattern((2 << 20) + 5);
    assert_eq!(put(&api, id, &path(1), &large).expect(201)["asset"]["size"], large.len());
    assert!(api.get(&route).bytes == large);

    put(&api, id, &path(2), b"same id").refused(409, "VERSION_CONFLICT");
    put(&api, Uuid::new_v4(), &path(1), b"same path").refused(409, "CONFLICT");
    put(&api, id, &json!({ "baseVersion": 7 }), b"stale").refused(409, "VERSION_CONFLICT");
    assert_eq!(
        put(&api, id, &json!({ "baseVersion": 1 }), &pattern(1 << 20)).expect(200)["asset"]["version"],
        2
    );
    assert!(api.get(&route).bytes == pattern(1 << 20));
    api.get(&format!("{route}?version=1")).refused(409, "VERSION_CONFLICT");

    let (mut moved, mut folder) = (path(3), path(1));
    (moved["baseLifecycle"], folder["assetId"]) = (json!(1), json!(Uuid::new_v4()));
    assert_eq!(api.post(&format!("{route}/move"), moved).ok()["asset"]["lifecycle"], 2);
    assert_eq!(api.post("/api/assets/folders", folder).expect(201)["asset"]["folder"], true);
    let usage = api.get("/api/assets/usage").ok();
    assert_eq!(
        [&usage["assets"], &usage["folders"], &usage["bytes"]],
        [&json!(1), &json!(1), &json!(1 << 20)]
    );
    let first = api.get("/api/assets?limit=1").ok();
    let second = api.get(&format!("/api/assets?limit=1&afterCursor={}", first["cursor"])).ok();
    assert_eq!((&first["hasMore"], &first["assets"][0]["assetId"]), (&json!(true), &json!(id)));
    assert_eq!((&second["hasMore"], &second["assets"][0]["folder"]), (&json!(false), &json!(true)));

    api.delete(&format!("{route}?baseVersion=1")).refused(409, "VERSION_CONFLICT");
    api.delete(&format!("{route}?baseVersion=2")).ok();
    api.get(&route).refused(404, "NOT_FOUND");
    assert_eq!(api.get("/api/assets").ok()["assets"].as_array().unwrap().len(), 1);
    assert_eq!(api.get("/api/assets?includeDeleted=true").ok()["assets"][1]["deleted"], true);
    let catalog = person.session().get(&format!("/api/v1/workspaces/{}/sync/catalog", person.workspace_id));
    assert_eq!(catalog.ok()["cursor"], 0);

    Stack::shared().sql("SELECT docs.purge_loose_uploads()");
    let pieces =
        format!("SELECT count(*) FROM docs.asset_pieces WHERE workspace_id = '{}'", person.workspace_id);
    eventually("replaced and deleted content is purged", || Stack::shared().sql_one(&pieces) == "0");
}

#[test]
fn assets_need_their_own_scopes_and_a_seat() {
    let (person, stranger) = (Stack::shared().person(), Stack::shared().person());
    let [reader, writer, documents] =
        ["assets:read", "assets:write", "documents:read"].map(|scope| person.token(&[scope]));
    let id = Uuid::new_v4();
    let route = format!("/api/assets/{id}");
    put(&reader, id, &path(1), &pattern(2 << 20)).refused(403, "FORBIDDEN_SCOPE");
    put(&writer, id, &path(1), b"bytes").expect(201);
    assert_eq!(reader.get(&route).text(), "bytes");
    for route in ["/api/assets", "/api/assets/usage", &route] {
        writer.get(route).refused(403, "FORBIDDEN_SCOPE");
        documents.get(route).refused(403, "FORBIDDEN_SCOPE");
        stranger
            .session()
            .get(&format!("{route}?workspaceId={}", person.workspace_id))
            .refused(404, "NOT_FOUND");
    }
    stranger.session().get(&route).refused(404, "NOT_FOUND");
    Stack::shared().api().get(&route).refused(401, "UNAUTHENTICATED");
}

#[test]
fn a_malformed_or_oversized_upload_stores_nothing() {
    let api = Stack::shared().person().session();
    put(&api, Uuid::new_v4(), &json!({}), b"no path").refused(400, "VALIDATION_FAILED");
    put(&api, Uuid::new_v4(), &path(1), b"").refused(400, "VALIDATION_FAILED");
    let limit = api.get("/api/assets/usage").ok()["maxAssetBytes"].as_u64().unwrap();
    let endless = reqwest::Body::wrap_stream(futures_util::stream::pending::<std::io::Result<Vec<u8>>>());
    let request = api.request(Method::PUT, &format!("/api/assets/{}", Uuid::new_v4())).query(&path(1));
    api.send(request.header("content-length", limit + 1).body(endless)).refused(413, "PAYLOAD_TOO_LARGE");
    assert_eq!(api.get("/api/assets").ok()["assets"], json!([]));
}

#[test]
fn an_asset_write_spends_the_tokens_own_allowance() {
    let person = Stack::shared().person();
    let made = person.json(&["token", "create", "--scope", "assets:write", "--daily-writes", "1"]);
    let api = Api::new(&person.url).bearer(made["token"].as_str().unwrap());
    put(&api, Uuid::new_v4(), &path(1), b"first").expect(201);
    put(&api, Uuid::new_v4(), &path(2), b"second").refused(429, "ALLOWANCE_SPENT");
}
