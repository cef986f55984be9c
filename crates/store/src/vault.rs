//! The calls to keyvault.

use std::sync::Arc;
use std::time::Duration;

use leasehold_authority::{Permit, lease_replica};
use leasehold_errors::{Error, Result};
use leasehold_proto::keyvault::cipher_service_client::CipherServiceClient;
use leasehold_proto::keyvault::{ApplyRequest, Operation, Output, WatchEndedLeasesRequest};
use leasehold_runtime::{Channel, MAX_MESSAGE_BYTES};
use tokio_util::sync::CancellationToken;
use uuid::Uuid;

use crate::{Memory, Store};

/// Small enough that one large job does not hold up keyvault's other callers.
const BATCH_BYTES: usize = 1 << 20;
const BATCH_OPERATIONS: usize = 2000;
const RECONNECT_DELAY: Duration = Duration::from_millis(250);

/// The operations of a batch.
pub mod operation {
    use leasehold_proto::keyvault::{Operation, Verb};
    use uuid::Uuid;

    pub fn seal(purpose: &str, id: Uuid, version: i64, binding: &[u8], data: Vec<u8>) -> Operation {
        new(Verb::Seal, purpose, id, version, binding, data)
    }

    pub fn open(purpose: &str, id: Uuid, version: i64, binding: &[u8], data: Vec<u8>) -> Operation {
        new(Verb::Open, purpose, id, version, binding, data)
    }

    pub fn mac(purpose: &str, data: Vec<u8>) -> Operation {
        new(Verb::Mac, purpose, Uuid::nil(), 0, &[], data)
    }

    pub(crate) fn new(
        verb: Verb,
        purpose: &str,
        id: Uuid,
        version: i64,
        binding: &[u8],
        data: Vec<u8>,
    ) -> Operation {
        Operation {
            verb: verb.into(),
            purpose: purpose.to_owned(),
            id: id.into(),
            version,
            binding: binding.to_vec(),
            data,
        }
    }
}

#[derive(Clone)]
pub(crate) struct Vault {
    replicas: Arc<[CipherServiceClient<Channel>]>,
}

impl Vault {
    pub fn new(channels: Vec<Channel>) -> Vault {
        let client = |channel| CipherServiceClient::new(channel).max_decoding_message_size(MAX_MESSAGE_BYTES);
        Vault { replicas: channels.into_iter().map(client).collect() }
    }

    pub async fn apply(&self, permit: &Permit, operations: Vec<Operation>) -> Result<Vec<Output>> {
        let replica = lease_replica(permit.lease()?);
        let mut client = self.replicas.get(replica).ok_or_else(|| permit.no_lease())?.clone();
        let expected = operations.len();
        let mut outputs = Vec::with_capacity(expected);
        let mut waiting = operations.into_iter();
        loop {
            let (mut operations, mut bytes) = (Vec::new(), 0);
            while bytes < BATCH_BYTES && operations.len() < BATCH_OPERATIONS {
                let Some(operation) = waiting.next() else { break };
                bytes += operation.data.len();
                operations.push(operation);
            }
            outputs.extend(
                client.apply(permit.forward(ApplyRequest { operations })).await?.into_inner().outputs,
            );
            if waiting.len() == 0 {
                break;
            }
        }
        if outputs.len() == expected {
            Ok(outputs)
        } else {
            Err(Error::internal("keyvault's batch is short"))
        }
    }

    pub fn forget_as_leases_end(&self, memory: &Arc<Memory>, shutdown: &CancellationToken) {
        for client in self.replicas.iter() {
            tokio::spawn(shutdown.clone().run_until_cancelled_owned(watch(client.clone(), memory.clone())));
        }
    }
}

async fn watch(mut client: CipherServiceClient<Channel>, memory: Arc<Memory>) {
    loop {
        let stream = client.watch_ended_leases(WatchEndedLeasesRequest {}).await;
        // An end may have been missed while there was no stream.
        memory.forget_all();
        if let Ok(stream) = stream {
            let mut stream = stream.into_inner();
            while let Ok(Some(ended)) = stream.message().await {
                memory.forget(Uuid::from_slice(&ended.workspace_id).unwrap_or_default());
            }
            memory.forget_all();
        }
        tokio::time::sleep(RECONNECT_DELAY).await;
    }
}

impl Store {
    /// Runs operations under the call's lease, giving one output for each.
    pub async fn cipher(&self, permit: &Permit, operations: Vec<Operation>) -> Result<Vec<Output>> {
        let outputs = self.vault.apply(permit, operations).await;
        if outputs.is_err() {
            // A revoked token has no lease either, and must hear that it is revoked.
            let (proof, need) = (permit.proof(), permit.need());
            sqlx::query!("SELECT FROM docs.admit($1, $2, NULL)", proof, need).execute(&self.database).await?;
        }
        outputs
    }
}
