//! What a client says of itself (RFC 7591), however it arrives, and the part of that which is kept.

use leasehold_errors::Result;
use serde::Deserialize;

use super::parameters::refusal;
use super::redirect;

const MAX_REDIRECTS: usize = 10;
const MAX_NAME_CHARACTERS: usize = 60;

#[derive(Clone)]
pub struct Client {
    pub id: String,
    pub name: String,
    pub redirect_uris: Vec<String>,
    /// None for a public client.
    pub secret_hash: Option<Vec<u8>>,
}

/// Other fields are ignored, grant types among them: every client gets the two that exist here.
#[derive(Deserialize)]
pub struct Metadata {
    pub client_id: Option<String>,
    pub client_name: Option<String>,
    pub client_secret: Option<String>,
    pub token_endpoint_auth_method: Option<String>,
    token_endpoint_auth_methods_supported: Option<Vec<String>>,
    redirect_uris: Option<Vec<String>>,
}

impl Metadata {
    pub fn parse(json: &[u8]) -> Result<Metadata> {
        serde_json::from_slice(json).map_err(|error| {
            let place = format!("line {}, column {}", error.line(), error.column());
            refusal("invalid_client_metadata", format!("Send a JSON object of client metadata; see {place}."))
        })
    }

    pub fn can_be_public(&self) -> bool {
        self.token_endpoint_auth_method.as_deref().is_none_or(|method| method == "none")
            || self.token_endpoint_auth_methods_supported.iter().flatten().any(|method| method == "none")
    }

    /// A redirect that cannot be used is left out, since the client may have others that can.
    pub fn into_client(self, id: String, secret_hash: Option<Vec<u8>>) -> Result<Client> {
        let mut redirect_uris = self.redirect_uris.unwrap_or_default();
        redirect_uris.retain(|uri| redirect::acceptable(uri).is_some());
        if !(1..=MAX_REDIRECTS).contains(&redirect_uris.len()) {
            let description = format!(
                "Send 1 to {MAX_REDIRECTS} redirect_uris, each HTTPS or loopback HTTP, with no fragment."
            );
            return Err(refusal("invalid_redirect_uri", description));
        }
        Ok(Client {
            id,
            name: display_name(&self.client_name.unwrap_or_default()),
            redirect_uris,
            secret_hash,
        })
    }
}

/// A stranger chose the name, so it keeps nothing that could hide or reorder the text around it.
fn display_name(name: &str) -> String {
    let visible = |it: &char| it.is_alphanumeric() || it.is_ascii_graphic() || *it == ' ';
    let name: String = name.chars().filter(visible).take(MAX_NAME_CHARACTERS).collect();
    match name.trim() {
        "" => "Unnamed client".to_owned(),
        name => name.to_owned(),
    }
}
