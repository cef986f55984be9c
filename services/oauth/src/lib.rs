//! The oauth service: accounts, seats, tokens and grants, and the tickets that speak for them.
//!
//! `rpc` lists every call with what it needs of its caller. Whatever takes authority away does so
//! inside a `change::Change`, which holds the lock that commits hold.

mod accounts;
mod audit;
mod change;
mod connections;
mod credentials;
mod grants;
mod housekeeping;
mod input;
mod invites;
mod issuer;
mod leases;
mod members;
pub mod operator;
mod passwords;
mod rpc;
mod sessions;
mod throttle;
mod tickets;
mod tokens;

use std::sync::Arc;

use leasehold_authority::{Signer, Verifier};
use leasehold_runtime::Process;
use secrecy::SecretString;
use sqlx::PgPool;
use url::Url;

use crate::leases::Keyvaults;
use crate::passwords::Passwords;

#[derive(clap::Args, Clone, Debug)]
pub struct Settings {
    /// The address at which people and agents reach the gateway
    #[arg(long, env = "LEASEHOLD_PUBLIC_URL", value_name = "URL", default_value = "http://127.0.0.1:7483")]
    pub public_url: Url,
    /// The code that makes the first account. It is refused once any account exists
    #[arg(long, env = "LEASEHOLD_SETUP_CODE", value_name = "CODE", hide_env_values = true)]
    pub setup_code: Option<SecretString>,
    /// How many days the audit trail is kept
    #[arg(long, env = "LEASEHOLD_AUDIT_DAYS", value_name = "N", default_value_t = 365)]
    #[arg(value_parser = clap::value_parser!(i32).range(31..=36_500))]
    pub audit_days: i32,
    /// OAuth clients known in advance, as a JSON array of client metadata, each with its client_id
    #[arg(
        long,
        env = "LEASEHOLD_OAUTH_CLIENTS",
        value_name = "JSON",
        default_value = "[]",
        hide_env_values = true
    )]
    pub oauth_clients: issuer::clients::Configured,
}

pub(crate) struct Oauth {
    settings: Settings,
    database: PgPool,
    signer: Signer,
    verifier: Verifier,
    passwords: Passwords,
    keyvaults: Keyvaults,
    client_documents: issuer::clients::Documents,
}

impl Oauth {
    /// The gateway's address, with no trailing slash.
    fn public_url(&self) -> &str {
        self.settings.public_url.as_str().trim_end_matches('/')
    }
}

pub async fn run(process: Process, settings: Settings) -> anyhow::Result<()> {
    let database = process.database().await?;
    let oauth = Arc::new(Oauth {
        settings,
        signer: Signer::generate()?,
        verifier: Verifier::new(database.clone()),
        passwords: Passwords::new(),
        keyvaults: Keyvaults::new(process.keyvault_channels()?),
        client_documents: Default::default(),
        database,
    });
    tickets::publish_key(&oauth).await?;
    process.every(housekeeping::INTERVAL, "housekeeping", oauth.clone(), housekeeping::sweep);
    process.every(issuer::expiry::INTERVAL, "clearing authorizations", oauth.clone(), issuer::expiry::sweep);
    process.serve_grpc(rpc::routes(&oauth), rpc::CALLERS).await
}
