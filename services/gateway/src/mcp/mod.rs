//! A family's tools over Streamable HTTP MCP: stateless, in JSON, for clients of both protocol eras.

mod direct;

use std::borrow::Cow;
use std::sync::{Arc, OnceLock};

use axum::body::Body;
use axum::response::Response;
use bytes::Bytes;
use http::header::{ACCEPT, CONTENT_TYPE};
use http::request::Parts;
use http::{HeaderMap, HeaderValue};
use http_body_util::{BodyExt, Collected, Full};
use leasehold_authority::Kind;
use leasehold_errors::{Code, Error, Result};
use leasehold_runtime::CurrentCall;
use rmcp::model::{
    CacheScope, CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation,
    JsonRpcError, ListToolsResult, PaginatedRequestParams, ProtocolVersion, ServerCapabilities, ServerConfig,
};
use rmcp::service::RequestContext;
use rmcp::transport::streamable_http_server::session::never::NeverSessionManager;
use rmcp::transport::streamable_http_server::{StreamableHttpServerConfig, StreamableHttpService};
use rmcp::{ErrorData, RoleServer, ServerHandler};

use self::direct::DirectCall;
use crate::body::{DOCUMENT_BODY, check_value_count};
use crate::call::Call;
use crate::caller::Caller;
use crate::schema::Object;
use crate::tickets::Issued;
use crate::tool::{Tool, Toolset};
use crate::transcode::sized;
use crate::{family, reply};

/// A token's tools never change, but the server may be upgraded.
const LIST_TTL_MS: u64 = 300_000;
const VERSIONS: &[ProtocolVersion] =
    &[ProtocolVersion::V_2025_06_18, ProtocolVersion::V_2025_11_25, ProtocolVersion::V_2026_07_28];

#[derive(Clone)]
pub(crate) struct Endpoint {
    toolset: &'static Toolset,
    transport: Arc<StreamableHttpService<Server, NeverSessionManager>>,
}

/// What passes between an HTTP request and its handler, which rmcp runs in another task.
struct Exchange {
    caller: Arc<Caller>,
    ticket: Arc<Issued>,
    current: CurrentCall,
    size: usize,
    /// A failure that the client must see as an HTTP status.
    challenge: OnceLock<Error>,
}

impl Endpoint {
    pub fn new(toolset: &'static Toolset) -> Endpoint {
        // Host and Origin have been checked, as for every route.
        let config = StreamableHttpServerConfig::default()
            .with_legacy_session_mode(false)
            .with_json_response(true)
            .disable_allowed_hosts()
            .with_max_request_body_bytes(DOCUMENT_BODY);
        let sessions = Arc::new(NeverSessionManager::default());
        Endpoint {
            toolset,
            transport: Arc::new(StreamableHttpService::new(move || Ok(Server(toolset)), sessions, config)),
        }
    }

    pub async fn answer(self, mut call: Call) -> Result<Response> {
        let body = call.read_body().await?;
        let (size, message, headers) = (body.len(), body.clone(), std::mem::take(&mut call.parts.headers));
        let recognising = sized(size, move || {
            check_value_count(&message)?;
            Ok((DirectCall::recognise(&headers, &message), headers))
        });
        let (direct, headers) = recognising.await?;
        let direct = direct.and_then(|direct| Some((self.toolset.find(&direct.name)?, direct)));
        // Postgres judges a tool call. Nothing else goes that far, so a cached ticket will not do for it.
        let caller = call.caller.clone();
        let ticket = if direct.is_some() { caller.ticket().await? } else { caller.fresh_ticket().await? };
        family::admit(self.toolset, &ticket.claims)?;

        let exchange =
            Exchange { caller, ticket, current: CurrentCall::capture(), size, challenge: OnceLock::new() };
        let Some((tool, DirectCall { arguments, answer, .. })) = direct else {
            return self.through_rmcp(Arc::new(exchange), headers, body).await;
        };
        let outcome = exchange.call(tool, arguments).await;
        exchange.check_challenge()?;
        sized(outcome.as_ref().map_or(0, String::len), move || {
            let body = answer.carrying(outcome.as_deref().map_err(String::as_str));
            Ok(reply::content(
                200,
                reply::JSON,
                body.map_err(|_| Error::internal("an answer has no JSON form"))?,
            ))
        })
        .await
    }

    async fn through_rmcp(
        self,
        exchange: Arc<Exchange>,
        headers: HeaderMap,
        body: Bytes,
    ) -> Result<Response> {
        let mut request = http::Request::new(Full::new(body));
        *request.method_mut() = http::Method::POST;
        *request.headers_mut() = headers;
        // Every reply is JSON, so a client that does not offer to take a stream loses nothing.
        request.headers_mut().insert(ACCEPT, HeaderValue::from_static("application/json, text/event-stream"));
        request.extensions_mut().insert(exchange.clone());
        let response = self.transport.handle(request).await;
        exchange.check_challenge()?;
        if !response.status().is_client_error()
            || response.headers().get(CONTENT_TYPE).is_some_and(|it| it == reply::JSON)
        {
            return Ok(response.map(Body::new));
        }
        // rmcp words a few refusals as bare text.
        let status = response.status().as_u16();
        let Ok(text) = response.into_body().collect().await.map(Collected::to_bytes);
        let error = ErrorData::invalid_request(String::from_utf8_lossy(&text).into_owned(), None);
        Ok(reply::json(status, &JsonRpcError::new(None, error)))
    }
}

struct Server(&'static Toolset);

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("leasehold", env!("CARGO_PKG_VERSION")))
            .with_instructions(self.0.instructions)
    }

    fn supported_protocol_versions(&self) -> Cow<'static, [ProtocolVersion]> {
        Cow::Borrowed(VERSIONS)
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        context: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let tools = self.0.listed_for(&exchange(&context).ticket.claims);
        Ok(ListToolsResult::with_all_items(tools)
            .with_ttl_ms(LIST_TTL_MS)
            .with_cache_scope(CacheScope::Private))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let unknown = || ErrorData::invalid_params("No such tool. tools/list names them all.", None);
        let tool = self.0.find(&request.name).ok_or_else(unknown)?;
        let exchange = exchange(&context);
        let calling = exchange.call(tool, request.arguments.unwrap_or_default());
        let result = match exchange.current.clone().resume(calling).await {
            Ok(json) => {
                let parse = |json: String| {
                    CallToolResult::structured(serde_json::from_str(&json).unwrap_or_default())
                };
                let parsed = sized(json.len(), move || Ok(parse(json))).await;
                parsed.map_err(|error| ErrorData::internal_error(error.message, None))?
            }
            Err(envelope) => CallToolResult::error(vec![ContentBlock::text(envelope)]),
        };
        Ok(result.into())
    }
}

fn exchange(context: &RequestContext<RoleServer>) -> &Exchange {
    let exchange =
        context.extensions.get::<Parts>().and_then(|parts| parts.extensions.get::<Arc<Exchange>>());
    exchange.expect("the endpoint adds it to every request")
}

impl Exchange {
    /// The tool's JSON, or its error envelope.
    async fn call(&self, tool: &Tool, arguments: Object) -> Result<String, String> {
        tool.call(&self.caller, arguments, self.size).await.map_err(|error| {
            let envelope = reply::envelope(&error);
            // Only an OAuth client can ask for more scope. Any other is better served by the sentence.
            let claims = &self.ticket.claims;
            let can_step_up = claims.kind == Kind::Oauth && !tool.need.is_met_by(claims);
            if error.code == Code::Unauthenticated || error.code == Code::ForbiddenScope && can_step_up {
                self.challenge.get_or_init(|| error);
            }
            envelope
        })
    }

    fn check_challenge(&self) -> Result<()> {
        self.challenge.get().cloned().map_or(Ok(()), Err)
    }
}
