//! `invite`, `join` and `members`.

use anyhow::{Context, Result};
use leasehold_client::Workspace;
use leasehold_crypto::{Keyring, SecretCode};
use leasehold_proto::oauth::{
    CreateInviteRequest, CreateInviteResponse, JoinRequest, JoinResponse, ListMembersResponse,
    RemoveMemberResponse, UpdateMemberResponse,
};
use secrecy::ExposeSecret;
use serde_json::{Value, json};

use super::caller::{self, email_address, remember, server_for_secrets};
use super::output::{Output, local_time, table};
use super::secret::{INVITE_CODE, choose_secrets, recovery_notice};

const SEATS: [&str; 3] = ["admin", "member", "viewer"];

#[derive(clap::Args)]
pub struct Invite {
    email: String,
    #[arg(long, value_parser = SEATS, default_value = "member")]
    seat: String,
    #[command(flatten)]
    output: Output,
}

#[derive(clap::Args)]
pub struct Join {
    /// The address that was invited
    #[arg(long, env = "LEASEHOLD_EMAIL")]
    email: Option<String>,
    #[command(flatten)]
    output: Output,
}

#[derive(clap::Args)]
pub struct Members {
    #[command(subcommand)]
    change: Option<Change>,
    #[command(flatten)]
    output: Output,
}

#[derive(clap::Subcommand)]
enum Change {
    /// Give a member another seat
    Seat {
        email: String,
        #[arg(value_parser = SEATS)]
        seat: String,
    },
    /// Shut a member out until they are unblocked
    Block { email: String },
    /// Let a blocked member back in
    Unblock { email: String },
    /// Take a seat or an invite away, and end its holder's connections
    Remove { email: String },
}

impl Invite {
    pub async fn run(self) -> Result<()> {
        let (workspace, unlocked) = caller::unlocked_workspace().await?;
        let code = SecretCode::generate();
        let request = CreateInviteRequest {
            email: self.email,
            seat: self.seat,
            proof: code.invite_proof().to_vec(),
            wrapped_keyring: unlocked.keyring.wrap(&code.wrapping_key(), workspace.id),
        };
        let reply: CreateInviteResponse =
            workspace.client.post(&workspace.route("invites"), &request).await?;
        let invite = reply.invite.context("The server made no invite.")?;
        let code = code.printed();
        let mut result = serde_json::to_value(&invite)?;
        result["inviteCode"] = code.expose_secret().into();
        self.output.print(&result, || {
            format!(
                "Invite code: {}\n\n\
                 It carries the workspace's keys, so send it privately. It works once, until {}.\n\
                 They open {server} in a browser, or run:\n\n  LEASEHOLD_URL={server} leasehold join --email {}",
                code.expose_secret(),
                local_time(&invite.expires_at),
                invite.email,
                server = workspace.client.server(),
            )
        })
    }
}

impl Join {
    pub async fn run(self) -> Result<()> {
        let server = server_for_secrets()?;
        let email = email_address(self.email)?;
        let code =
            SecretCode::parse(INVITE_CODE.read()?.expose_secret()).context("That is no invite code")?;
        let (password, passphrase) = choose_secrets()?;
        let request = JoinRequest {
            email: email.clone(),
            password: password.expose_secret().to_owned(),
            proof: code.invite_proof().to_vec(),
        };
        let joined: JoinResponse = server.post("/api/v1/auth/join", &request).await?;
        let client = remember(server, joined.token, &email, Some(&joined.workspace_id))?;
        let workspace = Workspace { client, id: joined.workspace_id.parse()? };
        let keyring = Keyring::unwrap(&code.wrapping_key(), workspace.id, &joined.wrapped_keyring)?;
        let recovery_code = workspace.enrol(&keyring, &passphrase).await;
        let recovery_code = recovery_code
            .context("You have a seat but no keys. Ask to be removed and invited again")?
            .printed();
        let result = json!({
            "userId": joined.user_id,
            "workspaceId": joined.workspace_id,
            "seat": joined.seat,
            "recoveryCode": recovery_code.expose_secret(),
        });
        self.output.print(&result, || {
            format!(
                "Joined as {email}, with the {} seat.\n\n{}",
                joined.seat,
                recovery_notice(&recovery_code)
            )
        })
    }
}

impl Members {
    pub async fn run(self) -> Result<()> {
        let workspace = caller::workspace().await?;
        let roster = Roster { people: workspace.client.get(&workspace.route("members")).await?, workspace };
        match self.change {
            None => self.output.print(&roster.people, || roster.table()),
            Some(Change::Seat { email, seat }) => {
                roster.update(&email, json!({"seat": seat}), self.output).await
            }
            Some(Change::Block { email }) => {
                roster.update(&email, json!({"blocked": true}), self.output).await
            }
            Some(Change::Unblock { email }) => {
                roster.update(&email, json!({"blocked": false}), self.output).await
            }
            Some(Change::Remove { email }) => roster.remove(&email, self.output).await,
        }
    }
}

struct Roster {
    workspace: Workspace,
    people: ListMembersResponse,
}

impl Roster {
    fn table(&self) -> String {
        let members = self.people.members.iter().map(|member| {
            let standing = match member.blocked {
                true => "blocked".to_owned(),
                false => format!("joined {}", local_time(&member.joined_at)),
            };
            [member.email.clone(), member.seat.clone(), standing]
        });
        let invites = self.people.invites.iter().map(|invite| {
            [
                invite.email.clone(),
                invite.seat.clone(),
                format!("invited until {}", local_time(&invite.expires_at)),
            ]
        });
        table(["EMAIL", "SEAT", "STATE"], members.chain(invites), "No members.")
    }

    async fn update(&self, email: &str, change: Value, output: Output) -> Result<()> {
        let reply: UpdateMemberResponse =
            self.workspace.client.patch(&self.member_route(email)?, &change).await?;
        let member = reply.member.context("The server's reply names no member.")?;
        output.print(&member, || match member.blocked {
            true => format!("{} is blocked.", member.email),
            false => format!("{} has the {} seat.", member.email, member.seat),
        })
    }

    async fn remove(&self, email: &str, output: Output) -> Result<()> {
        let invite = self.people.invites.iter().find(|invite| invite.email == email.to_lowercase());
        let route = match invite {
            Some(invite) => self.workspace.route(&format!("invites/{}", invite.id)),
            None => self.member_route(email)?,
        };
        let reply: RemoveMemberResponse = self.workspace.client.delete(&route).await?;
        output.print(&reply, || format!("Removed {email}."))
    }

    fn member_route(&self, email: &str) -> Result<String> {
        let member = self.people.members.iter().find(|member| member.email == email.to_lowercase());
        let member =
            member.with_context(|| format!("{email} is not a member. `leasehold members` lists them."))?;
        Ok(self.workspace.route(&format!("members/{}", member.user_id)))
    }
}
