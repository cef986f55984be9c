//! Child processes that are restarted when they die, and that never outlive this one.

use std::path::PathBuf;
use std::process::ExitStatus;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use tokio::process::{Child, Command};
use tokio::sync::watch;
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;

use super::data_dir::{DataDir, create_private_folder, remove_if_present};

/// Longer than a service waits for its own calls to finish.
const PATIENCE: Duration = Duration::from_secs(20);
const SHORTEST_PAUSE: Duration = Duration::from_millis(50);
const LONGEST_PAUSE: Duration = Duration::from_secs(5);

pub struct Supervised {
    pub name: &'static str,
    exits: watch::Receiver<u32>,
    stopping: CancellationToken,
    task: JoinHandle<()>,
}

struct Watcher {
    name: &'static str,
    command: Command,
    stop_signal: Signal,
    pid_file: PathBuf,
}

impl Supervised {
    /// Starts `command`, keeping its process id in `pids/NAME`. `stop_signal` asks it to stop cleanly.
    pub fn start(
        name: &'static str,
        mut command: Command,
        stop_signal: Signal,
        data_dir: &DataDir,
    ) -> Result<Self> {
        // In a group of its own a child misses Ctrl-C, so that the children can be stopped in order.
        command.process_group(0);
        signal_when_orphaned(&mut command, stop_signal);
        create_private_folder(&data_dir.join("pids"))?;
        let mut watcher = Watcher { name, command, stop_signal, pid_file: data_dir.join("pids").join(name) };
        let child = watcher.spawn()?;
        let (count_exit, exits) = watch::channel(0);
        let stopping = CancellationToken::new();
        let task = tokio::spawn(watcher.watch(child, count_exit, stopping.clone()));
        Ok(Supervised { name, exits, stopping, task })
    }

    /// How many times the process has ended without being asked to.
    pub fn exits(&self) -> u32 {
        *self.exits.borrow()
    }

    pub async fn stop(self) {
        self.stopping.cancel();
        self.task.await.expect("the watcher does not panic");
    }
}

impl Watcher {
    fn spawn(&mut self) -> Result<Child> {
        let child = self.command.spawn().with_context(|| format!("cannot start {}", self.name))?;
        // A full disk must not keep a service down.
        let _ = std::fs::write(&self.pid_file, format!("{}\n", child.id().unwrap_or_default()));
        Ok(child)
    }

    async fn watch(mut self, first: Child, exits: watch::Sender<u32>, stopping: CancellationToken) {
        let (mut next, mut pause) = (Ok(first), SHORTEST_PAUSE);
        loop {
            let started = Instant::now();
            match self.wait(next, &stopping).await {
                Ok(None) => break,
                Ok(Some(status)) => eprintln!("{} ended ({status}); starting it again", self.name),
                Err(error) => eprintln!("{error:#}; trying again"),
            }
            exits.send_modify(|count| *count += 1);
            pause =
                if started.elapsed() > LONGEST_PAUSE { SHORTEST_PAUSE } else { LONGEST_PAUSE.min(pause * 2) };
            if stopping.run_until_cancelled(tokio::time::sleep(pause)).await.is_none() {
                break;
            }
            next = self.spawn();
        }
        let _ = remove_if_present(&self.pid_file);
    }

    /// How the child ended by itself, or None once it has been stopped.
    async fn wait(&self, child: Result<Child>, stopping: &CancellationToken) -> Result<Option<ExitStatus>> {
        let mut child = child?;
        if let Some(status) = stopping.run_until_cancelled(child.wait()).await {
            return Ok(Some(status?));
        }
        if let Some(pid) = child.id() {
            let pid = Pid::from_raw(pid.try_into()?);
            kill(pid, self.stop_signal)?;
            kill(pid, Signal::SIGCONT)?;
        }
        if tokio::time::timeout(PATIENCE, child.wait()).await.is_err() {
            child.kill().await?;
        }
        Ok(None)
    }
}

/// Covers the one case that no handler can: this process being killed outright.
#[cfg(target_os = "linux")]
#[allow(unsafe_code, reason = "the standard library has no safe way to ask for this")]
fn signal_when_orphaned(command: &mut Command, signal: Signal) {
    // SAFETY: the closure makes one system call and allocates nothing, as is required between fork and exec.
    unsafe { command.pre_exec(move || Ok(nix::sys::prctl::set_pdeathsig(signal)?)) };
}

#[cfg(not(target_os = "linux"))]
fn signal_when_orphaned(_: &mut Command, _: Signal) {}
