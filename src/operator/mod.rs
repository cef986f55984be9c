//! The commands that run and look after a server.

mod certificates;
mod data_dir;
mod database;
mod migrate;
mod postgres;
mod serve;
mod supervisor;
mod up;

pub use database::DatabaseLocation;

use crate::block_on;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Run the whole server on this machine
    Up(up::Up),
    /// Run one service
    #[command(subcommand)]
    Serve(Box<serve::Serve>),
    /// Create the database roles and bring their schemas up to date
    Migrate(migrate::Migrate),
    /// Issue a certificate for a program that calls the gRPC services
    Certificate(certificates::Issue),
}

impl Command {
    pub fn run(self) -> anyhow::Result<()> {
        match self {
            Command::Up(up) => block_on(up.run()),
            Command::Serve(serve) => serve.run(),
            Command::Migrate(migrate) => block_on(migrate.run()),
            Command::Certificate(issue) => issue.run(),
        }
    }
}
