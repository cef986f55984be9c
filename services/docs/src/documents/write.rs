//! Writing, moving and deleting whole documents.

use std::sync::Arc;

use bytes::Bytes;
use leasehold_authority::Permit;
use leasehold_crypto::DocumentPath;
use leasehold_errors::{Code, Error, Result};
use leasehold_proto::docs::{
    DeleteDocumentRequest, DeleteDocumentResponse, MoveDocumentRequest, MoveDocumentResponse,
    WriteDocumentRequest, WriteDocumentResponse,
};
use leasehold_proto::rfc3339;
use leasehold_store::{Change, File, Freshness, Intent, Plan};
use serde_json::Value;
use uuid::Uuid;

use crate::catalog::Listing;
use crate::{Docs, arguments};

/// Refuses unless the file is at the expected version. `None` expects no file at all.
pub fn expect_version(path: &DocumentPath, file: Option<&Arc<File>>, expected: Option<i64>) -> Result<()> {
    let conflict =
        |advice: &str| Error::new(Code::VersionConflict, format!("Version conflict: {path}. {advice}"));
    match file {
        _ if file.map(|file| file.version) == expected => Ok(()),
        None => Err(conflict("No document is there; leave out expectedVersion to create one.")
            .detail("currentVersion", Value::Null)),
        Some(file) => Err(conflict(
            "Read it again, then send its version as expectedVersion, with a new idempotency key.",
        )
        .detail("currentVersion", file.version)
        .detail("currentUpdatedAt", rfc3339(file.updated_at))
        .detail("currentSize", file.sealed_size())),
    }
}

/// Puts content at a path. A deleted file there is brought back, so the path keeps its history and
/// never has the same version twice.
fn replace_at(listing: &Listing, path: &DocumentPath, content: Bytes) -> Change {
    match (listing.at(path), listing.deleted_at(path)) {
        (Some(live), _) => Change::on(&live).content(content),
        (None, Some(deleted)) => Change::on(&deleted).place(path.clone()).content(content),
        (None, None) => Change::create(Uuid::new_v4(), path.clone(), content),
    }
}

/// Refuses to make one name both a file and a folder. The commit cannot see that in sealed paths, so
/// `listing` must be fresh.
pub fn check_room(listing: &Listing, path: &DocumentPath, leaving: Option<Uuid>) -> Result<()> {
    match listing.in_the_way(path).find(|file| Some(file.id) != leaving) {
        Some(file) => Err(Error::new(
            Code::PathTaken,
            format!(
                "{path} and {} would need one name for both a document and a folder. Choose another path.",
                file.path
            ),
        )),
        None => Ok(()),
    }
}

pub async fn put(
    docs: &Docs,
    permit: &Permit,
    intent: Intent,
    request: WriteDocumentRequest,
) -> Result<WriteDocumentResponse> {
    let path = &arguments::path(&request.path)?;
    let (content, expected) = (&Bytes::from(request.content), request.expected_version);
    let plan = async |freshness| {
        let catalog =
            docs.catalog(permit, if expected.is_some() { freshness } else { Freshness::Fresh }).await?;
        let listing = catalog.read();
        expect_version(path, listing.at(path).as_ref(), expected)?;
        if expected.is_none() {
            check_room(&listing, path, None)?;
        }
        let change = replace_at(&listing, path, content.clone());
        let reply = WriteDocumentResponse {
            path: path.to_string(),
            version: change.version(),
            is_new: expected.is_none(),
        };
        Ok(Plan { changes: vec![change], reply })
    };
    Ok(docs.write(permit, intent.in_turn(path.as_str()), plan).await?.reply)
}

pub async fn move_to(
    docs: &Docs,
    permit: &Permit,
    intent: Intent,
    request: &MoveDocumentRequest,
) -> Result<MoveDocumentResponse> {
    let (from, to) = (&arguments::path(&request.from_path)?, &arguments::path(&request.to_path)?);
    let plan = async |_| {
        let catalog = docs.catalog(permit, Freshness::Fresh).await?;
        let listing = catalog.read();
        let missing =
            || Error::new(Code::MoveSourceNotFound, format!("There is no document at {from} to move."));
        let file = listing.at(from).ok_or_else(missing)?;
        expect_version(from, Some(&file), Some(request.expected_version))?;
        if listing.at(to).is_some() {
            let message =
                format!("A document is already at {to}. Choose another path, or delete that one first.");
            return Err(Error::new(Code::MoveDestinationConflict, message));
        }
        check_room(&listing, to, Some(file.id))?;
        let reply = MoveDocumentResponse {
            file_id: file.id.to_string(),
            from_path: from.to_string(),
            to_path: to.to_string(),
            version: file.version,
            change_cursor: 0,
        };
        Ok(Plan { changes: vec![Change::on(&file).place(to.clone())], reply })
    };
    match docs.write(permit, intent.in_turn(from.as_str()), plan).await {
        Ok(written) => Ok(MoveDocumentResponse { change_cursor: written.cursor, ..written.reply }),
        Err(error) if error.code == Code::PathTaken => {
            Err(Error { code: Code::MoveDestinationConflict, ..error })
        }
        Err(error) if error.code == Code::WriteContended => Err(Error { code: Code::MoveConflict, ..error }),
        Err(error) => Err(error),
    }
}

pub async fn delete(
    docs: &Docs,
    permit: &Permit,
    intent: Intent,
    request: &DeleteDocumentRequest,
) -> Result<DeleteDocumentResponse> {
    let path = &arguments::path(&request.path)?;
    let plan = async |freshness| {
        let file =
            docs.catalog(permit, freshness).await?.read().at(path).ok_or_else(Error::no_such_document)?;
        expect_version(path, Some(&file), Some(request.expected_version))?;
        let reply = DeleteDocumentResponse { path: path.to_string(), version: file.version, ok: true };
        Ok(Plan { changes: vec![Change::on(&file).delete()], reply })
    };
    Ok(docs.write(permit, intent.in_turn(path.as_str()), plan).await?.reply)
}
