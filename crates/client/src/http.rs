//! Calls to one server as one credential.

use std::time::Duration;

use leasehold_errors::Envelope;
use reqwest::{Method, RequestBuilder, Response};
use secrecy::{ExposeSecret, SecretString};
use serde::Serialize;
use serde::de::DeserializeOwned;
use url::{Host, Url};

use crate::{Error, Result};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// Long enough for the largest upload on a slow link, since no reply begins until it is sent.
const SILENCE_TIMEOUT: Duration = Duration::from_secs(600);

/// Cheap to clone; clones share their connections.
#[derive(Clone)]
pub struct Client {
    http: reqwest::Client,
    server: String,
    exposed: bool,
    token: Option<SecretString>,
    key_session: Option<String>,
}

impl Client {
    pub fn new(server: &str) -> Result<Client> {
        let url = Url::parse(server.trim()).map_err(|_| Error::BadAddress)?;
        let bare = url.query().is_none() && url.fragment().is_none() && url.username().is_empty();
        if !bare || !matches!(url.scheme(), "http" | "https") {
            return Err(Error::BadAddress);
        }
        let server = url.as_str().trim_end_matches('/').to_owned();
        let plain = url.scheme() == "http";
        // A redirect would carry keys to an address that the user never named.
        let mut http = reqwest::Client::builder()
            .redirect(reqwest::redirect::Policy::none())
            .connect_timeout(CONNECT_TIMEOUT)
            .read_timeout(SILENCE_TIMEOUT);
        if plain {
            // A proxy could read plain HTTP, and loading the system's root certificates takes time.
            http = http.no_proxy().tls_certs_only([]);
        }
        match http.build() {
            Ok(http) => Ok(Client {
                http,
                server,
                exposed: plain && !is_loopback(&url),
                token: None,
                key_session: None,
            }),
            Err(cause) => Err(Error::Unreachable { server, cause }),
        }
    }

    pub fn with_token(self, token: SecretString) -> Client {
        Client { token: Some(token), ..self }
    }

    pub fn with_key_session(self, key_session: String) -> Client {
        Client { key_session: Some(key_session), ..self }
    }

    /// The server's address, with no trailing slash.
    pub fn server(&self) -> &str {
        &self.server
    }

    /// True when calls cross a network unencrypted.
    pub fn is_exposed(&self) -> bool {
        self.exposed
    }

    pub async fn get<T: DeserializeOwned>(&self, path: &str) -> Result<T> {
        self.json(self.request(Method::GET, path)).await
    }

    pub async fn post<T: DeserializeOwned>(&self, path: &str, body: &impl Serialize) -> Result<T> {
        self.json(self.request(Method::POST, path).json(body)).await
    }

    pub async fn put<T: DeserializeOwned>(&self, path: &str, body: &impl Serialize) -> Result<T> {
        self.json(self.request(Method::PUT, path).json(body)).await
    }

    pub async fn patch<T: DeserializeOwned>(&self, path: &str, body: &impl Serialize) -> Result<T> {
        self.json(self.request(Method::PATCH, path).json(body)).await
    }

    pub async fn delete<T: DeserializeOwned>(&self, path: &str) -> Result<T> {
        self.json(self.request(Method::DELETE, path)).await
    }

    /// An authenticated request, to be finished with [`Client::send`] or [`Client::json`].
    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        let mut request = self.http.request(method, format!("{}{path}", self.server));
        if let Some(token) = &self.token {
            request = request.bearer_auth(token.expose_secret());
        }
        if let Some(key_session) = &self.key_session {
            request = request.header("x-key-session", key_session);
        }
        request
    }

    /// A [`Client::request`] with a fresh idempotency key.
    pub fn write(&self, method: Method, path: &str) -> RequestBuilder {
        self.request(method, path).header("idempotency-key", uuid::Uuid::new_v4().to_string())
    }

    /// Gives a successful response, and turns any other into its error.
    pub async fn send(&self, request: RequestBuilder) -> Result<Response> {
        let response = request.send().await.map_err(|cause| self.unreachable(cause))?;
        if response.status().is_success() {
            return Ok(response);
        }
        Err(Error::Refused(self.decode::<Envelope>(response).await?.into()))
    }

    pub async fn json<T: DeserializeOwned>(&self, request: RequestBuilder) -> Result<T> {
        self.decode(self.send(request).await?).await
    }

    /// The error for a transfer that broke off.
    pub fn unreachable(&self, cause: reqwest::Error) -> Error {
        Error::Unreachable { server: self.server.clone(), cause: cause.without_url() }
    }

    async fn decode<T: DeserializeOwned>(&self, response: Response) -> Result<T> {
        let status = response.status().as_u16();
        let body = response.bytes().await.map_err(|cause| self.unreachable(cause))?;
        serde_json::from_slice(&body)
            .map_err(|_| Error::UnexpectedReply { server: self.server.clone(), status })
    }
}

fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        host => host == Some(Host::Domain("localhost")),
    }
}
