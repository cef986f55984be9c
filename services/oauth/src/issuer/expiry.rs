//! Revokes grants whose client never came back for them, and deletes what has run out.

use std::sync::Arc;
use std::time::Duration;

use chrono::Utc;
use leasehold_errors::Result;

use super::Granted;
use super::tokens::GRACE;
use crate::Oauth;

pub const INTERVAL: Duration = Duration::from_secs(10);

pub async fn sweep(oauth: Arc<Oauth>) -> Result<()> {
    let abandoned = sqlx::query_as!(
        Granted,
        r#"SELECT g.id, g.workspace_id AS workspace, g.user_id AS "user"
           FROM oauth.authorizations a JOIN oauth.grants g ON g.id = a.grant_id WHERE a.expires_at < now()"#
    );
    for granted in abandoned.fetch_all(&oauth.database).await? {
        granted.revoke(&oauth, granted.lock(&oauth).await?).await?;
    }
    sqlx::query!(
        "WITH handles AS (DELETE FROM oauth.authorizations WHERE grant_id IS NULL AND expires_at < now()),
              clients AS (DELETE FROM oauth.clients WHERE expires_at < now()),
              tokens AS (DELETE FROM oauth.refresh_tokens WHERE expires_at < now())
         UPDATE oauth.refresh_tokens SET successor_salt = NULL WHERE successor_salt IS NOT NULL AND rotated_at < $1",
        Utc::now() - GRACE
    )
    .execute(&oauth.database)
    .await?;
    Ok(())
}
