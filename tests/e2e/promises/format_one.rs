//! A workspace stored by the first release, which every later one must open.
//!
//! The dump holds rows only, so functions and indexes may change freely. A migration that reshapes a table
//! must make this test load the rows before that migration runs. The fixture itself never changes.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::file_id;
use crate::harness::*;
use crate::oauth::{CHALLENGE, REDIRECT, VERIFIER, query};

const TICK: &str = "todo_set_done";
/// Filled by the migrations or by the running services.
const NOT_FROZEN: &str = "(migrations|plans|proof_key|ticket_keys|setup_codes)";
/// Moves the fixture's deadlines ahead, so that it does not age.
const REJUVENATE: &str = "UPDATE oauth.write_counts SET day = (now() AT TIME ZONE 'UTC')::date;
    UPDATE oauth.credentials SET expires_at = now() + '1 day' WHERE expires_at IS NOT NULL;
    UPDATE oauth.grants SET expires_at = now() + '1 day' WHERE expires_at IS NOT NULL;
    UPDATE oauth.invites SET expires_at = now() + '1 day';
    UPDATE oauth.clients SET expires_at = now() + '1 day';
    UPDATE oauth.authorizations SET expires_at = now() + '1 day';
    UPDATE oauth.refresh_tokens SET expires_at = now() + '1 day';";

fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/format-1").join(name)
}

/// Each file of a synced folder, with bytes that are not text escaped.
fn synced_files(person: &Person) -> Value {
    person.sync();
    let walk = walkdir::WalkDir::new(&person.folder)
        .into_iter()
        .filter_entry(|entry| entry.file_name() != ".leasehold");
    let read = |entry: walkdir::DirEntry| {
        let name = entry.path().strip_prefix(&person.folder).ok()?.to_str()?.to_owned();
        let bytes = std::fs::read(entry.path()).ok()?;
        Some((
            name,
            String::from_utf8(bytes).unwrap_or_else(|error| error.as_bytes().escape_ascii().to_string()),
        ))
    };
    json!(walk.filter_map(|entry| read(entry.unwrap())).collect::<BTreeMap<_, _>>())
}

/// Reads and replays that between them open every kind of envelope.
fn answers(owner: &Person, token: &Api, agent: &Api, tick: &Value) -> Value {
    let api = owner.keyed(token);
    let get = |route: &str, field: &str| api.get(&owner.automation(route)).ok()[field].take();
    let checkpoint = get("checkpoints", "checkpoints")[0].take();
    let put = |key: &str| {
        api.with("idempotency-key", key)
            .put(&owner.automation("documents?path=api.md"), json!({ "content": "By API\n" }))
            .json()
    };
    json!({
        "replayedWrite": put("first")["version"],
        "replayedFailure": put("second")["requestId"],
        "receipt": agent.post(&format!("/api/v1/kanban/todo/tools/{TICK}"), tick.clone()).ok()["revision"],
        "firstVersion": get("documents/versions/content?path=plans/move.md&version=1", "content"),
        "deleted": get("documents/versions/content?path=gone.md&version=1", "content"),
        "checkpoint": checkpoint["name"],
        "sinceCheckpoint": get(&format!("checkpoints/{}/diff", checkpoint["id"].as_str().unwrap()), "changes").as_array().unwrap().len(),
        "compacted": api.get(&owner.automation("changes?afterCursor=1")).json()["code"],
        "writesOfRuns": get("runs", "runs").as_array().unwrap().iter().map(|run| &run["writes"]).collect::<Vec<_>>(),
        "run": get("runs/night", "files")[0]["summary"],
    })
}

fn token_request(stack: &Stack, grant_type: &str, fields: &[(&str, &str)]) -> Value {
    let (api, form) = (stack.api(), [&[("grant_type", grant_type)], fields].concat());
    api.send(api.request(Method::POST, "/oauth/token").form(&form)).ok()
}

/// Registers an OAuth client, and has the owner approve it.
fn authorize_a_client(stack: &Stack, owner: &Person) -> Value {
    let (api, redirect) = (stack.api(), ("redirect_uri", REDIRECT));
    let client =
        api.post("/oauth/register", json!({ "client_name": "Agent", "redirect_uris": [REDIRECT] })).ok();
    let (client_id, resource) =
        (("client_id", client["client_id"].as_str().unwrap()), format!("{}/api/v1/workspace/mcp", api.url));
    let challenge = [("code_challenge", CHALLENGE), ("code_challenge_method", "S256")];
    let request = api.request(Method::GET, "/oauth/authorize").query(&challenge);
    let page =
        api.send(request.query(&[("response_type", "code"), client_id, redirect, ("resource", &resource)]));
    let browser =
        owner.session().with("cookie", page.header("set-cookie").unwrap().split(';').next().unwrap());
    let handle = &query(page.header("location").unwrap())["handle"];
    let approval = browser.post("/oauth/consent", json!({ "handle": handle, "write": false })).ok();
    let code = &query(approval["redirectTo"].as_str().unwrap())["code"];
    let tokens = token_request(
        stack,
        "authorization_code",
        &[client_id, redirect, ("code", code), ("code_verifier", VERIFIER)],
    );
    json!({ "clientId": client_id.1, "refreshToken": tokens["refresh_token"] })
}

/// Leaves a compacted change log, with the cursor just short of a block of counted runs.
fn make_old_history(stack: &Stack, owner: &Person) {
    let keyed = owner.keyed(&owner.token(&["full"]));
    owner.create(&keyed, "worn.md", "0").ok();
    for version in 1..250 {
        let route = owner.automation(&format!("documents?path=worn.md&expectedVersion={version}"));
        keyed
            .with("idempotency-key", &unique("key"))
            .put(&route, json!({ "content": version.to_string() }))
            .ok();
    }
    let workspace = &owner.workspace_id;
    stack.sql(&format!("SELECT docs.expire_runs('{workspace}', now()), docs.remove_expired('{workspace}'); TRUNCATE docs.ledger"));
}

#[test]
fn the_frozen_workspace_opens_with_every_secret_and_takes_new_writes() {
    let frozen: Value = serde_json::from_slice(&std::fs::read(fixture("workspace.json")).unwrap()).unwrap();
    let text = |pointer: &str| frozen.pointer(pointer).unwrap().as_str().unwrap().to_owned();
    let stack = Stack::private_with(&[("LEASEHOLD_KEEP_HISTORY", "1000years")]);
    let rows = std::fs::read_to_string(fixture("rows.sql")).unwrap();
    stack.sql(&format!(
        "SET session_replication_role = replica; DELETE FROM docs.history; {rows} {REJUVENATE}"
    ));

    let [mut owner, member] = ["owner", "member"].map(|who| {
        let mut person = stack.stranger();
        [person.email, person.password, person.passphrase, person.recovery_code] =
            ["email", "password", "passphrase", "recoveryCode"].map(|field| text(&format!("/{who}/{field}")));
        person.workspace_id = text("/workspaceId");
        person.login();
        assert_eq!(synced_files(&person), frozen[who]["files"], "{who}");
        person
    });
    owner.ok(&["unlock", &text("/grantId")]);
    let [token, agent] = ["/token", "/connectionToken"].map(|pointer| stack.api().bearer(&text(pointer)));
    assert_eq!(answers(&owner, &token, &agent, &frozen["tick"]), frozen["answers"]);

    let another =
        json!({ "documentId": frozen["tick"]["documentId"], "idempotencyKey": "more", "title": "More" });
    agent.post("/api/v1/kanban/todo/tools/todo_create_item", another).refused(429, "ALLOWANCE_SPENT");
    let push = format!("/api/v1/workspaces/{}/push", owner.workspace_id);
    assert_eq!(stack.api().bearer(&text("/session")).get(&push).ok()["subscribed"], true);
    let refresh = [("client_id", &*text("/oauth/clientId")), ("refresh_token", &text("/oauth/refreshToken"))];
    let refreshed = token_request(&stack, "refresh_token", &refresh);
    stack.api().bearer(refreshed["access_token"].as_str().unwrap()).get("/api/v1/workspace/tools").ok();

    let mut guest = stack.stranger();
    guest.email = "guest@example.org".to_owned();
    guest.join(&text("/inviteCode"));
    member.ok(&["runs", "undo", "night"]);
    assert_eq!(synced_files(&guest)["plans/move.md"], frozen["answers"]["firstVersion"]);

    owner.passphrase = unique("passphrase");
    let mut recover = owner.command(&["passphrase", "recover"]);
    succeeds(
        recover
            .env("LEASEHOLD_RECOVERY_CODE", &owner.recovery_code)
            .env("LEASEHOLD_NEW_PASSPHRASE", &owner.passphrase),
    );
    assert_eq!(synced_files(&owner)["private.md"], frozen["owner"]["files"]["private.md"]);
}

#[test]
#[ignore = "made the fixture, and shows how to make the next format's"]
fn freeze_a_workspace() {
    std::fs::create_dir_all(fixture("").parent().unwrap()).unwrap();
    std::fs::create_dir(fixture("")).expect("a frozen fixture is never made again");
    let stack = Stack::private();
    let owner = stack.person();
    let member = stack.member(&owner, "member");
    make_old_history(&stack, &owner);
    owner.write("plans/move.md", "\u{feff}# Move\r\n\r\n- [ ] Book the van\r\n- [ ] Pack the kitchen\r\n");
    owner.write("café 🚚.txt", b"Latin-1: caf\xe9");
    owner.write("images/dot.png", b"\x89PNG\r\n\x1a\n");
    for name in ["old.md", "gone.md", "private.md"] {
        owner.write(name, format!("This was {name}.\n"));
    }
    owner.sync();
    owner.ok(&["readers", "private.md", &owner.email]);
    owner.ok(&["checkpoints", "create", "Before the move"]);
    std::fs::rename(owner.folder.join("old.md"), owner.folder.join("new.md")).unwrap();
    std::fs::remove_file(owner.folder.join("gone.md")).unwrap();
    owner.write("images/dot.png", b"\x89PNG\r\n\x1a\n\0\xff");
    owner.sync();

    let token = owner.token(&["full"]);
    let keyed = owner.keyed(&token);
    keyed.post("/api/v1/records", json!({ "title": "Renew the lease", "status": "todo" })).ok();
    keyed.post("/api/v1/boards", json!({ "brief": "# Plan\n\n## Ideas\n\n- First\n" })).ok();
    let agent = owner.connect(&["todo", "plans/move.md", "--write", "--daily-writes", "1"]);
    let document = file_id(&owner, "plans/move.md");
    let item = agent.tool("todo_read", json!({ "documentId": document })).ok()["items"][0]["ref"].take();
    let tick = json!({ "documentId": document, "item": item, "done": true, "idempotencyKey": "tick" });
    let answers = answers(&owner, &token, &agent.api.with("x-leasehold-run", "night"), &tick);
    assert_eq!(stack.sql_one("SELECT count(*) FROM docs.versions WHERE version > snapshot_version"), "1");

    stack.admin(&["carry", "example.org"]);
    // Push is off, so nothing is ever sent here.
    stack.sql(&format!(
        "INSERT INTO docs.push_subscriptions SELECT '{}', id, user_id, 'https://push.example/1', 0
         FROM oauth.credentials WHERE kind = 'session' AND user_id = '{}'",
        owner.workspace_id, owner.user_id
    ));

    let secrets = |person: &Person| {
        json!({
            "email": person.email, "password": person.password, "passphrase": person.passphrase,
            "recoveryCode": person.recovery_code, "files": synced_files(person),
        })
    };
    let frozen = json!({
        "about": "Throwaway secrets and expected plaintext of the workspace in rows.sql.",
        "workspaceId": owner.workspace_id, "owner": secrets(&owner), "member": secrets(&member),
        "inviteCode": owner.json(&["invite", "guest@example.org", "--seat", "viewer"])["inviteCode"],
        "token": token.token(), "grantId": agent.grant_id, "connectionToken": agent.token, "tick": tick, "answers": answers,
        "session": owner.session().token(), "oauth": authorize_a_client(&stack, &owner),
    });
    std::fs::write(fixture("workspace.json"), format!("{frozen:#}\n")).unwrap();

    let mut dump = Command::new("pg_dump");
    dump.args(["--data-only", "--column-inserts", "--dbname", &stack.admin_url()]);
    dump.arg(format!("--exclude-table=*.{NOT_FROZEN}"));
    let dump = succeeds(&mut dump);
    for table in stack.tables().iter().filter(|table| !NOT_FROZEN.contains(table.split_once('.').unwrap().1))
    {
        assert!(dump.contains(&format!("INSERT INTO {table} ")), "the fixture has no row of {table}");
    }
    let rows: Vec<&str> =
        dump.lines().filter(|line| line.starts_with("INSERT ") || line.contains(".setval(")).collect();
    std::fs::write(fixture("rows.sql"), rows.join("\n") + "\n").unwrap();
}
