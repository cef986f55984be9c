//! The planner's decisions. `tests/e2e/sync*.rs` covers carrying them out.

use std::collections::HashMap;

use leasehold_crypto::DocumentPath;
use uuid::Uuid;

use super::incoming::merge_file;
use super::reconcile::{Step, reconcile};
use super::rules::{Kind, Rules, conflict_name};
use super::scan::{Local, Scan};
use super::stamp::{Digest, Stamp};
use super::state::{Base, Entry, Presence, Remote};

/// A workspace and a folder that both began with `a.md` and `b.md`, each holding its own name.
struct Sides {
    entries: HashMap<Uuid, Entry>,
    scan: Scan,
}

fn local(content: &str) -> Local {
    Local { digest: Digest::of(content.as_bytes()), stamp: Stamp { size: 1, ..Stamp::default() } }
}

impl Sides {
    fn add_remote(&mut self, path: &str) -> &mut Entry {
        let (id, presence) = (Uuid::from_u128(self.entries.len() as u128), Presence::Live);
        let remote = Remote {
            kind: Kind::of(path, 1),
            path: path.into(),
            version: 1,
            lifecycle: 1,
            size: 1,
            presence,
        };
        self.entries.entry(id).or_insert(Entry { id, remote, base: None, sent: None })
    }

    fn remote(&mut self, index: u128) -> &mut Remote {
        &mut self.entries.get_mut(&Uuid::from_u128(index)).unwrap().remote
    }

    fn write(&mut self, path: &str, content: &str) {
        self.scan.files.insert(path.into(), local(content));
    }

    fn remove(&mut self, path: &str) {
        self.scan.files.remove(path);
    }
}

#[track_caller]
fn check(change: impl FnOnce(&mut Sides), expected: &[&str]) {
    let mut sides = Sides { entries: HashMap::new(), scan: Scan::default() };
    for path in ["a.md", "b.md"] {
        let Local { digest, stamp } = local(path);
        sides.add_remote(path).base =
            Some(Base { path: path.into(), version: 1, digest, stamp, doubt: None });
        sides.write(path, path);
    }
    change(&mut sides);
    let plan = reconcile(&sides.entries, &sides.scan, &Rules::default());
    let describe = |step: &Step| {
        let name = format!("{step:?}").split(' ').next().unwrap().to_owned();
        format!("{name} {}", step.path()).trim_end().to_owned()
    };
    let skipped = plan.skipped.keys().map(|path| format!("skip {path}"));
    assert_eq!(plan.steps.iter().map(describe).chain(skipped).collect::<Vec<_>>(), expected);
}

#[test]
fn a_change_on_one_side_is_carried_to_the_other() {
    check(|_| {}, &[]);
    check(|sides| sides.write("a.md", "edited"), &["Upload a.md"]);
    check(|sides| sides.remove("a.md"), &["Delete a.md"]);
    check(|sides| sides.remote(0).version += 1, &["Fetch a.md"]);
    check(|sides| sides.remote(0).path = "c.md".into(), &["Rename c.md"]);
    check(|sides| sides.remote(0).presence = Presence::Deleted, &["Trash a.md"]);
    check(|sides| sides.remote(0).presence = Presence::Hidden, &["Trash a.md"]);
}

#[test]
fn a_rename_is_a_move_even_if_only_its_case_changes() {
    for name in ["c.md", "A.md"] {
        let rename = |sides: &mut Sides| {
            sides.remove("a.md");
            sides.write(name, "a.md");
        };
        check(rename, &[&format!("Move {name}")]);
    }
}

#[test]
fn an_edit_outlives_a_deletion() {
    let edited_here = |sides: &mut Sides| {
        sides.write("a.md", "edited");
        sides.remote(0).presence = Presence::Deleted;
    };
    check(edited_here, &["Forget"]);
    let edited_there = |sides: &mut Sides| {
        sides.remove("a.md");
        sides.remote(0).version += 1;
    };
    check(edited_there, &["Forget"]);
}

#[test]
fn a_name_is_freed_before_another_file_takes_it() {
    let swapped = |sides: &mut Sides| {
        sides.remote(0).path = "b.md".into();
        sides.remote(1).path = "a.md".into();
    };
    check(swapped, &["SetAside a.md", "SetAside b.md"]);
    let onto_a_new_file = |sides: &mut Sides| {
        sides.remote(0).path = "c.md".into();
        sides.write("c.md", "mine");
    };
    check(onto_a_new_file, &["Rename c.md", "SetAside c.md"]);
}

#[test]
fn colliding_and_dotted_names_are_skipped() {
    check(|sides| sides.write("A.md", "twin"), &["skip A.md"]);
    check(|sides| _ = sides.add_remote("B.MD"), &["skip B.MD"]);
    check(|sides| _ = sides.add_remote("src/.git/hooks/pre-commit"), &["skip src/.git"]);
}

#[test]
fn listing_a_dot_folder_admits_only_that_folder() {
    let included = [".obsidian/snippets", ".leasehold"].map(|path| DocumentPath::parse(path).unwrap());
    let rules = Rules { included: included.into() };
    assert!(rules.allows_file(".obsidian/snippets/wide.css") && rules.allows_folder(".obsidian"));
    for path in [
        ".obsidian/plugins/x.js",
        ".obsidian/snippets/.git/config",
        ".obsidian/snippets2/x",
        ".leasehold/Sync/journal",
    ] {
        assert!(!rules.allows_file(path), "{path}");
    }
}

#[test]
fn a_conflict_copy_keeps_its_extension_and_fits_a_file_name() {
    let name = conflict_name(&format!("notes/{}.md", "é".repeat(126)));
    assert!(name.starts_with("notes/é") && name.ends_with(").md") && DocumentPath::parse(&name).is_ok());
}

#[test]
fn a_merge_that_would_break_a_canvas_is_a_clash() {
    let (base, remote, local) = (b"[\n]\n", b"[\n1\n]\n", b"[\n2\n]\n");
    assert!(merge_file("list.md", base, remote, local).is_some());
    assert!(merge_file("board.canvas", base, remote, local).is_none());
}
