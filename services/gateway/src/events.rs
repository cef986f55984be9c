//! A server stream as server-sent events. It outlives its tickets by resuming after the last event.

use std::convert::Infallible;
use std::sync::Arc;

use axum::response::sse::{Event, KeepAlive};
use axum::response::{IntoResponse, Response, Sse};
use bytes::Bytes;
use futures_util::{StreamExt, stream};
use leasehold_errors::{Code, Error, Result};
use tonic::Streaming;

use crate::call::Call;
use crate::reply;
use crate::schema::Object;
use crate::transcode::Transcoder;

const RESUME_ARGUMENT: &str = "afterCursor";

pub(crate) type EventId = Arc<dyn Fn(Bytes) -> Result<i64> + Send + Sync>;

struct Feed {
    call: Call,
    rpc: Transcoder,
    id: EventId,
    arguments: Object,
    replies: Streaming<Bytes>,
}

pub(crate) async fn serve(call: Call, rpc: Transcoder, id: EventId) -> Result<Response> {
    let (mut arguments, _) = call.accepted(call.merged(&call.route.parameters).await).await?;
    if let Some(last) =
        call.headers().get("last-event-id").and_then(|id| id.to_str().ok()?.parse::<i64>().ok())
    {
        arguments.insert(RESUME_ARGUMENT.into(), last.into());
    }
    let replies = open(&call, rpc, &arguments).await?;
    let shutdown = call.caller.gateway.shutdown.clone().cancelled_owned();
    let feed = Feed { call, rpc, id, arguments, replies };
    let events = stream::unfold(Some(feed), |feed| async move {
        let mut feed = feed?;
        Some(match feed.next().await.transpose()? {
            Ok(event) => (event, Some(feed)),
            Err(error) => (Event::default().event("error").data(reply::envelope(&error)), None),
        })
    });
    let events = Sse::new(events.take_until(shutdown).map(Ok::<_, Infallible>)).keep_alive(KeepAlive::new());
    Ok(([("x-accel-buffering", "no")], events).into_response())
}

async fn open(call: &Call, rpc: Transcoder, arguments: &Object) -> Result<Streaming<Bytes>> {
    let request = call.accepted((rpc.encode)(arguments.clone())).await?;
    call.caller.open(call.caller.gateway.channel(rpc.peer), rpc.path, request).await
}

impl Feed {
    async fn next(&mut self) -> Result<Option<Event>> {
        loop {
            match self.replies.message().await.map_err(Error::from) {
                Ok(Some(reply)) => {
                    let id = (self.id)(reply.clone())?;
                    self.arguments.insert(RESUME_ARGUMENT.into(), id.into());
                    return Ok(Some(Event::default().id(id.to_string()).data((self.rpc.decode)(reply)?)));
                }
                Ok(None) => return Ok(None),
                Err(error) if error.code == Code::TicketStale => {
                    self.call.caller.renew().await?;
                    self.replies = open(&self.call, self.rpc, &self.arguments).await?;
                }
                Err(error) => return Err(error),
            }
        }
    }
}
