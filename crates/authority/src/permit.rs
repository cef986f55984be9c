//! Evidence that a call's ticket was verified and meets a need.

use std::sync::Arc;

use leasehold_errors::{Code, Error, Result};
use tonic::metadata::{AsciiMetadataValue, BinaryMetadataValue, MetadataMap};
use uuid::Uuid;

use crate::{Need, Ticket, metadata};

#[derive(Clone)]
pub struct Permit {
    ticket: Arc<Ticket>,
    need: Need,
    signed: BinaryMetadataValue,
    key_session: Option<AsciiMetadataValue>,
    run: Option<String>,
}

impl Permit {
    pub(crate) fn new(
        ticket: Arc<Ticket>,
        signed: BinaryMetadataValue,
        need: Need,
        call: &MetadataMap,
    ) -> Result<Permit> {
        let key_session = call.get(metadata::KEY_SESSION).cloned();
        Permit { ticket, need, signed, key_session, run: metadata::run_name(call)? }.for_need(need)
    }

    /// The same call, for another need that its ticket meets.
    pub fn for_need(self, need: Need) -> Result<Permit> {
        if !need.is_met_by(&self.ticket) {
            return Err(Error::new(Code::ForbiddenScope, need.refusal()).detail("required", need.as_str()));
        }
        Ok(Permit { need, ..self })
    }

    /// The same call, with its writes in a run of another name.
    pub fn in_run(self, name: String) -> Permit {
        Permit { run: Some(name), ..self }
    }

    pub fn ticket(&self) -> &Ticket {
        &self.ticket
    }

    pub fn user(&self) -> Uuid {
        self.ticket.user
    }

    pub fn workspace(&self) -> Uuid {
        self.ticket.workspace
    }

    /// The first argument of `oauth.authorize`.
    pub fn proof(&self) -> &[u8] {
        &self.ticket.proof
    }

    /// The second argument of `oauth.authorize`.
    pub fn need(&self) -> &'static str {
        self.need.as_str()
    }

    pub fn run(&self) -> Option<&str> {
        self.run.as_deref()
    }

    /// The lease that the call claims: a connection's own, or else the key session it presents.
    pub fn lease(&self) -> Result<Uuid> {
        let lease = match &self.ticket.grant {
            Some(grant) => grant.lease,
            None => self.key_session.as_ref().and_then(|id| Uuid::try_parse_ascii(id.as_bytes()).ok()),
        };
        lease.ok_or_else(|| self.no_lease())
    }

    /// The answer when the claimed lease is unknown, over, or someone else's.
    pub fn no_lease(&self) -> Error {
        match self.ticket.grant {
            Some(_) => Error::new(
                Code::ConnectionLocked,
                "This connection is locked. Ask its owner to unlock it (`leasehold unlock`, or in the console), \
                 then try again.",
            ),
            None => Error::new(
                Code::KeySessionExpired,
                "The key session is missing or has ended. Open a new one, send it as X-Key-Session, and retry.",
            ),
        }
    }

    /// A request to another service under the same authority.
    pub fn forward<T>(&self, message: T) -> tonic::Request<T> {
        let mut request = tonic::Request::new(message);
        request.metadata_mut().insert_bin(metadata::TICKET, self.signed.clone());
        if let Some(key_session) = &self.key_session {
            request.metadata_mut().insert(metadata::KEY_SESSION, key_session.clone());
        }
        request
    }
}

/// The keyvault replica that holds a lease, which the first two bytes of its id name.
pub fn lease_replica(lease: Uuid) -> usize {
    let [high, low, ..] = lease.into_bytes();
    u16::from_be_bytes([high, low]).into()
}
