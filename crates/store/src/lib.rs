//! Reading and committing sealed versions, for the todo and docs services.
//!
//! Plaintext is kept in [`Memory`], but nothing is answered from it alone: a read asks keyvault and
//! Postgres side by side, and a write planned on a stale copy fails its commit and is planned again.

mod bodies;
mod change;
mod committer;
mod connection;
mod file;
mod heads;
mod journal;
mod memory;
mod turns;
mod vault;
mod write;

use std::sync::Arc;
use std::time::Duration;

use leasehold_authority::Permit;
use leasehold_errors::Result;
use leasehold_runtime::Process;
use sqlx::PgPool;

pub use bodies::{Body, Link, Wanted, damaged};
pub use change::{Change, MAX_DOCUMENT_BYTES, SealedWrite};
pub use connection::WarmConnection;
pub use file::{File, SealedFile, SealedPath};
pub use heads::{Granted, Head};
pub use journal::Journal;
pub use memory::{Epoch, Memory};
pub use vault::operation;
pub use write::{Intent, Plan, Written};

const PURGE_INTERVAL: Duration = Duration::from_secs(3600);

#[derive(Clone, clap::Args)]
pub struct StoreSettings {
    /// How much decrypted text to keep in memory while its workspace is unlocked
    #[arg(long, env = "LEASEHOLD_CACHE_MIB", default_value_t = 1024)]
    pub cache_mib: u32,
}

/// Whether a read may come from memory unchecked. Only a plan may ask for that: its commit is the check.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Freshness {
    Cached,
    Fresh,
}

#[derive(Clone)]
pub struct Store {
    database: PgPool,
    warm: Arc<WarmConnection>,
    vault: vault::Vault,
    memory: Arc<Memory>,
    committer: Arc<committer::Committer>,
    turns: Arc<turns::Turns>,
    journal: Journal,
}

impl Store {
    pub fn start(
        process: &Process,
        database: PgPool,
        journal: Journal,
        settings: &StoreSettings,
    ) -> anyhow::Result<Store> {
        let memory = Arc::new(Memory::new(u64::from(settings.cache_mib) << 20));
        let vault = vault::Vault::new(process.keyvault_channels()?);
        vault.forget_as_leases_end(&memory, &process.shutdown());
        process
            .every(PURGE_INTERVAL, "purging the journal", database.clone(), move |pool| journal.purge(pool));
        let warm = WarmConnection::start(process, database.clone());
        let committer = Arc::new(committer::Committer::new(warm.clone(), journal));
        Ok(Store { database, warm, vault, memory, committer, turns: Arc::default(), journal })
    }

    pub fn database(&self) -> &PgPool {
        &self.database
    }

    pub fn warm_connection(&self) -> &WarmConnection {
        &self.warm
    }

    pub fn memory(&self) -> &Memory {
        &self.memory
    }

    /// Runs a statement that checks authority beside keyvault's check of the lease.
    pub async fn with_lease<T>(
        &self,
        permit: &Permit,
        statement: impl Future<Output = sqlx::Result<T>>,
    ) -> Result<T> {
        let (lease, rows) = tokio::join!(self.vault.apply(permit, Vec::new()), statement);
        // Postgres holds the earlier gates, so its refusal comes first.
        let rows = rows?;
        lease.map(|_| rows)
    }
}
