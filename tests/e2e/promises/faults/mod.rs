//! Nothing acknowledged is lost and nothing lands twice, while processes, links and the disk fail.
//!
//! `LEASEHOLD_TEST_FAULTS=500` makes this the long form, and `LEASEHOLD_TEST_SEED` changes the order.

mod disk;
mod network;
mod processes;
mod writer;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::thread::{self, sleep};
use std::time::Duration;

use self::writer::{DOORS, Door, Writer, mark};
use crate::harness::*;

/// Slow enough that the long form's lists stay within a document's limits.
const PAUSE_BETWEEN_WRITES: Duration = Duration::from_millis(100);

fn dice() -> Random {
    Random(setting("LEASEHOLD_TEST_SEED", 1) as u64)
}

fn setting(name: &str, default: usize) -> usize {
    std::env::var(name).map_or(default, |value| value.parse().expect(name))
}

/// Writes through every door while `inflict` makes each fault. Every door must recover before the next.
fn endure(stack: &Stack, person: &Person, faults: usize, mut inflict: impl FnMut(usize)) {
    person.write("list.md", "- [ ] Start\n");
    person.write("board.md", "---\nkanban-plugin: board\n---\n\n## Next\n\n");
    person.write("log.md", "Start\n");
    person.sync();
    let writers = DOORS.map(|door| Writer::new(person, door));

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
        let outcome = catch_unwind(AssertUnwindSafe(|| {
            for number in 0..faults {
                inflict(number);
                let before = counts();
                eventually("every door takes a write again", || {
                    assert!(threads.iter().all(|thread| !thread.is_finished()), "a writer failed");
                    counts().iter().zip(before).all(|(now, before)| *now > before)
                });
            }
        }));
        stopping.store(true, SeqCst);
        outcome.unwrap();
    });
    check_against_the_model(stack, person, counts());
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
