//! What the server says of itself: health, readiness and its OpenAPI document.

use std::sync::OnceLock;

use axum::response::Response;
use futures_util::future::{join, join_all};
use http::Method;
use leasehold_errors::{Error, Result};
use leasehold_runtime::{Channel, Peer};
use serde_json::json;

use crate::call::Call;
use crate::route::Route;
use crate::{openapi, reply};

pub fn routes() -> Vec<Route> {
    vec![
        Route::custom(Method::GET, "/healthz", "Whether the gateway is running", healthy).public().any_host(),
        Route::custom(Method::GET, "/readyz", "Whether every service can serve", ready).public().any_host(),
        Route::custom(Method::GET, "/api/v1/openapi.json", "This document", description)
            .public()
            .any_origin(),
        Route::custom(Method::GET, "/openapi.json", "This document", description).public().any_origin(),
    ]
}

async fn healthy(_: Call) -> Result<Response> {
    Ok(reply::json(200, &json!({"ok": true})))
}

async fn ready(call: Call) -> Result<Response> {
    let gateway = &call.caller.gateway;
    let services = [Peer::Oauth, Peer::Docs, Peer::Todo].map(|peer| gateway.channel(peer).is_serving());
    let (services, vaults) =
        join(join_all(services), join_all(call.keyvaults().iter().map(Channel::is_serving))).await;
    // Losing one keyvault replica locks only its own leases.
    if services.contains(&false) || !vaults.contains(&true) || gateway.shutdown.is_cancelled() {
        return Err(Error::unavailable());
    }
    healthy(call).await
}

async fn description(call: Call) -> Result<Response> {
    static DOCUMENT: OnceLock<String> = OnceLock::new();
    let document = DOCUMENT.get_or_init(|| openapi::document(&super::all(), call.public_url()).to_string());
    Ok(reply::content(200, reply::JSON, document.as_str()))
}
