//! Processes that die, stall and lose their database sessions.

use std::thread::{self, sleep};
use std::time::Duration;

use nix::sys::signal::{Signal, kill};

use super::{dice, endure, setting};
use crate::harness::*;

const TARGETS: [&str; 6] = ["gateway", "oauth", "keyvault", "docs", "todo", "postgres"];
const FAULTS: [Fault; 4] = [Fault::Kill, Fault::KillMidCommit, Fault::Pause, Fault::Disconnect];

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

#[test]
fn every_acknowledged_write_lands_exactly_once_while_processes_fail() {
    let stack = Stack::private_with(&[("LEASEHOLD_LOG_LEVEL", "info")]);
    // Postgres is a target only where `up` runs it.
    let targets = if stack.runs_postgres() { &TARGETS[..] } else { &TARGETS[..5] };
    let mut dice = dice();
    endure(&stack, &stack.person(), setting("LEASEHOLD_TEST_FAULTS", 9), |number| {
        // So that the short form misses nothing, each process is killed first, and then the kinds take turns.
        let (target, fault) = match targets.get(number) {
            Some(target) => (*target, Fault::KillMidCommit),
            None => (targets[dice.below(targets.len())], FAULTS[number % FAULTS.len()]),
        };
        sleep(Duration::from_millis(dice.below(100) as u64));
        println!("fault {number}: {fault:?} {target}");
        inflict(&stack, target, fault, dice.below(1500) as u64);
    });
}
