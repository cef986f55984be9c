//! The public HTTP port.

use std::net::SocketAddr;
use std::time::{Duration, Instant};

use anyhow::Result;
use axum::Router;
use axum::extract::{ConnectInfo, MatchedPath, Request, State};
use axum::middleware::{self, Next};
use axum::response::Response;
use http::Method;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::server::graceful::GracefulConnection;
use leasehold_errors::{Code, Error};
use tokio::net::TcpStream;
use tower::ServiceExt;

use crate::Process;
use crate::call::{Call, REQUEST_ID};
use crate::telemetry::{Outcome, traces};

/// This also closes idle connections, so it outlasts the minute for which load balancers keep them.
const HEADER_TIMEOUT: Duration = Duration::from_secs(75);
/// About what one connection may buffer, and so the limit on a request's head.
const BUFFER_BYTES: usize = 64 << 10;

impl Process {
    /// Serves `router` until shutdown. Handlers find `ConnectInfo<SocketAddr>` in the request's extensions.
    pub async fn serve_http(&self, router: Router) -> Result<()> {
        let router = router.layer(middleware::from_fn_with_state(self.clone(), answer)).with_state(());
        self.accept(overloaded().as_bytes().into(), |socket, address, watcher| {
            let connection = watcher.watch(connection(socket, address, router.clone()));
            async move {
                // A client that hangs up or stays silent is no news.
                let _ = connection.await;
            }
        })
        .await
    }
}

fn overloaded() -> String {
    let error =
        Error::new(Code::Unavailable, "The server has all the connections it can take. Try again shortly.");
    let body = serde_json::to_string(&error.envelope("")).expect("an envelope is plain JSON");
    let headers = "content-type: application/json\r\nretry-after: 1\r\nconnection: close";
    format!("HTTP/1.1 503 Service Unavailable\r\n{headers}\r\ncontent-length: {}\r\n\r\n{body}", body.len())
}

pub(super) fn connection(
    socket: TcpStream,
    address: SocketAddr,
    router: Router,
) -> impl GracefulConnection<Error = hyper::Error> + Send {
    let service = hyper::service::service_fn(move |mut request: http::Request<Incoming>| {
        request.extensions_mut().insert(ConnectInfo(address));
        router.clone().oneshot(request)
    });
    http1::Builder::new()
        .timer(TokioTimer::new())
        .header_read_timeout(HEADER_TIMEOUT)
        .max_buf_size(BUFFER_BYTES)
        .serve_connection(TokioIo::new(socket), service)
}

async fn answer(State(process): State<Process>, request: Request, next: Next) -> Response {
    let started = Instant::now();
    // Only the route's pattern is recorded: a URL can hold a document's path.
    let known_method = matches!(
        *request.method(),
        Method::GET
            | Method::HEAD
            | Method::POST
            | Method::PUT
            | Method::PATCH
            | Method::DELETE
            | Method::OPTIONS
    );
    let operation = match request.extensions().get::<MatchedPath>() {
        Some(route) if known_method => [request.method().as_str(), route.as_str()].join(" "),
        _ => "unknown".to_owned(),
    };
    let span = traces::server_span(&operation, request.headers());
    let call = Call::new(&span);
    let id = call.id.clone();
    call.run(span, async {
        let mut response = next.run(request).await;
        let status = response.status();
        let outcome =
            Outcome { operation: &operation, status: status.as_str(), failed: status.is_server_error() };
        outcome.record(&process, started);
        response.headers_mut().insert(REQUEST_ID, id);
        response
    })
    .await
}
