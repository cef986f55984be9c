//! What follows one request through every hop: its id, its trace and its deadline.

use std::time::Duration;

use http::{HeaderMap, HeaderName, HeaderValue};
use opentelemetry::TraceId;
use tokio::time::Instant;
use tracing::{Instrument, Span};
use uuid::Uuid;

use crate::telemetry::traces;

pub(crate) const REQUEST_ID: HeaderName = HeaderName::from_static("x-request-id");
const GRPC_TIMEOUT: HeaderName = HeaderName::from_static("grpc-timeout");

tokio::task_local! {
    static CURRENT: Option<Call>;
}

#[derive(Clone)]
pub(crate) struct Call {
    pub id: HeaderValue,
    pub trace_id: Option<TraceId>,
    pub deadline: Option<Instant>,
}

impl Call {
    /// A call from outside, whose headers choose neither its id nor its deadline.
    pub fn new(span: &Span) -> Call {
        Call { id: fresh_id(), trace_id: traces::trace_id(span), deadline: None }
    }

    /// A call from a peer. An id that is not a UUID is replaced, since it will be logged.
    pub fn continued(span: &Span, headers: &HeaderMap) -> Call {
        let id = headers.get(REQUEST_ID).filter(|id| Uuid::try_parse_ascii(id.as_bytes()).is_ok());
        Call {
            id: id.cloned().unwrap_or_else(fresh_id),
            trace_id: traces::trace_id(span),
            deadline: requested_deadline(headers),
        }
    }

    pub fn current() -> Option<Call> {
        CURRENT.try_with(Clone::clone).ok().flatten()
    }

    pub fn run<F: Future>(self, span: Span, future: F) -> impl Future<Output = F::Output> {
        CURRENT.scope(Some(self), future.instrument(span))
    }

    /// Writes the current call into an outgoing request, and gives that request's deadline.
    pub fn forward(headers: &mut HeaderMap) -> Option<Instant> {
        traces::inject(headers);
        let requested = requested_deadline(headers);
        let Some(call) = Call::current() else { return requested };
        headers.insert(REQUEST_ID, call.id);
        let deadline = call.deadline.into_iter().chain(requested).min()?;
        // gRPC allows eight digits.
        let left = deadline.saturating_duration_since(Instant::now()).as_millis().min(99_999_999);
        headers.insert(GRPC_TIMEOUT, format!("{left}m").try_into().expect("digits are a valid header"));
        Some(deadline)
    }
}

/// The id of the request being served, or a fresh one outside any request.
pub fn request_id() -> String {
    let id = Call::current().map_or_else(fresh_id, |call| call.id);
    String::from_utf8_lossy(id.as_bytes()).into_owned()
}

/// Carries the current request's id, span and deadline into a future that will be spawned.
pub fn in_current_call<F: Future>(future: F) -> impl Future<Output = F::Output> {
    CurrentCall::capture().resume(future)
}

/// The current request's id, span and deadline, for work that a library will run in a task of its own.
#[derive(Clone)]
pub struct CurrentCall(Option<Call>, Span);

impl CurrentCall {
    pub fn capture() -> CurrentCall {
        CurrentCall(Call::current(), Span::current())
    }

    pub fn resume<F: Future>(self, future: F) -> impl Future<Output = F::Output> {
        CURRENT.scope(self.0, future.instrument(self.1))
    }
}

fn fresh_id() -> HeaderValue {
    HeaderValue::from_str(Uuid::new_v4().hyphenated().encode_lower(&mut Uuid::encode_buffer()))
        .expect("a UUID is a valid header")
}

fn requested_deadline(headers: &HeaderMap) -> Option<Instant> {
    let text = headers.get(GRPC_TIMEOUT)?.to_str().ok()?;
    let (amount, unit) = text.split_at(text.len().checked_sub(1)?);
    let unit = match unit {
        "H" => Duration::from_secs(3600),
        "M" => Duration::from_secs(60),
        "S" => Duration::from_secs(1),
        "m" => Duration::from_millis(1),
        "u" => Duration::from_micros(1),
        "n" => Duration::from_nanos(1),
        _ => return None,
    };
    Instant::now().checked_add(unit * amount.parse::<u32>().ok()?)
}
