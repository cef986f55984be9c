//! `connect`: lends documents to an agent in one step.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use leasehold_authority::Family;
use leasehold_client::{Unlocked, Workspace};
use leasehold_proto::oauth::{
    Connection, CreateConnectionRequest, CreateConnectionResponse, CreateConnectionTokenResponse,
    DocumentSelection, GetAccountResponse,
};
use serde::Deserialize;
use serde_json::json;

use super::connections::{self, LeaseTime};
use super::output::{Output, local_time_or_never, time_after};
use super::{caller, document};

#[derive(clap::Args)]
pub struct Connect {
    /// What the agent gets: TODO lists, Kanban boards, or everything that you can see
    #[arg(value_parser = family_parser())]
    family: Family,
    /// The lists or boards, as files in a synced folder or by their paths inside the workspace
    #[arg(value_name = "PATH")]
    paths: Vec<String>,
    /// Let the agent edit. Without this it can only read
    #[arg(long)]
    write: bool,
    /// Refuse TODO lists that stray from the strict format
    #[arg(long)]
    strict: bool,
    /// The name that signs the agent's writes. It is stored unencrypted
    #[arg(long)]
    name: Option<String>,
    #[command(flatten)]
    lease: LeaseTime,
    /// End the connection for good after this long, such as 30d
    #[arg(long, value_name = "DURATION", value_parser = humantime::parse_duration)]
    expires_in: Option<Duration>,
    /// Allow the agent this many writes a day
    #[arg(long, value_name = "N")]
    daily_writes: Option<i32>,
    #[command(flatten)]
    output: Output,
}

#[derive(Deserialize)]
struct Selection {
    documents: Vec<DocumentSelection>,
}

fn family_parser() -> impl TypedValueParser<Value = Family> {
    PossibleValuesParser::new(Family::ALL.map(Family::as_str))
        .try_map(|name| Family::parse(&name).ok_or("unknown family"))
}

/// The server judges the seat at each write, so it would make a viewer a connection that can never write.
async fn check_may_write(workspace: &Workspace) -> Result<()> {
    let account: GetAccountResponse = workspace.client.get("/api/v1/auth/me").await?;
    let id = workspace.id.to_string();
    ensure!(
        !account.workspaces.iter().any(|it| it.workspace_id == id && it.seat == "viewer"),
        "A viewer can read but not write. Leave out --write, or ask an admin for another seat."
    );
    Ok(())
}

impl Connect {
    pub async fn run(self) -> Result<()> {
        let paths = self.checked_paths()?;
        let (workspace, unlocked) = caller::unlocked_workspace().await?;
        if self.write {
            check_may_write(&workspace).await?;
        }
        let request = CreateConnectionRequest {
            family: self.family.as_str().to_owned(),
            name: self.name.clone(),
            write: Some(self.write),
            strict: Some(self.strict),
            documents: self.select(&workspace, &unlocked, &paths).await?,
            expires_at: self.expires_in.map(time_after).transpose()?,
        };
        let created: CreateConnectionResponse =
            workspace.client.post(&connections::route(&workspace, ""), &request).await?;
        let grant_id = created.connection.context("The server made no connection.")?.grant_id;
        match self.open(&workspace, &unlocked, &grant_id).await {
            Ok((connection, token)) => self.report(&connection, &token),
            Err(error) => {
                // Nobody holds its token, so a failure to revoke it leaves nothing usable.
                connections::revoke_grant(&workspace, &grant_id).await.ok();
                Err(error)
            }
        }
    }

    fn checked_paths(&self) -> Result<Vec<String>> {
        let family = self.family.as_str();
        ensure!(!self.strict || self.family == Family::Todo, "--strict applies only to `connect todo`.");
        if self.family == Family::Workspace {
            ensure!(self.paths.is_empty(), "`connect workspace` lends everything, so it takes no path.");
        } else {
            ensure!(!self.paths.is_empty(), "Name what to lend: leasehold connect {family} PATH...");
        }
        let paths = self.paths.iter().map(|typed| Ok(document::path(typed)?.to_string()));
        let mut paths = paths.collect::<Result<Vec<_>>>()?;
        paths.sort();
        paths.dedup();
        Ok(paths)
    }

    /// Has the server check that each file is of the family's format, and say exactly which file it is.
    async fn select(
        &self,
        workspace: &Workspace,
        unlocked: &Unlocked,
        paths: &[String],
    ) -> Result<Vec<DocumentSelection>> {
        let (route, request) = match self.family {
            Family::Todo => ("/api/v1/kanban/todo/selection", json!({"paths": paths, "strict": self.strict})),
            Family::Kanban => ("/api/v1/kanban/selection", json!({"paths": paths})),
            Family::Workspace => return Ok(Vec::new()),
        };
        let route = format!("{route}?workspaceId={}", workspace.id);
        let select = async |keyed: Workspace| keyed.client.post::<Selection>(&route, &request).await;
        Ok(workspace.in_key_session(&unlocked.keys, select).await?.documents)
    }

    async fn open(
        &self,
        workspace: &Workspace,
        unlocked: &Unlocked,
        grant_id: &str,
    ) -> Result<(Connection, CreateConnectionTokenResponse)> {
        let connection = connections::unlock_grant(workspace, unlocked, grant_id, self.lease).await?;
        let route = connections::route(workspace, &format!("/{grant_id}/tokens"));
        Ok((connection, workspace.client.post(&route, &json!({"dailyWrites": self.daily_writes})).await?))
    }

    fn report(&self, connection: &Connection, token: &CreateConnectionTokenResponse) -> Result<()> {
        let result = json!({
            "grantId": connection.grant_id,
            "token": token.token,
            "tokenId": token.id,
            "mcpUrl": token.mcp_url,
            "name": connection.name,
            "scopes": connection.scopes,
            "unlockedUntil": connection.unlocked_until,
        });
        self.output.print(&result, || {
            format!(
                "Connected, {access}, and unlocked until {until}. Add it to Claude Code with:\n\n  \
                 claude mcp add --transport http leasehold-{family} {url} \
                 --header \"Authorization: Bearer {token}\"\n\n\
                 Any other MCP client takes the same URL and header. The token is shown once.\n\
                 Take the keys back at any time: leasehold lock {grant}",
                access = connections::access(connection),
                until = local_time_or_never(&connection.unlocked_until),
                family = self.family.as_str(),
                url = token.mcp_url,
                token = token.token,
                grant = connections::short_id(connection),
            )
        })
    }
}
