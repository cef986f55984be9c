//! One JSON object a line, on standard error.

use std::io::Write;
use std::time::SystemTime;

use serde_json::Value;
use tracing::level_filters::LevelFilter;
use tracing::{Event, Subscriber};
use tracing_subscriber::Layer;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::layer::Context;
use tracing_subscriber::registry::LookupSpan;

use super::{Fields, OWN_TARGETS, SQL_TARGET};
use crate::Peer;
use crate::call::Call;

pub(super) fn layer<S: Subscriber + for<'a> LookupSpan<'a>>(
    service: Peer,
    level: LevelFilter,
) -> impl Layer<S> {
    let slow_statements = level.min(LevelFilter::WARN);
    let targets = Targets::new().with_target(OWN_TARGETS, level).with_target(SQL_TARGET, slow_statements);
    JsonLines { service }.with_filter(targets)
}

struct JsonLines {
    service: Peer,
}

impl<S: Subscriber> Layer<S> for JsonLines {
    fn on_event(&self, event: &Event<'_>, _: Context<'_, S>) {
        let mut fields = Fields::default();
        fields.set("time", humantime::format_rfc3339_millis(SystemTime::now()).to_string());
        fields.set("level", event.metadata().level().as_str());
        fields.set("service", self.service.name());
        event.record(&mut fields);
        if let Some(call) = Call::current() {
            fields.set("request_id", call.id.to_str().ok());
            if let Some(trace_id) = call.trace_id {
                fields.set("trace_id", trace_id.to_string());
            }
        }
        // One write keeps a line whole when several services share the stream. A lost line has nowhere to go.
        let _ = std::io::stderr().write_all(format!("{}\n", Value::Object(fields.0)).as_bytes());
    }
}
