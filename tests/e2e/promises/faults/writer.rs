//! A retrying client for each door that writes.

use crate::harness::*;
use crate::promises::file_id;

pub const DOORS: [Door; 7] =
    [Door::Todo, Door::Kanban, Door::Edit, Door::Record, Door::Board, Door::Undo, Door::Sync];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Door {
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
pub fn mark(door: Door, serial: usize) -> String {
    format!("{door:?}Z{serial}Z")
}

/// A client that does what the errors tell it to: it retries with the same key, and lends its keys again.
pub struct Writer<'a> {
    person: &'a Person,
    door: Door,
    connection: Connection,
    /// The file that it adds to.
    target: String,
    /// For undo, which a connection may not do.
    key_session: String,
}

impl Writer<'_> {
    pub fn new(person: &Person, door: Door) -> Writer<'_> {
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

    pub fn write(&mut self, serial: usize) {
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
