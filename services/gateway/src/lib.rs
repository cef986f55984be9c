//! The public door: REST, MCP and the web console, translated into gRPC calls.
//!
//! Two tables, [`routes`] and [`tools`], define everything served. A request passes the Host and Origin
//! checks (`origin`), finds its row ([`route`]), has its arguments merged and encoded (`arguments`,
//! `transcode`), and is sent on with a ticket in place of its token (`caller`, `tickets`).

mod answer;
mod arguments;
pub mod body;
pub mod call;
mod caller;
mod console;
mod cookie;
mod events;
mod family;
mod mcp;
mod openapi;
mod origin;
pub mod reply;
pub mod route;
pub mod routes;
mod schema;
mod settings;
mod tickets;
pub mod tool;
pub mod tools;
mod transcode;

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use axum::extract::Request;
use axum::routing::{MethodFilter, on};
use axum::{Router, middleware};
use leasehold_errors::{Code, Error};
use leasehold_runtime::{Channel, Peer, Process};
use tokio_util::sync::CancellationToken;

pub use settings::Settings;

/// What all requests share.
struct Gateway {
    settings: Settings,
    /// The public URL, without a trailing slash.
    public_url: String,
    oauth: Channel,
    docs: Channel,
    todo: Channel,
    keyvault_replicas: Vec<Channel>,
    keyvault_turn: AtomicUsize,
    tickets: tickets::Tickets,
    body_budget: body::Budget,
    shutdown: CancellationToken,
}

impl Gateway {
    fn channel(&self, peer: Peer) -> &Channel {
        match peer {
            Peer::Oauth => &self.oauth,
            Peer::Docs => &self.docs,
            Peer::Todo => &self.todo,
            Peer::Keyvault => {
                let turn = self.keyvault_turn.fetch_add(1, Ordering::Relaxed);
                let replicas = &self.keyvault_replicas;
                let first = turn % replicas.len();
                // A new lease can live on any replica, so one that is down is passed over.
                let mut in_turn = replicas[first..].iter().chain(&replicas[..first]);
                in_turn.find(|replica| replica.is_connected()).unwrap_or(&replicas[first])
            }
            Peer::Gateway | Peer::Consumer => unreachable!("{peer} serves no gRPC"),
        }
    }
}

pub async fn run(process: Process, settings: Settings) -> anyhow::Result<()> {
    let oauth = process.channel(Peer::Oauth)?;
    let gateway = Gateway {
        public_url: settings.public_url.origin().ascii_serialization(),
        tickets: tickets::Tickets::new(oauth.clone()),
        oauth,
        docs: process.channel(Peer::Docs)?,
        todo: process.channel(Peer::Todo)?,
        keyvault_turn: AtomicUsize::new(0),
        keyvault_replicas: process.keyvault_channels()?,
        body_budget: body::Budget::new(settings.buffered_mib),
        shutdown: process.shutdown(),
        settings,
    };
    process.serve_http(router(Arc::new(gateway))).await
}

fn router(gateway: Arc<Gateway>) -> Router {
    let routes = routes::all();
    let guard = origin::Guard::new(gateway.clone(), &routes);
    let mut router = console::router();
    for route in routes {
        let (path, gateway) = (route.path.clone(), gateway.clone());
        let method = MethodFilter::try_from(route.method.clone()).expect("a row has a standard method");
        let route = Arc::new(route);
        router = router.route(&path, on(method, move |request: Request| route.answer(gateway, request)));
    }
    router
        .method_not_allowed_fallback(async || {
            reply::error(&Error::new(Code::MethodNotAllowed, "This route takes another method; see Allow."))
        })
        .fallback(async || {
            reply::error(&Error::new(Code::NotFound, "No such route. /api/v1/openapi.json lists them all."))
        })
        .layer(middleware::from_fn_with_state(Arc::new(guard), origin::check))
}
