//! How the workspace differs from a checkpoint, and the ordinary writes that would take it back.

use std::collections::BTreeMap;
use std::sync::Arc;

use leasehold_authority::Permit;
use leasehold_errors::Result;
use leasehold_proto::docs::{
    CheckpointDifference, DiffCheckpointResponse, GetCheckpointManifestResponse, RollbackOperation,
};
use leasehold_store::{File, SealedFile, Wanted};

use super::{SealedState, State, checkpoints, open_states};
use crate::catalog::overlapping;
use crate::{Docs, NOTE};

/// How many documents are compared at a time. Each can be 8 MiB.
const COMPARED_AT_ONCE: usize = 16;

struct Difference {
    /// `None`: it did not exist at the checkpoint.
    was: Option<State>,
    file: Arc<File>,
    edited: bool,
}

impl Difference {
    fn status(&self) -> Option<&'static str> {
        match (&self.was, self.file.deleted) {
            (None, true) => None,
            (None, false) => Some("added"),
            (Some(_), true) => Some("deleted"),
            (Some(was), false) if was.path != self.file.path => Some("moved"),
            (Some(_), false) => self.edited.then_some("modified"),
        }
    }

    fn operation(&self, op: &str, path: &str) -> RollbackOperation {
        let expected_version = self.file.version;
        RollbackOperation { op: op.to_owned(), path: path.to_owned(), expected_version, ..Default::default() }
    }
}

pub async fn diff(docs: &Docs, permit: &Permit, id: &str) -> Result<DiffCheckpointResponse> {
    let checkpoint = checkpoints::get(docs, permit, id).await?;
    let (change_cursor, differences) = differences(docs, permit, checkpoint.change_cursor).await?;
    let describe = |difference: &Difference| {
        let Difference { was, file, .. } = difference;
        Some(CheckpointDifference {
            file_id: file.id.to_string(),
            status: difference.status()?.to_owned(),
            path: file.path.to_string(),
            checkpoint_path: was.as_ref().map(|was| was.path.to_string()),
            checkpoint_version: was.as_ref().map(|was| was.content.version),
            current_version: (!file.deleted).then_some(file.version),
        })
    };
    let changes = differences.iter().filter_map(describe).collect();
    Ok(DiffCheckpointResponse { checkpoint: Some(checkpoint), change_cursor, changes, note: NOTE.to_owned() })
}

pub async fn manifest(docs: &Docs, permit: &Permit, id: &str) -> Result<GetCheckpointManifestResponse> {
    let checkpoint = checkpoints::get(docs, permit, id).await?;
    let (expected_head_cursor, differences) = differences(docs, permit, checkpoint.change_cursor).await?;
    let (checkpoint, operations) = (Some(checkpoint), operations(&differences));
    Ok(GetCheckpointManifestResponse { checkpoint, expected_head_cursor, operations, note: NOTE.to_owned() })
}

/// Deletes free paths, moves take them, and restores come last. A file that is in the way of a move
/// first steps aside, so files can trade places.
fn operations(differences: &[Difference]) -> Vec<RollbackOperation> {
    let with_status = |status| differences.iter().filter(move |it| it.status() == Some(status));
    let moved = with_status("moved").filter_map(|it| it.was.as_ref());
    let destinations: BTreeMap<Box<str>, ()> = moved.map(|was| (was.path.as_str().into(), ())).collect();
    let (mut asides, mut moves, mut restores) = (Vec::new(), Vec::new(), Vec::new());
    for difference @ Difference { was, file, edited } in differences {
        let Some(was) = was else { continue };
        let move_to = |from: &str, to: String| RollbackOperation {
            to_path: Some(to),
            ..difference.operation("move", from)
        };
        if difference.status() == Some("moved") {
            let mut from = file.path.to_string();
            if overlapping(&destinations, &file.path).next().is_some() {
                let aside = format!("rollback-{}-{}.md", file.id, file.lifecycle);
                asides.push(move_to(&from, aside.clone()));
                from = aside;
            }
            moves.push(move_to(&from, was.path.to_string()));
        }
        if *edited || file.deleted {
            let (version, file_id) = (Some(was.content.version), Some(file.id.to_string()));
            restores.push(RollbackOperation {
                version,
                file_id,
                ..difference.operation("restore", was.path.as_str())
            });
        }
    }
    let deletes = with_status("added").map(|added| added.operation("delete", added.file.path.as_str()));
    deletes.chain(asides).chain(moves).chain(restores).collect()
}

/// The head cursor, and each file that was written after `since`, in path order.
async fn differences(docs: &Docs, permit: &Permit, since: i64) -> Result<(i64, Vec<Difference>)> {
    let rows = sqlx::query!(
        r#"SELECT head_cursor AS "head!", was AS "was: SealedState", file AS "file: SealedFile"
           FROM docs.files_since($1, $2, $3)"#,
        permit.proof(),
        permit.need(),
        since,
    );
    let rows = rows.fetch_all(docs.store.database()).await?;
    let head = rows.first().map_or(since, |row| row.head);
    let (states, files): (Vec<_>, Vec<_>) =
        rows.into_iter().filter_map(|row| row.file.map(|file| ((file.id, row.was), file))).collect();
    let states = open_states(&docs.store, permit, states).await?;
    let paths = docs.store.open_paths(permit, files.iter().map(SealedFile::path).collect::<Vec<_>>()).await?;

    let mut differences = Vec::new();
    for ((was, file), path) in states.into_iter().zip(files).zip(paths) {
        let edited = was.as_ref().is_some_and(|was| was.content.version != file.version);
        differences.extend(path.map(|path| Difference { was, file: file.at(path), edited }));
    }
    forget_edits_that_were_put_back(docs, permit, &mut differences).await?;
    differences.sort_by(|a, b| a.file.path.cmp(&b.file.path));
    Ok((head, differences))
}

/// A restore makes a new version with the old bytes. That is no difference, or a rollback would never be done.
async fn forget_edits_that_were_put_back(
    docs: &Docs,
    permit: &Permit,
    differences: &mut [Difference],
) -> Result<()> {
    let mut doubtful = Vec::new();
    for Difference { was, file, edited } in differences {
        if let Some(was) = was.as_ref().filter(|was| *edited && was.content.size == file.size) {
            doubtful.push(([was.content, Wanted::from(&**file)], edited));
        }
    }
    for batch in doubtful.chunks_mut(COMPARED_AT_ONCE) {
        let wanted: Vec<Wanted> = batch.iter().flat_map(|(pair, _)| *pair).collect();
        let bodies = docs.store.bodies(permit, &wanted).await?;
        for ((_, edited), pair) in batch.iter_mut().zip(bodies.chunks(2)) {
            **edited = !matches!(pair, [Ok(was), Ok(is)] if was.bytes == is.bytes);
        }
    }
    Ok(())
}
