//! Boards: each RPC's need, and the function that serves it. `leasehold_canvas` does the drawing.

mod board;
mod items;
mod read;
mod write;

use leasehold_authority::Need;
use leasehold_proto::docs::board_service_server::BoardService;
use leasehold_proto::docs::*;
use tonic::{Request, Response};

pub use self::board::Summary;
use crate::{Docs, NOTE, Reply, arguments};

#[tonic::async_trait]
impl BoardService for Docs {
    async fn list_boards(&self, request: Request<ListBoardsRequest>) -> Reply<ListBoardsResponse> {
        let permit = self.verifier.permit(&request, Need::RecordsRead).await?;
        Ok(Response::new(read::list(self, &permit, request.get_ref()).await?))
    }

    async fn get_board(&self, request: Request<GetBoardRequest>) -> Reply<GetBoardResponse> {
        let permit = self.verifier.permit(&request, Need::RecordsRead).await?;
        Ok(Response::new(read::canvas(self, &permit, &request.get_ref().id).await?))
    }

    async fn read_board(&self, request: Request<ReadBoardRequest>) -> Reply<ReadBoardResponse> {
        let permit = self.verifier.permit(&request, Need::RecordsRead).await?;
        Ok(Response::new(read::brief(self, &permit, request.into_inner()).await?))
    }

    async fn create_board(&self, request: Request<CreateBoardRequest>) -> Reply<CreateBoardResponse> {
        let permit = self.verifier.permit(&request, Need::RecordsWrite).await?;
        let intent = arguments::once_if_keyed("create_board", &request)?;
        let board = write::create(self, &permit, intent, request.into_inner()).await?.board;
        Ok(Response::new(CreateBoardResponse { note: NOTE.into(), board }))
    }

    async fn update_board(&self, request: Request<UpdateBoardRequest>) -> Reply<UpdateBoardResponse> {
        let permit = self.verifier.permit(&request, Need::RecordsWrite).await?;
        let intent = arguments::once_if_keyed("update_board", &request)?;
        let board = write::update(self, &permit, intent, request.into_inner()).await?.board;
        Ok(Response::new(UpdateBoardResponse { note: NOTE.into(), board }))
    }

    async fn trash_board(&self, request: Request<TrashBoardRequest>) -> Reply<TrashBoardResponse> {
        let permit = self.verifier.permit(&request, Need::RecordsWrite).await?;
        let intent = arguments::once_if_keyed("trash_board", &request)?;
        let patch =
            UpdateBoardRequest { id: request.into_inner().id, trashed: Some(true), ..Default::default() };
        let board = write::update(self, &permit, intent, patch).await?.board;
        Ok(Response::new(TrashBoardResponse { note: NOTE.into(), board }))
    }

    async fn edit_board_items(
        &self,
        request: Request<EditBoardItemsRequest>,
    ) -> Reply<EditBoardItemsResponse> {
        let permit = self.verifier.permit(&request, Need::RecordsWrite).await?;
        let intent = arguments::once_if_keyed("edit_board_items", &request)?;
        let reply = write::edit_items(self, &permit, intent, request.into_inner()).await?;
        Ok(Response::new(EditBoardItemsResponse { note: NOTE.into(), ..reply }))
    }
}
