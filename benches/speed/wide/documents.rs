//! Sync, and the routes for documents, history and runs.

use serde_json::{Value, json};

use super::{CALLS, Table};
use crate::doors::Http;
use crate::harness::Person;
use crate::inputs::{self, RARE_WORD, Random, note_path};

pub fn sync(table: &Table, person: &Person, notes: usize) {
    inputs::write_notes(&person.folder, notes);
    let sync = |job: &str, device: &Person| {
        table.command(job, &mut device.command(&["sync", device.folder.to_str().unwrap()]))
    };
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
pub fn routes(table: &Table, person: &Person, pass: usize) {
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
    table.time("checkpoints: list", CALLS, async |_| get("checkpoints").await);
    table.time("checkpoints: delete", 5, async |n| {
        send("DELETE", &format!("checkpoints/{}", made[n]["id"].as_str().unwrap()), Value::Null).await
    });
    let delete = async |n| {
        send("DELETE", &format!("documents?expectedVersion=3&path={}", moved(n)), Value::Null).await
    };
    table.time("documents: delete", CALLS, delete);
    table.time("runs: list", CALLS, async |_| get("runs").await);
}

pub fn runs(table: &Table, person: &Person, edits: usize) {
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
}
