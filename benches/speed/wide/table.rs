//! Jobs by row, and one figure for each time that a job was run.

use std::cell::RefCell;
use std::process::{Command, Stdio};
use std::time::Instant;

use serde_json::Value;

use crate::memory;
use crate::timing::{self, Samples};

/// Each job's result, in the order they were timed.
pub struct Table {
    rows: RefCell<Vec<(String, Vec<f64>)>>,
    pub runtime: tokio::runtime::Runtime,
}

impl Table {
    pub fn new() -> Table {
        Table { rows: RefCell::default(), runtime: timing::runtime() }
    }

    pub fn add(&self, job: &str, figure: f64) {
        let mut rows = self.rows.borrow_mut();
        match rows.iter_mut().find(|(name, _)| name == job) {
            Some((_, figures)) => figures.push(figure),
            None => rows.push((job.to_owned(), vec![figure])),
        }
    }

    /// Records the median of `calls` calls, each given its number, and returns their replies.
    pub fn time(&self, job: &str, calls: usize, mut call: impl AsyncFnMut(usize) -> Value) -> Vec<Value> {
        let (mut samples, mut replies) = (Samples::default(), Vec::new());
        for number in 0..calls {
            replies.push(self.runtime.block_on(samples.time(call(number))));
        }
        self.add(job, samples.milliseconds(0.5));
        replies
    }

    /// Records one run of a command, and returns its peak memory in MB as last seen while it ran.
    pub fn command(&self, job: &str, command: &mut Command) -> f64 {
        let (started, mut peak) = (Instant::now(), 0.0);
        let mut child = command.stdout(Stdio::null()).spawn().unwrap();
        while child.try_wait().unwrap().is_none() {
            peak = memory::megabytes(child.id(), "status", "VmHWM:").unwrap_or(peak);
            std::thread::sleep(std::time::Duration::from_millis(2));
        }
        assert!(child.wait().unwrap().success(), "{job}");
        self.add(job, started.elapsed().as_secs_f64() * 1e3);
        peak
    }

    pub fn print(&self, columns: &[&str]) {
        println!(
            "\n{:<52}{}",
            "Median ms",
            columns.iter().map(|name| format!("{name:>18}")).collect::<String>()
        );
        for (job, figures) in self.rows.borrow().iter() {
            println!(
                "{job:<52}{}",
                figures.iter().map(|figure| format!("{figure:>18.2}")).collect::<String>()
            );
        }
    }
}
