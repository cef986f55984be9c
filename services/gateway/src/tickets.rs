//! The ticket cache. It saves a round trip and decides nothing: Postgres judges every call afresh.

use std::sync::Arc;
use std::time::{Duration, Instant};

use aws_lc_rs::digest::{SHA256, digest};
use leasehold_authority::Ticket;
use leasehold_errors::{Code, Error, Result};
use leasehold_proto::oauth::AuthenticateRequest;
use leasehold_proto::oauth::ticket_service_client::TicketServiceClient;
use leasehold_runtime::Channel;
use quick_cache::sync::Cache;
use secrecy::{ExposeSecret, SecretString};
use tokio::sync::Mutex;
use tonic::metadata::BinaryMetadataValue;
use uuid::Uuid;

const CAPACITY: usize = 10_000;
/// A ticket is good for a minute. The rest is left for the call that carries it.
const REUSE: Duration = Duration::from_secs(40);
const LARGEST_BLOCK: u32 = 1024;
const PATIENCE: Duration = Duration::from_secs(15);

/// A token's hash, and the workspace asked for.
type Key = ([u8; 32], Option<Uuid>);

pub(crate) struct Tickets {
    oauth: Channel,
    slots: Cache<Key, Arc<Mutex<Slot>>>,
}

pub(crate) struct Issued {
    pub signed: BinaryMetadataValue,
    pub claims: Ticket,
    pub asked_at: Instant,
}

#[derive(Default)]
struct Slot {
    ticket: Option<Arc<Issued>>,
    /// Requests reserved from the rate limit and not yet made.
    uses: u32,
    /// Doubles while a caller keeps using blocks up, so an occasional one reserves no more than it spends.
    block: u32,
}

/// What a request wants of its ticket.
#[derive(Clone, Copy)]
pub(crate) struct Wanted {
    pub asked_since: Option<Instant>,
    /// False once the request has been counted.
    pub spend: bool,
}

impl Tickets {
    pub fn new(oauth: Channel) -> Tickets {
        Tickets { oauth, slots: Cache::new(CAPACITY) }
    }

    pub async fn get(
        &self,
        token: &SecretString,
        workspace: Option<Uuid>,
        wanted: Wanted,
    ) -> Result<Arc<Issued>> {
        let key = key(token, workspace);
        let slot = self.slots.get_or_insert_with(&key, || Ok::<_, Error>(Arc::default()))?;
        // Holding the slot across the call makes concurrent requests share one.
        let outcome = tokio::time::timeout(PATIENCE, async {
            let mut slot = slot.lock().await;
            if slot.ticket.as_ref().is_some_and(|ticket| ticket.asked_at.elapsed() > REUSE) {
                *slot = Slot::default();
            }
            let used_up = wanted.spend && slot.uses == 0;
            let ticket = match &slot.ticket {
                Some(ticket) if !used_up && Some(ticket.asked_at) >= wanted.asked_since => ticket.clone(),
                _ => {
                    if used_up {
                        slot.block = (slot.block * 2).clamp(1, LARGEST_BLOCK);
                    }
                    let (ticket, uses) =
                        self.ask(token, workspace, if used_up { slot.block } else { 1 }).await?;
                    slot.uses += uses;
                    slot.ticket.insert(ticket).clone()
                }
            };
            slot.uses = slot.uses.saturating_sub(wanted.spend.into());
            Ok(ticket)
        });
        let outcome: Result<_> = outcome.await.unwrap_or_else(|_| Err(Error::unavailable()));
        if outcome.as_ref().is_err_and(|error| error.code == Code::Unauthenticated) {
            self.slots.remove(&key);
        }
        outcome
    }

    async fn ask(
        &self,
        token: &SecretString,
        workspace: Option<Uuid>,
        uses: u32,
    ) -> Result<(Arc<Issued>, u32)> {
        let asked_at = Instant::now();
        let request = AuthenticateRequest {
            token: token.expose_secret().to_owned(),
            workspace_id: workspace.map(String::from),
            wanted_uses: uses,
        };
        let reply = TicketServiceClient::new(self.oauth.clone()).authenticate(request).await?.into_inner();
        let claims = Ticket::read_unverified(&reply.ticket)
            .ok_or_else(|| Error::internal("a ticket is unreadable"))?;
        // Not marked sensitive, so HPACK sends a repeat as one byte. It matches only whole values, and none is guessable.
        let signed = BinaryMetadataValue::from_bytes(&reply.ticket);
        Ok((Arc::new(Issued { signed, claims, asked_at }), reply.uses))
    }
}

fn key(token: &SecretString, workspace: Option<Uuid>) -> Key {
    let hash = digest(&SHA256, token.expose_secret().as_bytes());
    (hash.as_ref().try_into().expect("SHA-256 gives 32 bytes"), workspace)
}
