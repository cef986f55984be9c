//! What a plan does to one file, and its sealed form.

use std::any::Any;
use std::sync::{Arc, OnceLock};

use bytes::Bytes;
use chrono::{DateTime, Utc};
use leasehold_crypto::splices::{self, Splice};
use leasehold_crypto::{Context, DocumentPath, sha256};
use leasehold_errors::{Code, Error, Result};
use leasehold_proto::keyvault::{Operation, Output, Verb};
use uuid::Uuid;

use crate::{Body, File, operation};

pub const MAX_DOCUMENT_BYTES: usize = 8 << 20;

/// A file's next state. It lands only if the file is still as it was read.
#[derive(Clone)]
pub struct Change {
    id: Uuid,
    base: Option<Arc<File>>,
    content: Option<Bytes>,
    derived: Option<Arc<dyn Any + Send + Sync>>,
    path: Option<DocumentPath>,
    deletes: bool,
}

/// A `docs.write`.
#[derive(Clone, Default, sqlx::Type)]
#[sqlx(type_name = "docs.write")]
pub struct SealedWrite {
    pub file_id: Uuid,
    pub base_version: i64,
    pub base_lifecycle: i64,
    pub base_deleted: bool,
    pub base_hash: Option<Vec<u8>>,
    pub body: Option<Vec<u8>>,
    pub is_snapshot: bool,
    pub size: Option<i32>,
    pub path_mac: Option<Vec<u8>>,
    pub sealed_path: Option<Vec<u8>>,
    pub deletes: bool,
    pub sets_readers: bool,
    pub readers: Option<Vec<Uuid>>,
}

impl Change {
    pub fn create(id: Uuid, path: DocumentPath, content: impl Into<Bytes>) -> Change {
        Change::blank(id, None).place(path).content(content)
    }

    /// By itself this writes nothing, and only holds the plan to the file being unchanged.
    pub fn on(file: &Arc<File>) -> Change {
        Change::blank(file.id, Some(file.clone()))
    }

    fn blank(id: Uuid, base: Option<Arc<File>>) -> Change {
        Change { id, base, content: None, derived: None, path: None, deletes: false }
    }

    /// Makes a new version.
    pub fn content(self, content: impl Into<Bytes>) -> Change {
        Change { content: Some(content.into()), ..self }
    }

    /// Carries a parse of the new content over to its [`Body`].
    pub fn derived<T: Any + Send + Sync>(self, derived: Arc<T>) -> Change {
        Change { derived: Some(derived), ..self }
    }

    /// Moves a live file, or brings a deleted one back.
    pub fn place(self, path: DocumentPath) -> Change {
        Change { path: Some(path), ..self }
    }

    pub fn delete(self) -> Change {
        Change { deletes: true, ..self }
    }

    pub fn id(&self) -> Uuid {
        self.id
    }

    /// The file's version once this has landed.
    pub fn version(&self) -> i64 {
        self.base.as_ref().map_or(0, |base| base.version) + i64::from(self.content.is_some())
    }

    pub(crate) fn check_size(&self) -> Result<()> {
        match &self.content {
            Some(content) if content.len() > MAX_DOCUMENT_BYTES => {
                Err(Error::new(Code::PayloadTooLarge, "A document can hold at most 8 MiB."))
            }
            _ => Ok(()),
        }
    }

    /// Adds what keyvault must seal, and gives the write that still lacks it. `held` is the file's body in memory.
    pub(crate) fn begin_sealing(&self, held: Option<&Body>, operations: &mut Vec<Operation>) -> SealedWrite {
        let base = self.base.as_deref();
        let mut write = SealedWrite {
            file_id: self.id,
            base_version: base.map_or(0, |base| base.version),
            base_lifecycle: base.map_or(0, |base| base.lifecycle),
            base_deleted: base.is_some_and(|base| base.deleted),
            base_hash: base.map(|base| base.hash.to_vec()),
            size: self.content.as_ref().map(|content| content.len() as i32),
            deletes: self.deletes,
            ..SealedWrite::default()
        };
        if let Some(content) = &self.content {
            let as_splices =
                base.zip(held).and_then(|(base, held)| Some((base, splices_for(base, held, content)?)));
            write.is_snapshot = as_splices.is_none();
            operations.push(match as_splices {
                Some((base, encoded)) => {
                    operation::seal(Context::SPLICES, self.id, self.version(), &base.hash, encoded)
                }
                None => operation::seal(Context::SNAPSHOT, self.id, self.version(), &[], content.to_vec()),
            });
        }
        if let Some(path) = &self.path {
            operations.push(operation::new(
                Verb::SealPath,
                "",
                self.id,
                write.base_lifecycle + 1,
                &[],
                path.as_str().into(),
            ));
        }
        write
    }

    /// Takes this change's outputs, and gives what the file will be if the write lands.
    pub(crate) fn finish_sealing(
        self,
        write: &mut SealedWrite,
        outputs: &mut impl Iterator<Item = Output>,
    ) -> Landing {
        if self.content.is_some() {
            write.body = outputs.next().map(|output| output.data);
        }
        if self.path.is_some() {
            (write.path_mac, write.sealed_path) =
                outputs.next().map(|output| (output.path_mac, output.data)).unzip();
        }
        let sealed = write.body.as_ref().map(|body| (sha256(body), body.len()));
        Landing { change: self, sealed, is_snapshot: write.is_snapshot }
    }
}

/// The edit as splices, unless the chain is due a snapshot. A chain stays cheap to fetch and to apply.
fn splices_for(base: &File, held: &Body, content: &[u8]) -> Option<Vec<u8>> {
    let longest_chain = (content.len() / 256).clamp(8, 200) as i64;
    if held.hash != base.hash || base.version - base.snapshot_version >= longest_chain {
        return None;
    }
    let splices: Vec<Splice> = leasehold_merge::changed_ranges(&held.bytes, content)
        .into_iter()
        .map(|(old, new)| Splice { at: old.start, remove: old.len(), insert: content[new].to_vec() })
        .collect();
    let encoded = splices::encode(&splices);
    (encoded.len() < content.len() / 2 && base.chain_bytes + encoded.len() <= 2 * content.len())
        .then_some(encoded)
}

/// A sealed change on its way to Postgres.
pub(crate) struct Landing {
    change: Change,
    /// The new ciphertext's hash and length.
    sealed: Option<([u8; 32], usize)>,
    is_snapshot: bool,
}

impl Landing {
    /// Mirrors `docs.commit_versions`, so that the next plan needs no read. `None` if nothing was written.
    pub fn landed(self, cursor: i64, moment: DateTime<Utc>) -> Option<(Arc<File>, Option<Arc<Body>>)> {
        let version = self.change.version();
        let Change { id, base, content, derived, path, deletes } = self.change;
        if content.is_none() && path.is_none() && !deletes {
            return None;
        }
        let base = base.as_deref();
        let (hash, added_bytes) = self.sealed.or(base.map(|base| (base.hash, 0)))?;
        let chain = base.filter(|_| !self.is_snapshot);
        let file = File {
            id,
            lifecycle: base.map_or(0, |base| base.lifecycle) + i64::from(path.is_some()),
            path: path.or_else(|| base.map(|base| base.path.clone()))?,
            version,
            deleted: deletes,
            size: content.as_ref().map(Bytes::len).or(base.map(|base| base.size))?,
            hash,
            readers: base.and_then(|base| base.readers.clone()),
            cursor,
            created_at: base.map_or(moment, |base| base.created_at),
            updated_at: moment,
            snapshot_version: chain.map_or(version, |base| base.snapshot_version),
            chain_bytes: chain.map_or(0, |base| base.chain_bytes) + added_bytes,
        };
        let derived = derived.map_or_else(OnceLock::new, OnceLock::from);
        Some((Arc::new(file), content.map(|bytes| Arc::new(Body { version, bytes, hash, derived }))))
    }
}
