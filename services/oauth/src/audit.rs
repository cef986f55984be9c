//! The trail of who was given, used or lost authority.

use leasehold_authority::Permit;
use leasehold_errors::{Code, Error, Result};
use leasehold_proto::oauth::{
    AuditEvent, ListAuditEventsRequest, ListAuditEventsResponse, RecordRefusalRequest, RecordRefusalResponse,
};
use leasehold_proto::rfc3339;
use sqlx::{PgExecutor, PgPool};
use uuid::Uuid;

use crate::Oauth;
use crate::change::authorize;
use crate::members::Seat;
use crate::throttle::Throttle;

const DEFAULT_PAGE: i32 = 100;
const MAX_PAGE: i32 = 1000;

/// An agent that retries in a loop must not bury the rest of the trail.
const ONCE_A_MINUTE: Throttle = Throttle { limit: 1, seconds: 60, of: "refusals" };

#[derive(Clone, Copy)]
pub struct Event<'a> {
    action: &'static str,
    user: Option<Uuid>,
    workspace: Option<Uuid>,
    subject: Option<Uuid>,
    detail: &'a str,
}

impl<'a> Event<'a> {
    /// An event in every workspace where `user` has a seat.
    pub fn new(action: &'static str, user: Uuid) -> Self {
        Event { action, user: Some(user), workspace: None, subject: None, detail: "" }
    }

    /// An event in the permit's workspace.
    pub fn by(action: &'static str, permit: &Permit) -> Self {
        Event::new(action, permit.user()).within(Some(permit.workspace()))
    }

    pub fn by_operator(action: &'static str, workspace: Uuid, detail: &'a str) -> Self {
        Event { action, user: None, workspace: Some(workspace), subject: None, detail }
    }

    pub fn within(self, workspace: Option<Uuid>) -> Self {
        Event { workspace, ..self }
    }

    /// `detail` is a name, an address or a seat: never a path or content.
    pub fn about(self, subject: Uuid, detail: &'a str) -> Self {
        Event { subject: Some(subject), detail, ..self }
    }

    pub async fn record(self, sql: impl PgExecutor<'_>) -> Result<()> {
        sqlx::query!(
            "INSERT INTO oauth.audit_events (workspace_id, user_id, action, subject_id, detail)
             SELECT workspace, $2, $3, $4, $5 FROM (
                 SELECT $1::uuid WHERE $1 IS NOT NULL
                 UNION ALL SELECT workspace_id FROM oauth.seats WHERE $1 IS NULL AND user_id = $2
             ) AS places (workspace)",
            self.workspace,
            self.user,
            self.action,
            self.subject,
            self.detail
        )
        .execute(sql)
        .await?;
        Ok(())
    }
}

pub async fn note_refusal(database: &PgPool, refused: Event<'_>, code: Code) -> Result<()> {
    let key = format!("refusals of {} {}", refused.subject.unwrap_or_default(), code.as_str());
    match ONCE_A_MINUTE.take(database, &key, 1).await {
        Err(repeat) if repeat.code == Code::RateLimited => return Ok(()),
        first => first?,
    };
    Event { detail: &format!("{}: {}", refused.detail, code.as_str()), ..refused }.record(database).await
}

/// The credential may have ended since its ticket was signed. That refusal is worth noting too.
pub async fn record_refusal(
    oauth: &Oauth,
    permit: Permit,
    request: RecordRefusalRequest,
) -> Result<RecordRefusalResponse> {
    let code = Code::parse(&request.code).ok_or_else(|| Error::invalid("code is not in the error table."))?;
    let credential = permit.ticket().credential;
    let refused = sqlx::query!(
        "SELECT name, coalesce(workspace_id, (
             SELECT workspace_id FROM oauth.seats WHERE workspace_id = $2 AND user_id = c.user_id
         )) AS workspace FROM oauth.credentials c WHERE id = $1",
        credential,
        permit.workspace()
    );
    if let Some(refused) = refused.fetch_optional(&oauth.database).await? {
        let event =
            Event::new("refused", permit.user()).about(credential, &refused.name).within(refused.workspace);
        note_refusal(&oauth.database, event, code).await?;
    }
    Ok(RecordRefusalResponse {})
}

pub async fn note_expiries(sql: impl PgExecutor<'_>, workspace: Option<Uuid>) -> Result<()> {
    sqlx::query!("SELECT FROM oauth.note_expiries($1)", workspace).execute(sql).await?;
    Ok(())
}

pub async fn list_audit_events(
    oauth: &Oauth,
    permit: Permit,
    request: ListAuditEventsRequest,
) -> Result<ListAuditEventsResponse> {
    let sees_everyone = authorize(&oauth.database, &permit).await? >= Some(Seat::Admin);
    let limit = request.limit.unwrap_or(DEFAULT_PAGE);
    if !(1..=MAX_PAGE).contains(&limit) {
        return Err(Error::invalid(format!("limit must be from 1 to {MAX_PAGE}.")));
    }
    note_expiries(&oauth.database, Some(permit.workspace())).await?;
    let mut events = sqlx::query!(
        r#"SELECT e.id, e.at, e.action, e.user_id, a.email AS "email?", e.subject_id, e.detail
           FROM oauth.audit_events e LEFT JOIN oauth.accounts a ON a.id = e.user_id
           WHERE e.workspace_id = $1 AND e.id < $2 AND ($3 OR $4 IN (e.user_id, e.subject_id))
           ORDER BY e.id DESC LIMIT $5"#,
        permit.workspace(),
        request.cursor.unwrap_or(i64::MAX),
        sees_everyone,
        permit.user(),
        i64::from(limit) + 1
    )
    .map(|row| AuditEvent {
        id: row.id,
        at: rfc3339(row.at),
        action: row.action,
        user_id: row.user_id.map(Into::into),
        email: row.email,
        subject_id: row.subject_id.map(Into::into),
        detail: row.detail,
    })
    .fetch_all(&oauth.database)
    .await?;
    let has_more = events.len() > limit as usize;
    events.truncate(limit as usize);
    Ok(ListAuditEventsResponse {
        next_cursor: events.last().filter(|_| has_more).map(|last| last.id),
        events,
    })
}
