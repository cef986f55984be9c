//! Has keyvault wipe the keys of leases whose authority has ended.

use std::time::Duration;

use leasehold_proto::keyvault::EndLeasesRequest;
use leasehold_proto::keyvault::lease_service_client::LeaseServiceClient;
use leasehold_runtime::{Channel, in_current_call};
use tokio::time::timeout;
use uuid::Uuid;

const PATIENCE: Duration = Duration::from_secs(2);

pub struct Keyvaults(Vec<Channel>);

impl Keyvaults {
    pub fn new(replicas: Vec<Channel>) -> Keyvaults {
        Keyvaults(replicas)
    }

    /// Ends a connection's leases from before `revision`.
    pub async fn end_grant(&self, workspace: Uuid, grant: Uuid, revision: i64) {
        self.end(EndLeasesRequest {
            workspace_id: workspace.into(),
            user_id: None,
            grant_id: Some(grant.into()),
            before_revision: Some(revision),
        })
        .await;
    }

    /// Ends the key sessions and connections of one member, or of all. False if a replica did not answer.
    pub async fn end_all(&self, workspace: Uuid, member: Option<Uuid>) -> bool {
        let user_id = member.map(Into::into);
        self.end(EndLeasesRequest { workspace_id: workspace.into(), user_id, ..Default::default() }).await
    }

    /// Postgres has already withdrawn the authority, so a replica that is down must not fail a revocation.
    /// Each call is a task of its own, and outlives a caller who hangs up.
    async fn end(&self, request: EndLeasesRequest) -> bool {
        let call = |replica: &Channel| {
            let (mut keyvault, request) = (LeaseServiceClient::new(replica.clone()), request.clone());
            tokio::spawn(in_current_call(async move {
                matches!(timeout(PATIENCE, keyvault.end_leases(request)).await, Ok(Ok(_)))
            }))
        };
        let mut all_answered = true;
        for (replica, call) in self.0.iter().map(call).collect::<Vec<_>>().into_iter().enumerate() {
            if !call.await.unwrap_or(false) {
                tracing::warn!(replica, "a keyvault did not confirm that it ended its leases");
                all_answered = false;
            }
        }
        all_answered
    }
}
