//! Exchanges a bearer token for a ticket, and a share of its holder's request limit.

use chrono::{TimeDelta, Utc};
use leasehold_authority::{Family, Grant, Kind, Ticket};
use leasehold_errors::{Code, Error, Result};
use leasehold_proto::oauth::{AuthenticateRequest, AuthenticateResponse};
use uuid::Uuid;

use crate::audit::{self, Event};
use crate::sessions::IDLE_DAYS;
use crate::throttle::{Stranger, Throttle};
use crate::{Oauth, credentials};

const TICKET_LIFETIME: TimeDelta = TimeDelta::seconds(60);

/// What a gateway reserves and never spends is lost, so one block is a small part of the limit.
const BLOCKS_PER_WINDOW: i64 = 600;

/// Also renews the key's row, which tells housekeeping that its process is alive.
pub async fn publish_key(oauth: &Oauth) -> Result<()> {
    sqlx::query!(
        "INSERT INTO oauth.ticket_keys (id, public_key) VALUES ($1, $2)
         ON CONFLICT (id) DO UPDATE SET published_at = now()",
        oauth.signer.id(),
        oauth.signer.public_key()
    )
    .execute(&oauth.database)
    .await?;
    Ok(())
}

pub async fn authenticate(
    oauth: &Oauth,
    _: Stranger,
    request: AuthenticateRequest,
) -> Result<AuthenticateResponse> {
    // A malformed id gets a ticket for no workspace, so that it is refused at the same gate as an unknown one.
    let named = request.workspace_id.map(|id| id.parse().unwrap_or(Uuid::nil()));
    let expires_at = Utc::now() + TICKET_LIFETIME;
    // A person's sync and console count apart from their agents, and against the roomiest plan. A workspace
    // where the caller has no seat must not show its plan.
    let found = sqlx::query!(
        r#"SELECT c.id, c.user_id, c.kind, c.name, c.scopes, c.workspace_id AS bound_workspace,
                  target.id AS "workspace!", coalesce(w.generation, 0) AS "generation!",
                  g.id AS "grant_id?", g.revision AS "revision?", g.family AS "family?", g.strict AS "strict?", g.lease_id,
                  ARRAY(SELECT file_id FROM oauth.grant_documents WHERE grant_id = g.id) AS "files!",
                  oauth.make_proof(c.id, target.id, g.revision, w.generation, $3) AS "proof!",
                  p.name AS plan, p.requests_per_minute,
                  c.revoked_at IS NULL AND g.revoked_at IS NULL
                      AND coalesce(least(c.expires_at, g.expires_at) > now(), true) AS "live!",
                  coalesce(c.last_used_at > now() - interval '10 seconds', false) AS "just_used!"
           FROM oauth.credentials c
           JOIN oauth.accounts a ON a.id = c.user_id
           CROSS JOIN LATERAL (SELECT coalesce($2, c.workspace_id, a.default_workspace_id, $4)) AS target (id)
           LEFT JOIN oauth.seats s ON s.workspace_id = target.id AND s.user_id = c.user_id
           LEFT JOIN oauth.workspaces w ON w.id = s.workspace_id
           LEFT JOIN oauth.workspaces home ON home.id = a.default_workspace_id
           LEFT JOIN oauth.grants g ON g.id = c.grant_id
           JOIN oauth.plans p
             ON p.name = CASE c.kind WHEN 'session' THEN 'self_hosted' ELSE coalesce(w.plan, home.plan, 'free') END
           WHERE c.token_hash = $1"#,
        credentials::hash(&request.token),
        named,
        expires_at,
        Uuid::nil()
    )
    .fetch_optional(&oauth.database)
    .await?
    .ok_or_else(|| dead_token(&request.token))?;

    let refusal =
        Event::new("refused", found.user_id).about(found.id, &found.name).within(found.bound_workspace);
    if !found.live {
        audit::note_refusal(&oauth.database, refusal, Code::Unauthenticated).await?;
        return Err(dead_token(&request.token));
    }
    let kind = Kind::parse(&found.kind).ok_or_else(|| Error::internal("a credential is of no known kind"))?;
    let limit = Throttle { limit: found.requests_per_minute.into(), seconds: 60, of: "requests this minute" };
    let bucket = format!(
        "requests by {} {}",
        found.user_id,
        if kind == Kind::Session { "session" } else { &found.plan }
    );
    let block = i64::from(request.wanted_uses).min(limit.limit / BLOCKS_PER_WINDOW).max(1);
    let uses = match limit.take(&oauth.database, &bucket, block).await {
        Err(error) if error.code == Code::RateLimited => {
            audit::note_refusal(&oauth.database, refusal, error.code).await?;
            return Err(error);
        }
        uses => uses?,
    };
    if !found.just_used {
        note_use(oauth, found.id).await?;
    }

    let grant =
        (found.grant_id).zip(found.family.as_deref().and_then(Family::parse)).map(|(id, family)| Grant {
            id,
            family,
            revision: found.revision.unwrap_or_default(),
            strict: found.strict.unwrap_or_default(),
            lease: found.lease_id,
            files: found.files,
        });
    let ticket = Ticket {
        user: found.user_id,
        credential: found.id,
        kind,
        scopes: found.scopes,
        workspace: found.workspace,
        generation: found.generation,
        expires_at: expires_at.timestamp_millis(),
        proof: found.proof,
        grant,
    };
    Ok(AuthenticateResponse { ticket: oauth.signer.sign(&ticket), uses: uses as u32 })
}

/// Also keeps a session alive. The grant has a time of its own because its OAuth tokens come and go.
async fn note_use(oauth: &Oauth, credential: Uuid) -> Result<()> {
    let grant = sqlx::query_scalar!(
        "UPDATE oauth.credentials SET last_used_at = now(),
             expires_at = CASE kind WHEN 'session' THEN now() + $2::int * interval '1 day' ELSE expires_at END
         WHERE id = $1 RETURNING grant_id",
        credential,
        IDLE_DAYS
    );
    if let Some(grant) = grant.fetch_optional(&oauth.database).await?.flatten() {
        sqlx::query!("UPDATE oauth.grants SET last_used_at = now() WHERE id = $1", grant)
            .execute(&oauth.database)
            .await?;
    }
    Ok(())
}

fn dead_token(token: &str) -> Error {
    let message = match token.starts_with("lh_session_") {
        true => "This sign-in has ended. Sign in again (`leasehold login`).",
        false => "The token is unknown, expired or revoked. Do not retry; get a new one.",
    };
    Error::new(Code::Unauthenticated, message)
}
