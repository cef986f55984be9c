//! Tool calls that need no judgement from rmcp, which costs more for each request than most tools do.
//!
//! Only a plainly valid call is recognised here. rmcp answers everything else, and words every refusal.

use http::HeaderMap;
use http::header::CONTENT_TYPE;
use rmcp::model::{ProtocolVersion, RequestId, RequestMetaObject};
use serde::Deserialize;

use crate::reply;
use crate::schema::Object;

const VERSION: &str = "mcp-protocol-version";

pub struct DirectCall {
    pub name: String,
    pub arguments: Object,
    pub answer: Answer,
}

pub struct Answer {
    id: RequestId,
    has_result_type: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Message<'a> {
    jsonrpc: &'a str,
    id: RequestId,
    method: &'a str,
    params: Parameters,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Parameters {
    name: String,
    #[serde(default)]
    arguments: Object,
    #[serde(default, rename = "_meta")]
    meta: RequestMetaObject,
}

impl DirectCall {
    pub fn recognise(headers: &HeaderMap, body: &[u8]) -> Option<DirectCall> {
        let only = |name: &str| {
            let mut values = headers.get_all(name).iter();
            values.next().filter(|_| values.next().is_none())?.to_str().ok()
        };
        let Message { jsonrpc: "2.0", id, method: "tools/call", params } =
            serde_json::from_slice(body).ok()?
        else {
            return None;
        };
        let version = match headers.contains_key(VERSION) {
            true => Some(super::VERSIONS.iter().find(|known| Some(known.as_str()) == only(VERSION))?),
            false => None,
        };
        let is_stateless = version == Some(&ProtocolVersion::V_2026_07_28);
        let agrees = match params.meta.protocol_version() {
            None => !is_stateless,
            Some(named) => {
                is_stateless
                    && Some(&named) == version
                    && params.meta.client_capabilities().is_some()
                    && (only("mcp-method")?, only("mcp-name")?) == ("tools/call", &params.name)
            }
        };
        let media_type = only(CONTENT_TYPE.as_str())?.split(';').next()?;
        (agrees && media_type == reply::JSON).then_some(DirectCall {
            name: params.name,
            arguments: params.arguments,
            answer: Answer { id, has_result_type: is_stateless },
        })
    }
}

impl Answer {
    /// The JSON-RPC response that carries a tool's JSON, or its error envelope.
    pub fn carrying(&self, outcome: Result<&str, &str>) -> serde_json::Result<Vec<u8>> {
        let (Ok(json) | Err(json)) = outcome;
        let mut body = Vec::with_capacity(json.len() * 5 / 2 + 200);
        body.extend(br#"{"jsonrpc":"2.0","id":"#);
        serde_json::to_writer(&mut body, &self.id)?;
        body.extend(br#","result":{"#);
        if self.has_result_type {
            body.extend(br#""resultType":"complete","#);
        }
        body.extend(br#""content":[{"type":"text","text":"#);
        serde_json::to_writer(&mut body, json)?;
        let ending = match outcome {
            Ok(_) => [r#"}],"structuredContent":"#, json, r#","isError":false}}"#],
            Err(_) => [r#"}],"isError":true}}"#, "", ""],
        };
        ending.iter().for_each(|part| body.extend(part.as_bytes()));
        Ok(body)
    }
}
