//! Expires old runs, and with them the changes and versions that nothing else needs.

use std::time::Duration;

use leasehold_errors::Result;
use leasehold_runtime::Process;
use sqlx::PgPool;

const LONGEST_PAUSE: Duration = Duration::from_secs(6 * 3600);

/// Replicas may overlap, since each step can be done twice.
pub fn keep_history(process: &Process, database: PgPool, kept_for: Duration) {
    let pause = (kept_for / 10).clamp(Duration::from_secs(1), LONGEST_PAUSE);
    process.every(pause, "removing old history", database, move |database| sweep(database, kept_for));
}

async fn sweep(database: PgPool, kept_for: Duration) -> Result<()> {
    let due = sqlx::query!(
        r#"SELECT DISTINCT workspace_id AS id, now() - make_interval(secs => $1) AS "horizon!"
           FROM docs.runs WHERE last_write_at < now() - make_interval(secs => $1)"#,
        kept_for.as_secs_f64(),
    );
    for workspace in due.fetch_all(&database).await? {
        sqlx::query!("SELECT FROM docs.expire_runs($1, $2)", workspace.id, workspace.horizon)
            .execute(&database)
            .await?;
        let removal = sqlx::query_scalar!(r#"SELECT docs.remove_expired($1) AS "versions!""#, workspace.id);
        let versions = removal.fetch_one(&database).await?;
        if versions > 0 {
            tracing::info!(workspace = %workspace.id, versions, "removed old versions");
        }
    }
    Ok(())
}
