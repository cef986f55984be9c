use super::*;

#[test]
fn the_feed_is_ordered_and_shows_a_move_as_a_delete_then_an_upsert() {
    let script = Script::new();
    script.put("a.md", None, "one").ok();
    script.put("a.md", Some(1), "two").ok();
    script.rename("a.md", "b.md", 2).ok();
    script.delete("b.md", 2).ok();

    let all = script.get("changes", &[]).ok();
    assert_eq!(column(&all["changes"], "changeCursor"), json!([1, 2, 3, 4, 5]));
    assert_eq!(column(&all["changes"], "action"), json!(["upsert", "upsert", "delete", "upsert", "delete"]));
    assert_eq!(column(&all["changes"], "path"), json!(["a.md", "a.md", "a.md", "b.md", "b.md"]));
    let page = script.get("changes", &[("afterCursor", "1"), ("limit", "2")]).ok();
    assert_eq!((&page["changeCursor"], &page["hasMore"]), (&json!(3), &json!(true)));
    let end = script.get("changes", &[("afterCursor", "5")]).ok();
    assert_eq!(
        (&end["changes"], &end["changeCursor"], &end["hasMore"]),
        (&json!([]), &json!(5), &json!(false))
    );
    script.get("changes", &[("afterCursor", "6")]).refused(409, "CHANGE_CURSOR_EXPIRED");
}

#[test]
fn the_stream_sends_changes_as_they_land_and_ends_with_its_token() {
    let script = Script::new();
    script.put("before.md", None, "one").ok();
    let token = script.person.json(&["token", "create", "--scope", "documents:read"]);
    let watcher = script.api.bearer(token["token"].as_str().unwrap());
    let request = watcher.request(Method::GET, &script.url("changes/stream", &[]));
    let mut stream = block_on(async { request.send().await }).unwrap();
    let mut read_until = |wanted: &str| {
        let mut seen = String::new();
        while let Some(chunk) = block_on(stream.chunk()).unwrap() {
            seen += str::from_utf8(&chunk).unwrap();
            if seen.contains(wanted) {
                break;
            }
        }
        seen
    };

    assert!(!read_until("id: 1").contains("before.md"));
    script.put("during.md", None, "two").ok();
    assert!(read_until("during.md").contains("id: 2"));
    script.person.ok(&["token", "revoke", token["id"].as_str().unwrap()]);
    script.put("after.md", None, "three").ok();
    let rest = read_until("the stream ends first");
    assert!(rest.contains("UNAUTHENTICATED") && !rest.contains("after.md"), "{rest}");
}
