//! Which server a command talks to, as whom, and in which workspace.

use std::io::IsTerminal;

use anyhow::{Context, Result, bail, ensure};
use leasehold_client::{Client, Home, SavedSession, Unlocked, Workspace};
use leasehold_proto::oauth::GetAccountResponse;
use uuid::Uuid;

use super::secret::{PASSPHRASE, variable};

const DEFAULT_SERVER: &str = "http://127.0.0.1:7483";

/// The server at `LEASEHOLD_URL`, else the one last signed in to, else this machine's. It has no credential.
pub fn server() -> Result<Client> {
    let last_used = || Some(last_session()?.server);
    Ok(Client::new(variable("LEASEHOLD_URL").or_else(last_used).as_deref().unwrap_or(DEFAULT_SERVER))?)
}

/// The server that a password is about to be sent to.
pub fn server_for_secrets() -> Result<Client> {
    let server = server()?;
    if server.is_exposed() {
        eprintln!(
            "Warning: {} is not HTTPS, so the network can read your password and keys.",
            server.server()
        );
    }
    Ok(server)
}

/// The saved sign-in as a source of defaults. A damaged one gives none, so that `login` can replace it.
pub fn last_session() -> Option<SavedSession> {
    Home::from_env().ok()?.session().ok()?
}

pub fn email_address(given: Option<String>) -> Result<String> {
    let last_used = || Some(last_session()?.email);
    if let Some(email) = given.or_else(last_used) {
        return Ok(email);
    }
    ensure!(std::io::stdin().is_terminal(), "Say who you are with --email ADDRESS.");
    eprint!("Email: ");
    match std::io::stdin().lines().next().transpose()? {
        Some(line) => Ok(line.trim().to_owned()),
        None => bail!("Say who you are with --email ADDRESS."),
    }
}

/// Saves a new session, and gives the client that acts as it.
pub fn remember(server: Client, token: String, email: &str, workspace_id: Option<&str>) -> Result<Client> {
    let session = SavedSession {
        server: server.server().to_owned(),
        token,
        email: email.to_owned(),
        workspace_id: workspace_id.map(str::parse).transpose()?,
    };
    Home::from_env()?.save(&session)?;
    Ok(server.with_token(session.token.into()))
}

/// The saved sign-in, or `LEASEHOLD_TOKEN` where there is none.
pub fn client() -> Result<Client> {
    Ok(credential()?.0)
}

/// `LEASEHOLD_WORKSPACE`, else the workspace that was signed in to, else the credential's default.
pub async fn workspace() -> Result<Workspace> {
    let (client, saved) = credential()?;
    let id = match named_workspace()?.or(saved) {
        Some(id) => id,
        None => default_workspace(&client).await?,
    };
    Ok(Workspace { client, id })
}

/// The workspace, opened with the passphrase.
pub async fn unlocked_workspace() -> Result<(Workspace, Unlocked)> {
    let workspace = workspace().await?;
    let unlocked = workspace.unlock(&PASSPHRASE.read()?).await?;
    Ok((workspace, unlocked))
}

pub fn named_workspace() -> Result<Option<Uuid>> {
    let id = variable("LEASEHOLD_WORKSPACE").map(|id| id.parse()).transpose();
    id.context("LEASEHOLD_WORKSPACE is not a workspace id. `leasehold status` lists yours")
}

pub async fn default_workspace(client: &Client) -> Result<Uuid> {
    let account: GetAccountResponse = client.get("/api/v1/auth/me").await?;
    let id =
        account.workspace_id.context("You have no seat in any workspace. Ask its owner for an invite.")?;
    Ok(id.parse()?)
}

fn credential() -> Result<(Client, Option<Uuid>)> {
    let server = server()?;
    match (Home::from_env()?.session()?, variable("LEASEHOLD_TOKEN")) {
        // A session's token goes only to the server that issued it.
        (Some(saved), _) if saved.server == server.server() => {
            Ok((server.with_token(saved.token.into()), saved.workspace_id))
        }
        (_, Some(token)) => Ok((server.with_token(token.trim().into()), None)),
        (Some(SavedSession { server: other, .. }), None) => {
            bail!("You are signed in to {other}, not {}. Run `leasehold login`.", server.server())
        }
        (None, None) => {
            bail!("You are not signed in. Run `leasehold login`, or `leasehold init` on a new server.")
        }
    }
}
