//! Wrapped keyrings and key sessions.

use axum::http::Method;
use axum::response::Response;
use leasehold_errors::Result;
use leasehold_proto::keyvault::{
    ChangePassphraseRequest, CloseKeySessionRequest, CloseKeySessionResponse, CreateKeyringRequest,
    GetKeyringRequest, GetMetaRequest, OpenKeySessionRequest,
};
use uuid::Uuid;

use crate::call::Call;
use crate::reply;
use crate::route::Route;

const META: &str = "/api/v1/automation/workspaces/{workspaceId}/meta";
const KEYRING: &str = "/api/v1/automation/workspaces/{workspaceId}/keyring";
const KEY_SESSIONS: &str = "/api/v1/automation/key-sessions";
const KEY_SESSION: &str = "/api/v1/automation/key-sessions/{keySessionId}";

pub fn routes() -> Vec<Route> {
    vec![
        Route::get::<GetMetaRequest>(META, "Get the caller's encryption salt"),
        Route::get::<GetKeyringRequest>(KEYRING, "Get the caller's wrapped keyring"),
        Route::post::<CreateKeyringRequest>(KEYRING, "Set the caller's first passphrase").status(201),
        Route::put::<ChangePassphraseRequest>(KEYRING, "Change the caller's passphrase"),
        Route::post::<OpenKeySessionRequest>(KEY_SESSIONS, "Open a key session").status(201).carries_keys(),
        Route::custom(Method::DELETE, KEY_SESSION, "Close a key session", close_key_session)
            .takes::<CloseKeySessionRequest>()
            .gives::<CloseKeySessionResponse>(),
    ]
}

/// Only the replica that the id names holds the session. Any replica can answer for an id that names none.
async fn close_key_session(call: Call) -> Result<Response> {
    let request: CloseKeySessionRequest = call.arguments()?;
    let replica = Uuid::try_parse(&request.key_session_id).map(leasehold_authority::lease_replica);
    let closed = match replica.ok().and_then(|replica| call.keyvaults().get(replica)) {
        Some(holder) => call.invoke_on(holder, request).await?,
        None => call.invoke(request).await?,
    };
    Ok(reply::json(200, &closed))
}
