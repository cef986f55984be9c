//! The Kanban tools. Each single write is a batch of one command.

use leasehold_authority::Need;
use leasehold_errors::Result;
use leasehold_markdown::kanban::Board;
use leasehold_proto::todo::kanban_service_server::KanbanService;
use leasehold_proto::todo::*;
use tonic::metadata::MetadataMap;
use tonic::{Request, Response};

use crate::analysis::refused;
use crate::reading::{NOTE, item, paging};
use crate::writing::{Receipt, Write};
use crate::{Reply, Todo, commands};

#[tonic::async_trait]
impl KanbanService for Todo {
    async fn list_boards(&self, request: Request<ListBoardsRequest>) -> Reply<ListBoardsResponse> {
        let permit = self.verifier.permit(&request, Need::KanbanRead).await?;
        Ok(Response::new(ListBoardsResponse { boards: self.granted(&permit).await?, note: NOTE.into() }))
    }

    async fn read_board(&self, request: Request<ReadBoardRequest>) -> Reply<ReadBoardResponse> {
        let permit = self.verifier.permit(&request, Need::KanbanRead).await?;
        let ReadBoardRequest { document_id, lane, limit, cursor } = request.into_inner();
        let page = self.read(&permit, &document_id, move |document, revision| {
            let paging = paging(limit, cursor.as_deref())?;
            let page = Board::open(document)
                .and_then(|board| board.read(lane.as_deref(), paging))
                .map_err(refused)?;
            let lanes = page.lanes.into_iter().map(|lane| Lane {
                title: lane.title,
                limit: lane.limit.map(|limit| limit as i32),
                complete: lane.complete,
                total: lane.total as i32,
                cards: lane.cards.into_iter().map(item).collect(),
            });
            let (lanes, archived) = (lanes.collect(), page.archived as i32);
            Ok(ReadBoardResponse {
                revision,
                lanes,
                archived,
                next_cursor: page.next_cursor,
                note: NOTE.into(),
            })
        });
        Ok(Response::new(page.await?))
    }

    async fn create_card(&self, request: Request<CreateCardRequest>) -> Reply<CreateCardResponse> {
        let (
            call,
            _,
            CreateCardRequest { document_id, idempotency_key, expected_revision, lane, title, body },
        ) = request.into_parts();
        let commands = vec![CardCommand {
            op: "create".into(),
            lane: Some(lane),
            title: Some(title),
            body,
            ..CardCommand::default()
        }];
        let batch = ApplyCardCommandsRequest { document_id, idempotency_key, expected_revision, commands };
        let Receipt { revision, changed, replayed, mut items, over_limit } =
            self.edit_cards(&call, "kanban_create_card", batch).await?;
        Ok(Response::new(CreateCardResponse { revision, changed, replayed, card: items.pop(), over_limit }))
    }

    async fn update_card(&self, request: Request<UpdateCardRequest>) -> Reply<UpdateCardResponse> {
        let (
            call,
            _,
            UpdateCardRequest { document_id, idempotency_key, expected_revision, card, title, body },
        ) = request.into_parts();
        let commands = vec![CardCommand {
            op: "update".into(),
            card: Some(card),
            title,
            body,
            ..CardCommand::default()
        }];
        let batch = ApplyCardCommandsRequest { document_id, idempotency_key, expected_revision, commands };
        let Receipt { revision, changed, replayed, mut items, .. } =
            self.edit_cards(&call, "kanban_update_card", batch).await?;
        Ok(Response::new(UpdateCardResponse { revision, changed, replayed, card: items.pop() }))
    }

    async fn move_card(&self, request: Request<MoveCardRequest>) -> Reply<MoveCardResponse> {
        let (
            call,
            _,
            MoveCardRequest { document_id, idempotency_key, expected_revision, card, lane, position },
        ) = request.into_parts();
        let commands = vec![CardCommand {
            op: "move".into(),
            card: Some(card),
            lane: Some(lane),
            position,
            ..CardCommand::default()
        }];
        let batch = ApplyCardCommandsRequest { document_id, idempotency_key, expected_revision, commands };
        let Receipt { revision, changed, replayed, mut items, over_limit } =
            self.edit_cards(&call, "kanban_move_card", batch).await?;
        Ok(Response::new(MoveCardResponse { revision, changed, replayed, card: items.pop(), over_limit }))
    }

    async fn archive_card(&self, request: Request<ArchiveCardRequest>) -> Reply<ArchiveCardResponse> {
        let (call, _, ArchiveCardRequest { document_id, idempotency_key, expected_revision, card }) =
            request.into_parts();
        let commands = vec![CardCommand { op: "archive".into(), card: Some(card), ..CardCommand::default() }];
        let batch = ApplyCardCommandsRequest { document_id, idempotency_key, expected_revision, commands };
        let Receipt { revision, changed, replayed, mut items, .. } =
            self.edit_cards(&call, "kanban_archive_card", batch).await?;
        Ok(Response::new(ArchiveCardResponse { revision, changed, replayed, card: items.pop() }))
    }

    async fn apply_card_commands(
        &self,
        request: Request<ApplyCardCommandsRequest>,
    ) -> Reply<ApplyCardCommandsResponse> {
        let (call, _, batch) = request.into_parts();
        let Receipt { revision, changed, replayed, items, over_limit } =
            self.edit_cards(&call, "kanban_apply", batch).await?;
        Ok(Response::new(ApplyCardCommandsResponse { revision, changed, replayed, cards: items, over_limit }))
    }
}

impl Todo {
    async fn edit_cards(
        &self,
        call: &MetadataMap,
        action: &'static str,
        batch: ApplyCardCommandsRequest,
    ) -> Result<Receipt> {
        let permit = self.verifier.permit_for(call, Need::KanbanWrite).await?;
        let ApplyCardCommandsRequest { ref document_id, ref idempotency_key, expected_revision, .. } = batch;
        let commands = commands::for_cards(&batch.commands, expected_revision)?;
        let write = Write {
            action,
            document_id,
            idempotency_key,
            expected_revision,
            commands: commands.len(),
            request: &batch,
        };
        self.write(&permit, write, move |document, environment| {
            Board::open(document)?.plan(&commands, environment)
        })
        .await
    }
}
