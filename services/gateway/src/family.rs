//! A family's doors: its MCP endpoint and the REST form of each tool, and whom they admit.

use axum::response::Response;
use http::header::WWW_AUTHENTICATE;
use http::{HeaderValue, Method};
use leasehold_authority::{Family, Need, Ticket};
use leasehold_errors::{Code, Error, Result};
use serde_json::json;
use url::Url;

use crate::arguments::Parameters;
use crate::body::{DEFAULT_BODY, DOCUMENT_BODY};
use crate::call::Call;
use crate::mcp::Endpoint;
use crate::route::Route;
use crate::tool::{Tool, Toolset};
use crate::{Gateway, reply};

pub(crate) const RESOURCE_METADATA: &str = "/.well-known/oauth-protected-resource";

pub(crate) fn routes(toolset: &'static Toolset) -> Vec<Route> {
    let family = toolset.family;
    let tools_path = format!("{}/tools", family.prefix());
    let endpoint = Endpoint::new(toolset);
    let mut routes = vec![
        Route::custom(Method::POST, family.mcp_path(), "The Streamable HTTP MCP endpoint", move |call| {
            endpoint.clone().answer(call)
        })
        .consumes(reply::JSON)
        .fails_in(reply::JSON)
        .status(200)
        .status(202),
        Route::custom(Method::GET, &tools_path, "List the tools that the token may call", |call| {
            list(call, toolset)
        }),
    ];
    routes.extend(toolset.tools.iter().map(|tool| {
        let path = format!("{tools_path}/{}", tool.name);
        let mut route = Route::custom(Method::POST, path, tool.description, |call| post(call, toolset, tool));
        (route.documented.request, route.documented.response) =
            (Some(tool.rpc.request), Some(tool.rpc.response));
        route.parameters.fixed = tool.parameters.fixed.clone();
        route.records_door = matches!(tool.need, Need::RecordsRead | Need::RecordsWrite);
        route.keyed()
    }));
    let body_limit = if family == Family::Workspace { DOCUMENT_BODY } else { 4 * DEFAULT_BODY };
    for route in &mut routes {
        (route.family, route.body_limit) = (Some(family), body_limit);
    }
    routes
}

async fn list(call: Call, toolset: &Toolset) -> Result<Response> {
    let ticket = call.caller.fresh_ticket().await?;
    admit(toolset, &ticket.claims)?;
    Ok(reply::json(
        200,
        &json!({"tools": toolset.listed_for(&ticket.claims), "instructions": toolset.instructions}),
    ))
}

async fn post(call: Call, toolset: &Toolset, tool: &Tool) -> Result<Response> {
    let merged = call.merged(&Parameters::default()).await;
    if let Err(error) = admit(toolset, &call.caller.ticket().await?.claims) {
        return Err(call.caller.refuse(error).await);
    }
    let (arguments, size) = call.accepted(merged).await?;
    Ok(reply::content(200, reply::JSON, tool.call(&call.caller, arguments, size).await?))
}

/// A connection's token is for its own family's doors, and is no credential at another's.
pub(crate) fn admit(toolset: &Toolset, ticket: &Ticket) -> Result<()> {
    let family = toolset.family.as_str();
    if let Some(grant) = ticket.grant.as_ref().filter(|grant| grant.family != toolset.family) {
        let (own, path) = (grant.family.as_str(), grant.family.mcp_path());
        let message = format!("This token is for the {own} tools at {path}, not for the {family} tools.");
        return Err(Error::new(Code::Unauthenticated, message));
    }
    if !toolset.tools.iter().any(|tool| tool.need.is_met_by(ticket)) {
        let message =
            format!("This token reaches no {family} tool. `leasehold connect {family}` makes one that does.");
        return Err(Error::new(Code::ForbiddenScope, message));
    }
    Ok(())
}

/// The public URL, or on loopback the name that the client used: it insists that a resource match that.
pub(crate) fn resource_origin(gateway: &Gateway, host: Option<&HeaderValue>) -> String {
    let is_loopback = |url: &Url| matches!(url.host_str(), Some("localhost" | "127.0.0.1" | "[::1]"));
    let public = &gateway.settings.public_url;
    let used =
        host.and_then(|host| Url::parse(&format!("{}://{}", public.scheme(), host.to_str().ok()?)).ok());
    let alias = used.filter(|used| is_loopback(public) && is_loopback(used) && used.port() == public.port());
    alias.as_ref().unwrap_or(public).origin().ascii_serialization()
}

/// Tells an OAuth client where to get a token that would do. Few manage a step-up, so it names every scope.
pub(crate) fn challenge(family: Family, origin: &str, error: &Error, response: &mut Response) {
    let fault = match error.code {
        Code::Unauthenticated => "",
        Code::ForbiddenScope => r#", error="insufficient_scope""#,
        _ => return,
    };
    let (path, scope) = (family.mcp_path(), family.scopes().join(" "));
    let challenge =
        format!(r#"Bearer resource_metadata="{origin}{RESOURCE_METADATA}{path}", scope="{scope}"{fault}"#);
    response
        .headers_mut()
        .insert(WWW_AUTHENTICATE, HeaderValue::try_from(challenge).expect("an origin is ASCII"));
}
