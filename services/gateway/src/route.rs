//! A row of the route table.

use std::sync::Arc;

use axum::response::Response;
use bytes::Bytes;
use futures_util::future::BoxFuture;
use http::Method;
use leasehold_authority::Family;
use leasehold_errors::Result;
use prost::Message;
use schemars::JsonSchema;
use serde_json::Value;

use crate::answer::{start_session, transcode};
use crate::arguments::Parameters;
use crate::body::{DEFAULT_BODY, SMALL_BODY};
use crate::call::Call;
use crate::events::{self, EventId};
use crate::schema::Describe;
pub use crate::transcode::JsonRpc;
use crate::transcode::{Transcoder, message};

type Handler = Box<dyn Fn(Call) -> BoxFuture<'static, Result<Response>> + Send + Sync>;
type Render = Arc<dyn Fn(Bytes) -> Result<Response> + Send + Sync>;

pub struct Route {
    pub method: Method,
    pub path: String,
    pub summary: &'static str,
    /// Takes no credential.
    pub public: bool,
    pub(crate) parameters: Parameters,
    pub(crate) body_limit: usize,
    pub(crate) any_host: bool,
    pub(crate) any_origin: bool,
    /// Set where the row is a door of one family, and so an OAuth resource.
    pub(crate) family: Option<Family>,
    pub(crate) documented: Documented,
    pub(crate) handler: Handler,
    rpc: Option<Transcoder>,
    pub(crate) render: Option<Render>,
    pub(crate) ends_session: bool,
    pub(crate) carries_keys: bool,
    pub(crate) records_door: bool,
}

/// What the OpenAPI document says of a row.
#[derive(Default)]
pub(crate) struct Documented {
    pub request: Option<Describe>,
    pub response: Option<Describe>,
    pub statuses: Vec<u16>,
    pub consumes: Option<&'static str>,
    pub produces: Option<&'static str>,
    pub in_query: &'static [&'static str],
    pub fails_in: Option<&'static str>,
    pub keyed: bool,
    pub idempotent: bool,
}

impl Route {
    pub fn get<R: JsonRpc>(path: impl Into<String>, summary: &'static str) -> Route {
        Route::transcoded(Method::GET, path.into(), summary, Transcoder::of::<R>())
    }

    pub fn post<R: JsonRpc>(path: impl Into<String>, summary: &'static str) -> Route {
        Route::transcoded(Method::POST, path.into(), summary, Transcoder::of::<R>())
    }

    pub fn put<R: JsonRpc>(path: impl Into<String>, summary: &'static str) -> Route {
        Route::transcoded(Method::PUT, path.into(), summary, Transcoder::of::<R>())
    }

    pub fn patch<R: JsonRpc>(path: impl Into<String>, summary: &'static str) -> Route {
        Route::transcoded(Method::PATCH, path.into(), summary, Transcoder::of::<R>())
    }

    pub fn delete<R: JsonRpc>(path: impl Into<String>, summary: &'static str) -> Route {
        Route::transcoded(Method::DELETE, path.into(), summary, Transcoder::of::<R>())
    }

    fn transcoded(method: Method, path: String, summary: &'static str, rpc: Transcoder) -> Route {
        let mut route = Route::custom(method, path, summary, move |call| transcode(call, rpc));
        route.parameters = Parameters::of(rpc.request);
        (route.documented.request, route.documented.response) = (Some(rpc.request), Some(rpc.response));
        Route { rpc: Some(rpc), ..route }
    }

    /// A row with a handler of its own.
    pub fn custom<F: Future<Output = Result<Response>> + Send + 'static>(
        method: Method,
        path: impl Into<String>,
        summary: &'static str,
        handler: impl Fn(Call) -> F + Send + Sync + 'static,
    ) -> Route {
        Route {
            method,
            path: path.into(),
            summary,
            public: false,
            parameters: Parameters::default(),
            body_limit: DEFAULT_BODY,
            any_host: false,
            any_origin: false,
            family: None,
            documented: Documented::default(),
            handler: Box::new(move |call| Box::pin(handler(call))),
            rpc: None,
            render: None,
            ends_session: false,
            carries_keys: false,
            records_door: false,
        }
    }

    pub fn public(self) -> Route {
        Route { public: true, body_limit: SMALL_BODY, ..self }
    }

    /// Answers under any host name, as a probe needs.
    pub fn any_host(self) -> Route {
        Route { any_host: true, ..self }
    }

    /// Lets pages of any origin call it.
    pub fn any_origin(self) -> Route {
        Route { any_origin: true, ..self }
    }

    pub fn body_limit(self, bytes: usize) -> Route {
        Route { body_limit: bytes, ..self }
    }

    /// Fixes an argument.
    pub fn with(mut self, name: &str, value: impl Into<Value>) -> Route {
        self.parameters.fixed.insert(name.to_owned(), value.into());
        self
    }

    /// Drops unknown arguments, and answers 401 where other routes answer 402.
    pub fn records_door(mut self) -> Route {
        (self.parameters.drops_unknown, self.records_door) = (true, true);
        self
    }

    /// A status of success. The first is the one sent, unless [`Route::reply`] chooses.
    pub fn status(mut self, status: u16) -> Route {
        self.documented.statuses.push(status);
        self
    }

    /// Makes the response from the RPC's reply, in place of its plain JSON.
    pub fn reply<M: Message + Default>(
        self,
        render: impl Fn(M) -> Response + Send + Sync + 'static,
    ) -> Route {
        Route { render: Some(Arc::new(move |reply| message(reply).map(&render))), ..self }
    }

    /// Serves a server stream as server-sent events. A stream resumes with its last `id` as `afterCursor`.
    pub fn events<M: Message + Default + 'static>(self, id: fn(&M) -> i64) -> Route {
        let rpc = self.rpc.expect("events come from an RPC");
        let id: EventId = Arc::new(move |reply| Ok(id(&message(reply)?)));
        let handler: Handler = Box::new(move |call| Box::pin(events::serve(call, rpc, id.clone())));
        Route { handler, ..self.produces("text/event-stream") }
    }

    /// For the console, moves the reply's `token` into the session cookie.
    pub fn starts_session(self) -> Route {
        let rpc = self.rpc.expect("a session comes from an RPC");
        Route { handler: Box::new(move |call| Box::pin(start_session(call, rpc))), ..self }
    }

    /// Removes the session cookie, even if its session was already over.
    pub fn ends_session(self) -> Route {
        Route { ends_session: true, ..self }
    }

    /// Closes the connections that the request crosses. An open one keeps what it last carried in its buffers.
    pub fn carries_keys(self) -> Route {
        Route { carries_keys: true, ..self }
    }

    /// Documents the X-Key-Session header.
    pub fn keyed(mut self) -> Route {
        self.documented.keyed = true;
        self
    }

    /// Documents the Idempotency-Key and x-leasehold-run headers.
    pub fn idempotent(mut self) -> Route {
        self.documented.idempotent = true;
        self
    }

    /// Documents arguments as part of the query, although the method has a body.
    pub fn in_query(mut self, names: &'static [&'static str]) -> Route {
        self.documented.in_query = names;
        self
    }

    /// Documents the arguments of a custom row.
    pub fn takes<T: JsonSchema>(mut self) -> Route {
        self.documented.request = Some(Describe::of::<T>());
        self
    }

    /// Documents the JSON reply of a custom row.
    pub fn gives<T: JsonSchema>(mut self) -> Route {
        self.documented.response = Some(Describe::of::<T>());
        self
    }

    /// Documents a request body that is not JSON.
    pub fn consumes(mut self, media_type: &'static str) -> Route {
        self.documented.consumes = Some(media_type);
        self
    }

    /// Documents a reply that is not JSON.
    pub fn produces(mut self, media_type: &'static str) -> Route {
        self.documented.produces = Some(media_type);
        self
    }

    /// Documents failures that may take another form than the envelope.
    pub fn fails_in(mut self, media_type: &'static str) -> Route {
        self.documented.fails_in = Some(media_type);
        self
    }

    pub(crate) fn success(&self) -> u16 {
        self.documented.statuses.first().copied().unwrap_or(200)
    }
}
