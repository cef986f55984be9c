//! Nothing acknowledged is lost and nothing lands twice, while processes die, stall and lose their connections.
//!
//! `LEASEHOLD_TEST_FAULTS=500` makes this the long form, and `LEASEHOLD_TEST_SEED` changes the order.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::thread::{self, sleep};
use std::time::Duration;

use nix::sys::signal::{Signal, kill};

use super::file_id;
use crate::harness::*;

const TARGETS: [&str; 6] = ["gateway", "oauth", "keyvault", "docs", "todo", "postgres"];
const DOORS: [Door; 7] =
    [Door::Todo, Door::Kanban, Door::Edit, Door::Record, Door::Board, Door::Undo, Door::Sync];
const FAULTS: [Fault; 4] = [Fault::Kill, Fault::KillMidCommit, Fault::Pause, Fault::Disconnect];
const PAUSE_BETWEEN_WRITES: Duration = Duration::from_millis(20);

#[derive(Clone, Copy, Debug, PartialEq)]
enum Door {
    /// Two items in one batch.
    Todo,
    Kanban,
    Edit,
    Record,
    Board,
    /// Makes and moves one file and makes another, then undoes all that, then undoes the undo.
    Undo,
    Sync,
}

/// What a door's write number `serial` leaves in the workspace.
fn mark(door: Door, serial: usize) -> String {
    format!("{door:?}Z{serial}Z")
}

/// A client that does what the errors tell it to: it retries with the same key, and lends its keys again.
struct Writer<'a> {
    person: &'a Person,
    door: Door,
    connection: Connection,
    /// The file that it adds to.
    target: String,
    /// For undo, which a connection may not do.
    key_session: String,
}

impl Writer<'_> {
    fn new(person: &Person, door: Door) -> Writer<'_> {
        let id_of = |path| file_id(person, path).as_str().unwrap().to_owned();
        let (connection, mut target) = match door {
            Door::Todo => (person.connect(&["todo", "list.md", "--write"]), id_of("list.md")),
            Door::Kanban => (person.connect(&["kanban", "board.md", "--write"]), id_of("board.md")),
            _ => (person.connect(&["workspace", "--write"]), String::new()),
        };
        if door == Door::Board {
            let board = connection
                .api
                .post("/api/v1/boards", json!({ "brief": "# Wall\n\n## Ideas\n\n- First\n" }))
                .ok();
            target = board["board"]["id"].as_str().unwrap().to_owned();
        }
        Writer { person, door, connection, target, key_session: "none".to_owned() }
    }

    fn write(&mut self, serial: usize) {
        let (door, mark, target) = (self.door, mark(self.door, serial), self.target.clone());
        let mut tool = |name: &str, mut arguments: Value| {
            arguments["idempotencyKey"] = json!(unique("key"));
            self.send(false, &self.connection.tool_path(name), arguments, &mark)
        };
        match door {
            Door::Todo => {
                let commands = ["first", "second"]
                    .map(|half| json!({ "op": "create", "title": format!("{mark} {half}") }));
                tool("todo_apply", json!({ "documentId": target, "commands": commands }));
            }
            Door::Kanban => drop(tool(
                "kanban_create_card",
                json!({ "documentId": target, "lane": "Next", "title": mark }),
            )),
            Door::Edit => drop(tool(
                "edit_document",
                json!({ "path": "log.md", "edits": [{ "op": "append", "content": mark }] }),
            )),
            Door::Record => drop(tool("create_record", json!({ "title": mark }))),
            Door::Board => drop(tool(
                "edit_board_items",
                json!({ "id": target, "edits": [{ "op": "add", "text": mark }] }),
            )),
            Door::Undo => {
                let [draft, first, second] =
                    ["draft", "first", "second"].map(|name| format!("undo/{serial}-{name}.md"));
                for path in [&draft, &second] {
                    tool("write_document", json!({ "path": path, "content": mark }));
                }
                tool("move_document", json!({ "fromPath": draft, "toPath": first, "expectedVersion": 1 }));
                let mut run = mark.clone();
                for _ in 0..2 {
                    let undone = self.send(
                        true,
                        &self.person.automation(&format!("runs/{run}/undo")),
                        json!({}),
                        &mark,
                    );
                    assert_eq!(undone["files"].as_array().unwrap().len(), 2, "{undone}");
                    run = undone["undoRun"].as_str().expect("an undo landed twice").to_owned();
                }
            }
            Door::Sync => {
                self.person.write(&format!("synced/{serial}.md"), &mark);
                let sync =
                    || self.person.command(&["sync", self.person.folder.to_str().unwrap()]).output().unwrap();
                eventually("a sync succeeds", || sync().status.success());
            }
        }
    }

    /// Posts until the write is acknowledged.
    fn send(&mut self, as_person: bool, path: &str, body: Value, run: &str) -> Value {
        let (key, mut acknowledged) = (unique("key"), None);
        eventually(&format!("{path} is acknowledged"), || {
            let api = match as_person {
                true => self
                    .person
                    .session()
                    .with("x-key-session", &self.key_session)
                    .with("idempotency-key", &key),
                false => self.connection.api.with("x-leasehold-run", run),
            };
            let Some(reply) = answered(&api, path, &body) else { return false };
            match reply.json() {
                reply_body if reply.status < 300 => acknowledged = Some(reply_body),
                error if error["code"] == "CONNECTION_LOCKED" => self.unlock(),
                error if error["code"] == "KEY_SESSION_EXPIRED" => self.open_key_session(),
                error => assert_eq!(error["retryable"], true, "{path}: {error}"),
            }
            acknowledged.is_some()
        });
        acknowledged.unwrap()
    }

    fn unlock(&self) {
        let path = format!("/api/v1/connections/{}/unlock", self.connection.grant_id);
        answered(&self.person.session(), &path, &self.person.keys_json());
    }

    fn open_key_session(&mut self) {
        let mut body = self.person.keys_json();
        body["workspaceId"] = json!(self.person.workspace_id);
        let opened = answered(&self.person.session(), "/api/v1/automation/key-sessions", &body);
        self.key_session = opened
            .and_then(|reply| Some(reply.json()["keySessionId"].as_str()?.to_owned()))
            .unwrap_or("none".into());
    }
}

/// `None` if the gateway was down or died. It may not hang.
fn answered(api: &Api, path: &str, body: &Value) -> Option<Reply> {
    let sent = api.try_send(api.request(Method::POST, path).json(body));
    sent.inspect_err(|error| assert!(!error.is_timeout(), "{path} hung")).ok()
}

#[derive(Clone, Copy, Debug)]
enum Fault {
    Pause,
    /// Breaks its connections to Postgres. The gateway has none, and is killed instead.
    Disconnect,
    Kill,
    /// Commits wait in Postgres while the process dies, so they land with no one left to acknowledge them.
    KillMidCommit,
}

fn inflict(stack: &Stack, target: &str, fault: Fault, milliseconds: u64) {
    match fault {
        Fault::Pause => {
            stack.pause(target);
            sleep(Duration::from_millis(milliseconds));
            stack.resume(target);
        }
        Fault::Disconnect if target != "gateway" => {
            let roles = if target == "postgres" { "%" } else { target };
            let sessions = format!(
                "pg_stat_activity WHERE usename LIKE 'leasehold_{roles}' AND datname = current_database()"
            );
            stack.sql(&format!("SELECT pg_terminate_backend(pid) FROM {sessions}"));
        }
        Fault::KillMidCommit => thread::scope(|scope| {
            let workspace = stack.sql_one("SELECT id FROM oauth.workspaces");
            let hold = format!("SELECT oauth.lock_workspace('{workspace}'), pg_sleep(1)");
            scope.spawn(move || stack.sql_as(Peer::Docs, &hold).ok());
            sleep(Duration::from_millis(700));
            inflict(stack, target, Fault::Kill, 0);
        }),
        Fault::Disconnect | Fault::Kill => {
            let old = stack.pid(target);
            kill(old, Signal::SIGKILL).unwrap();
            let pid_file = stack.data_dir.join("pids").join(target);
            let restarted = |pid: String| !pid.is_empty() && pid.trim() != old.to_string();
            eventually("it is restarted", || std::fs::read_to_string(&pid_file).is_ok_and(restarted));
        }
    }
}

fn inflict_many(stack: &Stack, recover: impl Fn()) {
    // Postgres is a target only where `up` runs it.
    let targets = if stack.data_dir.join("pids/postgres").exists() { &TARGETS[..] } else { &TARGETS[..5] };
    let mut state = setting("LEASEHOLD_TEST_SEED", 1);
    let mut random = |below: usize| {
        state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (state >> 33) as usize % below
    };
    for number in 0..setting("LEASEHOLD_TEST_FAULTS", 9) as usize {
        // So that the short form misses nothing, each process is killed first, and then the kinds take turns.
        let (target, fault) = match targets.get(number) {
            Some(target) => (*target, Fault::KillMidCommit),
            None => (targets[random(targets.len())], FAULTS[number % FAULTS.len()]),
        };
        sleep(Duration::from_millis(random(100) as u64));
        println!("fault {number}: {fault:?} {target}");
        inflict(stack, target, fault, random(1500) as u64);
        recover();
    }
}

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |value| value.parse().expect(name))
}

#[test]
fn every_acknowledged_write_lands_exactly_once_through_faults() {
    let stack = Stack::private_with(&[("LEASEHOLD_LOG_LEVEL", "info")]);
    let person = stack.person();
    person.write("list.md", "- [ ] Start\n");
    person.write("board.md", "---\nkanban-plugin: board\n---\n\n## Next\n\n");
    person.write("log.md", "Start\n");
    person.sync();
    let writers = DOORS.map(|door| Writer::new(&person, door));

    let (acknowledged, stopping) = (DOORS.map(|_| AtomicUsize::new(0)), AtomicBool::new(false));
    let counts = || acknowledged.each_ref().map(|count| count.load(SeqCst));
    thread::scope(|scope| {
        let spawn = |(mut writer, count): (Writer<'_>, &AtomicUsize)| {
            while !stopping.load(SeqCst) {
                writer.write(count.load(SeqCst));
                count.fetch_add(1, SeqCst);
                sleep(PAUSE_BETWEEN_WRITES);
            }
        };
        let threads: Vec<_> =
            writers.into_iter().zip(&acknowledged).map(|pair| scope.spawn(move || spawn(pair))).collect();
        let faults = catch_unwind(AssertUnwindSafe(|| {
            inflict_many(&stack, || {
                let before = counts();
                eventually("every door takes a write again", || {
                    assert!(threads.iter().all(|thread| !thread.is_finished()), "a writer failed");
                    counts().iter().zip(before).all(|(now, before)| *now > before)
                });
            })
        }));
        stopping.store(true, SeqCst);
        faults.unwrap();
    });
    check_against_the_model(&stack, &person, counts());
}

fn check_against_the_model(stack: &Stack, person: &Person, acknowledged: [usize; DOORS.len()]) {
    println!("acknowledged: {:?}", DOORS.iter().zip(acknowledged).collect::<Vec<_>>());
    let fresh = person.device();
    fresh.sync();
    let visible = walkdir::WalkDir::new(&fresh.folder)
        .into_iter()
        .filter_entry(|entry| entry.file_name() != ".leasehold");
    let everything: String =
        visible.filter_map(|entry| std::fs::read_to_string(entry.unwrap().path()).ok()).collect();
    let marks = regex::Regex::new("[A-Z][a-z]+Z[0-9]+Z").unwrap();
    let mut found: Vec<String> =
        marks.find_iter(&everything).map(|found| found.as_str().to_owned()).collect();
    let mut expected = Vec::new();
    for (door, count) in DOORS.into_iter().zip(acknowledged) {
        let copies = if matches!(door, Door::Todo | Door::Undo) { 2 } else { 1 };
        expected.extend((0..count).flat_map(|serial| vec![mark(door, serial); copies]));
    }
    found.sort();
    expected.sort();
    assert!(
        found == expected,
        "the first difference: {:?}",
        found.iter().zip(&expected).find(|(a, b)| a != b)
    );

    let (keyed, mut cursor) = (person.keyed(&person.session()), 0);
    loop {
        let page = keyed.get(&person.automation(&format!("changes?limit=1000&afterCursor={cursor}"))).ok();
        for change in page["changes"].as_array().unwrap() {
            cursor += 1;
            assert_eq!(change["changeCursor"], cursor, "the feed has a gap");
        }
        if page["hasMore"] == false {
            break;
        }
    }
    let half_committed = "SELECT count(*) FROM docs.files f
        WHERE version <> (SELECT count(*) FROM docs.versions WHERE file_id = f.id AND workspace_id = f.workspace_id)
           OR NOT EXISTS (SELECT FROM docs.changes c
                          WHERE (c.workspace_id, c.cursor, c.file_id, c.hash) = (f.workspace_id, f.cursor, f.id, f.hash))";
    assert_eq!(stack.sql_one(half_committed), "0");
}

/// The disk is not really filled: a trigger raises the error that Postgres raises then, in mid-commit.
#[test]
fn a_full_disk_refuses_writes_whole_and_keeps_serving_reads() {
    let stack = Stack::private();
    let person = stack.person();
    let keyed = person.keyed(&person.session());
    person.create(&keyed, "a.md", "kept").ok();
    stack.sql(
        "CREATE FUNCTION docs.no_space() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE disk_full; END';
         CREATE TRIGGER no_space BEFORE INSERT ON docs.ledger EXECUTE FUNCTION docs.no_space()",
    );
    let route = person.automation("documents?path=a.md&expectedVersion=1");
    let write = || keyed.with("idempotency-key", "one").put(&route, json!({ "content": "new" }));
    assert_eq!(write().refused(503, "UNAVAILABLE")["retryable"], true);
    assert_eq!(keyed.get(&person.automation("documents/content?path=a.md")).ok()["content"], "kept");

    stack.sql("DROP FUNCTION docs.no_space CASCADE");
    assert_eq!(write().ok()["version"], 2);
}
