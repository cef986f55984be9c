use super::*;

#[test]
fn a_listing_pages_in_path_order() {
    let script = Script::new();
    for path in ["b/2.md", "a.md", "b/1.md", "b/3.md", "c.md"] {
        script.put(path, None, "text").expect(201);
    }
    script.delete("b/3.md", 1).ok();

    let first = script.get("documents", &[("limit", "2")]).ok();
    assert_eq!(column(&first["documents"], "path"), json!(["a.md", "b/1.md"]));
    assert_eq!(first["changeCursor"], 6);
    let second =
        script.get("documents", &[("limit", "2"), ("cursor", first["nextCursor"].as_str().unwrap())]).ok();
    assert_eq!(column(&second["documents"], "path"), json!(["b/2.md", "c.md"]));
    assert!(second["nextCursor"].is_null());
    assert_eq!(
        column(&script.get("documents", &[("prefix", "b/")]).ok()["documents"], "path"),
        json!(["b/1.md", "b/2.md"])
    );

    for bad in [("limit", "0"), ("limit", "1001"), ("cursor", "not one")] {
        script.get("documents", &[bad]).refused(400, "VALIDATION_FAILED");
    }
}

#[test]
fn content_is_exact_and_a_cut_keeps_characters_whole() {
    let script = Script::new();
    let text = "\u{feff}caf\u{e9}\r\n\tend\0";
    script.put("cafe\u{301}.md", None, text).expect(201);
    assert_eq!(script.text("caf\u{e9}.md"), text);

    let cut = script.get("documents/content", &[("path", "caf\u{e9}.md"), ("maxBytes", "7")]).ok();
    assert_eq!(cut["content"], "\u{feff}caf");
    assert_eq!(
        (&cut["size"], &cut["totalBytes"], &cut["truncated"]),
        (&json!(6), &json!(text.len()), &json!(true))
    );

    script.get("documents/content", &[("path", "other.md")]).refused(404, "NOT_FOUND");
    for path in ["../up.md", "/root.md", "a//b.md", "", "a\nb.md"] {
        script.get("documents/content", &[("path", path)]).refused(400, "INVALID_PATH");
    }
}

#[test]
fn search_finds_lines_however_the_file_was_saved() {
    let script = Script::new();
    script.put("unix.md", None, "# Plan\nbook the van\nvan again\n").ok();
    script.put("windows.md", None, "\u{feff}# Plan\r\nBook the VAN\r\n").ok();
    script.put("sub/mac.md", None, "re\u{301}sume\u{301}\n").ok();
    let search = |query: &[(&str, &str)]| script.get("search", query).ok();

    assert_eq!(search(&[("pattern", "^# Plan$")])["paths"], json!(["unix.md", "windows.md"]));
    assert_eq!(search(&[("pattern", "r\u{e9}sum\u{e9}")])["paths"], json!(["sub/mac.md"]));
    assert_eq!(search(&[("pattern", r"Plan\s+book")])["paths"], json!([]));
    assert_eq!(search(&[("pattern", "."), ("prefix", "sub/")])["totalFiles"], 1);
    assert_eq!(
        search(&[("pattern", "van"), ("mode", "count")])["counts"],
        json!([{ "path": "unix.md", "count": 2 }])
    );
    assert_eq!(
        search(&[("pattern", "van$"), ("mode", "content"), ("ignoreCase", "true")])["matches"],
        json!([
            { "path": "unix.md", "line": 2, "excerpt": "book the van" },
            { "path": "windows.md", "line": 2, "excerpt": "Book the VAN" },
        ])
    );
    assert_eq!(search(&[("pattern", "Plan"), ("limit", "1")])["truncated"], true);
    assert_eq!(search(&[("pattern", "Plan"), ("limit", "2")])["truncated"], false);

    for pattern in ["(", r"(a)\1", r"(\w{500}){500}", ""] {
        script.get("search", &[("pattern", pattern)]).refused(400, "INVALID_PATTERN");
    }
}

#[test]
fn search_covers_every_document_and_sees_a_sync_at_once() {
    let script = Script::new();
    for number in 0..600 {
        script.person.write(&format!("note {number:03}.md"), format!("Note {number}\n"));
    }
    script.person.sync();
    let found = script.get("search", &[("pattern", "Note 599")]).ok();
    assert_eq!((&found["paths"], &found["scannedFiles"]), (&json!(["note 599.md"]), &json!(600)));

    script.person.write("note 599.md", "Rewritten\n");
    script.person.sync();
    assert_eq!(script.get("search", &[("pattern", "Note 599")]).ok()["paths"], json!([]));
}

#[test]
fn a_workspace_connection_has_the_same_documents_as_tools() {
    let script = Script::new();
    let agent = script.person.connect(&["workspace", "--write"]);
    let made = agent.mcp_tool("write_document", json!({ "path": "a.md", "content": "one\n" }));
    assert_eq!(made["structuredContent"], json!({ "path": "a.md", "version": 1, "isNew": true }));
    agent
        .tool("edit_document", json!({ "path": "a.md", "edits": [{ "op": "append", "content": "two" }] }))
        .ok();
    agent.tool("move_document", json!({ "fromPath": "a.md", "toPath": "b.md", "expectedVersion": 2 })).ok();

    assert_eq!(agent.tool("search_documents", json!({ "pattern": "two" })).ok()["paths"], json!(["b.md"]));
    assert_eq!(agent.tool("read_document", json!({ "path": "b.md" })).ok()["content"], script.text("b.md"));
    agent.tool("delete_document", json!({ "path": "b.md", "expectedVersion": 2 })).ok();
    assert_eq!(agent.tool("list_documents", json!({})).ok()["documents"], json!([]));
}

#[test]
fn search_numbers_the_lines_of_a_long_document() {
    let script = Script::new();
    let lines = (1..=30_000).map(|line| if line % 10_000 == 0 { "wanted\n" } else { "something else\n" });
    script.put("long.md", None, &lines.collect::<String>()).ok();
    let found = script.get("search", &[("pattern", "^wanted$"), ("mode", "content")]).ok();
    assert_eq!(column(&found["matches"], "line"), json!([10_000, 20_000, 30_000]));
    for pattern in [r"\Awanted\z", "(?-m)^wanted$"] {
        assert_eq!(script.get("search", &[("pattern", pattern), ("mode", "content")]).ok(), found);
    }
}
