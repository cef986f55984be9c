//! The workspace family's tools for earlier versions.

use leasehold_authority::Need;
use leasehold_proto::docs::{ListVersionsRequest, RestoreVersionRequest};

use crate::tool::Tool;

pub fn tools() -> Vec<Tool> {
    vec![
        Tool::read::<ListVersionsRequest>(
            "document_history",
            Need::DocumentsRead,
            "List a document's versions, newest first, with who wrote each. It also works for a deleted document.",
        ),
        Tool::write::<RestoreVersionRequest>(
            "restore_document",
            Need::DocumentsWrite,
            "Write an earlier version of a document as its newest one, or bring back a deleted document. \
             Take `version` and `expectedVersion` (the currentVersion) from document_history.",
        )
        .destructive(),
    ]
}
