//! The port for Prometheus and for probes, which cannot present a certificate.

use std::sync::atomic::Ordering;

use anyhow::{Context, Result};
use axum::Router;
use axum::extract::State;
use axum::response::IntoResponse;
use axum::routing::get;
use http::StatusCode;
use http::header::CONTENT_TYPE;

use crate::{Listen, Process};

pub(crate) async fn start(process: &Process) -> Result<()> {
    let Some(address) = process.0.settings.metrics_listen else { return Ok(()) };
    let listener =
        super::listen(Listen::Address(address)).context("cannot listen on LEASEHOLD_METRICS_LISTEN")?;
    let router = Router::new()
        .route("/metrics", get(metrics))
        .route("/livez", get(StatusCode::OK))
        .route("/readyz", get(readiness))
        .with_state(process.clone());
    tokio::spawn(async move {
        loop {
            let (socket, address) = super::next_connection(&listener).await;
            tokio::spawn(super::http::connection(socket, address, router.clone()));
        }
    });
    Ok(())
}

async fn metrics(State(process): State<Process>) -> impl IntoResponse {
    let text = process.0.metrics.as_ref().map(|metrics| metrics.render(process.identity()));
    ([(CONTENT_TYPE, "application/openmetrics-text; version=1.0.0; charset=utf-8")], text.unwrap_or_default())
}

async fn readiness(State(process): State<Process>) -> StatusCode {
    if process.0.ready.load(Ordering::Relaxed) { StatusCode::OK } else { StatusCode::SERVICE_UNAVAILABLE }
}
