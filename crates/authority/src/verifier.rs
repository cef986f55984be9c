//! Checks tickets against oauth's published keys.

use std::sync::Arc;

use leasehold_errors::{Code, Error, Result};
use quick_cache::sync::Cache;
use sqlx::PgPool;
use tonic::metadata::{BinaryMetadataValue, MetadataMap};

use crate::ticket::Signed;
use crate::{Need, Permit, Ticket, metadata};

const REMEMBERED_TICKETS: usize = 4096;

#[derive(Clone)]
pub struct Verifier {
    database: PgPool,
    /// The gateway sends one ticket for many calls, and a signature check costs more than the rest of a read.
    verified: Arc<Cache<Vec<u8>, Arc<Ticket>>>,
}

impl Verifier {
    pub fn new(database: PgPool) -> Verifier {
        Verifier { database, verified: Arc::new(Cache::new(REMEMBERED_TICKETS)) }
    }

    pub async fn permit<T>(&self, request: &tonic::Request<T>, need: Need) -> Result<Permit> {
        self.permit_for(request.metadata(), need).await
    }

    /// For a streaming request, whose body cannot be borrowed across an await.
    pub async fn permit_for(&self, call: &MetadataMap, need: Need) -> Result<Permit> {
        let signed = call.get_bin(metadata::TICKET).ok_or_else(not_a_ticket)?;
        let ticket = match self.verified.get(signed.as_encoded_bytes()) {
            Some(ticket) => ticket,
            None => self.verify(signed).await?,
        };
        if ticket.expires_at <= chrono::Utc::now().timestamp_millis() {
            return Err(Error::new(Code::TicketStale, "The ticket has expired. Authenticate again."));
        }
        Permit::new(ticket, signed.clone(), need, call)
    }

    async fn verify(&self, value: &BinaryMetadataValue) -> Result<Arc<Ticket>> {
        let bytes = value.to_bytes().map_err(|_| not_a_ticket())?;
        let signed = Signed::split(&bytes).ok_or_else(not_a_ticket)?;
        let public_key: Option<Vec<u8>> = sqlx::query_scalar("SELECT oauth.ticket_key($1)")
            .bind(signed.key_id)
            .fetch_one(&self.database)
            .await?;
        let ticket = Arc::new(public_key.and_then(|key| signed.verify(&key)).ok_or_else(not_a_ticket)?);
        self.verified.insert(value.as_encoded_bytes().to_vec(), ticket.clone());
        Ok(ticket)
    }
}

fn not_a_ticket() -> Error {
    Error::new(
        Code::Unauthenticated,
        "The call has no valid ticket. Get one from TicketService.Authenticate.",
    )
}
