//! Whether anything slows with data that it does not read: many documents, a long history, many workspaces.

use std::cell::RefCell;
use std::time::Instant;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use futures_util::future::join_all;
use leasehold_crypto::{KDF_ITERATIONS, Keyring, PassphraseKeys, random_salt};
use serde_json::json;

use crate::doors::Http;
use crate::harness::{Stack, in_parallel, unique};
use crate::inputs::note_path;
use crate::timing::{self, Row};
use crate::wide::{Table, documents};

const NOTES: usize = 100_000;
const VERSIONS: usize = 1_000_000;
const WORKSPACES: usize = 1000;
const CALLERS: usize = 16;

pub fn run(stack: &Stack) {
    let (table, person, runtime) = (Table::new(), stack.person(), timing::runtime());
    documents::sync(&table, &person, NOTES);
    documents::routes(&table, &person, 0);
    table.print(&["100,000 documents"]);

    let (http, route) = (Http::new(&person.keyed(&person.session())), person.automation("documents/edit"));
    // The sign-in's rate limit is lifted for the filling, which is not what is measured.
    stack.admin(&["limits", "self_hosted", "--requests-per-minute", "6000000"]);
    let filling = in_callers("Leasehold, REST", VERSIONS - NOTES, async |call| {
        let edits = json!([{ "op": "set_frontmatter", "key": "edit", "value": call }]);
        http.send("POST", &route, json!({ "path": note_path(call % 1000), "edits": edits })).await;
    });
    timing::print("Editing 1,000 of them up to a million versions, 16 callers", &[runtime.block_on(filling)]);
    stack.restart();
    let table = Table::new();
    documents::routes(&table, &person, 1);
    table.print(&["a million versions"]);
    println!("Database: {}", stack.sql_one("SELECT pg_size_pretty(pg_database_size(current_database()))"));

    let workspaces: Vec<_> =
        in_parallel(2, |_| (0..WORKSPACES / 2).map(|_| workspace(stack)).collect::<Vec<_>>()).concat();
    let workspaces: Vec<_> = workspaces.iter().map(|(api, route)| (Http::new(api), route)).collect();
    let editing = in_callers("Leasehold, REST", 20 * WORKSPACES, async |call| {
        let (http, route) = &workspaces[call % WORKSPACES];
        http.send("POST", route, json!({ "path": "a.md", "edits": [{ "op": "append", "content": "More" }] }))
            .await;
    });
    timing::print("Editing in each of 1,000 workspaces in turn, 16 callers", &[runtime.block_on(editing)]);
}

async fn in_callers(name: &'static str, calls: usize, call: impl AsyncFn(usize)) -> Row {
    let (started, latencies) = (Instant::now(), RefCell::new(Vec::new()));
    let callers = (0..CALLERS).map(async |caller| {
        for number in (caller..calls).step_by(CALLERS) {
            let sent = Instant::now();
            call(number).await;
            latencies.borrow_mut().push(sent.elapsed());
        }
    });
    join_all(callers).await;
    let mut row = Row::new(name, false);
    row.add_rate(latencies.into_inner(), started.elapsed());
    row
}

/// An unlocked workspace with one document, and its edit route. Its keys are made up, which saves deriving them.
fn workspace(stack: &Stack) -> (crate::harness::Api, String) {
    let code = stack.admin(&["setup-code"])["setupCode"].take();
    let account = json!({ "email": format!("{}@example.org", unique("person")), "password": unique("password"), "setupCode": code });
    let account = stack.api().post("/api/v1/auth/setup", account).ok();
    let (api, id) =
        (stack.api().bearer(account["token"].as_str().unwrap()), account["workspaceId"].as_str().unwrap());
    let (keyring, part, base) = (Keyring::generate(), [7; 32], format!("/api/v1/automation/workspaces/{id}"));
    let wrapped = STANDARD
        .encode(keyring.wrap(&PassphraseKeys::from_parts([&part; 3]).wrapping_key(), id.parse().unwrap()));
    let enrolment = json!({
        "encryptionSalt": hex::encode(random_salt()),
        "iterations": KDF_ITERATIONS,
        "wrappedKeyring": wrapped,
        "recoveryKeyring": wrapped,
        "proof": STANDARD.encode(keyring.proof()),
    });
    api.post(&format!("{base}/keyring"), enrolment).ok();
    let key = STANDARD.encode(part);
    let keys = json!({ "workspaceId": id, "encryptionKeyB64": key, "hmacKeyB64": key, "pathKeyB64": key });
    let api = api.with(
        "x-key-session",
        api.post("/api/v1/automation/key-sessions", keys).ok()["keySessionId"].as_str().unwrap(),
    );
    api.with("idempotency-key", "first")
        .put(&format!("{base}/documents?path=a.md"), json!({ "content": "Text\n" }))
        .ok();
    (api, format!("{base}/documents/edit"))
}
