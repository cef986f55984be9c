//! The records door: each RPC's need, and the function that serves it. Boards share its public modules.

pub mod fence;
pub mod fields;
pub mod files;
pub mod index;
pub mod paging;
mod read;
mod record;
mod words;
mod write;

use leasehold_authority::Need;
use leasehold_errors::Result;
use leasehold_proto::docs::record_service_server::RecordService;
use leasehold_proto::docs::*;
use leasehold_runtime::off_thread_if;
use tonic::{Request, Response};

use crate::documents::Reply;
use crate::{Docs, NOTE, arguments};

/// Parsing more than this takes long enough to hold up other callers.
const LONG_PARSE_BYTES: usize = 16 << 10;

/// Does work that parses about this many bytes, off the runtime's thread if they are many.
pub async fn by_size<T: Send + 'static>(
    bytes: usize,
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    off_thread_if(bytes > LONG_PARSE_BYTES, work).await
}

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
