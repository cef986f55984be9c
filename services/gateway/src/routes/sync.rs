//! The opaque routes, which carry only ciphertext.

use leasehold_proto::docs::{CatalogRequest, PullRequest, PushRequest, WatchRequest, WatchResponse};

use crate::body::DOCUMENT_BODY;
use crate::route::Route;

pub fn routes() -> Vec<Route> {
    let at = |rest: &str| format!("/api/v1/workspaces/{{workspaceId}}/sync/{rest}");
    vec![
        Route::get::<CatalogRequest>(at("catalog"), "List sealed files"),
        Route::post::<PullRequest>(at("pull"), "Fetch sealed versions"),
        Route::post::<PushRequest>(at("push"), "Commit sealed versions").body_limit(DOCUMENT_BODY),
        Route::get::<WatchRequest>(at("watch"), "Stream the workspace's cursor")
            .events(|moved: &WatchResponse| moved.cursor),
    ]
}
