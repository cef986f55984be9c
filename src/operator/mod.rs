//! The commands that run and look after a server.

mod backup;
mod certificates;
mod data_dir;
mod database;
mod demo;
mod doctor;
mod migrate;
mod postgres;
mod readiness;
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
    /// Check a server's settings, certificates, database and services
    Doctor(Box<doctor::Doctor>),
    /// Write the whole database to a file, whether or not the server is running
    Backup(backup::Backup),
    /// Load a backup into a stopped server
    Restore(backup::Restore),
    /// Issue a certificate for a program that calls the gRPC services
    Certificate(certificates::Issue),
}

impl Command {
    pub fn run(self) -> anyhow::Result<()> {
        match self {
            Command::Up(up) => block_on(up.run()),
            Command::Serve(serve) => serve.run(),
            Command::Migrate(migrate) => block_on(migrate.run()),
            Command::Doctor(doctor) => block_on(doctor.run()),
            Command::Backup(backup) => block_on(backup.run()),
            Command::Restore(restore) => block_on(restore.run()),
            Command::Certificate(issue) => issue.run(),
        }
    }
}
