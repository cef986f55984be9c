//! Expires old runs, and with them the changes and versions that nothing else needs.

use std::time::Duration;

use leasehold_errors::Result;
use sqlx::PgPool;

const LONGEST_PAUSE: Duration = Duration::from_secs(6 * 3600);

/// Runs until it is dropped. Replicas may overlap, since each step can be done twice.
pub async fn keep_history(database: PgPool, kept_for: Duration) {
    let pause = (kept_for / 10).clamp(Duration::from_secs(1), LONGEST_PAUSE);
    loop {
        if let Err(error) = sweep(&database, kept_for).await {
            tracing::warn!(code = error.code.as_str(), "old history was not removed");
        }
        tokio::time::sleep(pause).await;
    }
}

async fn sweep(database: &PgPool, kept_for: Duration) -> Result<()> {
    let due = sqlx::query!(
        r#"SELECT DISTINCT workspace_id AS id, now() - make_interval(secs => $1) AS "horizon!"
           FROM docs.runs WHERE last_write_at < now() - make_interval(secs => $1)"#,
        kept_for.as_secs_f64(),
    );
    for workspace in due.fetch_all(database).await? {
        sqlx::query!("SELECT FROM docs.expire_runs($1, $2)", workspace.id, workspace.horizon)
            .execute(database)
            .await?;
        let removal = sqlx::query_scalar!(r#"SELECT docs.remove_expired($1) AS "versions!""#, workspace.id);
        let versions = removal.fetch_one(database).await?;
        if versions > 0 {
            tracing::info!(workspace = %workspace.id, versions, "removed old versions");
        }
    }
    Ok(())
}
