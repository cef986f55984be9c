//! Reading request bodies within limits of size, time, shape and shared memory.

use std::sync::Arc;
use std::time::Duration;

use axum::body::{Body, HttpBody};
use bytes::Bytes;
use http_body_util::BodyExt;
use leasehold_errors::{Code, Error, Result};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::{Instant, timeout, timeout_at};

/// The limit without a credential. Bodies up to this size are outside the shared budget.
pub const SMALL_BODY: usize = 64 << 10;
pub const DEFAULT_BODY: usize = 1 << 20;
/// Room for the largest document even if JSON escapes every byte of it.
pub const DOCUMENT_BODY: usize = 50 << 20;

/// A parsed value takes far more memory than the two bytes that can spell it.
const MAX_JSON_VALUES: usize = 200_000;
const GRACE: Duration = Duration::from_secs(20);
const SLOWEST_BYTES_PER_SECOND: usize = 16 << 10;
const DISCARD_TIME: Duration = Duration::from_secs(5);

/// The bytes that all large bodies in flight may hold together.
pub(crate) struct Budget(Arc<Semaphore>);

/// A body's part of the budget, returned when dropped.
#[derive(Default)]
pub(crate) struct Share(Option<OwnedSemaphorePermit>);

impl Budget {
    pub fn new(mebibytes: u32) -> Budget {
        Budget(Arc::new(Semaphore::new((mebibytes as usize) << 20)))
    }

    /// Reads `body`, paying for bytes as they arrive so that a declared length reserves nothing.
    pub async fn read(&self, body: &mut Body, limit: usize) -> Result<(Bytes, Share)> {
        let too_large = || {
            Error::new(Code::PayloadTooLarge, format!("The request body is over this route's {limit} bytes."))
                .detail("maxBytes", limit)
        };
        if body.size_hint().lower() > limit as u64 {
            return Err(too_large());
        }
        let started = Instant::now();
        let (mut bytes, mut share) = (Vec::new(), Share::default());
        while !body.is_end_stream() {
            let earned = Duration::from_secs((bytes.len() / SLOWEST_BYTES_PER_SECOND) as u64);
            let frame = match timeout_at(started + GRACE + earned, body.frame()).await {
                Ok(Some(Ok(frame))) => frame,
                Ok(None) => break,
                Ok(Some(Err(_))) => return Err(Error::invalid("The request body was cut short.")),
                Err(_) => return Err(Error::invalid("The request body came too slowly.")),
            };
            let Ok(chunk) = frame.into_data() else { continue };
            if bytes.len() + chunk.len() > limit {
                return Err(too_large());
            }
            if bytes.len() + chunk.len() > SMALL_BODY {
                self.extend(&mut share, chunk.len())?;
            }
            bytes.extend_from_slice(&chunk);
        }
        Ok((bytes.into(), share))
    }

    fn extend(&self, share: &mut Share, bytes: usize) -> Result<()> {
        let more = self.0.clone().try_acquire_many_owned(bytes as u32).map_err(|_| Error::unavailable())?;
        match &mut share.0 {
            Some(held) => held.merge(more),
            None => share.0 = Some(more),
        }
        Ok(())
    }
}

/// Reads an unwanted body away for a moment. Closing on it would reset the connection, and a client that
/// is still sending would never see its refusal.
pub(crate) fn discard(mut body: Body) {
    if !body.is_end_stream() {
        tokio::spawn(timeout(DISCARD_TIME, async move { while let Some(Ok(_)) = body.frame().await {} }));
    }
}

/// Refuses JSON with too many values, before anything is built from it.
pub(crate) fn check_value_count(json: &[u8]) -> Result<()> {
    if json.len() <= MAX_JSON_VALUES {
        return Ok(());
    }
    let (mut values, mut in_string, mut escaped) = (0, false, false);
    for byte in json {
        match byte {
            _ if escaped => escaped = false,
            b'\\' => escaped = true,
            b'"' => in_string = !in_string,
            b',' | b'[' | b'{' if !in_string => values += 1,
            _ => {}
        }
    }
    if values > MAX_JSON_VALUES {
        let message = format!("The request holds over {MAX_JSON_VALUES} JSON values. Send it in parts.");
        return Err(Error::new(Code::PayloadTooLarge, message));
    }
    Ok(())
}
