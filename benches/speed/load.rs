//! Whether one busy workspace slows another, and whether memory stays flat under many connections.

use std::cell::Cell;
use std::time::{Duration, Instant};

use futures_util::future::{join, join_all};
use serde_json::json;
use tokio::time::sleep;

use crate::doors::Door;
use crate::harness::{Connection, Peer, Stack};
use crate::inputs::{self, RARE_WORD};
use crate::memory;
use crate::timing::{self, Row};

const BUSY_CALLERS: usize = 64;
const CONNECTIONS: u32 = 1000;
const MINUTES: u64 = 10;
const PAUSE: Duration = Duration::from_secs(4);

/// A workspace with one page and some notes, lent to an agent.
fn lent(stack: &Stack, notes: usize) -> Connection {
    let person = stack.person();
    inputs::write_notes(&person.folder, notes);
    person.write("a.md", "Text\n");
    person.sync();
    person.connect(&["workspace", "--write"])
}

async fn edit(door: &Door, path: &str) {
    let edits = json!([{ "op": "set_frontmatter", "key": "edit", "value": uuid::Uuid::new_v4() }]);
    door.call("edit_document", json!({ "path": path, "edits": edits })).await;
}

pub fn neighbours(stack: &Stack) {
    let (quiet, busy) = (Door::mcp(&lent(stack, 0)), Door::mcp(&lent(stack, 10_000)));
    let done = Cell::new(false);
    let time = async |name| {
        let mut row = Row::new(name, false);
        for _ in 0..500 {
            row.samples.time(edit(&quiet, "a.md")).await;
        }
        row
    };
    let flood = (0..BUSY_CALLERS).map(async |caller| {
        while !done.get() {
            match caller % 8 {
                0 => drop(busy.call("search_documents", json!({ "pattern": RARE_WORD })).await),
                _ => edit(&busy, &inputs::note_path(caller)).await,
            }
        }
    });
    let rows = timing::runtime().block_on(async {
        let alone = time("alone").await;
        let beside = async { (time("beside the flood").await, done.set(true)).0 };
        [alone, join(beside, join_all(flood)).await.0]
    });
    timing::print("An edit in one workspace, while 64 callers edit and search another", &rows);
}

pub fn soak(stack: &Stack) {
    let (agent, started) = (lent(stack, 0), Instant::now());
    let connections = (0..CONNECTIONS).map(async |number| {
        let door = Door::mcp(&agent);
        sleep(PAUSE * number / CONNECTIONS).await;
        while started.elapsed().as_secs() < MINUTES * 60 {
            match number % 10 {
                0 => edit(&door, "a.md").await,
                _ => drop(door.call("read_document", json!({ "path": "a.md" })).await),
            }
            sleep(PAUSE).await;
        }
    });
    let watch = async {
        println!("\nResident memory of the five services, under 1,000 connections");
        for minute in 1..=MINUTES {
            tokio::time::sleep_until((started + Duration::from_secs(minute * 60)).into()).await;
            let resident = |service: Peer| {
                memory::megabytes(stack.pid(service.name()).as_raw() as u32, "smaps_rollup", "Rss:")
            };
            println!(
                "  minute {minute:>2}: {:.1} MB",
                Peer::SERVICES.into_iter().filter_map(resident).sum::<f64>()
            );
        }
    };
    timing::runtime().block_on(join(watch, join_all(connections)));
}
