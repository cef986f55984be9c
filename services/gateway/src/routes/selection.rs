//! Checking the files that a person chose for a TODO or Kanban connection.

use leasehold_proto::todo::{SelectBoardsRequest, SelectDocumentsRequest};

use crate::route::Route;

pub fn routes() -> Vec<Route> {
    vec![
        Route::post::<SelectDocumentsRequest>(
            "/api/v1/kanban/todo/selection",
            "Check documents for a TODO grant",
        )
        .keyed(),
        Route::post::<SelectBoardsRequest>("/api/v1/kanban/selection", "Check boards for a Kanban grant")
            .keyed(),
    ]
}
