//! The change feed, polled or streamed.

use chrono::{DateTime, Utc};
use leasehold_authority::Permit;
use leasehold_crypto::ENVELOPE_OVERHEAD;
use leasehold_errors::{Code, Error, Result};
use leasehold_proto::docs::{
    DocumentChange, ListChangesRequest, ListChangesResponse, StreamChangesRequest, StreamChangesResponse,
};
use leasehold_proto::rfc3339;
use leasehold_store::{Freshness, SealedPath};
use uuid::Uuid;

use crate::cursors::{Following, Look};
use crate::{Docs, arguments};

/// A row of `docs.changes`.
#[derive(Debug, sqlx::Type)]
#[sqlx(type_name = "docs.changes")]
pub struct ChangeRow {
    pub workspace_id: Uuid,
    pub cursor: i64,
    pub file_id: Uuid,
    pub effect: String,
    pub action: String,
    pub run_id: Uuid,
    pub version_before: i64,
    pub version: i64,
    pub size: i32,
    pub hash: Vec<u8>,
    pub lifecycle: i64,
    pub path_mac: Vec<u8>,
    pub sealed_path: Vec<u8>,
    pub changed_at: DateTime<Utc>,
}

impl ChangeRow {
    pub fn path(&self) -> SealedPath {
        SealedPath {
            file: self.file_id,
            lifecycle: self.lifecycle,
            mac: self.path_mac.clone(),
            sealed: self.sealed_path.clone(),
        }
    }
}

pub async fn list(docs: &Docs, permit: &Permit, request: &ListChangesRequest) -> Result<ListChangesResponse> {
    let after = arguments::after_cursor(request.after_cursor)?;
    let limit = arguments::limit(request.limit, 100, 1000)?;
    let rows = sqlx::query!(
        r#"SELECT floor AS "floor!", head_cursor AS "head!", lineage_id, change AS "change: ChangeRow"
           FROM docs.changes_after($1, $2, $3, $4)"#,
        permit.proof(),
        permit.need(),
        after,
        limit as i32 + 1
    );
    let rows = rows.fetch_all(docs.store.database()).await?;
    let (floor, head) = rows.first().map_or((0, 0), |row| (row.floor, row.head));
    let has_more = rows.len() > limit;
    let rows: Vec<_> =
        rows.into_iter().take(limit).filter_map(|row| Some((row.change?, row.lineage_id))).collect();
    let sealed: Vec<_> = rows.iter().map(|(change, _)| change.path()).collect();
    let paths = docs.store.open_paths(permit, sealed).await?;
    if !(floor..=head).contains(&after) {
        let message = "The change log does not reach that cursor. List the documents, and go on from their changeCursor.";
        return Err(Error::new(Code::ChangeCursorExpired, message)
            .detail("requestedCursor", after)
            .detail("compactionFloor", floor));
    }

    let change_cursor = rows.last().filter(|_| has_more).map_or(head, |(last, _)| last.cursor);
    let changes = rows.into_iter().zip(paths).filter_map(|((change, lineage), path)| {
        Some(DocumentChange {
            change_cursor: change.cursor,
            file_id: change.file_id.to_string(),
            path: path?.to_string(),
            action: if matches!(change.effect.as_str(), "delete" | "move_from") {
                "delete"
            } else {
                "upsert"
            }
            .to_owned(),
            content_hash: hex::encode(change.hash),
            encrypted_size: i64::from(change.size) + ENVELOPE_OVERHEAD as i64,
            version: change.version,
            changed_at: rfc3339(change.changed_at),
            changed_by_device: lineage.unwrap_or_default().to_string(),
            run_id: change.run_id.to_string(),
        })
    });
    Ok(ListChangesResponse {
        resource: "documents".to_owned(),
        changes: changes.collect(),
        change_cursor,
        has_more,
    })
}

pub async fn stream(
    docs: &Docs,
    permit: Permit,
    request: StreamChangesRequest,
) -> Result<Following<StreamChangesResponse>> {
    let after = match request.after_cursor {
        Some(after) => after,
        None => docs.catalog(&permit, Freshness::Fresh).await?.read().cursor,
    };
    let (owned, workspace) = (docs.clone(), permit.workspace());
    let look = move |after: i64| {
        let (docs, permit) = (owned.clone(), permit.clone());
        async move {
            let page =
                list(&docs, &permit, &ListChangesRequest { after_cursor: Some(after), limit: request.limit })
                    .await?;
            let ListChangesResponse { resource, changes, change_cursor, has_more } = page;
            let is_news = !changes.is_empty();
            let message = StreamChangesResponse { resource, changes, change_cursor, has_more };
            Ok(Look { message, is_news, cursor: change_cursor, has_more })
        }
    };
    Ok(docs.cursors.follow(workspace, look(after).await?, look))
}
