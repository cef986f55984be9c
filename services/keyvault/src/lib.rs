//! The only server code that holds a workspace key, and it holds one only in memory, for a lease.

mod cipher;
mod keyrings;
mod lease;
mod lease_table;
mod leasing;
mod sweeper;

use std::sync::Arc;

use leasehold_authority::Verifier;
use leasehold_proto::keyvault::cipher_service_server::CipherServiceServer;
use leasehold_proto::keyvault::keyring_service_server::KeyringServiceServer;
use leasehold_proto::keyvault::lease_service_server::LeaseServiceServer;
use leasehold_runtime::{MAX_MESSAGE_BYTES, Peer, Process};
use sqlx::PgPool;
use tonic::service::Routes;

use crate::lease_table::LeaseTable;

const CALLERS: &[(&str, &[Peer])] = &[
    ("/leasehold.keyvault.v1.CipherService/", &[Peer::Todo, Peer::Docs]),
    ("/leasehold.keyvault.v1.KeyringService/", &[Peer::Gateway]),
    ("/leasehold.keyvault.v1.LeaseService/OpenKeySession", &[Peer::Gateway, Peer::Consumer]),
    ("/leasehold.keyvault.v1.LeaseService/CloseKeySession", &[Peer::Gateway, Peer::Consumer]),
    ("/leasehold.keyvault.v1.LeaseService/OpenConnectionLease", &[Peer::Gateway]),
    ("/leasehold.keyvault.v1.LeaseService/GetLeaseStatus", &[Peer::Gateway]),
    ("/leasehold.keyvault.v1.LeaseService/EndLeases", &[Peer::Oauth]),
];

#[derive(Clone, Debug, clap::Args)]
#[group(id = "keyvault")]
pub struct Settings {
    /// Seconds that a key session lasts
    #[arg(long, env = "LEASEHOLD_KEY_SESSION_SECONDS", default_value_t = 3600)]
    pub key_session_seconds: u32,
    /// The most seconds that a connection may be unlocked for
    #[arg(long, env = "LEASEHOLD_MAX_UNLOCK_SECONDS", default_value_t = 30 * 24 * 3600)]
    pub max_unlock_seconds: u32,
    /// Key sessions that one member may hold; one more ends their oldest
    #[arg(long, env = "LEASEHOLD_MAX_KEY_SESSIONS", default_value_t = 1000)]
    pub max_key_sessions: usize,
}

/// What the three gRPC services share.
#[derive(Clone)]
struct Vault {
    process: Process,
    settings: Settings,
    database: PgPool,
    verifier: Verifier,
    leases: Arc<LeaseTable>,
}

pub async fn run(process: Process, settings: Settings) -> anyhow::Result<()> {
    let database = process.database().await?;
    let vault = Vault {
        process: process.clone(),
        verifier: Verifier::new(database.clone()),
        leases: Arc::new(LeaseTable::new(process.replica(), settings.max_key_sessions)),
        settings,
        database,
    };
    sweeper::start(&vault);

    let cipher = CipherServiceServer::new(vault.clone()).max_decoding_message_size(MAX_MESSAGE_BYTES);
    let routes = Routes::new(cipher)
        .add_service(KeyringServiceServer::new(vault.clone()))
        .add_service(LeaseServiceServer::new(vault));
    process.serve_grpc(routes, CALLERS).await
}
