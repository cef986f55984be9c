//! The Automation API's documents: each RPC's need, and the function that serves it.

mod changes;
mod edit;
mod read;
mod search;
mod write;

use leasehold_authority::Need;
use leasehold_proto::docs::document_service_server::DocumentService;
use leasehold_proto::docs::*;
use tonic::{Request, Response};

pub(crate) use self::write::{check_room, expect_version};
use crate::cursors::Following;
use crate::{Docs, Reply, arguments};

#[tonic::async_trait]
impl DocumentService for Docs {
    type StreamChangesStream = Following<StreamChangesResponse>;

    async fn list_documents(&self, request: Request<ListDocumentsRequest>) -> Reply<ListDocumentsResponse> {
        let permit = self.verifier.permit(&request, Need::DocumentsRead).await?;
        Ok(Response::new(read::list(self, &permit, request.get_ref()).await?))
    }

    async fn read_document(&self, request: Request<ReadDocumentRequest>) -> Reply<ReadDocumentResponse> {
        let permit = self.verifier.permit(&request, Need::DocumentsRead).await?;
        Ok(Response::new(read::content(self, &permit, request.get_ref()).await?))
    }

    async fn search_documents(
        &self,
        request: Request<SearchDocumentsRequest>,
    ) -> Reply<SearchDocumentsResponse> {
        let permit = self.verifier.permit(&request, Need::DocumentsRead).await?;
        Ok(Response::new(search::search(self, &permit, request.into_inner()).await?))
    }

    async fn list_changes(&self, request: Request<ListChangesRequest>) -> Reply<ListChangesResponse> {
        let permit = self.verifier.permit(&request, Need::DocumentsRead).await?;
        Ok(Response::new(changes::list(self, &permit, request.get_ref()).await?))
    }

    async fn stream_changes(
        &self,
        request: Request<StreamChangesRequest>,
    ) -> Reply<Self::StreamChangesStream> {
        let permit = self.verifier.permit(&request, Need::DocumentsRead).await?;
        Ok(Response::new(changes::stream(self, permit, request.into_inner()).await?))
    }

    async fn write_document(&self, request: Request<WriteDocumentRequest>) -> Reply<WriteDocumentResponse> {
        let permit = self.verifier.permit(&request, Need::DocumentsWrite).await?;
        let intent = arguments::once("write_document", &request)?;
        Ok(Response::new(write::put(self, &permit, intent, request.into_inner()).await?))
    }

    async fn edit_document(&self, request: Request<EditDocumentRequest>) -> Reply<EditDocumentResponse> {
        let permit = self.verifier.permit(&request, Need::DocumentsWrite).await?;
        let intent = arguments::once("edit_document", &request)?;
        Ok(Response::new(edit::edit(self, &permit, intent, request.into_inner()).await?))
    }

    async fn move_document(&self, request: Request<MoveDocumentRequest>) -> Reply<MoveDocumentResponse> {
        let permit = self.verifier.permit(&request, Need::DocumentsWrite).await?;
        let intent = arguments::once("move_document", &request)?;
        Ok(Response::new(write::move_to(self, &permit, intent, request.get_ref()).await?))
    }

    async fn delete_document(
        &self,
        request: Request<DeleteDocumentRequest>,
    ) -> Reply<DeleteDocumentResponse> {
        let permit = self.verifier.permit(&request, Need::DocumentsWrite).await?;
        let intent = arguments::once("delete_document", &request)?;
        Ok(Response::new(write::delete(self, &permit, intent, request.get_ref()).await?))
    }
}
