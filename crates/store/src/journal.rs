//! Where a service keeps the outcomes of idempotent writes, and so which SQL function commits them.

use chrono::{DateTime, Utc};
use leasehold_errors::{Error, Result};
use sqlx::PgPool;
use uuid::Uuid;

use crate::{SealedWrite, WarmConnection};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Journal {
    /// The todo service's. A key belongs to one grant and document, and only a command that landed uses it up.
    Receipts,
    /// The docs service's. A key belongs to one person, and a typed failure is replayed like a success.
    Ledger,
}

/// A `docs.commit_request`.
#[derive(Default, sqlx::Type)]
#[sqlx(type_name = "docs.commit_request")]
pub(crate) struct CommitRequest {
    pub proof: Vec<u8>,
    pub need: String,
    pub run: String,
    pub action: String,
    pub file_id: Option<Uuid>,
    pub key: Option<Vec<u8>>,
    pub fingerprint: Option<Vec<u8>>,
    pub outcome: Option<Vec<u8>>,
    pub writes: Vec<SealedWrite>,
}

struct CommitResult {
    cursor: Option<i64>,
    landed_at: Option<DateTime<Utc>>,
    replayed: Option<Vec<u8>>,
    refusal: Option<String>,
    message: Option<String>,
    retry_after: Option<String>,
}

pub(crate) struct Committed {
    pub cursor: i64,
    pub moment: DateTime<Utc>,
    /// The sealed outcome of an earlier request with this key, in which case nothing was written.
    pub replayed: Option<Vec<u8>>,
}

impl Journal {
    pub(crate) async fn commit(
        self,
        database: &WarmConnection,
        workspace: Uuid,
        requests: &[CommitRequest],
    ) -> Result<Vec<Result<Committed>>> {
        let mut connection = database.take().await?;
        let results = match self {
            Journal::Receipts => {
                sqlx::query_as!(
                    CommitResult,
                    "SELECT * FROM unnest(todo.commit($1, $2))",
                    workspace,
                    requests as _
                )
                .fetch_all(&mut *connection)
                .await?
            }
            Journal::Ledger => {
                sqlx::query_as!(
                    CommitResult,
                    "SELECT * FROM unnest(docs.commit($1, $2))",
                    workspace,
                    requests as _
                )
                .fetch_all(&mut *connection)
                .await?
            }
        };
        database.keep(connection);
        let read = |result: CommitResult| match (result.cursor, result.landed_at) {
            (Some(cursor), Some(moment)) => Ok(Committed { cursor, moment, replayed: result.replayed }),
            _ => Err(Error::from_refusal(
                &result.refusal.unwrap_or_default(),
                &result.message.unwrap_or_default(),
                result.retry_after.as_deref(),
            )),
        };
        Ok(results.into_iter().map(read).collect())
    }

    /// Forgets the outcomes that are over a week old.
    pub(crate) async fn purge(self, database: PgPool) -> Result<()> {
        loop {
            let purge = match self {
                Journal::Receipts => sqlx::query!(
                    "DELETE FROM todo.receipts WHERE ctid = ANY (ARRAY(
                         SELECT ctid FROM todo.receipts WHERE created_at < now() - interval '7 days' LIMIT 5000))"
                ),
                Journal::Ledger => sqlx::query!(
                    "DELETE FROM docs.ledger WHERE ctid = ANY (ARRAY(
                         SELECT ctid FROM docs.ledger WHERE created_at < now() - interval '7 days' LIMIT 5000))"
                ),
            };
            if purge.execute(&database).await?.rows_affected() == 0 {
                return Ok(());
            }
        }
    }
}
