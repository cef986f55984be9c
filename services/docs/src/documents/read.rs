//! Listing documents, and reading one.

use leasehold_authority::Permit;
use leasehold_errors::{Error, Result};
use leasehold_proto::docs::{
    DocumentSummary, ListDocumentsRequest, ListDocumentsResponse, ReadDocumentRequest, ReadDocumentResponse,
};
use leasehold_proto::rfc3339;
use leasehold_store::Freshness;

use crate::{Docs, NOTE, arguments};

pub async fn list(
    docs: &Docs,
    permit: &Permit,
    request: &ListDocumentsRequest,
) -> Result<ListDocumentsResponse> {
    let catalog = docs.catalog(permit, Freshness::Fresh).await?;
    let limit = arguments::limit(request.limit, 100, 1000)?;
    let prefix = arguments::prefix(request.prefix.as_deref());
    let after = request.cursor.as_deref().map(last_path_of).transpose()?;

    let listing = catalog.read();
    let mut files = listing.under(&prefix, after.as_deref());
    let documents: Vec<_> = (files.by_ref().take(limit))
        .map(|file| DocumentSummary {
            path: file.path.to_string(),
            version: file.version,
            created_at: rfc3339(file.created_at),
            updated_at: rfc3339(file.updated_at),
            size: file.sealed_size(),
            file_id: file.id.to_string(),
        })
        .collect();
    let next_cursor = files.next().and(documents.last()).map(|last| hex::encode(&last.path));
    Ok(ListDocumentsResponse { documents, next_cursor, change_cursor: listing.cursor, note: NOTE.to_owned() })
}

fn last_path_of(cursor: &str) -> Result<String> {
    let path = hex::decode(cursor).ok().and_then(|bytes| String::from_utf8(bytes).ok());
    path.ok_or_else(|| Error::invalid("cursor must be the nextCursor of an earlier page."))
}

pub async fn content(
    docs: &Docs,
    permit: &Permit,
    request: &ReadDocumentRequest,
) -> Result<ReadDocumentResponse> {
    let catalog = docs.catalog(permit, Freshness::Fresh).await?;
    let path = arguments::path(&request.path)?;
    let (file, change_cursor) = {
        let listing = catalog.read();
        (listing.at(&path).ok_or_else(Error::no_such_document)?, listing.cursor)
    };
    let body = docs.store.body(permit, &file).await?;
    let text = body.text()?;
    let end = request.max_bytes.map_or(text.len(), |most| text.floor_char_boundary(most as usize));
    Ok(ReadDocumentResponse {
        path: file.path.to_string(),
        version: file.version,
        created_at: rfc3339(file.created_at),
        updated_at: rfc3339(file.updated_at),
        size: end as i64,
        total_bytes: text.len() as i64,
        truncated: end < text.len(),
        content: text[..end].to_owned(),
        change_cursor,
        note: NOTE.to_owned(),
    })
}
