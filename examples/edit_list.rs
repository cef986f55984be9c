//! Adds an item to a TODO list and ticks it, over gRPC, as a program with a consumer certificate.
//!
//!     LEASEHOLD_TOKEN=... cargo run --example edit_list -- CERTIFICATE_DIR OAUTH_HOST:PORT TODO_HOST:PORT TITLE

use std::time::Duration;

use anyhow::{Context, Result, bail};
use leasehold_authority::metadata::TICKET;
use leasehold_proto::oauth::AuthenticateRequest;
use leasehold_proto::oauth::ticket_service_client::TicketServiceClient;
use leasehold_proto::todo::todo_service_client::TodoServiceClient;
use leasehold_proto::todo::{CreateItemRequest, ListDocumentsRequest, SetDoneRequest};
use leasehold_runtime::{Channel, Identity, Peer};
use tonic::Request;
use tonic::metadata::MetadataValue;
use uuid::Uuid;

#[tokio::main]
async fn main() -> Result<()> {
    let [certificate, oauth, todo, title] = &std::env::args().skip(1).collect::<Vec<_>>()[..] else {
        bail!("usage: edit_list CERTIFICATE_DIR OAUTH_HOST:PORT TODO_HOST:PORT TITLE");
    };
    let token =
        std::env::var("LEASEHOLD_TOKEN").context("set LEASEHOLD_TOKEN to a TODO connection's token")?;
    let identity = Identity::load(certificate.as_ref())?;
    let oauth = Channel::new(identity.clone(), Peer::Oauth, vec![oauth.clone()]);
    let todo = Channel::new(identity, Peer::Todo, vec![todo.clone()]);
    println!("The list is at revision {}.", add_and_tick(oauth, todo, token, title).await?);
    Ok(())
}

pub async fn add_and_tick(oauth: Channel, todo: Channel, token: String, title: &str) -> Result<i64> {
    // The certificate says which program calls. The ticket says for whom, and lasts a minute.
    let request = AuthenticateRequest { token, workspace_id: None, wanted_uses: 3 };
    let ticket = TicketServiceClient::new(oauth).authenticate(request).await?.into_inner().ticket;
    let mut todo = TodoServiceClient::new(todo);

    let documents =
        todo.list_documents(ticketed(&ticket, ListDocumentsRequest {})).await?.into_inner().documents;
    let document_id = documents.first().context("the connection has no document")?.document_id.clone();
    let create = CreateItemRequest {
        document_id: document_id.clone(),
        idempotency_key: Uuid::new_v4().to_string(),
        title: title.to_owned(),
        ..Default::default()
    };
    let item =
        todo.create_item(ticketed(&ticket, create)).await?.into_inner().item.context("no item was made")?;
    let tick = SetDoneRequest {
        document_id,
        idempotency_key: Uuid::new_v4().to_string(),
        item: item.r#ref,
        done: true,
        expected_revision: None,
    };
    Ok(todo.set_done(ticketed(&ticket, tick)).await?.into_inner().revision)
}

fn ticketed<T>(ticket: &[u8], message: T) -> Request<T> {
    let mut request = Request::new(message);
    request.metadata_mut().insert_bin(TICKET, MetadataValue::from_bytes(ticket));
    request.set_timeout(Duration::from_secs(30));
    request
}
