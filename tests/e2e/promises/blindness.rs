//! The database is blind: it is never told a secret, and what it alters does not open.

use std::path::{Path, PathBuf};

use base64::Engine;
use base64::prelude::{BASE64_STANDARD_NO_PAD, BASE64_URL_SAFE_NO_PAD};

use super::file_id;
use super::leases::{data_keys, passphrase_keys};
use crate::harness::*;

/// Every title, path and name in the test has this in it.
const PLANT: &str = "xylotheque";

/// Writes and reads through every door, and gives the tokens that it used.
fn use_every_door(person: &Person) -> Vec<String> {
    person.write(&format!("{PLANT}/list.md"), format!("- [ ] {PLANT} one\n"));
    person.write(&format!("{PLANT}/board.md"), format!("---\nkanban-plugin: board\n---\n\n## {PLANT}\n\n"));
    person.write(&format!("{PLANT}/{PLANT}.png"), PLANT.repeat(100));
    person.sync();
    person.ok(&["checkpoints", "create", PLANT]);

    let mut tokens = Vec::new();
    for (family, file, tool, mut arguments) in [
        ("todo", "list", "todo_create_item", json!({})),
        ("kanban", "board", "kanban_create_card", json!({ "lane": PLANT })),
    ] {
        let agent = person.connect(&[family, &format!("{PLANT}/{file}.md"), "--write"]);
        let id = file_id(person, &format!("{PLANT}/{file}.md"));
        (arguments["documentId"], arguments["title"], arguments["idempotencyKey"]) =
            (id, json!(PLANT), json!(PLANT));
        assert!(agent.mcp_tool(tool, arguments)["structuredContent"]["changed"] == true);
        tokens.push(agent.token);
    }
    let agent = person.connect(&["workspace", "--write"]);
    let night = agent.api.with("x-leasehold-run", "night");
    night.post("/api/v1/records", json!({ "title": PLANT, "description": PLANT })).ok();
    night
        .post("/api/v1/boards", json!({ "title": PLANT, "brief": format!("## {PLANT}\n\n- {PLANT}\n") }))
        .ok();
    night.get(&format!("/api/v1/search?q={PLANT}")).ok();
    // The escaped slash sends the call through rmcp, which would log all of it.
    let params = json!({ "name": "search", "arguments": { "q": PLANT } });
    let call = format!(r#"{{"jsonrpc": "2.0", "id": 1, "method": "tools\/call", "params": {params}}}"#);
    night.with("content-type", "application/json").post_bytes(&agent.mcp_path(), call).ok();
    night.get(&person.automation(&format!("search?pattern={PLANT}&mode=content"))).ok();
    person.create(&night, &format!("{PLANT}.md"), PLANT).ok();
    person.create(&night, &format!("{PLANT}.md"), PLANT).refused(409, "VERSION_CONFLICT");
    person.ok(&["runs", "undo", "night"]);
    tokens.push(agent.token);
    tokens
}

/// Sends `secret` in every wrong place, and gives the replies.
fn send_malformed(person: &Person, keyed: &Api, secret: &str) -> String {
    let (documents, sessions) = (person.automation("documents"), "/api/v1/automation/key-sessions");
    let raw = |path: &str, body: String| {
        keyed.send(keyed.request(Method::POST, path).header("content-type", "application/json").body(body))
    };
    let keys = json!({ "workspaceId": person.workspace_id, "encryptionKeyB64": format!("{secret}!"), "hmacKeyB64": secret, "pathKeyB64": "" });
    let replies = [
        keyed.post(sessions, keys),
        keyed.post(sessions, json!({ "workspaceId": person.workspace_id, "encryptionKeyB64": [secret] })),
        raw(sessions, format!("{{\"hmacKeyB64\": \"{secret}")),
        raw(sessions, format!("\"{secret}\"")),
        raw("/api/v1/auth/login", format!("{{\"email\": 1, \"password\": \"{secret}\"}}")),
        raw("/api/v1/workspace/mcp", format!("{{\"method\": \"{secret}\"")),
        keyed.bearer(&format!("{secret}x")).get(&documents),
        keyed.with("x-key-session", secret).get(&documents),
    ];
    assert!(replies.iter().all(|reply| (400..500).contains(&reply.status)), "{replies:#?}");
    replies.iter().map(Reply::text).collect()
}

#[test]
fn no_secret_reaches_postgres_its_files_a_log_or_an_error() {
    let stack = Stack::private_with(&[("LEASEHOLD_LOG_LEVEL", "trace"), ("RUST_LOG", "trace")]);
    let started = std::time::SystemTime::now();
    let person = stack.person();
    // Postgres then logs all that it is sent, parameters included, and not only what it keeps.
    if stack.runs_postgres() {
        stack.sql("ALTER SYSTEM SET log_statement = 'all'");
        stack.sql("SELECT pg_reload_conf()");
    }
    person.login();
    let keyed = person.keyed(&person.token(&["full"]));
    let mut texts = use_every_door(&person);
    texts.extend([&person.password, &person.passphrase, &person.recovery_code].map(String::clone));
    texts.extend([keyed.token(), person.session().token()].map(str::to_owned));
    let keys = [passphrase_keys(&person), data_keys(&person)].concat();
    for key in keys.chunks(32) {
        texts.extend([BASE64_STANDARD_NO_PAD.encode(key), BASE64_URL_SAFE_NO_PAD.encode(key)]);
    }

    let errors: String = texts.iter().map(|secret| send_malformed(&person, &keyed, secret)).collect();
    for route in
        [format!("documents/content?path=../{PLANT}"), format!("search?pattern=({PLANT}"), PLANT.into()]
    {
        assert!(keyed.get(&person.automation(&route)).status >= 400);
    }
    stack.crash("postgres");
    let passwords = stack.data_dir.join("passwords");
    texts.extend(
        files_under(&passwords).map(|(_, password)| String::from_utf8(password).unwrap().trim().to_owned()),
    );
    assert_eq!(texts.iter().find(|secret| errors.contains(*secret)), None, "an error quotes a secret");
    stack.assert_never_stored(PLANT);

    let mut secrets: Vec<&[u8]> = texts.iter().map(String::as_bytes).chain(keys.chunks(32)).collect();
    secrets.push(PLANT.as_bytes());
    let escaped = |bytes: &[u8]| bytes.iter().map(|byte| format!("\\x{byte:02x}")).collect::<String>();
    let spellings: Vec<String> =
        secrets.iter().flat_map(|secret| [escaped(secret), hex::encode(secret)]).collect();
    let email = person.email.as_bytes();
    let search =
        regex::bytes::Regex::new(&format!("(?-u){}|{}", escaped(email), spellings.join("|"))).unwrap();

    let written =
        |path: &Path| path.metadata().and_then(|file| file.modified()).is_ok_and(|time| time >= started);
    let stored =
        files_under(&stack.data_dir).filter(|(path, _)| written(path) && !path.starts_with(&passwords));
    let mut control = false;
    for (path, bytes) in stored.chain([("the logs".into(), stack.logs().into_bytes())]) {
        for found in search.find_iter(&bytes).map(|found| found.as_bytes()) {
            assert!(found == email, "{} holds {}", path.display(), found.escape_ascii());
            control = true;
        }
    }
    assert!(control, "an email address is not encrypted, so the search should have found it");
}

/// Each file's bytes, without the zeros that fill a fresh WAL segment.
fn files_under(folder: &Path) -> impl Iterator<Item = (PathBuf, Vec<u8>)> {
    let paths = walkdir::WalkDir::new(folder).into_iter().filter_map(|entry| Some(entry.ok()?.into_path()));
    paths.filter(|path| path.is_file()).filter_map(|path| {
        let mut bytes = std::fs::read(&path).ok()?;
        while bytes.ends_with(&[0; 8192]) {
            bytes.truncate(bytes.len() - 8192);
        }
        Some((path, bytes))
    })
}

#[test]
fn swapped_spliced_altered_and_truncated_ciphertext_is_detected() {
    let stack = Stack::shared();
    let person = stack.person();
    let keyed = person.keyed(&person.session());
    let names = ["intact", "swapped", "replayed", "truncated", "altered", "skipped", "renamed"];
    let ids = names.map(|name| {
        let path = format!("{name}.md");
        person.create(&keyed, &path, &format!("{name}\n{}", "Words.\n".repeat(50))).ok();
        for line in ["second", "third"] {
            let edit = json!({ "path": path, "edits": [{ "op": "append", "content": line }] });
            keyed
                .with("idempotency-key", &unique("key"))
                .post(&person.automation("documents/edit"), edit)
                .ok();
        }
        file_id(&person, &path).as_str().unwrap().to_owned()
    });
    let [intact, swapped, replayed, truncated, altered, skipped, renamed] = &ids;
    let body_of = |file: &str, version: i32| {
        format!("(SELECT body FROM docs.versions WHERE file_id = '{file}' AND version = {version})")
    };
    let set = |file: &str, version: i32, body: &str| {
        format!("UPDATE docs.versions SET body = {body} WHERE file_id = '{file}' AND version = {version};")
    };
    let tampering = [
        set(swapped, 1, &body_of(intact, 1)),
        set(replayed, 3, &body_of(replayed, 2)),
        set(truncated, 3, "substr(body, 1, length(body) - 1)"),
        set(altered, 1, "set_byte(body, 20, get_byte(body, 20) # 1)"),
        format!("DELETE FROM docs.versions WHERE file_id = '{skipped}' AND version = 2;"),
        format!(
            "UPDATE docs.files SET sealed_path = (SELECT sealed_path FROM docs.files WHERE id = '{intact}') WHERE id = '{renamed}';"
        ),
        // The hashes are in the clear, so whoever alters ciphertext can mend them.
        format!(
            "UPDATE docs.versions SET hash = sha256(body) WHERE workspace_id = '{}';",
            person.workspace_id
        ),
        format!(
            "UPDATE docs.files f SET hash = v.hash FROM docs.versions v WHERE v.file_id = f.id AND v.version = f.version AND f.workspace_id = '{}';",
            person.workspace_id
        ),
    ];
    stack.sql(&tampering.concat());

    // With no lease left, the services drop what they had decrypted.
    person.session().post(&format!("/api/v1/workspaces/{}/lock", person.workspace_id), json!({})).ok();
    let keyed = person.keyed(&person.session());
    let read = |name: &str| keyed.get(&person.automation(&format!("documents/content?path={name}.md")));
    eventually("the plaintext is dropped", || read("swapped").status != 200);
    for name in &names[1..6] {
        read(name).refused(500, "DECRYPTION_FAILED");
    }
    read("renamed").refused(404, "NOT_FOUND");
    let content = read("intact").ok()["content"].take();

    person.fails(&["sync", person.folder.to_str().unwrap()]);
    assert_eq!(person.read("intact.md"), content);
    assert!(names[1..].iter().all(|name| !person.folder.join(format!("{name}.md")).exists()));
}
