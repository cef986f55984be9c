//! An asset's ciphertext: envelopes laid end to end, one for each MiB of the file.

use uuid::Uuid;

use crate::{Context, ENVELOPE_OVERHEAD, Keyring, Result, sha256};

pub const MAX_ASSET_BYTES: u64 = 256 << 20;
pub const MAX_SEALED_BYTES: u64 = sealed_size(MAX_ASSET_BYTES);
pub const CHUNK_BYTES: usize = 1 << 20;
pub const SEALED_CHUNK_BYTES: usize = CHUNK_BYTES + ENVELOPE_OVERHEAD;
/// How much ciphertext the server stores in a row. It takes no notice of where chunks begin.
pub const PIECE_BYTES: usize = 1 << 20;

/// An empty file has one empty chunk.
pub const fn chunk_count(size: u64) -> u64 {
    if size == 0 { 1 } else { size.div_ceil(CHUNK_BYTES as u64) }
}

pub const fn sealed_size(size: u64) -> u64 {
    size + chunk_count(size) * ENVELOPE_OVERHEAD as u64
}

/// Seals or opens one asset's chunks in order. Each is bound to the one before it and says whether it is the
/// last, so none can be dropped, reordered or taken from another upload.
pub struct Chunks {
    workspace: Uuid,
    id: Uuid,
    version: i64,
    /// The hash of the previous envelope, then the last-chunk flag.
    binding: [u8; 33],
}

impl Chunks {
    pub fn new(workspace: Uuid, id: Uuid, version: i64) -> Chunks {
        Chunks { workspace, id, version, binding: [0; 33] }
    }

    pub fn seal(&mut self, keyring: &Keyring, chunk: &[u8], last: bool) -> Vec<u8> {
        let sealed = keyring.seal(&self.context(last), chunk);
        self.binding[..32].copy_from_slice(&sha256(&sealed));
        sealed
    }

    pub fn open(&mut self, keyring: &Keyring, sealed: &[u8], last: bool) -> Result<Vec<u8>> {
        let chunk = keyring.open(&self.context(last), sealed)?;
        self.binding[..32].copy_from_slice(&sha256(sealed));
        Ok(chunk)
    }

    fn context(&mut self, last: bool) -> Context<'_> {
        self.binding[32] = last.into();
        let Chunks { workspace, id, version, ref binding } = *self;
        Context { purpose: "asset", workspace, id, version, binding }
    }
}
