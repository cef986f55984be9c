//! The token and revocation endpoints. They read a grant and can end it, but never otherwise change it.

use aws_lc_rs::hmac;
use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use chrono::{DateTime, TimeDelta, Utc};
use leasehold_authority::{Family, Kind};
use leasehold_errors::{Error, Result};
use leasehold_proto::oauth::{
    IssueTokensRequest, IssueTokensResponse, RevokeIssuedTokenRequest, RevokeIssuedTokenResponse,
};
use uuid::Uuid;

use super::parameters::{Parameters, refusal};
use super::{Granted, audience, clients};
use crate::Oauth;
use crate::change::Change;
use crate::credentials::{self, NewCredential, hash, random_token};
use crate::throttle::{Stranger, Throttle};

const FROM_ONE_ADDRESS: Throttle = Throttle { limit: 600, seconds: 60, of: "token requests" };
const ACCESS_LIFETIME: TimeDelta = TimeDelta::hours(1);
const REFRESH_LIFETIME: TimeDelta = TimeDelta::days(90);
/// Processes that share a refresh token all present it at about the same moment.
pub(super) const GRACE: TimeDelta = TimeDelta::seconds(60);

pub async fn issue_tokens(
    oauth: &Oauth,
    stranger: Stranger,
    request: IssueTokensRequest,
) -> Result<IssueTokensResponse> {
    let parameters = Parameters(request.parameters);
    let client = admit(oauth, stranger, &parameters).await?;
    match parameters.required("grant_type")? {
        "authorization_code" => redeem_code(oauth, client, &parameters).await,
        "refresh_token" => refresh(oauth, client, &parameters).await,
        _ => Err(refusal("unsupported_grant_type", "Send grant_type=authorization_code or refresh_token.")),
    }
}

/// An unknown token, or another client's, succeeds and changes nothing.
pub async fn revoke_issued_token(
    oauth: &Oauth,
    stranger: Stranger,
    request: RevokeIssuedTokenRequest,
) -> Result<RevokeIssuedTokenResponse> {
    let parameters = Parameters(request.parameters);
    let client = admit(oauth, stranger, &parameters).await?;
    let granted = sqlx::query_as!(
        Granted,
        r#"SELECT g.id, g.workspace_id AS workspace, g.user_id AS "user"
           FROM oauth.authorizations a JOIN oauth.grants g ON g.id = a.grant_id
           WHERE a.client_id = $2 AND a.id = coalesce(
               (SELECT authorization_id FROM oauth.refresh_tokens WHERE token_hash = $1),
               (SELECT lineage_id FROM oauth.credentials WHERE token_hash = $1 AND kind = 'oauth'))"#,
        hash(parameters.required("token")?),
        client
    );
    if let Some(granted) = granted.fetch_optional(&oauth.database).await? {
        granted.revoke(oauth, granted.lock(oauth).await?).await?;
    }
    Ok(RevokeIssuedTokenResponse {})
}

async fn admit<'a>(oauth: &Oauth, stranger: Stranger, parameters: &'a Parameters) -> Result<&'a str> {
    FROM_ONE_ADDRESS.take(&oauth.database, &format!("token requests from {}", stranger.network), 1).await?;
    clients::authenticate(oauth, parameters).await
}

async fn redeem_code(oauth: &Oauth, client: &str, parameters: &Parameters) -> Result<IssueTokensResponse> {
    let (code, verifier) = (parameters.required("code")?, parameters.required("code_verifier")?);
    let id = sqlx::query_scalar!("SELECT id FROM oauth.authorizations WHERE code_hash = $1", hash(code));
    let held = Held::lock(oauth, id.fetch_optional(&oauth.database).await?, client, parameters).await?;
    let proven = (43..=128).contains(&verifier.len())
        && hash(verifier) == held.row.code_challenge
        && parameters.optional("redirect_uri")?.is_none_or(|uri| uri == held.row.redirect_uri);
    match (proven, held.row.redeemed) {
        (true, false) => {
            let scopes = held.row.scopes.clone();
            held.issue(Pair::derived(code, &random_token("")), scopes).await
        }
        (true, true) => Err(held.end(oauth, "This code was used before.").await),
        (false, false) => {
            Err(held.end(oauth, "The code_verifier or redirect_uri is not the one authorized.").await)
        }
        // Having seen a spent code is not enough to end someone's connection.
        (false, true) => Err(no_grant()),
    }
}

async fn refresh(oauth: &Oauth, client: &str, parameters: &Parameters) -> Result<IssueTokensResponse> {
    let token = parameters.required("refresh_token")?;
    let id = sqlx::query_scalar!(
        "SELECT authorization_id FROM oauth.refresh_tokens WHERE token_hash = $1",
        hash(token)
    );
    let mut held = Held::lock(oauth, id.fetch_optional(&oauth.database).await?, client, parameters).await?;
    let mut scopes = audience::requested_scopes(parameters, held.family, &oauth.settings.public_url)?;
    scopes.retain(|scope| held.row.scopes.contains(scope));
    if scopes.is_empty() {
        return Err(refusal(
            "invalid_scope",
            format!("Send at most the scopes {}.", held.row.scopes.join(" ")),
        ));
    }

    let salt = random_token("");
    let rotation = sqlx::query!(
        r#"UPDATE oauth.refresh_tokens
           SET successor_salt = CASE WHEN rotated_at IS NULL THEN $2 ELSE successor_salt END,
               rotated_at = coalesce(rotated_at, $3)
           WHERE token_hash = $1 RETURNING successor_salt, rotated_at AS "rotated_at!""#,
        hash(token),
        salt,
        Utc::now()
    );
    let rotation = rotation.fetch_optional(held.change.sql()).await?.ok_or_else(no_grant)?;
    match rotation.successor_salt.filter(|_| Utc::now() < rotation.rotated_at + GRACE) {
        Some(stored) if stored == salt => held.issue(Pair::derived(token, &salt), scopes).await,
        Some(stored) => held.repeat(Pair::derived(token, &stored)).await,
        None => {
            Err(held.end(oauth, "This refresh token was replaced earlier, so it may have been stolen.").await)
        }
    }
}

fn no_grant() -> Error {
    refusal(
        "invalid_grant",
        "The code or token is unknown, expired, revoked or another client's. Authorize again.",
    )
}

/// An access token and a refresh token.
struct Pair {
    access: String,
    refresh: String,
}

impl Pair {
    /// Deriving them lets a repeated refresh get the same pair although only hashes are stored.
    fn derived(presented: &str, salt: &str) -> Pair {
        let key = hmac::Key::new(hmac::HMAC_SHA256, presented.as_bytes());
        let token = |prefix| {
            format!(
                "{prefix}{}",
                BASE64_URL_SAFE_NO_PAD.encode(hmac::sign(&key, format!("{prefix}{salt}").as_bytes()))
            )
        };
        Pair { access: token("lh_oauth_"), refresh: token("lh_refresh_") }
    }

    fn response(self, expires_at: DateTime<Utc>, scopes: Vec<String>) -> IssueTokensResponse {
        let expires_in = (expires_at - Utc::now()).as_seconds_f64().round() as i64;
        IssueTokensResponse { access_token: self.access, refresh_token: self.refresh, expires_in, scopes }
    }
}

/// An authorization whose grant is live and agrees with it, under its workspace's lock.
struct Held {
    change: Change,
    granted: Granted,
    family: Family,
    row: Row,
}

struct Row {
    id: Uuid,
    client_id: String,
    client_name: String,
    redirect_uri: String,
    code_challenge: Vec<u8>,
    family: String,
    scopes: Vec<String>,
    redeemed: bool,
}

impl Held {
    async fn lock(oauth: &Oauth, id: Option<Uuid>, client: &str, parameters: &Parameters) -> Result<Held> {
        let granted = sqlx::query_as!(
            Granted,
            r#"SELECT g.id, g.workspace_id AS workspace, g.user_id AS "user"
               FROM oauth.authorizations a JOIN oauth.grants g ON g.id = a.grant_id
               WHERE a.id = $1 AND a.client_id = $2"#,
            id.ok_or_else(no_grant)?,
            client
        );
        let granted = granted.fetch_optional(&oauth.database).await?.ok_or_else(no_grant)?;
        let mut change = granted.lock(oauth).await?;
        let row = sqlx::query_as!(
            Row,
            "SELECT a.id, a.client_id, a.client_name, a.redirect_uri, a.code_challenge, a.family, a.scopes, a.redeemed
             FROM oauth.authorizations a JOIN oauth.grants g ON g.id = a.grant_id
             WHERE g.id = $1 AND g.revoked_at IS NULL AND least(a.expires_at, g.expires_at) > clock_timestamp()
               AND g.client_id = a.client_id AND g.family = a.family
               AND a.scopes <@ g.scopes AND g.scopes <@ oauth.family_scopes(a.family)",
            granted.id
        );
        let row = row.fetch_optional(change.sql()).await?.ok_or_else(no_grant)?;
        let (family, issuer) = (Family::parse(&row.family).ok_or_else(no_grant)?, &oauth.settings.public_url);
        if audience::named_family(parameters, issuer)?.is_some_and(|named| named != family) {
            let description =
                format!("Send resource={}, as at authorization.", audience::resource(family, issuer));
            return Err(refusal("invalid_target", description));
        }
        Ok(Held { change, granted, family, row })
    }

    async fn issue(mut self, pair: Pair, scopes: Vec<String>) -> Result<IssueTokensResponse> {
        let (now, sql) = (Utc::now(), self.change.sql());
        // An allowance that the operator set outlives the token it was set on.
        let allowance = sqlx::query_scalar!(
            "SELECT daily_writes FROM oauth.credentials WHERE grant_id = $1 AND lineage_id = $2
             ORDER BY created_at DESC LIMIT 1",
            self.granted.id,
            self.row.id
        );
        let daily_writes = allowance.fetch_optional(&mut *sql).await?.flatten();
        let access = NewCredential {
            user: self.granted.user,
            kind: Kind::Oauth,
            name: &self.row.client_name,
            scopes: &scopes,
            workspace: Some(self.granted.workspace),
            grant: Some(self.granted.id),
            lineage: Some(self.row.id),
            daily_writes,
            expires_at: Some(now + ACCESS_LIFETIME),
        };
        credentials::store(sql, &pair.access, access).await?;
        sqlx::query!(
            "WITH renewed AS (UPDATE oauth.authorizations SET redeemed = true, state = NULL, expires_at = $3 WHERE id = $2)
             INSERT INTO oauth.refresh_tokens (token_hash, authorization_id, expires_at) VALUES ($1, $2, $3)",
            hash(&pair.refresh),
            self.row.id,
            now + REFRESH_LIFETIME
        )
        .execute(&mut *sql)
        .await?;
        clients::keep(sql, &self.row.client_id).await?;
        self.change.commit().await?;
        Ok(pair.response(now + ACCESS_LIFETIME, scopes))
    }

    async fn repeat(mut self, pair: Pair) -> Result<IssueTokensResponse> {
        let access = sqlx::query!(
            r#"SELECT scopes, expires_at AS "expires_at!" FROM oauth.credentials WHERE token_hash = $1"#,
            hash(&pair.access)
        );
        let access = access.fetch_optional(self.change.sql()).await?.ok_or_else(no_grant)?;
        Ok(pair.response(access.expires_at, access.scopes))
    }

    /// Revokes the grant, and gives the refusal that says why.
    async fn end(self, oauth: &Oauth, reason: &str) -> Error {
        let revoked = self.granted.revoke(oauth, self.change).await;
        revoked.err().unwrap_or_else(|| {
            refusal("invalid_grant", format!("{reason} The connection is revoked; authorize again."))
        })
    }
}
