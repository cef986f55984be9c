//! Reviewing runs and undoing them.

use super::{Script, column};
use crate::harness::*;

const LIST: &str =
    "---\ntype: todo\n---\n\n## TODO\n\n- [ ] Book the van\n- [ ] Pack\n- [ ] Clean\n\n## DONE\n";

impl Script {
    /// The same credential, writing under a run's name.
    fn in_run(mut self, name: &str) -> Script {
        self.api = self.api.with("x-leasehold-run", name);
        self
    }

    fn undo(&self, run: &str, options: Value) -> Reply {
        self.once().post(&self.url(&format!("runs/{run}/undo"), &[]), options)
    }

    fn replace(&self, path: &str, old: &str, new: &str) {
        self.edit(path, json!([{ "op": "replace", "oldText": old, "newText": new }])).ok();
    }
}

#[test]
fn a_night_of_ticking_is_shown_in_plain_words_and_undone_around_a_persons_edits() {
    let person = Stack::shared().person();
    let edit_by_hand = |old: &str, new: &str| {
        person.sync();
        person.write("move.md", person.read("move.md").replace(old, new));
        person.sync();
    };
    person.write("move.md", LIST);
    person.sync();
    let mut agent = person.connect(&["todo", "move.md", "--write", "--name", "Night shift"]);
    agent.api = agent.api.with("x-leasehold-run", "night");
    let document = agent.document_id();
    let call = |tool: &str, mut arguments: Value| {
        (arguments["documentId"], arguments["idempotencyKey"]) = (json!(document), json!(unique("key")));
        agent.tool(tool, arguments).ok();
    };
    let van = agent.tool("todo_read", json!({ "documentId": document })).ok()["items"][0]["ref"].take();
    call("todo_set_done", json!({ "item": van, "done": true }));
    edit_by_hand("Pack", "Pack the kitchen");
    call("todo_create_item", json!({ "title": "Buy tape" }));
    edit_by_hand("Clean", "Clean the oven");

    let run = person.json(&["runs"])["runs"]
        .as_array()
        .unwrap()
        .iter()
        .find(|run| run["name"] == "night")
        .cloned()
        .unwrap();
    let facts = ["email", "keyName", "writes", "paths"].map(|field| run[field].clone());
    assert_eq!(json!(facts), json!([person.email, "Night shift", 2, ["move.md"]]));
    let shown = person.ok(&["runs", "show", "night"]);
    for line in [
        "edited move.md",
        "  ticked: Book the van",
        "  added: Buy tape",
        "-- [ ] Book the van",
        "+- [x] Book the van",
    ] {
        assert!(shown.lines().any(|shown| shown == line), "no {line:?} in\n{shown}");
    }
    assert!(!shown.lines().any(|line| line.starts_with(['+', '-']) && line.contains("Pack")), "{shown}");
    assert!(
        succeeds(person.command(&["runs", "show", "night"]).env("CLICOLOR_FORCE", "1")).contains("\x1b[32m+")
    );

    let edited = person.read("move.md");
    assert!(person.ok(&["runs", "undo", "night", "--dry-run"]).contains("unticked: Book the van"));
    person.sync();
    assert_eq!(person.read("move.md"), edited);
    let undo = person.json(&["runs", "undo", run["id"].as_str().unwrap()]);
    person.sync();
    assert_eq!(
        person.read("move.md"),
        LIST.replace("Pack", "Pack the kitchen").replace("Clean", "Clean the oven")
    );

    person.ok(&["runs", "undo", undo["undoRun"].as_str().unwrap()]);
    person.sync();
    assert_eq!(person.read("move.md"), edited);
}

#[test]
fn creations_deletions_and_moves_are_reversed_in_one_commit_and_revive_no_grant() {
    let script = Script::new().in_run("before");
    for name in ["edited", "deleted", "left", "right", "granted"] {
        script.put(&format!("{name}.md"), None, &format!("\u{feff}- [ ] {name}\r\nlast line")).ok();
    }
    let (before, agent) = (script.everything(), script.person.connect(&["todo", "granted.md"]));
    let document = agent.document_id();

    let script = script.in_run("night");
    script.replace("edited.md", "last", "final");
    script.delete("deleted.md", 1).ok();
    script.put("made.md", None, "new").ok();
    script.put("fleeting.md", None, "new").ok();
    script.delete("fleeting.md", 1).ok();
    for (from, to) in [("left", "x"), ("right", "left"), ("x", "right"), ("granted", "deleted")] {
        script.rename(&format!("{from}.md"), &format!("{to}.md"), 1).ok();
    }
    let shown = script.get("runs/night", &[]).ok();
    let mut actions: Vec<String> = serde_json::from_value(column(&shown["files"], "action")).unwrap();
    actions.sort();
    assert_eq!(actions, ["created", "deleted", "edited", "moved", "moved", "moved", "unchanged"]);

    let head = script.get("changes", &[]).ok()["changeCursor"].to_string();
    let (once, route) = (script.once(), script.url("runs/night/undo", &[]));
    assert_eq!(once.post(&route, json!({})).ok(), once.post(&route, json!({})).ok());
    assert_eq!(script.everything(), before);
    let times = column(&script.get("changes", &[("afterCursor", &head)]).ok()["changes"], "changedAt");
    assert!(times.as_array().unwrap().iter().all(|time| *time == times[0]));
    agent.tool("todo_read", json!({ "documentId": document })).refused(404, "NOT_FOUND");
    assert_eq!(script.undo("night", json!({})).ok()["undoRun"], Value::Null);
}

#[test]
fn a_clash_writes_nothing_until_it_is_skipped() {
    let script = Script::new().in_run("before");
    for name in ["a.md", "b.md", "c.md", "gone.md", "spare.md"] {
        script.put(name, None, "one\ntwo\nthree\n").ok();
    }
    let script = script.in_run("night");
    for name in ["a.md", "b.md", "c.md"] {
        script.replace(name, "two", "2");
    }
    script.put("made.md", None, "new\n").ok();
    script.delete("gone.md", 1).ok();
    let script = script.in_run("later");
    script.replace("a.md", "2", "II");
    script.replace("b.md", "three", "3");
    script.replace("made.md", "new", "mine now");
    script.rename("spare.md", "gone.md", 1).ok();

    let unchanged = script.everything();
    let refusal = script.undo("night", json!({})).refused(409, "UNDO_CONFLICT");
    assert_eq!(refusal["details"]["paths"], json!(["a.md", "gone.md", "made.md"]));
    let clash = script.undo("night", json!({ "dryRun": true })).ok()["files"][0]["clashes"][0].take();
    let texts = ["line", "beforeRun", "afterRun", "now"].map(|field| clash[field].clone());
    assert_eq!(json!(texts), json!([2, "two\n", "2\n", "II\n"]));
    assert!(script.person.fails(&["runs", "undo", "night"]).contains("--skip-clashes"));
    script.undo("night", json!({ "files": ["nowhere.md"] })).refused(404, "NOT_FOUND");
    assert_eq!(script.everything(), unchanged);

    script.person.ok(&["runs", "undo", "night", "c.md"]);
    assert_eq!([script.text("b.md"), script.text("c.md")], ["one\n2\n3\n", "one\ntwo\nthree\n"]);
    script.person.ok(&["runs", "undo", "night", "--skip-clashes"]);
    let texts = ["a.md", "b.md", "made.md"].map(|name| script.text(name));
    assert_eq!(texts, ["one\nII\nthree\n", "one\ntwo\n3\n", "mine now\n"]);
}

#[test]
fn records_and_boards_are_undone_field_by_field_and_item_by_item() {
    let script = Script::new();
    let agent = script.person.connect(&["workspace", "--write"]).api;
    let (night, later) = (agent.with("x-leasehold-run", "night"), agent.with("x-leasehold-run", "later"));
    let route =
        |kind: &str, made: Reply| format!("/api/v1/{kind}s/{}", made.ok()[kind]["id"].as_str().unwrap());
    let record = route(
        "record",
        agent.post("/api/v1/records", json!({ "title": "Lease", "status": "todo", "priority": 1 })),
    );
    let board =
        route("board", agent.post("/api/v1/boards", json!({ "brief": "# Plan\n\n## Ideas\n\n- First\n" })));
    let add = |api: &Api, text: &str| {
        api.post(&format!("{board}/items"), json!({ "edits": [{ "op": "add", "text": text }] })).ok()
    };

    night.patch(&record, json!({ "status": "done" })).ok();
    add(&night, "By night");
    later.patch(&record, json!({ "priority": 3 })).ok();
    add(&later, "By day");
    let summaries = column(&script.get("runs/night", &[]).ok()["files"], "summary");
    assert_eq!(summaries, json!([["added: By night"], ["status: todo -> done"]]));

    script.undo("night", json!({})).ok();
    let fields = agent.get(&record).ok()["record"].take();
    assert_eq!((&fields["status"], &fields["priority"]), (&json!("todo"), &json!(3)));
    let brief = agent.get(&format!("{board}/markdown")).text();
    assert!(brief.contains("First") && brief.contains("By day") && !brief.contains("By night"), "{brief}");
}

#[test]
fn runs_obey_the_authority_of_their_files_and_belong_to_one_credential() {
    let script = Script::new().in_run("night");
    let (owner, undo) = (&script.person, script.url("runs/night/undo", &[]));
    script.put("open.md", None, "open").ok();
    script.put("secret.md", None, "secret").ok();
    let secret = script.get("documents/versions", &[("path", "secret.md")]).ok()["fileId"].take();
    let readers =
        format!("/api/v1/workspaces/{}/files/{}/readers", owner.workspace_id, secret.as_str().unwrap());
    owner.session().put(&readers, json!({ "readers": [owner.user_id] })).ok();

    let agent = owner.connect(&["workspace", "--write"]).api.with("idempotency-key", "undo");
    let reader = owner.keyed(&owner.token(&["documents:read"])).with("idempotency-key", "undo");
    for refused in [agent.get(&owner.automation("runs")), agent.get(&owner.automation("runs/night"))] {
        refused.refused(403, "FORBIDDEN_SCOPE");
    }
    for caller in [&agent, &reader] {
        caller.post(&undo, json!({})).refused(403, "FORBIDDEN_SCOPE");
    }
    owner.session().get(&owner.automation("runs")).refused(401, "KEY_SESSION_EXPIRED");

    let member = Stack::shared().member(owner, "member");
    let seen = member.json(&["runs", "show", "night"]);
    assert_eq!((column(&seen["files"], "path"), &seen["run"]["writes"]), (json!(["open.md"]), &json!(1)));
    member.ok(&["runs", "undo", "night"]);
    assert_eq!(script.everything(), [("secret.md".to_owned(), "secret".to_owned())]);

    let forged = agent.with("x-leasehold-run", "night").with("idempotency-key", "forged");
    forged.put(&script.document_url("forged.md", None), json!({ "content": "x" })).ok();
    let ids = script.get("runs/night", &[]).refused(409, "CONFLICT")["details"]["runIds"].take();
    let newest = script.get(&format!("runs/{}", ids[0].as_str().unwrap()), &[]).ok();
    assert_eq!(column(&newest["files"], "path"), json!(["forged.md"]));

    let first = script.get("runs", &[("limit", "2")]).ok();
    let rest = script.get("runs", &[("cursor", first["nextCursor"].as_str().unwrap())]).ok();
    assert_eq!((column(&rest["runs"], "id"), &rest["nextCursor"]), (json!([ids[1]]), &Value::Null));
}

#[test]
fn a_long_run_is_counted_as_each_person_sees_it() {
    let script = Script::new().in_run("night");
    let (owner, member) = (&script.person, Stack::shared().member(&script.person, "member"));
    for path in ["secret.md", "a.md", "b.md"] {
        script.put(path, None, "text").ok();
    }
    // This takes the cursor past the end of a block, so that the run is partly counted and partly not.
    (0..300).for_each(|number| owner.write(&format!("{number}.md"), "text"));
    owner.sync();
    script.put("a.md", Some(1), "more").ok();
    script.rename("b.md", "c.md", 1).ok();
    script.put("d.md", None, "text").ok();
    script.put("secret.md", Some(1), "more").ok();
    owner.ok(&["readers", "secret.md", &owner.email]);

    let listed = |person: &Person| {
        let runs = person.keyed(&person.session()).get(&person.automation("runs")).ok()["runs"].take();
        let night = runs.as_array().unwrap().iter().find(|run| run["name"] == "night").unwrap();
        let synced = runs.as_array().unwrap().iter().find(|run| run["name"] != "night").unwrap();
        assert_eq!((&synced["writes"], &synced["fileCount"]), (&json!(300), &json!(300)));
        json!([night["writes"], night["fileCount"], night["paths"]])
    };
    assert_eq!(listed(owner), json!([7, 4, ["secret.md", "a.md", "c.md"]]));
    assert_eq!(listed(&member), json!([5, 3, ["a.md", "c.md", "d.md"]]));
}

#[test]
fn an_unnamed_run_ends_after_thirty_idle_minutes() {
    let script = Script::new();
    let idle = |minutes: u32| {
        let (workspace, rest) = (&script.person.workspace_id, format!("interval '{minutes} minutes'"));
        Stack::shared().sql(&format!(
            "UPDATE docs.runs SET last_write_at = now() - {rest} WHERE workspace_id = '{workspace}'"
        ));
    };
    for (name, minutes) in [("a.md", 29), ("b.md", 31), ("c.md", 0)] {
        script.put(name, None, "text").ok();
        idle(minutes);
    }
    let mut paths: Vec<Vec<String>> =
        serde_json::from_value(column(&script.get("runs", &[]).ok()["runs"], "paths")).unwrap();
    paths.sort();
    assert_eq!(paths, [vec!["a.md", "b.md"], vec!["c.md"]]);
}

#[test]
fn a_token_that_cannot_read_cannot_undo() {
    let mut script = Script::new().in_run("night");
    script.put("a.md", None, "secret").expect(201);
    script.api = script.person.keyed(&script.person.token(&["documents:write"]));
    script.undo("night", json!({})).refused(403, "FORBIDDEN_SCOPE");
}
