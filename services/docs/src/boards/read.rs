//! Listing boards, and reading one as a canvas or as a brief.

use chrono::Utc;
use leasehold_authority::Permit;
use leasehold_errors::Result;
use leasehold_proto::docs::{
    GetBoardResponse, ListBoardsRequest, ListBoardsResponse, ReadBoardRequest, ReadBoardResponse,
};
use leasehold_proto::rfc3339;
use leasehold_store::Freshness::Fresh;

use super::{Summary, board, items};
use crate::library::paging::Window;
use crate::library::{by_size, fence};
use crate::{Docs, NOTE};

pub async fn list(docs: &Docs, permit: &Permit, request: &ListBoardsRequest) -> Result<ListBoardsResponse> {
    let window = Window::new(request.offset, request.limit, 100)?;
    let index = docs.index::<Summary>(permit, Fresh).await?;
    let matches = index.iter().filter(|(_, board)| board.is_trashed() == request.trashed());
    let page = window.page(matches, |(_, board)| board.0.clone());
    Ok(ListBoardsResponse {
        note: NOTE.into(),
        boards: page.items,
        total: page.total,
        next_offset: page.next_offset,
        problems: index.problems(),
    })
}

pub async fn canvas(docs: &Docs, permit: &Permit, id: &str) -> Result<GetBoardResponse> {
    let (file, body) = board::open(docs, permit, id, Fresh).await?;
    by_size(file.size, move || {
        let canvas = board::parse(&body)?;
        let board = Some(board::describe_file(&canvas, &file));
        Ok(GetBoardResponse {
            note: NOTE.into(),
            board,
            canvas_json: canvas.to_json().trim_start_matches('\u{feff}').into(),
        })
    })
    .await
}

pub async fn brief(docs: &Docs, permit: &Permit, request: ReadBoardRequest) -> Result<ReadBoardResponse> {
    let (file, body) = board::open(docs, permit, &request.id, Fresh).await?;
    by_size(file.size, move || {
        let canvas = board::out_of_trash(board::parse(&body)?)?;
        let board = board::describe_file(&canvas, &file);
        Ok(ReadBoardResponse {
            note: fence::NOTE.into(),
            markdown: fence::fenced(fence::BOARD, &canvas.to_brief(&board.title)),
            items: if request.items() { items::list(&canvas) } else { Vec::new() },
            id: board.id,
            path: fence::escaped(&board.path).into(),
            version: board.version,
            read_at: rfc3339(Utc::now()),
        })
    })
    .await
}
