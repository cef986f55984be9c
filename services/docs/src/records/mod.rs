//! The records door: each RPC's need, and the function that serves it.

pub mod fields;
mod read;
mod record;
mod write;

use leasehold_authority::Need;
use leasehold_proto::docs::record_service_server::RecordService;
use leasehold_proto::docs::*;
use tonic::{Request, Response};

use crate::{Docs, NOTE, Reply, arguments};

#[tonic::async_trait]
impl RecordService for Docs {
    async fn describe_workspace(
        &self,
        request: Request<DescribeWorkspaceRequest>,
    ) -> Reply<DescribeWorkspaceResponse> {
        let permit = self.verifier.permit(&request, Need::RecordsRead).await?;
        Ok(Response::new(read::workspace(self, &permit).await?))
    }

    async fn list_records(&self, request: Request<ListRecordsRequest>) -> Reply<ListRecordsResponse> {
        let permit = self.verifier.permit(&request, Need::RecordsRead).await?;
        Ok(Response::new(read::list(self, &permit, request.get_ref()).await?))
    }

    async fn get_record(&self, request: Request<GetRecordRequest>) -> Reply<GetRecordResponse> {
        let permit = self.verifier.permit(&request, Need::RecordsRead).await?;
        Ok(Response::new(read::get(self, &permit, &request.get_ref().id).await?))
    }

    async fn read_page(&self, request: Request<ReadPageRequest>) -> Reply<ReadPageResponse> {
        let permit = self.verifier.permit(&request, Need::RecordsRead).await?;
        Ok(Response::new(read::page(self, &permit, &request.get_ref().id).await?))
    }

    async fn search_records(&self, request: Request<SearchRecordsRequest>) -> Reply<SearchRecordsResponse> {
        let permit = self.verifier.permit(&request, Need::RecordsRead).await?;
        Ok(Response::new(read::search(self, &permit, request.into_inner()).await?))
    }

    async fn list_cycles(&self, request: Request<ListCyclesRequest>) -> Reply<ListCyclesResponse> {
        let permit = self.verifier.permit(&request, Need::RecordsRead).await?;
        Ok(Response::new(read::cycles(self, &permit).await?))
    }

    async fn list_labels(&self, request: Request<ListLabelsRequest>) -> Reply<ListLabelsResponse> {
        let permit = self.verifier.permit(&request, Need::RecordsRead).await?;
        Ok(Response::new(read::labels(self, &permit).await?))
    }

    async fn create_record(&self, request: Request<CreateRecordRequest>) -> Reply<CreateRecordResponse> {
        let permit = self.verifier.permit(&request, Need::RecordsWrite).await?;
        let intent = arguments::once_if_keyed("create_record", &request)?;
        let record = write::create(self, &permit, intent, request.into_inner()).await?;
        Ok(Response::new(CreateRecordResponse { note: NOTE.into(), record: Some(record) }))
    }

    async fn update_record(&self, request: Request<UpdateRecordRequest>) -> Reply<UpdateRecordResponse> {
        let permit = self.verifier.permit(&request, Need::RecordsWrite).await?;
        let action = if request.get_ref().archived() { "archive_record" } else { "update_record" };
        let intent = arguments::once_if_keyed(action, &request)?;
        let record = write::update(self, &permit, intent, request.into_inner()).await?;
        Ok(Response::new(UpdateRecordResponse { note: NOTE.into(), record: Some(record) }))
    }

    async fn append_to_page(&self, request: Request<AppendToPageRequest>) -> Reply<AppendToPageResponse> {
        let permit = self.verifier.permit(&request, Need::RecordsWrite).await?;
        let intent = arguments::once_if_keyed("append_to_page", &request)?;
        let AppendToPageRequest { id, text } = request.into_inner();
        let patch = UpdateRecordRequest { id, description: Some(text), ..Default::default() };
        let record = write::update(self, &permit, intent, patch).await?;
        Ok(Response::new(AppendToPageResponse { note: NOTE.into(), record: Some(record) }))
    }
}
