//! The Kanban tools, and the wall between their family and the TODO one.

use crate::harness::*;
use crate::todo::on;

const SETTINGS: &str = "%% kanban:settings\n```\n{\"kanban-plugin\":\"board\"}\n```\n%%";

fn lend_board() -> (Person, Connection, String) {
    let person = Stack::shared().person();
    let lanes =
        "## Next\n\n- [ ] Paint\n- [ ] Sand\n\n## Doing (1)\n\n- [ ] Saw\n\n## Done\n\n**Complete**\n";
    person.write("board.md", format!("---\nkanban-plugin: board\n---\n\n{lanes}\n{SETTINGS}"));
    person.write("list.md", "- [ ] a\n");
    person.sync();
    let agent = person.connect(&["kanban", "board.md", "--write"]);
    let id = agent.tool("kanban_list_boards", json!({})).ok()["boards"][0]["documentId"]
        .as_str()
        .unwrap()
        .to_owned();
    (person, agent, id)
}

#[test]
fn an_agent_works_a_board_and_the_settings_stay_last() {
    let (person, agent, id) = lend_board();
    let lanes =
        agent.mcp_tool("kanban_read", json!({ "documentId": id }))["structuredContent"]["lanes"].take();
    assert_eq!(
        (&lanes[1]["title"], &lanes[1]["limit"], &lanes[2]["complete"]),
        (&json!("Doing"), &json!(1), &json!(true))
    );
    let card = |lane: usize, place: usize| &lanes[lane]["cards"][place]["ref"];

    let crowd = on(&id, json!({ "card": card(0, 0), "lane": "Doing", "position": 0 }));
    let over_limit = json!([{ "lane": "Doing", "limit": 1, "cards": 2 }]);
    assert_eq!(agent.tool("kanban_move_card", crowd.clone()).ok()["overLimit"], over_limit);
    let replay = agent.tool("kanban_move_card", crowd).ok();
    assert_eq!((&replay["replayed"], &replay["overLimit"]), (&json!(true), &over_limit));

    let created = agent.tool("kanban_create_card", on(&id, json!({ "lane": "Next", "title": "Oil" }))).ok();
    agent
        .tool("kanban_update_card", on(&id, json!({ "card": created["card"]["ref"], "body": "twice" })))
        .ok();
    agent.tool("kanban_archive_card", on(&id, json!({ "card": card(0, 1) }))).ok();
    let commands = json!([{ "op": "move", "card": card(1, 0), "lane": "Done" }, { "op": "update", "card": card(1, 0), "title": "Sawn" }]);
    assert_eq!(agent.tool("kanban_apply", on(&id, json!({ "commands": commands }))).ok()["revision"], 6);

    person.sync();
    let lanes = "## Next\n\n- [ ] Oil\n    twice\n\n## Doing (1)\n\n- [ ] Paint\n\n## Done\n\n**Complete**\n- [x] Sawn\n\n\
                 ***\n\n## Archive\n\n- [ ] Sand\n";
    assert_eq!(person.read("board.md"), format!("---\nkanban-plugin: board\n---\n\n{lanes}\n{SETTINGS}"));
}

#[test]
fn no_token_works_in_another_family_and_a_mixed_grant_works_in_neither() {
    let (person, kanban, board) = lend_board();
    let todo = person.connect(&["todo", "list.md", "--write"]);
    let list = todo.document_id();
    let reads = [(&todo, "todo_read", &list), (&kanban, "kanban_read", &board)];
    for (door, tool, id) in reads {
        let stranger = if tool == "todo_read" { &kanban } else { &todo };
        stranger.api.post(&door.tool_path(tool), json!({ "documentId": id })).refused(401, "UNAUTHENTICATED");
        Connection { api: stranger.api.clone(), ..door.clone() }
            .mcp("tools/list", json!({}))
            .refused(401, "UNAUTHENTICATED");
        door.tool(tool, json!({ "documentId": id })).ok();
    }

    // No route makes a mixed grant. The database either refuses to hold one, or refuses it at every door.
    let mix = format!(
        "UPDATE oauth.grants SET scopes = '{{todo:read,kanban:read}}' WHERE id = '{}'",
        todo.grant_id
    );
    match Stack::shared().sql_as(Peer::Oauth, &mix) {
        Err(error) => assert!(error.to_string().contains("check constraint"), "{error}"),
        Ok(_) => assert_ne!(todo.tool("todo_read", json!({ "documentId": list })).status, 200),
    }
}
