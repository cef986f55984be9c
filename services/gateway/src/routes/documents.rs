//! The Automation API's document routes.

use leasehold_proto::docs::*;

use crate::body::DOCUMENT_BODY;
use crate::reply;
use crate::route::Route;

pub fn routes() -> Vec<Route> {
    let at = |rest: &str| format!("/api/v1/automation/workspaces/{{workspaceId}}/{rest}");
    let reads = [
        Route::get::<ListDocumentsRequest>(at("documents"), "List documents"),
        Route::get::<ReadDocumentRequest>(at("documents/content"), "Read a document"),
        Route::get::<SearchDocumentsRequest>(at("search"), "Search documents"),
        Route::get::<ListChangesRequest>(at("changes"), "List changes"),
        Route::get::<StreamChangesRequest>(at("changes/stream"), "Stream changes")
            .events(|page: &StreamChangesResponse| page.change_cursor),
    ];
    let writes = [
        Route::put::<WriteDocumentRequest>(at("documents"), "Create or replace a document")
            .in_query(&["path", "expectedVersion"])
            .body_limit(DOCUMENT_BODY)
            .status(200)
            .status(201)
            .reply(|written: WriteDocumentResponse| {
                reply::json(if written.is_new { 201 } else { 200 }, &written)
            }),
        Route::post::<EditDocumentRequest>(at("documents/edit"), "Edit part of a document")
            .body_limit(DOCUMENT_BODY),
        Route::post::<MoveDocumentRequest>(at("documents/move"), "Move a document"),
        Route::delete::<DeleteDocumentRequest>(at("documents"), "Delete a document"),
    ];
    reads.into_iter().chain(writes.map(Route::idempotent)).map(Route::keyed).collect()
}
