//! Checks the files that a person chose for a grant, and gives what oauth needs to bind them.

use leasehold_authority::Need;
use leasehold_crypto::DocumentPath;
use leasehold_errors::{Code, Error, Result};
use leasehold_markdown::kanban::Board;
use leasehold_markdown::todo::{Grammar, TaskList};
use leasehold_markdown::{Format, Refusal};
use leasehold_proto::todo::selection_service_server::SelectionService;
use leasehold_proto::todo::{
    SelectBoardsRequest, SelectBoardsResponse, SelectDocumentsRequest, SelectDocumentsResponse, SelectedFile,
};
use tonic::metadata::MetadataMap;
use tonic::{Request, Response};

use crate::analysis::{check_path, refused};
use crate::{Reply, Todo};

/// As many as one connection can hold.
const MAX_PATHS: usize = 200;

#[tonic::async_trait]
impl SelectionService for Todo {
    async fn select_documents(
        &self,
        request: Request<SelectDocumentsRequest>,
    ) -> Reply<SelectDocumentsResponse> {
        let (call, _, SelectDocumentsRequest { paths, strict }) = request.into_parts();
        let grammar = if strict == Some(true) { Grammar::Strict } else { Grammar::Lenient };
        let documents =
            self.select(&call, Need::TodoRead, &paths, |format| TaskList::admit(format, grammar)).await?;
        Ok(Response::new(SelectDocumentsResponse { documents }))
    }

    async fn select_boards(&self, request: Request<SelectBoardsRequest>) -> Reply<SelectBoardsResponse> {
        let (call, _, SelectBoardsRequest { paths }) = request.into_parts();
        let documents = self.select(&call, Need::KanbanRead, &paths, Board::admit).await?;
        Ok(Response::new(SelectBoardsResponse { documents }))
    }
}

impl Todo {
    /// Only a file's kind is judged here. Its text can change at any time, so each tool call judges that.
    async fn select(
        &self,
        call: &MetadataMap,
        need: Need,
        paths: &[String],
        admit: impl Fn(Format) -> Result<(), Refusal>,
    ) -> Result<Vec<SelectedFile>> {
        let permit = self.verifier.permit_for(call, Need::Session).await?.for_need(need)?;
        if !(1..=MAX_PATHS).contains(&paths.len()) {
            return Err(Error::invalid(format!("Choose from 1 to {MAX_PATHS} files.")));
        }
        let paths = paths.iter().map(|path| parse(path).map_err(|error| about(path, error)));
        let paths = paths.collect::<Result<Vec<_>>>()?;
        let mut selected = Vec::new();
        for (found, path) in self.store.find(&permit, &paths).await?.into_iter().zip(paths) {
            let about = |error| about(path.as_str(), error);
            let missing =
                "No such document. Give its path from the top of the synced folder, and sync first.";
            let sealed = found.ok_or_else(|| about(Error::new(Code::NotFound, missing)))?;
            let binding = sealed.path();
            let body = self.store.body(&permit, &sealed.at(path.clone())).await?;
            admit(Format::of(&String::from_utf8_lossy(&body.bytes)))
                .map_err(|refusal| about(refused(refusal)))?;
            selected.push(SelectedFile {
                file_id: binding.file.to_string(),
                path_mac: binding.mac,
                sealed_path: binding.sealed,
                lifecycle: binding.lifecycle,
            });
        }
        Ok(selected)
    }
}

fn parse(path: &str) -> Result<DocumentPath> {
    let path = DocumentPath::parse(path).map_err(|fault| Error::new(Code::InvalidPath, fault.to_string()))?;
    check_path(&path).map(|()| path)
}

fn about(path: &str, mut error: Error) -> Error {
    error.message = format!("{path}: {}", error.message);
    error.detail("path", path)
}
