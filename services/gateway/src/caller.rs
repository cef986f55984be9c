//! One request's authority, and the gRPC calls made under it.

use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Instant;

use bytes::Bytes;
use http::uri::PathAndQuery;
use http::{HeaderMap, HeaderValue};
use leasehold_authority::metadata;
use leasehold_errors::{Code, Error, Result};
use leasehold_proto::Rpc;
use leasehold_proto::oauth::RecordRefusalRequest;
use leasehold_runtime::{Channel, MAX_MESSAGE_BYTES, in_current_call};
use prost::Message;
use secrecy::SecretString;
use tonic::Streaming;
use tonic::client::Grpc;
use tonic::metadata::MetadataMap;
use uuid::Uuid;

use crate::Gateway;
use crate::tickets::{Issued, Wanted};
use crate::transcode::Encoded;

/// Authority that changes this often under one call is reported as a passing fault.
const MAX_RENEWALS: usize = 3;

pub(crate) struct Caller {
    pub gateway: Arc<Gateway>,
    /// None on a route that takes no credential.
    token: Option<SecretString>,
    arrived: Instant,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    metadata: HeaderMap,
    workspace: Option<Uuid>,
    ticket: Option<Arc<Issued>>,
}

impl Caller {
    pub fn new(gateway: Arc<Gateway>, token: Option<SecretString>, headers: &HeaderMap) -> Caller {
        let mut state = State::default();
        for name in [metadata::KEY_SESSION, metadata::RUN, metadata::IDEMPOTENCY_KEY] {
            if let Some(value) = headers.get(name) {
                state.metadata.insert(name, value.clone());
            }
        }
        Caller { gateway, token, arrived: Instant::now(), state: Mutex::new(state) }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().expect("no holder panics")
    }

    pub fn set_metadata(&self, name: &'static str, value: HeaderValue) {
        self.state().metadata.insert(name, value);
    }

    pub fn has_metadata(&self, name: &str) -> bool {
        self.state().metadata.contains_key(name)
    }

    /// Text that is no id names no workspace, and is refused at the same gate as any unknown one.
    pub fn choose_workspace(&self, id: &str) {
        let workspace = Some(Uuid::try_parse(id).unwrap_or_default());
        let mut state = self.state();
        if state.workspace != workspace {
            (state.workspace, state.ticket) = (workspace, None);
        }
    }

    /// The request's ticket. Getting it counts the request against the rate limit, once.
    pub async fn ticket(&self) -> Result<Arc<Issued>> {
        self.ticket_since(None).await
    }

    /// A ticket that shows the token to have been live after this request arrived.
    pub async fn fresh_ticket(&self) -> Result<Arc<Issued>> {
        self.ticket_since(Some(self.arrived)).await
    }

    async fn ticket_since(&self, asked_since: Option<Instant>) -> Result<Arc<Issued>> {
        let token =
            self.token.as_ref().ok_or_else(|| Error::internal("a public route asked for a ticket"))?;
        let (workspace, held) = {
            let state = self.state();
            (state.workspace, state.ticket.clone())
        };
        let wanted = Wanted { asked_since, spend: held.is_none() };
        if let Some(held) = held.filter(|held| Some(held.asked_at) >= asked_since) {
            return Ok(held);
        }
        let ticket = self.gateway.tickets.get(token, workspace, wanted).await?;
        self.state().ticket = Some(ticket.clone());
        Ok(ticket)
    }

    /// Replaces a ticket that a service has called stale.
    pub async fn renew(&self) -> Result<()> {
        self.ticket_since(Some(Instant::now())).await.map(drop)
    }

    /// A refusal of the gateway's own, unless the token is dead: that is always said first.
    pub async fn refuse(&self, error: Error) -> Error {
        if self.token.is_none() {
            return error;
        }
        let refusal = self.fresh_ticket().await.err().unwrap_or(error);
        self.audit(&refusal);
        refusal
    }

    async fn request<M>(&self, message: M) -> Result<tonic::Request<M>> {
        let ticket = if self.token.is_some() { Some(self.ticket().await?) } else { None };
        Ok(self.request_with(ticket.as_deref(), message))
    }

    fn request_with<M>(&self, ticket: Option<&Issued>, message: M) -> tonic::Request<M> {
        let mut carried = MetadataMap::from_headers(self.state().metadata.clone());
        if let Some(ticket) = ticket {
            carried.insert_bin(metadata::TICKET, ticket.signed.clone());
        }
        tonic::Request::from_parts(carried, Default::default(), message)
    }

    pub async fn unary(&self, channel: &Channel, path: &'static str, message: Bytes) -> Result<Bytes> {
        self.send(message, |request| unary(channel.clone(), path, request)).await
    }

    /// Starts a server stream.
    pub async fn open(
        &self,
        channel: &Channel,
        path: &'static str,
        message: Bytes,
    ) -> Result<Streaming<Bytes>> {
        self.send(message, |request| async move {
            let mut grpc = client(channel.clone());
            Ok(grpc.server_streaming(request, PathAndQuery::from_static(path), Encoded).await?.into_inner())
        })
        .await
    }

    /// Makes a call, and makes it again with a new ticket if the old one may be why it was refused.
    async fn send<T, F>(&self, message: Bytes, call: impl Fn(tonic::Request<Bytes>) -> F) -> Result<T>
    where
        F: Future<Output = Result<T>>,
    {
        for _ in 0..=MAX_RENEWALS {
            let error = match call(self.request(message.clone()).await?).await {
                Ok(reply) => return Ok(reply),
                Err(error) => error,
            };
            let cached = self.state().ticket.as_ref().is_some_and(|ticket| ticket.asked_at < self.arrived);
            match error.code {
                Code::TicketStale if self.token.is_some() => self.renew().await?,
                Code::ConnectionLocked | Code::ForbiddenScope if cached => self.renew().await?,
                _ => {
                    self.audit(&error);
                    return Err(error);
                }
            }
        }
        Err(Error::unavailable())
    }

    /// Notes a refused credential in the audit trail, without making the caller wait.
    fn audit(&self, error: &Error) {
        let ticket = self.state().ticket.clone();
        if ticket.is_some() && matches!(error.code.http_status(), 403 | 423 | 429) {
            let refusal = RecordRefusalRequest { code: error.code.as_str().to_owned() };
            let request = self.request_with(ticket.as_deref(), refusal.encode_to_vec().into());
            tokio::spawn(in_current_call(unary(
                self.gateway.oauth.clone(),
                RecordRefusalRequest::PATH,
                request,
            )));
        }
    }
}

async fn unary(channel: Channel, path: &'static str, request: tonic::Request<Bytes>) -> Result<Bytes> {
    Ok(client(channel).unary(request, PathAndQuery::from_static(path), Encoded).await?.into_inner())
}

/// A `Channel` is always ready, so nothing waits for that.
fn client(channel: Channel) -> Grpc<Channel> {
    Grpc::new(channel).max_decoding_message_size(MAX_MESSAGE_BYTES)
}
