//! Listing runs, and finding the one that a person means.

use chrono::{DateTime, Utc};
use leasehold_authority::Permit;
use leasehold_errors::{Code, Error, Result};
use leasehold_proto::docs::{ListRunsRequest, ListRunsResponse, Run};
use leasehold_proto::rfc3339;
use leasehold_store::Freshness;
use uuid::Uuid;

use crate::catalog::Listing;
use crate::{Docs, NOTE, arguments};

/// How many runs of one name a refusal offers.
const CANDIDATES: usize = 10;

pub struct FoundRun {
    pub id: Uuid,
    name: String,
    user_id: Uuid,
    email: Option<String>,
    key_name: String,
    started_at: DateTime<Utc>,
    /// What the list is ordered by. It can be a little earlier than the last write.
    listed_at: DateTime<Utc>,
    last_write_at: DateTime<Utc>,
    writes: i64,
    file_count: i64,
    first_files: Vec<Uuid>,
}

impl FoundRun {
    pub fn describe(&self, listing: &Listing) -> Run {
        Run {
            id: self.id.to_string(),
            name: Some(self.name.clone()).filter(|name| !name.is_empty()),
            user_id: self.user_id.to_string(),
            email: self.email.clone(),
            key_name: self.key_name.clone(),
            started_at: rfc3339(self.started_at),
            last_write_at: rfc3339(self.last_write_at),
            writes: self.writes,
            file_count: self.file_count,
            paths: self
                .first_files
                .iter()
                .filter_map(|id| Some(listing.by_id(*id)?.path.to_string()))
                .collect(),
        }
    }
}

pub async fn list(docs: &Docs, permit: &Permit, request: &ListRunsRequest) -> Result<ListRunsResponse> {
    let limit = arguments::limit(request.limit, 50, 1000)?;
    let after = request.cursor.as_deref().map(place_of).transpose()?;
    let mut found = fetch(docs, permit, None, after, limit + 1).await?;
    let catalog = docs.catalog(permit, Freshness::Fresh).await?;

    let has_more = found.len() > limit;
    found.truncate(limit);
    let last = found.last().filter(|_| has_more);
    let listing = catalog.read();
    Ok(ListRunsResponse {
        runs: found.iter().map(|run| run.describe(&listing)).collect(),
        next_cursor: last.map(|run| format!("{}_{}", run.listed_at.timestamp_micros(), run.id)),
        note: NOTE.to_owned(),
    })
}

fn place_of(cursor: &str) -> Result<(DateTime<Utc>, Uuid)> {
    let parse = |(time, id): (&str, &str)| {
        let micros = time.parse().ok().filter(|micros| *micros >= 0)?;
        Some((DateTime::from_timestamp_micros(micros)?, id.parse().ok()?))
    };
    cursor
        .split_once('_')
        .and_then(parse)
        .ok_or_else(|| Error::invalid("cursor must be the nextCursor of an earlier page."))
}

pub async fn one(docs: &Docs, permit: &Permit, reference: &str) -> Result<FoundRun> {
    let mut found = fetch(docs, permit, Some(reference), None, CANDIDATES).await?;
    if found.len() > 1 {
        let ids: Vec<String> = found.iter().map(|run| run.id.to_string()).collect();
        let message = format!(
            "Several runs have that name. Give one of their ids, the latest first: {}.",
            ids.join(", ")
        );
        return Err(Error::new(Code::Conflict, message).detail("runIds", ids));
    }
    found
        .pop()
        .ok_or_else(|| Error::new(Code::NotFound, "No run has that id or name. List the runs to see them."))
}

async fn fetch(
    docs: &Docs,
    permit: &Permit,
    reference: Option<&str>,
    after: Option<(DateTime<Utc>, Uuid)>,
    limit: usize,
) -> Result<Vec<FoundRun>> {
    let (after_time, after_id) = after.unzip();
    let rows = sqlx::query_as!(
        FoundRun,
        r#"SELECT id AS "id!", name AS "name!", user_id AS "user_id!", email, key_name AS "key_name!",
                  started_at AS "started_at!", listed_at AS "listed_at!", last_write_at AS "last_write_at!",
                  writes AS "writes!", file_count AS "file_count!", first_files AS "first_files!"
           FROM docs.find_runs($1, $2, $3, $4, $5, $6)"#,
        permit.proof(),
        permit.need(),
        reference,
        after_time,
        after_id,
        limit as i32,
    );
    docs.store.with_lease(permit, rows.fetch_all(docs.store.database())).await
}
