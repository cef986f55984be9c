//! Grants as rows: one lifecycle for all three families, whether made in person or through OAuth.

use std::collections::HashSet;

use chrono::{DateTime, Utc};
use leasehold_authority::{Family, Kind, Permit};
use leasehold_errors::{Code, Error, Result};
use leasehold_proto::oauth::{Connection, ConnectionDocument, DocumentSelection};
use leasehold_proto::rfc3339;
use sqlx::PgConnection;
use uuid::Uuid;

use crate::audit::Event;
use crate::change::Change;
use crate::{Oauth, credentials, input};

/// A ticket lists its grant's files, and must fit in a header.
const MAX_DOCUMENTS: usize = 200;
const MAX_GRANTS: i64 = 1000;
const MAX_SEALED_PATH_BYTES: usize = leasehold_crypto::MAX_PATH_BYTES + leasehold_crypto::ENVELOPE_OVERHEAD;

pub struct NewGrant<'a> {
    pub family: Family,
    pub name: &'a str,
    pub scopes: &'a [String],
    pub strict: bool,
    pub documents: &'a [DocumentSelection],
    pub expires_at: Option<DateTime<Utc>>,
    pub client_id: Option<&'a str>,
}

/// Which of a workspace's live grants a change applies to.
#[derive(Clone, Copy)]
pub enum Which {
    One(Uuid),
    OfMember(Uuid),
    All,
}

impl Which {
    fn grant_and_member(self) -> (Option<Uuid>, Option<Uuid>) {
        match self {
            Which::One(grant) => (Some(grant), None),
            Which::OfMember(member) => (None, Some(member)),
            Which::All => (None, None),
        }
    }
}

/// Makes a locked grant for the permit's holder, once docs has confirmed each of its files.
pub async fn create(change: &mut Change, permit: &Permit, new: NewGrant<'_>) -> Result<Uuid> {
    let files = checked_files(&new)?;
    let id = Uuid::new_v4();
    let created = sqlx::query!(
        "INSERT INTO oauth.grants (id, workspace_id, user_id, name, family, scopes, strict, generation, expires_at, client_id)
         SELECT $1, $2, $3, $4, $5, $6, $7, $8, $9, $10
         WHERE $11 > (
             SELECT count(*) FROM oauth.grants
             WHERE workspace_id = $2 AND user_id = $3 AND revoked_at IS NULL AND coalesce(expires_at > now(), true)
         )",
        id,
        permit.workspace(),
        permit.user(),
        new.name,
        new.family.as_str(),
        new.scopes,
        new.strict,
        permit.ticket().generation,
        new.expires_at,
        new.client_id,
        MAX_GRANTS
    );
    if created.execute(change.sql()).await?.rows_affected() == 0 {
        return Err(Error::new(
            Code::Conflict,
            format!("You have {MAX_GRANTS} connections. Revoke some first."),
        ));
    }
    sqlx::query!(
        "INSERT INTO oauth.grant_documents (grant_id, file_id, lifecycle, path_mac, sealed_path)
         SELECT $1, * FROM unnest($2::uuid[], $3::bigint[], $4::bytea[], $5::bytea[])",
        id,
        &files,
        &new.documents.iter().map(|document| document.lifecycle).collect::<Vec<_>>(),
        &new.documents.iter().map(|document| document.path_mac.clone()).collect::<Vec<_>>(),
        &new.documents.iter().map(|document| document.sealed_path.clone()).collect::<Vec<_>>()
    )
    .execute(change.sql())
    .await?;
    let changed = sqlx::query_scalar!("SELECT file_id FROM oauth.granted_documents($1) WHERE NOT valid", id);
    if let Some(file) = changed.fetch_optional(change.sql()).await?.flatten() {
        let message = "A selected document has been moved or deleted since it was selected. Select it again.";
        return Err(Error::new(Code::Conflict, message).detail("fileId", file.to_string()));
    }
    Event::by("connection_created", permit).about(id, new.name).record(change.sql()).await?;
    Ok(id)
}

/// Raises the grants' revisions, which ends their leases, their tickets and any unlock under way.
/// Gives how many were unlocked. Tell keyvault once the change is committed.
pub async fn lock(change: &mut Change, workspace: Uuid, which: Which, actor: Uuid) -> Result<i32> {
    let (grant, member) = which.grant_and_member();
    crate::audit::note_expiries(change.sql(), Some(workspace)).await?;
    let locked = sqlx::query!(
        "WITH locked AS (
             UPDATE oauth.grants g SET revision = g.revision + 1, lease_id = NULL, lease_expires_at = NULL
             FROM oauth.grants before
             WHERE before.id = g.id AND g.workspace_id = $1 AND g.revoked_at IS NULL
               AND ($2::uuid IS NULL OR g.id = $2) AND ($3::uuid IS NULL OR g.user_id = $3)
             RETURNING g.id, g.name, before.lease_expires_at
         )
         INSERT INTO oauth.audit_events (workspace_id, user_id, action, subject_id, detail)
         SELECT $1, $4, 'connection_locked', id, name FROM locked WHERE lease_expires_at > now()",
        workspace,
        grant,
        member,
        actor
    );
    Ok(locked.execute(change.sql()).await?.rows_affected() as i32)
}

/// Ends the grants and their tokens for good. Tell keyvault once the change is committed.
pub async fn revoke(change: &mut Change, workspace: Uuid, which: Which, actor: Uuid) -> Result<()> {
    let (grant, member) = which.grant_and_member();
    sqlx::query!("SELECT FROM oauth.revoke_grants($1, $2, $3, $4)", workspace, grant, member, actor)
        .execute(change.sql())
        .await?;
    Ok(())
}

/// The caller's grants in the permit's workspace, newest first: one by id, or all that are not revoked.
pub async fn describe(
    oauth: &Oauth,
    sql: &mut PgConnection,
    permit: &Permit,
    grant: Option<Uuid>,
    family: Option<Family>,
) -> Result<Vec<Connection>> {
    let rows = sqlx::query!(
        r#"SELECT id, family, name, scopes, strict, revision, client_id, created_at, expires_at, last_used_at,
                  lease_id, lease_expires_at,
                  CASE WHEN revoked_at IS NOT NULL THEN 'revoked' WHEN expires_at <= clock_timestamp() THEN 'expired'
                       WHEN lease_expires_at > clock_timestamp() THEN 'unlocked' ELSE 'locked' END AS "state!"
           FROM oauth.grants
           WHERE workspace_id = $1 AND user_id = $2 AND coalesce(id = $3, revoked_at IS NULL) AND family = coalesce($4, family)
           ORDER BY created_at DESC"#,
        permit.workspace(),
        permit.user(),
        grant,
        family.map(Family::as_str)
    )
    .fetch_all(&mut *sql)
    .await?;
    let ids: Vec<Uuid> = rows.iter().map(|row| row.id).collect();
    let mut documents = documents(sql, &ids).await?;
    let mut tokens = credentials::list(sql, permit.user(), Kind::Connection).await?;
    let connections = rows.into_iter().map(|row| {
        let documents: Vec<_> = documents.extract_if(.., |(of, _)| *of == row.id).map(|(_, it)| it).collect();
        let valid = documents.iter().all(|document| document.valid);
        let leased = row.state == "unlocked";
        Connection {
            grant_id: row.id.into(),
            mcp_url: format!(
                "{}{}",
                oauth.public_url(),
                Family::parse(&row.family).map_or("", Family::mcp_path)
            ),
            family: row.family,
            name: row.name,
            scopes: row.scopes,
            strict: row.strict,
            state: if !valid && (leased || row.state == "locked") { "invalid".to_owned() } else { row.state },
            valid,
            revision: row.revision,
            created_at: rfc3339(row.created_at),
            expires_at: row.expires_at.map(rfc3339),
            unlocked_until: row.lease_expires_at.filter(|_| leased).map(rfc3339),
            lease_id: row.lease_id.filter(|_| leased).map(Into::into),
            last_used_at: row.last_used_at.map(rfc3339),
            client_id: row.client_id,
            documents,
            tokens: tokens.extract_if(.., |(of, _)| *of == Some(row.id)).map(|(_, token)| token).collect(),
        }
    });
    Ok(connections.collect())
}

async fn documents(sql: &mut PgConnection, grants: &[Uuid]) -> Result<Vec<(Uuid, ConnectionDocument)>> {
    let documents = sqlx::query!(
        r#"SELECT id AS "grant!", file_id AS "file_id!", lifecycle AS "lifecycle!", path_mac AS "path_mac!",
                  sealed_path AS "sealed_path!", valid AS "valid!"
           FROM unnest($1::uuid[]) AS id, oauth.granted_documents(id)"#,
        grants
    )
    .map(|row| {
        let document = ConnectionDocument {
            file_id: row.file_id.into(),
            path_mac: row.path_mac,
            sealed_path: row.sealed_path,
            lifecycle: row.lifecycle,
            valid: row.valid,
        };
        (row.grant, document)
    });
    Ok(documents.fetch_all(sql).await?)
}

fn checked_files(new: &NewGrant) -> Result<Vec<Uuid>> {
    if new.strict && new.family != Family::Todo {
        return Err(Error::invalid("strict applies only to TODO connections."));
    }
    match (new.family, new.documents.len()) {
        (Family::Workspace, 0) | (Family::Todo | Family::Kanban, 1..=MAX_DOCUMENTS) => {}
        (Family::Workspace, _) => {
            return Err(Error::invalid(
                "A workspace connection reaches everything, so it takes no documents.",
            ));
        }
        _ => return Err(Error::invalid(format!("documents must hold 1 to {MAX_DOCUMENTS} selections."))),
    }
    let mut seen = HashSet::new();
    let check = |document: &DocumentSelection| {
        let file = input::id(&document.file_id, "document")?;
        if document.sealed_path.len() > MAX_SEALED_PATH_BYTES || document.path_mac.len() != 32 {
            return Err(Error::invalid("Send each document exactly as the selection route gave it."));
        }
        seen.insert(file).then_some(file).ok_or_else(|| Error::invalid("A document is selected twice."))
    };
    new.documents.iter().map(check).collect()
}
