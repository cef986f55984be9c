//! Overload is shed: what is too large, too slow or too many is refused, and holds up no one else.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::thread;

use crate::harness::*;

/// Sends a request's head and the start of its body, and leaves the connection open.
fn begin(api: &Api, path: &str, declared: usize, sent: usize) -> TcpStream {
    let mut socket = TcpStream::connect(api.url.trim_start_matches("http://")).unwrap();
    socket.set_read_timeout(Some(PATIENCE)).unwrap();
    let authorization = format!("authorization: Bearer {}", api.token());
    write!(
        socket,
        "POST {path} HTTP/1.1\r\nhost: localhost\r\n{authorization}\r\ncontent-length: {declared}\r\n\r\n"
    )
    .unwrap();
    let _ = socket.write_all(&vec![b' '; sent]);
    socket
}

fn status_of(mut socket: TcpStream) -> String {
    let mut start = [0; 12];
    socket.read_exact(&mut start).unwrap();
    String::from_utf8_lossy(&start[9..]).into_owned()
}

#[test]
fn oversized_and_overgrown_bodies_are_refused() {
    let agent = LentList::new(&Stack::shared().person()).connection;
    let (api, read) = (&agent.api, agent.tool_path("todo_read"));
    assert_eq!(status_of(begin(api, &read, 1 << 40, 0)), "413");
    assert_eq!(status_of(begin(&api.bearer("lh_pat_unknown"), &read, 1 << 20, 0)), "401");
    api.post_bytes("/api/v1/auth/login", vec![b' '; 65 << 10]).refused(413, "PAYLOAD_TOO_LARGE");
    api.post_bytes(&read, vec![b' '; 5 << 20]).refused(413, "PAYLOAD_TOO_LARGE");
    api.post_bytes(&read, "[".repeat(100_000)).refused(400, "VALIDATION_FAILED");
    for path in [read, agent.mcp_path()] {
        api.post_bytes(&path, format!("{{\"query\": [{}0]}}", "0,".repeat(300_000)))
            .refused(413, "PAYLOAD_TOO_LARGE");
    }
    // Commas in text are not values.
    let missing = json!({"documentId": uuid::Uuid::new_v4(), "cursor": "\\\",".repeat(300_000)});
    assert_ne!(agent.tool("todo_read", missing).status, 413);
}

#[test]
fn stalled_uploads_fill_a_bounded_budget_and_hold_up_no_small_request() {
    let stack = Stack::private_with(&[("LEASEHOLD_BUFFERED_MIB", "64")]);
    let (session, path) = (stack.person().session(), "/api/v1/workspace/tools/list_documents");
    let large = || session.post_bytes(path, vec![b' '; 8 << 20]);
    let stalled = [(); 2].map(|()| begin(&session, path, 40 << 20, 30 << 20));
    eventually("the budget is spent", || large().status == 503);
    assert_eq!(large().refused(503, "UNAVAILABLE")["retryable"], true);
    session.get("/api/v1/auth/me").ok();
    drop(stalled);
    eventually("the budget is back", || large().status != 503);
}

#[test]
fn silent_and_broken_connections_hold_up_nobody() {
    let (session, address) =
        (Stack::shared().person().session(), Stack::shared().url.trim_start_matches("http://"));
    let beginnings: [&[u8]; 4] = [
        b"",
        b"GET /healthz HTTP/1.1\r\nhost: loc",
        b"\x16\x03\x01\x02\x00",
        b"POST /oauth/token HTTP/1.1\r\nhost: localhost\r\ncontent-length: 9\r\n\r\na",
    ];
    let connect = |beginning: &&[u8]| {
        let mut socket = TcpStream::connect(address).unwrap();
        socket.write_all(beginning).unwrap();
        socket
    };
    let waiting: Vec<_> = beginnings.iter().cycle().take(400).map(connect).collect();
    session.get("/api/v1/auth/me").ok();
    drop(waiting);
    session.get("/api/v1/auth/me").ok();
}

#[test]
fn a_body_that_stalls_and_a_head_that_never_ends_are_refused() {
    let session = Stack::shared().person().session();
    let mut stalled = begin(&session, "/api/v1/auth/tokens", 100, 1);
    let endless = session.with("x-padding", &"x".repeat(200 << 10)).try_get("/api/v1/auth/me");
    assert!(endless.is_err() || endless.is_ok_and(|reply| reply.status == 431));
    let mut refusal = String::new();
    let _ = stalled.read_to_string(&mut refusal);
    assert!(refusal.starts_with("HTTP/1.1 400") && refusal.contains("came too slowly"), "{refusal}");
}

#[test]
fn connections_past_the_limit_are_turned_away_until_there_is_room() {
    let stack = Stack::private_with(&[("LEASEHOLD_MAX_CONNECTIONS", "16")]);
    let list = LentList::new(&stack.person());
    let crowd = |service| [(); 16].map(|()| TcpStream::connect(stack.address(service)).unwrap());

    // Handshakes that never finish cannot cut a link that is already up.
    let _unfinished = crowd(Peer::Todo);
    assert!(!block_on(stack.channel(Peer::Gateway, Peer::Todo).is_serving()));
    list.add("Pack").ok();

    // An earlier connection may close late and leave a place, so the crowd grows until there is none.
    let mut silent = Vec::new();
    eventually("the gateway is full", || {
        silent.push(crowd(Peer::Gateway));
        assert!(silent.len() < 10, "no connection is turned away");
        let reply = list.add("Clean");
        reply.status != 200 && reply.refused(503, "UNAVAILABLE")["retryable"] == true
    });
    drop(silent);
    eventually("there is room", || stack.api().try_get("/readyz").is_ok_and(|reply| reply.status == 200));
}

#[test]
fn a_pattern_that_could_run_away_on_a_long_line_passes_over_it_and_says_so() {
    let person = Stack::shared().person();
    let keyed = person.keyed(&person.session());
    person.create(&keyed, "long.md", &("ab".repeat(1 << 20) + "c")).ok();
    let search = |pattern: &str| keyed.get(&person.automation(&format!("search?pattern={pattern}")));
    person.create(&keyed, "short.md", "abc").ok();
    let partial = search("a[ab]{1,2000}c").ok();
    assert_eq!((&partial["paths"], &partial["truncated"]), (&json!(["short.md"]), &json!(true)));
    assert!(partial["note"].as_str().unwrap().contains("too long for this pattern"), "{partial}");
    assert_eq!(search("abc").ok()["paths"], json!(["long.md", "short.md"]));
}

#[test]
fn statements_whose_callers_gave_up_do_not_pile_up_in_postgres() {
    let stack = Stack::private();
    let person = stack.person();
    let keyed = person.keyed(&person.session());
    let _held = stack.hold_lock(&person.workspace_id);
    let waiting =
        || stack.sql_one("SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND NOT granted");
    let request =
        keyed.request(Method::POST, &person.automation("checkpoints")).json(&json!({ "name": "Now" }));
    let call = RUNTIME.spawn(async { request.send().await });
    eventually("the statement waits", || waiting() == "1");
    call.abort();
    eventually("Postgres drops it", || waiting() == "0");
}

/// The waiting writes then land as one batch, which also shows that a bad one fails no other.
#[test]
fn a_workspace_whose_writes_are_stuck_holds_up_no_other() {
    let stack = Stack::shared();
    let (busy, neighbour) = (stack.person(), LentList::new(&stack.person()));
    let keyed = busy.keyed(&busy.session());
    let agent = busy.connect(&["workspace", "--write", "--daily-writes", "5"]).api;
    let held = stack.hold_lock(&busy.workspace_id);
    let statuses = thread::scope(|scope| {
        let writes = scope.spawn(|| {
            in_parallel(40, |index| match index % 4 {
                0 => busy.create(&agent, &format!("agent {index}.md"), "text").status,
                // Two requests for each key, of which the second is a replay.
                _ => {
                    let key = keyed.with("idempotency-key", &format!("key {}", index / 2));
                    key.put(
                        &busy.automation(&format!("documents?path={}.md", index / 2)),
                        json!({ "content": "text" }),
                    )
                    .status
                }
            })
        });
        let waiting = "SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND NOT granted";
        eventually("a commit waits", || stack.sql_one(waiting) != "0");
        for title in ["Pack", "Clean", "Leave"] {
            neighbour.add(title).ok();
        }
        let next_door = stack.person();
        next_door.create(&next_door.keyed(&next_door.session()), "a.md", "text").ok();
        assert!(!writes.is_finished());
        drop(held);
        writes.join().unwrap()
    });
    let count = |status| statuses.iter().filter(|it| **it == status).count();
    assert_eq!((count(201), count(429)), (35, 5), "{statuses:?}");
    assert_eq!(keyed.get(&busy.automation("documents")).ok()["documents"].as_array().unwrap().len(), 25);
}
