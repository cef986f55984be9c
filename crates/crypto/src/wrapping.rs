//! The secrets that a person holds, and the keys that they give to wrap a keyring.

use std::num::NonZeroU32;

use aws_lc_rs::{hkdf, pbkdf2};
use secrecy::{ExposeSecret, SecretBox, SecretString};
use unicode_normalization::UnicodeNormalization;
use zeroize::Zeroizing;

use crate::{CryptoError, Result, fill_random};

pub const KDF_ITERATIONS: u32 = 600_000;
pub const SALT_BYTES: usize = 32;

/// Above this a hostile server could stall a client for minutes.
const MAX_KDF_ITERATIONS: u32 = 10_000_000;

/// Crockford's base 32, which leaves out the letters that look like digits.
const CODE_ALPHABET: &[u8; 32] = b"0123456789ABCDEFGHJKMNPQRSTVWXYZ";
const CODE_SYMBOLS: usize = 32;

pub fn random_salt() -> [u8; SALT_BYTES] {
    let mut salt = [0; SALT_BYTES];
    fill_random(&mut salt);
    salt
}

/// Refuses parameters that would make a passphrase cheap to guess. They come from the server.
pub fn check_kdf(salt: &[u8], iterations: u32) -> Result<NonZeroU32> {
    let safe = (16..=64).contains(&salt.len()) && (KDF_ITERATIONS..=MAX_KDF_ITERATIONS).contains(&iterations);
    NonZeroU32::new(iterations).filter(|_| safe).ok_or(CryptoError::UnsafeKdf)
}

/// Wraps and unwraps a keyring, and does nothing else.
#[derive(Debug)]
pub struct WrappingKey(pub(crate) SecretBox<[u8; 32]>);

/// The three keys that a passphrase gives: encryption, HMAC and path, in that order.
#[derive(Debug)]
pub struct PassphraseKeys(SecretBox<[[u8; 32]; 3]>);

impl PassphraseKeys {
    /// Slow on purpose: keep it off an async runtime's threads.
    pub fn derive(passphrase: &str, salt: &[u8], iterations: u32) -> Result<Self> {
        let iterations = check_kdf(salt, iterations)?;
        let passphrase = Zeroizing::new(passphrase.nfc().collect::<String>());
        Ok(Self(SecretBox::init_with_mut(|keys: &mut [[u8; 32]; 3]| {
            let algorithm = pbkdf2::PBKDF2_HMAC_SHA256;
            pbkdf2::derive(algorithm, iterations, salt, passphrase.as_bytes(), keys.as_flattened_mut());
        })))
    }

    pub fn from_parts(parts: [&[u8; 32]; 3]) -> Self {
        Self(SecretBox::init_with_mut(|keys: &mut [[u8; 32]; 3]| {
            keys.iter_mut().zip(parts).for_each(|(key, part)| key.copy_from_slice(part));
        }))
    }

    /// The keys as a key session or an unlock sends them.
    pub fn expose_parts(&self) -> &[[u8; 32]; 3] {
        self.0.expose_secret()
    }

    pub fn wrapping_key(&self) -> WrappingKey {
        WrappingKey(derive(self.expose_parts().as_flattened(), "leasehold/wrap/passphrase"))
    }
}

/// 160 random bits that a person can copy by hand: a recovery code, or an invite's secret.
#[derive(Debug)]
pub struct SecretCode(SecretBox<[u8; CODE_SYMBOLS]>);

impl SecretCode {
    pub fn generate() -> Self {
        Self(SecretBox::init_with_mut(|symbols: &mut [u8; CODE_SYMBOLS]| {
            fill_random(symbols);
            symbols
                .iter_mut()
                .for_each(|byte| *byte = CODE_ALPHABET[usize::from(*byte) % CODE_ALPHABET.len()]);
        }))
    }

    /// Forgives letter case, spaces, hyphens, and `O`, `I` or `L` typed for a digit.
    pub fn parse(typed: &str) -> Result<Self> {
        let symbols =
            typed.chars().filter(|c| *c != '-' && !c.is_whitespace()).map(|c| match c.to_ascii_uppercase() {
                'O' => '0',
                'I' | 'L' => '1',
                symbol => symbol,
            });
        let symbols = Zeroizing::new(symbols.collect::<String>().into_bytes());
        if symbols.len() != CODE_SYMBOLS || !symbols.iter().all(|symbol| CODE_ALPHABET.contains(symbol)) {
            return Err(CryptoError::MalformedCode);
        }
        Ok(Self(SecretBox::init_with_mut(|code: &mut [u8; CODE_SYMBOLS]| code.copy_from_slice(&symbols))))
    }

    /// The code as it is shown: eight groups of four.
    pub fn printed(&self) -> SecretString {
        let groups: Vec<_> = self.0.expose_secret().chunks(4).map(String::from_utf8_lossy).collect();
        groups.join("-").into()
    }

    pub fn wrapping_key(&self) -> WrappingKey {
        WrappingKey(derive(self.0.expose_secret(), "leasehold/wrap/code"))
    }

    /// What the server is shown to claim an invite's seat. It says nothing of the code.
    pub fn invite_proof(&self) -> [u8; 32] {
        *derive(self.0.expose_secret(), "leasehold/invite/proof").expose_secret()
    }
}

/// HKDF-SHA256 with an empty salt.
pub(crate) fn derive(secret: &[u8], label: &str) -> SecretBox<[u8; 32]> {
    SecretBox::init_with_mut(|key: &mut [u8; 32]| {
        hkdf::Salt::new(hkdf::HKDF_SHA256, &[])
            .extract(secret)
            .expand(&[label.as_bytes()], hkdf::HKDF_SHA256)
            .and_then(|output| output.fill(key))
            .expect("32 bytes is within HKDF's limit");
    })
}
