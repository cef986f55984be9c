//! A version's outline, kept beside its text in the store's memory, and the planner's work on it.

use std::sync::Arc;

use bytes::Bytes;
use leasehold_crypto::DocumentPath;
use leasehold_errors::{Code, Error, Result};
use leasehold_markdown::{Document, Outline, Reason, Refusal};
use leasehold_runtime::off_thread_if;
use leasehold_store::Head;

/// Work on more bytes than this moves off the runtime's thread.
const INLINE_BYTES: usize = 512 << 10;

/// It holds the text as a string, so that a warm call need not check its encoding again.
pub struct Analysis {
    pub text: String,
    pub outline: Outline,
}

impl Analysis {
    /// The text as the store wants it, sharing this memory.
    pub fn bytes(self: &Arc<Self>) -> Bytes {
        struct Text(Arc<Analysis>);
        impl AsRef<[u8]> for Text {
            fn as_ref(&self) -> &[u8] {
                self.0.text.as_bytes()
            }
        }
        Bytes::from_owner(Text(self.clone()))
    }
}

/// Runs `work` on a head's document, parsing it if nobody has. `effort` is about how many bytes it will go through.
pub async fn with_document<T: Send + 'static>(
    head: &Head,
    effort: usize,
    work: impl FnOnce(Document) -> Result<T> + Send + 'static,
) -> Result<T> {
    check_path(&head.file.path)?;
    let body = head.body.clone();
    let job = move || {
        let analysis = match body.derived::<Analysis>() {
            Some(analysis) => analysis,
            None => {
                let text = body.text()?.to_owned();
                let analysis = Arc::new(Analysis { outline: Outline::parse(&text).map_err(refused)?, text });
                body.remember(analysis.clone());
                analysis
            }
        };
        work(Document { text: &analysis.text, outline: &analysis.outline })
    };
    off_thread_if(effort > INLINE_BYTES, job).await
}

/// Only a person's own Markdown files are task lists or boards.
pub fn check_path(path: &DocumentPath) -> Result<()> {
    let path = path.as_str().to_ascii_lowercase();
    let message = if path.split('/').any(|segment| segment == ".leasehold") {
        "Files under .leasehold/ cannot be lent."
    } else if !path.ends_with(".md") {
        "Only Markdown (.md) files hold task lists and boards."
    } else {
        return Ok(());
    };
    Err(Error::new(Code::InvalidDocument, message))
}

pub fn refused(refusal: Refusal) -> Error {
    let code = match refusal.reason {
        Reason::InvalidDocument => Code::InvalidDocument,
        Reason::InvalidArgument => Code::ValidationFailed,
        Reason::ItemNotFound => Code::NotFound,
        Reason::ItemConflict => Code::ItemConflict,
        Reason::WouldDisturb => Code::EditRefused,
    };
    let mut error = Error::new(code, refusal.message);
    if let Some(line) = refusal.line {
        error = error.detail("line", line);
    }
    if refusal.candidates.is_empty() { error } else { error.detail("candidates", refusal.candidates) }
}
