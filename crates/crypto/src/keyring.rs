//! A workspace's random data keys: one index key for MACs, and the content keys in order of age.

use aws_lc_rs::{constant_time, hmac};
use secrecy::{ExposeSecret, SecretSlice};
use uuid::Uuid;

use crate::envelope::{self, Context};
use crate::wrapping::{WrappingKey, derive};
use crate::{CryptoError, DocumentPath, Result, fill_random};

/// The purpose of a path's MAC and of its envelope.
pub const PATH_PURPOSE: &str = "path";
pub const IDEMPOTENCY_KEY_PURPOSE: &str = "idempotency-key";
pub const FINGERPRINT_PURPOSE: &str = "fingerprint";

const KEY_BYTES: usize = 32;

/// Content keys count from 1, so an envelope that names key 0 is a wrapped keyring.
const WRAPPING_KEY_ID: u32 = 0;

/// The keys lie end to end in one allocation, which is never copied and is wiped on drop.
#[derive(Debug)]
pub struct Keyring(SecretSlice<u8>);

impl Keyring {
    pub fn generate() -> Self {
        let mut keys = vec![0; 2 * KEY_BYTES];
        fill_random(&mut keys);
        Self(keys.into())
    }

    pub fn wrap(&self, key: &WrappingKey, workspace: Uuid) -> Vec<u8> {
        let context = wrapping_context(workspace);
        envelope::seal(WRAPPING_KEY_ID, key.0.expose_secret(), &context, self.0.expose_secret())
    }

    pub fn unwrap(key: &WrappingKey, workspace: Uuid, wrapped: &[u8]) -> Result<Self> {
        let find_key = |id| (id == WRAPPING_KEY_ID).then_some(key.0.expose_secret().as_slice());
        let keyring = match envelope::open(find_key, &wrapping_context(workspace), wrapped) {
            Ok(keys) => Self(keys.into()),
            Err(CryptoError::Tampered) => return Err(CryptoError::WrongSecret),
            Err(other) => return Err(other),
        };
        match keyring.0.expose_secret().as_chunks::<KEY_BYTES>() {
            ([_index, _content, ..], []) => Ok(keyring),
            _ => Err(CryptoError::UnknownFormat),
        }
    }

    /// Shows the server that the sender has unwrapped this keyring, without giving it a key.
    /// No call of [`Keyring::mac`] can produce it.
    pub fn proof(&self) -> [u8; 32] {
        *derive(&self.keys()[0], "leasehold/keyring/proof").expose_secret()
    }

    /// Seals under the newest content key.
    pub fn seal(&self, context: &Context, plaintext: &[u8]) -> Vec<u8> {
        let newest = self.keys().len() - 1;
        envelope::seal(newest as u32, &self.keys()[newest], context, plaintext)
    }

    pub fn open(&self, context: &Context, sealed: &[u8]) -> Result<Vec<u8>> {
        let content_key = |id: u32| self.keys().get(id as usize).filter(|_| id != WRAPPING_KEY_ID);
        envelope::open(|id| content_key(id).map(|key| key.as_slice()), context, sealed)
    }

    /// A keyed fingerprint. Equal data under different purposes gives unrelated values.
    pub fn mac(&self, purpose: &str, data: &[u8]) -> [u8; 32] {
        let mut mac = hmac::Context::with_key(&hmac::Key::new(hmac::HMAC_SHA256, &self.keys()[0]));
        mac.update(&envelope::length_prefix(purpose));
        mac.update(purpose.as_bytes());
        mac.update(data);
        mac.sign().as_ref().try_into().expect("HMAC-SHA256 gives 32 bytes")
    }

    /// What a path is looked up by.
    pub fn path_mac(&self, path: &DocumentPath) -> [u8; 32] {
        self.mac(PATH_PURPOSE, path.as_str().as_bytes())
    }

    pub fn seal_path(&self, workspace: Uuid, file: Uuid, lifecycle: i64, path: &DocumentPath) -> Vec<u8> {
        self.seal(&path_context(workspace, file, lifecycle, &self.path_mac(path)), path.as_str().as_bytes())
    }

    /// Checks the grammar and the MAC again, since any member's client could have sealed the path.
    pub fn open_path(
        &self,
        workspace: Uuid,
        file: Uuid,
        lifecycle: i64,
        mac: &[u8],
        sealed: &[u8],
    ) -> Result<DocumentPath> {
        let opened = self.open(&path_context(workspace, file, lifecycle, mac), sealed)?;
        let text = std::str::from_utf8(&opened).map_err(|_| CryptoError::Tampered)?;
        DocumentPath::parse(text)
            .ok()
            .filter(|path| path.as_str() == text)
            .filter(|path| constant_time::verify_slices_are_equal(&self.path_mac(path), mac).is_ok())
            .ok_or(CryptoError::Tampered)
    }

    fn keys(&self) -> &[[u8; KEY_BYTES]] {
        self.0.expose_secret().as_chunks().0
    }
}

fn wrapping_context(workspace: Uuid) -> Context<'static> {
    Context { purpose: "keyring", workspace, id: Uuid::nil(), version: 0, binding: &[] }
}

fn path_context(workspace: Uuid, file: Uuid, lifecycle: i64, mac: &[u8]) -> Context<'_> {
    Context { purpose: PATH_PURPOSE, workspace, id: file, version: lifecycle, binding: mac }
}
