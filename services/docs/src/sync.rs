//! The opaque routes: ciphertext in and out, for clients that hold the keyring themselves.

use futures_util::future::join_all;
use leasehold_authority::{Need, Permit};
use leasehold_crypto::ENVELOPE_OVERHEAD;
use leasehold_errors::{Code, Error, Result};
use leasehold_proto::docs::sync_service_server::SyncService;
use leasehold_proto::docs::{
    self as wire, CatalogRequest, CatalogResponse, Chain, PullRequest, PullResponse, PushRequest,
    PushResponse, PushResult, WatchRequest, WatchResponse,
};
use leasehold_proto::rfc3339;
use leasehold_store::{MAX_DOCUMENT_BYTES, SealedFile, SealedWrite};
use tonic::{Request, Response};
use uuid::Uuid;

use crate::catalog::Page;
use crate::cursors::{Following, Look};
use crate::{Docs, Reply, arguments};

const MAX_BATCH_FILES: usize = 2000;
const MAX_PULL_BYTES: i64 = 16 << 20;
/// A commit holds its workspace's lock, so a large push lets others in between parts.
const WRITES_PER_COMMIT: usize = 250;
const ACTION: &str = "sync";

#[tonic::async_trait]
impl SyncService for Docs {
    type WatchStream = Following<WatchResponse>;

    async fn catalog(&self, request: Request<CatalogRequest>) -> Reply<CatalogResponse> {
        let permit = self.verifier.permit(&request, Need::SyncRead).await?;
        let after = arguments::after_cursor(request.get_ref().after_cursor)?;
        let limit = arguments::limit(request.get_ref().limit, 5000, 20_000)?;
        let page = Page::fetch(&self.store, &permit, after, limit).await.map_err(Error::from)?;
        Ok(Response::new(CatalogResponse {
            history_id: page.history.to_string(),
            cursor: page.cursor,
            has_more: page.has_more,
            files: page.files.into_iter().map(to_wire).collect(),
            hidden_file_ids: page.hidden.iter().map(|(id, _)| id.to_string()).collect(),
        }))
    }

    async fn pull(&self, request: Request<PullRequest>) -> Reply<PullResponse> {
        let permit = self.verifier.permit(&request, Need::SyncRead).await?;
        Ok(Response::new(self.pull_chains(&permit, request.into_inner()).await?))
    }

    async fn push(&self, request: Request<PushRequest>) -> Reply<PushResponse> {
        let permit = self.verifier.permit(&request, Need::SyncWrite).await?;
        Ok(Response::new(self.push_writes(&permit, request.into_inner()).await?))
    }

    async fn watch(&self, request: Request<WatchRequest>) -> Reply<Self::WatchStream> {
        let permit = self.verifier.permit(&request, Need::SyncRead).await?;
        let (docs, workspace) = (self.clone(), permit.workspace());
        let look = move |seen: i64| {
            let (docs, permit) = (docs.clone(), permit.clone());
            async move {
                let cursor = docs.workspace_state(&permit).await?.cursor;
                Ok(Look {
                    message: WatchResponse { cursor },
                    is_news: cursor != seen,
                    cursor,
                    has_more: false,
                })
            }
        };
        Ok(Response::new(self.cursors.follow(workspace, look(0).await?, look)))
    }
}

impl Docs {
    /// A page past the end has no files, only the history and the cursor.
    async fn workspace_state(&self, permit: &Permit) -> Result<Page> {
        Ok(Page::fetch(&self.store, permit, i64::MAX, 1).await?)
    }

    async fn pull_chains(&self, permit: &Permit, request: PullRequest) -> Result<PullResponse> {
        check_batch(request.files.len())?;
        let ids = request
            .files
            .iter()
            .map(|file| arguments::id("fileId", &file.file_id))
            .collect::<Result<Vec<Uuid>>>()?;
        let versions: Vec<i64> = request.files.iter().map(|file| file.version).collect();
        let bytes = sqlx::query_scalar!(
            r#"SELECT coalesce(sum((
                   SELECT v.size FROM docs.versions v
                   WHERE v.workspace_id = $1 AND v.file_id = ask.id AND v.version = ask.version
               )), 0) AS "bytes!" FROM unnest($2::uuid[], $3::bigint[]) AS ask (id, version)"#,
            permit.workspace(),
            &ids,
            &versions
        );
        if bytes.fetch_one(self.store.database()).await? > MAX_PULL_BYTES {
            self.workspace_state(permit).await?;
            return Err(Error::new(
                Code::PayloadTooLarge,
                "One pull gives at most 16 MiB. Ask for fewer files.",
            ));
        }
        let wanted: Vec<_> = ids.into_iter().zip(versions).map(|(id, version)| (id, version, None)).collect();
        let chains = self.store.chains(permit, wanted.into_iter()).await?;
        let chains = request.files.into_iter().zip(chains).map(|(file, links)| Chain {
            file_id: file.file_id,
            links: links
                .into_iter()
                .map(|link| wire::Link { version: link.version, body: link.body })
                .collect(),
        });
        Ok(PullResponse { chains: chains.collect() })
    }

    async fn push_writes(&self, permit: &Permit, request: PushRequest) -> Result<PushResponse> {
        check_batch(request.writes.len())?;
        let writes = request.writes.into_iter().map(from_wire).collect::<Result<Vec<_>>>()?;
        let history = self.workspace_state(permit).await?.history;
        if request.history_id.is_some_and(|id| id != history.to_string()) {
            return Err(Error::new(
                Code::Conflict,
                "The server has been restored from a backup. Read its catalog again.",
            ));
        }
        let mut results = Vec::with_capacity(writes.len());
        for part in writes.chunks(WRITES_PER_COMMIT) {
            let landed = match self.lands(permit, part).await? {
                false if part.len() > 1 => {
                    let alone: Vec<_> = part.chunks(1).map(|write| self.lands(permit, write)).collect();
                    join_all(alone).await.into_iter().collect::<Result<_>>()?
                }
                together => vec![together; part.len()],
            };
            results.extend(
                part.iter()
                    .zip(landed)
                    .map(|(write, landed)| PushResult { file_id: write.file_id.to_string(), landed }),
            );
        }
        Ok(PushResponse { results })
    }

    async fn lands(&self, permit: &Permit, writes: &[SealedWrite]) -> Result<bool> {
        match self.store.commit_sealed(permit, ACTION, writes.to_vec()).await {
            Err(error) if matches!(error.code, Code::WriteContended | Code::PathTaken) => Ok(false),
            other => other.map(|()| true),
        }
    }
}

fn check_batch(files: usize) -> Result<()> {
    if files > MAX_BATCH_FILES {
        return Err(Error::new(Code::PayloadTooLarge, "One call takes at most 2,000 files."));
    }
    Ok(())
}

fn to_wire(file: SealedFile) -> wire::SealedFile {
    wire::SealedFile {
        file_id: file.id.to_string(),
        path_mac: file.path_mac,
        sealed_path: file.sealed_path,
        lifecycle: file.lifecycle,
        version: file.version,
        deleted: file.deleted,
        size: file.size.into(),
        hash: file.hash,
        updated_at: rfc3339(file.updated_at),
    }
}

/// The server cannot open what a client sealed, so it checks only the shape.
fn from_wire(write: wire::SealedWrite) -> Result<SealedWrite> {
    let plain_size = |sealed: &Vec<u8>| sealed.len().checked_sub(ENVELOPE_OVERHEAD);
    let size = write.body.as_ref().map(plain_size);
    if size.flatten().is_some_and(|size| size > MAX_DOCUMENT_BYTES) {
        return Err(Error::new(
            Code::PayloadTooLarge,
            "A document can hold at most 8 MiB. Store a larger file as an asset.",
        ));
    }
    let places = arguments::sealed_path(write.path_mac.clone(), write.sealed_path.clone())?.is_some();
    let problem = match size {
        Some(None) => Some("A body is too short to be a sealed snapshot."),
        _ if write.delete == (places || size.is_some()) => {
            Some("A write either deletes, or gives a body, a path or both.")
        }
        _ if write.base_version == 0 && !(places && size.is_some()) => {
            Some("A new file needs a body and a path.")
        }
        _ => None,
    };
    if let Some(problem) = problem {
        return Err(Error::invalid(problem));
    }
    Ok(SealedWrite {
        file_id: arguments::id("fileId", &write.file_id)?,
        base_version: write.base_version,
        base_lifecycle: write.base_lifecycle,
        base_deleted: write.base_deleted,
        body: write.body,
        is_snapshot: true,
        size: size.flatten().map(|size| size as i32),
        path_mac: write.path_mac,
        sealed_path: write.sealed_path,
        deletes: write.delete,
        ..SealedWrite::default()
    })
}
