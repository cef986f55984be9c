//! Making, listing and deleting checkpoints.

use chrono::{DateTime, Utc};
use leasehold_authority::Permit;
use leasehold_errors::{Error, Result};
use leasehold_proto::docs::{
    Checkpoint, CreateCheckpointResponse, DeleteCheckpointResponse, ListCheckpointsResponse,
};
use leasehold_proto::rfc3339;
use leasehold_store::operation;
use uuid::Uuid;

use crate::{Docs, NOTE};

const NAME_PURPOSE: &str = "checkpoint";
const MAX_NAME_CHARACTERS: usize = 200;
const MAX_CHECKPOINTS: i32 = 1000;

/// A row of `docs.checkpoints`.
#[derive(Debug, sqlx::Type)]
#[sqlx(type_name = "docs.checkpoints")]
struct SealedCheckpoint {
    workspace_id: Uuid,
    id: Uuid,
    user_id: Uuid,
    cursor: i64,
    sealed_name: Vec<u8>,
    created_at: DateTime<Utc>,
}

impl SealedCheckpoint {
    fn named(&self, name: String) -> Checkpoint {
        Checkpoint {
            id: self.id.to_string(),
            name,
            change_cursor: self.cursor,
            created_at: rfc3339(self.created_at),
            user_id: self.user_id.to_string(),
        }
    }
}

pub async fn create(docs: &Docs, permit: &Permit, name: String) -> Result<CreateCheckpointResponse> {
    if name.trim().is_empty() || name.chars().count() > MAX_NAME_CHARACTERS {
        return Err(Error::invalid(format!("name must be 1 to {MAX_NAME_CHARACTERS} characters.")));
    }
    let id = Uuid::new_v4();
    let sealing = operation::seal(NAME_PURPOSE, id, 0, &[], name.clone().into_bytes());
    let sealed_name = docs.store.cipher(permit, vec![sealing]).await?.remove(0).data;
    let made = sqlx::query_scalar!(
        r#"SELECT docs.create_checkpoint($1, $2, $3, $4, $5) AS "made!: SealedCheckpoint""#,
        permit.proof(),
        permit.need(),
        id,
        sealed_name,
        MAX_CHECKPOINTS,
    );
    let Checkpoint { id, name, change_cursor, created_at, user_id } =
        made.fetch_one(docs.store.database()).await?.named(name);
    Ok(CreateCheckpointResponse { id, name, change_cursor, created_at, user_id })
}

pub async fn list(docs: &Docs, permit: &Permit) -> Result<ListCheckpointsResponse> {
    Ok(ListCheckpointsResponse { checkpoints: find(docs, permit, None).await?, note: NOTE.to_owned() })
}

pub async fn get(docs: &Docs, permit: &Permit, id: &str) -> Result<Checkpoint> {
    Ok(find(docs, permit, Some(checkpoint_id(id))).await?.remove(0))
}

pub async fn delete(docs: &Docs, permit: &Permit, id: &str) -> Result<DeleteCheckpointResponse> {
    // The lease is checked first, since a deletion cannot be taken back.
    docs.store.cipher(permit, Vec::new()).await?;
    sqlx::query!(
        "SELECT FROM docs.delete_checkpoint($1, $2, $3)",
        permit.proof(),
        permit.need(),
        checkpoint_id(id)
    )
    .execute(docs.store.database())
    .await?;
    Ok(DeleteCheckpointResponse { ok: true })
}

/// Text that is no UUID names no checkpoint, and is told so after the gates like any other.
fn checkpoint_id(text: &str) -> Uuid {
    text.parse().unwrap_or_default()
}

async fn find(docs: &Docs, permit: &Permit, id: Option<Uuid>) -> Result<Vec<Checkpoint>> {
    let rows = sqlx::query_scalar!(
        r#"SELECT found AS "found!: SealedCheckpoint" FROM docs.find_checkpoints($1, $2, $3) found"#,
        permit.proof(),
        permit.need(),
        id,
    );
    let rows = docs.store.with_lease(permit, rows.fetch_all(docs.store.database())).await?;
    let opening =
        rows.iter().map(|row| operation::open(NAME_PURPOSE, row.id, 0, &[], row.sealed_name.clone()));
    let names = docs.store.cipher(permit, opening.collect()).await?;
    // A name that does not open is empty, so that the checkpoint can still be used or deleted.
    Ok(rows
        .iter()
        .zip(names)
        .map(|(row, name)| row.named(String::from_utf8_lossy(&name.data).into()))
        .collect())
}
