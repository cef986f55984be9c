//! Versions, checkpoints and runs.

use leasehold_proto::docs::*;

use crate::route::Route;

pub fn routes() -> Vec<Route> {
    let at = |tail: &str| format!("/api/v1/automation/workspaces/{{workspaceId}}/{tail}");
    let routes = [
        Route::get::<ListVersionsRequest>(at("documents/versions"), "List a document's versions"),
        Route::get::<ReadVersionRequest>(at("documents/versions/content"), "Read an earlier version"),
        Route::post::<RestoreVersionRequest>(at("documents/versions/restore"), "Restore an earlier version")
            .idempotent(),
        Route::get::<ListCheckpointsRequest>(at("checkpoints"), "List checkpoints"),
        Route::post::<CreateCheckpointRequest>(at("checkpoints"), "Make a checkpoint").status(201),
        Route::delete::<DeleteCheckpointRequest>(at("checkpoints/{checkpointId}"), "Delete a checkpoint"),
        Route::get::<DiffCheckpointRequest>(
            at("checkpoints/{checkpointId}/diff"),
            "List what changed since a checkpoint",
        ),
        Route::get::<GetCheckpointManifestRequest>(
            at("checkpoints/{checkpointId}/manifest"),
            "List the writes that roll back to a checkpoint",
        ),
        Route::get::<ListRunsRequest>(at("runs"), "List runs"),
        Route::get::<ShowRunRequest>(at("runs/{run}"), "Show what a run changed"),
        Route::post::<UndoRunRequest>(at("runs/{run}/undo"), "Undo a run, or preview that").idempotent(),
    ];
    routes.map(Route::keyed).into()
}
