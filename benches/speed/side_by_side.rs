//! Leasehold and its peers on the same inputs, taking turns so that they share the machine's noise.

use std::cell::RefCell;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use futures_util::future::join_all;
use serde_json::json;
use tokio::runtime::Runtime;

use crate::doors::{Door, stdio_of};
use crate::harness::{Peer, Person, Stack, succeeds};
use crate::inputs::{self, RARE_WORD};
use crate::lists::Contestant;
use crate::memory;
use crate::timing::{self, Row};

const PEERS: [&str; 2] = ["@modelcontextprotocol/server-filesystem@2026.8.31", "@bitbonsai/mcpvault@0.16.0"];
/// After one more that warms up and is thrown away.
const ROUNDS: usize = 5;
const CALLERS: usize = 16;
const SMALL: (&str, usize) = ("small.md", 50);
const LARGE: (&str, usize) = ("large.md", 5000);
const NOTES: usize = 10_000;

type Job<'a> = &'a dyn Fn(&str);

struct Race<'a> {
    stack: &'a Stack,
    runtime: Runtime,
    person: Person,
    /// The peers' copy of the files.
    plain: PathBuf,
    reader: Door,
    contestants: Vec<(&'static str, Contestant)>,
}

/// Runs the jobs whose titles contain `filter`, for the contestants whose names contain `who`.
pub fn run(stack: &Stack, filter: &str, who: &str) {
    let mut race = Race::new(stack);
    race.contestants.retain(|(name, _)| name.contains(who));
    let jobs: [(&str, Job); 9] = [
        ("Read a 50-item list", &|title| race.one_caller(title, SMALL, 600, false)),
        ("Tick an item in a 50-item list", &|title| race.one_caller(title, SMALL, 600, true)),
        ("Memory after the small jobs", &|title| race.memory(title)),
        ("Get the first 100 items of a 5,000-item list", &|title| race.one_caller(title, LARGE, 100, false)),
        ("Tick an item in a 5,000-item list", &|title| race.one_caller(title, LARGE, 100, true)),
        ("Stored growth from 1,000 ticks in it", &|title| race.growth(title)),
        ("16 callers ticking 16 lists", &|title| race.many_callers(title, &race.contestants)),
        ("With a disk flush of 2 ms", &|title| race.slow_disk(title)),
        ("Search 10,000 notes", &|title| race.search(title)),
    ];
    jobs.into_iter().filter(|(title, _)| title.contains(filter)).for_each(|(title, job)| job(title));
}

fn peer(program: &str, folder: &Path) -> Command {
    let prefix = Path::new(env!("CARGO_TARGET_TMPDIR")).join("peers");
    let program = prefix.join("node_modules/.bin").join(program);
    if !program.exists() {
        succeeds(Command::new("npm").args(["install", "--prefix"]).arg(&prefix).args(PEERS));
    }
    let mut command = Command::new(program);
    command.arg(folder);
    command
}

fn caller_path(caller: usize) -> String {
    format!("caller {caller}.md")
}

impl Race<'_> {
    fn new(stack: &Stack) -> Race<'_> {
        let (person, plain) = (stack.person(), stack.folder("plain"));
        let mut lists = vec![(SMALL.0.to_owned(), SMALL.1), (LARGE.0.to_owned(), LARGE.1)];
        lists.extend((0..CALLERS).map(|caller| (caller_path(caller), SMALL.1)));
        for (path, length) in &lists {
            for folder in [&person.folder, &plain] {
                inputs::write(folder, path, &inputs::list(&inputs::titles(*length)));
            }
        }
        person.sync();
        let paths = lists.iter().map(|(path, _)| path.as_str());
        let agent = person.connect(&["todo", "--write"].into_iter().chain(paths).collect::<Vec<_>>());

        let runtime = timing::runtime();
        let stdio = |command| runtime.block_on(Door::stdio(command));
        let [oauth, todo] = [Peer::Oauth, Peer::Todo].map(|service| stack.channel(Peer::Consumer, service));
        let contestants = vec![
            ("Leasehold, HTTP MCP", Contestant::Leasehold(Door::mcp(&agent))),
            ("Leasehold, REST", Contestant::Leasehold(Door::rest(&agent))),
            ("Leasehold, stdio", Contestant::Leasehold(stdio(stdio_of(&person, &agent)))),
            ("Leasehold, gRPC", Contestant::Grpc { oauth, todo, token: agent.token.clone() }),
            (
                "server-filesystem",
                Contestant::Filesystem(stdio(peer("mcp-server-filesystem", &plain)), plain.clone()),
            ),
            ("mcpvault", Contestant::McpVault(stdio(peer("mcpvault", &plain)))),
        ];
        Race { stack, reader: Door::rest(&agent), runtime, person, plain, contestants }
    }

    fn one_caller(&self, title: &str, list: (&str, usize), calls: usize, ticks: bool) {
        timing::print(title, &self.in_turns(&self.contestants, list, calls, ticks));
    }

    fn in_turns(
        &self,
        contestants: &[(&'static str, Contestant)],
        (path, length): (&str, usize),
        calls: usize,
        ticks: bool,
    ) -> Vec<Row> {
        take_turns(contestants, |contestant, row| {
            self.runtime.block_on(async {
                let mut list = contestant.open(&self.reader, path, length).await;
                for _ in 0..calls {
                    if ticks {
                        row.samples.time(contestant.tick(&mut list)).await;
                    } else {
                        row.samples.time(contestant.read(&list)).await;
                    }
                }
            });
        })
    }

    fn many_callers(&self, title: &str, contestants: &[(&'static str, Contestant)]) {
        let rows = take_turns(contestants, |contestant, row| {
            self.runtime.block_on(async {
                let mut lists = Vec::new();
                for caller in 0..CALLERS {
                    lists.push(contestant.open(&self.reader, &caller_path(caller), SMALL.1).await);
                }
                let (started, latencies) = (Instant::now(), RefCell::new(Vec::new()));
                let callers = lists.iter_mut().map(async |list| {
                    while started.elapsed() < Duration::from_secs(1) {
                        let sent = Instant::now();
                        contestant.tick(list).await;
                        latencies.borrow_mut().push(sent.elapsed());
                    }
                });
                join_all(callers).await;
                row.add_rate(latencies.into_inner(), started.elapsed());
            });
        });
        timing::print(title, &rows);
    }

    /// Postgres sleeps for `commit_delay` before each flush, holding the lock that a slow flush would hold.
    fn slow_disk(&self, title: &str) {
        let set = |microseconds: u32| {
            self.stack.sql("ALTER SYSTEM SET commit_siblings = 0");
            self.stack.sql(&format!("ALTER SYSTEM SET commit_delay = {microseconds}"));
            self.stack.sql("SELECT pg_reload_conf()");
        };
        set(2000);
        timing::print(
            &format!("{title}: one caller"),
            &self.in_turns(&self.contestants[..1], SMALL, 100, true),
        );
        self.many_callers(&format!("{title}: 16 callers"), &self.contestants[..1]);
        set(0);
    }

    fn memory(&self, title: &str) {
        let services = Peer::SERVICES.map(|service| self.stack.pid(service.name()).as_raw() as u32);
        let peers = self.contestants.iter().filter_map(|(name, contestant)| match contestant {
            Contestant::Filesystem(door, _) | Contestant::McpVault(door) => {
                Some((*name, vec![door.process_id()?]))
            }
            _ => None,
        });
        println!("\n{title}");
        for (name, processes) in [("Leasehold, five services", services.to_vec())].into_iter().chain(peers) {
            let summed: f64 =
                processes.iter().map(|&id| memory::megabytes(id, "status", "VmRSS:").unwrap()).sum();
            let distinct = memory::distinct_megabytes(&processes)
                .map_or("needs root".to_owned(), |it| format!("{it:.1} MB"));
            println!(
                "  {name:<26}resident, each page counted once: {distinct}; summed by process: {summed:.1} MB"
            );
        }
    }

    fn growth(&self, title: &str) {
        let stored = || {
            self.stack.sql_one("SELECT pg_database_size(current_database())").parse::<f64>().unwrap() / 1e6
        };
        let (before, contestant) = (stored(), &self.contestants[0].1);
        self.runtime.block_on(async {
            let mut list = contestant.open(&self.reader, LARGE.0, LARGE.1).await;
            for _ in 0..1000 {
                contestant.tick(&mut list).await;
            }
        });
        println!("\n{title}\n  {:.1} MB", stored() - before);
    }

    fn search(&self, title: &str) {
        // A workspace of its own, so that locking its one connection empties the server's memory of it.
        let person = self.stack.person();
        inputs::write_notes(&person.folder, NOTES);
        inputs::write_notes(&self.plain, NOTES);
        person.sync();
        let (agent, notes) = (person.connect(&["workspace"]), self.plain.join("notes"));
        let stdio = |command| self.runtime.block_on(Door::stdio(command));
        let expected = NOTES / 500;
        let by_leasehold = async |door: &Door| {
            let found = door.call("search_documents", json!({ "pattern": RARE_WORD })).await;
            assert_eq!(found["paths"].as_array().unwrap().len(), expected);
        };
        let by_mcpvault = async |door: &Door| {
            let found = door.call("search_notes", json!({ "query": RARE_WORD, "limit": 20 })).await;
            assert_eq!(found.as_str().unwrap().matches(".md\"").count().min(expected), expected);
        };
        let by_ripgrep = async || {
            assert_eq!(
                succeeds(Command::new("rg").args(["-l", RARE_WORD]).arg(&notes)).lines().count(),
                expected
            )
        };

        let doors = [Door::mcp(&agent), Door::rest(&agent), stdio(stdio_of(&self.person, &agent))];
        let mut warm =
            ["Leasehold, HTTP MCP", "Leasehold, REST", "Leasehold, stdio"].map(|name| Row::new(name, false));
        let (mut ripgrep, mut mcpvault, mut first) =
            (Row::new("ripgrep", true), Row::new("mcpvault", true), Row::new(warm[0].name, false));
        for _ in 0..ROUNDS {
            person.ok(&["lock", &agent.grant_id]);
            person.ok(&["unlock", &agent.grant_id]);
            let fresh_peer = stdio(peer("mcpvault", &notes));
            self.runtime.block_on(async {
                first.samples.time(by_leasehold(&doors[0])).await;
                mcpvault.samples.time(by_mcpvault(&fresh_peer)).await;
                for _ in 0..10 {
                    for (door, row) in doors.iter().zip(&mut warm) {
                        row.samples.time(by_leasehold(door)).await;
                    }
                    ripgrep.samples.time(by_ripgrep()).await;
                }
            });
        }
        timing::print(&format!("{title}, warm"), &warm.into_iter().chain([ripgrep]).collect::<Vec<_>>());
        timing::print(&format!("{title}, first after an unlock or a start"), &[first, mcpvault]);
    }
}

fn take_turns(
    contestants: &[(&'static str, Contestant)],
    mut turn: impl FnMut(&Contestant, &mut Row),
) -> Vec<Row> {
    let blank = || {
        contestants.iter().map(|(name, contestant)| Row::new(name, contestant.is_peer())).collect::<Vec<_>>()
    };
    let (mut warming, mut rows) = (blank(), blank());
    for round in 0..=ROUNDS {
        for ((_, contestant), row) in
            contestants.iter().zip(if round == 0 { &mut warming } else { &mut rows })
        {
            turn(contestant, row);
        }
    }
    rows
}
