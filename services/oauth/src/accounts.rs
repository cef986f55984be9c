//! Making an account with a set-up code, and looking after it.

use aws_lc_rs::constant_time::verify_slices_are_equal;
use leasehold_authority::{Kind, Permit};
use leasehold_errors::{Code, Error, Result};
use leasehold_proto::oauth::{
    ChangePasswordRequest, ChangePasswordResponse, GetAccountRequest, GetAccountResponse, GetSetupRequest,
    GetSetupResponse, SetUpRequest, SetUpResponse, WorkspaceSeat,
};
use secrecy::ExposeSecret;
use sqlx::{PgConnection, PgExecutor};
use uuid::Uuid;

use crate::audit::Event;
use crate::change::{Change, authorize};
use crate::members::{self, Seat};
use crate::throttle::Stranger;
use crate::{Oauth, credentials, input, sessions};

pub async fn get_setup(oauth: &Oauth, _: Stranger, _: GetSetupRequest) -> Result<GetSetupResponse> {
    Ok(GetSetupResponse { needed: !any_account(&oauth.database).await? })
}

pub async fn set_up(oauth: &Oauth, stranger: Stranger, request: SetUpRequest) -> Result<SetUpResponse> {
    let email = input::email(&request.email)?;
    let code_hash = credentials::hash(request.setup_code.trim());
    let wrong_code = || {
        let message = "The set-up code is wrong, or has been used. To sign in, run `leasehold login`; \
                       the operator makes new codes with `leasehold admin setup-code`.";
        Error::new(Code::Forbidden, message)
    };
    // A trial that is rolled back, so that a wrong code costs no password hash and a right one holds no lock.
    let trial = async {
        let mut trial = oauth.database.begin().await?;
        Ok(spend_code(oauth, &mut trial, &code_hash).await?.then_some(()))
    };
    stranger.attempt(&oauth.database, &email, trial).await?.ok_or_else(wrong_code)?;
    let password_hash = oauth.passwords.hash(request.password).await?;

    // The lock of no workspace puts set-ups in a line, so that only one can be the first.
    let mut change = Change::locking(&oauth.database, &[Uuid::nil()]).await?;
    if !spend_code(oauth, change.sql(), &code_hash).await? {
        return Err(wrong_code());
    }
    let (user, workspace) = (create(change.sql(), &email, &password_hash).await?, Uuid::new_v4());
    sqlx::query!("INSERT INTO oauth.workspaces (id, owner_id) VALUES ($1, $2)", workspace, user)
        .execute(change.sql())
        .await?;
    members::give_seat(&mut change, workspace, user, Seat::Owner).await?;
    Event::new("workspace_created", user).record(change.sql()).await?;
    let session = sessions::start(change.sql(), user, &stranger).await?;
    change.commit().await?;
    Ok(SetUpResponse {
        token: session.token,
        expires_at: session.expires_at,
        user_id: user.into(),
        workspace_id: workspace.into(),
    })
}

pub async fn create(sql: &mut PgConnection, email: &str, password_hash: &str) -> Result<Uuid> {
    let created = sqlx::query_scalar!(
        "INSERT INTO oauth.accounts (id, email, password_hash) VALUES ($1, lower($2), $3)
         ON CONFLICT (email) DO NOTHING RETURNING id",
        Uuid::new_v4(),
        email,
        password_hash
    );
    let taken = || Error::new(Code::Conflict, "That address already has an account. Run `leasehold login`.");
    created.fetch_optional(sql).await?.ok_or_else(taken)
}

/// Personal tokens may ask too, since a client needs a workspace's id before it can open a key session.
pub async fn get_account(oauth: &Oauth, permit: Permit, _: GetAccountRequest) -> Result<GetAccountResponse> {
    authorize(&oauth.database, &permit).await?;
    if !matches!(permit.ticket().kind, Kind::Session | Kind::Pat) {
        return Err(Error::new(Code::ForbiddenScope, "A connection's token reaches only its own tools."));
    }
    let account = sqlx::query!(
        "SELECT a.email, c.workspace_id AS bound_workspace, a.default_workspace_id
         FROM oauth.credentials c JOIN oauth.accounts a ON a.id = c.user_id WHERE c.id = $1",
        permit.ticket().credential
    )
    .fetch_one(&oauth.database)
    .await?;
    let workspaces = sqlx::query_as!(
        WorkspaceSeat,
        r#"SELECT w.id::text AS "workspace_id!", owner.email AS owner_email, s.seat, w.plan
           FROM oauth.seats s
           JOIN oauth.workspaces w ON w.id = s.workspace_id JOIN oauth.accounts owner ON owner.id = w.owner_id
           WHERE s.user_id = $1 AND s.seat <> 'blocked' AND w.id = coalesce($2, w.id) ORDER BY s.created_at"#,
        permit.user(),
        account.bound_workspace
    );
    Ok(GetAccountResponse {
        user_id: permit.user().into(),
        email: account.email,
        workspace_id: account.bound_workspace.or(account.default_workspace_id).map(Into::into),
        workspaces: workspaces.fetch_all(&oauth.database).await?,
    })
}

pub async fn change_password(
    oauth: &Oauth,
    permit: Permit,
    request: ChangePasswordRequest,
) -> Result<ChangePasswordResponse> {
    authorize(&oauth.database, &permit).await?;
    let email = sqlx::query_scalar!("SELECT email FROM oauth.accounts WHERE id = $1", permit.user());
    let email = email.fetch_one(&oauth.database).await?;
    // A stolen session must not be a faster way to guess the password than signing in.
    let guesser = Stranger { network: format!("the sessions of {}", permit.user()) };
    if sessions::check_password(oauth, &guesser, &email, request.current_password).await?.is_none() {
        return Err(Error::new(Code::Forbidden, "The current password is wrong."));
    }
    let password_hash = oauth.passwords.hash(request.new_password).await?;
    let mut change = Change::in_account(&oauth.database, &permit).await?;
    set_password(&mut change, permit.user(), &password_hash, Some(permit.ticket().credential)).await?;
    change.commit().await?;
    Ok(ChangePasswordResponse { ok: true })
}

/// Ends every session of the account but `kept_session`.
pub async fn set_password(
    change: &mut Change,
    user: Uuid,
    hash: &str,
    kept_session: Option<Uuid>,
) -> Result<()> {
    sqlx::query!("UPDATE oauth.accounts SET password_hash = $2 WHERE id = $1", user, hash)
        .execute(change.sql())
        .await?;
    sqlx::query!(
        "UPDATE oauth.credentials SET revoked_at = now()
         WHERE user_id = $1 AND kind = 'session' AND revoked_at IS NULL AND id IS DISTINCT FROM $2",
        user,
        kept_session
    )
    .execute(change.sql())
    .await?;
    Event::new("password_changed", user).record(change.sql()).await
}

async fn any_account(sql: impl PgExecutor<'_>) -> Result<bool> {
    Ok(sqlx::query_scalar!(r#"SELECT EXISTS (SELECT FROM oauth.accounts) AS "any!""#).fetch_one(sql).await?)
}

/// The configured code is spent by the first account's existence; an issued one, by deleting it.
async fn spend_code(oauth: &Oauth, sql: &mut PgConnection, code_hash: &[u8]) -> Result<bool> {
    let configured = oauth.settings.setup_code.as_ref().map(|code| code.expose_secret().trim());
    let is_configured = configured.is_some_and(|code| {
        !code.is_empty() && verify_slices_are_equal(&credentials::hash(code), code_hash).is_ok()
    });
    if is_configured {
        return Ok(!any_account(sql).await?);
    }
    let spent =
        sqlx::query!("DELETE FROM oauth.setup_codes WHERE code_hash = $1 AND expires_at > now()", code_hash);
    Ok(spent.execute(sql).await?.rows_affected() == 1)
}
