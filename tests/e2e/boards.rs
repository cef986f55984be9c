//! Canvas boards, drawn by an agent and edited by a person.

use crate::harness::*;

const BRIEF: &str = "# Sprint\n\n## Done\n\n- Plan\n- Build\n\n## Flow\n\n\
                     ```mermaid\nflowchart TD\n  n1[\"Plan\"] --> n2[\"Build\"]\n```\n\n## Comments\n\n- Why?\n";

fn agent_with_a_board() -> (Person, Connection, Value) {
    let owner = Stack::shared().person();
    let agent = owner.connect(&["workspace", "--write"]);
    let board = agent.api.post("/api/v1/boards", json!({"brief": BRIEF})).expect(201)["board"].take();
    (owner, agent, board)
}

#[track_caller]
fn brief(agent: &Connection, id: &Value) -> String {
    let read = agent.tool("read_board", json!({"id": id})).ok();
    let fenced = read["markdown"].as_str().unwrap();
    fenced
        .strip_prefix("<<<BOARD_CONTENT>>>\n")
        .unwrap()
        .strip_suffix("<<</BOARD_CONTENT>>>\n")
        .unwrap()
        .into()
}

#[test]
fn replace_keeps_what_a_person_changed_in_the_synced_file() {
    let (owner, agent, board) = agent_with_a_board();
    let (id, path) = (&board["id"], board["path"].as_str().unwrap());
    assert_eq!(
        (&board["title"], &board["notes"], &board["connectors"]),
        (&json!("Sprint"), &json!(3), &json!(1))
    );
    assert_eq!(brief(&agent, id), BRIEF);

    owner.sync();
    owner.write(path, owner.read(path).replace("\"Build\"", "\"Build it well\",\"plugin\":7"));
    owner.sync();
    assert!(brief(&agent, id).contains("- Build it well\n"));

    agent.tool("update_board", json!({"id": id, "brief": "## Next\n- Ship", "mode": "replace"})).ok();
    agent.tool("update_board", json!({"id": id, "title": "Sprint 2", "brief": "## Later\n- Rest"})).ok();
    assert_eq!(
        brief(&agent, id),
        "# Sprint 2\n\n## Done\n\n- Build it well\n\n## Next\n\n- Ship\n\n## Later\n\n- Rest\n"
    );
    owner.sync();
    assert!(owner.read(path).contains("\"plugin\":7"));
}

#[test]
fn items_are_edited_together_or_not_at_all() {
    let (_owner, agent, board) = agent_with_a_board();
    let edit = |edits: Value| agent.tool("edit_board_items", json!({"id": board["id"], "edits": edits}));
    let add = json!({"op": "add", "text": "Test", "frame": "Done"});
    edit(json!([add, {"op": "remove", "id": "Nothing"}])).refused(422, "EDIT_REFUSED");
    edit(json!([{"op": "move", "id": "Plan", "x": 5}])).refused(400, "VALIDATION_FAILED");
    assert_eq!(brief(&agent, &board["id"]), BRIEF);

    let added =
        edit(json!([add, {"op": "connect", "from": "Build", "to": "Test", "text": "then"}])).ok()["item_ids"]
            [0]
        .take();
    edit(json!([{"op": "move", "id": added, "x": -500, "y": 0}, {"op": "update", "id": added, "text": "Try"}, {"op": "remove", "id": "Plan"}])).ok();
    let items = agent.tool("read_board", json!({"id": board["id"], "items": true})).ok()["items"].take();
    assert_eq!((&items[0]["id"], &items[0]["text"], &items[0]["x"]), (&added, &json!("Try"), &json!(-500)));
    assert!(
        brief(&agent, &board["id"]).contains("flowchart TD\n  n2[\"Build\"] -->|\"then\"| n1[\"Try\"]\n```")
    );
}

#[test]
fn the_trash_can_be_undone_and_a_broken_file_is_reported() {
    let (owner, agent, board) = agent_with_a_board();
    let route = format!("/api/v1/boards/{}", board["id"].as_str().unwrap());
    let api = owner.keyed(&owner.session());
    owner.create(&api, "broken.canvas", "{\"nodes\":").ok();
    assert_eq!(agent.api.get(&route).ok()["board"], board);

    agent.api.delete(&route).ok();
    let listed = agent.tool("list_boards", json!({})).ok();
    assert_eq!((&listed["total"], &listed["problems"][0]["path"]), (&json!(0), &json!("broken.canvas")));
    agent.api.get(&format!("{route}/markdown")).refused(404, "NOT_FOUND");
    agent.api.patch(&route, json!({"brief": "- lost"})).refused(404, "NOT_FOUND");
    assert_eq!(agent.api.get("/api/v1/boards?trashed=true").ok()["boards"][0]["id"], board["id"]);

    agent.api.patch(&route, json!({"trashed": false})).ok();
    assert_eq!(brief(&agent, &board["id"]), BRIEF);
    let broken = json!({"id": listed["problems"][0]["id"], "brief": "- over it"});
    agent.tool("update_board", broken).refused(422, "INVALID_DOCUMENT");
}
