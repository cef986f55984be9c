//! Prometheus metrics.

use std::sync::OnceLock;
use std::time::SystemTime;

use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;
use sqlx::PgPool;

use super::Outcome;
use crate::Identity;

type Labels<const N: usize> = [(&'static str, String); N];

pub(crate) struct Metrics {
    registry: Registry,
    durations: Family<Labels<2>, Histogram, fn() -> Histogram>,
    failures: Counter,
    certificate_expiry: Gauge,
    busy_connections: Gauge,
    pool: OnceLock<PgPool>,
}

impl Metrics {
    pub fn new() -> Metrics {
        let mut metrics = Metrics {
            registry: Registry::with_prefix("leasehold"),
            durations: Family::new_with_constructor(|| Histogram::new(exponential_buckets(0.00025, 2.0, 16))),
            failures: Counter::default(),
            certificate_expiry: Gauge::default(),
            busy_connections: Gauge::default(),
            pool: OnceLock::new(),
        };
        let Metrics { registry, durations, failures, certificate_expiry, busy_connections, .. } =
            &mut metrics;
        registry.register("request_duration_seconds", "Time until a reply starts", durations.clone());
        registry.register("request_failures", "Requests that failed by the server's fault", failures.clone());
        registry.register(
            "certificate_expiry_timestamp_seconds",
            "When this service's certificate expires",
            certificate_expiry.clone(),
        );
        registry.register("database_connections_busy", "Connections in use", busy_connections.clone());
        metrics
    }

    pub fn watch_pool(&self, pool: PgPool) {
        self.pool.get_or_init(|| pool);
    }

    pub fn record(&self, outcome: &Outcome<'_>, seconds: f64) {
        let labels = [("operation", outcome.operation.to_owned()), ("status", outcome.status.to_owned())];
        self.durations.get_or_create(&labels).observe(seconds);
        self.failures.inc_by(outcome.failed.into());
    }

    pub fn render(&self, identity: &Identity) -> String {
        let expiry = identity.expires_at().duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
        self.certificate_expiry.set(expiry.as_secs() as i64);
        if let Some(pool) = self.pool.get() {
            self.busy_connections.set(i64::from(pool.size()) - pool.num_idle() as i64);
        }
        let mut text = String::new();
        prometheus_client::encoding::text::encode(&mut text, &self.registry)
            .expect("a String takes any text");
        text
    }
}
