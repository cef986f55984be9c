//! One HTTP request to one row of the route table, as its handler sees it.

use std::sync::{Arc, Mutex, OnceLock};

use axum::body::{Body, HttpBody};
use axum::extract::{FromRequestParts, RawPathParams, Request};
use bytes::Bytes;
use http::header::AUTHORIZATION;
use http::request::Parts;
use http::{HeaderMap, HeaderValue};
use leasehold_authority::{Ticket, metadata};
use leasehold_errors::{Code, Error, Result};
use leasehold_proto::Rpc;
use leasehold_runtime::{Channel, Peer};
use schemars::JsonSchema;
use secrecy::SecretString;
use serde::de::DeserializeOwned;

use crate::arguments::{Parameters, WORKSPACE_ID, parse_body, parse_pairs};
use crate::body::{SMALL_BODY, Share};
use crate::caller::Caller;
use crate::route::Route;
use crate::schema::{Describe, Object};
use crate::transcode::{Transcoder, message, peer_of, sized, typed};
use crate::{Gateway, body, cookie, origin};

pub struct Call {
    pub(crate) route: Arc<Route>,
    pub(crate) caller: Arc<Caller>,
    pub(crate) parts: Parts,
    /// Path parameters, then the query's.
    pub(crate) from_url: Vec<(String, String)>,
    body: Mutex<Body>,
    share: OnceLock<Share>,
}

impl Call {
    pub(crate) async fn new(gateway: Arc<Gateway>, route: Arc<Route>, request: Request) -> Result<Call> {
        let (mut parts, body) = request.into_parts();
        let (caller, from_url) = match identify(gateway, &route, &mut parts).await {
            Ok(identified) => identified,
            Err(error) => {
                body::discard(body);
                return Err(error);
            }
        };
        Ok(Call {
            route,
            caller: Arc::new(caller),
            parts,
            from_url,
            body: Mutex::new(body),
            share: OnceLock::new(),
        })
    }

    pub fn headers(&self) -> &HeaderMap {
        &self.parts.headers
    }

    /// The server's public URL, without a trailing slash.
    pub fn public_url(&self) -> &str {
        &self.caller.gateway.public_url
    }

    pub fn channel(&self, peer: Peer) -> Channel {
        let shared = self.caller.gateway.channel(peer);
        if self.route.carries_keys && peer == Peer::Keyvault { shared.separate() } else { shared.clone() }
    }

    /// Each keyvault replica's channel, by its number.
    pub fn keyvaults(&self) -> &[Channel] {
        &self.caller.gateway.keyvault_replicas
    }

    /// What the caller's ticket says. It may be a little old, so it must decide no access.
    pub async fn ticket(&self) -> Result<Ticket> {
        Ok(self.caller.ticket().await?.claims.clone())
    }

    /// The arguments in the path and the query.
    pub fn arguments<T: DeserializeOwned + JsonSchema>(&self) -> Result<T> {
        typed(self.parameters_of::<T>().merge(Object::new(), &self.from_url)?)
    }

    /// The arguments in the path, the query and the JSON body.
    pub async fn json<T: DeserializeOwned + JsonSchema>(&self) -> Result<T> {
        let arguments = self.merged(&self.parameters_of::<T>()).await;
        self.accepted(arguments.and_then(|(arguments, _)| typed(arguments))).await
    }

    fn parameters_of<T: JsonSchema>(&self) -> Parameters {
        let mut parameters = Parameters::of(Describe::of::<T>());
        parameters.fixed = self.route.parameters.fixed.clone();
        parameters.drops_unknown = self.route.parameters.drops_unknown;
        parameters
    }

    /// The body as a stream, with no limit applied.
    pub fn take_body(&self) -> Body {
        std::mem::take(&mut self.body.lock().expect("no holder panics"))
    }

    pub(crate) async fn read_body(&self) -> Result<Bytes> {
        let mut body = self.take_body();
        let read = async {
            // Only someone with a live token may make the gateway hold a large body.
            if !self.route.public && body.size_hint().upper().is_none_or(|bytes| bytes > SMALL_BODY as u64) {
                self.caller.ticket().await?;
            }
            self.caller.gateway.body_budget.read(&mut body, self.route.body_limit).await
        };
        let read = read.await;
        body::discard(body);
        let (bytes, share) = read?;
        self.share.get_or_init(|| share);
        Ok(bytes)
    }

    /// All the arguments, and the size of the body that they came in.
    pub(crate) async fn merged(&self, parameters: &Parameters) -> Result<(Object, usize)> {
        let body = self.read_body().await?;
        let size = body.len();
        let arguments = sized(size, move || parse_body(&body)).await?;
        if let Some(id) = arguments.get(WORKSPACE_ID).and_then(|id| id.as_str()) {
            self.caller.choose_workspace(id);
        }
        Ok((parameters.merge(arguments, &self.from_url)?, size))
    }

    /// The row's request message, from all the arguments.
    pub(crate) async fn encoded(&self, rpc: Transcoder) -> Result<Bytes> {
        let encoded = async {
            let (arguments, size) = self.merged(&self.route.parameters).await?;
            sized(size, move || (rpc.encode)(arguments)).await
        };
        self.accepted(encoded.await).await
    }

    pub(crate) async fn accepted<T>(&self, outcome: Result<T>) -> Result<T> {
        match outcome {
            Err(error) if error.code == Code::ValidationFailed => Err(self.caller.refuse(error).await),
            outcome => outcome,
        }
    }

    pub async fn invoke<R: Rpc>(&self, request: R) -> Result<R::Response> {
        self.invoke_on(&self.channel(peer_of(R::PATH)), request).await
    }

    pub async fn invoke_on<R: Rpc>(&self, channel: &Channel, request: R) -> Result<R::Response> {
        message(self.caller.unary(channel, R::PATH, request.encode_to_vec().into()).await?)
    }
}

impl Drop for Call {
    fn drop(&mut self) {
        body::discard(self.take_body());
    }
}

/// Who calls, and the arguments in the URL.
async fn identify(
    gateway: Arc<Gateway>,
    route: &Route,
    parts: &mut Parts,
) -> Result<(Caller, Vec<(String, String)>)> {
    let token = if route.public { None } else { Some(token(&gateway, parts)?) };
    let trusted_proxies = gateway.settings.trusted_proxies;
    let caller = Caller::new(gateway, token, &parts.headers);
    if route.public
        && let Some(address) = origin::client_address(parts, trusted_proxies)
    {
        caller.set_metadata(
            metadata::CLIENT_ADDRESS,
            HeaderValue::try_from(address.to_string()).expect("it is ASCII"),
        );
    }

    let path = RawPathParams::from_request_parts(parts, &()).await;
    let path = path.map_err(|_| Error::invalid("The path is not UTF-8 once percent-decoded."))?;
    let mut from_url: Vec<_> = path.iter().map(|(name, value)| (name.to_owned(), value.to_owned())).collect();
    from_url.extend(parse_pairs(parts.uri.query().unwrap_or_default())?);
    if let Some((_, id)) = from_url.iter().find(|(name, _)| name == WORKSPACE_ID) {
        caller.choose_workspace(id);
    }
    Ok((caller, from_url))
}

fn token(gateway: &Gateway, parts: &Parts) -> Result<SecretString> {
    let token = match parts.headers.get(AUTHORIZATION) {
        Some(header) => (header.to_str().ok().and_then(|header| header.split_once(' ')))
            .and_then(|(scheme, token)| scheme.eq_ignore_ascii_case("bearer").then_some(token.trim())),
        None => cookie::session(gateway, parts)?,
    };
    let missing = || Error::new(Code::Unauthenticated, "Send a token, as `Authorization: Bearer TOKEN`.");
    token.map(SecretString::from).ok_or_else(missing)
}
