//! Versions, checkpoints and how long they are kept.

use super::{Script, column};
use crate::harness::*;

impl Script {
    fn versions(&self, path: &str) -> Value {
        column(&self.get("documents/versions", &[("path", path)]).ok()["versions"], "version")
    }

    fn old(&self, path: &str, version: i64) -> Reply {
        self.get("documents/versions/content", &[("path", path), ("version", &version.to_string())])
    }

    fn restore(&self, arguments: Value) -> Reply {
        self.once().post(&self.url("documents/versions/restore", &[]), arguments)
    }

    fn checkpoint(&self, name: &str) -> String {
        let made = self.api.post(&self.url("checkpoints", &[]), json!({ "name": name })).expect(201);
        format!("checkpoints/{}", made["id"].as_str().unwrap())
    }

    /// Every document's path and text.
    pub(super) fn everything(&self) -> Vec<(String, String)> {
        let paths = column(&self.get("documents", &[]).ok()["documents"], "path");
        let paths = paths.as_array().unwrap().iter().map(|path| path.as_str().unwrap());
        paths.map(|path| (path.to_owned(), self.text(path))).collect()
    }
}

/// Long enough that an edit is stored as a splice.
fn draft(number: i64) -> String {
    format!("\u{feff}Draft {number}\r\n{}", "The same words.\r\n".repeat(20))
}

#[test]
fn every_version_can_be_read_and_restored_through_a_move_and_a_deletion() {
    let script = Script::new();
    for version in 1..=12 {
        script.put("a.md", (version > 1).then_some(version - 1), &draft(version)).ok();
    }
    script.rename("a.md", "b.md", 12).ok();
    for version in 1..=12 {
        assert_eq!(script.old("b.md", version).ok()["content"], draft(version));
    }
    for missing in [0, 13, -1] {
        script.old("b.md", missing).refused(404, "NOT_FOUND");
    }
    let first = script.get("documents/versions", &[("path", "b.md"), ("limit", "10")]).ok();
    assert_eq!(first["versions"][0]["userId"], script.person.user_id);
    let cursor = first["nextCursor"].as_str().unwrap();
    let rest = script.get("documents/versions", &[("path", "b.md"), ("cursor", cursor)]).ok();
    assert_eq!((column(&rest["versions"], "version"), &rest["nextCursor"]), (json!([2, 1]), &Value::Null));

    script.restore(json!({ "path": "b.md", "version": 3 })).refused(409, "VERSION_CONFLICT");
    script
        .restore(json!({ "path": "b.md", "version": 3, "expectedVersion": 11 }))
        .refused(409, "VERSION_CONFLICT");
    let (once, arguments) = (script.once(), json!({ "path": "b.md", "version": 3, "expectedVersion": 12 }));
    for _ in 0..2 {
        let restored = once.post(&script.url("documents/versions/restore", &[]), arguments.clone()).ok();
        assert_eq!(restored, json!({ "path": "b.md", "version": 13, "restoredFromVersion": 3 }));
    }
    assert_eq!(script.text("b.md"), draft(3));

    script.delete("b.md", 13).ok();
    let agent = script.person.connect(&["workspace", "--write"]);
    assert_eq!(agent.tool("document_history", json!({ "path": "b.md" })).ok()["deleted"], true);
    agent.tool("restore_document", json!({ "path": "b.md", "version": 7 })).ok();
    assert_eq!(script.text("b.md"), draft(7));
}

#[test]
fn a_rollback_reverses_edits_creations_deletions_and_swapped_paths() {
    let script = Script::new();
    for name in ["edited", "left", "right", "deleted", "usurper", "same"] {
        script.put(&format!("{name}.md"), None, name).ok();
    }
    let (before, checkpoint) = (script.everything(), script.checkpoint("Before the wombat"));
    script.put("edited.md", Some(1), "EDITED").ok();
    script.put("added.md", None, "new").ok();
    script.delete("deleted.md", 1).ok();
    for (from, to) in [("left", "x"), ("right", "left"), ("x", "right"), ("usurper", "deleted")] {
        script.rename(&format!("{from}.md"), &format!("{to}.md"), 1).ok();
    }
    script.delete("deleted.md", 1).ok();
    script.put("left.md", Some(1), "moved, then edited").ok();
    let after = script.everything();

    let diff = script.get(&format!("{checkpoint}/diff"), &[]).ok();
    let statuses = ["added", "deleted", "deleted", "modified", "moved", "moved"];
    assert_eq!(column(&diff["changes"], "status"), json!(statuses));
    let manifest = script.get(&format!("{checkpoint}/manifest"), &[]).ok();
    assert_eq!(manifest["expectedHeadCursor"], script.get("changes", &[]).ok()["changeCursor"]);

    script.person.ok(&["checkpoints", "rollback", "Before the wombat", "--dry-run"]);
    assert_eq!(script.everything(), after);
    let rollback = script.person.json(&["checkpoints", "rollback", "Before the wombat"]);
    assert_eq!(script.everything(), before);
    assert_eq!(script.get(&format!("{checkpoint}/diff"), &[]).ok()["changes"], json!([]));

    script.person.ok(&["runs", "undo", rollback["run"].as_str().unwrap()]);
    assert_eq!(script.everything(), after);
    Stack::shared().assert_never_stored("wombat");

    let agent = script.person.connect(&["workspace", "--write"]);
    agent.api.delete(&script.url(&checkpoint, &[])).refused(403, "FORBIDDEN_SCOPE");
    script.api.delete(&script.url(&checkpoint, &[])).ok();
    script.get(&format!("{checkpoint}/diff"), &[]).refused(404, "NOT_FOUND");
}

#[test]
fn old_history_goes_unless_a_checkpoint_a_run_or_a_chain_needs_it() {
    let stack = Stack::private();
    let person = stack.person();
    let mut script = Script { api: person.keyed(&person.token(&["full"])), person };
    let mut write = |run: &str, versions: std::ops::RangeInclusive<i64>| {
        script.api = script.api.with("x-leasehold-run", run);
        for version in versions {
            script.put("a.md", (version > 1).then_some(version - 1), &draft(version)).ok();
        }
        script.checkpoint(run)
    };
    let [early, late, recent] = [write("early", 1..=3), write("late", 4..=29), write("recent", 30..=31)];
    for checkpoint in [late, recent] {
        script.api.delete(&script.url(&checkpoint, &[])).ok();
    }
    stack.sql("UPDATE docs.runs SET last_write_at = now() - interval '91 days' WHERE name <> 'recent'");
    // The recent run replaced version 29, which is spliced on those before it.
    let snapshot: i64 =
        stack.sql_one("SELECT snapshot_version FROM docs.versions WHERE version = 29").parse().unwrap();
    assert!((10..29).contains(&snapshot));
    let sweep_leaves = |early: &[i64]| {
        let versions: Value = (snapshot..=31).rev().chain(early.iter().copied()).collect();
        stack.crash("docs");
        eventually("the sweep is done", || script.versions("a.md") == versions);
    };

    sweep_leaves(&[3, 2, 1]);
    assert_eq!(script.old("a.md", 3).ok()["content"], draft(3));
    assert_eq!(column(&script.get("runs", &[]).ok()["runs"], "name"), json!(["recent"]));
    assert_eq!(script.get("changes", &[]).ok()["changes"].as_array().unwrap().len(), 31);
    assert_eq!(script.get(&format!("{early}/manifest"), &[]).ok()["operations"][0]["version"], 3);

    script.api.delete(&script.url(&early, &[])).ok();
    sweep_leaves(&[]);
    let expired = script.get("changes", &[("afterCursor", "5")]).refused(409, "CHANGE_CURSOR_EXPIRED");
    assert_eq!(expired["details"], json!({ "requestedCursor": 5, "compactionFloor": 29 }));
    script.person.ok(&["runs", "undo", "recent"]);
    assert_eq!(script.text("a.md"), draft(29));
}
