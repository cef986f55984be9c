//! Bearer tokens of every kind. Only a token's hash is stored.

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use chrono::{DateTime, Utc};
use leasehold_authority::Kind;
use leasehold_errors::{Code, Error, Result};
use leasehold_proto::oauth::TokenSummary;
use leasehold_proto::rfc3339;
use sqlx::{PgConnection, PgExecutor};
use uuid::Uuid;

const MAX_TOKENS: i64 = 1000;

pub struct NewCredential<'a> {
    pub user: Uuid,
    pub kind: Kind,
    pub name: &'a str,
    pub scopes: &'a [String],
    pub workspace: Option<Uuid>,
    pub grant: Option<Uuid>,
    /// Left out, the credential starts a lineage of its own.
    pub lineage: Option<Uuid>,
    pub daily_writes: Option<i32>,
    pub expires_at: Option<DateTime<Utc>>,
}

pub struct Issued {
    pub id: Uuid,
    pub token: String,
}

/// 256 random bits behind a prefix that lets people and secret scanners tell what they are.
pub fn random_token(prefix: &str) -> String {
    let mut bytes = [0; 32];
    aws_lc_rs::rand::fill(&mut bytes).expect("the system's random source works");
    format!("{prefix}{}", BASE64_URL_SAFE_NO_PAD.encode(bytes))
}

/// A fast hash is enough for a secret that is too random to guess.
pub fn hash(secret: impl AsRef<[u8]>) -> Vec<u8> {
    leasehold_crypto::sha256(secret.as_ref()).to_vec()
}

pub async fn issue(sql: &mut PgConnection, new: NewCredential<'_>) -> Result<Issued> {
    if matches!(new.kind, Kind::Pat | Kind::Connection) {
        check_room(sql, new.user).await?;
    }
    let token = random_token(&format!("lh_{}_", new.kind.as_str()));
    Ok(Issued { id: store(sql, &token, new).await?, token })
}

/// Makes `token` a credential, and gives its id.
pub async fn store(sql: &mut PgConnection, token: &str, new: NewCredential<'_>) -> Result<Uuid> {
    let id = Uuid::new_v4();
    sqlx::query!(
        "INSERT INTO oauth.credentials
             (id, user_id, kind, token_hash, name, scopes, workspace_id, grant_id, lineage_id, daily_writes, expires_at)
         VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11)",
        id,
        new.user,
        new.kind.as_str(),
        hash(token),
        new.name,
        new.scopes,
        new.workspace,
        new.grant,
        new.lineage.unwrap_or(id),
        new.daily_writes,
        new.expires_at
    )
    .execute(sql)
    .await?;
    Ok(id)
}

/// A person's live tokens of one kind, newest first, each with its grant if it has one.
pub async fn list(
    sql: impl PgExecutor<'_>,
    user: Uuid,
    kind: Kind,
) -> Result<Vec<(Option<Uuid>, TokenSummary)>> {
    let tokens = sqlx::query!(
        "SELECT id, name, scopes, workspace_id, grant_id, created_at, expires_at, last_used_at, daily_writes
         FROM oauth.credentials
         WHERE user_id = $1 AND kind = $2 AND revoked_at IS NULL AND coalesce(expires_at > now(), true)
         ORDER BY created_at DESC",
        user,
        kind.as_str()
    )
    .map(|row| {
        let summary = TokenSummary {
            id: row.id.into(),
            name: row.name,
            scopes: row.scopes,
            workspace_id: row.workspace_id.map(Into::into),
            created_at: rfc3339(row.created_at),
            expires_at: row.expires_at.map(rfc3339),
            last_used_at: row.last_used_at.map(rfc3339),
            daily_writes: row.daily_writes,
        };
        (row.grant_id, summary)
    });
    Ok(tokens.fetch_all(sql).await?)
}

async fn check_room(sql: &mut PgConnection, user: Uuid) -> Result<()> {
    let live = sqlx::query_scalar!(
        r#"SELECT count(*) AS "count!" FROM oauth.credentials
           WHERE user_id = $1 AND kind IN ('pat', 'connection')
             AND revoked_at IS NULL AND coalesce(expires_at > now(), true)"#,
        user
    );
    if live.fetch_one(sql).await? >= MAX_TOKENS {
        return Err(Error::new(Code::Conflict, format!("You have {MAX_TOKENS} tokens. Revoke some first.")));
    }
    Ok(())
}
