//! One workspace with something of each kind in it, and everyone who might come to it.

use crate::harness::*;

#[derive(Clone, Copy, PartialEq)]
pub enum Reach {
    Nothing,
    /// Its own account or token, and nothing of the workspace.
    Itself,
    Reads,
    Writes,
}

pub struct Caller {
    pub name: &'static str,
    pub description: &'static str,
    pub reach: Reach,
    pub api: Api,
}

pub struct World<'a> {
    stack: &'a Stack,
    /// The weakest first, so that each finds the workspace as it was made.
    pub callers: Vec<Caller>,
    /// What each `$name` in samples.json stands for.
    pub names: Value,
}

impl World<'_> {
    pub fn new(stack: &Stack) -> World<'_> {
        let owner = stack.person();
        owner.write("list.md", "- [ ] Book the van\n");
        owner.write("board.md", "---\nkanban-plugin: board\n---\n\n## Doing\n\n- [ ] Paint the hall\n");
        owner.write("photo.png", [0, 1, 2]);
        owner.sync();
        let (stranger, viewer, blocked) =
            (stack.person(), stack.member(&owner, "viewer"), stack.member(&owner, "viewer"));
        let blocked_api = blocked.keyed(&blocked.session());
        stack.sql(&format!("UPDATE oauth.seats SET seat = 'blocked' WHERE user_id = '{}'", blocked.user_id));

        let token = |scopes: &[&str]| owner.keyed(&owner.token(scopes));
        let altered = |change: &str| {
            let api = token(&["full"]);
            stack.sql(&format!(
                "UPDATE oauth.credentials SET {change} WHERE token_hash = sha256('{}')",
                api.token()
            ));
            api
        };
        let connect = |arguments: &[&str]| owner.connect(arguments).api;
        let locked = |arguments: &[&str]| {
            let connection = owner.connect(arguments);
            owner.ok(&["lock", &connection.grant_id]);
            connection.api
        };
        let (todo, kanban) = (["todo", "list.md", "--write"], ["kanban", "board.md", "--write"]);
        let (elsewhere, session) =
            (format!("workspace_id = '{}'", stranger.workspace_id), owner.keyed(&owner.session()));
        let names = names(&owner, &session, &blocked);

        use Reach::*;
        let callers = [
            ("none", "no credential", Nothing, stack.api()),
            ("exp", "a full token that has expired", Nothing, altered("expires_at = now()")),
            ("rev", "a full token that was revoked", Nothing, altered("revoked_at = now()")),
            ("str", "the owner of another workspace", Itself, stranger.keyed(&stranger.session())),
            ("blk", "a blocked member", Itself, blocked_api),
            ("else", "the owner's full token, bound to another workspace", Itself, altered(&elsewhere)),
            ("L-td", "a locked TODO connection", Itself, locked(&todo)),
            ("L-ws", "a locked workspace connection", Itself, locked(&["workspace", "--write"])),
            ("view", "a viewer", Reads, viewer.keyed(&viewer.session())),
            (
                "R-tk",
                "a token with the read scopes",
                Reads,
                token(&["documents:read", "records:read", "assets:read"]),
            ),
            ("R-td", "a read-only TODO connection", Reads, connect(&todo[..2])),
            ("R-kb", "a read-only Kanban connection", Reads, connect(&kanban[..2])),
            ("R-ws", "a read-only workspace connection", Reads, connect(&["workspace"])),
            ("todo", "a TODO connection", Writes, connect(&todo)),
            ("kanb", "a Kanban connection", Writes, connect(&kanban)),
            ("work", "a workspace connection", Writes, connect(&["workspace", "--write"])),
            ("bare", "a full token without a key session", Writes, owner.token(&["full"])),
            ("full", "a full token", Writes, token(&["full"])),
            ("own", "the owner, signed in", Writes, session),
        ];
        let callers = callers.map(|(name, description, reach, api)| Caller { name, description, reach, api });
        World { stack, callers: callers.into(), names }
    }

    /// A digest of everything that a caller who cannot write must leave alone.
    pub fn contents(&self) -> Vec<String> {
        let owner = self.names["owner"].as_str().unwrap();
        let rows = [
            "t::text FROM docs.files t".to_owned(),
            "t::text FROM docs.assets t".to_owned(),
            "t::text FROM oauth.seats t".to_owned(),
            format!("concat(id, revision, revoked_at) FROM oauth.grants WHERE user_id = '{owner}'"),
            format!("concat(id, revoked_at) FROM oauth.credentials WHERE user_id = '{owner}'"),
        ];
        let digest = |rows| {
            format!("SELECT md5(string_agg(line, '' ORDER BY line)) FROM (SELECT {rows}) AS rows (line)")
        };
        rows.map(|rows| self.stack.sql_one(&digest(rows))).into()
    }
}

/// Real targets, so that a missing check would show as a success.
fn names(owner: &Person, session: &Api, member: &Person) -> Value {
    let made = |path: &str, body| session.with("idempotency-key", &unique("key")).post(path, body).json();
    let tool = |path: &str, arguments| made(&format!("/api/v1/{path}"), arguments);
    let selected = |path: &str, file| tool(path, json!({"paths": [file]}))["documents"].take();
    let (list, board) =
        (selected("kanban/todo/selection", "list.md"), selected("kanban/selection", "board.md"));
    let grant = |family, documents: &Value| {
        tool("connections", json!({"family": family, "documents": documents}))["connection"]["grantId"].take()
    };
    json!({
        "workspace": owner.workspace_id,
        "owner": owner.user_id,
        "member": member.user_id,
        "keys": owner.keys_json(),
        "list": list,
        "board": board,
        "items": tool("kanban/todo/tools/todo_read", json!({"documentId": list[0]["fileId"]})),
        "cards": tool("kanban/tools/kanban_read", json!({"documentId": board[0]["fileId"]})),
        "grants": {"todo": grant("todo", &list), "kanban": grant("kanban", &board), "workspace": grant("workspace", &json!([])), "any": grant("todo", &list)},
        "token": tool("auth/tokens", json!({"scopes": ["full"]})),
        "record": tool("records", json!({"title": "Move"})),
        "canvas": tool("boards", json!({"title": "Rooms", "brief": "- Hall"})),
        "assets": session.get("/api/assets").ok(),
        "checkpoint": made(&owner.automation("checkpoints"), json!({"name": "Before"})),
        "runs": session.get(&owner.automation("runs")).json(),
    })
}
