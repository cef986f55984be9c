//! Versions and checkpoints: each RPC's need, and the function that serves it.

mod checkpoints;
mod retention;
mod rollback;
mod state;
mod versions;

use leasehold_authority::Need;
use leasehold_proto::docs::checkpoint_service_server::CheckpointService;
use leasehold_proto::docs::history_service_server::HistoryService;
use leasehold_proto::docs::*;
use tonic::{Request, Response};

pub use self::retention::keep_history;
pub use self::state::{SealedState, State, open_states};
use crate::{Docs, Reply, arguments};

#[tonic::async_trait]
impl HistoryService for Docs {
    async fn list_versions(&self, request: Request<ListVersionsRequest>) -> Reply<ListVersionsResponse> {
        let permit = self.verifier.permit(&request, Need::DocumentsRead).await?;
        Ok(Response::new(versions::list(self, &permit, request.get_ref()).await?))
    }

    async fn read_version(&self, request: Request<ReadVersionRequest>) -> Reply<ReadVersionResponse> {
        let permit = self.verifier.permit(&request, Need::DocumentsRead).await?;
        Ok(Response::new(versions::read(self, &permit, request.get_ref()).await?))
    }

    async fn restore_version(
        &self,
        request: Request<RestoreVersionRequest>,
    ) -> Reply<RestoreVersionResponse> {
        let permit = self.verifier.permit(&request, Need::DocumentsWrite).await?;
        let intent = arguments::once("restore_document", &request)?;
        Ok(Response::new(versions::restore(self, &permit, intent, request.get_ref()).await?))
    }
}

#[tonic::async_trait]
impl CheckpointService for Docs {
    async fn create_checkpoint(
        &self,
        request: Request<CreateCheckpointRequest>,
    ) -> Reply<CreateCheckpointResponse> {
        let permit = self.verifier.permit(&request, Need::DocumentsWrite).await?;
        Ok(Response::new(checkpoints::create(self, &permit, request.into_inner().name).await?))
    }

    async fn list_checkpoints(
        &self,
        request: Request<ListCheckpointsRequest>,
    ) -> Reply<ListCheckpointsResponse> {
        let permit = self.verifier.permit(&request, Need::DocumentsRead).await?;
        Ok(Response::new(checkpoints::list(self, &permit).await?))
    }

    async fn delete_checkpoint(
        &self,
        request: Request<DeleteCheckpointRequest>,
    ) -> Reply<DeleteCheckpointResponse> {
        let permit = self.verifier.permit(&request, Need::DocumentsWrite).await?;
        Ok(Response::new(checkpoints::delete(self, &permit, &request.get_ref().checkpoint_id).await?))
    }

    async fn diff_checkpoint(
        &self,
        request: Request<DiffCheckpointRequest>,
    ) -> Reply<DiffCheckpointResponse> {
        let permit = self.verifier.permit(&request, Need::DocumentsRead).await?;
        Ok(Response::new(rollback::diff(self, &permit, &request.get_ref().checkpoint_id).await?))
    }

    async fn get_checkpoint_manifest(
        &self,
        request: Request<GetCheckpointManifestRequest>,
    ) -> Reply<GetCheckpointManifestResponse> {
        let permit = self.verifier.permit(&request, Need::DocumentsRead).await?;
        Ok(Response::new(rollback::manifest(self, &permit, &request.get_ref().checkpoint_id).await?))
    }
}
