//! Two machines keeping one workspace in step.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use crate::harness::*;

/// Every file outside `.leasehold`, by its name on disk.
pub fn files(person: &Person) -> BTreeMap<String, Vec<u8>> {
    fn visit(root: &Path, folder: &Path, found: &mut BTreeMap<String, Vec<u8>>) {
        for entry in fs::read_dir(folder).unwrap().map(Result::unwrap) {
            let (path, kind) = (entry.path(), entry.file_type().unwrap());
            if kind.is_dir() && entry.file_name() != ".leasehold" {
                visit(root, &path, found);
            } else if kind.is_file() {
                found.insert(
                    path.strip_prefix(root).unwrap().to_string_lossy().into(),
                    fs::read(&path).unwrap(),
                );
            }
        }
    }
    let mut found = BTreeMap::new();
    visit(&person.folder, &person.folder, &mut found);
    found
}

pub fn names(person: &Person) -> Vec<String> {
    files(person).into_keys().collect()
}

/// A report's changes, as `action path`.
pub fn changes(report: &Value) -> Vec<String> {
    let line = |change: &Value| {
        format!("{} {}", change["action"].as_str().unwrap(), change["path"].as_str().unwrap())
    };
    report["changes"].as_array().unwrap().iter().map(line).collect()
}

pub fn sync_with<'a>(person: &'a Person, flags: &[&'a str]) -> Vec<&'a str> {
    [&["sync", person.folder.to_str().unwrap()], flags].concat()
}

/// One person's two machines, both holding these files.
pub fn two_machines(stack: &Stack, notes: &[(&str, &str)]) -> (Person, Person) {
    let laptop = stack.person();
    notes.iter().for_each(|(path, content)| laptop.write(path, content));
    laptop.sync();
    let desktop = laptop.device();
    desktop.sync();
    (laptop, desktop)
}

pub fn rename(person: &Person, from: &str, to: &str) {
    fs::create_dir_all(person.folder.join(to).parent().unwrap()).unwrap();
    fs::rename(person.folder.join(from), person.folder.join(to)).unwrap();
}

pub fn remove(person: &Person, path: &str) {
    fs::remove_file(person.folder.join(path)).unwrap();
}

fn trashed(person: &Person, path: &str) -> Vec<String> {
    let days = fs::read_dir(person.folder.join(".leasehold/trash")).unwrap();
    days.filter_map(|day| fs::read_to_string(day.unwrap().path().join(path)).ok()).collect()
}

fn document(person: &Person, path: &str) -> Value {
    person.keyed(&person.session()).get(&person.automation(&format!("documents/content?path={path}"))).ok()
}

#[test]
fn bytes_and_names_arrive_exactly() {
    let stack = Stack::shared();
    let laptop = stack.person();
    let secret = unique("planted");
    let picture: Vec<u8> = (0..2_500_000u32).map(|n| (n % 251) as u8).collect();
    for (path, content) in [
        ("latin 1.md", &b"caf\xe9\r\n\tno final newline"[..]),
        ("utf-16.txt", b"\xff\xfeh\0i\0\n\0"),
        ("empty.md", b""),
        ("empty.png", b""),
        ("deep/er/\u{1f3e0} plan #1 & 100%.md", b"\xef\xbb\xbf---\nzip: 01234\n---\n"),
        ("pictures/van.png", &picture),
        ("pictures/one chunk.bin", &picture[..1 << 20]),
        (&format!("{secret}.md"), secret.as_bytes()),
        (&format!("{secret}.pdf"), secret.as_bytes()),
    ] {
        laptop.write(path, content);
    }
    let before = files(&laptop);
    assert_eq!(changes(&laptop.sync()).len(), before.len());
    let desktop = laptop.device();
    desktop.sync();

    assert!(files(&laptop) == before && files(&desktop) == before);
    assert_eq!(laptop.ok(&sync_with(&laptop, &[])), "Up to date.\n");
    stack.assert_never_stored(&secret);
}

#[test]
fn a_name_in_nfd_is_one_file_with_its_nfc_form() {
    let (nfd, nfc) = ("cafe\u{301}/re\u{301}sume\u{301}.md", "caf\u{e9}/r\u{e9}sum\u{e9}.md");
    let (laptop, desktop) = two_machines(Stack::shared(), &[(nfd, "one\n")]);
    desktop.write(nfc, "two\n");
    desktop.write("caf\u{e9}/new.md", "new\n");
    assert_eq!(changes(&desktop.sync()).len(), 2);
    laptop.sync();
    assert_eq!(names(&laptop), ["cafe\u{301}/new.md", nfd]);
    assert_eq!(laptop.read(nfd), "two\n");
}

#[test]
#[cfg(target_os = "linux")]
fn colliding_names_are_reported_and_never_merged() {
    let (laptop, desktop) =
        two_machines(Stack::shared(), &[("Plan.md", "upper\n"), ("\u{e9}.md", "composed\n")]);
    laptop.write("plan.md", "lower\n");
    laptop.write("e\u{301}.md", "decomposed\n");
    let before = files(&laptop);
    let report = laptop.sync();
    assert!(changes(&report).is_empty());
    assert!(report["skipped"]["plan.md"].as_str().unwrap().contains("collides with Plan.md"));
    assert!(report["skipped"]["\u{e9}.md"].as_str().unwrap().contains("normal form"));
    assert_eq!(files(&laptop), before);
    assert!(changes(&desktop.sync()).is_empty());
}

#[test]
fn edits_on_both_sides_merge_against_the_original() {
    let (laptop, desktop) = two_machines(Stack::shared(), &[("a.md", "one\r\ntwo\r\nthree")]);
    for text in ["1\r\ntwo\r\nthree", "ONE\r\ntwo\r\nthree"] {
        laptop.write("a.md", text);
        laptop.sync();
    }
    desktop.write("a.md", "one\r\nTWO\r\nthree\r\nfour");
    assert_eq!(changes(&desktop.sync()), ["merge a.md", "upload a.md"]);
    laptop.sync();
    assert_eq!(laptop.read("a.md"), "ONE\r\nTWO\r\nthree\r\nfour");
    assert_eq!(files(&laptop), files(&desktop));
}

#[test]
fn a_clash_keeps_both_copies_and_says_so() {
    let (laptop, desktop) = two_machines(Stack::shared(), &[("a.md", "base\n"), ("b.png", "base")]);
    for (machine, text) in [(&laptop, "laptop\n"), (&desktop, "desktop\n")] {
        ["a.md", "b.png", "new.md"].iter().for_each(|path| machine.write(path, text));
        machine.write("same.md", "same\n");
    }
    laptop.sync();
    let said = desktop.ok(&sync_with(&desktop, &[]));
    assert_eq!(said.matches("both versions were kept").count(), 3, "{said}");
    laptop.sync();

    assert_eq!(files(&laptop), files(&desktop));
    assert_eq!(names(&laptop).len(), 7);
    for name in names(&laptop).iter().filter(|name| *name != "same.md") {
        assert_eq!(laptop.read(name), if name.contains("(conflict ") { "desktop\n" } else { "laptop\n" });
    }
}

#[test]
fn a_rename_is_a_move_that_meets_the_other_sides_edit() {
    let (laptop, desktop) =
        two_machines(Stack::shared(), &[("old/a.md", "one\ntwo\n"), ("old/b.png", "picture")]);
    rename(&laptop, "old", "new");
    assert_eq!(changes(&laptop.sync()), ["move old/a.md", "move old/b.png"]);
    desktop.write("old/a.md", "one\nTWO\n");
    assert_eq!(changes(&desktop.sync()), ["rename old/a.md", "rename old/b.png", "upload new/a.md"]);
    assert!(!desktop.folder.join("old").exists());

    let after = document(&laptop, "new/a.md");
    let catalog = laptop.session().get(&format!("/api/v1/workspaces/{}/sync/catalog", laptop.workspace_id));
    assert_eq!(catalog.ok()["files"].as_array().unwrap().len(), 1, "one file, with one history");
    assert_eq!((&after["version"], &after["content"]), (&json!(2), &json!("one\nTWO\n")));
}

#[test]
fn files_that_swapped_names_keep_their_local_edits() {
    let (laptop, desktop) = two_machines(Stack::shared(), &[("a.md", "first\n"), ("b.md", "second\n")]);
    for (from, to) in [("a.md", "c.md"), ("b.md", "a.md"), ("c.md", "b.md")] {
        rename(&laptop, from, to);
        laptop.sync();
    }
    desktop.write("a.md", "first, edited\n");
    desktop.sync();
    laptop.sync();
    assert_eq!(names(&desktop), ["a.md", "b.md"]);
    assert_eq!([laptop.read("a.md"), laptop.read("b.md")], ["second\n", "first, edited\n"]);
}

#[test]
fn saving_by_rename_is_an_edit_and_keeps_a_grant() {
    let laptop = Stack::shared().person();
    laptop.write("list.md", "- [ ] Pack\n");
    laptop.sync();
    let agent = laptop.connect(&["todo", "list.md"]);
    rename(&laptop, "list.md", "list backup.md");
    laptop.write("list.md", "- [ ] Pack\n- [ ] Label\n");
    assert_eq!(changes(&laptop.sync()), ["upload list backup.md", "upload list.md"]);
    assert_eq!(agent.tool("todo_read", json!({ "documentId": agent.document_id() })).ok()["total"], 2);
}

#[test]
fn a_deletion_goes_to_the_trash_and_loses_to_an_edit() {
    let notes = [("gone.md", "gone\n"), ("gone.png", "picture"), ("edited.md", "old\n"), ("new.png", "old")];
    let (laptop, desktop) = two_machines(Stack::shared(), &notes);
    ["gone.md", "gone.png", "edited.md"].iter().for_each(|path| remove(&laptop, path));
    laptop.write("new.png", "new");
    laptop.sync();
    desktop.write("edited.md", "new\n");
    desktop.sync();
    laptop.sync();

    assert_eq!(names(&desktop), ["edited.md", "new.png"]);
    assert_eq!(files(&laptop), files(&desktop));
    assert_eq!(
        ["gone.md", "gone.png", "new.png"].map(|path| trashed(&desktop, path)),
        [["gone\n"], ["picture"], ["old"]]
    );
    assert_eq!(document(&laptop, "edited.md")["version"], 2);
}

#[test]
fn an_edit_that_keeps_size_and_time_is_seen() {
    let (laptop, _) = two_machines(Stack::shared(), &[("a.md", "one\n")]);
    let file = laptop.folder.join("a.md");
    let modified = file.metadata().unwrap().modified().unwrap();
    laptop.write("a.md", "two\n");
    fs::File::open(file).unwrap().set_modified(modified).unwrap();
    assert_eq!(changes(&laptop.sync()), ["upload a.md"]);
}

#[test]
fn a_note_that_outgrows_a_document_carries_on_as_an_attachment() {
    let (laptop, desktop) = two_machines(Stack::shared(), &[("log.md", "short\n")]);
    for content in [vec![b'x'; (8 << 20) + 1], b"short again\n".to_vec()] {
        laptop.write("log.md", content);
        laptop.sync();
        desktop.sync();
        assert!(files(&laptop) == files(&desktop));
    }
}

#[test]
fn a_dry_run_lists_changes_and_makes_none() {
    let (laptop, desktop) = two_machines(Stack::shared(), &[("a.md", "a\n"), ("b.md", "b\n")]);
    laptop.write("a.md", "edited\n");
    laptop.sync();
    desktop.write("c.md", "c\n");
    remove(&desktop, "b.md");
    let before = files(&desktop);
    let planned = changes(&desktop.json(&sync_with(&desktop, &["--dry-run"])));
    assert_eq!(planned, ["download a.md", "delete b.md", "upload c.md"]);
    assert_eq!(files(&desktop), before);
    assert_eq!(changes(&desktop.sync()), planned);
    laptop.write("b.md", "edited after its deletion\n");
    assert_eq!(changes(&laptop.json(&sync_with(&laptop, &["--dry-run"]))), ["upload b.md", "download c.md"]);

    let unmade = desktop.folder.with_file_name("unmade");
    desktop.ok(&["sync", unmade.to_str().unwrap(), "--dry-run"]);
    assert!(!unmade.exists());
}

#[test]
fn watching_carries_changes_both_ways() {
    let (laptop, desktop) = two_machines(Stack::shared(), &[("list.md", "- [ ] Pack\n")]);
    let agent = laptop.connect(&["todo", "list.md"]);
    let _watchers = [&laptop, &desktop].map(|machine| {
        let log = machine.folder.with_file_name("watch.log");
        let watcher = Background::start(&machine.command(&sync_with(machine, &["--watch"])), &log, None);
        watcher.wait_for("Up to date.");
        watcher
    });
    assert!(laptop.fails(&sync_with(&laptop, &[])).contains("Another `leasehold sync` is running"));

    rename(&laptop, "list.md", "list.md~");
    desktop.write("new/picture.png", "picture");
    std::thread::sleep(std::time::Duration::from_millis(300));
    laptop.write("list.md", "- [x] Pack\n");
    remove(&laptop, "list.md~");
    eventually("both edits cross", || desktop.read("list.md") == "- [x] Pack\n" && names(&laptop).len() == 2);
    assert_eq!(files(&laptop), files(&desktop));
    agent.tool("todo_read", json!({ "documentId": agent.document_id() })).ok();
}

/// Seeded edits, renames and deletions on three machines. Each written line is unique, and survives somewhere
/// unless a machine that had seen it removed it. `LEASEHOLD_TEST_SEED` picks another history.
#[test]
fn random_work_on_three_machines_converges_and_loses_no_line() {
    use leasehold_client::sync::{Folder, Options};
    use leasehold_client::{Client, Vault, Workspace};

    let (laptop, desktop) = two_machines(Stack::shared(), &[("anchor.md", "never touched\n")]);
    let client = Client::new(&laptop.url).unwrap().with_token(laptop.session().token().into());
    let vault = Vault::new(Workspace { client, id: laptop.workspace_id.parse().unwrap() }, laptop.keyring());
    let sync = |machine: &Person| {
        let mut folder =
            Folder::open(&machine.folder, Options { allow_deletes: true, ..Options::default() }).unwrap();
        let report = block_on(folder.sync(&vault, &|_| {})).unwrap();
        assert!(report.failed.is_empty() && report.skipped.is_empty(), "{report:?}");
    };
    let machines = [&laptop, &desktop, &laptop.device()];
    let mut seed: u64 = std::env::var("LEASEHOLD_TEST_SEED").map_or(1, |seed| seed.parse().unwrap());
    let mut pick = |choices: usize| {
        seed = seed.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (seed >> 33) as usize % choices
    };
    let paths = ["a.md", "b.md", "c.md", "in/d.md", "in/e.md", "f.png", "in/g.png"];
    let mut unremoved = std::collections::BTreeSet::new();
    for turn in 0..120 {
        let (machine, path, other) = (machines[pick(3)], paths[pick(paths.len())], paths[pick(paths.len())]);
        let text = fs::read_to_string(machine.folder.join(path)).ok();
        match (pick(10), text) {
            (0..3, _) => sync(machine),
            (3, Some(text)) => {
                unremoved.retain(|line| !text.contains(line));
                remove(machine, path);
            }
            (4..6, Some(_)) if !machine.folder.join(other).exists() => rename(machine, path, other),
            (_, text) => {
                let (text, line) = (text.unwrap_or_default(), format!("turn {turn}\n"));
                machine.write(path, if pick(2) == 0 { format!("{line}{text}") } else { text + &line });
                unremoved.insert(line);
            }
        }
    }
    machines.iter().cycle().take(6).for_each(|machine| sync(machine));
    assert!(machines.iter().all(|machine| files(machine) == files(&laptop)));
    let kept = String::from_utf8(files(&laptop).into_values().flatten().collect()).unwrap();
    unremoved.retain(|line| !kept.contains(line));
    assert!(unremoved.is_empty(), "lost {unremoved:?}");
}

#[test]
fn a_folder_wins_over_a_file_of_its_name() {
    // These are attachments, whose names the server does not hold against a new document's folder.
    let (person, other) = two_machines(Stack::shared(), &[("edited", "file"), ("kept", "file")]);
    other.write("new", "file");
    other.sync();
    person.write("edited", "mine");
    let api = person.keyed(&person.session());
    for path in ["edited/a.md", "kept/a.md", "new/deep/a.md"] {
        person.create(&api, path, "text").expect(201);
    }
    for machine in [&person, &person, &person.device()] {
        let report = machine.sync();
        let skipped: Vec<_> = report["skipped"].as_object().unwrap().keys().collect();
        assert_eq!(skipped, ["edited", "kept", "new"]);
        assert_eq!(["edited/a.md", "kept/a.md", "new/deep/a.md"].map(|path| machine.read(path)), ["text"; 3]);
        assert!(files(machine).values().any(|content| content == b"mine"));
    }
    assert_eq!(trashed(&person, "kept"), ["file"]);
}

#[test]
fn what_a_killed_sync_left_staged_goes_to_the_trash() {
    let person = Stack::shared().person();
    person.write("van.png", "new");
    person.sync();
    person.write(".leasehold/sync/staging/0123", "old");
    assert!(changes(&person.sync()).is_empty());
    assert_eq!(trashed(&person, "interrupted/0123"), ["old"]);
}

#[test]
fn a_folder_that_does_not_exist_is_announced_before_and_after_it_is_created() {
    let person = Stack::shared().person();
    let folder = person.home.join("ntoes");
    let arguments = ["sync", folder.to_str().unwrap()];
    let unasked = fails(person.command(&arguments).env_remove("LEASEHOLD_PASSPHRASE"));
    assert!(unasked.contains("ntoes does not exist") && !folder.exists(), "{unasked}");
    assert!(person.ok(&arguments).contains(&format!("Created the folder {}.", folder.display())));
    assert_eq!(person.ok(&arguments), "Up to date.\n");
}
