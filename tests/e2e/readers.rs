//! A file with named readers is absent for everyone else.

use crate::harness::*;

fn readers_of(person: &Person, file: &Value) -> String {
    format!("/api/v1/workspaces/{}/files/{}/readers", person.workspace_id, file.as_str().unwrap())
}

#[test]
fn a_hidden_page_leaves_every_list_count_search_history_feed_run_and_sync() {
    let stack = Stack::shared();
    let owner = stack.person();
    let member = stack.member(&owner, "admin");
    let (own, other) = (owner.keyed(&owner.session()), member.keyed(&member.session()));
    let checkpoint = own
        .with("idempotency-key", "c")
        .post(&owner.automation("checkpoints"), json!({"name": "Start"}))
        .ok();
    let in_run = own.with("x-leasehold-run", "payroll");
    in_run.post("/api/v1/records", json!({"title": "Public"})).ok();
    let fields =
        json!({"title": "Salaries", "kind": "cycle", "labels": ["salaries"], "description": "salaries"});
    let record = in_run.post("/api/v1/records", fields).ok()["record"].take();
    let board =
        in_run.post("/api/v1/boards", json!({"title": "Salaries", "brief": "- salaries"})).ok()["board"]
            .take();
    let [id, path, board_id, board_path] =
        [&record["id"], &record["path"], &board["id"], &board["path"]].map(|text| text.as_str().unwrap());
    let run = own.get(&owner.automation("runs")).ok()["runs"][0]["id"].as_str().unwrap().to_owned();
    let checkpoint = checkpoint["id"].as_str().unwrap();

    let door = |route: &str| format!("/api/v1/{route}");
    let catalog = door(&format!("workspaces/{}/sync/catalog", owner.workspace_id));
    let lists = [
        ["records", "search?q=salaries", "cycles", "labels", "boards"].map(door).to_vec(),
        ["documents", "search?pattern=salaries", "changes", "runs", &format!("runs/{run}")]
            .map(|route| owner.automation(route))
            .to_vec(),
        ["diff", "manifest"]
            .map(|view| owner.automation(&format!("checkpoints/{checkpoint}/{view}")))
            .to_vec(),
        vec![catalog],
    ]
    .concat();
    let singles = [
        door(&format!("records/{id}")),
        door(&format!("records/{id}/markdown")),
        door(&format!("boards/{board_id}")),
        door(&format!("boards/{board_id}/markdown")),
        owner.automation(&format!("documents/content?path={path}")),
        owner.automation(&format!("documents/versions?path={path}")),
        owner.automation(&format!("documents/versions/content?path={path}&version=1")),
        readers_of(&owner, &record["file_id"]),
    ];
    let assert_sees = |api: &Api, sees: bool| {
        for route in &lists {
            let text = api.get(route).ok().to_string().to_lowercase();
            assert_eq!(
                ["salaries", id, board_id].iter().any(|trace| text.contains(trace)),
                sees,
                "{route}: {text}"
            );
        }
        for route in &singles {
            assert_eq!(api.get(route).status, if sees { 200 } else { 404 }, "{route}");
        }
        let reach = api.get(&door("workspace")).ok()["reach"].take();
        assert_eq!(
            (&reach["records"], &reach["boards"]),
            (&json!(1 + u8::from(sees)), &json!(u8::from(sees)))
        );
        assert_eq!(
            api.get(&owner.automation("search?pattern=x")).ok()["totalFiles"],
            if sees { 3 } else { 1 }
        );
        let pull = door(&format!("workspaces/{}/sync/pull", owner.workspace_id));
        let pulled = api.post(&pull, json!({"files": [{"fileId": id, "version": 1}]})).ok();
        assert_eq!(pulled["chains"][0]["links"] != json!([]), sees);
    };

    // The member's caches and folder are warm when the files are hidden.
    assert_sees(&other, true);
    member.sync();
    owner.ok(&["readers", path, &owner.email]);
    owner.ok(&["readers", board_path, &owner.email]);
    other.patch(&singles[0], json!({"status": "done"})).refused(404, "NOT_FOUND");
    other.delete(&singles[2]).refused(404, "NOT_FOUND");
    other
        .post(&door("records"), json!({"title": "Probe", "parent_id": id}))
        .refused(400, "VALIDATION_FAILED");
    other.put(&singles[7], json!({"readers": []})).refused(404, "NOT_FOUND");
    assert_sees(&other, false);
    assert_sees(&own, true);
    member.sync();
    assert!(!member.folder.join(path).exists());

    owner.ok(&["readers", path, &owner.email, &member.email]);
    owner.ok(&["readers", board_path, "--everyone"]);
    assert_sees(&other, true);
    member.sync();
    assert!(member.read(path).contains("Salaries"));
}

#[test]
fn only_a_person_with_a_say_names_readers() {
    let stack = Stack::shared();
    let owner = stack.person();
    let member = stack.member(&owner, "member");
    let page_by = |person: &Person| {
        let made = person.keyed(&person.session()).post("/api/v1/records", json!({"title": "Page"})).ok();
        readers_of(person, &made["record"]["file_id"])
    };
    let (owners, members) = (page_by(&owner), page_by(&member));
    let only_member = json!({"readers": [member.user_id]});

    member.session().put(&owners, only_member.clone()).refused(403, "FORBIDDEN");
    member.token(&["full"]).put(&members, only_member.clone()).refused(403, "FORBIDDEN_SCOPE");
    owner.session().put(&owners, only_member.clone()).refused(400, "VALIDATION_FAILED");
    let with_stranger = json!({"readers": [owner.user_id, uuid::Uuid::new_v4()]});
    owner.session().put(&owners, with_stranger).refused(400, "VALIDATION_FAILED");

    owner.session().put(&owners, json!({"readers": [owner.user_id, member.user_id]})).ok();
    member.session().put(&owners, only_member.clone()).refused(403, "FORBIDDEN");

    member.session().put(&members, only_member.clone()).ok();
    assert_eq!(member.session().get(&members).ok(), only_member);
    owner.session().get(&members).refused(404, "NOT_FOUND");
}

#[test]
fn a_member_cannot_hide_a_file_once_another_persons_version_has_expired() {
    let stack = Stack::shared();
    let owner = stack.person();
    let member = stack.member(&owner, "member");
    let made = member.keyed(&member.session()).post("/api/v1/records", json!({"title": "Page"})).ok();
    let file = &made["record"]["file_id"];
    for (person, title) in [(&owner, "Ours"), (&member, "Mine")] {
        let route = format!("/api/v1/records/{}", made["record"]["id"].as_str().unwrap());
        person.keyed(&person.session()).patch(&route, json!({"title": title})).ok();
    }
    // As retention leaves it when a checkpoint holds the first version.
    stack.sql(&format!(
        "DELETE FROM docs.versions WHERE file_id = '{}' AND version = 2",
        file.as_str().unwrap()
    ));
    let only_member = json!({"readers": [member.user_id]});
    member.session().put(&readers_of(&member, file), only_member).refused(403, "FORBIDDEN");
}
