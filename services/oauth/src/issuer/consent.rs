//! A person's answer. The family and the most that can be given come from the request, never from the page.

use chrono::{DateTime, TimeDelta, Utc};
use leasehold_authority::{Family, Permit};
use leasehold_errors::{Code, Error, Result};
use leasehold_proto::oauth::{
    ApproveConsentRequest, ApproveConsentResponse, DenyConsentRequest, DenyConsentResponse,
    DescribeConsentRequest, DescribeConsentResponse,
};
use leasehold_proto::rfc3339;
use sqlx::PgExecutor;
use url::Url;
use uuid::Uuid;

use super::audience::is_write;
use super::authorize::Browser;
use super::{Granted, clients, documents, redirect};
use crate::Oauth;
use crate::change::{Change, authorize};
use crate::credentials::{hash, random_token};
use crate::grants::{self, NewGrant};

/// The longest that OAuth recommends, since the person may unlock the grant before going back.
const CODE_LIFETIME: TimeDelta = TimeDelta::minutes(10);

/// An authorization whose code, if it has one, is still unused.
struct Open {
    id: Uuid,
    client_id: String,
    client_name: String,
    redirect_uri: String,
    state: Option<String>,
    family: String,
    scopes: Vec<String>,
    grant_id: Option<Uuid>,
    expires_at: DateTime<Utc>,
}

impl Open {
    /// Inside a transaction this also holds the row, so a handle is answered once.
    async fn find(sql: impl PgExecutor<'_>, handle: &str, browser: Browser) -> Result<Open> {
        let open = sqlx::query_as!(
            Open,
            "SELECT id, client_id, client_name, redirect_uri, state, family, scopes, grant_id, expires_at
             FROM oauth.authorizations
             WHERE handle_hash = $1 AND browser_hash = $2 AND NOT redeemed AND expires_at > clock_timestamp()
             FOR UPDATE",
            hash(handle),
            browser.0
        );
        open.fetch_optional(sql).await?.ok_or_else(over)
    }

    fn unanswered(self) -> Result<Open> {
        if self.grant_id.is_some() { Err(over()) } else { Ok(self) }
    }

    fn answer(&self, oauth: &Oauth, outcome: (&str, &str)) -> Result<String> {
        redirect::answer(&self.redirect_uri, &[outcome], self.state.as_deref(), &oauth.settings.public_url)
    }
}

fn over() -> Error {
    let message = "This request was already answered, has expired, or began in another browser. Start again from \
                   your MCP client.";
    Error::new(Code::NotFound, message)
}

pub async fn describe_consent(
    oauth: &Oauth,
    (permit, browser): (Permit, Browser),
    request: DescribeConsentRequest,
) -> Result<DescribeConsentResponse> {
    authorize(&oauth.database, &permit).await?;
    let open = Open::find(&oauth.database, &request.handle, browser).await?.unanswered()?;
    let redirect = redirect::parsed(&open.redirect_uri)?;
    let host = |url: &Url| url.host_str().unwrap_or_default().to_owned();
    Ok(DescribeConsentResponse {
        client_name: open.client_name,
        client_host: documents::url_of(&open.client_id).as_ref().map(host),
        redirect_host: host(&redirect),
        redirect_is_local: redirect::is_loopback(&redirect) || redirect.scheme() != "https",
        family: open.family,
        write_requested: open.scopes.iter().any(|scope| is_write(scope)),
        scopes: open.scopes,
        expires_at: rfc3339(open.expires_at),
    })
}

pub async fn approve_consent(
    oauth: &Oauth,
    (permit, browser): (Permit, Browser),
    request: ApproveConsentRequest,
) -> Result<ApproveConsentResponse> {
    let mut change = Change::in_workspace(&oauth.database, &permit).await?;
    let mut open = Open::find(change.sql(), &request.handle, browser).await?.unanswered()?;
    if request.write() && !open.scopes.iter().any(|scope| is_write(scope)) {
        return Err(Error::invalid("The client asked only to read, so it cannot be allowed to write."));
    }
    open.scopes.retain(|scope| request.write() || !is_write(scope));
    let grant = NewGrant {
        family: Family::parse(&open.family)
            .ok_or_else(|| Error::internal("an authorization has no family"))?,
        name: &open.client_name,
        scopes: &open.scopes,
        strict: request.strict(),
        documents: &request.documents,
        expires_at: None,
        client_id: Some(&open.client_id),
    };
    let (grant, code) = (grants::create(&mut change, &permit, grant).await?, random_token("lh_code_"));
    sqlx::query!(
        "UPDATE oauth.authorizations SET grant_id = $2, code_hash = $3, scopes = $4, expires_at = $5 WHERE id = $1",
        open.id,
        grant,
        hash(&code),
        &open.scopes,
        Utc::now() + CODE_LIFETIME
    )
    .execute(change.sql())
    .await?;
    clients::keep(change.sql(), &open.client_id).await?;
    let connection = grants::describe(oauth, change.sql(), &permit, Some(grant), None).await?.pop();
    let redirect_to = open.answer(oauth, ("code", &code))?;
    change.commit().await?;
    Ok(ApproveConsentResponse { connection, redirect_to })
}

pub async fn deny_consent(
    oauth: &Oauth,
    (permit, browser): (Permit, Browser),
    request: DenyConsentRequest,
) -> Result<DenyConsentResponse> {
    let mut change = Change::in_workspace(&oauth.database, &permit).await?;
    let open = Open::find(change.sql(), &request.handle, browser).await?;
    if let Some(id) = open.grant_id {
        if grants::describe(oauth, change.sql(), &permit, Some(id), None).await?.is_empty() {
            return Err(over());
        }
        Granted { id, workspace: permit.workspace(), user: permit.user() }.revoke(oauth, change).await?;
    } else {
        sqlx::query!("DELETE FROM oauth.authorizations WHERE id = $1", open.id).execute(change.sql()).await?;
        change.commit().await?;
    }
    Ok(DenyConsentResponse { redirect_to: open.answer(oauth, ("error", "access_denied"))? })
}
