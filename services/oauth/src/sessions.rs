//! Signing in and out.

use chrono::{TimeDelta, Utc};
use leasehold_authority::{Kind, Permit};
use leasehold_errors::{Code, Error, Result};
use leasehold_proto::oauth::{
    ListSessionsRequest, ListSessionsResponse, RevokeSessionRequest, RevokeSessionResponse, Session,
    SignInRequest, SignInResponse, SignOutRequest, SignOutResponse,
};
use leasehold_proto::rfc3339;
use sqlx::PgConnection;
use uuid::Uuid;

use crate::audit::Event;
use crate::change::{Change, authorize};
use crate::credentials::{self, NewCredential};
use crate::throttle::Stranger;
use crate::{Oauth, input};

/// A session ends after this long without use.
pub const IDLE_DAYS: i32 = 30;

pub struct Started {
    pub token: String,
    pub expires_at: String,
}

/// An account whose password has just been checked.
pub struct Verified {
    pub user: Uuid,
    password_hash: String,
}

impl Verified {
    /// Holds off a change of password until the transaction ends, so that the change ends the new session
    /// too. Gives the account's default workspace.
    pub async fn hold(&self, sql: &mut PgConnection) -> Result<Option<Uuid>> {
        let unchanged = sqlx::query_scalar!(
            "SELECT default_workspace_id FROM oauth.accounts WHERE id = $1 AND password_hash = $2 FOR NO KEY UPDATE",
            self.user,
            self.password_hash
        );
        unchanged.fetch_optional(sql).await?.ok_or_else(wrong_password)
    }
}

pub async fn sign_in(oauth: &Oauth, stranger: Stranger, request: SignInRequest) -> Result<SignInResponse> {
    let email = input::email(&request.email)?;
    let verified =
        check_password(oauth, &stranger, &email, request.password).await?.ok_or_else(wrong_password)?;
    let mut transaction = oauth.database.begin().await?;
    let workspace = verified.hold(&mut transaction).await?;
    let Started { token, expires_at } = start(&mut transaction, verified.user, &stranger).await?;
    transaction.commit().await?;
    Ok(SignInResponse {
        token,
        expires_at,
        user_id: verified.user.into(),
        workspace_id: workspace.map(Into::into),
    })
}

/// Throttled, and alike for a wrong password and an unknown address.
pub async fn check_password(
    oauth: &Oauth,
    stranger: &Stranger,
    email: &str,
    password: String,
) -> Result<Option<Verified>> {
    let check = async {
        let account = sqlx::query_as!(
            Verified,
            "SELECT id AS user, password_hash FROM oauth.accounts WHERE email = $1",
            email
        );
        let account = account.fetch_optional(&oauth.database).await?;
        let stored = account.as_ref().map(|account| account.password_hash.as_str());
        if oauth.passwords.matches(password, stored).await? {
            return Ok(account);
        }
        let user = account.map_or(Uuid::nil(), |account| account.user);
        Event::new("sign_in_failed", user).about(user, &stranger.network).record(&oauth.database).await?;
        Ok(None)
    };
    stranger.attempt(&oauth.database, email, check).await
}

pub async fn start(sql: &mut PgConnection, user: Uuid, stranger: &Stranger) -> Result<Started> {
    let expires_at = Utc::now() + TimeDelta::days(IDLE_DAYS.into());
    let session = NewCredential {
        user,
        kind: Kind::Session,
        name: "sign-in",
        scopes: &["full".to_owned()],
        workspace: None,
        grant: None,
        lineage: None,
        daily_writes: None,
        expires_at: Some(expires_at),
    };
    let issued = credentials::issue(sql, session).await?;
    Event::new("signed_in", user).about(issued.id, &stranger.network).record(sql).await?;
    Ok(Started { token: issued.token, expires_at: rfc3339(expires_at) })
}

pub async fn sign_out(oauth: &Oauth, permit: Permit, _: SignOutRequest) -> Result<SignOutResponse> {
    end(oauth, &permit, permit.ticket().credential).await?;
    Ok(SignOutResponse { ok: true })
}

pub async fn revoke_session(
    oauth: &Oauth,
    permit: Permit,
    request: RevokeSessionRequest,
) -> Result<RevokeSessionResponse> {
    end(oauth, &permit, input::id(&request.session_id, "session")?).await?;
    Ok(RevokeSessionResponse { ok: true })
}

pub async fn list_sessions(
    oauth: &Oauth,
    permit: Permit,
    _: ListSessionsRequest,
) -> Result<ListSessionsResponse> {
    authorize(&oauth.database, &permit).await?;
    let current = permit.ticket().credential.to_string();
    let sessions = credentials::list(&oauth.database, permit.user(), Kind::Session).await?;
    let sessions = sessions.into_iter().map(|(_, token)| Session {
        current: token.id == current,
        id: token.id,
        created_at: token.created_at,
        expires_at: token.expires_at.unwrap_or_default(),
        last_used_at: token.last_used_at,
    });
    Ok(ListSessionsResponse { sessions: sessions.collect() })
}

async fn end(oauth: &Oauth, permit: &Permit, session: Uuid) -> Result<()> {
    let mut change = Change::in_account(&oauth.database, permit).await?;
    let ended = sqlx::query!(
        "UPDATE oauth.credentials SET revoked_at = now()
         WHERE id = $1 AND user_id = $2 AND kind = 'session' AND revoked_at IS NULL",
        session,
        permit.user()
    );
    if ended.execute(change.sql()).await?.rows_affected() == 0 {
        return Err(input::no_such("session"));
    }
    Event::new("signed_out", permit.user()).about(session, "").record(change.sql()).await?;
    change.commit().await
}

pub fn wrong_password() -> Error {
    Error::new(Code::Unauthenticated, "The email address or password is wrong.")
}
