//! What records and boards share: how their files are named, indexed, paged, searched and quoted.

pub mod fence;
pub mod files;
pub mod index;
pub mod paging;
pub mod words;

use leasehold_errors::Result;
use leasehold_runtime::off_thread_if;

/// Parsing more than this takes long enough to hold up other callers.
const LONG_PARSE_BYTES: usize = 16 << 10;

/// Does work that parses about this many bytes, off the runtime's thread if they are many.
pub async fn by_size<T: Send + 'static>(
    bytes: usize,
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    off_thread_if(bytes > LONG_PARSE_BYTES, work).await
}
