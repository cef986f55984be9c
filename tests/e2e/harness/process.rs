//! A process in the background that ends with the test run, however that ends.

use std::fs::File;
use std::io::Write;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};

use nix::unistd::Pid;

use super::eventually;

/// A shared stack is never dropped, so a shell stops the process when its pipe from the tests closes.
const GUARD: &str = r#"
log=$1 scratch=$2; shift 2
"$@" & child=$!
echo $child > "$log.pid"
read -r order
kill $child 2>/dev/null; wait $child; status=$?
[ "$order" = stop ] || [ -z "$scratch" ] || rm -rf "$scratch"
exit $status
"#;

pub struct Background {
    guard: Child,
    log: PathBuf,
    /// Where this process's output starts in the log.
    start: usize,
}

impl Background {
    /// Runs `command`, appending its output to `log`. `scratch` is removed if the test run ends first.
    pub fn start(command: &Command, log: &Path, scratch: Option<&Path>) -> Background {
        let output = File::options().create(true).append(true).open(log).unwrap();
        let start = output.metadata().unwrap().len() as usize;
        let mut guard = Command::new("sh");
        guard.args(["-c", GUARD, "guard"]).arg(log).arg(scratch.unwrap_or(Path::new("")));
        guard.arg(command.get_program()).args(command.get_args());
        for (name, value) in command.get_envs() {
            match value {
                Some(value) => guard.env(name, value),
                None => guard.env_remove(name),
            };
        }
        guard.stdin(Stdio::piped()).stdout(output.try_clone().unwrap()).stderr(output).process_group(0);
        Background { guard: guard.spawn().unwrap(), log: log.to_owned(), start }
    }

    pub fn output(&self) -> String {
        String::from_utf8_lossy(&std::fs::read(&self.log).unwrap()[self.start..]).into_owned()
    }

    /// Waits for `marker` in the output, and gives the rest of its line.
    #[track_caller]
    pub fn wait_for(&self, marker: &str) -> String {
        let mut rest = None;
        eventually(&format!("{} holds {marker:?}", self.log.display()), || {
            let output = self.output();
            assert!(!output.lines().any(|line| line.starts_with("error: ")), "the process failed:\n{output}");
            rest = output.split_once(marker).and_then(|(_, rest)| Some(rest.split_once('\n')?.0.to_owned()));
            rest.is_some()
        });
        rest.unwrap()
    }

    pub fn pid(&self) -> Pid {
        read_pid(&self.log.with_added_extension("pid")).expect("the process has started")
    }

    /// Sends SIGTERM and waits.
    pub fn stop(&mut self) -> ExitStatus {
        if let Some(mut orders) = self.guard.stdin.take() {
            orders.write_all(b"stop\n").unwrap();
        }
        self.guard.wait().unwrap()
    }
}

impl Drop for Background {
    fn drop(&mut self) {
        self.stop();
    }
}

pub fn read_pid(file: &Path) -> Option<Pid> {
    std::fs::read_to_string(file).ok()?.trim().parse().ok().filter(|pid| *pid > 1).map(Pid::from_raw)
}
