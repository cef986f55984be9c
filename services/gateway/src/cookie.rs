//! The console's session cookie, which its scripts cannot read and other sites cannot use.

use axum::response::Response;
use http::header::{COOKIE, SET_COOKIE};
use http::request::Parts;
use http::{HeaderMap, HeaderValue};
use leasehold_errors::{Code, Error, Result};

use crate::Gateway;

/// No other origin can add this header to a request that carries cookies.
const CONSOLE_HEADER: &str = "x-leasehold-console";

pub(crate) struct Cookie {
    name: &'static str,
    seconds: u32,
    same_site: &'static str,
}

/// The session's own expiry is what counts; the cookie only has to outlast it.
pub(crate) const SESSION: Cookie =
    Cookie { name: "leasehold_session", seconds: 90 * 24 * 3600, same_site: "Strict" };
/// Ties a consent to a browser. It must come along when another site links to /oauth/authorize.
pub(crate) const BROWSER: Cookie = Cookie { name: "leasehold_browser", seconds: 3600, same_site: "Lax" };

impl Cookie {
    /// Over HTTPS the prefix stops a sibling subdomain from planting the cookie.
    fn prefix_and_flag(gateway: &Gateway) -> (&'static str, &'static str) {
        if gateway.settings.public_url.scheme() == "https" { ("__Host-", "; Secure") } else { ("", "") }
    }

    pub fn read<'a>(&self, gateway: &Gateway, headers: &'a HeaderMap) -> Option<&'a str> {
        let (prefix, _) = Self::prefix_and_flag(gateway);
        (headers.get_all(COOKIE).iter())
            .flat_map(|header| header.as_bytes().split(|byte| *byte == b';'))
            .filter_map(|pair| str::from_utf8(pair).ok())
            .find_map(|pair| pair.trim().strip_prefix(prefix)?.strip_prefix(self.name)?.strip_prefix('='))
    }

    /// Sets the cookie, or with `None` removes it.
    pub fn write(&self, gateway: &Gateway, response: &mut Response, value: Option<&str>) {
        let ((prefix, secure), Cookie { name, same_site, .. }) = (Self::prefix_and_flag(gateway), self);
        let (value, seconds) = value.map_or(("", 0), |value| (value, self.seconds));
        let cookie = format!(
            "{prefix}{name}={value}; Path=/; Max-Age={seconds}; HttpOnly; SameSite={same_site}{secure}"
        );
        response.headers_mut().append(SET_COOKIE, HeaderValue::try_from(cookie).expect("tokens are ASCII"));
    }
}

pub(crate) fn is_from_console(headers: &HeaderMap) -> bool {
    headers.contains_key(CONSOLE_HEADER)
}

/// The session that the request's cookie presents, if any.
pub(crate) fn session<'a>(gateway: &Gateway, request: &'a Parts) -> Result<Option<&'a str>> {
    let token = SESSION.read(gateway, &request.headers);
    if token.is_some() && !request.method.is_safe() && !is_from_console(&request.headers) {
        return Err(Error::new(
            Code::Forbidden,
            "A change made by cookie needs the X-Leasehold-Console header.",
        ));
    }
    Ok(token)
}
