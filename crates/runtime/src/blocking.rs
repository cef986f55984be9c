//! Keeps long CPU work off the runtime's thread, where it would hold up every other call.

use leasehold_errors::{Error, Result};

pub async fn off_thread<T: Send + 'static>(work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
    // The panic hook has logged where it happened.
    tokio::task::spawn_blocking(work).await.map_err(|_| Error::internal("work on another thread panicked"))?
}

/// Short work runs in place, since the hand-over would cost more than it does.
pub async fn off_thread_if<T: Send + 'static>(
    is_long: bool,
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    if is_long { off_thread(work).await } else { work() }
}
