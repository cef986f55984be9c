//! The arguments that many calls take, checked one way.

use leasehold_authority::metadata;
use leasehold_crypto::{DocumentPath, ENVELOPE_OVERHEAD, MAX_PATH_BYTES};
use leasehold_errors::{Code, Error, Result};
use leasehold_store::Intent;
use tonic::Request;
use unicode_normalization::UnicodeNormalization;
use uuid::Uuid;

pub fn path(text: &str) -> Result<DocumentPath> {
    DocumentPath::parse(text).map_err(|error| Error::new(Code::InvalidPath, error.to_string()))
}

/// Paths are stored in NFC, so a prefix must be too.
pub fn prefix(text: Option<&str>) -> String {
    text.unwrap_or_default().nfc().collect()
}

/// A path that a client sealed, as its MAC and its ciphertext. Only their shape can be checked.
pub fn sealed_path(mac: Option<Vec<u8>>, sealed: Option<Vec<u8>>) -> Result<Option<(Vec<u8>, Vec<u8>)>> {
    let fits = |sealed: &[u8]| (1..=MAX_PATH_BYTES).contains(&sealed.len().saturating_sub(ENVELOPE_OVERHEAD));
    match (mac, sealed) {
        (None, None) => Ok(None),
        (Some(mac), Some(sealed)) if mac.len() == 32 && fits(&sealed) => Ok(Some((mac, sealed))),
        _ => Err(Error::invalid("A path is a pathMac of 32 bytes together with a sealedPath.")),
    }
}

pub fn id(name: &str, text: &str) -> Result<Uuid> {
    Uuid::try_parse(text).map_err(|_| Error::invalid(format!("{name} must be a UUID.")))
}

pub fn limit(asked: Option<u32>, default: u32, most: u32) -> Result<usize> {
    match asked.unwrap_or(default) {
        limit if (1..=most).contains(&limit) => Ok(limit as usize),
        _ => Err(Error::invalid(format!("limit must be from 1 to {most}."))),
    }
}

pub fn after_cursor(asked: Option<i64>) -> Result<i64> {
    match asked.unwrap_or(0) {
        cursor @ 0.. => Ok(cursor),
        _ => Err(Error::invalid("afterCursor cannot be negative.")),
    }
}

/// A write that must come with an Idempotency-Key.
pub fn once(action: &'static str, request: &Request<impl prost::Message>) -> Result<Intent> {
    Intent::new(action)
        .once(&metadata::idempotency_key(request.metadata()).unwrap_or_default(), request.get_ref())
}

/// A write whose Idempotency-Key is optional.
pub fn once_if_keyed(action: &'static str, request: &Request<impl prost::Message>) -> Result<Intent> {
    match metadata::idempotency_key(request.metadata()) {
        Some(_) => once(action, request),
        None => Ok(Intent::new(action)),
    }
}
