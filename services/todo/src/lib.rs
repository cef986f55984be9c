//! TODO and Kanban commands: plan, then commit with a receipt.

mod analysis;
mod cards;
mod commands;
mod items;
mod reading;
mod selection;
mod writing;

use leasehold_authority::Verifier;
use leasehold_proto::todo::kanban_service_server::KanbanServiceServer;
use leasehold_proto::todo::selection_service_server::SelectionServiceServer;
use leasehold_proto::todo::todo_service_server::TodoServiceServer;
use leasehold_runtime::{MAX_MESSAGE_BYTES, Peer, Process};
use leasehold_store::{Journal, Store, StoreSettings};
use tonic::service::Routes;

const CALLERS: &[(&str, &[Peer])] = &[
    ("/leasehold.todo.v1.TodoService/", &[Peer::Gateway, Peer::Consumer]),
    ("/leasehold.todo.v1.KanbanService/", &[Peer::Gateway, Peer::Consumer]),
    ("/leasehold.todo.v1.SelectionService/", &[Peer::Gateway, Peer::Consumer]),
];

#[derive(Clone, clap::Args)]
#[group(id = "todo")]
pub struct Settings {
    #[command(flatten)]
    pub store: StoreSettings,
}

/// What the three gRPC services share.
#[derive(Clone)]
struct Todo {
    store: Store,
    verifier: Verifier,
}

type Reply<T> = Result<tonic::Response<T>, tonic::Status>;

pub async fn run(process: Process, settings: Settings) -> anyhow::Result<()> {
    let database = process.database().await?;
    let store = Store::start(&process, database.clone(), Journal::Receipts, &settings.store)?;
    let todo = Todo { store, verifier: Verifier::new(database) };
    let routes =
        Routes::new(TodoServiceServer::new(todo.clone()).max_decoding_message_size(MAX_MESSAGE_BYTES))
            .add_service(KanbanServiceServer::new(todo.clone()).max_decoding_message_size(MAX_MESSAGE_BYTES))
            .add_service(SelectionServiceServer::new(todo));
    process.serve_grpc(routes, CALLERS).await
}
