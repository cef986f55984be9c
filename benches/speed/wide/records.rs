//! The REST routes for records and boards.

use serde_json::{Value, json};

use super::{CALLS, Table};
use crate::doors::Http;
use crate::harness::Person;
use crate::inputs::{RARE_WORD, Random};

pub fn run(table: &Table, person: &Person, count: usize) {
    let mut random = Random(5);
    for number in 0..count {
        let (title, status) = (random.words(30), ["todo", "doing", "done"][number % 3]);
        let rare = if number % 500 == 250 { RARE_WORD } else { "" };
        let page = format!("---\ntitle: {title}\nstatus: {status}\n---\n{} {rare}\n", random.words(500));
        person.write(&format!("records/{number}.md"), page);
    }
    person.sync();
    let http = Http::new(&person.connect(&["workspace", "--write"]).api);
    table.time("records: first list after an unlock", 1, async |_| {
        http.send("GET", "/api/v1/records", Value::Null).await
    });
    let time = |method: &str, route: &str, ids: &[&str], body: Value| {
        let path = |n: usize| format!("/api/v1/{}", route.replace("{id}", ids.get(n).unwrap_or(&"")));
        table.time(&format!("{method} {route}"), CALLS, async |n| {
            http.send(method, &path(n), body.clone()).await
        })
    };
    for route in
        ["workspace", "records?status=doing", &format!("search?q={RARE_WORD}"), "cycles", "labels", "boards"]
    {
        time("GET", route, &[], Value::Null);
    }
    let (record, board) =
        (json!({ "title": "New" }), json!({ "title": "New", "brief": "## Ideas\n\n- First\n" }));
    for (kind, new) in [("record", record), ("board", board)] {
        let made = time("POST", &format!("{kind}s"), &[], new);
        let ids: Vec<_> = made.iter().map(|reply| reply[kind]["id"].as_str().unwrap()).collect();
        let one = format!("{kind}s/{{id}}");
        time("GET", &one, &ids, Value::Null);
        time("GET", &format!("{one}/markdown"), &ids, Value::Null);
        time("PATCH", &one, &ids, json!({ "title": "Renamed" }));
        if kind == "board" {
            time(
                "POST",
                &format!("{one}/items"),
                &ids,
                json!({ "edits": [{ "op": "add", "text": "More" }] }),
            );
        }
        time("DELETE", &one, &ids, Value::Null);
    }
}
