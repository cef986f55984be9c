//! The Postgres connection that the hot statements reuse.
//!
//! sqlx pings each connection that returns to its pool, and hands out the one that has rested longest. Keeping
//! the last one back saves that round trip, and keeps the work on a backend whose caches are warm.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use leasehold_runtime::Process;
use sqlx::pool::PoolConnection;
use sqlx::{PgPool, Postgres};

/// The pool gets it back this often, so that its checks of age and health still apply.
const RETURN_INTERVAL: Duration = Duration::from_millis(500);

pub struct WarmConnection {
    pool: PgPool,
    kept: Mutex<Option<PoolConnection<Postgres>>>,
}

impl WarmConnection {
    pub(crate) fn start(process: &Process, pool: PgPool) -> Arc<WarmConnection> {
        let warm = Arc::new(WarmConnection { pool, kept: Mutex::default() });
        process.every(RETURN_INTERVAL, "returning the warm connection", warm.clone(), async |warm| {
            warm.take_kept();
            Ok(())
        });
        warm
    }

    pub async fn take(&self) -> sqlx::Result<PoolConnection<Postgres>> {
        match self.take_kept() {
            Some(connection) => Ok(connection),
            None => self.pool.acquire().await,
        }
    }

    /// Only for a connection whose statement has run to its end. Any other is dropped, and so pinged.
    pub fn keep(&self, connection: PoolConnection<Postgres>) {
        *self.kept.lock().expect("no holder panics") = Some(connection);
    }

    fn take_kept(&self) -> Option<PoolConnection<Postgres>> {
        self.kept.lock().expect("no holder panics").take()
    }
}
