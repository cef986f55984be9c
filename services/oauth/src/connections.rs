//! The calls by which a person makes, unlocks, locks and revokes their connections.

use chrono::DateTime;
use leasehold_authority::{Family, Kind, Permit};
use leasehold_errors::{Code, Error, Result};
use leasehold_proto::oauth::{
    BeginUnlockRequest, BeginUnlockResponse, Connection, CreateConnectionRequest, CreateConnectionResponse,
    CreateConnectionTokenRequest, CreateConnectionTokenResponse, FinishUnlockRequest, FinishUnlockResponse,
    ListConnectionsRequest, ListConnectionsResponse, LockConnectionRequest, LockConnectionResponse,
    LockEverythingRequest, LockEverythingResponse, RevokeConnectionRequest, RevokeConnectionResponse,
};
use uuid::Uuid;

use crate::audit::Event;
use crate::change::{Change, authorize};
use crate::credentials::{self, NewCredential};
use crate::grants::{self, NewGrant, Which};
use crate::members::Seat;
use crate::{Oauth, input};

pub async fn create_connection(
    oauth: &Oauth,
    permit: Permit,
    request: CreateConnectionRequest,
) -> Result<CreateConnectionResponse> {
    let family = family(&request.family)?;
    let write_scopes = if request.write() { family.write_scopes() } else { &[] };
    let scopes: Vec<String> =
        family.read_scopes().iter().chain(write_scopes).map(|&scope| scope.into()).collect();
    let grant = NewGrant {
        family,
        // Names are stored unencrypted, so the default says nothing of the files.
        name: &input::name(request.name.as_deref(), &format!("{}-agent", family.as_str()))?,
        scopes: &scopes,
        strict: request.strict(),
        documents: &request.documents,
        expires_at: input::expiry(request.expires_at.as_deref())?,
        client_id: None,
    };
    let mut change = Change::in_workspace(&oauth.database, &permit).await?;
    let id = grants::create(&mut change, &permit, grant).await?;
    let connection = find(oauth, &mut change, &permit, id, None).await?;
    change.commit().await?;
    Ok(CreateConnectionResponse { connection: Some(connection) })
}

pub async fn list_connections(
    oauth: &Oauth,
    permit: Permit,
    request: ListConnectionsRequest,
) -> Result<ListConnectionsResponse> {
    let family = request.family.as_deref().map(family).transpose()?;
    let mut sql = oauth.database.acquire().await?;
    authorize(&mut *sql, &permit).await?;
    Ok(ListConnectionsResponse {
        connections: grants::describe(oauth, &mut sql, &permit, None, family).await?,
    })
}

pub async fn create_connection_token(
    oauth: &Oauth,
    permit: Permit,
    request: CreateConnectionTokenRequest,
) -> Result<CreateConnectionTokenResponse> {
    let mut held =
        Held::lock(oauth, &permit, &request.grant_id, request.family.as_deref()).await?.usable()?;
    let name = input::name(request.name.as_deref(), &held.connection.name)?;
    let token = NewCredential {
        user: permit.user(),
        kind: Kind::Connection,
        name: &name,
        scopes: &held.connection.scopes,
        workspace: Some(permit.workspace()),
        grant: Some(held.id),
        lineage: None,
        daily_writes: input::daily_writes(request.daily_writes)?,
        expires_at: input::expiry(request.expires_at.as_deref())?,
    };
    let issued = credentials::issue(held.change.sql(), token).await?;
    Event::by("token_created", &permit).about(issued.id, &name).record(held.change.sql()).await?;
    held.change.commit().await?;
    Ok(CreateConnectionTokenResponse {
        id: issued.id.into(),
        token: issued.token,
        mcp_url: held.connection.mcp_url,
    })
}

pub async fn begin_unlock(
    oauth: &Oauth,
    permit: Permit,
    request: BeginUnlockRequest,
) -> Result<BeginUnlockResponse> {
    let mut held =
        Held::lock(oauth, &permit, &request.grant_id, request.family.as_deref()).await?.usable()?;
    grants::lock(&mut held.change, permit.workspace(), Which::One(held.id), permit.user()).await?;
    Ok(BeginUnlockResponse { revision: held.commit_and_end_leases(oauth, &permit).await?.revision })
}

pub async fn finish_unlock(
    oauth: &Oauth,
    permit: Permit,
    request: FinishUnlockRequest,
) -> Result<FinishUnlockResponse> {
    let lease = input::id(&request.lease_id, "lease")?;
    let deadline =
        DateTime::from_timestamp_millis(request.expires_at).ok_or_else(|| input::no_such("lease"))?;
    let Held { mut change, id, connection } =
        Held::lock(oauth, &permit, &request.grant_id, None).await?.usable()?;
    let attached = sqlx::query!(
        "UPDATE oauth.grants SET lease_id = $3, lease_expires_at = least($4, expires_at)
         WHERE id = $1 AND revision = $2 AND lease_id IS NULL",
        id,
        request.revision,
        lease,
        deadline
    );
    if attached.execute(change.sql()).await?.rows_affected() == 0 {
        let message =
            "The connection was locked or unlocked elsewhere while this unlock ran. Unlock it again.";
        return Err(Error::new(Code::Conflict, message));
    }
    Event::by("connection_unlocked", &permit).about(id, &connection.name).record(change.sql()).await?;
    let connection = find(oauth, &mut change, &permit, id, None).await?;
    change.commit().await?;
    Ok(FinishUnlockResponse { connection: Some(connection) })
}

pub async fn lock_connection(
    oauth: &Oauth,
    permit: Permit,
    request: LockConnectionRequest,
) -> Result<LockConnectionResponse> {
    let mut held = Held::lock(oauth, &permit, &request.grant_id, request.family.as_deref()).await?;
    grants::lock(&mut held.change, permit.workspace(), Which::One(held.id), permit.user()).await?;
    Ok(LockConnectionResponse { connection: Some(held.commit_and_end_leases(oauth, &permit).await?) })
}

pub async fn revoke_connection(
    oauth: &Oauth,
    permit: Permit,
    request: RevokeConnectionRequest,
) -> Result<RevokeConnectionResponse> {
    let mut held = Held::lock(oauth, &permit, &request.grant_id, request.family.as_deref()).await?;
    grants::revoke(&mut held.change, permit.workspace(), Which::One(held.id), permit.user()).await?;
    Ok(RevokeConnectionResponse { connection: Some(held.commit_and_end_leases(oauth, &permit).await?) })
}

pub async fn lock_everything(
    oauth: &Oauth,
    permit: Permit,
    _: LockEverythingRequest,
) -> Result<LockEverythingResponse> {
    let mut change = Change::in_workspace(&oauth.database, &permit).await?;
    let member = (change.seat < Some(Seat::Admin)).then_some(permit.user());
    let which = member.map_or(Which::All, Which::OfMember);
    let locked = grants::lock(&mut change, permit.workspace(), which, permit.user()).await?;
    Event::by("everything_locked", &permit).record(change.sql()).await?;
    change.commit().await?;
    // Key sessions exist only in keyvault, so here its silence is a failure.
    if !oauth.keyvaults.end_all(permit.workspace(), member).await {
        let message =
            "Every connection is locked, but a keyvault did not confirm that its key sessions ended. Retry.";
        return Err(Error::new(Code::Unavailable, message).retry_after(1));
    }
    Ok(LockEverythingResponse { locked })
}

/// One of the caller's grants, read under its workspace's lock.
struct Held {
    change: Change,
    id: Uuid,
    connection: Connection,
}

impl Held {
    async fn lock(oauth: &Oauth, permit: &Permit, grant_id: &str, in_family: Option<&str>) -> Result<Held> {
        let (id, in_family) = (input::id(grant_id, "connection")?, in_family.map(family).transpose()?);
        let mut change = Change::in_workspace(&oauth.database, permit).await?;
        let connection = find(oauth, &mut change, permit, id, in_family).await?;
        Ok(Held { change, id, connection })
    }

    fn usable(self) -> Result<Held> {
        let problem = match self.connection.state.as_str() {
            "locked" | "unlocked" => return Ok(self),
            "invalid" => "A document of this connection was moved or deleted",
            "expired" => "This connection has expired",
            _ => "This connection was revoked",
        };
        let message = format!("{problem}. Make a new connection with `leasehold connect`.");
        Err(Error::new(Code::Conflict, message).detail("state", self.connection.state))
    }

    async fn commit_and_end_leases(mut self, oauth: &Oauth, permit: &Permit) -> Result<Connection> {
        let connection = find(oauth, &mut self.change, permit, self.id, None).await?;
        self.change.commit().await?;
        oauth.keyvaults.end_grant(permit.workspace(), self.id, connection.revision).await;
        Ok(connection)
    }
}

async fn find(
    oauth: &Oauth,
    change: &mut Change,
    permit: &Permit,
    id: Uuid,
    family: Option<Family>,
) -> Result<Connection> {
    let found = grants::describe(oauth, change.sql(), permit, Some(id), family).await?.pop();
    found
        .ok_or_else(|| Error::new(Code::NotFound, "No such connection. `leasehold connections` lists yours."))
}

fn family(name: &str) -> Result<Family> {
    Family::parse(name).ok_or_else(|| Error::invalid("family must be todo, kanban or workspace."))
}
