//! Every way of taking authority away, raced against busy writers.
//!
//! `LEASEHOLD_TEST_RACES=1000` runs the long form.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use crate::harness::*;

const WRITERS: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Ending {
    Revoke,
    RevokeToken,
    Lock,
    LockEverything,
    TokenExpiry,
    LeaseExpiry,
    SeatChange,
    Block,
    Move,
    PassphraseChange,
}

const ENDINGS: [Ending; 10] = [
    Ending::Revoke,
    Ending::RevokeToken,
    Ending::Lock,
    Ending::LockEverything,
    Ending::TokenExpiry,
    Ending::LeaseExpiry,
    Ending::SeatChange,
    Ending::Block,
    Ending::Move,
    Ending::PassphraseChange,
];

#[test]
fn no_commit_lands_after_its_authority_was_taken_away() {
    let races =
        std::env::var("LEASEHOLD_TEST_RACES").map_or(2 * ENDINGS.len(), |races| races.parse().unwrap());
    let track = Track::new(Duration::from_millis(20));
    for race in 0..races {
        let ending = ENDINGS[race % ENDINGS.len()];
        // Moving a file ends only the grants that name it.
        let by_todo = ending == Ending::Move || (race / ENDINGS.len()).is_multiple_of(2);
        let late = track.race(ending, by_todo, Duration::from_millis(race as u64 * 7 % 23));
        assert_eq!(late, 0, "race {race}: commits landed after {ending:?}");
    }
    assert!(!track.stack.logs().contains("deadlock detected"));
}

#[test]
fn a_commit_is_judged_when_it_gets_the_lock_and_not_when_it_began_to_wait() {
    let track = Track::new(Duration::ZERO);
    let agent = track.lend(true);
    agent.write().ok();
    let held = track.stack.hold_lock(&track.owner.workspace_id);
    let soon = format!("SET expires_at = now() + interval '1 second' WHERE id = '{}'", agent.token_id);
    track.stack.sql(&format!("UPDATE oauth.credentials {soon}"));
    std::thread::scope(|scope| {
        let writer = scope.spawn(|| agent.write());
        std::thread::sleep(Duration::from_secs(1));
        drop(held);
        writer.join().unwrap().refused(401, "UNAUTHENTICATED");
    });
}

#[test]
fn the_race_catches_a_revocation_that_skips_the_workspace_lock() {
    let track = Track::new(Duration::from_millis(500));
    track.stack.sql(
        "CREATE OR REPLACE FUNCTION oauth.lock_workspaces(workspaces uuid[]) RETURNS void LANGUAGE sql AS ''",
    );
    assert!((0..10).any(|_| track.race(Ending::Revoke, true, Duration::ZERO) > 0));
}

struct Track {
    owner: Person,
    member: Person,
    database: sqlx::PgPool,
    stack: Stack,
}

/// A member's unlocked connection, and the list that it may write to.
struct Agent {
    api: Api,
    grant: String,
    token_id: String,
    path: String,
    /// Set for a TODO connection. A workspace connection writes new documents instead.
    document_id: Option<Value>,
}

impl Track {
    /// Every commit dawdles between its check of authority and its end, as it would on a slow disk.
    fn new(dawdle: Duration) -> Track {
        let stack = Stack::private();
        stack.sql(&format!(
            "CREATE FUNCTION docs.dawdle() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_sleep({}); RETURN NULL; END';
             CREATE TRIGGER dawdle AFTER INSERT ON docs.changes FOR EACH STATEMENT EXECUTE FUNCTION docs.dawdle()",
            dawdle.as_secs_f64()
        ));
        let owner = stack.person();
        Track { member: stack.member(&owner, "member"), owner, database: stack.pool(), stack }
    }

    /// Gives the number of changes that were committed after the ending had returned.
    fn race(&self, ending: Ending, by_todo: bool, head_start: Duration) -> i64 {
        let agent = self.lend(by_todo);
        let (ended, written) = (AtomicBool::new(false), AtomicUsize::new(0));
        let head = || {
            let cursor = sqlx::query_scalar::<_, i64>("SELECT max(cursor) FROM docs.changes");
            block_on(cursor.fetch_one(&self.database)).unwrap()
        };
        // A move names the version that it expects, so it can only win in a gap between writes.
        let rest = if ending == Ending::Move { Duration::from_millis(300) } else { Duration::ZERO };
        let at_the_ending = std::thread::scope(|scope| {
            for _ in 0..WRITERS {
                scope.spawn(|| agent.write_until_refused(&ended, &written, rest));
            }
            let revoker = scope.spawn(|| {
                eventually("the writers are busy", || written.load(SeqCst) > 0);
                std::thread::sleep(head_start);
                // A starved revoker would get 503 from its lock timeout.
                self.end(ending, &agent);
                head()
            });
            let outcome = revoker.join();
            ended.store(true, SeqCst);
            outcome.unwrap()
        });
        let late = head() - at_the_ending;
        self.set_seat(json!({"seat": "member", "blocked": false})).ok();
        self.member.session().delete(&agent.grant).ok();
        late
    }

    fn lend(&self, by_todo: bool) -> Agent {
        let keyed = self.member.keyed(&self.member.session());
        let path = format!("{}.md", unique("list"));
        self.member.create(&keyed, &path, "- [ ] First\n").ok();
        let selected =
            keyed.post("/api/v1/kanban/todo/selection", json!({"paths": [path]})).ok()["documents"].take();
        let request = match by_todo {
            true => json!({"family": "todo", "write": true, "documents": selected}),
            false => json!({"family": "workspace", "write": true}),
        };
        let grant_id = keyed.post("/api/v1/connections", request).ok()["connection"]["grantId"].take();
        let grant = format!("/api/v1/connections/{}", grant_id.as_str().unwrap());
        keyed.post(&format!("{grant}/unlock"), self.member.keys_json()).ok();
        let token = keyed.post(&format!("{grant}/tokens"), json!({})).ok();
        Agent {
            api: self.stack.api().bearer(token["token"].as_str().unwrap()),
            token_id: token["id"].as_str().unwrap().to_owned(),
            document_id: by_todo.then(|| selected[0]["fileId"].clone()),
            grant,
            path,
        }
    }

    fn end(&self, ending: Ending, agent: &Agent) {
        let (owner, member) = (self.owner.session(), self.member.session());
        let reply = match ending {
            Ending::Revoke => member.delete(&agent.grant),
            Ending::RevokeToken => member.delete(&format!("/api/v1/auth/tokens/{}", agent.token_id)),
            Ending::Lock => member.post(&format!("{}/lock", agent.grant), json!({})),
            Ending::LockEverything => {
                owner.post(&format!("/api/v1/workspaces/{}/lock", self.owner.workspace_id), json!({}))
            }
            Ending::SeatChange => self.set_seat(json!({"seat": "viewer"})),
            Ending::Block => self.set_seat(json!({"blocked": true})),
            Ending::Move => self.move_list(agent),
            Ending::PassphraseChange => {
                // The same wrapping again spares a key derivation, and raises the generation all the same.
                let mut wrapping = owner.get(&self.owner.automation("keyring")).ok();
                wrapping["proof"] = STANDARD.encode(self.owner.keyring().proof()).into();
                owner.put(&self.owner.automation("keyring"), wrapping)
            }
            Ending::TokenExpiry => return self.expire("credentials", "expires_at", &agent.token_id),
            Ending::LeaseExpiry => {
                return self.expire("grants", "lease_expires_at", agent.grant.rsplit('/').next().unwrap());
            }
        };
        reply.ok();
    }

    /// Lets a deadline pass while commits queue for the lock. One that had been admitted by then may finish.
    fn expire(&self, table: &str, column: &str, id: &str) {
        let lock = format!("SELECT oauth.lock_workspace('{}')", self.owner.workspace_id);
        let soon = "clock_timestamp() + interval '30 milliseconds'";
        self.stack.sql(&format!("{lock}; UPDATE oauth.{table} SET {column} = {soon} WHERE id = '{id}'"));
        self.stack.sql(&format!("SELECT pg_sleep(0.03); {lock}"));
        let deadline = format!("(SELECT {column} FROM oauth.{table} WHERE id = '{id}')");
        assert_eq!(
            self.stack.sql_one(&format!("SELECT count(*) FROM docs.changes WHERE changed_at >= {deadline}")),
            "0"
        );
    }

    fn set_seat(&self, change: Value) -> Reply {
        let route = format!("/api/v1/workspaces/{}/members/{}", self.owner.workspace_id, self.member.user_id);
        self.owner.session().patch(&route, change)
    }

    fn move_list(&self, agent: &Agent) -> Reply {
        let keyed = self.owner.keyed(&self.owner.session());
        let mut version = json!(1);
        for _ in 0..1000 {
            let request = json!({"fromPath": agent.path, "toPath": format!("moved/{}", agent.path), "expectedVersion": version});
            let reply = keyed
                .with("idempotency-key", &unique("key"))
                .post(&self.owner.automation("documents/move"), request);
            if reply.status != 409 {
                return reply;
            }
            version = reply.json()["details"]["currentVersion"].as_i64().map_or(version, Value::from);
        }
        panic!("the move never found a gap between writes")
    }
}

impl Agent {
    fn write_until_refused(&self, ended: &AtomicBool, written: &AtomicUsize, rest: Duration) {
        loop {
            let sent_after_the_ending = ended.load(SeqCst);
            let reply = self.write();
            assert!(reply.status < 500, "{reply:?}");
            if sent_after_the_ending {
                return assert!(matches!(reply.status, 401 | 403 | 404 | 423), "{reply:?}");
            }
            written.fetch_add((reply.status < 300).into(), SeqCst);
            std::thread::sleep(rest);
        }
    }

    fn write(&self) -> Reply {
        let name = unique("item");
        match &self.document_id {
            Some(document_id) => self.api.post(
                "/api/v1/kanban/todo/tools/todo_create_item",
                json!({"documentId": document_id, "idempotencyKey": name, "title": name}),
            ),
            None => self.api.post(
                "/api/v1/workspace/tools/write_document",
                json!({"path": format!("{name}.md"), "content": ""}),
            ),
        }
    }
}
