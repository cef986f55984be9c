//! The workspace family's tools for documents.

use leasehold_authority::Need;
use leasehold_proto::docs::*;

use crate::tool::Tool;

const READ: Need = Need::DocumentsRead;
const WRITE: Need = Need::DocumentsWrite;

pub fn tools() -> Vec<Tool> {
    vec![
        Tool::read::<ListDocumentsRequest>("list_documents", READ, "List documents in path order, with their versions."),
        Tool::read::<ReadDocumentRequest>(
            "read_document",
            READ,
            "Read a document's exact text and version. Give maxBytes to read only the start of a large one.",
        ),
        Tool::read::<SearchDocumentsRequest>(
            "search_documents",
            READ,
            "Search the text of every document with a regular expression. Use mode \"content\" to see the lines.",
        ),
        Tool::write::<WriteDocumentRequest>(
            "write_document",
            WRITE,
            "Create a document, or replace all of one by giving its expectedVersion. To change a part, use edit_document.",
        )
        .destructive(),
        Tool::write::<EditDocumentRequest>(
            "edit_document",
            WRITE,
            "Change a passage, section or frontmatter key, and leave every other byte alone. \
             A missing or ambiguous target is refused with the candidates.",
        )
        .destructive(),
        Tool::write::<MoveDocumentRequest>("move_document", WRITE, "Move or rename a document. It keeps its history."),
        Tool::write::<DeleteDocumentRequest>("delete_document", WRITE, "Delete a document. restore_document can bring it back.")
            .destructive(),
    ]
}
