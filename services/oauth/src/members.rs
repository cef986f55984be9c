//! Seats: who has one, and who may change whose.

use leasehold_authority::Permit;
use leasehold_errors::{Code, Error, Result};
use leasehold_proto::oauth::{
    ListMembersRequest, ListMembersResponse, Member, RemoveMemberRequest, RemoveMemberResponse,
    UpdateMemberRequest, UpdateMemberResponse,
};
use leasehold_proto::rfc3339;
use sqlx::PgExecutor;
use uuid::Uuid;

use crate::audit::Event;
use crate::change::{Change, authorize};
use crate::grants::{self, Which};
use crate::{Oauth, input, invites};

/// In rising order of power.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Seat {
    Viewer,
    Member,
    Admin,
    Owner,
}

impl Seat {
    pub fn as_str(self) -> &'static str {
        match self {
            Seat::Viewer => "viewer",
            Seat::Member => "member",
            Seat::Admin => "admin",
            Seat::Owner => "owner",
        }
    }

    pub fn parse(name: &str) -> Option<Seat> {
        [Seat::Viewer, Seat::Member, Seat::Admin, Seat::Owner].into_iter().find(|seat| seat.as_str() == name)
    }

    /// A seat that can be given to someone.
    pub fn offered(name: &str) -> Result<Seat> {
        let seat = Seat::parse(name).filter(|seat| *seat != Seat::Owner);
        seat.ok_or_else(|| Error::invalid("seat must be admin, member or viewer."))
    }
}

/// Owners and admins manage the seats below their own.
pub fn check_manages(manager: Option<Seat>, managed: Option<Seat>) -> Result<()> {
    let refusal = match managed {
        _ if manager >= Some(Seat::Admin) && manager > managed => return Ok(()),
        _ if manager < Some(Seat::Admin) => "Only the owner or an admin can manage members.",
        Some(Seat::Owner) => "The owner's seat cannot be changed or removed.",
        _ => "Only the owner can make, change or remove an admin.",
    };
    Err(Error::new(Code::Forbidden, refusal))
}

/// An account's first workspace becomes its default.
pub async fn give_seat(change: &mut Change, workspace: Uuid, user: Uuid, seat: Seat) -> Result<()> {
    sqlx::query!(
        "WITH seated AS (INSERT INTO oauth.seats (workspace_id, user_id, seat) VALUES ($1, $2, $3))
         UPDATE oauth.accounts SET default_workspace_id = $1 WHERE id = $2 AND default_workspace_id IS NULL",
        workspace,
        user,
        seat.as_str()
    )
    .execute(change.sql())
    .await?;
    Ok(())
}

pub async fn list_members(
    oauth: &Oauth,
    permit: Permit,
    _: ListMembersRequest,
) -> Result<ListMembersResponse> {
    let invites = match authorize(&oauth.database, &permit).await? >= Some(Seat::Admin) {
        true => invites::pending(&oauth.database, permit.workspace()).await?,
        false => Vec::new(),
    };
    Ok(ListMembersResponse { members: list(&oauth.database, permit.workspace(), None).await?, invites })
}

pub async fn update_member(
    oauth: &Oauth,
    permit: Permit,
    request: UpdateMemberRequest,
) -> Result<UpdateMemberResponse> {
    let (workspace, user) = (permit.workspace(), input::id(&request.user_id, "member")?);
    let mut change = Change::in_workspace(&oauth.database, &permit).await?;
    let before = find(&mut change, workspace, user).await?;
    check_manages(change.seat, Seat::parse(&before.seat))?;
    let seat = Seat::offered(request.seat.as_deref().unwrap_or(&before.seat))?;
    check_manages(change.seat, Some(seat))?;
    let blocked = request.blocked.unwrap_or(before.blocked);
    sqlx::query!(
        "UPDATE oauth.seats SET seat = CASE WHEN $4 THEN 'blocked' ELSE $3 END, held_seat = CASE WHEN $4 THEN $3 END
         WHERE workspace_id = $1 AND user_id = $2",
        workspace,
        user,
        seat.as_str(),
        blocked
    )
    .execute(change.sql())
    .await?;

    if seat.as_str() != before.seat {
        let detail = format!("{}: {} -> {}", before.email, before.seat, seat.as_str());
        Event::by("seat_changed", &permit).about(user, &detail).record(change.sql()).await?;
    }
    if blocked != before.blocked {
        let action = if blocked { "member_blocked" } else { "member_unblocked" };
        Event::by(action, &permit).about(user, &before.email).record(change.sql()).await?;
    }
    if blocked || seat < Seat::Admin {
        invites::withdraw_all_by(&mut change, workspace, user).await?;
    }
    if blocked {
        grants::lock(&mut change, workspace, Which::OfMember(user), permit.user()).await?;
    }
    change.commit().await?;
    if blocked {
        oauth.keyvaults.end_all(workspace, Some(user)).await;
    }
    Ok(UpdateMemberResponse { member: Some(Member { seat: seat.as_str().to_owned(), blocked, ..before }) })
}

pub async fn remove_member(
    oauth: &Oauth,
    permit: Permit,
    request: RemoveMemberRequest,
) -> Result<RemoveMemberResponse> {
    let (workspace, user) = (permit.workspace(), input::id(&request.user_id, "member")?);
    let mut change = Change::in_workspace(&oauth.database, &permit).await?;
    let member = find(&mut change, workspace, user).await?;
    if user != permit.user() || change.seat == Some(Seat::Owner) {
        check_manages(change.seat, Seat::parse(&member.seat))?;
    }
    grants::revoke(&mut change, workspace, Which::OfMember(user), permit.user()).await?;
    invites::withdraw_all_by(&mut change, workspace, user).await?;
    // A personal token that names no workspace ends with its maker's last seat.
    sqlx::query!(
        "WITH unseated AS (
             DELETE FROM oauth.seats WHERE workspace_id = $1 AND user_id = $2
         ), remaining AS (
             SELECT workspace_id FROM oauth.seats WHERE user_id = $2 AND workspace_id <> $1 ORDER BY created_at LIMIT 1
         ), tokens AS (
             UPDATE oauth.credentials SET revoked_at = now()
             WHERE user_id = $2 AND kind = 'pat' AND revoked_at IS NULL
               AND (workspace_id = $1 OR NOT EXISTS (SELECT FROM remaining))
         )
         UPDATE oauth.accounts SET default_workspace_id = (SELECT workspace_id FROM remaining)
         WHERE id = $2 AND default_workspace_id = $1",
        workspace,
        user
    )
    .execute(change.sql())
    .await?;
    Event::by("member_removed", &permit).about(user, &member.email).record(change.sql()).await?;
    change.commit().await?;
    oauth.keyvaults.end_all(workspace, Some(user)).await;
    Ok(RemoveMemberResponse { ok: true })
}

async fn find(change: &mut Change, workspace: Uuid, user: Uuid) -> Result<Member> {
    list(change.sql(), workspace, Some(user)).await?.pop().ok_or_else(|| input::no_such("member"))
}

async fn list(sql: impl PgExecutor<'_>, workspace: Uuid, only: Option<Uuid>) -> Result<Vec<Member>> {
    let members = sqlx::query!(
        "SELECT a.id, a.email, s.seat, s.held_seat, s.created_at
         FROM oauth.seats s JOIN oauth.accounts a ON a.id = s.user_id
         WHERE s.workspace_id = $1 AND a.id = coalesce($2, a.id) ORDER BY s.created_at",
        workspace,
        only
    )
    .map(|row| Member {
        user_id: row.id.into(),
        email: row.email,
        blocked: row.seat == "blocked",
        seat: row.held_seat.unwrap_or(row.seat),
        joined_at: rfc3339(row.created_at),
    });
    Ok(members.fetch_all(sql).await?)
}
