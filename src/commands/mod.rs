//! The commands that a person runs against a server. `caller`, `secret` and `output` are what they share.

mod account;
mod admin;
mod audit;
pub mod caller;
mod checkpoints;
mod connect;
mod connections;
mod document;
mod mcp;
mod members;
pub mod output;
mod passphrase;
mod readers;
mod runs;
pub mod secret;
mod sync;
mod token;

use output::Output;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Make an account and its workspace with a set-up code, and sign in
    Init(account::Init),
    /// Sign in
    Login(account::Login),
    /// End this machine's session
    Logout(Output),
    /// Show who is signed in, and their workspaces
    Status(Output),
    /// Keep a folder in step with the workspace, encrypting on this machine
    Sync(sync::Sync),
    /// Lend documents to an agent, and print how to add them to an MCP client
    Connect(connect::Connect),
    /// List what is lent to agents
    Connections(connections::List),
    /// Give a connection its keys for a while
    Unlock(connections::Unlock),
    /// Take a connection's keys back. Its token works again after `unlock`
    Lock(connections::Lock),
    /// End a connection and its tokens for good
    Revoke(connections::Revoke),
    /// Serve the tools of LEASEHOLD_TOKEN over MCP on standard input and output
    Mcp(Output),
    /// Review what agents and people wrote, and put it back
    Runs(runs::Runs),
    /// Name the workspace's present state, or roll back to a named one
    Checkpoints(checkpoints::Checkpoints),
    /// Manage personal access tokens
    #[command(subcommand)]
    Token(token::Token),
    /// Make a one-time code that gives someone a seat
    Invite(members::Invite),
    /// Take up an invite
    Join(members::Join),
    /// List the workspace's members, or change one
    Members(members::Members),
    /// Show or name the members who may see a document
    Readers(readers::Readers),
    /// Change or recover the encryption passphrase
    #[command(subcommand)]
    Passphrase(passphrase::Passphrase),
    /// Change the sign-in password
    Password(Output),
    /// Show sign-ins, grants, unlocks, locks, revocations and refusals
    Audit(audit::Audit),
    /// Set-up codes, plans and allowances. Run it where the server's database is
    Admin(admin::Admin),
}

impl Command {
    pub async fn run(self) -> anyhow::Result<()> {
        match self {
            Command::Init(command) => command.run().await,
            Command::Login(command) => command.run().await,
            Command::Logout(output) => account::logout(output).await,
            Command::Status(output) => account::status(output).await,
            Command::Sync(command) => command.run().await,
            Command::Connect(command) => command.run().await,
            Command::Connections(command) => command.run().await,
            Command::Unlock(command) => command.run().await,
            Command::Lock(command) => command.run().await,
            Command::Revoke(command) => command.run().await,
            Command::Mcp(output) => mcp::serve(output).await,
            Command::Runs(command) => command.run().await,
            Command::Checkpoints(command) => command.run().await,
            Command::Token(command) => command.run().await,
            Command::Invite(command) => command.run().await,
            Command::Join(command) => command.run().await,
            Command::Members(command) => command.run().await,
            Command::Readers(command) => command.run().await,
            Command::Passphrase(command) => command.run().await,
            Command::Password(output) => account::change_password(output).await,
            Command::Audit(command) => command.run().await,
            Command::Admin(command) => command.run().await,
        }
    }
}
