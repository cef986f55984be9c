//! Bringing a document back to a path that has been used since.

use super::{Script, column};
use crate::harness::*;

impl Script {
    fn named(&mut self, run: &str) -> &Script {
        self.api = self.api.with("x-leasehold-run", run);
        self
    }

    fn post(&self, route: &str, body: Value) -> Reply {
        self.once().post(&self.url(route, &[]), body)
    }
}

#[test]
fn neither_restore_nor_undo_makes_one_name_a_file_and_a_folder() {
    let mut script = Script::new();
    for (run, old, new) in [("below", "d", "d/x.md"), ("above", "e/x.md", "e")] {
        script.named("first").put(old, None, "old").ok();
        script.named(run).delete(old, 1).ok();
        script.named("later").put(new, None, "new").ok();
        script
            .post("documents/versions/restore", json!({"path": old, "version": 1}))
            .refused(409, "PATH_TAKEN");
        script.post(&format!("runs/{run}/undo"), json!({})).refused(409, "UNDO_CONFLICT");
        script.delete(new, 1).ok();
        script.post(&format!("runs/{run}/undo"), json!({})).ok();
        assert_eq!(script.text(old), "old");
    }
}

#[test]
fn a_file_that_the_undo_moves_is_in_the_way_only_if_it_must_stay() {
    let mut script = Script::new();
    for path in ["d", "x.md"] {
        script.named("first").put(path, None, path).ok();
    }
    script.named("tidy").delete("d", 1).ok();
    script.rename("x.md", "d/x.md", 1).ok();
    script.named("later").put("x.md", None, "new").ok();
    let preview = script.post("runs/tidy/undo", json!({"dryRun": true})).ok();
    assert_eq!(column(&preview["files"], "action"), json!(["clash", "clash"]));
    script.delete("x.md", 1).ok();
    script.post("runs/tidy/undo", json!({})).ok();
    assert_eq!(["d", "x.md"].map(|path| script.text(path)), ["d", "x.md"]);
}

#[test]
fn a_file_id_lists_the_versions_of_an_earlier_file_at_a_path() {
    let script = Script::new();
    script.put("a.md", None, "first").ok();
    script.put("a.md", Some(1), "first, again").ok();
    let first = script.get("documents/versions", &[("path", "a.md")]).ok()["fileId"].take();
    script.delete("a.md", 2).ok();
    script.put("b.md", None, "second").ok();
    script.rename("b.md", "a.md", 1).ok();
    let listed = |id: &str| script.get("documents/versions", &[("path", "a.md"), ("fileId", id)]);
    assert_eq!(column(&listed(first.as_str().unwrap()).ok()["versions"], "version"), json!([2, 1]));
    listed(&uuid::Uuid::new_v4().to_string()).refused(404, "NOT_FOUND");
}

#[test]
fn the_command_line_undoes_files_named_as_the_shell_names_them() {
    let mut script = Script::new();
    for path in ["a.md", "b.md", "gone/c.md", "kept.md"] {
        script.named("first").put(path, None, "old").ok();
        script.named("night").put(path, Some(1), "new").ok();
    }
    script.delete("gone/c.md", 2).ok();
    script.person.sync();
    let [there, gone] =
        ["b.md", "gone/c.md"].map(|path| script.person.folder.join(path).display().to_string());
    script.person.ok(&["runs", "undo", "night", "./a.md", &there, &gone]);
    assert_eq!(
        ["a.md", "b.md", "gone/c.md", "kept.md"].map(|path| script.text(path)),
        ["old", "old", "old", "new"]
    );
}

#[test]
fn a_rollback_moves_a_folder_out_of_a_files_way() {
    let script = Script::new();
    for path in ["z.md", "m.md"] {
        script.put(path, None, path).ok();
    }
    script.person.ok(&["checkpoints", "create", "Before"]);
    script.rename("z.md", "b.md", 1).ok();
    script.rename("m.md", "z.md/m.md", 1).ok();
    script.person.ok(&["checkpoints", "rollback", "Before"]);
    assert_eq!(["z.md", "m.md"].map(|path| script.text(path)), ["z.md", "m.md"]);
}
