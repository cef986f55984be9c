//! A keyring lent to the server, and the terms it was lent on.

use std::time::{Duration, Instant};

use chrono::Utc;
use leasehold_authority::Ticket;
use leasehold_crypto::Keyring;
use uuid::Uuid;

/// Longer than the calls of one unlock can take.
const UNLOCK_TIME: Duration = Duration::from_secs(60);

/// Whom a lease serves.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Terms {
    pub workspace: Uuid,
    pub user: Uuid,
    pub generation: i64,
    /// A connection's grant and its revision. A key session has none.
    pub grant: Option<(Uuid, i64)>,
}

impl Terms {
    pub fn of(ticket: &Ticket) -> Terms {
        Terms {
            workspace: ticket.workspace,
            user: ticket.user,
            generation: ticket.generation,
            grant: ticket.grant.as_ref().map(|grant| (grant.id, grant.revision)),
        }
    }
}

pub struct Lease {
    pub terms: Terms,
    pub keyring: Keyring,
    /// Unix milliseconds.
    pub expires_at: i64,
    /// The wall clock can be set back, and this one stops while the machine sleeps. Either ends the lease.
    deadline: Instant,
    opened: Instant,
}

impl Lease {
    pub fn new(terms: Terms, keyring: Keyring, seconds: u32) -> Lease {
        Lease {
            terms,
            keyring,
            expires_at: Utc::now().timestamp_millis() + 1000 * i64::from(seconds),
            deadline: Instant::now() + Duration::from_secs(seconds.into()),
            opened: Instant::now(),
        }
    }

    /// Whether the unlock that opened it has either finished or never will.
    pub fn is_settled(&self) -> bool {
        self.opened.elapsed() > UNLOCK_TIME
    }

    pub fn is_live(&self) -> bool {
        Instant::now() < self.deadline && Utc::now().timestamp_millis() < self.expires_at
    }
}
