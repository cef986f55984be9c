//! The parameters of an OAuth request, and refusals in OAuth's terms.

use leasehold_errors::{Error, Result};
use leasehold_proto::oauth::OauthParameter;

const MAX_VALUE_BYTES: usize = 2048;

/// A refusal with one of OAuth's error names. `description` says what the client should have sent.
pub fn refusal(error: &'static str, description: impl Into<String>) -> Error {
    Error::invalid(description).detail("error", error)
}

pub struct Parameters(pub Vec<OauthParameter>);

impl Parameters {
    /// Every value under `name`. An empty one counts as left out.
    pub fn all(&self, name: &str) -> impl Iterator<Item = &str> {
        self.0.iter().filter(move |it| it.name == name && !it.value.is_empty()).map(|it| it.value.as_str())
    }

    pub fn optional(&self, name: &str) -> Result<Option<&str>> {
        let mut values = self.all(name);
        let Some(value) = values.next() else { return Ok(None) };
        if values.any(|other| other != value) {
            return Err(refusal("invalid_request", format!("Send {name} only once.")));
        }
        if value.len() > MAX_VALUE_BYTES || value.contains(char::is_control) {
            let description =
                format!("Keep {name} within {MAX_VALUE_BYTES} bytes, with no control character.");
            return Err(refusal("invalid_request", description));
        }
        Ok(Some(value))
    }

    pub fn required(&self, name: &str) -> Result<&str> {
        self.optional(name)?.ok_or_else(|| refusal("invalid_request", format!("Send the {name} parameter.")))
    }
}
