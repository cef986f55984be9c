//! `leasehold serve`: one service in this process.

use anyhow::Result;
use clap::{Args, Subcommand};
use leasehold_runtime::{Peer, Process, ProcessSettings};

#[derive(Subcommand)]
pub enum Serve {
    /// HTTP, MCP and the web console
    Gateway(Service<leasehold_gateway::Settings>),
    /// Accounts, tokens, grants and tickets
    Oauth(Service<leasehold_oauth::Settings>),
    /// Leases on workspace keys
    Keyvault(Service<leasehold_keyvault::Settings>),
    /// Documents, history, search and runs
    Docs(Service<leasehold_docs::Settings>),
    /// TODO and Kanban commands
    Todo(Service<leasehold_todo::Settings>),
}

#[derive(Args)]
pub struct Service<Settings: Args> {
    #[command(flatten)]
    own: Settings,
    #[command(flatten, next_help_heading = "Settings of every service")]
    process: ProcessSettings,
}

impl Serve {
    pub fn into_process_settings(self) -> (Peer, ProcessSettings) {
        match self {
            Serve::Gateway(service) => (Peer::Gateway, service.process),
            Serve::Oauth(service) => (Peer::Oauth, service.process),
            Serve::Keyvault(service) => (Peer::Keyvault, service.process),
            Serve::Docs(service) => (Peer::Docs, service.process),
            Serve::Todo(service) => (Peer::Todo, service.process),
        }
    }

    pub fn run(self) -> Result<()> {
        match self {
            Serve::Gateway(service) => service.run(Peer::Gateway, leasehold_gateway::run),
            Serve::Oauth(service) => service.run(Peer::Oauth, leasehold_oauth::run),
            Serve::Keyvault(service) => service.run(Peer::Keyvault, leasehold_keyvault::run),
            Serve::Docs(service) => service.run(Peer::Docs, leasehold_docs::run),
            Serve::Todo(service) => service.run(Peer::Todo, leasehold_todo::run),
        }
    }
}

impl<Settings: Args> Service<Settings> {
    fn run<F: Future<Output = Result<()>>>(self, peer: Peer, run: fn(Process, Settings) -> F) -> Result<()> {
        Process::run(peer, self.process, |process| run(process, self.own))
    }
}
