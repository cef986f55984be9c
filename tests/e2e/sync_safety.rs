//! What sync must never do: wipe, leave the folder, lose a save, or go backwards.

use std::fs;
use std::io::Write;
use std::os::unix::fs::symlink;
use std::process::Stdio;
use std::time::Duration;

use crate::harness::*;
use crate::sync::{changes, files, names, remove, rename, sync_with, two_machines};

#[test]
fn an_emptied_or_unmounted_folder_wipes_nothing() {
    let (laptop, desktop) = two_machines(Stack::shared(), &[("a.md", "a\n"), ("b.png", "b")]);
    names(&laptop).iter().for_each(|name| remove(&laptop, name));
    assert!(laptop.fails(&sync_with(&laptop, &[])).contains("2 of 2 synced files are missing"));
    fs::remove_dir_all(laptop.folder.join(".leasehold")).unwrap();
    assert_eq!(changes(&laptop.sync()), ["download a.md", "download b.png"]);
    assert!(changes(&desktop.sync()).is_empty());

    names(&laptop).iter().for_each(|name| remove(&laptop, name));
    assert_eq!(
        changes(&laptop.json(&sync_with(&laptop, &["--allow-deletes"]))),
        ["delete a.md", "delete b.png"]
    );
}

#[test]
fn a_wrong_passphrase_or_workspace_changes_nothing() {
    let (owner, other) = (Stack::shared().person(), Stack::shared().person());
    owner.write("a.md", "a\n");
    let refusal = fails(owner.command(&sync_with(&owner, &[])).env("LEASEHOLD_PASSPHRASE", "not the one"));
    assert!(refusal.contains("Wrong passphrase") && !owner.folder.join(".leasehold").exists());
    owner.sync();
    assert!(other.fails(&sync_with(&owner, &[])).contains("bound to another workspace"));
    assert_eq!(names(&owner), ["a.md"]);
    assert!(changes(&other.sync()).is_empty());
}

#[test]
fn synced_folders_do_not_nest() {
    let (laptop, desktop) = two_machines(Stack::shared(), &[("plans/a.md", "a\n")]);
    assert!(
        laptop.fails(&["sync", laptop.folder.join("plans").to_str().unwrap()]).contains("synced as a whole")
    );
    fs::rename(&desktop.folder, laptop.folder.join("copy")).unwrap();
    let report = laptop.sync();
    assert!(changes(&report).is_empty() && report["skipped"]["copy"].is_string(), "{report}");
}

#[test]
fn a_viewer_receives_only_what_they_may_see_and_keeps_their_own_edits() {
    let owner = Stack::shared().person();
    ["open.md", "private.md"].iter().for_each(|path| owner.write(path, path));
    owner.sync();
    let viewer = Stack::shared().member(&owner, "viewer");
    viewer.sync();
    owner.ok(&["readers", "private.md", &owner.email]);
    assert_eq!(changes(&viewer.sync()), ["trash private.md"]);
    owner.ok(&["readers", "private.md", &owner.email, &viewer.email]);
    ["open.md", "mine.png"].iter().for_each(|path| viewer.write(path, "mine"));

    assert!(viewer.fails(&sync_with(&viewer, &[])).contains("2 could not be synced"));
    assert_eq!([viewer.read("open.md"), viewer.read("private.md")], ["mine", "private.md"]);
    assert!(changes(&owner.sync()).is_empty());
}

#[test]
fn dot_files_travel_only_where_the_owner_lists_them() {
    let notes = [
        ("a.md", "a\n"),
        (".env", "secret"),
        (".obsidian/snippets/wide.css", "css"),
        (".obsidian/app.json", "{}"),
    ];
    let (laptop, desktop) = two_machines(Stack::shared(), &notes);
    let agent = laptop.keyed(&laptop.token(&["documents:write"]));
    for path in [".git/hooks/x.md", "notes/.git/config.md", ".obsidian/plugins/x.md", ".leasehold/trash/x.md"]
    {
        let route = laptop.automation(&format!("documents?path={path}"));
        agent.with("idempotency-key", &unique("key")).put(&route, json!({ "content": "planted" })).ok();
    }
    assert!(desktop.sync()["skipped"]["notes/.git"].is_string());
    assert_eq!(names(&desktop), ["a.md"]);

    let listed = ["--include", ".obsidian/snippets/", "--include", ".leasehold/trash"];
    assert_eq!(changes(&laptop.json(&sync_with(&laptop, &listed))), ["upload .obsidian/snippets/wide.css"]);
    assert_eq!(
        changes(&desktop.json(&sync_with(&desktop, &listed))),
        ["download .obsidian/snippets/wide.css"]
    );
    assert!(changes(&laptop.sync()).is_empty(), "leaving the list out deletes nothing");
}

#[test]
fn links_are_neither_read_nor_written_through() {
    let (laptop, desktop) = two_machines(Stack::shared(), &[("a.md", "a\n"), ("shared/old.md", "old\n")]);
    let outside = desktop.folder.with_file_name("outside");
    fs::rename(desktop.folder.join("shared"), &outside).unwrap();
    symlink(&outside, desktop.folder.join("shared")).unwrap();
    symlink(outside.join("old.md"), desktop.folder.join("link.md")).unwrap();
    ["shared/new.md", "link.md"].iter().for_each(|path| laptop.write(path, "planted\n"));
    laptop.sync();

    let report = desktop.sync();
    assert!(changes(&report).is_empty() && report["skipped"].as_object().unwrap().len() == 2, "{report}");
    assert_eq!(fs::read_dir(&outside).unwrap().count(), 1);
    assert_eq!(fs::read_to_string(outside.join("old.md")).unwrap(), "old\n");
}

#[test]
fn a_file_that_cannot_sync_does_not_stop_the_rest() {
    let (laptop, desktop) = two_machines(Stack::shared(), &[("a.md", "a\n")]);
    ["taken.md/inside.md", "b.md", "back\\slash.md"].iter().for_each(|path| laptop.write(path, "text\n"));
    fs::File::create(laptop.folder.join("film.mov")).unwrap().set_len((256 << 20) + 1).unwrap();
    let skipped = &laptop.sync()["skipped"];
    assert!(
        skipped["film.mov"].as_str().unwrap().contains("256 MiB") && skipped["back\\slash.md"].is_string()
    );

    desktop.write("taken.md", "mine\n");
    assert!(changes(&desktop.sync()).contains(&"conflict taken.md".into()));
    assert_eq!(["b.md", "taken.md/inside.md"].map(|path| desktop.read(path)), ["text\n"; 2]);
    assert!(files(&desktop).values().any(|content| content == b"mine\n"));
}

#[test]
fn saves_during_pulls_all_survive() {
    let (laptop, desktop) = two_machines(Stack::shared(), &[("log.md", "top\n\nlog\n")]);
    let mut saved = 0;
    for round in 0..3 {
        laptop.write("log.md", format!("laptop {round}\n{}", laptop.read("log.md")));
        laptop.sync();
        let mut pull = desktop
            .command(&sync_with(&desktop, &[]))
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        while pull.try_wait().unwrap().is_none() {
            let mut log = fs::File::options().append(true).open(desktop.folder.join("log.md")).unwrap();
            log.write_all(format!("save {saved}.\n").as_bytes()).unwrap();
            saved += 1;
            std::thread::sleep(Duration::from_millis(15));
        }
    }
    desktop.sync();
    laptop.sync();
    let kept = String::from_utf8(files(&laptop).into_values().flatten().collect()).unwrap();
    assert!((0..saved).all(|save| kept.contains(&format!("save {save}.\n"))), "{kept}");
    assert!((0..3).all(|round| desktop.read("log.md").contains(&format!("laptop {round}\n"))));
}

#[test]
fn a_run_killed_midway_resumes() {
    let (laptop, desktop) = two_machines(Stack::shared(), &[]);
    for note in 0..300 {
        laptop.write(
            &format!("{}/{note}.{}", note % 7, if note % 3 == 0 { "png" } else { "md" }),
            format!("note {note}\n"),
        );
    }
    for machine in [&laptop, &desktop] {
        let journal = || fs::metadata(machine.folder.join(".leasehold/sync/journal")).unwrap().len();
        for delay in [0, 15, 60] {
            let before = journal();
            let mut run = machine.command(&sync_with(machine, &[])).stdout(Stdio::null()).spawn().unwrap();
            while journal() == before && run.try_wait().unwrap().is_none() {
                std::thread::sleep(Duration::from_millis(2));
            }
            std::thread::sleep(Duration::from_millis(delay));
            run.kill().and_then(|()| run.wait()).unwrap();
        }
        machine.sync();
    }
    assert_eq!(names(&laptop).len(), 300);
    assert!(files(&laptop) == files(&desktop));
}

#[test]
fn a_push_that_landed_unrecorded_is_not_taken_for_a_clash() {
    let (laptop, _) = two_machines(Stack::shared(), &[("a.md", "one\n")]);
    ["a.md", "new.md"].iter().for_each(|path| laptop.write(path, "two\n"));
    laptop.sync();
    // The journal as a kill just after the push would leave it, with its last line torn.
    let journal = laptop.folder.join(".leasehold/sync/journal");
    let lines = fs::read_to_string(&journal).unwrap();
    let announced = lines.rfind("\"sent\"").and_then(|at| Some(at + lines[at..].find('\n')?)).unwrap();
    fs::write(&journal, &lines[..announced + 20]).unwrap();

    ["a.md", "new.md"].iter().for_each(|path| laptop.write(path, "three\n"));
    assert_eq!(changes(&laptop.sync()), ["upload a.md", "upload new.md"]);
}

const TABLES: [&str; 5] = ["files", "versions", "changes", "assets", "asset_pieces"];

fn back_up(stack: &Stack) {
    stack.sql(&TABLES.map(|table| format!("CREATE TABLE public.{table} AS TABLE docs.{table};")).concat());
}

fn put_back(stack: &Stack) {
    stack.sql(
        &TABLES
            .map(|table| format!("TRUNCATE docs.{table}; INSERT INTO docs.{table} TABLE public.{table};"))
            .concat(),
    );
    stack.sql("TRUNCATE docs.loose_uploads");
}

#[test]
fn an_older_server_is_refused_unless_it_was_restored() {
    let stack = Stack::private();
    let notes = ["edited.md", "moved.md", "deleted.md", "forked.md", "edited.png"].map(|path| (path, path));
    let (laptop, desktop) = two_machines(&stack, &notes);
    back_up(&stack);
    ["edited.md", "forked.md", "edited.png", "new.md"].iter().for_each(|path| laptop.write(path, "newer\n"));
    rename(&laptop, "moved.md", "renamed.md");
    remove(&laptop, "deleted.md");
    laptop.sync();
    let newer = files(&laptop);

    put_back(&stack);
    assert!(laptop.fails(&sync_with(&laptop, &[])).contains("Refused as a rollback"));
    // The cursor catches up, but the file's version is still older.
    stack.sql("UPDATE docs.files SET cursor = cursor + 100; UPDATE docs.assets SET cursor = cursor + 100");
    assert!(laptop.fails(&sync_with(&laptop, &[])).contains("Refused as a rollback"));
    assert_eq!(files(&laptop), newer);

    stack.sql("UPDATE docs.history SET id = gen_random_uuid()");
    desktop.write("forked.md", "written after the restore\n");
    desktop.sync();
    assert_eq!(laptop.sync()["restored"], true);
    desktop.sync();
    let mut all = files(&desktop);
    assert_eq!(all, files(&laptop));
    assert_eq!(all.remove("deleted.md").unwrap(), b"deleted.md");
    assert_eq!(all.remove("forked.md").unwrap(), b"written after the restore\n");
    let copy = names(&desktop).into_iter().find(|name| name.starts_with("forked (conflict")).unwrap();
    let ours = all.remove(&copy).unwrap();
    all.insert("forked.md".into(), ours);
    assert_eq!(all, newer);
}

#[test]
fn ciphertext_from_another_file_is_not_written() {
    let stack = Stack::shared();
    let laptop = stack.person();
    ["a.md", "b.md"].iter().for_each(|path| laptop.write(path, path));
    laptop.sync();
    let ours = format!("workspace_id = '{}'", laptop.workspace_id);
    stack.sql(&format!(
        "UPDATE docs.versions SET body = (SELECT body FROM docs.versions WHERE {ours} LIMIT 1) WHERE {ours}"
    ));
    let desktop = laptop.device();
    assert!(desktop.fails(&sync_with(&desktop, &[])).contains("1 could not be synced"));
    assert!(matches!(&names(&desktop)[..], [name] if desktop.read(name) == *name));
}
