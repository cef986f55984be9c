//! Where a request comes from: the Host and Origin checks, CORS, and the client's address.

use std::collections::HashSet;
use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;

use axum::extract::{ConnectInfo, Request, State};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use http::header::{
    ACCESS_CONTROL_ALLOW_HEADERS, ACCESS_CONTROL_ALLOW_METHODS, ACCESS_CONTROL_ALLOW_ORIGIN,
    ACCESS_CONTROL_EXPOSE_HEADERS, ACCESS_CONTROL_REQUEST_HEADERS, ACCESS_CONTROL_REQUEST_METHOD, HOST,
    ORIGIN, VARY,
};
use http::request::Parts;
use http::uri::Authority;
use http::{HeaderValue, Method, StatusCode};
use leasehold_errors::{Code, Error};

use crate::route::Route;
use crate::{Gateway, reply};

pub(crate) struct Guard {
    gateway: Arc<Gateway>,
    /// Paths that answer to any name and any origin.
    open_paths: HashSet<String>,
    open_to_any_origin: HashSet<String>,
}

impl Guard {
    pub fn new(gateway: Arc<Gateway>, routes: &[Route]) -> Guard {
        let paths =
            |wanted: fn(&&Route) -> bool| routes.iter().filter(wanted).map(|it| it.path.clone()).collect();
        Guard { gateway, open_paths: paths(|it| it.any_host), open_to_any_origin: paths(|it| it.any_origin) }
    }

    /// DNS rebinding needs a name that the attacker controls, so addresses are always fine.
    fn knows_host(&self, host: &str) -> bool {
        let Ok(authority) = host.parse::<Authority>() else { return false };
        let (name, settings) = (authority.host(), &self.gateway.settings);
        let allowed = settings.allowed_hosts.iter().map(String::as_str);
        let mut names = settings.public_url.host_str().into_iter().chain(["localhost"]).chain(allowed);
        names.any(|known| known.eq_ignore_ascii_case(name))
            || name.trim_matches(['[', ']']).parse::<IpAddr>().is_ok()
    }

    fn is_own_origin(&self, origin: &str, host: &str) -> bool {
        let same_host =
            |scheme| origin.strip_prefix(scheme).is_some_and(|rest| rest.eq_ignore_ascii_case(host));
        origin == self.gateway.public_url || same_host("https://") || same_host("http://")
    }

    fn admits_origin(&self, origin: &str, path: &str) -> bool {
        let allowed = &self.gateway.settings.allowed_origins;
        self.open_to_any_origin.contains(path)
            || allowed.iter().any(|url| url.origin().ascii_serialization() == origin)
    }
}

pub(crate) async fn check(State(guard): State<Arc<Guard>>, request: Request, next: Next) -> Response {
    let headers = request.headers();
    let host = headers.get(HOST).and_then(|host| host.to_str().ok()).unwrap_or_default();
    if !guard.knows_host(host) && !guard.open_paths.contains(request.uri().path()) {
        let message = "This server does not answer to that Host. Its operator can set LEASEHOLD_PUBLIC_URL or \
                       LEASEHOLD_ALLOWED_HOSTS.";
        return reply::error(&Error::new(Code::Forbidden, message));
    }
    let foreign = headers.get(ORIGIN).filter(|it| !it.to_str().is_ok_and(|it| guard.is_own_origin(it, host)));
    let Some(origin) = foreign.cloned() else { return next.run(request).await };
    if !origin.to_str().is_ok_and(|origin| guard.admits_origin(origin, request.uri().path())) {
        let message = "Pages from that Origin may not call this server. Its operator can set LEASEHOLD_ALLOWED_ORIGINS.";
        return reply::error(&Error::new(Code::Forbidden, message));
    }

    let mut response = match headers.get(ACCESS_CONTROL_REQUEST_METHOD) {
        Some(method) if request.method() == Method::OPTIONS => {
            let wanted = headers.get(ACCESS_CONTROL_REQUEST_HEADERS).cloned();
            let wanted = wanted.map(|wanted| [(ACCESS_CONTROL_ALLOW_HEADERS, wanted)]);
            (StatusCode::NO_CONTENT, [(ACCESS_CONTROL_ALLOW_METHODS, method.clone())], wanted, ())
                .into_response()
        }
        _ => next.run(request).await,
    };
    // Credentials are never allowed, so the session cookie is of no use to another origin.
    let headers = response.headers_mut();
    headers.insert(ACCESS_CONTROL_ALLOW_ORIGIN, origin);
    headers.insert(ACCESS_CONTROL_EXPOSE_HEADERS, HeaderValue::from_static("*"));
    headers.append(VARY, HeaderValue::from_static("origin"));
    response
}

/// The peer's address or, behind trusted proxies, the one that the outermost of them saw.
pub(crate) fn client_address(request: &Parts, trusted_proxies: usize) -> Option<IpAddr> {
    let forwarded = trusted_proxies.checked_sub(1).and_then(|from_end| {
        let headers = request.headers.get_all("x-forwarded-for");
        let hops = headers.iter().flat_map(|header| header.as_bytes().split(|byte| *byte == b','));
        let hop = str::from_utf8(hops.rev().nth(from_end)?).ok()?.trim();
        hop.parse().ok().or_else(|| Some(hop.parse::<SocketAddr>().ok()?.ip()))
    });
    let peer = request.extensions.get::<ConnectInfo<SocketAddr>>().map(|peer| peer.ip());
    forwarded.or(peer).map(|address| address.to_canonical())
}
