//! A file's state, as Postgres holds it and with its path opened.

use std::sync::Arc;

use chrono::{DateTime, Utc};
use leasehold_authority::Permit;
use leasehold_crypto::{DocumentPath, ENVELOPE_OVERHEAD};
use leasehold_errors::Result;
use leasehold_proto::keyvault::Verb;
use uuid::Uuid;

use crate::{Store, operation};

/// A row of `docs.files`.
#[derive(Clone, Debug, sqlx::Type)]
#[sqlx(type_name = "docs.files")]
pub struct SealedFile {
    pub workspace_id: Uuid,
    pub id: Uuid,
    pub path_mac: Vec<u8>,
    pub sealed_path: Vec<u8>,
    pub lifecycle: i64,
    pub version: i64,
    pub deleted: bool,
    pub size: i32,
    pub hash: Vec<u8>,
    pub snapshot_version: i64,
    pub chain_bytes: i32,
    pub readers: Option<Vec<Uuid>>,
    pub readers_cursor: i64,
    pub cursor: i64,
    pub created_at: DateTime<Utc>,
    pub updated_at: DateTime<Utc>,
}

#[derive(Clone)]
pub struct File {
    pub id: Uuid,
    pub path: DocumentPath,
    pub lifecycle: i64,
    pub version: i64,
    pub deleted: bool,
    /// Bytes of plaintext.
    pub size: usize,
    /// Of the newest version's ciphertext.
    pub hash: [u8; 32],
    /// `None`: every member.
    pub readers: Option<Vec<Uuid>>,
    /// Orders the states of one file.
    pub cursor: i64,
    pub created_at: DateTime<Utc>,
    pub updated_at: DateTime<Utc>,
    pub(crate) snapshot_version: i64,
    pub(crate) chain_bytes: usize,
}

/// A path as a file, change or binding stores it.
pub struct SealedPath {
    pub file: Uuid,
    pub lifecycle: i64,
    pub mac: Vec<u8>,
    pub sealed: Vec<u8>,
}

impl SealedFile {
    pub fn path(&self) -> SealedPath {
        SealedPath {
            file: self.id,
            lifecycle: self.lifecycle,
            mac: self.path_mac.clone(),
            sealed: self.sealed_path.clone(),
        }
    }

    pub fn at(self, path: DocumentPath) -> Arc<File> {
        Arc::new(File {
            id: self.id,
            path,
            lifecycle: self.lifecycle,
            version: self.version,
            deleted: self.deleted,
            size: self.size as usize,
            hash: self.hash.try_into().unwrap_or_default(),
            readers: self.readers,
            cursor: self.cursor,
            created_at: self.created_at,
            updated_at: self.updated_at,
            snapshot_version: self.snapshot_version,
            chain_bytes: self.chain_bytes as usize,
        })
    }
}

impl File {
    /// What the newest version would weigh as a sealed snapshot.
    pub fn sealed_size(&self) -> i64 {
        (self.size + ENVELOPE_OVERHEAD) as i64
    }
}

impl Store {
    /// Gives `None` for a path that has been tampered with, so that one cannot break a listing.
    pub async fn open_paths(
        &self,
        permit: &Permit,
        paths: impl IntoIterator<Item = SealedPath>,
    ) -> Result<Vec<Option<DocumentPath>>> {
        let open = |path: SealedPath| {
            operation::new(Verb::OpenPath, "", path.file, path.lifecycle, &path.mac, path.sealed)
        };
        let outputs = self.cipher(permit, paths.into_iter().map(open).collect()).await?;
        let opened: Vec<_> = outputs
            .iter()
            .map(|output| str::from_utf8(&output.data).ok().filter(|_| !output.failed))
            .map(|text| DocumentPath::parse(text?).ok())
            .collect();
        let damaged = opened.iter().filter(|path| path.is_none()).count();
        if damaged > 0 {
            tracing::warn!(damaged, workspace = %permit.workspace(), "sealed paths did not open");
        }
        Ok(opened)
    }
}
