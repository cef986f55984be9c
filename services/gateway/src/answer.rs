//! How a request to a row of the route table is answered.

use std::sync::Arc;

use axum::extract::Request;
use axum::response::Response;
use bytes::Bytes;
use http::HeaderValue;
use http::header::{CONNECTION, HOST};
use leasehold_errors::{Code, Result};
use serde_json::Value;

use crate::arguments::parse_body;
use crate::call::Call;
use crate::route::Route;
use crate::transcode::{Transcoder, sized};
use crate::{Gateway, cookie, family, reply};

impl Route {
    pub(crate) async fn answer(self: Arc<Self>, gateway: Arc<Gateway>, request: Request) -> Response {
        let ends_session = self.ends_session && cookie::is_from_console(request.headers());
        let host = request.headers().get(HOST).cloned();
        let outcome =
            async { (self.handler)(Call::new(gateway.clone(), self.clone(), request).await?).await };
        let mut response = outcome.await.unwrap_or_else(|error| {
            let mut response = reply::error(&error);
            if self.records_door && error.code == Code::SubscriptionRequired {
                *response.status_mut() = http::StatusCode::UNAUTHORIZED;
            }
            if let Some(family) = self.family {
                family::challenge(
                    family,
                    &family::resource_origin(&gateway, host.as_ref()),
                    &error,
                    &mut response,
                );
            }
            response
        });
        if ends_session && !response.status().is_server_error() {
            cookie::SESSION.write(&gateway, &mut response, None);
        }
        if self.carries_keys {
            response.headers_mut().insert(CONNECTION, HeaderValue::from_static("close"));
        }
        response
    }
}

async fn forward(call: &Call, rpc: Transcoder) -> Result<Bytes> {
    let request = call.encoded(rpc).await?;
    call.caller.unary(&call.channel(rpc.peer), rpc.path, request).await
}

pub(crate) async fn transcode(call: Call, rpc: Transcoder) -> Result<Response> {
    let reply = forward(&call, rpc).await?;
    let (status, render) = (call.route.success(), call.route.render.clone());
    sized(reply.len(), move || match render {
        Some(render) => render(reply),
        None => Ok(reply::content(status, reply::JSON, (rpc.decode)(reply)?)),
    })
    .await
}

pub(crate) async fn start_session(call: Call, rpc: Transcoder) -> Result<Response> {
    let mut session = parse_body((rpc.decode)(forward(&call, rpc).await?)?.as_bytes())?;
    let token = cookie::is_from_console(call.headers()).then(|| session.shift_remove("token")).flatten();
    let mut response = reply::json(call.route.success(), &session);
    if let Some(Value::String(token)) = token {
        cookie::SESSION.write(&call.caller.gateway, &mut response, Some(&token));
    }
    Ok(response)
}
