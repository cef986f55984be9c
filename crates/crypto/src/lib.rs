//! Every stored format that involves a key, as `docs/formats.md` specifies it.
//!
//! Only primitives that WebCrypto has are used, because the console implements the same formats.
//! `tests/vectors.json` holds both implementations to the same bytes.

pub mod assets;
mod envelope;
mod keyring;
mod path;
pub mod splices;
mod wrapping;

pub use envelope::{Context, ENVELOPE_OVERHEAD, sha256};
pub use keyring::{FINGERPRINT_PURPOSE, IDEMPOTENCY_KEY_PURPOSE, Keyring, PATH_PURPOSE};
pub use path::{DocumentPath, MAX_PATH_BYTES, MAX_SEGMENT_BYTES, PathError};
pub use wrapping::{
    KDF_ITERATIONS, PassphraseKeys, SALT_BYTES, SecretCode, WrappingKey, check_kdf, random_salt,
};

pub type Result<T, E = CryptoError> = std::result::Result<T, E>;

/// No variant carries input, so any of them may be logged.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum CryptoError {
    #[error("the ciphertext was altered, cut short or moved from where it was sealed")]
    Tampered,
    #[error("the data is in a format that this version of Leasehold does not know")]
    UnknownFormat,
    #[error("the ciphertext names a key that is not in this keyring")]
    UnknownKey,
    #[error("the passphrase or code does not open this workspace's keyring")]
    WrongSecret,
    #[error("a code is 32 letters and digits, in groups of four")]
    MalformedCode,
    #[error("key derivation needs 600,000 to 10,000,000 iterations and a salt of 16 to 64 bytes")]
    UnsafeKdf,
    #[error("the splices do not fit the version before them")]
    MalformedSplices,
}

fn fill_random(bytes: &mut [u8]) {
    aws_lc_rs::rand::fill(bytes).expect("the system's random source works");
}
