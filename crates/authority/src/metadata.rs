//! The gRPC metadata that carries a call's authority. All but the ticket are also HTTP headers.

use leasehold_errors::{Code, Error, Result};
use tonic::metadata::MetadataMap;

pub const TICKET: &str = "leasehold-ticket-bin";
pub const KEY_SESSION: &str = "x-key-session";
pub const RUN: &str = "x-leasehold-run";
pub const IDEMPOTENCY_KEY: &str = "idempotency-key";

// The gateway sets these two itself, and never copies them from a request's headers.
/// Whom to throttle, on a call that takes no ticket.
pub const CLIENT_ADDRESS: &str = "x-leasehold-client-address";
/// The secret that ties an OAuth consent to one browser.
pub const BROWSER: &str = "x-leasehold-browser";

const MAX_RUN_NAME: usize = 64;
const MAX_IDEMPOTENCY_KEY: usize = 255;

pub fn is_run_name(name: &str) -> bool {
    let allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"._-".contains(&byte);
    (1..=MAX_RUN_NAME).contains(&name.len()) && name.bytes().all(allowed)
}

pub(crate) fn run_name(metadata: &MetadataMap) -> Result<Option<String>> {
    let Some(value) = metadata.get(RUN) else { return Ok(None) };
    match value.to_str() {
        Ok(name) if is_run_name(name) => Ok(Some(name.to_owned())),
        _ => Err(Error::invalid(
            "x-leasehold-run must be 1 to 64 letters, digits, dots, dashes or underscores.",
        )),
    }
}

pub fn idempotency_key(metadata: &MetadataMap) -> Option<Vec<u8>> {
    metadata.get(IDEMPOTENCY_KEY).map(|value| value.as_bytes().to_vec())
}

pub fn check_idempotency_key(key: &[u8]) -> Result<()> {
    match key.len() {
        0 => Err(Error::new(
            Code::IdempotencyKeyRequired,
            "This write needs an idempotency key: a fresh string such as a UUID, sent again only to retry it.",
        )),
        1..=MAX_IDEMPOTENCY_KEY => Ok(()),
        _ => Err(Error::invalid("An idempotency key is at most 255 bytes.")),
    }
}
