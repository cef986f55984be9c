//! Listing, reading and restoring a document's versions.

use std::sync::Arc;

use chrono::{DateTime, Utc};
use leasehold_authority::Permit;
use leasehold_crypto::{DocumentPath, ENVELOPE_OVERHEAD};
use leasehold_errors::{Code, Error, Result};
use leasehold_proto::docs::{
    ListVersionsRequest, ListVersionsResponse, ReadVersionRequest, ReadVersionResponse,
    RestoreVersionRequest, RestoreVersionResponse, VersionSummary,
};
use leasehold_proto::rfc3339;
use leasehold_store::{Body, Change, File, Freshness, Intent, Plan, Wanted};
use uuid::Uuid;

use crate::catalog::Listing;
use crate::documents::{check_room, expect_version};
use crate::{Docs, NOTE, arguments};

struct VersionRow {
    version: i64,
    size: i32,
    hash: Vec<u8>,
    created_at: DateTime<Utc>,
    run_id: Uuid,
    user_id: Uuid,
    key_name: String,
}

pub async fn list(
    docs: &Docs,
    permit: &Permit,
    request: &ListVersionsRequest,
) -> Result<ListVersionsResponse> {
    let catalog = docs.catalog(permit, Freshness::Fresh).await?;
    let path = arguments::path(&request.path)?;
    let file = match &request.file_id {
        Some(id) => catalog.read().by_id(arguments::id("fileId", id)?).ok_or_else(Error::no_such_document)?,
        None => last_at(&catalog.read(), &path)?,
    };
    let limit = arguments::limit(request.limit, 100, 1000)?;
    let newest = request.cursor.as_deref().map_or(Ok(file.version), str::parse);
    let newest = newest.map_err(|_| Error::invalid("cursor must be the nextCursor of an earlier page."))?;

    let mut rows = fetch(docs, permit, file.id, newest, limit + 1).await?.into_iter();
    let summarise = |row: VersionRow| VersionSummary {
        version: row.version,
        created_at: rfc3339(row.created_at),
        size: i64::from(row.size) + ENVELOPE_OVERHEAD as i64,
        content_hash: hex::encode(row.hash),
        user_id: row.user_id.to_string(),
        key_name: row.key_name,
        run_id: row.run_id.to_string(),
    };
    Ok(ListVersionsResponse {
        path: file.path.to_string(),
        file_id: file.id.to_string(),
        current_version: file.version,
        deleted: file.deleted,
        versions: rows.by_ref().take(limit).map(summarise).collect(),
        next_cursor: rows.next().map(|row| row.version.to_string()),
        note: NOTE.to_owned(),
    })
}

pub async fn read(docs: &Docs, permit: &Permit, request: &ReadVersionRequest) -> Result<ReadVersionResponse> {
    let catalog = docs.catalog(permit, Freshness::Fresh).await?;
    let file = last_at(&catalog.read(), &arguments::path(&request.path)?)?;
    let (body, created_at) = open(docs, permit, file.id, request.version).await?;
    Ok(ReadVersionResponse {
        path: file.path.to_string(),
        version: body.version,
        created_at: rfc3339(created_at),
        size: body.bytes.len() as i64,
        content: body.text()?.to_owned(),
        note: NOTE.to_owned(),
    })
}

pub async fn restore(
    docs: &Docs,
    permit: &Permit,
    intent: Intent,
    request: &RestoreVersionRequest,
) -> Result<RestoreVersionResponse> {
    let path = &arguments::path(&request.path)?;
    let named = request.file_id.as_deref().map(|id| arguments::id("fileId", id)).transpose()?;
    let plan = async |_| {
        let catalog = docs.catalog(permit, Freshness::Fresh).await?;
        let file = restorable(&catalog.read(), path, named)?;
        if file.deleted {
            check_room(&catalog.read(), path, None)?;
        }
        if !file.deleted || request.expected_version.is_some() {
            expect_version(path, Some(&file), request.expected_version)?;
        }
        let (body, _) = open(docs, permit, file.id, request.version).await?;
        let change = Change::on(&file).content(body.bytes.clone());
        let reply = RestoreVersionResponse {
            path: path.to_string(),
            version: change.version(),
            restored_from_version: request.version,
        };
        Ok(Plan { changes: vec![if file.deleted { change.place(path.clone()) } else { change }], reply })
    };
    Ok(docs.write(permit, intent.in_turn(path.as_str()), plan).await?.reply)
}

/// The document at a path, or else the one last deleted there.
fn last_at(listing: &Listing, path: &DocumentPath) -> Result<Arc<File>> {
    listing.at(path).or_else(|| listing.deleted_at(path)).ok_or_else(Error::no_such_document)
}

/// A named file must be at the path, or be deleted and find the path free.
fn restorable(listing: &Listing, path: &DocumentPath, named: Option<Uuid>) -> Result<Arc<File>> {
    let Some(id) = named else { return last_at(listing, path) };
    let file = listing.by_id(id).ok_or_else(Error::no_such_document)?;
    match listing.at(path) {
        Some(holder) if holder.id == id => Ok(file),
        None if file.deleted => Ok(file),
        _ => Err(Error::new(
            Code::VersionConflict,
            format!("That file is not at {path}, and cannot be put there."),
        )),
    }
}

async fn open(docs: &Docs, permit: &Permit, file: Uuid, version: i64) -> Result<(Arc<Body>, DateTime<Utc>)> {
    let row = fetch(docs, permit, file, version, 1).await?.pop().filter(|row| row.version == version);
    let row = row.ok_or_else(|| {
        Error::new(Code::NotFound, "The document has no such version, or no longer. List its versions.")
    })?;
    let wanted =
        Wanted { file, version, hash: row.hash.try_into().unwrap_or_default(), size: row.size as usize };
    Ok((docs.store.bodies(permit, &[wanted]).await?.remove(0)?, row.created_at))
}

async fn fetch(
    docs: &Docs,
    permit: &Permit,
    file: Uuid,
    newest: i64,
    limit: usize,
) -> Result<Vec<VersionRow>> {
    let rows = sqlx::query_as!(
        VersionRow,
        r#"SELECT version AS "version!", size AS "size!", hash AS "hash!", created_at AS "created_at!",
                  run_id AS "run_id!", user_id AS "user_id!", key_name AS "key_name!"
           FROM docs.file_versions($1, $2, $3, $4, $5)"#,
        permit.proof(),
        permit.need(),
        file,
        newest,
        limit as i32,
    );
    Ok(rows.fetch_all(docs.store.database()).await?)
}
