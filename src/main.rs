//! The one binary: the server's commands for operators, and the client's for everyone.

mod commands;
mod operator;

use std::alloc::System;
use std::process::ExitCode;

use clap::Parser;
use zeroizing_alloc::ZeroAlloc;

/// Keys and plaintext pass through libraries' buffers, which only the allocator can wipe.
#[global_allocator]
static ALLOCATOR: ZeroAlloc<System> = ZeroAlloc(System);

/// An end-to-end-encrypted Markdown workspace that lends documents to AI agents
#[derive(Parser)]
#[command(name = "leasehold", version)]
enum Command {
    #[command(flatten)]
    Operator(operator::Command),
    #[command(flatten)]
    Client(commands::Command),
}

fn main() -> ExitCode {
    let outcome = match Command::parse() {
        Command::Operator(command) => command.run(),
        Command::Client(command) => block_on(command.run()),
    };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}

/// Runs a command on the main thread, which lives as long as any process it starts.
fn block_on(command: impl Future<Output = anyhow::Result<()>>) -> anyhow::Result<()> {
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(command)
}
