//! The TODO tools, from a synced folder to an agent and back.

use std::thread;

use crate::harness::*;

/// A person with one synced file, an agent that may write to it, and the file's id.
pub fn lend(text: &str, options: &[&str]) -> (Person, Connection, String) {
    let person = Stack::shared().person();
    person.write("plans/move.md", text);
    person.sync();
    let agent = person.connect(&[&["todo", "plans/move.md", "--write"], options].concat());
    let id = agent.document_id();
    (person, agent, id)
}

/// A write's arguments, with the document and a fresh key added.
pub fn on(document: &str, mut arguments: Value) -> Value {
    arguments["documentId"] = json!(document);
    arguments["idempotencyKey"] = json!(unique("key"));
    arguments
}

pub fn read(agent: &Connection, document: &str) -> Value {
    agent.tool("todo_read", json!({ "documentId": document })).ok()
}

fn synced(person: &Person) -> String {
    person.sync();
    person.read("plans/move.md")
}

#[test]
fn an_agent_adds_one_item_and_ticks_another_and_the_file_differs_by_exactly_those() {
    let text = "\u{feff}# Move\r\n\r\nPrivate prose.\r\n\r\n* [ ] Book the quokkavan 📅 2027-02-01\r\n\tAsk twice\r\n* [ ] Pack";
    let (person, agent, id) = lend(text, &[]);
    let listed = agent.tool("todo_list_documents", json!({})).ok();
    assert_eq!(
        listed["documents"],
        json!([{ "documentId": id, "path": "plans/move.md", "revision": 1, "valid": true }])
    );

    let page = agent.mcp_tool("todo_read", json!({ "documentId": id }))["structuredContent"].take();
    assert_eq!(page, read(&agent, &id));
    assert!(!page.to_string().contains("Private"));
    let van = &page["items"][0];
    let expected = json!({
        "id": null, "ref": van["ref"], "title": "Book the quokkavan", "body": "Ask twice", "notify": null,
        "done": false, "status": " ", "section": "Move", "parent": null, "due": "2027-02-01",
    });
    assert_eq!(*van, expected);

    let created = agent.mcp_tool("todo_create_item", on(&id, json!({ "title": "Label the wombatbox" })));
    assert_eq!(created["structuredContent"]["revision"], 2);
    let ticked = agent.tool("todo_set_done", on(&id, json!({ "item": van["ref"], "done": true }))).ok();
    assert_eq!(ticked["item"]["ref"], read(&agent, &id)["items"][0]["ref"]);
    assert_eq!(synced(&person), format!("{}\r\n* [ ] Label the wombatbox", text.replacen("[ ]", "[x]", 1)));
    for secret in ["quokkavan", "wombatbox", ticked["item"]["ref"].as_str().unwrap()] {
        Stack::shared().assert_never_stored(secret);
    }
}

#[test]
fn an_ungranted_document_looks_like_a_missing_one() {
    let (person, agent, _) = lend("- [ ] a\n", &[]);
    person.write("other.md", "- [ ] b\n");
    person.sync();
    let other = person.connect(&["todo", "other.md"]);
    let ungranted = other.document_id();
    read(&other, &ungranted);

    let answers = |id: &str| {
        let calls = [
            ("todo_read", json!({ "documentId": id })),
            ("todo_create_item", on(id, json!({ "title": "x" }))),
        ];
        calls.map(|(tool, arguments)| {
            let mut envelope = agent.tool(tool, arguments).refused(404, "NOT_FOUND");
            envelope["requestId"].take();
            envelope
        })
    };
    assert_eq!(answers(&ungranted), answers(&uuid::Uuid::new_v4().to_string()));
    assert_eq!(answers(&ungranted), answers("other.md"));
    other.tool("todo_create_item", on(&ungranted, json!({ "title": "x" }))).refused(403, "FORBIDDEN_SCOPE");
}

#[test]
fn one_key_from_sixteen_callers_makes_one_item() {
    let (person, agent, id) = lend("---\ntype: todo\n---\n## TODO\n- [ ] a\n", &[]);
    let call = on(&id, json!({ "title": "once", "expectedRevision": 1 }));
    let mut replies: Vec<Value> = thread::scope(|scope| {
        let callers: Vec<_> =
            (0..16).map(|_| scope.spawn(|| agent.tool("todo_create_item", call.clone()).ok())).collect();
        callers.into_iter().map(|caller| caller.join().unwrap()).collect()
    });
    assert_eq!(
        replies
            .iter_mut()
            .map(|reply| reply["replayed"].take())
            .filter(|replayed| *replayed == false)
            .count(),
        1
    );
    assert!(replies.iter().all(|reply| *reply == replies[0]));
    let item = replies[0]["item"]["id"].as_str().unwrap();
    assert!(synced(&person).ends_with(&format!("- [ ] a\n- [ ] once <!-- id:{item} -->\n")));

    let mut altered = call.clone();
    altered["title"] = json!("twice");
    agent.tool("todo_create_item", altered).refused(409, "IDEMPOTENCY_CONFLICT");
}

#[test]
fn a_replay_gives_its_receipt_after_the_item_changed_but_not_after_a_lock() {
    let (person, agent, id) = lend("- [ ] a\n", &[]);
    let tick = on(&id, json!({ "item": read(&agent, &id)["items"][0]["ref"], "done": true }));
    let mut receipt = agent.tool("todo_set_done", tick.clone()).ok();
    let again =
        agent.tool("todo_set_done", on(&id, json!({ "item": receipt["item"]["ref"], "done": true }))).ok();
    assert_eq!((&again["changed"], &again["revision"]), (&json!(false), &json!(2)));
    agent.tool("todo_update_item", on(&id, json!({ "item": receipt["item"]["ref"], "title": "b" }))).ok();

    receipt["replayed"] = json!(true);
    assert_eq!(agent.tool("todo_set_done", tick.clone()).ok(), receipt);
    agent.tool("todo_set_done", on(&id, tick.clone())).refused(409, "ITEM_CONFLICT");

    person.ok(&["lock", &agent.grant_id]);
    agent.tool("todo_set_done", tick.clone()).refused(423, "CONNECTION_LOCKED");
    agent.tool("todo_read", json!({ "documentId": id })).refused(423, "CONNECTION_LOCKED");
    person.ok(&["unlock", &agent.grant_id]);
    assert_eq!(agent.tool("todo_set_done", tick.clone()).ok(), receipt);
    person.ok(&["revoke", &agent.grant_id]);
    agent.tool("todo_set_done", tick).refused(401, "UNAUTHENTICATED");
}

#[test]
fn a_ref_outlives_a_persons_edit_and_an_id_needs_the_revision() {
    let (person, agent, id) = lend("- [ ] a ^one\n- [ ] b\n", &[]);
    let b = read(&agent, &id)["items"][1]["ref"].take();
    person.write("plans/move.md", "New prose\n\n- [ ] b\n- [ ] a ^one\n");
    person.sync();

    let by_id = |revision: Value| {
        agent.tool(
            "todo_set_done",
            on(&id, json!({ "item": "one", "done": true, "expectedRevision": revision })),
        )
    };
    by_id(Value::Null).refused(400, "VALIDATION_FAILED");
    assert_eq!(by_id(json!(1)).refused(409, "VERSION_CONFLICT")["details"]["currentRevision"], 2);
    by_id(json!(2)).ok();
    agent.tool("todo_reorder_item", on(&id, json!({ "item": b, "position": 1 }))).ok();
    assert_eq!(synced(&person), "New prose\n\n- [x] a ^one\n- [ ] b\n");
    assert_eq!(agent.tool("todo_initialize_ids", on(&id, json!({}))).ok()["changed"], true);
    assert!(read(&agent, &id)["items"][1]["id"].is_string());
}

#[test]
fn a_batch_is_one_version_and_bad_arguments_write_nothing() {
    let text = "# Home\n- [ ] a\n# Work\n- [ ] b\n";
    let (person, agent, id) = lend(text, &[]);
    let a = read(&agent, &id)["items"][0]["ref"].take();
    let tick = json!({ "op": "set_done", "item": a, "done": true });
    let apply = |commands: Value| agent.tool("todo_apply", on(&id, json!({ "commands": commands })));

    let ambiguous = apply(json!([tick, { "op": "create", "title": "c" }])).refused(400, "VALIDATION_FAILED");
    assert_eq!(ambiguous["details"], json!({ "candidates": ["Home", "Work"], "command": 1 }));
    let misfits = [
        json!({ "op": "delete" }),
        json!({ "op": "set_done", "item": a }),
        json!({ "op": "initialize_ids", "done": true }),
    ];
    for commands in misfits.map(|command| vec![command]).into_iter().chain([vec![], vec![tick.clone(); 101]])
    {
        apply(json!(commands)).refused(400, "VALIDATION_FAILED");
    }
    agent
        .tool("todo_set_done", on(&id, json!({ "item": a, "done": true, "dry_run": true })))
        .refused(400, "VALIDATION_FAILED");
    for bad in [json!({ "documentId": id, "limit": 1001 }), json!({ "documentId": id, "state": "late" })] {
        agent.tool("todo_read", bad).refused(400, "VALIDATION_FAILED");
    }

    let applied = apply(json!([tick, { "op": "create", "title": "c", "section": "Work" }])).ok();
    assert_eq!((&applied["revision"], applied["items"].as_array().unwrap().len()), (&json!(2), 2));
    assert_eq!(synced(&person), "# Home\n- [x] a\n# Work\n- [ ] b\n- [ ] c\n");
    let open = |cursor: &Value| {
        agent
            .tool("todo_read", json!({ "documentId": id, "state": "open", "limit": 1, "cursor": cursor }))
            .ok()
    };
    let last = open(&open(&Value::Null)["nextCursor"]);
    assert_eq!(
        (&last["total"], &last["items"][0]["title"], &last["nextCursor"]),
        (&json!(2), &json!("c"), &Value::Null)
    );
}

#[test]
fn a_file_that_breaks_a_rule_is_refused_with_its_line_and_keeps_its_bytes() {
    let valid = "---\ntype: todo\n---\n## TODO\n- [ ] a\n";
    let (person, strict, id) = lend(valid, &["--strict"]);
    let lenient = person.connect(&["todo", "plans/move.md", "--write"]);
    let create = |agent: &Connection| agent.tool("todo_create_item", on(&id, json!({ "title": "new" })));
    let save = |tail: &[u8]| {
        person.sync();
        person.write("plans/move.md", [valid.as_bytes(), tail].concat());
        person.sync();
    };
    create(&strict).ok();

    save(b"* [ ] star\n");
    assert_eq!(create(&strict).refused(422, "INVALID_DOCUMENT")["details"]["line"], 6);
    create(&lenient).ok();

    save(b"- [ ] caf\xe9\n");
    assert_eq!(create(&lenient).refused(422, "INVALID_DOCUMENT")["details"]["line"], 6);
    let laptop = person.device();
    laptop.sync();
    assert!(std::fs::read(laptop.folder.join("plans/move.md")).unwrap().ends_with(b"caf\xe9\n"));
}

#[test]
fn selection_names_the_file_that_cannot_be_lent() {
    let (person, agent, id) = lend("- [ ] a\n", &[]);
    person.write("board.md", "---\nkanban-plugin: board\n---\n");
    person.sync();
    let session = person.keyed(&person.session());
    let select = |body: Value| session.post("/api/v1/kanban/todo/selection", body);
    assert_eq!(select(json!({ "paths": ["plans/move.md"] })).ok()["documents"][0]["fileId"], id);
    let refusals =
        [("board.md", 422), ("gone.md", 404), ("a.txt", 422), (".leasehold/a.md", 422), ("../a.md", 400)];
    for (path, status) in refusals {
        assert_eq!(
            select(json!({ "paths": ["plans/move.md", path] })).expect(status)["details"]["path"],
            path
        );
    }
    select(json!({ "paths": ["plans/move.md"], "strict": true })).refused(422, "INVALID_DOCUMENT");
    let paths = json!({ "paths": ["plans/move.md"] });
    session.post("/api/v1/kanban/selection", paths.clone()).refused(422, "INVALID_DOCUMENT");
    agent.api.post("/api/v1/kanban/todo/selection", paths).refused(403, "FORBIDDEN_SCOPE");

    std::fs::remove_file(person.folder.join("plans/move.md")).unwrap();
    person.sync();
    assert_eq!(agent.tool("todo_list_documents", json!({})).ok()["documents"][0]["valid"], false);
    agent.tool("todo_read", json!({ "documentId": id })).refused(404, "NOT_FOUND");
}

#[test]
fn the_tool_list_is_under_8_kb() {
    let (_person, agent, _) = lend("- [ ] a\n", &[]);
    let listing = agent.mcp("tools/list", json!({}));
    assert_eq!(listing.ok()["result"]["tools"].as_array().unwrap().len(), 8);
    assert!(listing.bytes.len() < 8000, "{} bytes", listing.bytes.len());
}
