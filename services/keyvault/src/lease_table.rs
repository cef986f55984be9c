//! This replica's leases. Taking one out of the table wipes its keys, once calls that are using it return.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use leasehold_authority::Permit;
use leasehold_errors::{Code, Error, Result};
use tokio::sync::broadcast;
use uuid::Uuid;

use crate::lease::{Lease, Terms};

/// A watcher that falls this far behind is cut off, and then drops all its plaintext.
const WATCHER_BACKLOG: usize = 1024;

pub struct LeaseTable {
    replica: u16,
    max_key_sessions: usize,
    leases: Mutex<HashMap<Uuid, Arc<Lease>>>,
    emptied_workspaces: broadcast::Sender<Uuid>,
}

impl LeaseTable {
    pub fn new(replica: u16, max_key_sessions: usize) -> LeaseTable {
        let emptied_workspaces = broadcast::Sender::new(WATCHER_BACKLOG);
        LeaseTable { replica, max_key_sessions, leases: Mutex::default(), emptied_workspaces }
    }

    /// Gives the lease its id. If its holder has too many, their oldest ends.
    pub fn insert(&self, lease: Lease) -> Uuid {
        let mut id = Uuid::new_v4().into_bytes();
        id[..2].copy_from_slice(&self.replica.to_be_bytes());
        let id = Uuid::from_bytes(id);

        let allowed = if lease.terms.grant.is_some() { 1 } else { self.max_key_sessions };
        let mut leases = self.lock();
        let alike = || leases.iter().filter(|(_, held)| held.terms == lease.terms);
        if alike().count() >= allowed
            && let Some((&oldest, _)) = alike().min_by_key(|(_, held)| held.expires_at)
        {
            leases.remove(&oldest);
        }
        leases.insert(id, Arc::new(lease));
        id
    }

    pub fn live(&self, id: Uuid) -> Option<Arc<Lease>> {
        self.lock().get(&id).filter(|lease| lease.is_live()).cloned()
    }

    /// The lease that a call claims, if it is live and was lent on exactly the ticket's terms.
    pub fn claimed_by(&self, permit: &Permit) -> Result<Arc<Lease>> {
        let lease = self.live(permit.lease()?).ok_or_else(|| permit.no_lease())?;
        let claimed = Terms::of(permit.ticket());
        if lease.terms == claimed {
            Ok(lease)
        } else if lease.terms.generation > claimed.generation && lease.terms.user == claimed.user {
            Err(Error::new(Code::TicketStale, "The ticket predates a passphrase change. Authenticate again."))
        } else {
            Err(permit.no_lease())
        }
    }

    /// The distinct terms of all leases, and whether a lease on them is settled.
    pub fn terms(&self) -> HashMap<Terms, bool> {
        self.lock().values().map(|lease| (lease.terms, lease.is_settled())).collect()
    }

    /// Ends the leases that match, and says how many there were.
    pub fn end(&self, mut matches: impl FnMut(Uuid, &Lease) -> bool) -> usize {
        let mut leases = self.lock();
        let ended: Vec<Uuid> = leases
            .extract_if(|id, lease| matches(*id, lease))
            .map(|(_, lease)| lease.terms.workspace)
            .collect();
        let mut emptied: HashSet<&Uuid> = ended.iter().collect();
        for lease in leases.values() {
            emptied.remove(&lease.terms.workspace);
        }
        for workspace in emptied {
            // It fails only when nobody is watching.
            let _ = self.emptied_workspaces.send(*workspace);
        }
        ended.len()
    }

    /// Names each workspace whose last lease ends.
    pub fn watch_emptied_workspaces(&self) -> broadcast::Receiver<Uuid> {
        self.emptied_workspaces.subscribe()
    }

    fn lock(&self) -> MutexGuard<'_, HashMap<Uuid, Arc<Lease>>> {
        self.leases.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[cfg(test)]
mod tests {
    use leasehold_crypto::Keyring;

    use super::*;

    fn terms() -> Terms {
        Terms { workspace: Uuid::new_v4(), user: Uuid::new_v4(), generation: 1, grant: None }
    }

    fn lease(terms: Terms, seconds: u32) -> Lease {
        Lease::new(terms, Keyring::generate(), seconds)
    }

    #[test]
    fn an_id_names_its_replica_and_stops_working_at_the_deadline() {
        let table = LeaseTable::new(0x0102, 10);
        let (over, live) = (table.insert(lease(terms(), 0)), table.insert(lease(terms(), 60)));
        assert_eq!(live.as_bytes()[..2], [1, 2]);
        assert!(table.live(live).is_some());
        assert!(table.live(over).is_none());
    }

    #[test]
    fn one_key_session_too_many_ends_only_that_members_oldest() {
        let (table, member) = (LeaseTable::new(0, 2), terms());
        let stranger = table.insert(lease(terms(), 10));
        let ids = [60, 70, 80].map(|seconds| table.insert(lease(member, seconds)));
        assert_eq!(ids.map(|id| table.live(id).is_some()), [false, true, true]);
        assert!(table.live(stranger).is_some());
    }

    #[test]
    fn a_workspace_is_announced_when_its_last_lease_ends() {
        let (table, member) = (LeaseTable::new(0, 10), terms());
        let mut emptied = table.watch_emptied_workspaces();
        let [first, last] = [60, 60].map(|seconds| table.insert(lease(member, seconds)));
        assert_eq!(table.end(|id, _| id == first), 1);
        assert!(emptied.try_recv().is_err());
        assert_eq!(table.end(|id, _| id == last), 1);
        assert_eq!(emptied.try_recv(), Ok(member.workspace));
    }
}
