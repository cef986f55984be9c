//! `passphrase change` and `passphrase recover`.

use anyhow::{Context, Result};
use leasehold_crypto::SecretCode;
use secrecy::ExposeSecret;
use serde_json::json;

use super::caller;
use super::output::Output;
use super::secret::{NEW_PASSPHRASE, RECOVERY_CODE, recovery_notice};

const CHANGED: &str = "Passphrase changed. Every connection and key session in the workspace has ended.";

#[derive(clap::Subcommand)]
pub enum Passphrase {
    /// Set a new passphrase, given the current one. Ends every connection in the workspace
    Change(Output),
    /// Set a new passphrase, given the recovery code. Ends every connection in the workspace
    Recover(Output),
}

impl Passphrase {
    pub async fn run(self) -> Result<()> {
        match self {
            Passphrase::Change(output) => change(output).await,
            Passphrase::Recover(output) => recover(output).await,
        }
    }
}

async fn change(output: Output) -> Result<()> {
    let (workspace, unlocked) = caller::unlocked_workspace().await?;
    workspace.change_passphrase(&unlocked.keyring, &NEW_PASSPHRASE.choose()?, None).await?;
    output.print(&json!({"ok": true}), || format!("{CHANGED}\nYour recovery code is unchanged."))
}

async fn recover(output: Output) -> Result<()> {
    let workspace = caller::workspace().await?;
    let code =
        SecretCode::parse(RECOVERY_CODE.read()?.expose_secret()).context("That is no recovery code")?;
    let keyring = workspace.recover(&code).await?;
    let next_code = SecretCode::generate();
    workspace.change_passphrase(&keyring, &NEW_PASSPHRASE.choose()?, Some(&next_code)).await?;
    let printed = next_code.printed();
    output.print(&json!({"ok": true, "recoveryCode": printed.expose_secret()}), || {
        format!("{CHANGED}\nThe old recovery code is spent.\n\n{}", recovery_notice(&printed))
    })
}
