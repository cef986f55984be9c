//! The other routes, tools and commands, in a usual workspace and in one ten times its size.

use std::cell::RefCell;
use std::process::Stdio;
use std::time::Instant;

use serde_json::{Value, json};

use crate::doors::{Door, Http};
use crate::harness::{Person, Stack, unique};
use crate::inputs::{self, RARE_WORD, Random, note_path};
use crate::timing::{self, Samples};

const CALLS: usize = 30;

/// Each job's result, in the order they were timed.
pub struct Table {
    rows: RefCell<Vec<(String, Vec<f64>)>>,
    runtime: tokio::runtime::Runtime,
}

impl Table {
    pub fn new() -> Table {
        Table { rows: RefCell::default(), runtime: timing::runtime() }
    }

    fn add(&self, job: &str, figure: f64) {
        let mut rows = self.rows.borrow_mut();
        match rows.iter_mut().find(|(name, _)| name == job) {
            Some((_, figures)) => figures.push(figure),
            None => rows.push((job.to_owned(), vec![figure])),
        }
    }

    /// Records the median of `calls` calls, each given its number, and returns their replies.
    fn time(&self, job: &str, calls: usize, mut call: impl AsyncFnMut(usize) -> Value) -> Vec<Value> {
        let (mut samples, mut replies) = (Samples::default(), Vec::new());
        for number in 0..calls {
            replies.push(self.runtime.block_on(samples.time(call(number))));
        }
        self.add(job, samples.milliseconds(0.5));
        replies
    }

    /// Records one run of a command, and returns its peak memory in MB as last seen while it ran.
    fn command(&self, job: &str, person: &Person, arguments: &[&str]) -> f64 {
        let (started, mut peak) = (Instant::now(), 0.0);
        let mut child = person.command(arguments).stdout(Stdio::null()).spawn().unwrap();
        while child.try_wait().unwrap().is_none() {
            peak = timing::megabytes(child.id(), "status", "VmHWM:").unwrap_or(peak);
            std::thread::sleep(std::time::Duration::from_millis(2));
        }
        assert!(child.wait().unwrap().success(), "{job}");
        self.add(job, started.elapsed().as_secs_f64() * 1e3);
        peak
    }

    pub fn print(&self, columns: &[&str]) {
        println!(
            "\n{:<48}{}",
            "Median ms",
            columns.iter().map(|name| format!("{name:>22}")).collect::<String>()
        );
        for (job, figures) in self.rows.borrow().iter() {
            println!(
                "{job:<48}{}",
                figures.iter().map(|figure| format!("{figure:>22.2}")).collect::<String>()
            );
        }
    }
}

pub fn run(stack: &Stack) {
    let table = Table::new();
    for size in [1000, 10_000] {
        let person = stack.person();
        sync(&table, &person, size);
        documents(&table, &person, 0);
        runs(&table, &person, size / 10);
        lists(&table, &person, size / 20);
        records(&table, &person, size);
        accounts(&table, &person);
    }
    table.print(&["usual", "ten times"]);
}

pub fn sync(table: &Table, person: &Person, notes: usize) {
    inputs::write_notes(&person.folder, notes);
    let sync =
        |job: &str, device: &Person| table.command(job, device, &["sync", device.folder.to_str().unwrap()]);
    let sending = sync("sync: first, sending", person);
    let receiving = sync("sync: first, receiving", &person.device());
    // A file saved just before a sync is read again by the next, in case it was saved twice within a clock tick.
    person.sync();
    sync("sync: no change", person);
    person.write(&note_path(1), "Changed\n");
    sync("sync: one change", person);
    person.write("film.bin", vec![7; notes.min(10_000) * 10_000]);
    let attaching = sync("sync: an attachment of 10 KB a note, to 100 MB", person);
    table.add("sync: the client's peak memory, in MB", sending.max(receiving).max(attaching));
}

/// `pass` keeps the names apart when one workspace is timed twice.
pub fn documents(table: &Table, person: &Person, pass: usize) {
    let http = Http::new(&person.keyed(&person.session()));
    let get = async |route: &str| http.send("GET", &person.automation(route), Value::Null).await;
    let send = async |method: &str, route: &str, body: Value| {
        http.send(method, &person.automation(route), body).await
    };
    let (path, moved) = (|n: usize| format!("new/{pass}-{n}.md"), |n: usize| format!("moved/{pass}-{n}.md"));
    let text = Random(3).words(2000) + "\n";

    let listed = table.time("documents: first list after an unlock", 1, async |_| get("documents").await);
    let head = listed[0]["changeCursor"].as_i64().unwrap();
    table.time("documents: list", CALLS, async |_| get("documents?prefix=notes/005").await);
    table.time("documents: first read", CALLS, async |n| {
        get(&format!("documents/content?path={}", note_path(n))).await
    });
    table.time("documents: read", CALLS, async |n| {
        get(&format!("documents/content?path={}", note_path(n))).await
    });
    let search = format!("search?pattern={RARE_WORD}&limit=1000");
    table.time("documents: first search", 1, async |_| get(&search).await);
    table.time("documents: search", CALLS, async |_| get(&search).await);
    table.time("documents: changes", CALLS, async |_| {
        get(&format!("changes?afterCursor={}", head - 100)).await
    });

    let made = table.time("checkpoints: create", 5, async |_| {
        send("POST", "checkpoints", json!({ "name": "Before" })).await
    });
    let create =
        async |n| send("PUT", &format!("documents?path={}", path(n)), json!({ "content": text })).await;
    table.time("documents: create", CALLS, create);
    let edit = |n| json!({ "path": path(n), "edits": [{ "op": "append", "content": "More" }] });
    table.time("documents: edit", CALLS, async |n| send("POST", "documents/edit", edit(n)).await);
    table.time("history: list", CALLS, async |n| get(&format!("documents/versions?path={}", path(n))).await);
    table.time("history: read", CALLS, async |n| {
        get(&format!("documents/versions/content?version=1&path={}", path(n))).await
    });
    let restore = |n| json!({ "path": path(n), "version": 1, "expectedVersion": 2 });
    table.time("history: restore", CALLS, async |n| {
        send("POST", "documents/versions/restore", restore(n)).await
    });
    let rename = |n| json!({ "fromPath": path(n), "toPath": moved(n), "expectedVersion": 3 });
    table.time("documents: move", CALLS, async |n| send("POST", "documents/move", rename(n)).await);
    for view in ["diff", "manifest"] {
        let route = format!("checkpoints/{}/{view}", made[0]["id"].as_str().unwrap());
        table.time(&format!("checkpoints: {view}"), CALLS, async |_| get(&route).await);
    }
    let delete = async |n| {
        send("DELETE", &format!("documents?expectedVersion=3&path={}", moved(n)), Value::Null).await
    };
    table.time("documents: delete", CALLS, delete);
    table.time("runs: list", CALLS, async |_| get("runs").await);
}

fn runs(table: &Table, person: &Person, edits: usize) {
    let owner = person.keyed(&person.session());
    let (agent, owner) = (Http::new(&owner.with("x-leasehold-run", "night")), Http::new(&owner));
    for edit in 0..edits {
        let body = json!({ "path": note_path(edit / 10), "edits": [{ "op": "append", "content": format!("Line {edit}") }] });
        table.runtime.block_on(agent.send("POST", &person.automation("documents/edit"), body));
    }
    let (show, undo) = (person.automation("runs/night"), person.automation("runs/night/undo"));
    table.time("runs: show (100 or 1,000 edits)", 1, async |_| owner.send("GET", &show, Value::Null).await);
    table.time("runs: preview an undo", 1, async |_| {
        owner.send("POST", &undo, json!({ "dryRun": true })).await
    });
    table.time("runs: undo", 1, async |_| owner.send("POST", &undo, json!({})).await);
    table.command("command: runs show", person, &["runs", "show", "night"]);
}

fn lists(table: &Table, person: &Person, length: usize) {
    let list = inputs::list(&inputs::titles(length));
    person.write("list.md", &list);
    person.write("board.md", format!("---\nkanban-plugin: board\n---\n\n{list}\n## Done\n\n"));
    table.command("command: sync two new files", person, &["sync", person.folder.to_str().unwrap()]);

    for (family, path, listing) in [("todo", "list.md", "documents"), ("kanban", "board.md", "boards")] {
        let door = Door::mcp(&person.connect(&[family, path, "--write"]));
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
            write("kanban_archive_card", &|n| json!({ "card": moved[n]["card"]["ref"] }));
        }
    }
}

fn records(table: &Table, person: &Person, count: usize) {
    let mut random = Random(5);
    for number in 0..count {
        let (title, status) = (random.words(30), ["todo", "doing", "done"][number % 3]);
        let rare = if number % 500 == 250 { RARE_WORD } else { "" };
        let page = format!("---\ntitle: {title}\nstatus: {status}\n---\n{} {rare}\n", random.words(500));
        person.write(&format!("records/{number}.md"), page);
    }
    table.command("command: sync the records", person, &["sync", person.folder.to_str().unwrap()]);
    let door = Door::mcp(&person.connect(&["workspace", "--write"]));
    let tool = |name: &str, calls, arguments: &dyn Fn(usize) -> Value| {
        let job = if calls == 1 { format!("{name}, the first") } else { name.to_owned() };
        table.time(&job, calls, async |n| door.call(name, arguments(n)).await)
    };
    tool("list_records", 1, &|_| json!({}));
    tool("list_records", CALLS, &|_| json!({ "status": "doing" }));
    tool("search", CALLS, &|_| json!({ "q": RARE_WORD }));
    tool("workspace", CALLS, &|_| json!({}));
    let made = tool("create_record", CALLS, &|n| json!({ "title": format!("Record {n}") }));
    tool("update_record", CALLS, &|n| json!({ "id": made[n]["record"]["id"], "status": "done" }));
    tool("append_to_page", CALLS, &|n| json!({ "id": made[n]["record"]["id"], "text": "More" }));
    tool("read_page", CALLS, &|n| json!({ "id": made[n]["record"]["id"] }));

    let frame = |frame| {
        format!(
            "\n## Frame {frame}\n\n{}",
            (0..10).map(|note| format!("- Note {frame}.{note}\n")).collect::<String>()
        )
    };
    let brief: String = (0..count / 200).map(frame).collect();
    let boards = tool("create_board", CALLS, &|n| json!({ "title": format!("Board {n}"), "brief": brief }));
    let board = |n: usize| &boards[n]["board"]["id"];
    tool("read_board", CALLS, &|n| json!({ "id": board(n) }));
    tool("list_boards", CALLS, &|_| json!({}));
    tool(
        "update_board",
        CALLS,
        &|n| json!({ "id": board(n), "brief": brief.replace("Note", "Idea"), "mode": "replace" }),
    );
    tool(
        "edit_board_items",
        CALLS,
        &|n| json!({ "id": board(n), "edits": [{ "op": "add", "text": "One more" }] }),
    );
    tool("trash_board", CALLS, &|n| json!({ "id": board(n) }));
}

fn accounts(table: &Table, person: &Person) {
    let http = Http::new(&person.session());
    let workspace = |route: &str| format!("workspaces/{}/{route}", person.workspace_id);
    for route in ["auth/me", "auth/tokens", "connections", &workspace("members"), &workspace("audit")] {
        let job = format!("GET {}", route.rsplit('/').next().unwrap());
        table.time(&job, CALLS, async |_| http.send("GET", &format!("/api/v1/{route}"), Value::Null).await);
    }
    table.command("command: login", person, &["login", "--email", &person.email]);
    table.command("command: status", person, &["status"]);
    table.command("command: connect", person, &["connect", "todo", "list.md"]);
}
