//! A real server, people who use it, and a small HTTP client. Everything blocks, and panics with the cause.

mod api;
mod connection;
mod database;
mod host;
mod list;
mod person;
mod process;
mod random;
mod relay;
mod stack;

use std::process::{Command, Output, Stdio};
use std::sync::LazyLock;
use std::time::{Duration, Instant};

pub use api::{Api, Reply};
pub use connection::Connection;
pub use host::{Host, METRICS_PORT, own_address};
pub use leasehold_runtime::Peer;
pub use list::{LIST_PATH, LentList};
pub use person::Person;
pub use process::Background;
pub use random::Random;
pub use relay::{Link, Relay};
pub use reqwest::Method;
pub use serde_json::{Value, json};
pub use stack::Stack;

pub const BINARY: &str = env!("CARGO_BIN_EXE_leasehold");
/// Long enough for a debug build on a busy machine. A passing test never waits it out.
pub const PATIENCE: Duration = Duration::from_secs(180);

pub static RUNTIME: LazyLock<tokio::runtime::Runtime> =
    LazyLock::new(|| tokio::runtime::Runtime::new().unwrap());

pub fn block_on<F: Future>(future: F) -> F::Output {
    RUNTIME.block_on(future)
}

#[track_caller]
pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let started = Instant::now();
    while !holds() {
        assert!(started.elapsed() < PATIENCE, "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(50));
    }
}

/// The binary, shielded from the developer's own settings.
pub fn leasehold(arguments: &[&str]) -> Command {
    let mut command = Command::new(BINARY);
    command.args(arguments).stdin(Stdio::null());
    for (name, _) in
        std::env::vars().filter(|(name, _)| name.starts_with("LEASEHOLD_") || name.starts_with("OTEL_"))
    {
        if name != "LEASEHOLD_POSTGRES_BIN" {
            command.env_remove(name);
        }
    }
    command
}

/// Runs a command that must succeed, and gives its standard output.
#[track_caller]
pub fn succeeds(command: &mut Command) -> String {
    let output = output(command);
    let (stdout, stderr) = (String::from_utf8_lossy(&output.stdout), String::from_utf8_lossy(&output.stderr));
    assert!(output.status.success(), "{:?} failed:\n{stdout}{stderr}", command.get_args());
    stdout.into_owned()
}

/// Runs a command that must fail, and gives its standard error.
#[track_caller]
pub fn fails(command: &mut Command) -> String {
    let output = output(command);
    assert!(
        !output.status.success(),
        "{:?} succeeded:\n{}",
        command.get_args(),
        String::from_utf8_lossy(&output.stdout)
    );
    String::from_utf8_lossy(&output.stderr).into_owned()
}

#[track_caller]
fn output(command: &mut Command) -> Output {
    let program = command.get_program().to_owned();
    command.output().unwrap_or_else(|error| panic!("cannot run {program:?}: {error}"))
}

/// A name that no other test uses.
pub fn unique(prefix: &str) -> String {
    format!("{prefix}-{}", &uuid::Uuid::new_v4().simple().to_string()[..12])
}

/// Runs `job` on `count` threads that start together, and gives each one's result.
pub fn in_parallel<T: Send>(count: usize, job: impl Fn(usize) -> T + Sync) -> Vec<T> {
    let (start, job) = (&std::sync::Barrier::new(count), &job);
    std::thread::scope(|scope| {
        let spawn = |index| {
            scope.spawn(move || {
                start.wait();
                job(index)
            })
        };
        let threads: Vec<_> = (0..count).map(spawn).collect();
        threads.into_iter().map(|thread| thread.join().unwrap()).collect()
    })
}
