//! The authorization request: checked in full before a consent handle exists.

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use chrono::{TimeDelta, Utc};
use leasehold_authority::{Family, metadata};
use leasehold_errors::{Error, Result};
use leasehold_proto::oauth::{AuthorizeRequest, AuthorizeResponse};
use tonic::metadata::MetadataMap;
use uuid::Uuid;

use super::metadata::Client;
use super::parameters::{Parameters, refusal};
use super::{audience, clients, redirect};
use crate::Oauth;
use crate::credentials::{hash, random_token};
use crate::throttle::{Stranger, Throttle};

const FROM_ONE_ADDRESS: Throttle = Throttle { limit: 240, seconds: 60, of: "authorization requests" };
/// Bounds the rows that strangers can leave waiting.
const FROM_ALL: Throttle = Throttle { limit: 2400, ..FROM_ONE_ADDRESS };
/// Time to sign in, unlock and choose documents.
const HANDLE_LIFETIME: TimeDelta = TimeDelta::minutes(15);

/// The hash of the secret in the caller's browser. Without one, it matches no authorization.
pub struct Browser(pub(super) Option<Vec<u8>>);

impl Browser {
    pub fn of(call: &MetadataMap) -> Browser {
        Browser(call.get(metadata::BROWSER).map(hash))
    }
}

pub async fn authorize(
    oauth: &Oauth,
    (stranger, browser): (Stranger, Browser),
    request: AuthorizeRequest,
) -> Result<AuthorizeResponse> {
    FROM_ONE_ADDRESS.take(&oauth.database, &format!("authorizations from {}", stranger.network), 1).await?;
    FROM_ALL.take(&oauth.database, "authorizations", 1).await?;
    let parameters = Parameters(request.parameters);
    let client = clients::find(oauth, parameters.required("client_id")?).await?;
    let redirect_uri = registered_redirect(&client, &parameters)?;
    let state = parameters.optional("state")?;

    // From here on the redirect is the client's own, so refusals go back to it.
    let issuer = &oauth.settings.public_url;
    let asked = match Asked::read(&parameters, oauth) {
        Ok(asked) => asked,
        Err(error) => {
            let name =
                error.details.as_ref().and_then(|details| details["error"].as_str()).unwrap_or_default();
            let outcome = [("error", name), ("error_description", &error.message)];
            return Ok(AuthorizeResponse {
                location: redirect::answer(redirect_uri, &outcome, state, issuer)?,
            });
        }
    };
    let handle = random_token("");
    sqlx::query!(
        "INSERT INTO oauth.authorizations (id, handle_hash, browser_hash, client_id, client_name, redirect_uri,
                                           state, code_challenge, family, scopes, expires_at)
         VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11)",
        Uuid::new_v4(),
        hash(&handle),
        browser.0.ok_or_else(|| Error::invalid("An authorization must start in a browser."))?,
        client.id,
        client.name,
        redirect_uri,
        state,
        asked.challenge,
        asked.family.as_str(),
        &asked.scopes,
        Utc::now() + HANDLE_LIFETIME
    )
    .execute(&oauth.database)
    .await?;
    Ok(AuthorizeResponse { location: format!("{}/consent?handle={handle}", oauth.public_url()) })
}

fn registered_redirect<'a>(client: &'a Client, parameters: &'a Parameters) -> Result<&'a str> {
    match (parameters.optional("redirect_uri")?, client.redirect_uris.as_slice()) {
        (None, [only]) => Ok(only),
        (Some(uri), registered) if registered.iter().any(|it| redirect::matches(it, uri)) => Ok(uri),
        _ => {
            Err(refusal("invalid_request", "Send a redirect_uri that is exactly one the client registered."))
        }
    }
}

struct Asked {
    /// The SHA-256 of the verifier to come.
    challenge: Vec<u8>,
    family: Family,
    scopes: Vec<String>,
}

impl Asked {
    fn read(parameters: &Parameters, oauth: &Oauth) -> Result<Asked> {
        if parameters.required("response_type")? != "code" {
            return Err(refusal("unsupported_response_type", "Send response_type=code."));
        }
        let method = parameters.optional("code_challenge_method")?;
        let challenge =
            parameters.optional("code_challenge")?.and_then(|it| BASE64_URL_SAFE_NO_PAD.decode(it).ok());
        let Some(challenge) = challenge.filter(|challenge| challenge.len() == 32 && method == Some("S256"))
        else {
            let description = "PKCE is required. Send code_challenge_method=S256, and as code_challenge the \
                               SHA-256 of the verifier in unpadded base64url.";
            return Err(refusal("invalid_request", description));
        };
        let issuer = &oauth.settings.public_url;
        let family = audience::named_family(parameters, issuer)?.unwrap_or(Family::Kanban);
        Ok(Asked { challenge, family, scopes: audience::requested_scopes(parameters, family, issuer)? })
    }
}
