//! One `leasehold serve` on a loopback address of its own, as a pod would have.

use std::path::PathBuf;
use std::process::Command;

use super::{Api, Background, eventually};

pub const METRICS_PORT: u16 = 9464;

/// With an address to itself a process can use fixed ports, and get them back after a restart.
pub fn own_address() -> String {
    let [a, b, c, ..] = uuid::Uuid::new_v4().into_bytes().map(|byte| 1 + byte % 250);
    format!("127.{a}.{b}.{c}")
}

pub struct Host {
    pub address: String,
    pub command: Command,
    log: PathBuf,
    process: Option<Background>,
}

impl Host {
    /// `command` must serve its metrics on `address`.
    pub fn new(address: &str, command: Command, log: PathBuf) -> Host {
        Host { address: address.to_owned(), command, log, process: None }
    }

    pub fn start(&mut self) {
        let process = Background::start(&self.command, &self.log, None);
        process.wait_for("\"serving\"");
        eventually("it is ready", || self.monitoring().get("/readyz").status == 200);
        self.process = Some(process);
    }

    pub fn stop(&mut self) {
        assert!(self.process.take().unwrap().stop().success());
    }

    pub fn kill(&mut self) {
        let process = self.process.take().unwrap();
        nix::sys::signal::kill(process.pid(), nix::sys::signal::SIGKILL).unwrap();
    }

    pub fn monitoring(&self) -> Api {
        Api::new(&format!("http://{}:{METRICS_PORT}", self.address))
    }

    /// The sum of the samples of `name` whose labels hold `label`.
    pub fn metric(&self, name: &str, label: &str) -> f64 {
        let metrics = self.monitoring().get("/metrics").text();
        let samples = metrics.lines().filter(|line| line.starts_with(name) && line.contains(label));
        samples.map(|line| line.rsplit(' ').next().unwrap().parse::<f64>().unwrap()).sum()
    }
}
