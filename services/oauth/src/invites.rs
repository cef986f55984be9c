//! Invites. The server holds a keyring wrapped under the invite's secret, and the hash of a proof derived
//! from it. The secret itself goes from one person to the other.

use leasehold_authority::Permit;
use leasehold_errors::{Code, Error, Result};
use leasehold_proto::oauth::{
    CreateInviteRequest, CreateInviteResponse, Invite, JoinRequest, JoinResponse, RevokeInviteRequest,
    RevokeInviteResponse,
};
use leasehold_proto::rfc3339;
use sqlx::PgExecutor;
use uuid::Uuid;

use crate::audit::Event;
use crate::change::Change;
use crate::members::{self, Seat, check_manages};
use crate::sessions::{self, Verified};
use crate::throttle::Stranger;
use crate::{Oauth, accounts, credentials, input};

const LIFETIME_DAYS: i32 = 7;
const PROOF_BYTES: usize = 32;
const MAX_WRAPPED_KEYRING_BYTES: usize = 8192;

enum Joiner {
    Known(Verified),
    New { password_hash: String },
}

/// Inviting an address again replaces its earlier invite.
pub async fn create_invite(
    oauth: &Oauth,
    permit: Permit,
    request: CreateInviteRequest,
) -> Result<CreateInviteResponse> {
    let (email, seat) = (input::email(&request.email)?, Seat::offered(&request.seat)?);
    if request.proof.len() != PROOF_BYTES
        || !(1..=MAX_WRAPPED_KEYRING_BYTES).contains(&request.wrapped_keyring.len())
    {
        return Err(Error::invalid("proof must be 32 bytes, and wrappedKeyring a wrapped keyring."));
    }
    let mut change = Change::in_workspace(&oauth.database, &permit).await?;
    check_manages(change.seat, Some(seat))?;
    let earlier = sqlx::query_scalar!(
        "DELETE FROM oauth.invites WHERE workspace_id = $1 AND email = $2 RETURNING seat",
        permit.workspace(),
        email
    );
    check_manages(change.seat, earlier.fetch_optional(change.sql()).await?.as_deref().and_then(Seat::parse))?;
    let id = Uuid::new_v4();
    let expires_at = sqlx::query_scalar!(
        "INSERT INTO oauth.invites (id, workspace_id, invited_by, email, seat, proof_hash, wrapped_keyring, expires_at)
         SELECT $1, $2, $3, $4, $5, $6, $7, now() + $8::int * interval '1 day'
         WHERE NOT EXISTS (
             SELECT FROM oauth.seats s JOIN oauth.accounts a ON a.id = s.user_id WHERE s.workspace_id = $2 AND a.email = $4
         )
         RETURNING expires_at",
        id,
        permit.workspace(),
        permit.user(),
        email,
        seat.as_str(),
        credentials::hash(&request.proof),
        request.wrapped_keyring,
        LIFETIME_DAYS
    )
    .fetch_optional(change.sql())
    .await?
    .ok_or_else(|| Error::new(Code::Conflict, "That address already has a seat. `leasehold members` changes it."))?;
    let detail = format!("{email} as {}", seat.as_str());
    Event::by("member_invited", &permit).about(id, &detail).record(change.sql()).await?;
    change.commit().await?;
    let invite = Invite { id: id.into(), email, seat: request.seat, expires_at: rfc3339(expires_at) };
    Ok(CreateInviteResponse { invite: Some(invite) })
}

pub async fn revoke_invite(
    oauth: &Oauth,
    permit: Permit,
    request: RevokeInviteRequest,
) -> Result<RevokeInviteResponse> {
    let id = input::id(&request.invite_id, "invite")?;
    let mut change = Change::in_workspace(&oauth.database, &permit).await?;
    check_manages(change.seat, None)?;
    let invite = sqlx::query!(
        "DELETE FROM oauth.invites WHERE id = $1 AND workspace_id = $2 RETURNING email, seat",
        id,
        permit.workspace()
    );
    let invite = invite.fetch_optional(change.sql()).await?.ok_or_else(|| input::no_such("invite"))?;
    check_manages(change.seat, Seat::parse(&invite.seat))?;
    Event::by("invite_revoked", &permit).about(id, &invite.email).record(change.sql()).await?;
    change.commit().await?;
    Ok(RevokeInviteResponse { ok: true })
}

pub async fn join(oauth: &Oauth, stranger: Stranger, request: JoinRequest) -> Result<JoinResponse> {
    let email = input::email(&request.email)?;
    let no_invite = || {
        let message =
            "No invite matches that address and code. It may be used or expired: ask for a new one.";
        Error::new(Code::Forbidden, message)
    };
    let lookup = async {
        let invite = sqlx::query!(
            r#"SELECT id, workspace_id, EXISTS (SELECT FROM oauth.accounts WHERE email = $2) AS "has_account!"
               FROM oauth.invites WHERE proof_hash = $1 AND email = $2 AND expires_at > now()"#,
            credentials::hash(&request.proof),
            email
        );
        Ok(invite.fetch_optional(&oauth.database).await?)
    };
    let found = stranger.attempt(&oauth.database, &email, lookup).await?.ok_or_else(no_invite)?;
    let joiner = if found.has_account {
        let verified = sessions::check_password(oauth, &stranger, &email, request.password).await?;
        let message = "That address already has an account here, and this is not its password.";
        Joiner::Known(verified.ok_or_else(|| Error::new(Code::Unauthenticated, message))?)
    } else {
        Joiner::New { password_hash: oauth.passwords.hash(request.password).await? }
    };

    let workspace = found.workspace_id;
    let mut change = Change::locking(&oauth.database, &[workspace]).await?;
    let invite =
        sqlx::query!("DELETE FROM oauth.invites WHERE id = $1 RETURNING seat, wrapped_keyring", found.id);
    let invite = invite.fetch_optional(change.sql()).await?.ok_or_else(no_invite)?;
    let user = match joiner {
        Joiner::Known(verified) => verified.hold(change.sql()).await.map(|_| verified.user)?,
        Joiner::New { password_hash } => accounts::create(change.sql(), &email, &password_hash).await?,
    };
    members::give_seat(&mut change, workspace, user, Seat::offered(&invite.seat)?).await?;
    let joined = Event::new("member_joined", user).within(Some(workspace)).about(found.id, &invite.seat);
    joined.record(change.sql()).await?;
    let session = sessions::start(change.sql(), user, &stranger).await?;
    change.commit().await?;
    Ok(JoinResponse {
        token: session.token,
        expires_at: session.expires_at,
        user_id: user.into(),
        workspace_id: workspace.into(),
        seat: invite.seat,
        wrapped_keyring: invite.wrapped_keyring,
    })
}

pub async fn pending(sql: impl PgExecutor<'_>, workspace: Uuid) -> Result<Vec<Invite>> {
    let invites = sqlx::query!(
        "SELECT id, email, seat, expires_at FROM oauth.invites
         WHERE workspace_id = $1 AND expires_at > now() ORDER BY expires_at",
        workspace
    )
    .map(|row| Invite {
        id: row.id.into(),
        email: row.email,
        seat: row.seat,
        expires_at: rfc3339(row.expires_at),
    });
    Ok(invites.fetch_all(sql).await?)
}

/// Otherwise someone who is shut out could come back through an invite of their own making.
pub async fn withdraw_all_by(change: &mut Change, workspace: Uuid, inviter: Uuid) -> Result<()> {
    sqlx::query!("DELETE FROM oauth.invites WHERE workspace_id = $1 AND invited_by = $2", workspace, inviter)
        .execute(change.sql())
        .await?;
    Ok(())
}
