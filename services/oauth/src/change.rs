//! The live predicate, and the transaction in which authority changes.

use leasehold_authority::Permit;
use leasehold_errors::Result;
use sqlx::{PgConnection, PgExecutor, PgPool, Postgres, Transaction};
use uuid::Uuid;

use crate::members::Seat;

/// Passes the live predicate. Gives the caller's seat in the ticket's workspace, if they have one.
pub async fn authorize(database: impl PgExecutor<'_>, permit: &Permit) -> Result<Option<Seat>> {
    let seat = sqlx::query_scalar!("SELECT seat FROM oauth.authorize($1, $2)", permit.proof(), permit.need());
    Ok(seat.fetch_one(database).await?.as_deref().and_then(Seat::parse))
}

/// A transaction that holds workspace locks. Every commit that began before it has ended, and every later
/// one will see what it wrote.
pub struct Change {
    transaction: Transaction<'static, Postgres>,
    /// The caller's seat, read under the lock.
    pub seat: Option<Seat>,
}

impl Change {
    /// Locks the permit's workspace, and then checks that the permit still stands.
    pub async fn in_workspace(database: &PgPool, permit: &Permit) -> Result<Change> {
        // Asked twice, so that a stranger cannot hold up a workspace by naming it.
        authorize(database, permit).await?;
        Change::locking(database, &[permit.workspace()]).await?.authorized(permit).await
    }

    /// The same for every workspace that the caller's sessions and personal tokens reach.
    pub async fn in_account(database: &PgPool, permit: &Permit) -> Result<Change> {
        authorize(database, permit).await?;
        let seats =
            sqlx::query_scalar!("SELECT workspace_id FROM oauth.seats WHERE user_id = $1", permit.user());
        Change::locking(database, &seats.fetch_all(database).await?).await?.authorized(permit).await
    }

    /// For callers whose authority is not a ticket: an invite, an OAuth client, the operator.
    pub async fn locking(database: &PgPool, workspaces: &[Uuid]) -> Result<Change> {
        let mut transaction = database.begin().await?;
        sqlx::query!("SELECT FROM oauth.lock_workspaces($1)", workspaces).execute(&mut *transaction).await?;
        Ok(Change { transaction, seat: None })
    }

    pub fn sql(&mut self) -> &mut PgConnection {
        &mut self.transaction
    }

    pub async fn commit(self) -> Result<()> {
        Ok(self.transaction.commit().await?)
    }

    async fn authorized(mut self, permit: &Permit) -> Result<Change> {
        self.seat = authorize(self.sql(), permit).await?;
        Ok(self)
    }
}
