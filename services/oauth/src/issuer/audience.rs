//! The audience picks the family, and scopes must agree with it.

use leasehold_authority::Family;
use leasehold_errors::Result;
use url::Url;

use super::parameters::{Parameters, refusal};
use super::redirect::is_loopback;

/// The family that the `resource` parameters name, if there are any.
pub fn named_family(parameters: &Parameters, issuer: &Url) -> Result<Option<Family>> {
    let mut named = parameters.all("resource").map(|resource| family_of(resource, issuer));
    let Some(first) = named.next() else { return Ok(None) };
    if first.is_none() || named.any(|other| other != first) {
        let resources = Family::ALL.map(|family| resource(family, issuer)).join(", ");
        return Err(refusal("invalid_target", format!("Send as resource exactly one of {resources}.")));
    }
    Ok(first)
}

pub fn resource(family: Family, issuer: &Url) -> String {
    issuer.origin().ascii_serialization() + family.mcp_path()
}

fn family_of(resource: &str, issuer: &Url) -> Option<Family> {
    let url =
        Url::parse(resource).ok().filter(|url| url.fragment().is_none() && url.username().is_empty())?;
    // People type localhost and 127.0.0.1 interchangeably.
    let same_host = url.host() == issuer.host() || is_loopback(&url) && is_loopback(issuer);
    let here = same_host && url.scheme() == issuer.scheme() && url.port() == issuer.port();
    Family::ALL.into_iter().find(|family| here && family.mcp_path() == url.path().trim_end_matches('/'))
}

/// The family's scopes that `scope` asks for, or all of them if it names none. Writing implies reading.
/// Another family's scope is refused; one that means nothing here, such as `offline_access`, is dropped.
pub fn requested_scopes(parameters: &Parameters, family: Family, issuer: &Url) -> Result<Vec<String>> {
    let asked: Vec<&str> = parameters.optional("scope")?.unwrap_or_default().split([' ', ',']).collect();
    let own = family.scopes();
    let mut others = Family::ALL.into_iter().filter(|other| *other != family);
    if let Some(other) = others.find(|other| other.scopes().iter().any(|scope| asked.contains(scope))) {
        let description = format!(
            "The resource {} takes only the scopes {}. For {} scopes, send resource={} and no other family's scope.",
            resource(family, issuer),
            own.join(" "),
            other.as_str(),
            resource(other, issuer),
        );
        return Err(refusal("invalid_scope", description));
    }
    let wanted =
        |scope: &str| asked.contains(&scope) || asked.contains(&scope.replace(":read", ":write").as_str());
    let names_none = !own.iter().any(|scope| wanted(scope));
    Ok(own.into_iter().filter(|scope| names_none || wanted(scope)).map(String::from).collect())
}

pub fn is_write(scope: &str) -> bool {
    scope.ends_with(":write")
}
