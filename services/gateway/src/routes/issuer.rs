//! The OAuth issuer's HTTP forms: discovery, the endpoints that clients call, and the consent page's calls.

use axum::response::Response;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use http::header::{AUTHORIZATION, CONTENT_SECURITY_POLICY, LOCATION, WWW_AUTHENTICATE};
use http::{HeaderValue, Method};
use leasehold_authority::{Family, metadata};
use leasehold_errors::{Code, Error, Result};
use leasehold_proto::oauth::{
    ApproveConsentRequest, AuthorizeRequest, DenyConsentRequest, DescribeConsentRequest, IssueTokensRequest,
    OauthParameter, RegisterClientRequest, RevokeConnectionRequest, RevokeIssuedTokenRequest,
};
use leasehold_proto::todo::SelectDocumentsRequest;
use serde_json::{Value, json};
use uuid::Uuid;

use crate::arguments::{decode_component, parse_pairs};
use crate::call::Call;
use crate::family::{RESOURCE_METADATA, resource_origin};
use crate::route::{JsonRpc, Route};
use crate::{cookie, reply};

const FORM: &str = "application/x-www-form-urlencoded";

pub fn routes() -> Vec<Route> {
    let issuer_path = "/.well-known/oauth-authorization-server";
    let mut for_clients = vec![
        Route::custom(Method::GET, issuer_path, "The issuer's metadata (RFC 8414)", issuer_metadata),
        endpoint("/oauth/register", "Register a client (RFC 7591)", register)
            .consumes(reply::JSON)
            .status(201),
        endpoint("/oauth/token", "Exchange a code or a refresh token", token).consumes(FORM),
        endpoint("/oauth/revoke", "Revoke a token and its connection (RFC 7009)", revoke).consumes(FORM),
    ];
    for_clients.extend(Family::ALL.map(|family| {
        let path = format!("{RESOURCE_METADATA}{}", family.mcp_path());
        Route::custom(Method::GET, path, "An MCP endpoint's metadata (RFC 9728)", move |call| {
            resource_metadata(call, family)
        })
    }));

    let mut routes = vec![
        Route::custom(Method::GET, "/oauth/authorize", "Start an authorization in a browser", authorize)
            .public()
            .status(303)
            .produces("text/plain")
            .fails_in("text/plain"),
        consent::<DescribeConsentRequest>(Method::GET, "/oauth/consent", "What a client asks for"),
        consent::<ApproveConsentRequest>(Method::POST, "/oauth/consent", "Give a client a locked connection"),
        consent::<DenyConsentRequest>(Method::POST, "/oauth/consent/deny", "Turn a client down"),
        Route::post::<SelectDocumentsRequest>("/oauth/todo/selection", "Check TODO documents for a consent")
            .keyed(),
        Route::patch::<RevokeConnectionRequest>(
            "/oauth/todo/connections/{grantId}",
            "Revoke a TODO connection",
        )
        .with("family", "todo"),
    ];
    routes.extend(for_clients.into_iter().map(|route| route.public().any_origin()));
    routes
}

async fn issuer_metadata(call: Call) -> Result<Response> {
    let issuer = call.public_url();
    let methods = ["none", "client_secret_post", "client_secret_basic"];
    // There is no scopes_supported: a client would ask for every family's at once.
    let metadata = json!({
        "issuer": issuer,
        "authorization_endpoint": format!("{issuer}/oauth/authorize"),
        "token_endpoint": format!("{issuer}/oauth/token"),
        "registration_endpoint": format!("{issuer}/oauth/register"),
        "revocation_endpoint": format!("{issuer}/oauth/revoke"),
        "response_types_supported": ["code"],
        "response_modes_supported": ["query"],
        "grant_types_supported": ["authorization_code", "refresh_token"],
        "code_challenge_methods_supported": ["S256"],
        "token_endpoint_auth_methods_supported": methods,
        "revocation_endpoint_auth_methods_supported": methods,
        "authorization_response_iss_parameter_supported": true,
        "client_id_metadata_document_supported": true,
    });
    Ok(reply::json(200, &metadata))
}

async fn resource_metadata(call: Call, family: Family) -> Result<Response> {
    let origin = resource_origin(&call.caller.gateway, call.headers().get(http::header::HOST));
    let metadata = json!({
        "resource": origin + family.mcp_path(),
        "resource_name": format!("Leasehold {} tools", family.as_str()),
        "authorization_servers": [call.public_url()],
        "scopes_supported": family.scopes(),
        "bearer_methods_supported": ["header"],
    });
    Ok(reply::json(200, &metadata))
}

async fn authorize(call: Call) -> Result<Response> {
    let gateway = &call.caller.gateway;
    // Keeping a secret that the browser has lets it answer several clients at once.
    let known = cookie::BROWSER.read(gateway, call.headers()).and_then(|secret| Uuid::try_parse(secret).ok());
    let browser = known.map_or_else(fresh_secret, Ok)?.to_string();
    call.caller.set_metadata(metadata::BROWSER, HeaderValue::try_from(&browser).expect("a UUID is ASCII"));
    let mut response = match call
        .invoke(AuthorizeRequest { parameters: parameters(call.from_url.clone()) })
        .await
    {
        Ok(next) => {
            let mut response = reply::content(303, "text/plain", "");
            let location =
                HeaderValue::try_from(next.location).map_err(|_| Error::internal("a URL is no header"))?;
            response.headers_mut().insert(LOCATION, location);
            cookie::BROWSER.write(gateway, &mut response, Some(&browser));
            response
        }
        Err(error) => {
            let text =
                format!("Leasehold cannot start this authorization ({}).\n\n{error}\n", oauth_name(&error));
            reply::content(error.code.http_status(), "text/plain; charset=utf-8", text)
        }
    };
    response
        .headers_mut()
        .insert(CONTENT_SECURITY_POLICY, HeaderValue::from_static("frame-ancestors 'none'"));
    Ok(response)
}

fn fresh_secret() -> Result<Uuid> {
    let mut secret = [0; 16];
    aws_lc_rs::rand::fill(&mut secret).map_err(|_| Error::internal("the system gave no random bytes"))?;
    Ok(Uuid::from_bytes(secret))
}

/// A call of the consent page, which is good only from the browser that the client sent to authorize.
fn consent<R: JsonRpc>(method: Method, path: &str, summary: &'static str) -> Route {
    let handler = |call: Call| async move {
        let browser = cookie::BROWSER.read(&call.caller.gateway, call.headers());
        if let Some(secret) = browser.and_then(|secret| HeaderValue::try_from(secret).ok()) {
            call.caller.set_metadata(metadata::BROWSER, secret);
        }
        let request = call.json::<R>().await?;
        Ok(reply::json(200, &call.invoke(request).await?))
    };
    Route::custom(method, path, summary, handler).takes::<R>().gives::<R::Response>()
}

/// An endpoint whose failures are the usual envelope, with the two fields that OAuth clients read.
fn endpoint<F>(path: &str, summary: &'static str, handler: fn(Call) -> F) -> Route
where
    F: Future<Output = Result<Response>> + Send + 'static,
{
    Route::custom(Method::POST, path, summary, move |call| async move {
        Ok(handler(call).await.unwrap_or_else(|error| {
            let mut body = json!(error.envelope(&leasehold_runtime::request_id()));
            (body["error"], body["error_description"]) = (json!(oauth_name(&error)), json!(error.message));
            let mut response = reply::error(&error).map(|_| body.to_string().into());
            if oauth_name(&error) == "invalid_client" {
                *response.status_mut() = http::StatusCode::UNAUTHORIZED;
                response
                    .headers_mut()
                    .insert(WWW_AUTHENTICATE, HeaderValue::from_static(r#"Basic realm="leasehold""#));
            }
            response
        }))
    })
}

fn oauth_name(error: &Error) -> &str {
    let named = error.details.as_ref().and_then(|details| details.get("error")).and_then(Value::as_str);
    named.unwrap_or(match error.code {
        Code::ValidationFailed | Code::PayloadTooLarge => "invalid_request",
        Code::RateLimited | Code::Unavailable => "temporarily_unavailable",
        _ => "server_error",
    })
}

async fn register(call: Call) -> Result<Response> {
    let metadata = call.read_body().await?.into();
    Ok(reply::content(201, reply::JSON, call.invoke(RegisterClientRequest { metadata }).await?.registration))
}

async fn token(call: Call) -> Result<Response> {
    let issued = call.invoke(IssueTokensRequest { parameters: form(&call).await? }).await?;
    let tokens = json!({
        "access_token": issued.access_token,
        "token_type": "Bearer",
        "expires_in": issued.expires_in,
        "refresh_token": issued.refresh_token,
        "scope": issued.scopes.join(" "),
    });
    Ok(reply::json(200, &tokens))
}

async fn revoke(call: Call) -> Result<Response> {
    call.invoke(RevokeIssuedTokenRequest { parameters: form(&call).await? }).await?;
    Ok(reply::json(200, &json!({})))
}

/// The form's parameters, with those that HTTP Basic authentication stands for.
async fn form(call: &Call) -> Result<Vec<OauthParameter>> {
    let body = call.read_body().await?;
    let body = str::from_utf8(&body).ok().filter(|body| !body.starts_with('{'));
    let mut pairs =
        parse_pairs(body.ok_or_else(|| Error::invalid(format!("Send the parameters as {FORM}.")))?)?;
    let basic = call.headers().get(AUTHORIZATION).and_then(|header| {
        let (scheme, encoded) = header.to_str().ok()?.split_once(' ')?;
        String::from_utf8(STANDARD.decode(encoded).ok()?)
            .ok()
            .filter(|_| scheme.eq_ignore_ascii_case("basic"))
    });
    if let Some((id, secret)) = basic.as_ref().and_then(|basic| basic.split_once(':')) {
        pairs.extend([
            ("client_id".into(), decode_component(id)?),
            ("client_secret".into(), decode_component(secret)?),
        ]);
    }
    Ok(parameters(pairs))
}

fn parameters(pairs: Vec<(String, String)>) -> Vec<OauthParameter> {
    pairs.into_iter().map(|(name, value)| OauthParameter { name, value }).collect()
}
