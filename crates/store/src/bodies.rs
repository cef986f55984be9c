//! The content of versions: fetching chains, opening them and applying their splices.

use std::any::Any;
use std::sync::{Arc, OnceLock};

use bytes::Bytes;
use futures_util::{StreamExt, TryStreamExt, stream};
use leasehold_authority::Permit;
use leasehold_crypto::{Context, sha256, splices};
use leasehold_errors::{Code, Error, Result};
use leasehold_proto::keyvault::Output;
use leasehold_runtime::off_thread_if;
use uuid::Uuid;

use crate::{Epoch, File, Store, operation};

/// A cold search fetches one batch from Postgres while keyvault opens another.
const BATCH_BYTES: usize = 1 << 20;
const BATCH_FILES: usize = 500;
const BATCHES_AT_ONCE: usize = 3;
/// Copying more than this moves off the runtime's thread.
const LONG_COPY_BYTES: usize = 8 << 20;

/// The plaintext of one version.
pub struct Body {
    pub version: i64,
    pub bytes: Bytes,
    pub(crate) hash: [u8; 32],
    pub(crate) derived: OnceLock<Arc<dyn Any + Send + Sync>>,
}

impl Body {
    pub fn text(&self) -> Result<&str> {
        str::from_utf8(&self.bytes).map_err(|error| {
            let line = 1 + self.bytes[..error.valid_up_to()].iter().filter(|&&byte| byte == b'\n').count();
            let message =
                format!("The document is not UTF-8 text (line {line}). Save it as UTF-8 and sync it again.");
            Error::new(Code::InvalidDocument, message).detail("line", line)
        })
    }

    /// What was worked out from these bytes and [`remember`](Body::remember)ed, such as a parse.
    pub fn derived<T: Any + Send + Sync>(&self) -> Option<Arc<T>> {
        self.derived.get()?.clone().downcast().ok()
    }

    /// The first value stays.
    pub fn remember<T: Any + Send + Sync>(&self, derived: Arc<T>) {
        self.derived.get_or_init(|| derived);
    }
}

/// A version to read.
#[derive(Clone, Copy)]
pub struct Wanted {
    pub file: Uuid,
    pub version: i64,
    /// Of its ciphertext.
    pub hash: [u8; 32],
    pub size: usize,
}

impl From<&File> for Wanted {
    fn from(file: &File) -> Wanted {
        Wanted { file: file.id, version: file.version, hash: file.hash, size: file.size }
    }
}

/// One version's ciphertext.
pub struct Link {
    pub version: i64,
    pub is_snapshot: bool,
    pub body: Vec<u8>,
}

impl Store {
    pub async fn body(&self, permit: &Permit, file: &File) -> Result<Arc<Body>> {
        self.bodies(permit, &[file.into()]).await?.remove(0)
    }

    /// One result for each version, in order. A body in memory is given without a check, so take `wanted`
    /// from a read that this call has had authorized.
    pub async fn bodies(&self, permit: &Permit, wanted: &[Wanted]) -> Result<Vec<Result<Arc<Body>>>> {
        let mut found = Vec::with_capacity(wanted.len());
        let mut batches: Vec<Vec<Missing>> = Vec::new();
        let mut batch_bytes = 0;
        for &wanted in wanted {
            let held = self.memory.get::<Body>(permit.workspace(), wanted.file);
            if held.as_ref().is_some_and(|body| body.hash == wanted.hash) {
                found.push(held);
                continue;
            }
            found.push(None);
            batch_bytes += wanted.size;
            match batches.last_mut() {
                Some(batch) if batch_bytes <= BATCH_BYTES && batch.len() < BATCH_FILES => {
                    batch.push(Missing { wanted, held })
                }
                _ => {
                    batch_bytes = wanted.size;
                    batches.push(vec![Missing { wanted, held }]);
                }
            }
        }
        let loading = stream::iter(batches).map(|batch| self.load(permit, batch)).buffered(BATCHES_AT_ONCE);
        let mut loaded = loading.try_concat().await?.into_iter();
        Ok(found.into_iter().filter_map(|body| body.map(Ok).or_else(|| loaded.next())).collect())
    }

    /// The chain of each version; empty where it is gone or hidden. `held` names a version already in hand.
    pub async fn chains(
        &self,
        permit: &Permit,
        versions: impl Iterator<Item = (Uuid, i64, Option<&Body>)>,
    ) -> Result<Vec<Vec<Link>>> {
        let (files, wanted, held, held_hashes): (Vec<Uuid>, Vec<i64>, Vec<i64>, Vec<Vec<u8>>) = versions
            .map(|(file, version, held)| match held {
                Some(held) => (file, version, held.version, held.hash.to_vec()),
                None => (file, version, 0, Vec::new()),
            })
            .collect();
        let rows = sqlx::query!(
            r#"SELECT place AS "place!", version AS "version!", is_snapshot AS "is_snapshot!", body AS "body!"
               FROM docs.read_chains($1, $2, $3, $4, $5, $6)"#,
            permit.proof(),
            permit.need(),
            &files,
            &wanted,
            &held,
            &held_hashes,
        );
        let mut chains: Vec<Vec<Link>> = files.iter().map(|_| Vec::new()).collect();
        for row in rows.fetch_all(&self.database).await? {
            chains[row.place as usize - 1].push(Link {
                version: row.version,
                is_snapshot: row.is_snapshot,
                body: row.body,
            });
        }
        chains.iter_mut().for_each(|chain| chain.sort_by_key(|link| link.version));
        Ok(chains)
    }

    async fn load(&self, permit: &Permit, batch: Vec<Missing>) -> Result<Vec<Result<Arc<Body>>>> {
        let epoch = self.memory.epoch();
        let versions: Vec<_> =
            batch.iter().map(|it| (it.wanted.file, it.wanted.version, it.held.as_deref())).collect();
        let chains = self.chains(permit, versions.into_iter()).await?;

        let mut operations = Vec::new();
        let mut shapes = Vec::new();
        for (missing, chain) in batch.iter().zip(chains) {
            let from_held = chain.first().is_some_and(|link| !link.is_snapshot);
            let complete = chain.last().is_some_and(|link| link.version == missing.wanted.version);
            let mut shape = Shape {
                links: chain.len(),
                from_held,
                complete,
                hash: missing.held.as_ref().map(|held| held.hash),
            };
            for link in chain {
                let (purpose, binding) = match &shape.hash {
                    Some(base) if !link.is_snapshot => (Context::SPLICES, base.to_vec()),
                    _ => (Context::SNAPSHOT, Vec::new()),
                };
                shape.hash = Some(sha256(&link.body));
                operations.push(operation::open(
                    purpose,
                    missing.wanted.file,
                    link.version,
                    &binding,
                    link.body,
                ));
            }
            shapes.push(shape);
        }
        let mut outputs = self.cipher(permit, operations).await?.into_iter();

        let mut bodies = Vec::with_capacity(batch.len());
        for (missing, shape) in batch.into_iter().zip(shapes) {
            let opened: Vec<Output> = outputs.by_ref().take(shape.links).collect();
            let (file, newer_held) = (
                missing.wanted.file,
                missing.held.as_ref().is_some_and(|held| held.version > missing.wanted.version),
            );
            let is_long = missing.wanted.size * shape.links > LONG_COPY_BYTES;
            let body = off_thread_if(is_long, move || Ok(missing.rebuild(&shape, opened))).await?;
            if let (Ok(body), false) = (&body, newer_held) {
                self.keep_body(epoch, permit, file, body.clone());
            }
            bodies.push(body);
        }
        Ok(bodies)
    }

    pub(crate) fn keep_body(&self, since: Epoch, permit: &Permit, file: Uuid, body: Arc<Body>) {
        // Doubled, for what is derived from it.
        let weight = 2 * body.bytes.len();
        self.memory.keep(since, permit.workspace(), file, body, weight);
    }
}

struct Missing {
    wanted: Wanted,
    /// Another version of the same file.
    held: Option<Arc<Body>>,
}

struct Shape {
    links: usize,
    from_held: bool,
    /// It ends at the version wanted.
    complete: bool,
    /// Of the last link.
    hash: Option<[u8; 32]>,
}

impl Missing {
    fn rebuild(self, shape: &Shape, opened: Vec<Output>) -> Result<Arc<Body>> {
        if opened.is_empty() {
            return Err(Error::no_such_document());
        }
        if !shape.complete
            || shape.hash != Some(self.wanted.hash)
            || opened.iter().any(|output| output.failed)
        {
            return Err(damaged(self.wanted.file));
        }
        let mut opened = opened.into_iter().map(|output| output.data);
        let mut bytes = match self.held.filter(|_| shape.from_held) {
            Some(held) => held.bytes.clone(),
            None => opened.next().unwrap_or_default().into(),
        };
        for encoded in opened {
            bytes = splices::apply(&bytes, &encoded).map_err(|_| damaged(self.wanted.file))?.into();
        }
        Ok(Arc::new(Body {
            version: self.wanted.version,
            bytes,
            hash: self.wanted.hash,
            derived: OnceLock::new(),
        }))
    }
}

pub fn damaged(file: Uuid) -> Error {
    tracing::warn!(%file, "stored ciphertext did not open");
    let message = "The stored document was altered or damaged and does not decrypt. Restore an earlier version or a backup.";
    Error::new(Code::DecryptionFailed, message)
}
