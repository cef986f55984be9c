//! Personal access tokens.

use leasehold_authority::{Kind, Need, Permit};
use leasehold_errors::{Error, Result};
use leasehold_proto::oauth::{
    CreateTokenRequest, CreateTokenResponse, IntrospectRequest, IntrospectResponse, ListTokensRequest,
    ListTokensResponse, RevokeTokenRequest, RevokeTokenResponse,
};
use leasehold_proto::rfc3339;

use crate::audit::Event;
use crate::change::{Change, authorize};
use crate::credentials::{self, NewCredential};
use crate::{Oauth, input};

const SCOPES: [&str; 8] = [
    "documents:read",
    "documents:write",
    "records:read",
    "records:write",
    "assets:read",
    "assets:write",
    "agent:invoke",
    "full",
];

pub async fn create_token(
    oauth: &Oauth,
    permit: Permit,
    request: CreateTokenRequest,
) -> Result<CreateTokenResponse> {
    let name = input::name(request.name.as_deref(), "Personal token")?;
    let scopes = checked_scopes(&request.scopes)?;
    let expires_at = input::expiry(request.expires_at.as_deref())?;
    let daily_writes = input::daily_writes(request.daily_writes)?;
    let workspace = request.workspace_id.map(|id| input::id(&id, "workspace")).transpose()?;
    let permit = match workspace {
        None => permit,
        Some(workspace) if workspace == permit.workspace() => permit.for_need(Need::Session)?,
        Some(_) => return Err(input::no_such("workspace")),
    };
    let mut change = Change::in_account(&oauth.database, &permit).await?;
    let token = NewCredential {
        user: permit.user(),
        kind: Kind::Pat,
        name: &name,
        scopes: &scopes,
        workspace,
        grant: None,
        lineage: None,
        daily_writes,
        expires_at,
    };
    let issued = credentials::issue(change.sql(), token).await?;
    Event::new("token_created", permit.user())
        .about(issued.id, &name)
        .within(workspace)
        .record(change.sql())
        .await?;
    change.commit().await?;
    Ok(CreateTokenResponse {
        id: issued.id.into(),
        token: issued.token,
        name,
        scopes,
        workspace_id: workspace.map(Into::into),
        expires_at: expires_at.map(rfc3339),
    })
}

pub async fn list_tokens(oauth: &Oauth, permit: Permit, _: ListTokensRequest) -> Result<ListTokensResponse> {
    authorize(&oauth.database, &permit).await?;
    let tokens = credentials::list(&oauth.database, permit.user(), Kind::Pat).await?;
    Ok(ListTokensResponse { tokens: tokens.into_iter().map(|(_, token)| token).collect() })
}

/// Revoking a token twice succeeds, so that a retry is safe.
pub async fn revoke_token(
    oauth: &Oauth,
    permit: Permit,
    request: RevokeTokenRequest,
) -> Result<RevokeTokenResponse> {
    let id = input::id(&request.token_id, "token")?;
    let mut change = Change::in_account(&oauth.database, &permit).await?;
    let token = sqlx::query!(
        r#"UPDATE oauth.credentials SET revoked_at = coalesce(revoked_at, now())
           WHERE id = $1 AND user_id = $2 AND kind IN ('pat', 'connection')
           RETURNING name, workspace_id, revoked_at = now() AS "just_now!""#,
        id,
        permit.user()
    );
    let token = token.fetch_optional(change.sql()).await?.ok_or_else(|| input::no_such("token"))?;
    if token.just_now {
        let event =
            Event::new("token_revoked", permit.user()).about(id, &token.name).within(token.workspace_id);
        event.record(change.sql()).await?;
    }
    change.commit().await?;
    Ok(RevokeTokenResponse { ok: true })
}

pub async fn introspect(oauth: &Oauth, permit: Permit, _: IntrospectRequest) -> Result<IntrospectResponse> {
    let bound_workspace = sqlx::query_scalar!(
        "SELECT c.workspace_id FROM oauth.authorize($1, $2) caller JOIN oauth.credentials c ON c.id = caller.credential_id",
        permit.proof(),
        permit.need()
    );
    // The Automation API calls a sign-in session a JWT, whatever its token looks like.
    let token_kind = match permit.ticket().kind {
        Kind::Session => "jwt",
        Kind::Pat | Kind::Connection => "pat",
        Kind::Oauth => "oauth",
    };
    Ok(IntrospectResponse {
        user_id: permit.user().into(),
        scopes: permit.ticket().scopes.clone(),
        workspace_id: bound_workspace.fetch_one(&oauth.database).await?.map(Into::into),
        token_kind: token_kind.to_owned(),
    })
}

/// In the order given, without repeats.
fn checked_scopes(asked: &[String]) -> Result<Vec<String>> {
    let refusal = |problem: String| Error::invalid(format!("{problem} Choose from {}.", SCOPES.join(", ")));
    let mut scopes = Vec::new();
    for scope in asked {
        if scope.starts_with("todo:") || scope.starts_with("kanban:") {
            return Err(refusal(
                "TODO and Kanban scopes belong to a connection: run `leasehold connect`.".into(),
            ));
        } else if !SCOPES.contains(&scope.as_str()) {
            return Err(refusal(format!("{:?} is not a scope.", &scope[..scope.floor_char_boundary(40)])));
        } else if !scopes.contains(scope) {
            scopes.push(scope.clone());
        }
    }
    if scopes.is_empty() { Err(refusal("A token needs at least one scope.".into())) } else { Ok(scopes) }
}
