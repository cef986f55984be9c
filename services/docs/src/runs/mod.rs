//! Runs: each RPC's need, and the function that serves it.

mod find;
mod report;
mod show;
mod trail;
mod undo;

use leasehold_authority::Need;
use leasehold_proto::docs::run_service_server::RunService;
use leasehold_proto::docs::*;
use tonic::{Request, Response};

use crate::{Docs, Reply, arguments};

#[tonic::async_trait]
impl RunService for Docs {
    async fn list_runs(&self, request: Request<ListRunsRequest>) -> Reply<ListRunsResponse> {
        let permit = self.verifier.permit(&request, Need::DocumentsRead).await?;
        Ok(Response::new(find::list(self, &permit, request.get_ref()).await?))
    }

    async fn show_run(&self, request: Request<ShowRunRequest>) -> Reply<ShowRunResponse> {
        let permit = self.verifier.permit(&request, Need::DocumentsRead).await?;
        Ok(Response::new(show::show(self, &permit, &request.get_ref().run).await?))
    }

    async fn undo_run(&self, request: Request<UndoRunRequest>) -> Reply<UndoRunResponse> {
        if request.get_ref().dry_run() {
            let permit = self.verifier.permit(&request, Need::DocumentsRead).await?;
            return Ok(Response::new(undo::preview(self, &permit, request.get_ref()).await?));
        }
        // The reply holds diffs, so an undo also reads.
        let permit = self.verifier.permit(&request, Need::DocumentsWrite).await?;
        permit.clone().for_need(Need::DocumentsRead)?;
        let intent = arguments::once("undo_run", &request)?;
        Ok(Response::new(undo::undo(self, permit, intent, request.get_ref()).await?))
    }
}
