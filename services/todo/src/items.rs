//! The TODO tools. Each single write is a batch of one command.

use leasehold_authority::{Need, Permit};
use leasehold_errors::{Error, Result};
use leasehold_markdown::todo::{Filter, Grammar, TaskList};
use leasehold_proto::todo::todo_service_server::TodoService;
use leasehold_proto::todo::*;
use tonic::metadata::MetadataMap;
use tonic::{Request, Response};

use crate::analysis::refused;
use crate::reading::{NOTE, item, paging};
use crate::writing::{Receipt, Write};
use crate::{Reply, Todo, commands};

#[tonic::async_trait]
impl TodoService for Todo {
    async fn list_documents(&self, request: Request<ListDocumentsRequest>) -> Reply<ListDocumentsResponse> {
        let permit = self.verifier.permit(&request, Need::TodoRead).await?;
        Ok(Response::new(ListDocumentsResponse {
            documents: self.granted(&permit).await?,
            note: NOTE.into(),
        }))
    }

    async fn read_items(&self, request: Request<ReadItemsRequest>) -> Reply<ReadItemsResponse> {
        let permit = self.verifier.permit(&request, Need::TodoRead).await?;
        let ReadItemsRequest { document_id, state, query, limit, cursor } = request.into_inner();
        let grammar = grammar(&permit);
        let page = self.read(&permit, &document_id, move |document, revision| {
            let filter = Filter { done: done_filter(state.as_deref())?, query: query.as_deref() };
            let paging = paging(limit, cursor.as_deref())?;
            let page = TaskList::open(document, grammar)
                .and_then(|list| list.read(filter, paging))
                .map_err(refused)?;
            let (total, items) = (page.total as i32, page.items.into_iter().map(item).collect());
            Ok(ReadItemsResponse { revision, total, next_cursor: page.next_cursor, items, note: NOTE.into() })
        });
        Ok(Response::new(page.await?))
    }

    async fn create_item(&self, request: Request<CreateItemRequest>) -> Reply<CreateItemResponse> {
        let (
            call,
            _,
            CreateItemRequest { document_id, idempotency_key, expected_revision, title, body, section },
        ) = request.into_parts();
        let commands = vec![ItemCommand {
            op: "create".into(),
            title: Some(title),
            body,
            section,
            ..ItemCommand::default()
        }];
        let batch = ApplyItemCommandsRequest { document_id, idempotency_key, expected_revision, commands };
        let Receipt { revision, changed, replayed, mut items, .. } =
            self.edit_items(&call, "todo_create_item", batch).await?;
        Ok(Response::new(CreateItemResponse { revision, changed, replayed, item: items.pop() }))
    }

    async fn update_item(&self, request: Request<UpdateItemRequest>) -> Reply<UpdateItemResponse> {
        let (
            call,
            _,
            UpdateItemRequest { document_id, idempotency_key, expected_revision, item, title, body },
        ) = request.into_parts();
        let commands = vec![ItemCommand {
            op: "update".into(),
            item: Some(item),
            title,
            body,
            ..ItemCommand::default()
        }];
        let batch = ApplyItemCommandsRequest { document_id, idempotency_key, expected_revision, commands };
        let Receipt { revision, changed, replayed, mut items, .. } =
            self.edit_items(&call, "todo_update_item", batch).await?;
        Ok(Response::new(UpdateItemResponse { revision, changed, replayed, item: items.pop() }))
    }

    async fn set_done(&self, request: Request<SetDoneRequest>) -> Reply<SetDoneResponse> {
        let (call, _, SetDoneRequest { document_id, idempotency_key, expected_revision, item, done }) =
            request.into_parts();
        let commands = vec![ItemCommand {
            op: "set_done".into(),
            item: Some(item),
            done: Some(done),
            ..ItemCommand::default()
        }];
        let batch = ApplyItemCommandsRequest { document_id, idempotency_key, expected_revision, commands };
        let Receipt { revision, changed, replayed, mut items, .. } =
            self.edit_items(&call, "todo_set_done", batch).await?;
        Ok(Response::new(SetDoneResponse { revision, changed, replayed, item: items.pop() }))
    }

    async fn reorder_item(&self, request: Request<ReorderItemRequest>) -> Reply<ReorderItemResponse> {
        let (call, _, ReorderItemRequest { document_id, idempotency_key, expected_revision, item, position }) =
            request.into_parts();
        let commands = vec![ItemCommand {
            op: "reorder".into(),
            item: Some(item),
            position: Some(position),
            ..ItemCommand::default()
        }];
        let batch = ApplyItemCommandsRequest { document_id, idempotency_key, expected_revision, commands };
        let Receipt { revision, changed, replayed, mut items, .. } =
            self.edit_items(&call, "todo_reorder_item", batch).await?;
        Ok(Response::new(ReorderItemResponse { revision, changed, replayed, item: items.pop() }))
    }

    async fn initialize_ids(&self, request: Request<InitializeIdsRequest>) -> Reply<InitializeIdsResponse> {
        let (call, _, InitializeIdsRequest { document_id, idempotency_key, expected_revision }) =
            request.into_parts();
        let commands = vec![ItemCommand { op: "initialize_ids".into(), ..ItemCommand::default() }];
        let batch = ApplyItemCommandsRequest { document_id, idempotency_key, expected_revision, commands };
        let Receipt { revision, changed, replayed, .. } =
            self.edit_items(&call, "todo_initialize_ids", batch).await?;
        Ok(Response::new(InitializeIdsResponse { revision, changed, replayed }))
    }

    async fn apply_item_commands(
        &self,
        request: Request<ApplyItemCommandsRequest>,
    ) -> Reply<ApplyItemCommandsResponse> {
        let (call, _, batch) = request.into_parts();
        let Receipt { revision, changed, replayed, items, .. } =
            self.edit_items(&call, "todo_apply", batch).await?;
        Ok(Response::new(ApplyItemCommandsResponse { revision, changed, replayed, items }))
    }
}

impl Todo {
    async fn edit_items(
        &self,
        call: &MetadataMap,
        action: &'static str,
        batch: ApplyItemCommandsRequest,
    ) -> Result<Receipt> {
        let permit = self.verifier.permit_for(call, Need::TodoWrite).await?;
        let ApplyItemCommandsRequest { ref document_id, ref idempotency_key, expected_revision, .. } = batch;
        let (commands, grammar) =
            (commands::for_items(&batch.commands, expected_revision)?, grammar(&permit));
        let write = Write {
            action,
            document_id,
            idempotency_key,
            expected_revision,
            commands: commands.len(),
            request: &batch,
        };
        self.write(&permit, write, move |document, environment| {
            Ok((TaskList::open(document, grammar)?.plan(&commands, environment)?, Vec::new()))
        })
        .await
    }
}

fn grammar(permit: &Permit) -> Grammar {
    if permit.ticket().grant.as_ref().is_some_and(|grant| grant.strict) {
        Grammar::Strict
    } else {
        Grammar::Lenient
    }
}

fn done_filter(state: Option<&str>) -> Result<Option<bool>> {
    match state {
        None | Some("all") => Ok(None),
        Some("open") => Ok(Some(false)),
        Some("done") => Ok(Some(true)),
        Some(_) => Err(Error::invalid("state must be open, done or all.")),
    }
}
