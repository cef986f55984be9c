//! Every tool, through whichever door is given.

use serde_json::{Value, json};

use super::{CALLS, Table};
use crate::doors::Door;
use crate::harness::{Connection, Person, unique};
use crate::inputs::{self, RARE_WORD, Random};

pub type Opener<'a> = &'a dyn Fn(&Connection) -> Door;

pub fn lists(table: &Table, person: &Person, open: Opener, length: usize) {
    let list = inputs::list(&inputs::titles(length));
    let [list_path, board_path] = ["list", "board"].map(|name| format!("{}.md", unique(name)));
    person.write(&list_path, &list);
    person.write(&board_path, format!("---\nkanban-plugin: board\n---\n\n{list}\n## Done\n\n"));
    person.sync();

    for (family, path, listing) in [("todo", &list_path, "documents"), ("kanban", &board_path, "boards")] {
        let door = open(&person.connect(&[family, path, "--write"]));
        let tool = format!("{family}_list_{listing}");
        let id = table.time(&tool, CALLS, async |_| door.call(&tool, json!({})).await)[0][listing][0]["documentId"].take();
        let read = format!("{family}_read");
        table.time(&format!("{read} (50 or 500 items)"), CALLS, async |_| {
            door.call(&read, json!({ "documentId": id })).await
        });
        let write = |tool: &str, arguments: &dyn Fn(usize) -> Value| {
            let call = async |n| {
                let mut arguments = arguments(n);
                (arguments["documentId"], arguments["idempotencyKey"]) = (id.clone(), unique("key").into());
                door.call(tool, arguments).await
            };
            table.time(tool, CALLS, call)
        };
        if family == "todo" {
            let made = write("todo_create_item", &|n| json!({ "title": format!("New {n}") }));
            let renamed = write(
                "todo_update_item",
                &|n| json!({ "item": made[n]["item"]["ref"], "title": format!("Renamed {n}") }),
            );
            write("todo_reorder_item", &|n| json!({ "item": renamed[n]["item"]["ref"], "position": 0 }));
            let ten = |n| {
                (0..10)
                    .map(|m| json!({ "op": "create", "title": format!("Batch {n} {m}") }))
                    .collect::<Value>()
            };
            write("todo_apply", &|n| json!({ "commands": ten(n) }));
            write("todo_initialize_ids", &|_| json!({}));
        } else {
            let made =
                write("kanban_create_card", &|n| json!({ "lane": "Tasks", "title": format!("New {n}") }));
            let renamed =
                write("kanban_update_card", &|n| json!({ "card": made[n]["card"]["ref"], "body": "Notes" }));
            let moved =
                write("kanban_move_card", &|n| json!({ "card": renamed[n]["card"]["ref"], "lane": "Done" }));
            let ten = |n| {
                (0..10)
                    .map(|m| json!({ "op": "create", "lane": "Tasks", "title": format!("Batch {n} {m}") }))
                    .collect::<Value>()
            };
            write("kanban_apply", &|n| json!({ "commands": ten(n) }));
            write("kanban_archive_card", &|n| json!({ "card": moved[n]["card"]["ref"] }));
        }
    }
}

pub fn workspace(table: &Table, person: &Person, open: Opener, count: usize) {
    let door = open(&person.connect(&["workspace", "--write"]));
    let tool = |name: &str, arguments: &dyn Fn(usize) -> Value| {
        table.time(name, CALLS, async |n| door.call(name, arguments(n)).await)
    };
    let folder = unique("new");
    let (path, moved) = (|n| format!("{folder}/{n}.md"), |n| format!("{folder}/moved {n}.md"));
    tool("list_documents", &|_| json!({ "prefix": "notes/005" }));
    tool("search_documents", &|_| json!({ "pattern": RARE_WORD }));
    tool("write_document", &|n| json!({ "path": path(n), "content": Random(3).words(2000) }));
    tool("read_document", &|n| json!({ "path": path(n) }));
    tool("edit_document", &|n| json!({ "path": path(n), "edits": [{ "op": "append", "content": "More" }] }));
    tool("document_history", &|n| json!({ "path": path(n) }));
    tool("restore_document", &|n| json!({ "path": path(n), "version": 1, "expectedVersion": 2 }));
    tool("move_document", &|n| json!({ "fromPath": path(n), "toPath": moved(n), "expectedVersion": 3 }));
    tool("delete_document", &|n| json!({ "path": moved(n), "expectedVersion": 3 }));

    tool("list_records", &|_| json!({ "status": "doing" }));
    tool("search", &|_| json!({ "q": RARE_WORD }));
    tool("workspace", &|_| json!({}));
    let made = tool("create_record", &|n| json!({ "title": format!("Record {n}") }));
    tool("update_record", &|n| json!({ "id": made[n]["record"]["id"], "status": "done" }));
    tool("append_to_page", &|n| json!({ "id": made[n]["record"]["id"], "text": "More" }));
    tool("read_page", &|n| json!({ "id": made[n]["record"]["id"] }));

    let frame = |frame| {
        format!(
            "\n## Frame {frame}\n\n{}",
            (0..10).map(|note| format!("- Note {frame}.{note}\n")).collect::<String>()
        )
    };
    let brief: String = (0..count / 200).map(frame).collect();
    let boards = tool("create_board", &|n| json!({ "title": format!("Board {n}"), "brief": brief }));
    let board = |n: usize| &boards[n]["board"]["id"];
    tool("read_board", &|n| json!({ "id": board(n) }));
    tool("list_boards", &|_| json!({}));
    tool(
        "update_board",
        &|n| json!({ "id": board(n), "brief": brief.replace("Note", "Idea"), "mode": "replace" }),
    );
    tool("edit_board_items", &|n| json!({ "id": board(n), "edits": [{ "op": "add", "text": "One more" }] }));
    tool("trash_board", &|n| json!({ "id": board(n) }));
}
