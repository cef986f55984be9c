//! One error type for every service and client, and its forms on the wire.
//!
//! A message may name a path or quote a line, so it goes to the caller and never to a log.

mod code;
mod grpc;
mod postgres;

use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

pub use code::Code;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Clone, Debug, PartialEq)]
pub struct Error {
    pub code: Code,
    /// A sentence that names the cause and says what to do.
    pub message: String,
    /// Seconds to wait before a retry.
    pub retry_after: Option<u32>,
    pub details: Option<Box<Map<String, Value>>>,
    /// Set where the error belongs to an earlier request, as a replayed one does.
    pub request_id: Option<String>,
}

/// The body of every failed request.
#[derive(Clone, Debug, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Envelope {
    pub code: String,
    pub request_id: String,
    pub message: String,
    pub retryable: bool,
    /// Seconds to wait before a retry.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub retry_after: Option<u32>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub details: Option<Map<String, Value>>,
}

impl Error {
    pub fn new(code: Code, message: impl Into<String>) -> Self {
        Error { code, message: message.into(), retry_after: None, details: None, request_id: None }
    }

    pub fn invalid(message: impl Into<String>) -> Self {
        Error::new(Code::ValidationFailed, message)
    }

    /// A fault of ours. `cause` is logged, which is why it cannot be built from data.
    pub fn internal(cause: &'static str) -> Self {
        tracing::error!(cause, "internal error");
        Error::new(Code::Internal, "The server hit a fault. Give its operator the request id.")
    }

    pub fn unavailable() -> Self {
        let message = "Leasehold cannot serve this just now. Retry shortly, with the same idempotency key.";
        Error::new(Code::Unavailable, message).retry_after(1)
    }

    /// The one answer for a document that is missing, ungranted or hidden, so that none can be told apart.
    pub fn no_such_document() -> Self {
        Error::new(Code::NotFound, "No such document. List the documents to see which you can reach.")
    }

    pub fn detail(mut self, key: &str, value: impl Into<Value>) -> Self {
        self.details.get_or_insert_default().insert(key.to_owned(), value.into());
        self
    }

    pub fn retry_after(mut self, seconds: u32) -> Self {
        self.retry_after = Some(seconds);
        self
    }

    pub fn envelope(&self, request_id: &str) -> Envelope {
        Envelope {
            code: self.code.as_str().to_owned(),
            request_id: self.request_id.as_deref().unwrap_or(request_id).to_owned(),
            message: self.message.clone(),
            retryable: self.code.retryable(),
            retry_after: self.retry_after,
            details: self.details.as_deref().cloned(),
        }
    }
}

impl From<Envelope> for Error {
    fn from(envelope: Envelope) -> Self {
        Error {
            code: Code::parse(&envelope.code).unwrap_or(Code::Internal),
            message: envelope.message,
            retry_after: envelope.retry_after,
            details: envelope.details.map(Box::new),
            request_id: Some(envelope.request_id),
        }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.message)
    }
}

impl std::error::Error for Error {}
