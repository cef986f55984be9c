//! Notes what has expired, and deletes rows that can no longer matter. Any number of replicas may run it.

use std::sync::Arc;
use std::time::Duration;

use leasehold_errors::Result;

use crate::{Oauth, audit, tickets};

pub const INTERVAL: Duration = Duration::from_secs(300);

/// Ended tokens and grants stay for 30 days, so that an attempt to use one is still traced to it.
pub async fn sweep(oauth: Arc<Oauth>) -> Result<()> {
    tickets::publish_key(&oauth).await?;
    audit::note_expiries(&oauth.database, None).await?;
    sqlx::query!("DELETE FROM oauth.throttles WHERE key IN (SELECT key FROM oauth.throttles WHERE closes_at < now() FOR UPDATE SKIP LOCKED)")
        .execute(&oauth.database)
        .await?;
    sqlx::query!(
        "WITH codes AS (DELETE FROM oauth.setup_codes WHERE expires_at < now()),
              invites AS (DELETE FROM oauth.invites WHERE expires_at < now()),
              counts AS (DELETE FROM oauth.write_counts WHERE day < current_date - 2),
              keys AS (DELETE FROM oauth.ticket_keys WHERE published_at < now() - interval '1 day'),
              tokens AS (DELETE FROM oauth.credentials WHERE least(revoked_at, expires_at) < now() - interval '30 days'),
              grants AS (DELETE FROM oauth.grants WHERE least(revoked_at, expires_at) < now() - interval '30 days')
         DELETE FROM oauth.audit_events WHERE at < now() - $1::int * interval '1 day'",
        oauth.settings.audit_days
    )
    .execute(&oauth.database)
    .await?;
    Ok(())
}
