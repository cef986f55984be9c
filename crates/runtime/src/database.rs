//! The connection pool of a service's own role.

use std::time::Duration;

use anyhow::{Context, Result};
use sqlx::postgres::{PgConnectOptions, PgPoolOptions};
use sqlx::{Connection, PgConnection, PgPool};

/// A ping on every acquire costs a third of the throughput, so only a connection that has rested is checked.
const TRUSTED_IDLE: Duration = Duration::from_secs(1);
/// sqlx sets no TCP keepalive, so only a timeout finds a server that has vanished.
const PING_PATIENCE: Duration = Duration::from_secs(3);

/// Reads a Postgres URL. The error never quotes it, since it holds a password.
pub fn database_options(url: &str) -> Result<PgConnectOptions> {
    Some(url)
        .filter(|url| url.starts_with("postgres://") || url.starts_with("postgresql://"))
        .and_then(|url| url.parse().ok())
        .context("LEASEHOLD_DATABASE_URL is not a URL like postgres://USER:PASSWORD@HOST:5432/DATABASE")
}

pub(crate) async fn connect(options: PgConnectOptions, connections: u32) -> Result<PgPool> {
    // A pool would retry until its timeout and then hide the cause.
    let first = PgConnection::connect_with(&options).await;
    first.context("cannot connect to the database named by LEASEHOLD_DATABASE_URL")?.close().await?;
    Ok(PgPoolOptions::new()
        .max_connections(connections)
        .min_connections(1)
        .acquire_timeout(Duration::from_secs(15))
        .test_before_acquire(false)
        .before_acquire(|connection, facts| {
            Box::pin(async move { Ok(facts.idle_for < TRUSTED_IDLE || answers(connection).await) })
        })
        .after_release(|connection, _| Box::pin(async move { Ok(answers(connection).await) }))
        .connect_lazy_with(options))
}

async fn answers(connection: &mut PgConnection) -> bool {
    matches!(tokio::time::timeout(PING_PATIENCE, connection.ping()).await, Ok(Ok(())))
}
