//! `init`, `login`, `logout`, `status` and `password`.

use anyhow::{Context, Result, ensure};
use leasehold_client::{Client, Home, Workspace};
use leasehold_crypto::Keyring;
use leasehold_errors::Code;
use leasehold_proto::oauth::{
    ChangePasswordRequest, ChangePasswordResponse, GetAccountResponse, SetUpRequest, SetUpResponse,
    SignInRequest, SignInResponse, SignOutRequest, SignOutResponse, WorkspaceSeat,
};
use secrecy::{ExposeSecret, SecretString};
use serde_json::json;
use uuid::Uuid;

use super::caller::{self, email_address, remember, server_for_secrets};
use super::output::{Output, inert, table};
use super::secret::{NEW_PASSWORD, PASSPHRASE, PASSWORD, choose_secrets, recovery_notice};

#[derive(clap::Args)]
pub struct Init {
    /// The address to sign in with. No mail is sent to it
    #[arg(long)]
    email: String,
    /// The one-time code that `leasehold up` or `leasehold admin setup-code` printed
    #[arg(long, value_name = "CODE")]
    setup_code: String,
    #[command(flatten)]
    output: Output,
}

#[derive(clap::Args)]
pub struct Login {
    /// Your address [default: the last one used here, or a prompt]
    #[arg(long, env = "LEASEHOLD_EMAIL")]
    email: Option<String>,
    /// The workspace to work in, if you have seats in several [default: the last one used here]
    #[arg(long, value_name = "ID")]
    workspace: Option<Uuid>,
    #[command(flatten)]
    output: Output,
}

impl Init {
    pub async fn run(self) -> Result<()> {
        let server = server_for_secrets()?;
        // Both are asked for first, so that a typing mistake does not spend the code.
        let (password, passphrase) = choose_secrets()?;
        let request = SetUpRequest {
            email: self.email.clone(),
            password: password.expose_secret().to_owned(),
            setup_code: self.setup_code,
        };
        let reply: SetUpResponse = server.post("/api/v1/auth/setup", &request).await?;
        let client = remember(server, reply.token, &self.email, Some(&reply.workspace_id))?;
        let workspace = Workspace { client, id: reply.workspace_id.parse()? };
        let recovery_code = workspace.enrol(&Keyring::generate(), &passphrase).await;
        let recovery_code = recovery_code
            .context("The account exists, but its keyring was not stored. Run `leasehold login` to finish")?
            .printed();
        let result = json!({
            "userId": reply.user_id,
            "workspaceId": reply.workspace_id,
            "recoveryCode": recovery_code.expose_secret(),
        });
        self.output.print(&result, || {
            let notice = recovery_notice(&recovery_code);
            format!("Signed in as {}.\n\n{notice}\n\nNext: leasehold sync FOLDER", self.email)
        })
    }
}

impl Login {
    pub async fn run(self) -> Result<()> {
        let server = server_for_secrets()?;
        let email = email_address(self.email)?;
        let request =
            SignInRequest { email: email.clone(), password: PASSWORD.read()?.expose_secret().to_owned() };
        let reply: SignInResponse = server.post("/api/v1/auth/login", &request).await?;
        let client = server.clone().with_token(reply.token.clone().into());
        let seats = client.get::<GetAccountResponse>("/api/v1/auth/me").await?.workspaces;
        let seated = |id: &String| seats.iter().any(|seat| seat.workspace_id == *id);
        let wanted = self.workspace.or_else(|| caller::last_session()?.workspace_id).map(String::from);
        ensure!(
            self.workspace.is_none() || wanted.iter().all(seated),
            "You have no seat in that workspace. Sign in without --workspace; `leasehold status` lists yours."
        );
        let workspace_id = wanted.filter(seated).or(reply.workspace_id);
        remember(server, reply.token, &email, workspace_id.as_deref())?;
        let recovery_code = finish_set_up(client, &seats).await?;
        let result = json!({
            "userId": reply.user_id,
            "workspaceId": workspace_id,
            "recoveryCode": recovery_code.as_ref().map(ExposeSecret::expose_secret),
        });
        self.output.print(&result, || match &recovery_code {
            Some(code) => format!("Signed in as {email}.\n\n{}", recovery_notice(code)),
            None => format!("Signed in as {email}."),
        })
    }
}

pub async fn logout(output: Output) -> Result<()> {
    let home = Home::from_env()?;
    if let Some(saved) = home.session()? {
        let client = Client::new(&saved.server)?.with_token(saved.token.into());
        match client.post::<SignOutResponse>("/api/v1/auth/logout", &SignOutRequest {}).await {
            Err(error) if error.code() != Some(Code::Unauthenticated) => {
                return Err(error).context("You are still signed in");
            }
            _ => home.forget()?,
        }
    }
    output.print(&json!({"ok": true}), || "Signed out. Connections and tokens are not affected.".to_owned())
}

pub async fn status(output: Output) -> Result<()> {
    let client = caller::client()?;
    let mut account: GetAccountResponse = client.get("/api/v1/auth/me").await?;
    if account.workspace_id.is_some() {
        account.workspace_id = Some(caller::workspace().await?.id.to_string());
    }
    let mut result = serde_json::to_value(&account)?;
    result["url"] = client.server().into();
    output.print(&result, || {
        let rows = account.workspaces.iter().map(|seat| {
            let in_use = if account.workspace_id.as_ref() == Some(&seat.workspace_id) { "*" } else { "" };
            [&seat.workspace_id, &seat.owner_email, &seat.seat, &seat.plan, in_use].map(str::to_owned)
        });
        let seats =
            table(["WORKSPACE", "OWNER", "SEAT", "PLAN", "IN USE"], rows, "You have no seat anywhere.");
        format!("Signed in to {} as {}.\n\n{seats}", client.server(), inert(&account.email))
    })
}

pub async fn change_password(output: Output) -> Result<()> {
    let client = caller::client()?;
    let request = ChangePasswordRequest {
        current_password: PASSWORD.read()?.expose_secret().to_owned(),
        new_password: NEW_PASSWORD.choose()?.expose_secret().to_owned(),
    };
    let reply: ChangePasswordResponse = client.post("/api/v1/auth/password", &request).await?;
    output.print(&reply, || "Password changed. Every other session is signed out.".to_owned())
}

/// Makes the keyring of an owner whose set-up was cut short, and gives its recovery code.
async fn finish_set_up(client: Client, seats: &[WorkspaceSeat]) -> Result<Option<SecretString>> {
    let Some(own) = seats.iter().find(|seat| seat.seat == "owner") else { return Ok(None) };
    let workspace = Workspace { client, id: own.workspace_id.parse()? };
    if workspace.has_keyring().await? {
        return Ok(None);
    }
    eprintln!("Your workspace has no encryption passphrase yet.");
    Ok(Some(workspace.enrol(&Keyring::generate(), &PASSPHRASE.choose()?).await?.printed()))
}
