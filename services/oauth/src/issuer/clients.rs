//! The three ways a client is known: the operator's list, a metadata document, or its own registration.

use chrono::{TimeDelta, Utc};
use leasehold_errors::{Error, Result};
use leasehold_proto::oauth::{RegisterClientRequest, RegisterClientResponse};
use serde_json::json;
use sqlx::PgConnection;

use super::documents;
pub use super::documents::Documents;
use super::metadata::{Client, Metadata};
use super::parameters::{Parameters, refusal};
use crate::Oauth;
use crate::credentials::{hash, random_token};
use crate::throttle::{Stranger, Throttle};

const REGISTRATIONS: Throttle = Throttle { limit: 60, seconds: 60, of: "client registrations" };
const MAX_UNAPPROVED: i64 = 10_000;
const UNAPPROVED_LIFETIME: TimeDelta = TimeDelta::days(1);
/// Counted from its last token. Clients keep a registration for good, and few recover from losing it.
const APPROVED_LIFETIME: TimeDelta = TimeDelta::days(365);

/// The operator's clients. One whose id is a URL stands in for the document there.
#[derive(Clone, Default)]
pub struct Configured(Vec<Client>);

impl std::str::FromStr for Configured {
    type Err = String;

    fn from_str(json: &str) -> Result<Configured, String> {
        let listed: Vec<Metadata> = serde_json::from_str(json).map_err(|error| error.to_string())?;
        let client = |mut metadata: Metadata| {
            let id = metadata.client_id.take().ok_or("each client needs a client_id")?;
            let secret_hash = metadata.client_secret.take().map(hash);
            metadata.into_client(id.clone(), secret_hash).map_err(|error| format!("{id}: {error}"))
        };
        listed.into_iter().map(client).collect::<Result<_, _>>().map(Configured)
    }
}

impl std::fmt::Debug for Configured {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_list().entries(self.0.iter().map(|client| &client.id)).finish()
    }
}

pub(super) async fn find(oauth: &Oauth, id: &str) -> Result<Client> {
    match (stored(oauth, id).await?, documents::url_of(id)) {
        (Some(client), _) => Ok(client),
        (None, Some(url)) => oauth.client_documents.client(&url).await,
        (None, None) => Err(unknown()),
    }
}

/// The id of the client at the token or revocation endpoint, once it has shown its secret if it has one.
pub(super) async fn authenticate<'a>(oauth: &Oauth, parameters: &'a Parameters) -> Result<&'a str> {
    let id = parameters.required("client_id")?;
    let expected = match stored(oauth, id).await? {
        Some(client) => client.secret_hash,
        // A document's client is public, and its tokens should outlast an outage of that document.
        None if documents::url_of(id).is_some() => None,
        None => return Err(unknown()),
    };
    if expected.is_some() && expected != parameters.optional("client_secret")?.map(hash) {
        return Err(refusal("invalid_client", "Send the client_secret that this client was given."));
    }
    Ok(id)
}

async fn stored(oauth: &Oauth, id: &str) -> Result<Option<Client>> {
    if let Some(client) = oauth.settings.oauth_clients.0.iter().find(|client| client.id == id) {
        return Ok(Some(client.clone()));
    }
    let registered = sqlx::query_as!(
        Client,
        "SELECT id, name, redirect_uris, secret_hash FROM oauth.clients WHERE id = $1 AND expires_at > now()",
        id
    );
    Ok(registered.fetch_optional(&oauth.database).await?)
}

fn unknown() -> Error {
    let description = "The client_id is unknown or has expired. Register again: in most clients, remove this \
                       server and add it back.";
    refusal("invalid_client", description)
}

pub(super) async fn keep(sql: &mut PgConnection, id: &str) -> Result<()> {
    let until = Utc::now() + APPROVED_LIFETIME;
    sqlx::query!("UPDATE oauth.clients SET approved = true, expires_at = $2 WHERE id = $1", id, until)
        .execute(sql)
        .await?;
    Ok(())
}

pub async fn register_client(
    oauth: &Oauth,
    stranger: Stranger,
    request: RegisterClientRequest,
) -> Result<RegisterClientResponse> {
    REGISTRATIONS.take(&oauth.database, &format!("registrations from {}", stranger.network), 1).await?;
    let metadata = Metadata::parse(&request.metadata)?;
    // RFC 7591 lets the server replace what it cannot honour, so any other method becomes none.
    let method = ["client_secret_post", "client_secret_basic"]
        .into_iter()
        .find(|method| metadata.token_endpoint_auth_method.as_deref() == Some(method));
    let secret = method.map(|_| random_token("lh_secret_"));
    let client = metadata.into_client(random_token("lh_client_"), secret.as_ref().map(hash))?;
    sqlx::query!(
        "WITH evicted AS (
             DELETE FROM oauth.clients
             WHERE id IN (SELECT id FROM oauth.clients WHERE NOT approved ORDER BY expires_at DESC OFFSET $6)
         )
         INSERT INTO oauth.clients (id, name, redirect_uris, secret_hash, expires_at) VALUES ($1, $2, $3, $4, $5)",
        client.id,
        client.name,
        &client.redirect_uris,
        client.secret_hash,
        Utc::now() + UNAPPROVED_LIFETIME,
        MAX_UNAPPROVED - 1
    )
    .execute(&oauth.database)
    .await?;

    let mut registration = json!({
        "client_id": client.id,
        "client_id_issued_at": Utc::now().timestamp(),
        "client_name": client.name,
        "redirect_uris": client.redirect_uris,
        "grant_types": ["authorization_code", "refresh_token"],
        "response_types": ["code"],
        "token_endpoint_auth_method": method.unwrap_or("none"),
    });
    if let Some(secret) = secret {
        (registration["client_secret"], registration["client_secret_expires_at"]) = (json!(secret), json!(0));
    }
    Ok(RegisterClientResponse { registration: registration.to_string() })
}
