//! The OAuth issuer, by which an MCP client asks a person for a connection.
//!
//! One row of `oauth.authorizations` follows a request through `authorize`, `consent` and `tokens`. What it
//! ends in is an ordinary grant with ordinary credentials, so a call with an OAuth token costs nothing extra.

mod address;
mod audience;
pub mod authorize;
pub mod clients;
pub mod consent;
mod documents;
pub mod expiry;
mod metadata;
mod parameters;
mod redirect;
pub mod tokens;

use leasehold_errors::Result;
use uuid::Uuid;

use crate::Oauth;
use crate::change::Change;
use crate::grants::{self, Which};

/// The grant that an approved authorization made.
#[derive(Clone, Copy)]
struct Granted {
    id: Uuid,
    workspace: Uuid,
    user: Uuid,
}

impl Granted {
    async fn lock(self, oauth: &Oauth) -> Result<Change> {
        Change::locking(&oauth.database, &[self.workspace]).await
    }

    /// Ends the grant with its code, its tokens and its lease, and commits `change`.
    async fn revoke(self, oauth: &Oauth, mut change: Change) -> Result<()> {
        grants::revoke(&mut change, self.workspace, Which::One(self.id), self.user).await?;
        sqlx::query!("DELETE FROM oauth.authorizations WHERE grant_id = $1", self.id)
            .execute(change.sql())
            .await?;
        change.commit().await?;
        oauth.keyvaults.end_grant(self.workspace, self.id, i64::MAX).await;
        Ok(())
    }
}
