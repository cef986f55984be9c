//! Making, unlocking, locking and revoking connections: under each family's prefix, and for any family.

use std::collections::HashSet;
use std::time::Duration;

use axum::http::Method;
use axum::response::Response;
use futures_util::future::join_all;
use leasehold_authority::Family;
use leasehold_errors::{Code, Result};
use leasehold_proto::keyvault::{GetLeaseStatusRequest, OpenConnectionLeaseRequest};
use leasehold_proto::oauth::{
    BeginUnlockRequest, CreateConnectionRequest, CreateConnectionTokenRequest, FinishUnlockRequest,
    FinishUnlockResponse, ListConnectionsRequest, ListConnectionsResponse, LockConnectionRequest,
    LockEverythingRequest, RevokeConnectionRequest,
};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::call::Call;
use crate::reply;
use crate::route::Route;

const LEASE_STATUS_PATIENCE: Duration = Duration::from_secs(2);

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct UnlockRequest {
    grant_id: String,
    family: Option<String>,
    /// The first 32 bytes that the passphrase gives, in standard or URL-safe base64.
    encryption_key_b64: String,
    /// The second 32 bytes.
    hmac_key_b64: String,
    /// The third 32 bytes.
    path_key_b64: String,
    /// How long the connection stays unlocked. Left out, 12 hours.
    seconds: Option<u32>,
}

pub fn routes() -> Vec<Route> {
    let mut routes = under("/api/v1");
    for family in Family::ALL {
        routes.extend(under(family.prefix()).into_iter().map(|route| route.with("family", family.as_str())));
    }
    let everything = "/api/v1/workspaces/{workspaceId}/lock";
    routes.push(Route::post::<LockEverythingRequest>(
        everything,
        "Lock every connection and end every key session",
    ));
    routes
}

fn under(prefix: &str) -> Vec<Route> {
    let at = |tail| format!("{prefix}/connections{tail}");
    vec![
        Route::custom(Method::GET, at(""), "List the caller's connections", list)
            .takes::<ListConnectionsRequest>()
            .gives::<ListConnectionsResponse>(),
        Route::post::<CreateConnectionRequest>(at(""), "Make a locked connection").status(201),
        Route::custom(Method::POST, at("/{grantId}/unlock"), "Unlock a connection", unlock)
            .carries_keys()
            .takes::<UnlockRequest>()
            .gives::<FinishUnlockResponse>(),
        Route::post::<LockConnectionRequest>(at("/{grantId}/lock"), "Lock a connection"),
        Route::post::<CreateConnectionTokenRequest>(at("/{grantId}/tokens"), "Make a connection's token")
            .status(201),
        Route::delete::<RevokeConnectionRequest>(at("/{grantId}"), "Revoke a connection"),
    ]
}

/// A keyvault that restarted has lost leases that Postgres still lists, and those connections are locked.
async fn list(call: Call) -> Result<Response> {
    let mut listed = call.invoke(call.json::<ListConnectionsRequest>().await?).await?;
    let lease_ids: Vec<String> = listed.connections.iter().filter_map(|it| it.lease_id.clone()).collect();
    let statuses = call.keyvaults().iter().filter(|_| !lease_ids.is_empty()).map(|replica| {
        let status = call.invoke_on(replica, GetLeaseStatusRequest { lease_ids: lease_ids.clone() });
        tokio::time::timeout(LEASE_STATUS_PATIENCE, status)
    });
    let answers = join_all(statuses).await.into_iter().flatten().flatten();
    let live: HashSet<String> = answers.flat_map(|status| status.live_lease_ids).collect();
    for connection in &mut listed.connections {
        if connection.lease_id.take_if(|lease| !live.contains(lease)).is_some() {
            connection.unlocked_until = None;
            if connection.valid {
                connection.state = "locked".to_owned();
            }
        }
    }
    Ok(reply::json(200, &listed))
}

/// The keys go to keyvault alone, between two calls to oauth. The first of those leaves the grant locked.
async fn unlock(call: Call) -> Result<Response> {
    let UnlockRequest { grant_id, family, encryption_key_b64, hmac_key_b64, path_key_b64, seconds } =
        call.json().await?;
    let revision = call.invoke(BeginUnlockRequest { grant_id: grant_id.clone(), family }).await?.revision;
    let keys = OpenConnectionLeaseRequest {
        grant_id: grant_id.clone(),
        revision,
        encryption_key_b64,
        hmac_key_b64,
        path_key_b64,
        seconds,
    };
    let lease = call.invoke(keys).await?;
    let (lease_id, expires_at) = (lease.lease_id, lease.expires_at);
    let finished =
        call.invoke(FinishUnlockRequest { grant_id: grant_id.clone(), revision, lease_id, expires_at }).await;
    // After a conflict the revision belongs to someone else's unlock, which must stand.
    if finished.as_ref().is_err_and(|error| error.code != Code::Conflict) {
        call.invoke(LockConnectionRequest { grant_id, family: None }).await.ok();
    }
    Ok(reply::json(200, &finished?))
}
