//! The records door, and a file's named readers.

use axum::response::Response;
use http::{HeaderValue, Method};
use leasehold_proto::docs::*;

use crate::body::DOCUMENT_BODY;
use crate::reply;
use crate::route::Route;

const MARKDOWN: &str = "text/markdown; charset=utf-8";
const READERS: &str = "/api/v1/workspaces/{workspaceId}/files/{fileId}/readers";

pub fn routes() -> Vec<Route> {
    let door = [
        Route::get::<DescribeWorkspaceRequest>(
            "/api/v1/workspace",
            "What the key reaches, and its writes left",
        ),
        Route::get::<ListRecordsRequest>("/api/v1/records", "List records"),
        Route::post::<CreateRecordRequest>("/api/v1/records", "Create a record").status(201),
        Route::get::<GetRecordRequest>("/api/v1/records/{id}", "Read a record's fields"),
        Route::patch::<UpdateRecordRequest>("/api/v1/records/{id}", "Change the fields that are sent"),
        Route::delete::<UpdateRecordRequest>("/api/v1/records/{id}", "Archive a record")
            .with("archived", true),
        Route::get::<ReadPageRequest>("/api/v1/records/{id}/markdown", "Read a record's page")
            .reply(|page: ReadPageResponse| markdown(&page.note, &page.markdown, &page.read_at))
            .produces("text/markdown"),
        Route::get::<SearchRecordsRequest>("/api/v1/search", "Search records"),
        Route::get::<ListCyclesRequest>("/api/v1/cycles", "List cycles"),
        Route::get::<ListLabelsRequest>("/api/v1/labels", "List the labels in use"),
        Route::get::<ListBoardsRequest>("/api/v1/boards", "List boards"),
        Route::post::<CreateBoardRequest>("/api/v1/boards", "Draw a new board from a brief").status(201),
        Route::get::<GetBoardRequest>("/api/v1/boards/{id}", "Read a board's JSON Canvas"),
        Route::patch::<UpdateBoardRequest>("/api/v1/boards/{id}", "Draw another brief, rename, or restore"),
        Route::delete::<TrashBoardRequest>("/api/v1/boards/{id}", "Put a board in the trash"),
        Route::get::<ReadBoardRequest>("/api/v1/boards/{id}/markdown", "Read a board as a brief")
            .with("items", false)
            .reply(|board: ReadBoardResponse| markdown(&board.note, &board.markdown, &board.read_at))
            .produces("text/markdown"),
        Route::post::<EditBoardItemsRequest>("/api/v1/boards/{id}/items", "Edit single items of a board"),
    ];
    let door = door.into_iter().map(|route| match route.method {
        Method::GET => route.records_door().keyed(),
        _ => route.records_door().keyed().idempotent().body_limit(DOCUMENT_BODY),
    });
    let readers = [
        Route::get::<GetReadersRequest>(READERS, "List a file's named readers"),
        Route::put::<SetReadersRequest>(READERS, "Name the people who may see a file"),
    ];
    door.chain(readers).collect()
}

fn markdown(note: &str, fenced: &str, read_at: &str) -> Response {
    let mut response = reply::content(200, MARKDOWN, format!("{note}\n\n{fenced}"));
    if let Ok(read_at) = HeaderValue::try_from(read_at) {
        response.headers_mut().insert("x-leasehold-read-at", read_at);
    }
    response
}
