//! `connections`, `unlock`, `lock` and `revoke`.

use std::time::Duration;

use anyhow::{Context, Result, bail};
use leasehold_client::{KeyParts, Unlocked, Workspace};
use leasehold_crypto::Keyring;
use leasehold_proto::oauth::{
    Connection, ConnectionDocument, FinishUnlockResponse, ListConnectionsResponse, LockConnectionResponse,
    LockEverythingResponse, RevokeConnectionResponse,
};
use serde_json::json;
use uuid::Uuid;

use super::caller;
use super::output::{Output, inert, local_time_or_never, table};
use super::secret::PASSPHRASE;

const SHORT_ID: usize = 8;

#[derive(clap::Args)]
pub struct List {
    /// Also show which files each reaches. Needs the passphrase
    #[arg(long)]
    paths: bool,
    #[command(flatten)]
    output: Output,
}

#[derive(clap::Args)]
pub struct Unlock {
    /// The connection's id, the start of it, or its name
    grant: String,
    #[command(flatten)]
    lease: LeaseTime,
    #[command(flatten)]
    output: Output,
}

#[derive(clap::Args)]
pub struct Lock {
    /// The connection's id, the start of it, or its name
    #[arg(required_unless_present = "all")]
    grant: Option<String>,
    /// Lock all your connections and end your key sessions; everyone's, if you are an owner or admin
    #[arg(long, conflicts_with = "grant")]
    all: bool,
    #[command(flatten)]
    output: Output,
}

#[derive(clap::Args)]
pub struct Revoke {
    /// The connection's id, the start of it, or its name
    grant: String,
    #[command(flatten)]
    output: Output,
}

#[derive(clap::Args, Clone, Copy)]
pub struct LeaseTime {
    /// How long the connection stays unlocked
    #[arg(long = "for", value_name = "DURATION", default_value = "12h")]
    #[arg(value_parser = humantime::parse_duration)]
    duration: Duration,
}

impl List {
    pub async fn run(self) -> Result<()> {
        let workspace = caller::workspace().await?;
        let connections = list(&workspace).await?;
        let keyring = match self.paths {
            true => Some(workspace.unlock(&PASSPHRASE.read()?).await?.keyring),
            false => None,
        };
        let mut result = json!({"connections": connections});
        let mut rows = Vec::new();
        for (index, connection) in connections.iter().enumerate() {
            let mut reach = match connection.documents.len() {
                0 => "everything".to_owned(),
                1 => "1 file".to_owned(),
                count => format!("{count} files"),
            };
            if let Some(keyring) = keyring.as_ref().filter(|_| !connection.documents.is_empty()) {
                let mut shown = Vec::new();
                for (place, document) in connection.documents.iter().enumerate() {
                    let path = granted_path(&workspace, keyring, document)?;
                    shown.push(if document.valid { path.clone() } else { format!("{path} (invalid)") });
                    result["connections"][index]["documents"][place]["path"] = path.into();
                }
                reach = shown.join(", ");
            }
            rows.push([
                short_id(connection).to_owned(),
                connection.name.clone(),
                format!("{}, {}", connection.family, access(connection)),
                state(connection),
                local_time_or_never(&connection.last_used_at),
                reach,
            ]);
        }
        let none = "No connections. Lend a list with `leasehold connect todo PATH`.";
        self.output
            .print(&result, || table(["ID", "NAME", "KIND", "STATE", "LAST USED", "REACHES"], rows, none))
    }
}

impl Unlock {
    pub async fn run(self) -> Result<()> {
        let workspace = caller::workspace().await?;
        let grant_id = resolve(&workspace, &self.grant).await?;
        let unlocked = workspace.unlock(&PASSPHRASE.read()?).await?;
        report(self.output, Some(unlock_grant(&workspace, &unlocked, &grant_id, self.lease).await?))
    }
}

impl Lock {
    pub async fn run(self) -> Result<()> {
        let workspace = caller::workspace().await?;
        let Some(grant) = self.grant else {
            let reply: LockEverythingResponse =
                workspace.client.post(&workspace.route("lock"), &json!({})).await?;
            let text = || format!("Everything is locked. Connections that were unlocked: {}.", reply.locked);
            return self.output.print(&reply, text);
        };
        let route = route(&workspace, &format!("/{}/lock", resolve(&workspace, &grant).await?));
        let reply: LockConnectionResponse = workspace.client.post(&route, &json!({})).await?;
        report(self.output, reply.connection)
    }
}

impl Revoke {
    pub async fn run(self) -> Result<()> {
        let workspace = caller::workspace().await?;
        let grant_id = resolve(&workspace, &self.grant).await?;
        report(self.output, revoke_grant(&workspace, &grant_id).await?.connection)
    }
}

pub fn route(workspace: &Workspace, tail: &str) -> String {
    format!("/api/v1/connections{tail}?workspaceId={}", workspace.id)
}

pub async fn unlock_grant(
    workspace: &Workspace,
    unlocked: &Unlocked,
    grant_id: &str,
    lease: LeaseTime,
) -> Result<Connection> {
    let mut request = serde_json::to_value(KeyParts::from(&unlocked.keys))?;
    request["seconds"] = u32::try_from(lease.duration.as_secs()).unwrap_or(u32::MAX).into();
    let route = route(workspace, &format!("/{grant_id}/unlock"));
    let reply: FinishUnlockResponse = workspace.client.post(&route, &request).await?;
    reply.connection.context("The server unlocked no connection.")
}

pub async fn revoke_grant(workspace: &Workspace, grant_id: &str) -> Result<RevokeConnectionResponse> {
    Ok(workspace.client.delete(&route(workspace, &format!("/{grant_id}"))).await?)
}

pub fn short_id(connection: &Connection) -> &str {
    connection.grant_id.get(..SHORT_ID).unwrap_or(&connection.grant_id)
}

pub fn access(connection: &Connection) -> &'static str {
    if connection.scopes.iter().any(|scope| scope.ends_with(":write")) {
        "read and write"
    } else {
        "read-only"
    }
}

fn state(connection: &Connection) -> String {
    match connection.state.as_str() {
        "unlocked" => format!("unlocked until {}", local_time_or_never(&connection.unlocked_until)),
        "invalid" => "invalid: a file was moved or deleted".to_owned(),
        other => other.to_owned(),
    }
}

fn report(output: Output, connection: Option<Connection>) -> Result<()> {
    let connection = connection.context("The server's reply names no connection.")?;
    output.print(&connection, || inert(&format!("{} is {}.", connection.name, state(&connection))))
}

fn granted_path(workspace: &Workspace, keyring: &Keyring, document: &ConnectionDocument) -> Result<String> {
    let ConnectionDocument { file_id, lifecycle, path_mac, sealed_path, .. } = document;
    Ok(keyring.open_path(workspace.id, file_id.parse()?, *lifecycle, path_mac, sealed_path)?.to_string())
}

async fn list(workspace: &Workspace) -> Result<Vec<Connection>> {
    Ok(workspace.client.get::<ListConnectionsResponse>(&route(workspace, "")).await?.connections)
}

async fn resolve(workspace: &Workspace, typed: &str) -> Result<String> {
    if let Ok(id) = typed.parse::<Uuid>() {
        return Ok(id.to_string());
    }
    let mut found = list(workspace).await?;
    found.retain(|found| found.name == typed || (typed.len() >= 4 && found.grant_id.starts_with(typed)));
    match found.as_slice() {
        [only] => Ok(only.grant_id.clone()),
        [] => bail!("No connection is called {typed:?}. `leasehold connections` lists them."),
        several => {
            let ids: Vec<&str> = several.iter().map(short_id).collect();
            bail!("{typed:?} could be any of {}. Give one of those ids.", ids.join(", "))
        }
    }
}
