//! `leasehold up`: starting, refusing to start, supervising and stopping.

use std::net::TcpListener;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use crate::harness::*;

const CHILDREN: [&str; 5] = ["oauth", "keyvault", "docs", "todo", "gateway"];

fn children(stack: &Stack) -> Vec<Pid> {
    let postgres = stack.data_dir.join("pids/postgres").exists().then_some("postgres");
    CHILDREN.into_iter().chain(postgres).map(|name| stack.pid(name)).collect()
}

/// A process that has ended but has not been reaped is not alive.
fn is_alive(pid: &Pid) -> bool {
    let state =
        std::process::Command::new("ps").args(["-o", "stat=", "-p", &pid.to_string()]).output().unwrap();
    state.stdout.trim_ascii().first().is_some_and(|state| *state != b'Z')
}

fn up_in(data_dir: &Path, listen: &str) -> std::process::Command {
    leasehold(&["up", "--listen", listen, "--data-dir", data_dir.to_str().unwrap()])
}

#[test]
fn a_second_server_in_one_folder_is_refused() {
    let stack = Stack::shared();
    let refusal = fails(&mut up_in(&stack.data_dir, "127.0.0.1:0"));
    assert!(refusal.contains("already running") && refusal.contains("--data-dir"), "{refusal}");
    assert_eq!(stack.api().get("/readyz").status, 200);
    assert_eq!(stack.sql_one("SELECT 1"), "1");
}

#[test]
fn a_port_in_use_is_refused_with_the_remedy() {
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let folder = tempfile::tempdir().unwrap();
    let refusal = fails(&mut up_in(folder.path(), &taken.local_addr().unwrap().to_string()));
    assert!(refusal.contains("already in use") && refusal.contains("--listen"), "{refusal}");
}

#[test]
fn missing_postgres_is_refused_with_the_remedy() {
    let folder = tempfile::tempdir().unwrap();
    let refusal = fails(up_in(folder.path(), "127.0.0.1:0").env("LEASEHOLD_POSTGRES_BIN", folder.path()));
    assert!(refusal.contains("no usable Postgres") && refusal.contains("--database-url"), "{refusal}");
}

#[test]
fn a_bad_database_url_is_named_but_not_shown() {
    let folder = tempfile::tempdir().unwrap();
    let refusal =
        fails(up_in(folder.path(), "127.0.0.1:0").env("LEASEHOLD_DATABASE_URL", "mysql://me:hunter2@db"));
    assert!(refusal.contains("LEASEHOLD_DATABASE_URL") && !refusal.contains("hunter2"), "{refusal}");
}

#[test]
fn nothing_is_left_running_however_it_ends() {
    let stack = Stack::private();
    let code = stack.data_dir.join("setup-code");
    assert_eq!(code.metadata().unwrap().permissions().mode() & 0o077, 0);
    let first_code = std::fs::read_to_string(&code).unwrap();
    assert!(stack.logs().contains(first_code.trim()));
    stack.crash("docs");

    let running = children(&stack);
    assert!(running.iter().all(is_alive));
    assert!(stack.stop().success());
    assert!(!running.iter().any(is_alive));

    stack.start();
    assert_eq!(std::fs::read_to_string(&code).unwrap(), first_code);
    let running = children(&stack);
    kill(stack.pid("up"), Signal::SIGKILL).unwrap();
    eventually("the children have ended", || !running.iter().any(is_alive));
    stack.stop();
    stack.start();
}
