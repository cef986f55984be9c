//! Documents over the opaque routes: the server sees only ciphertext.

use std::sync::Arc;

use leasehold_crypto::{Context, CryptoError, DocumentPath, Keyring, sha256, splices};
use leasehold_proto::docs::{
    CatalogRequest, CatalogResponse, FileVersion, Link, PullRequest, PullResponse, PushRequest, PushResponse,
    SealedWrite,
};
use uuid::Uuid;

use crate::{Error, Method, Result, Workspace};

/// A workspace together with its keyring.
#[derive(Clone)]
pub struct Vault {
    pub workspace: Workspace,
    pub(crate) keyring: Arc<Keyring>,
}

impl Vault {
    pub fn new(workspace: Workspace, keyring: Keyring) -> Vault {
        Vault { workspace, keyring: Arc::new(keyring) }
    }

    /// One page of the documents that changed after a cursor.
    pub async fn catalog(&self, after_cursor: i64) -> Result<CatalogResponse> {
        let client = &self.workspace.client;
        let request = CatalogRequest { after_cursor: Some(after_cursor), limit: None };
        client.json(client.request(Method::GET, &self.workspace.route("sync/catalog")).query(&request)).await
    }

    /// The content of each version, in order, or None for one that the server no longer has.
    pub async fn pull(&self, versions: &[(Uuid, i64)]) -> Result<Vec<Result<Option<Vec<u8>>, CryptoError>>> {
        if versions.is_empty() {
            return Ok(Vec::new());
        }
        let files = versions.iter().map(|&(id, version)| FileVersion { file_id: id.to_string(), version });
        let request = PullRequest { files: files.collect() };
        let reply: PullResponse =
            self.workspace.client.post(&self.workspace.route("sync/pull"), &request).await?;
        self.expect_each(versions.len(), reply.chains.len())?;
        let chains = versions.iter().zip(reply.chains);
        Ok(chains.map(|(&(id, version), chain)| self.open_chain(id, version, &chain.links)).collect())
    }

    /// Returns whether each write landed.
    pub async fn push(&self, history_id: &str, writes: Vec<SealedWrite>) -> Result<Vec<bool>> {
        let request = PushRequest { history_id: Some(history_id.into()), writes };
        let reply: PushResponse =
            self.workspace.client.post(&self.workspace.route("sync/push"), &request).await?;
        self.expect_each(request.writes.len(), reply.results.len())?;
        Ok(reply.results.iter().map(|result| result.landed).collect())
    }

    pub fn seal_snapshot(&self, file: Uuid, version: i64, content: &[u8]) -> Vec<u8> {
        self.keyring.seal(&Context::snapshot(self.workspace.id, file, version), content)
    }

    /// A document's or an asset's path as its MAC and its ciphertext.
    pub fn seal_path(&self, id: Uuid, lifecycle: i64, path: &DocumentPath) -> (Vec<u8>, Vec<u8>) {
        (self.keyring.path_mac(path).to_vec(), self.keyring.seal_path(self.workspace.id, id, lifecycle, path))
    }

    pub fn open_path(&self, id: Uuid, lifecycle: i64, mac: &[u8], sealed: &[u8]) -> Result<DocumentPath> {
        Ok(self.keyring.open_path(self.workspace.id, id, lifecycle, mac, sealed)?)
    }

    fn open_chain(&self, file: Uuid, version: i64, links: &[Link]) -> Result<Option<Vec<u8>>, CryptoError> {
        let Some(snapshot) = links.first() else { return Ok(None) };
        if links.last().is_some_and(|last| last.version != version) {
            return Err(CryptoError::Tampered);
        }
        let workspace = self.workspace.id;
        let mut content =
            self.keyring.open(&Context::snapshot(workspace, file, snapshot.version), &snapshot.body)?;
        for (base, link) in links.iter().zip(&links[1..]) {
            let base_hash = sha256(&base.body);
            let edits = self
                .keyring
                .open(&Context::splices(workspace, file, link.version, &base_hash), &link.body)?;
            content = splices::apply(&content, &edits)?;
        }
        Ok(Some(content))
    }

    fn expect_each(&self, asked: usize, answered: usize) -> Result<()> {
        if asked == answered { Ok(()) } else { Err(self.unexpected_reply()) }
    }

    pub(crate) fn unexpected_reply(&self) -> Error {
        Error::UnexpectedReply { server: self.workspace.client.server().into(), status: 200 }
    }
}
