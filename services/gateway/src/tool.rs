//! A row of a family's tool table. Its REST route, its MCP listing and its calls all come from it.

use std::sync::{Arc, OnceLock};

use http::HeaderValue;
use leasehold_authority::{Family, Need, Ticket, metadata};
use leasehold_errors::{Code, Error, Result};
use rmcp::model::ToolAnnotations;
use serde_json::{Value, json};
use uuid::Uuid;

use crate::arguments::Parameters;
use crate::caller::Caller;
use crate::schema::{Object, properties, take_property};
use crate::transcode::{JsonRpc, Transcoder, sized};

const IDEMPOTENCY_KEY: &str = "idempotencyKey";

pub struct Tool {
    pub name: &'static str,
    pub description: &'static str,
    pub need: Need,
    pub(crate) rpc: Transcoder,
    pub(crate) parameters: Parameters,
    pub(crate) writes: bool,
    destructive: bool,
    lists_output: bool,
    listing: OnceLock<rmcp::model::Tool>,
}

impl Tool {
    pub fn write<R: JsonRpc>(name: &'static str, need: Need, description: &'static str) -> Tool {
        Tool { writes: true, ..Tool::read::<R>(name, need, description) }
    }

    pub fn read<R: JsonRpc>(name: &'static str, need: Need, description: &'static str) -> Tool {
        let rpc = Transcoder::of::<R>();
        let parameters = Parameters::of(rpc.request);
        Tool {
            name,
            description,
            need,
            rpc,
            parameters,
            writes: false,
            destructive: false,
            lists_output: true,
            listing: OnceLock::new(),
        }
    }

    /// Tells clients that the tool can replace or remove what a person wrote.
    pub fn destructive(self) -> Tool {
        Tool { destructive: true, ..self }
    }

    /// Leaves the reply's schema out of the listing. OpenAPI still has it.
    pub fn without_output_schema(self) -> Tool {
        Tool { lists_output: false, ..self }
    }

    /// Fixes an argument, and hides it from the model.
    pub fn with(mut self, name: &str, value: impl Into<Value>) -> Tool {
        self.parameters.fixed.insert(name.to_owned(), value.into());
        self
    }

    /// Whether its service expects the idempotency key as metadata, not as a field.
    fn takes_key_as_metadata(&self) -> bool {
        self.writes && !self.parameters.has(IDEMPOTENCY_KEY)
    }

    pub(crate) fn listing(&self) -> &rmcp::model::Tool {
        self.listing.get_or_init(|| {
            let mut input = self.rpc.request.input();
            for name in self.parameters.fixed.keys() {
                take_property(&mut input, name);
            }
            if self.takes_key_as_metadata() {
                let description = "Any unique text. Send it again only to retry this same call.";
                properties(&mut input)
                    .insert(IDEMPOTENCY_KEY.into(), json!({"type": "string", "description": description}));
            }
            let mut tool = rmcp::model::Tool::new(self.name, self.description, input);
            tool.output_schema = self.lists_output.then(|| Arc::new(self.rpc.response.output()));
            let annotations = ToolAnnotations::new().read_only(!self.writes).destructive(self.destructive);
            tool.annotations = Some(annotations.idempotent(!self.takes_key_as_metadata()).open_world(false));
            tool
        })
    }

    /// Calls the tool with arguments that came in `size` bytes, and gives its reply as JSON.
    pub(crate) async fn call(&self, caller: &Caller, mut arguments: Object, size: usize) -> Result<String> {
        let (rpc, ticket) = (self.rpc, caller.ticket().await?);
        let request = async {
            self.check_scope(&ticket.claims)?;
            if self.takes_key_as_metadata() {
                carry_idempotency_key(caller, arguments.remove(IDEMPOTENCY_KEY))?;
            }
            let arguments = self.parameters.merge(arguments, &[])?;
            sized(size, move || (rpc.encode)(arguments)).await
        };
        let request = match request.await {
            Ok(request) => request,
            Err(error) => return Err(caller.refuse(error).await),
        };
        let reply = caller.unary(caller.gateway.channel(rpc.peer), rpc.path, request).await?;
        sized(reply.len(), move || (rpc.decode)(reply)).await
    }

    /// The service checks too. Doing it first spares a model from mending arguments that it may not send.
    fn check_scope(&self, ticket: &Ticket) -> Result<()> {
        if self.need.is_met_by(ticket) {
            return Ok(());
        }
        let (name, scope) = (self.name, self.need.as_str());
        let message =
            format!("{name} needs the {scope} scope. Do not retry; ask the token's owner for access.");
        Err(Error::new(Code::ForbiddenScope, message).detail("required", scope))
    }
}

fn carry_idempotency_key(caller: &Caller, argument: Option<Value>) -> Result<()> {
    let key = match argument {
        Some(Value::String(key)) => key,
        None | Some(Value::Null) if caller.has_metadata(metadata::IDEMPOTENCY_KEY) => return Ok(()),
        None | Some(Value::Null) => Uuid::new_v4().to_string(),
        Some(_) => return Err(Error::invalid("idempotencyKey must be a string.")),
    };
    metadata::check_idempotency_key(key.as_bytes())?;
    let key = HeaderValue::from_bytes(key.trim().as_bytes())
        .map_err(|_| Error::invalid("idempotencyKey holds a control character."))?;
    caller.set_metadata(metadata::IDEMPOTENCY_KEY, key);
    Ok(())
}

/// One family's tools, in the order that clients see.
pub struct Toolset {
    pub family: Family,
    /// What a model should know before it uses any of them.
    pub instructions: &'static str,
    pub tools: Vec<Tool>,
}

impl Toolset {
    pub(crate) fn find(&self, name: &str) -> Option<&Tool> {
        self.tools.iter().find(|tool| tool.name == name)
    }

    pub(crate) fn listed_for(&self, ticket: &Ticket) -> Vec<rmcp::model::Tool> {
        self.tools
            .iter()
            .filter(|tool| tool.need.is_met_by(ticket))
            .map(|tool| tool.listing().clone())
            .collect()
    }
}
