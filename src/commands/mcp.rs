//! MCP over stdio, for clients that start a program. It lists the gateway's tools and forwards each call to REST.

use std::io::Cursor;
use std::sync::Arc;

use anyhow::{Context, Result};
use leasehold_authority::Family;
use leasehold_client::{Client, Workspace};
use leasehold_crypto::PassphraseKeys;
use leasehold_errors::{Code, Envelope, Error};
use leasehold_proto::oauth::IntrospectResponse;
use reqwest::Method;
use rmcp::model::{
    CacheScope, CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation,
    JsonObject, ListToolsResult, PaginatedRequestParams, ServerCapabilities, ServerConfig, Tool,
};
use rmcp::service::{RequestContext, ServerInitializeError, serve_directly};
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use secrecy::SecretString;
use serde::Deserialize;
use serde_json::Value;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, BufReader};
use tokio::sync::{Mutex, OnceCell};
use uuid::Uuid;

use super::caller;
use super::output::Output;
use super::secret::variable;

/// The list never changes while the process lives.
const LIST_TTL_MS: u64 = 3_600_000;

pub async fn serve(_: Output) -> Result<()> {
    let token = variable("LEASEHOLD_TOKEN")
        .context("Set LEASEHOLD_TOKEN. `leasehold connect` and `leasehold token create` each make one")?;
    let proxy = Arc::new(Proxy::connect(caller::server()?.with_token(token.trim().into())).await?);
    let outcome = serve_stdio(proxy.clone()).await;
    if let Some(key_session) = &proxy.key_session {
        key_session.close().await;
    }
    outcome
}

async fn serve_stdio(proxy: Arc<Proxy>) -> Result<()> {
    let (mut input, mut first_line) = (BufReader::new(tokio::io::stdin()), Vec::new());
    input.read_until(b'\n', &mut first_line).await?;
    let is_bare = is_bare_request(&first_line);
    let transport = (Cursor::new(first_line).chain(input), tokio::io::stdout());
    let running = if is_bare {
        serve_directly(proxy, transport, None)
    } else {
        match proxy.serve(transport).await {
            Err(ServerInitializeError::ConnectionClosed(_)) => return Ok(()),
            running => running?,
        }
    };
    Ok(running.waiting().await.map(drop)?)
}

/// A request typed in a shell, with neither the older protocol's handshake nor the newer one's `_meta`.
fn is_bare_request(line: &[u8]) -> bool {
    serde_json::from_slice::<Value>(line).is_ok_and(|request| {
        request["method"].as_str().is_some_and(|method| method.starts_with("tools/"))
            && request["params"]["_meta"].is_null()
    })
}

#[derive(Deserialize)]
struct Listing {
    tools: Vec<Tool>,
    instructions: String,
}

struct Proxy {
    client: Client,
    tools_path: String,
    listing: Listing,
    run: String,
    key_session: Option<KeySession>,
}

impl Proxy {
    async fn connect(client: Client) -> Result<Proxy> {
        let credential: IntrospectResponse = client.get("/api/v1/auth/introspect").await?;
        let is_held =
            |family: &Family| credential.scopes.iter().any(|scope| family.scopes().contains(&scope.as_str()));
        let family = Family::ALL.into_iter().find(is_held).unwrap_or(Family::Workspace);
        let tools_path = format!("{}/tools", family.prefix());
        let listing = client.get(&tools_path).await?;
        let key_session = match family {
            Family::Workspace => KeySession::open(&client, credential.workspace_id).await?,
            Family::Todo | Family::Kanban => None,
        };
        let run = variable("LEASEHOLD_RUN").unwrap_or_else(|| {
            format!("mcp-{}-{:04x}", chrono::Utc::now().format("%Y%m%d-%H%M%S"), Uuid::new_v4().as_fields().1)
        });
        anyhow::ensure!(
            leasehold_authority::metadata::is_run_name(&run),
            "LEASEHOLD_RUN may hold up to 64 letters, digits, dots, underscores and hyphens."
        );
        Ok(Proxy { client, tools_path, listing, run, key_session })
    }

    fn lists(&self, name: &str) -> bool {
        self.listing.tools.iter().any(|tool| tool.name == name)
    }

    /// A call that is refused for its key session wrote nothing, so it is safe to send again under a new one.
    async fn call(&self, tool: &str, arguments: &JsonObject) -> leasehold_client::Result<String> {
        let has_expired = |reply: &leasehold_client::Result<String>| {
            reply.as_ref().is_err_and(|error| error.code() == Some(Code::KeySessionExpired))
        };
        let Some(key_session) = &self.key_session else {
            let reply = self.post(tool, arguments, None).await;
            let advice = "A personal token opens no document without the passphrase. Ask its owner to set \
                          LEASEHOLD_PASSPHRASE for `leasehold mcp`, or to use `leasehold connect workspace`.";
            return if has_expired(&reply) {
                Err(Error::new(Code::KeySessionExpired, advice).into())
            } else {
                reply
            };
        };
        let (workspace, id) = (key_session.workspace.id, key_session.id(None).await?);
        let reply = self.post(tool, arguments, Some((workspace, &id))).await;
        if !has_expired(&reply) {
            return reply;
        }
        self.post(tool, arguments, Some((workspace, &key_session.id(Some(&id)).await?))).await
    }

    async fn post(
        &self,
        tool: &str,
        arguments: &JsonObject,
        keyed: Option<(Uuid, &str)>,
    ) -> leasehold_client::Result<String> {
        let mut request = self.client.request(Method::POST, &format!("{}/{tool}", self.tools_path));
        if let Some((workspace, key_session)) = keyed {
            request = request.query(&[("workspaceId", workspace)]).header("x-key-session", key_session);
        }
        let response = self.client.send(request.header("x-leasehold-run", &self.run).json(arguments)).await?;
        response.text().await.map_err(|source| self.client.unreachable(source))
    }
}

impl ServerHandler for Proxy {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("leasehold", env!("CARGO_PKG_VERSION")))
            .with_instructions(&self.listing.instructions)
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let tools = ListToolsResult::with_all_items(self.listing.tools.clone());
        Ok(tools.with_ttl_ms(LIST_TTL_MS).with_cache_scope(CacheScope::Private))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        // The gateway judges which tools exist, so that a read-only token is told of its scope.
        let is_name = !request.name.is_empty()
            && request.name.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'_');
        let unknown = || ErrorData::invalid_params("No such tool. tools/list names them all.", None);
        if !is_name {
            return Err(unknown());
        }
        let result = match self.call(&request.name, &request.arguments.unwrap_or_default()).await {
            Ok(json) => {
                let structured = serde_json::from_str(&json).ok();
                let mut result = CallToolResult::success(vec![ContentBlock::text(json)]);
                result.structured_content = structured;
                result
            }
            Err(error) if error.code() == Some(Code::NotFound) && !self.lists(&request.name) => {
                return Err(unknown());
            }
            Err(error) => CallToolResult::error(vec![ContentBlock::json(envelope(error))?]),
        };
        Ok(result.into())
    }
}

fn envelope(error: leasehold_client::Error) -> Envelope {
    let error = match error {
        leasehold_client::Error::Refused(refusal) => refusal,
        other => {
            Error::new(Code::Unavailable, format!("{other}. Retry a write with the same idempotencyKey."))
        }
    };
    error.envelope("")
}

/// The lease that this process opens for a personal token, and opens again when it ends.
struct KeySession {
    workspace: Workspace,
    passphrase: SecretString,
    keys: OnceCell<PassphraseKeys>,
    id: Mutex<Option<String>>,
}

impl KeySession {
    /// `None` without a passphrase, or for a connection's token, which is unlocked by its owner instead.
    async fn open(client: &Client, bound_workspace: Option<String>) -> Result<Option<KeySession>> {
        let Some(passphrase) = variable("LEASEHOLD_PASSPHRASE") else { return Ok(None) };
        let id = match (bound_workspace, caller::named_workspace()?) {
            (Some(bound), _) => bound.parse()?,
            (None, Some(named)) => named,
            (None, None) => caller::default_workspace(client).await?,
        };
        let session = KeySession {
            workspace: Workspace { client: client.clone(), id },
            passphrase: passphrase.into(),
            keys: OnceCell::new(),
            id: Mutex::default(),
        };
        match session.id(None).await {
            Err(error) if error.code() == Some(Code::ForbiddenScope) => Ok(None),
            // Tools are listed on any plan. Each call tries again, and gives the refusal as its result.
            Err(error) if error.code() != Some(Code::SubscriptionRequired) => Err(error.into()),
            _ => Ok(Some(session)),
        }
    }

    /// Opens a session if there is none, or only the `ended` one. Calls that find the same one ended share the next.
    async fn id(&self, ended: Option<&str>) -> leasehold_client::Result<String> {
        let mut held = self.id.lock().await;
        if let Some(id) = held.as_deref().filter(|id| Some(*id) != ended) {
            return Ok(id.to_owned());
        }
        let unlock = || async { self.workspace.unlock(&self.passphrase).await.map(|unlocked| unlocked.keys) };
        let keys = self.keys.get_or_try_init(unlock).await?;
        Ok(held.insert(self.workspace.open_key_session(keys).await?.key_session_id).clone())
    }

    /// If the server cannot be told, the session still ends within the hour.
    async fn close(&self) {
        if let Some(id) = &*self.id.lock().await {
            let _ = self.workspace.close_key_session(id).await;
        }
    }
}
