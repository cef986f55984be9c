//! Which redirect URIs a client may have, and how a request's is matched against them.

use leasehold_errors::{Error, Result};
use url::{Host, Url};

const MAX_URI_BYTES: usize = 512;
/// MCP allows only HTTPS and loopback. Cursor cannot be connected without its own scheme.
const APPLICATION_REDIRECTS: [&str; 1] = ["cursor://anysphere.cursor-mcp/"];

pub fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    }
}

/// The URI, if a code may be sent to it.
pub fn acceptable(uri: &str) -> Option<Url> {
    // A URL parser drops or reinterprets these, so the host shown would not be the text registered.
    if uri.len() > MAX_URI_BYTES || uri.contains(|it: char| it.is_control() || it == ' ' || it == '\\') {
        return None;
    }
    let url = Url::parse(uri).ok()?;
    let scheme_fits = match url.scheme() {
        "https" => true,
        "http" => is_loopback(&url),
        _ => APPLICATION_REDIRECTS.iter().any(|prefix| uri.starts_with(prefix)),
    };
    (scheme_fits && url.fragment().is_none() && url.username().is_empty() && url.password().is_none())
        .then_some(url)
}

/// Exact, but for the port of a loopback URI, which a native client picks when it starts.
pub fn matches(registered: &str, requested: &str) -> bool {
    registered == requested || portless(registered).is_some_and(|it| Some(it) == portless(requested))
}

fn portless(uri: &str) -> Option<(String, &str)> {
    let host = acceptable(uri).filter(is_loopback)?.host_str()?.to_owned();
    let rest = uri.strip_prefix("http://")?.strip_prefix(&host)?;
    let rest =
        rest.strip_prefix(':').map_or(rest, |port| port.trim_start_matches(|it: char| it.is_ascii_digit()));
    Some((host, rest))
}

/// A URI that has already matched an acceptable one.
pub fn parsed(uri: &str) -> Result<Url> {
    Url::parse(uri).map_err(|_| Error::internal("an accepted redirect is no URL"))
}

/// The redirect with an authorization's outcome, its `state` and the issuer's name.
pub fn answer(uri: &str, outcome: &[(&str, &str)], state: Option<&str>, issuer: &Url) -> Result<String> {
    let mut redirect = parsed(uri)?;
    (redirect.query_pairs_mut().extend_pairs(outcome).extend_pairs(state.map(|state| ("state", state))))
        .append_pair("iss", &issuer.origin().ascii_serialization());
    Ok(redirect.into())
}
