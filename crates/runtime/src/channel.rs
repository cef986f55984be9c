//! The client end of a link: one HTTP/2 connection to each replica, used in turn.
//!
//! It sits directly on hyper, since tonic's own channel adds a queue and a task switch to every call.

use std::net::SocketAddr;
use std::sync::{Arc, Mutex, MutexGuard};
use std::task::{Context, Poll};
use std::time::Duration;

use anyhow::Context as _;
use futures_util::StreamExt;
use futures_util::future::BoxFuture;
use futures_util::stream::FuturesUnordered;
use http::uri::{Authority, Scheme};
use http::{Request, Response, Uri};
use hyper::body::Incoming;
use hyper::client::conn::http2::{self, SendRequest};
use hyper_util::rt::{TokioExecutor, TokioIo, TokioTimer};
use rustls::pki_types::ServerName;
use tokio::net::{TcpStream, lookup_host};
use tokio::sync::Notify;
use tokio::time::{Instant, timeout, timeout_at};
use tokio_rustls::TlsConnector;
use tonic::Status;
use tonic::body::Body;
use tonic_health::pb::HealthCheckRequest;
use tonic_health::pb::health_check_response::ServingStatus;
use tonic_health::pb::health_client::HealthClient;

use crate::call::Call;
use crate::gathered::Gathered;
use crate::{CONNECTION_WINDOW, FRAME_BYTES, Identity, PING_INTERVAL, Peer, STREAM_WINDOW};

/// How long a call without a deadline waits for the start of its reply.
const DEFAULT_WAIT: Duration = Duration::from_secs(60);
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// How often a channel in use looks for replicas that are new or back.
const DISCOVERY_INTERVAL: Duration = Duration::from_secs(1);
/// A request that never left is offered to another connection this many times.
const SEND_ATTEMPTS: usize = 4;

/// A lazy, reconnecting link to one service, for use by tonic's clients.
#[derive(Clone)]
pub struct Channel(Arc<Target>);

struct Target {
    peer: Peer,
    authority: Authority,
    hosts: Vec<String>,
    identity: Identity,
    replicas: Mutex<Replicas>,
    changed: Notify,
}

struct Replicas {
    connections: Vec<(SocketAddr, SendRequest<Body>)>,
    turn: usize,
    discovering: bool,
    discover_at: Instant,
    last_failure: Option<String>,
}

impl Replicas {
    /// Forgets the connections that have closed, and counts the rest.
    fn open(&mut self) -> usize {
        self.connections.retain(|(_, connection)| !connection.is_closed());
        self.connections.len()
    }
}

impl Channel {
    /// Each of `hosts` is `HOST:PORT`; every address they resolve to is taken for a replica of `peer`.
    pub fn new(identity: Identity, peer: Peer, hosts: Vec<String>) -> Channel {
        let replicas = Replicas {
            connections: Vec::new(),
            turn: 0,
            discovering: false,
            discover_at: Instant::now(),
            last_failure: None,
        };
        Channel(Arc::new(Target {
            peer,
            authority: peer.server_name().try_into().expect("a server name is a valid authority"),
            hosts,
            identity,
            replicas: Mutex::new(replicas),
            changed: Notify::new(),
        }))
    }

    /// A link to the same service that shares no connection with this one, and closes its own when dropped.
    pub fn separate(&self) -> Channel {
        Channel::new(self.0.identity.clone(), self.0.peer, self.0.hosts.clone())
    }

    /// Whether a connection is open now. If none is, one is sought in the background.
    pub fn is_connected(&self) -> bool {
        let mut replicas = self.0.replicas();
        self.0.discover_if(Instant::now() >= replicas.discover_at, &mut replicas);
        replicas.open() > 0
    }

    /// Whether the service answers a gRPC health check.
    pub async fn is_serving(&self) -> bool {
        self.check_health().await.is_ok()
    }

    /// A gRPC health check that says why it failed, for an operator.
    pub async fn check_health(&self) -> anyhow::Result<()> {
        let mut request = tonic::Request::new(HealthCheckRequest::default());
        request.set_timeout(Duration::from_secs(3));
        match HealthClient::new(self.clone()).check(request).await {
            Ok(reply) if reply.get_ref().status() == ServingStatus::Serving => Ok(()),
            Ok(_) => anyhow::bail!("it is not serving"),
            Err(status) => {
                let cause = self.0.replicas().last_failure.clone();
                anyhow::bail!(cause.unwrap_or_else(|| status.message().to_owned()))
            }
        }
    }
}

impl tower::Service<Request<Body>> for Channel {
    type Response = Response<Incoming>;
    type Error = Status;
    type Future = BoxFuture<'static, Result<Response<Incoming>, Status>>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), Status>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, mut request: Request<Body>) -> Self::Future {
        let target = self.0.clone();
        let deadline = Call::forward(request.headers_mut()).unwrap_or_else(|| Instant::now() + DEFAULT_WAIT);
        let mut uri = std::mem::take(request.uri_mut()).into_parts();
        uri.scheme = Some(Scheme::HTTPS);
        uri.authority = Some(target.authority.clone());
        *request.uri_mut() = Uri::from_parts(uri).expect("tonic always sets a path");
        Box::pin(async move {
            timeout_at(deadline, target.send(request)).await.unwrap_or_else(|_| {
                Err(Status::deadline_exceeded(format!("The {} service did not answer in time.", target.peer)))
            })
        })
    }
}

impl Target {
    fn replicas(&self) -> MutexGuard<'_, Replicas> {
        self.replicas.lock().expect("no holder panics")
    }

    async fn send(self: &Arc<Self>, mut request: Request<Body>) -> Result<Response<Incoming>, Status> {
        for _ in 0..SEND_ATTEMPTS {
            let Some(mut connection) = self.connection().await else { break };
            match connection.try_send_request(request).await {
                Ok(response) => return Ok(response),
                Err(mut failure) => match failure.take_message() {
                    Some(unsent) => request = unsent,
                    None => break,
                },
            }
        }
        Err(Status::unavailable(format!("The {} service cannot be reached. Try again shortly.", self.peer)))
    }

    /// The next open connection, waiting for one round of discovery if there is none.
    async fn connection(self: &Arc<Self>) -> Option<SendRequest<Body>> {
        let mut waited = false;
        loop {
            let changed = {
                let mut replicas = self.replicas();
                let open = replicas.open();
                if open == 0 && waited && !replicas.discovering {
                    return None;
                }
                self.discover_if(open == 0 || Instant::now() >= replicas.discover_at, &mut replicas);
                if open > 0 {
                    replicas.turn = (replicas.turn + 1) % open;
                    return Some(replicas.connections[replicas.turn].1.clone());
                }
                self.changed.notified()
            };
            changed.await;
            waited = true;
        }
    }

    fn discover_if(self: &Arc<Self>, due: bool, replicas: &mut Replicas) {
        if due && !replicas.discovering {
            replicas.discovering = true;
            tokio::spawn(self.clone().discover());
        }
    }

    /// Connects to every replica that has no connection. One that has left closes its own.
    async fn discover(self: Arc<Self>) {
        let mut failure = None;
        let mut addresses = Vec::new();
        for host in &self.hosts {
            match lookup_host(host).await {
                Ok(found) => addresses.extend(found),
                Err(error) => failure = Some(format!("cannot resolve {host}: {error}")),
            }
        }
        let known: Vec<_> = self.replicas().connections.iter().map(|(address, _)| *address).collect();
        let target = &self;
        let mut attempts: FuturesUnordered<_> = (addresses.into_iter())
            .filter(|address| !known.contains(address))
            .map(|address| async move { (address, timeout(CONNECT_TIMEOUT, target.connect(address)).await) })
            .collect();
        while let Some((address, outcome)) = attempts.next().await {
            match outcome.context("no answer").flatten() {
                Ok(connection) => {
                    self.replicas().connections.push((address, connection));
                    self.changed.notify_waiters();
                }
                Err(error) => failure = Some(format!("cannot connect to {address}: {error:#}")),
            }
        }

        let mut replicas = self.replicas();
        if let Some(error) = failure.as_ref().filter(|_| failure != replicas.last_failure) {
            tracing::warn!(peer = self.peer.name(), error, "a replica is out of reach");
        }
        replicas.last_failure = failure;
        replicas.discovering = false;
        replicas.discover_at = Instant::now() + DISCOVERY_INTERVAL;
        self.changed.notify_waiters();
    }

    async fn connect(&self, address: SocketAddr) -> anyhow::Result<SendRequest<Body>> {
        let socket = TcpStream::connect(address).await?;
        socket.set_nodelay(true)?;
        let name = ServerName::try_from(self.peer.server_name())?;
        let stream = TlsConnector::from(self.identity.current().client).connect(name, socket).await?;
        let (sender, connection) = http2::Builder::new(TokioExecutor::new())
            .timer(TokioTimer::new())
            .initial_stream_window_size(STREAM_WINDOW)
            .initial_connection_window_size(CONNECTION_WINDOW)
            .max_frame_size(FRAME_BYTES)
            .max_header_list_size(FRAME_BYTES)
            .keep_alive_interval(PING_INTERVAL)
            .keep_alive_while_idle(true)
            .handshake(TokioIo::new(Gathered::new(stream)))
            .await?;
        tokio::spawn(connection);
        Ok(sender)
    }
}
