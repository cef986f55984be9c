//! Attachments: sealed and opened a chunk at a time, so that memory does not grow with their size.

use std::io::{self, Read};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use leasehold_crypto::DocumentPath;
use leasehold_crypto::assets::{CHUNK_BYTES, Chunks, SEALED_CHUNK_BYTES, chunk_count, sealed_size};
use leasehold_proto::docs::{
    Asset, DeleteAssetResponse, ListAssetsRequest, ListAssetsResponse, MoveAssetResponse, PutAssetResponse,
};
use reqwest::header::{CONTENT_LENGTH, CONTENT_TYPE};
use reqwest::{Body, RequestBuilder, Response};
use uuid::Uuid;

use crate::{Method, Result, Vault};

const PAGE: u32 = 5000;

/// What an upload is.
pub enum Upload<'a> {
    New(&'a DocumentPath),
    Replacing { version: i64 },
}

impl Vault {
    /// One page of the assets that changed after a cursor, deleted ones too.
    pub async fn assets(&self, after_cursor: i64) -> Result<ListAssetsResponse> {
        let query = ListAssetsRequest {
            after_cursor: Some(after_cursor),
            include_deleted: Some(true),
            limit: Some(PAGE),
        };
        self.workspace.client.json(self.asset_request(Method::GET, "").query(&query)).await
    }

    /// Sends `size` bytes of `content`. If reading fails, the upload breaks off and nothing is stored.
    pub async fn upload_asset(
        &self,
        id: Uuid,
        upload: Upload<'_>,
        size: u64,
        mut content: impl Read + Send + 'static,
    ) -> Result<Asset> {
        let request = self.asset_request(Method::PUT, &format!("/{id}"));
        let (request, version) = match upload {
            Upload::New(path) => (request.query(&self.path_fields(id, 1, path)), 1),
            Upload::Replacing { version } => (request.query(&[("baseVersion", version)]), version + 1),
        };
        let (keyring, mut chunks) = (self.keyring.clone(), Chunks::new(self.workspace.id, id, version));
        let sealed = (0..chunk_count(size)).map(move |index| -> io::Result<Vec<u8>> {
            let mut chunk = vec![0; (size - index * CHUNK_BYTES as u64).min(CHUNK_BYTES as u64) as usize];
            content.read_exact(&mut chunk)?;
            Ok(chunks.seal(&keyring, &chunk, index + 1 == chunk_count(size)))
        });
        let request = request
            .header(CONTENT_TYPE, "application/octet-stream")
            .header(CONTENT_LENGTH, sealed_size(size))
            .body(Body::wrap_stream(futures_util::stream::iter(sealed)));
        let reply: PutAssetResponse = self.workspace.client.json(request).await?;
        reply.asset.ok_or_else(|| self.unexpected_reply())
    }

    pub async fn download_asset(&self, id: Uuid, version: i64) -> Result<Download<'_>> {
        let request = self.asset_request(Method::GET, &format!("/{id}")).query(&[("version", version)]);
        let response = Some(self.workspace.client.send(request).await?);
        Ok(Download {
            vault: self,
            response,
            chunks: Chunks::new(self.workspace.id, id, version),
            received: Vec::new(),
        })
    }

    pub async fn move_asset(&self, id: Uuid, lifecycle: i64, to: &DocumentPath) -> Result<()> {
        let mut body = self.path_fields(id, lifecycle + 1, to);
        body["baseLifecycle"] = lifecycle.into();
        let request = self.asset_request(Method::POST, &format!("/{id}/move")).json(&body);
        self.workspace.client.json(request).await.map(|_: MoveAssetResponse| ())
    }

    pub async fn delete_asset(&self, id: Uuid, version: i64) -> Result<()> {
        let request =
            self.asset_request(Method::DELETE, &format!("/{id}")).query(&[("baseVersion", version)]);
        self.workspace.client.json(request).await.map(|_: DeleteAssetResponse| ())
    }

    fn asset_request(&self, method: Method, tail: &str) -> RequestBuilder {
        self.workspace.client.request(method, &format!("/api/assets{tail}?workspaceId={}", self.workspace.id))
    }

    fn path_fields(&self, id: Uuid, lifecycle: i64, path: &DocumentPath) -> serde_json::Value {
        let (mac, sealed) = self.seal_path(id, lifecycle, path);
        serde_json::json!({ "pathMac": BASE64_STANDARD.encode(mac), "sealedPath": BASE64_STANDARD.encode(sealed) })
    }
}

pub struct Download<'a> {
    vault: &'a Vault,
    response: Option<Response>,
    chunks: Chunks,
    received: Vec<u8>,
}

impl Download<'_> {
    /// The next stretch of plaintext. The asset is known to be whole only once this has given None.
    pub async fn chunk(&mut self) -> Result<Option<Vec<u8>>> {
        let Some(response) = &mut self.response else { return Ok(None) };
        while self.received.len() <= SEALED_CHUNK_BYTES {
            match response.chunk().await.map_err(|error| self.vault.workspace.client.unreachable(error))? {
                Some(bytes) => self.received.extend_from_slice(&bytes),
                None => {
                    self.response = None;
                    return Ok(Some(self.chunks.open(&self.vault.keyring, &self.received, true)?));
                }
            }
        }
        let chunk = self.chunks.open(&self.vault.keyring, &self.received[..SEALED_CHUNK_BYTES], false)?;
        self.received.drain(..SEALED_CHUNK_BYTES);
        Ok(Some(chunk))
    }
}
