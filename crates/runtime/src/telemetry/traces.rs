//! One OTLP trace for a call: a span for each hop and each SQL statement. Without a collector it costs nothing.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, SystemTime};

use anyhow::{Context as _, Result, ensure};
use http::{HeaderMap, HeaderName};
use opentelemetry::propagation::TextMapPropagator;
use opentelemetry::trace::{Span as _, SpanKind, Status, TraceContextExt, Tracer, TracerProvider};
use opentelemetry::{KeyValue, TraceId};
use opentelemetry_otlp::{SpanExporter, WithExportConfig};
use opentelemetry_sdk::Resource;
use opentelemetry_sdk::propagation::TraceContextPropagator;
use opentelemetry_sdk::trace::{SdkTracer, SdkTracerProvider};
use tracing::{Event, Level, Span, Subscriber};
use tracing_opentelemetry::OpenTelemetrySpanExt;
use tracing_subscriber::Layer;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::layer::Context;
use tracing_subscriber::registry::LookupSpan;

use super::{Fields, OWN_TARGETS, Outcome, SQL_TARGET};
use crate::Peer;

const TRACEPARENT: &str = "traceparent";

static EXPORTING: AtomicBool = AtomicBool::new(false);

fn exporting() -> bool {
    EXPORTING.load(Ordering::Relaxed)
}

pub(super) fn provider(service: Peer, endpoint: &str) -> Result<SdkTracerProvider> {
    const ADVICE: &str = "OTEL_EXPORTER_OTLP_ENDPOINT is not a URL like http://localhost:4318";
    ensure!(endpoint.starts_with("http://") || endpoint.starts_with("https://"), ADVICE);
    let url = format!("{}/v1/traces", endpoint.trim_end_matches('/'));
    let exporter = SpanExporter::builder().with_http().with_endpoint(url).build().ok().context(ADVICE)?;
    let resource = Resource::builder().with_service_name(format!("leasehold-{service}")).build();
    EXPORTING.store(true, Ordering::Relaxed);
    Ok(SdkTracerProvider::builder().with_batch_exporter(exporter).with_resource(resource).build())
}

pub(super) fn layer<S>(provider: &SdkTracerProvider) -> impl Layer<S> + use<S>
where
    S: Subscriber + for<'a> LookupSpan<'a>,
{
    let tracer = provider.tracer("leasehold");
    let spans = tracing_opentelemetry::layer()
        .with_tracer(tracer.clone())
        .with_location(false)
        .with_threads(false)
        .with_filter(Targets::new().with_target(OWN_TARGETS, Level::INFO));
    spans.and_then(SqlSpans(tracer).with_filter(Targets::new().with_target(SQL_TARGET, Level::DEBUG)))
}

/// The span of a request being served, under its caller's span if it names one.
pub(crate) fn server_span(name: &str, headers: &HeaderMap) -> Span {
    if !exporting() {
        return Span::none();
    }
    let span = tracing::info_span!(parent: None, "request", otel.name = name, otel.kind = "server");
    let parent = headers.get(TRACEPARENT).and_then(|parent| parent.to_str().ok()).unwrap_or_default();
    let carrier = HashMap::from([(TRACEPARENT.to_owned(), parent.to_owned())]);
    // This fails only for a span that has already started.
    let _ =
        span.set_parent(TraceContextPropagator::new().extract_with_context(&Default::default(), &carrier));
    span
}

pub(crate) fn trace_id(span: &Span) -> Option<TraceId> {
    exporting().then(|| span.context().span().span_context().trace_id())
}

pub(crate) fn inject(headers: &mut HeaderMap) {
    if !exporting() {
        return;
    }
    let mut carrier = HashMap::new();
    TraceContextPropagator::new().inject_context(&Span::current().context(), &mut carrier);
    if let Some(Ok(parent)) = carrier.remove(TRACEPARENT).map(TryInto::try_into) {
        headers.insert(HeaderName::from_static(TRACEPARENT), parent);
    }
}

pub(super) fn record(outcome: &Outcome<'_>) {
    if !exporting() {
        return;
    }
    let span = Span::current();
    span.set_attribute("leasehold.request_id", crate::request_id());
    span.set_attribute("leasehold.status", outcome.status.to_owned());
    if outcome.failed {
        span.set_status(Status::error(outcome.status.to_owned()));
    }
}

/// Turns the event that sqlx emits after a statement into a span, so that no query can go untraced.
struct SqlSpans(SdkTracer);

impl<S: Subscriber> Layer<S> for SqlSpans {
    fn on_event(&self, event: &Event<'_>, _: Context<'_, S>) {
        let parent = opentelemetry::Context::current();
        if !parent.has_active_span() {
            return;
        }
        let mut fields = Fields::default();
        event.record(&mut fields);
        let text = |name| fields.0.get(name).and_then(|value| value.as_str()).unwrap_or_default().trim();
        // sqlx leaves the statement out when its summary is the whole of it.
        let statement = Some(text("db.statement")).filter(|text| !text.is_empty()).unwrap_or(text("summary"));
        let seconds = fields.0.get("elapsed_secs").and_then(|value| value.as_f64()).unwrap_or_default();
        (self.0.span_builder(text("summary").to_owned()))
            .with_kind(SpanKind::Client)
            .with_start_time(SystemTime::now() - Duration::from_secs_f64(seconds))
            .with_attributes([
                KeyValue::new("db.system.name", "postgresql"),
                KeyValue::new("db.query.text", statement.to_owned()),
            ])
            .start_with_context(&self.0, &parent)
            .end();
    }
}
