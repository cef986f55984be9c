use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use leasehold_crypto::{Context, DocumentPath};
use uuid::Uuid;

use super::*;

fn sync_url(script: &Script, route: &str) -> String {
    format!("/api/v1/workspaces/{}/sync/{route}", script.person.workspace_id)
}

fn new_file(script: &Script, path: &str, text: &str) -> Value {
    let (keyring, id) = (script.person.keyring(), Uuid::new_v4());
    let (workspace, path) = (script.person.workspace_id.parse().unwrap(), DocumentPath::parse(path).unwrap());
    json!({
        "fileId": id,
        "baseVersion": 0,
        "baseLifecycle": 0,
        "body": STANDARD.encode(keyring.seal(&Context::snapshot(workspace, id, 1), text.as_bytes())),
        "pathMac": STANDARD.encode(keyring.path_mac(&path)),
        "sealedPath": STANDARD.encode(keyring.seal_path(workspace, id, 1, &path)),
    })
}

#[test]
fn each_pushed_write_lands_or_conflicts_by_itself() {
    let script = Script::new();
    script.put("taken.md", None, "first").ok();
    let writes = ["a.md", "taken.md", "b.md"].map(|path| new_file(&script, path, "pushed"));
    let (session, push) = (script.person.session(), sync_url(&script, "push"));

    script.api.post(&push, json!({ "writes": writes })).refused(403, "FORBIDDEN_SCOPE");
    session.post(&push, json!({ "writes": writes, "historyId": "another" })).refused(409, "CONFLICT");
    assert_eq!(
        column(&session.post(&push, json!({ "writes": writes })).ok()["results"], "landed"),
        json!([true, false, true])
    );
    assert_eq!(
        column(&session.post(&push, json!({ "writes": writes })).ok()["results"], "landed"),
        json!([false, false, false])
    );
    assert_eq!([script.text("b.md"), script.text("taken.md")], ["pushed", "first"]);

    let page = session.get(&sync_url(&script, "catalog?afterCursor=1&limit=1")).ok();
    assert_eq!(
        (&page["files"][0]["fileId"], &page["cursor"], &page["hasMore"]),
        (&writes[0]["fileId"], &json!(2), &json!(true))
    );
}

#[test]
fn a_pushed_deletion_lands_only_on_the_state_that_it_names() {
    let script = Script::new();
    let made = new_file(&script, "a.md", "first");
    let push = |write: Value| {
        let reply = script.person.session().post(&sync_url(&script, "push"), json!({ "writes": [write] }));
        reply.ok()["results"][0]["landed"] == true
    };
    assert!(push(made.clone()));
    script.put("a.md", Some(1), "second").ok();
    script.rename("a.md", "b.md", 2).ok();
    let deletion = |version: i64, lifecycle: i64| json!({ "fileId": made["fileId"], "baseVersion": version, "baseLifecycle": lifecycle, "delete": true });
    assert!(!push(deletion(1, 2)) && !push(deletion(2, 1)));
    assert_eq!(script.text("b.md"), "second");
    assert!(push(deletion(2, 2)));
}

#[test]
fn a_file_pushed_as_garbage_breaks_only_itself() {
    let script = Script::new();
    let [good, mut bad_body, mut bad_path] =
        ["a.md", "b.md", "c.md"].map(|path| new_file(&script, path, "text"));
    bad_body["body"] = good["body"].clone();
    bad_path["sealedPath"] = good["sealedPath"].clone();
    script
        .person
        .session()
        .post(&sync_url(&script, "push"), json!({ "writes": [good, bad_body, bad_path] }))
        .ok();

    assert_eq!(column(&script.get("documents", &[]).ok()["documents"], "path"), json!(["a.md", "b.md"]));
    script.get("documents/content", &[("path", "b.md")]).refused(500, "DECRYPTION_FAILED");
    let found = script.get("search", &[("pattern", "text")]).ok();
    assert_eq!((&found["paths"], &found["truncated"]), (&json!(["a.md"]), &json!(true)));
}

#[test]
fn a_hiding_reaches_a_catalog_that_began_empty_and_one_read_in_pages() {
    let owner = Script::new();
    let person = Stack::shared().member(&owner.person, "member");
    let member = Script { api: person.keyed(&person.session()), person };
    member.put("a.md", None, "private").ok();
    let id = owner.get("documents", &[]).ok()["documents"][0]["fileId"].clone();
    let readers =
        format!("/api/v1/workspaces/{}/files/{}/readers", owner.person.workspace_id, id.as_str().unwrap());
    owner.person.session().put(&readers, json!({ "readers": [owner.person.user_id] })).ok();
    owner.put("b.md", None, "between the hiding and the file's last change").ok();
    owner.put("a.md", Some(1), "more private").ok();

    member.get("documents/content", &[("path", "a.md")]).refused(404, "NOT_FOUND");
    member.put("a.md", None, "mine").refused(409, "PATH_TAKEN");
    let page = member.person.session().get(&sync_url(&member, "catalog?afterCursor=1&limit=1")).ok();
    assert_eq!((&page["hiddenFileIds"], &page["cursor"]), (&json!([id]), &json!(2)));
}
