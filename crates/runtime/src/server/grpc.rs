//! gRPC over mutual TLS, where each method lists the programs that may call it.

use std::convert::Infallible;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use http::{Request, Response};
use hyper::body::Incoming;
use hyper::server::conn::http2;
use hyper_util::rt::{TokioExecutor, TokioIo, TokioTimer};
use tokio::net::TcpStream;
use tokio::time::{timeout, timeout_at};
use tokio_rustls::TlsAcceptor;
use tokio_rustls::server::TlsStream;
use tonic::body::Body;
use tonic::service::Routes;
use tonic::{Code, Status};
use tower::ServiceExt;

use crate::call::Call;
use crate::gathered::Gathered;
use crate::telemetry::{Outcome, traces};
use crate::{CONNECTION_WINDOW, FRAME_BYTES, PING_INTERVAL, Peer, Process, STREAM_WINDOW};

const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(10);
/// One connection carries all of a gateway's calls, its open change streams included.
const CONCURRENT_CALLS: u32 = 16_384;
const OPEN_TO_EVERY_PEER: [&str; 2] = ["/grpc.health.v1.Health/", "/grpc.reflection.v1.ServerReflection/"];

type Callers = &'static [(&'static str, &'static [Peer])];

impl Process {
    /// Serves `routes`, with health and reflection, until shutdown.
    ///
    /// A row of `callers` names a method (`/package.Service/Method`) or a whole service (`/package.Service/`).
    /// A method's own row wins, and a method with no row is refused.
    pub async fn serve_grpc(&self, routes: Routes, callers: Callers) -> Result<()> {
        let mut services: Vec<_> = callers.iter().filter_map(|(path, _)| path.split('/').nth(1)).collect();
        services.sort_unstable();
        services.dedup();
        let mut reflection = tonic_reflection::server::Builder::configure()
            .register_encoded_file_descriptor_set(leasehold_proto::DESCRIPTORS)
            .register_encoded_file_descriptor_set(tonic_health::pb::FILE_DESCRIPTOR_SET)
            .with_service_name("grpc.health.v1.Health");
        let (reporter, health) = tonic_health::server::health_reporter();
        for service in services {
            reflection = reflection.with_service_name(service);
            reporter.set_service_status(service, tonic_health::ServingStatus::Serving).await;
        }
        let routes = routes.add_service(health).add_service(reflection.build_v1()?).prepare();

        self.accept(Default::default(), |socket, address, watcher| {
            let (process, routes) = (self.clone(), routes.clone());
            async move {
                let (stream, peer) = match process.handshake(socket).await {
                    Ok(link) => link,
                    Err(error) => {
                        return tracing::warn!(%address, error = format!("{error:#}"), "refused a connection");
                    }
                };
                let service = hyper::service::service_fn(move |request| {
                    process.clone().answer_grpc(routes.clone(), callers, peer, request)
                });
                let connection = http2::Builder::new(TokioExecutor::new())
                    .timer(TokioTimer::new())
                    .initial_stream_window_size(STREAM_WINDOW)
                    .initial_connection_window_size(CONNECTION_WINDOW)
                    .max_frame_size(FRAME_BYTES)
                    .max_concurrent_streams(CONCURRENT_CALLS)
                    // A gateway passes on its callers' hang-ups in bursts, which is no attack.
                    .max_pending_accept_reset_streams(CONCURRENT_CALLS as usize)
                    .keep_alive_interval(PING_INTERVAL)
                    .auto_date_header(false)
                    .serve_connection(TokioIo::new(Gathered::new(stream)), service);
                if let Err(error) = watcher.watch(connection).await {
                    tracing::debug!(peer = peer.name(), %error, "a connection broke");
                }
            }
        })
        .await
    }

    async fn handshake(&self, socket: TcpStream) -> Result<(TlsStream<TcpStream>, Peer)> {
        let acceptor = TlsAcceptor::from(self.0.identity.current().server);
        let stream = timeout(HANDSHAKE_TIMEOUT, acceptor.accept(socket)).await??;
        let certificate = stream.get_ref().1.peer_certificates().and_then(<[_]>::first);
        let peer = certificate.and_then(|certificate| Peer::of_certificate(certificate));
        Ok((stream, peer.context("its certificate names no Leasehold service or consumer")?))
    }

    fn answer_grpc(
        self,
        routes: Routes,
        callers: Callers,
        peer: Peer,
        request: Request<Incoming>,
    ) -> impl Future<Output = Result<Response<Body>, Infallible>> {
        let started = Instant::now();
        let span = traces::server_span(request.uri().path().trim_start_matches('/'), request.headers());
        let call = Call::continued(&span, request.headers());
        let deadline = call.deadline;
        call.run(span, async move {
            let uri = request.uri().clone();
            if !may_call(callers, peer, uri.path()) {
                tracing::warn!(peer = peer.name(), "refused a call that this certificate may not make");
                let outcome = Outcome { operation: "refused", status: "PermissionDenied", failed: false };
                outcome.record(&self, started);
                let refusal = format!("A {peer} certificate may not call {}.", uri.path());
                return Ok(Status::permission_denied(refusal).into_http());
            }
            let reply = routes.oneshot(request);
            let response = match deadline {
                None => reply.await?,
                Some(deadline) => timeout_at(deadline, reply)
                    .await
                    .unwrap_or_else(|_| Ok(Status::deadline_exceeded("The deadline passed.").into_http()))?,
            };
            // A call that fails before its first message has its status in the headers.
            let status = response.headers().get(Status::GRPC_STATUS);
            let code = status.map_or(Code::Ok, |status| Code::from_bytes(status.as_bytes()));
            let outcome = Outcome {
                operation: if code == Code::Unimplemented { "unknown" } else { uri.path() },
                status: &format!("{code:?}"),
                failed: matches!(
                    code,
                    Code::Unknown | Code::Internal | Code::Unavailable | Code::DeadlineExceeded
                ),
            };
            outcome.record(&self, started);
            Ok(response)
        })
    }
}

fn may_call(callers: Callers, peer: Peer, method: &str) -> bool {
    let service = &method[..method.rfind('/').map_or(0, |slash| slash + 1)];
    let row = |wanted| callers.iter().find(|(path, _)| *path == wanted);
    match row(method).or_else(|| row(service)) {
        Some((_, peers)) => peers.contains(&peer),
        None => OPEN_TO_EVERY_PEER.contains(&service),
    }
}
