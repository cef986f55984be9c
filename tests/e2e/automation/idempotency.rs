use super::*;

#[test]
fn a_retry_gets_the_first_answer_and_writes_nothing() {
    let script = Script::new();
    let (api, url) = (script.once(), script.document_url("a.md", None));
    let replies = in_parallel(16, |_| api.put(&url, json!({ "content": "one" })));
    assert!(
        replies.iter().all(|reply| reply.status == 201 && reply.bytes == replies[0].bytes),
        "{replies:?}"
    );

    script.put("a.md", Some(1), "two").ok();
    assert_eq!(api.put(&url, json!({ "content": "one" })).bytes, replies[0].bytes);
    assert_eq!(script.text("a.md"), "two");

    let (mover, body) =
        (script.once(), json!({ "fromPath": "a.md", "toPath": "b.md", "expectedVersion": 2 }));
    let moved = mover.post(&script.url("documents/move", &[]), body.clone()).ok();
    script.delete("b.md", 2).ok();
    assert_eq!(mover.post(&script.url("documents/move", &[]), body).ok(), moved);
}

#[test]
fn a_typed_failure_is_replayed_with_its_request_id() {
    let script = Script::new();
    let (api, url) = (script.once(), script.document_url("a.md", Some(1)));
    let first = api.put(&url, json!({ "content": "two" }));
    first.refused(409, "VERSION_CONFLICT");
    script.put("a.md", None, "one").ok();
    assert_eq!(api.put(&url, json!({ "content": "two" })).text(), first.text());
    assert_eq!(script.text("a.md"), "one");
}

#[test]
fn a_key_serves_one_request() {
    let script = Script::new();
    let (api, url) = (script.once(), script.document_url("a.md", None));
    script.api.put(&url, json!({ "content": "one" })).refused(400, "IDEMPOTENCY_KEY_REQUIRED");
    api.put(&url, json!({ "content": "one" })).ok();
    for reused in [
        api.put(&url, json!({ "content": "other" })),
        api.put(&script.document_url("b.md", None), json!({ "content": "one" })),
        api.delete(&script.document_url("a.md", Some(1))),
    ] {
        assert_eq!(reused.refused(409, "IDEMPOTENCY_CONFLICT")["retryable"], false);
    }
}

#[test]
fn a_refusal_of_authority_does_not_use_the_key_up() {
    let script = Script::new();
    let (api, url) = (script.once(), script.document_url("a.md", None));
    api.with("x-key-session", "ended")
        .put(&url, json!({ "content": "one" }))
        .refused(401, "KEY_SESSION_EXPIRED");
    api.put(&url, json!({ "content": "one" })).expect(201);
    api.with("x-key-session", "ended")
        .put(&url, json!({ "content": "one" }))
        .refused(401, "KEY_SESSION_EXPIRED");
}
