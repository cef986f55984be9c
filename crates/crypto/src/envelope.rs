//! AES-256-GCM in a versioned envelope: `format | key id | nonce | ciphertext | tag`.

use aws_lc_rs::aead::{AES_256_GCM, Aad, LessSafeKey, NONCE_LEN, Nonce, UnboundKey};
use aws_lc_rs::digest::{SHA256, digest};
use uuid::Uuid;

use crate::{CryptoError, Result, fill_random};

const FORMAT: u8 = 1;
const HEADER_BYTES: usize = 1 + size_of::<u32>();
const TAG_BYTES: usize = 16;

/// How much longer an envelope is than its plaintext.
pub const ENVELOPE_OVERHEAD: usize = HEADER_BYTES + NONCE_LEN + TAG_BYTES;

/// Where a ciphertext belongs. It opens under this context and no other.
#[derive(Debug, Clone, Copy)]
pub struct Context<'a> {
    pub purpose: &'a str,
    pub workspace: Uuid,
    pub id: Uuid,
    pub version: i64,
    pub binding: &'a [u8],
}

impl<'a> Context<'a> {
    pub const SNAPSHOT: &'static str = "snapshot";
    pub const SPLICES: &'static str = "splices";
    pub const OUTCOME: &'static str = "outcome";

    /// The whole content of one version of a file.
    pub fn snapshot(workspace: Uuid, file: Uuid, version: i64) -> Self {
        Self { purpose: Self::SNAPSHOT, workspace, id: file, version, binding: &[] }
    }

    /// The splices that make `version` from the version whose ciphertext has `base_hash`.
    pub fn splices(workspace: Uuid, file: Uuid, version: i64, base_hash: &'a [u8]) -> Self {
        Self { purpose: Self::SPLICES, workspace, id: file, version, binding: base_hash }
    }

    fn associated_data(&self, header: &[u8]) -> Aad<Vec<u8>> {
        Aad::from(
            [
                header,
                &length_prefix(self.purpose),
                self.purpose.as_bytes(),
                self.workspace.as_bytes(),
                self.id.as_bytes(),
                &self.version.to_be_bytes(),
                self.binding,
            ]
            .concat(),
        )
    }
}

/// Never store the hash of plaintext: it would let the database test guesses.
pub fn sha256(bytes: &[u8]) -> [u8; 32] {
    digest(&SHA256, bytes).as_ref().try_into().expect("SHA-256 gives 32 bytes")
}

/// Keeps a purpose from running into the bytes after it.
pub(crate) fn length_prefix(purpose: &str) -> [u8; 4] {
    u32::try_from(purpose.len()).expect("a purpose is a short label").to_be_bytes()
}

pub(crate) fn seal(key_id: u32, key: &[u8], context: &Context, plaintext: &[u8]) -> Vec<u8> {
    let mut nonce = [0; NONCE_LEN];
    fill_random(&mut nonce);

    let mut sealed = Vec::with_capacity(plaintext.len() + ENVELOPE_OVERHEAD);
    sealed.push(FORMAT);
    sealed.extend(key_id.to_be_bytes());
    let associated_data = context.associated_data(&sealed);
    sealed.extend(nonce);
    sealed.extend_from_slice(plaintext);

    let body = &mut sealed[HEADER_BYTES + NONCE_LEN..];
    let tag = cipher(key)
        .seal_in_place_separate_tag(Nonce::assume_unique_for_key(nonce), associated_data, body)
        .expect("the plaintext is far below GCM's limit");
    sealed.extend_from_slice(tag.as_ref());
    sealed
}

/// Opens an envelope with the key that `find_key` gives for the id in its header.
pub(crate) fn open<'k>(
    find_key: impl FnOnce(u32) -> Option<&'k [u8]>,
    context: &Context,
    sealed: &[u8],
) -> Result<Vec<u8>> {
    let (header, rest) = sealed.split_first_chunk::<HEADER_BYTES>().ok_or(CryptoError::Tampered)?;
    let (nonce, rest) = rest.split_first_chunk::<NONCE_LEN>().ok_or(CryptoError::Tampered)?;
    let (body, tag) = rest.split_last_chunk::<TAG_BYTES>().ok_or(CryptoError::Tampered)?;
    let [FORMAT, key_id @ ..] = *header else { return Err(CryptoError::UnknownFormat) };
    let key = find_key(u32::from_be_bytes(key_id)).ok_or(CryptoError::UnknownKey)?;

    let mut plaintext = vec![0; body.len()];
    let nonce = Nonce::assume_unique_for_key(*nonce);
    cipher(key)
        .open_separate_gather(nonce, context.associated_data(header), body, tag, &mut plaintext)
        .map_err(|_| CryptoError::Tampered)?;
    Ok(plaintext)
}

fn cipher(key: &[u8]) -> LessSafeKey {
    LessSafeKey::new(UnboundKey::new(&AES_256_GCM, key).expect("keys are 32 bytes"))
}
