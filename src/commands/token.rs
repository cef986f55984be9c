//! `token create`, `token list` and `token revoke`.

use std::time::Duration;

use anyhow::Result;
use leasehold_proto::oauth::{
    CreateTokenRequest, CreateTokenResponse, ListTokensResponse, RevokeTokenResponse,
};
use uuid::Uuid;

use super::caller;
use super::output::{Output, local_time_or_never, table, time_after};

const TOKENS: &str = "/api/v1/auth/tokens";

#[derive(clap::Subcommand)]
pub enum Token {
    /// Make a personal access token
    Create(Create),
    /// List your personal access tokens
    List(Output),
    /// Revoke a personal or connection token
    Revoke {
        id: Uuid,
        #[command(flatten)]
        output: Output,
    },
}

#[derive(clap::Args)]
pub struct Create {
    /// documents:read, documents:write, records:read, records:write, assets:read, assets:write,
    /// agent:invoke or full. Repeat it for several
    #[arg(long = "scope", value_name = "SCOPE", required = true, value_delimiter = ',')]
    scopes: Vec<String>,
    /// The name that signs its writes
    #[arg(long)]
    name: Option<String>,
    /// End it after this long, such as 30d
    #[arg(long, value_name = "DURATION", value_parser = humantime::parse_duration)]
    expires_in: Option<Duration>,
    /// Confine it to this workspace
    #[arg(long, value_name = "ID")]
    workspace: Option<Uuid>,
    /// Allow it this many writes a day
    #[arg(long, value_name = "N")]
    daily_writes: Option<i32>,
    #[command(flatten)]
    output: Output,
}

impl Token {
    pub async fn run(self) -> Result<()> {
        let client = caller::client()?;
        match self {
            Token::Create(create) => {
                let request = CreateTokenRequest {
                    name: create.name,
                    scopes: create.scopes,
                    expires_at: create.expires_in.map(time_after).transpose()?,
                    workspace_id: create.workspace.map(String::from),
                    daily_writes: create.daily_writes,
                };
                let made: CreateTokenResponse = client.post(TOKENS, &request).await?;
                create.output.print(&made, || {
                    let revoke = format!("leasehold token revoke {}", made.id);
                    format!("{}\n\nThe token is shown once. To end it: {revoke}", made.token)
                })
            }
            Token::List(output) => {
                let listed: ListTokensResponse = client.get(TOKENS).await?;
                let rows = listed.tokens.iter().map(|token| {
                    let [expires, used] = [&token.expires_at, &token.last_used_at].map(local_time_or_never);
                    [token.id.clone(), token.name.clone(), token.scopes.join(","), expires, used]
                });
                let none = "No tokens. Make one with `leasehold token create --scope documents:read`.";
                output.print(&listed, || table(["ID", "NAME", "SCOPES", "EXPIRES", "LAST USED"], rows, none))
            }
            Token::Revoke { id, output } => {
                let revoked: RevokeTokenResponse = client.delete(&format!("{TOKENS}/{id}")).await?;
                output.print(&revoked, || "Revoked.".to_owned())
            }
        }
    }
}
