//! Logs, traces and metrics. None of them may hold a key, token, path, title or content.

mod logs;
pub(crate) mod metrics;
pub(crate) mod traces;

use std::fmt::Debug;
use std::time::Instant;

use anyhow::Result;
use opentelemetry_sdk::trace::SdkTracerProvider;
use serde_json::{Map, Value};
use tracing::field::{Field, Visit};
use tracing_subscriber::layer::SubscriberExt;

use crate::call::Call;
use crate::{Peer, Process, ProcessSettings};

/// Libraries log whole requests, so only events from targets with this prefix are let through.
const OWN_TARGETS: &str = "leasehold";
/// sqlx reports a statement's text here, never its parameters.
const SQL_TARGET: &str = "sqlx::query";

pub(crate) struct Telemetry(Option<SdkTracerProvider>);

impl Telemetry {
    pub fn start(service: Peer, settings: &ProcessSettings) -> Result<Telemetry> {
        let endpoint = settings.otlp_endpoint.as_deref().filter(|endpoint| !endpoint.is_empty());
        let provider = endpoint.map(|endpoint| traces::provider(service, endpoint)).transpose()?;
        let subscriber = tracing_subscriber::registry()
            .with(logs::layer(service, settings.log_level))
            .with(provider.as_ref().map(traces::layer));
        tracing::subscriber::set_global_default(subscriber)?;
        // A panic's message can quote the text being worked on.
        std::panic::set_hook(Box::new(|panic| {
            let message = panic.payload_as_str().filter(|_| cfg!(debug_assertions));
            tracing::error!(
                location = panic.location().map(ToString::to_string),
                cause = message,
                "panicked"
            );
        }));
        Ok(Telemetry(provider))
    }

    pub fn flush(self) {
        if let Some(Err(error)) = self.0.map(|provider| provider.shutdown()) {
            tracing::warn!(%error, "the last traces were not sent");
        }
    }
}

/// How a request ended. Each field has few possible values, since they label a metric.
pub(crate) struct Outcome<'a> {
    pub operation: &'a str,
    pub status: &'a str,
    /// Whether the fault was the server's.
    pub failed: bool,
}

impl Outcome<'_> {
    pub fn record(&self, process: &Process, started: Instant) {
        let Outcome { operation, status, failed } = *self;
        let seconds = started.elapsed().as_secs_f64();
        if failed {
            tracing::warn!(operation, status, seconds, "failed");
        } else if tracing::enabled!(tracing::Level::DEBUG) {
            let deadline = Call::current().and_then(|call| call.deadline);
            let allowed_seconds = deadline.map(|deadline| (deadline.into_std() - started).as_secs_f64());
            tracing::debug!(operation, status, seconds, allowed_seconds, "answered");
        }
        traces::record(self);
        if let Some(metrics) = &process.0.metrics {
            metrics.record(self, seconds);
        }
    }
}

/// An event's fields, as JSON.
#[derive(Default)]
struct Fields(Map<String, Value>);

impl Fields {
    fn set(&mut self, name: &str, value: impl Into<Value>) {
        self.0.insert(name.to_owned(), value.into());
    }
}

impl Visit for Fields {
    fn record_debug(&mut self, field: &Field, value: &dyn Debug) {
        self.set(field.name(), format!("{value:?}"));
    }

    fn record_str(&mut self, field: &Field, value: &str) {
        self.set(field.name(), value);
    }

    fn record_f64(&mut self, field: &Field, value: f64) {
        self.set(field.name(), value);
    }

    fn record_i64(&mut self, field: &Field, value: i64) {
        self.set(field.name(), value);
    }

    fn record_u64(&mut self, field: &Field, value: u64) {
        self.set(field.name(), value);
    }
}
