//! Naming the people who may see a file. `docs.may_see` enforces it on every read and commit.

use leasehold_authority::{Need, Permit};
use leasehold_errors::{Code, Error, Result};
use leasehold_proto::docs::reader_service_server::ReaderService;
use leasehold_proto::docs::{GetReadersRequest, GetReadersResponse, SetReadersRequest, SetReadersResponse};
use leasehold_store::{SealedFile, SealedWrite};
use tonic::{Request, Response};
use uuid::Uuid;

use crate::{Docs, Reply, arguments};

const MAX_READERS: usize = 500;

#[tonic::async_trait]
impl ReaderService for Docs {
    async fn get_readers(&self, request: Request<GetReadersRequest>) -> Reply<GetReadersResponse> {
        let permit = self.verifier.permit(&request, Need::Session).await?.for_need(Need::SyncRead)?;
        let file = self.sealed_file(&permit, &request.get_ref().file_id).await?;
        Ok(Response::new(GetReadersResponse {
            readers: file.readers.iter().flatten().map(Uuid::to_string).collect(),
        }))
    }

    async fn set_readers(&self, request: Request<SetReadersRequest>) -> Reply<SetReadersResponse> {
        let permit = self.verifier.permit(&request, Need::Session).await?.for_need(Need::SyncWrite)?;
        let readers = self.name_readers(&permit, request.get_ref()).await?;
        Ok(Response::new(SetReadersResponse { readers: readers.iter().map(Uuid::to_string).collect() }))
    }
}

impl Docs {
    async fn sealed_file(&self, permit: &Permit, id: &str) -> Result<SealedFile> {
        let reading = sqlx::query_scalar!(
            r#"SELECT docs.read_file($1, $2, $3) AS "file!: SealedFile""#,
            permit.proof(),
            permit.need(),
            arguments::id("fileId", id)?
        );
        Ok(reading.fetch_one(self.store.database()).await?)
    }

    async fn name_readers(&self, permit: &Permit, request: &SetReadersRequest) -> Result<Vec<Uuid>> {
        if request.readers.len() > MAX_READERS {
            return Err(Error::invalid(format!("A file has at most {MAX_READERS} named readers.")));
        }
        let mut readers =
            request.readers.iter().map(|id| arguments::id("A reader", id)).collect::<Result<Vec<_>>>()?;
        readers.sort();
        readers.dedup();
        let file = self.sealed_file(permit, &request.file_id).await?;
        let named = (!readers.is_empty()).then(|| readers.clone());
        if named == file.readers {
            return Ok(readers);
        }
        if named.is_some() {
            self.check_naming(permit, &file, &readers).await?;
        }
        let write = SealedWrite {
            file_id: file.id,
            base_version: file.version,
            base_lifecycle: file.lifecycle,
            sets_readers: true,
            readers: named,
            ..SealedWrite::default()
        };
        self.store.commit_sealed(permit, "set_readers", vec![write]).await?;
        Ok(readers)
    }

    /// Nobody else can undo the hiding of a file, so a member may not hide what others wrote. Their own versions
    /// are counted, because one that retention has removed may have been anyone's.
    async fn check_naming(&self, permit: &Permit, file: &SealedFile, readers: &[Uuid]) -> Result<()> {
        if !readers.contains(&permit.user()) {
            return Err(Error::invalid(
                "Name yourself among the readers, or you could not change them again.",
            ));
        }
        let facts = sqlx::query!(
            r#"SELECT oauth.are_members(c, $4) AS "all_are_members!",
                      c.seat IN ('owner', 'admin') OR $5 = (
                          SELECT count(*) FROM docs.versions v JOIN docs.runs r ON r.id = v.run_id
                          WHERE v.workspace_id = c.workspace_id AND v.file_id = $3 AND r.user_id = c.user_id
                      ) AS "may_hide!"
               FROM docs.authorize($1, $2) c"#,
            permit.proof(),
            permit.need(),
            file.id,
            readers,
            file.version
        );
        let facts = facts.fetch_one(self.store.database()).await?;
        if !facts.all_are_members {
            return Err(Error::invalid("Every reader must be a member of this workspace."));
        }
        let shuts_out = file.readers.as_ref().is_none_or(|old| old.iter().any(|it| !readers.contains(it)));
        if shuts_out && !facts.may_hide {
            let message = "Other people have written in this file, or its history no longer shows who did. \
                           Only an owner or admin can hide it from anyone.";
            return Err(Error::new(Code::Forbidden, message));
        }
        Ok(())
    }
}
