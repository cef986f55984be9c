use super::*;

#[test]
fn a_write_needs_the_version_it_replaces() {
    let script = Script::new();
    assert_eq!(
        script.put("a.md", None, "one").expect(201),
        json!({ "path": "a.md", "version": 1, "isNew": true })
    );
    assert_eq!(
        script.put("a.md", Some(1), "two").expect(200),
        json!({ "path": "a.md", "version": 2, "isNew": false })
    );

    for stale in [None, Some(1), Some(3)] {
        assert_eq!(
            script.put("a.md", stale, "lost").refused(409, "VERSION_CONFLICT")["details"]["currentVersion"],
            2
        );
    }
    assert_eq!(
        script.put("b.md", Some(1), "lost").refused(409, "VERSION_CONFLICT")["details"],
        json!({ "currentVersion": null })
    );
    script.delete("a.md", 1).refused(409, "VERSION_CONFLICT");
    script.once().delete(&script.document_url("a.md", None)).refused(400, "VALIDATION_FAILED");
    assert_eq!(script.text("a.md"), "two");

    assert_eq!(script.delete("a.md", 2).ok(), json!({ "path": "a.md", "version": 2, "ok": true }));
    script.delete("a.md", 2).refused(404, "NOT_FOUND");
    assert_eq!(script.put("a.md", None, "three").expect(201)["version"], 3);
}

#[test]
fn of_sixteen_writers_on_one_version_exactly_one_lands() {
    let script = Script::new();
    script.put("a.md", None, "start").ok();
    let statuses = in_parallel(16, |writer| script.put("a.md", Some(1), &writer.to_string()).status);
    let winners: Vec<_> = (0..16).filter(|&writer| statuses[writer] == 200).collect();
    assert_eq!((winners.len(), statuses.iter().filter(|&&status| status == 409).count()), (1, 15));
    assert_eq!(script.text("a.md"), winners[0].to_string());
}

#[test]
fn a_failure_does_not_fail_the_writes_committed_beside_it() {
    let script = Script::new();
    let statuses = in_parallel(24, |writer| {
        let expected = (writer % 2 == 1).then_some(7);
        script.put(&format!("{writer}.md"), expected, "text").status
    });
    assert_eq!(statuses, [201, 409].repeat(12));
    assert_eq!(script.get("documents", &[]).ok()["changeCursor"], 12);
}

#[test]
fn a_move_keeps_the_file_and_names_each_failure() {
    let script = Script::new();
    script.put("a.md", None, "one").ok();
    script.put("taken.md", None, "other").ok();
    let id = script.get("documents", &[]).ok()["documents"][0]["fileId"].clone();

    script.rename("missing.md", "b.md", 1).refused(404, "MOVE_SOURCE_NOT_FOUND");
    script.rename("a.md", "taken.md", 1).refused(409, "MOVE_DESTINATION_CONFLICT");
    script.rename("a.md", "b.md", 2).refused(409, "VERSION_CONFLICT");
    assert_eq!(
        script.rename("a.md", "b.md", 1).ok(),
        json!({ "fileId": id, "fromPath": "a.md", "toPath": "b.md", "version": 1, "changeCursor": 4 })
    );
    assert_eq!(script.text("b.md"), "one");
    assert_eq!(script.put("a.md", None, "new").expect(201)["version"], 1);
}

#[test]
fn an_edit_changes_only_its_target_or_lists_the_candidates() {
    let script = Script::new();
    script
        .put(
            "a.md",
            None,
            "---\r\nstatus: draft # why\r\n---\r\n# A\r\n\r\nsame\r\n\r\n# B\r\n\r\nsame\r\nodd\r\n",
        )
        .ok();
    let refusal = script
        .edit("a.md", json!([{ "op": "replace", "oldText": "same", "newText": "x" }]))
        .refused(422, "EDIT_REFUSED");
    assert_eq!(refusal["details"]["candidates"].as_array().unwrap().len(), 2);
    let half_good = json!([{ "op": "append", "content": "lost" }, { "op": "replace_section", "section": "C", "content": "x" }]);
    script.edit("a.md", half_good).refused(422, "EDIT_REFUSED");
    script.edit("a.md", json!([{ "op": "replace", "oldText": "odd" }])).refused(400, "VALIDATION_FAILED");

    let edits = json!([
        { "op": "replace", "oldText": "odd", "newText": "even" },
        { "op": "set_frontmatter", "key": "status", "value": "final" },
    ]);
    assert_eq!(script.edit("a.md", edits).ok(), json!({ "path": "a.md", "version": 2, "changed": true }));
    assert_eq!(
        script.text("a.md"),
        "---\r\nstatus: final # why\r\n---\r\n# A\r\n\r\nsame\r\n\r\n# B\r\n\r\nsame\r\neven\r\n"
    );
    let nothing = json!([{ "op": "set_frontmatter", "key": "status", "value": "final" }]);
    assert_eq!(script.edit("a.md", nothing).ok(), json!({ "path": "a.md", "version": 2, "changed": false }));
}

#[test]
fn small_edits_are_stored_as_splices_in_bounded_chains() {
    let script = Script::new();
    let mut text: String = (0..300).map(|line| format!("line {line:03} is open\n")).collect();
    script.put("a.md", None, &text).ok();
    for line in 0..40 {
        let (old, new) = (format!("{line:03} is open"), format!("{line:03} is done"));
        script.edit("a.md", json!([{ "op": "replace", "oldText": old, "newText": new }])).ok();
        text = text.replace(&old, &new);
    }
    let snapshots = format!(
        "SELECT version FROM docs.versions WHERE workspace_id = '{}' AND length(body) > 100 ORDER BY 1",
        script.person.workspace_id
    );
    assert_eq!(Stack::shared().sql(&snapshots).concat(), ["1", "21", "41"]);
    script.person.sync();
    assert_eq!(script.person.read("a.md"), text);
}

#[test]
fn a_document_holds_eight_mebibytes_and_no_more() {
    let script = Script::new();
    let largest = "x".repeat(8 << 20);
    script.put("a.md", None, &largest).expect(201);
    script.put("b.md", None, &format!("{largest}x")).refused(413, "PAYLOAD_TOO_LARGE");
    assert_eq!(script.text("a.md").len(), largest.len());
}

#[test]
fn one_name_is_never_both_a_document_and_a_folder() {
    let script = Script::new();
    script.put("plans/a.md", None, "one").ok();
    script.put("b.md", None, "two").ok();
    script.put("plans", None, "").refused(409, "PATH_TAKEN");
    script.put("b.md/c.md", None, "").refused(409, "PATH_TAKEN");
    script.rename("b.md", "plans", 1).refused(409, "MOVE_DESTINATION_CONFLICT");
    script.rename("plans/a.md", "plans", 1).ok();
}
