//! Argon2id, off the runtime's thread and only a few at a time.

use std::sync::Arc;

use argon2::password_hash::phc::PasswordHash;
use argon2::password_hash::{PasswordHasher, PasswordVerifier};
use argon2::{Argon2, Params};
use leasehold_errors::{Code, Error, Result};
use leasehold_runtime::off_thread;
use secrecy::{ExposeSecret, SecretString};
use tokio::sync::Semaphore;
use unicode_normalization::UnicodeNormalization;

const MIN_CHARACTERS: usize = 8;
const MAX_BYTES: usize = 1024;

/// Just over 32 MiB, the size from which glibc always hands freed memory back to the system.
const MEMORY_KIB: u32 = 33 * 1024;
const PASSES: u32 = 2;
const MAX_WAITING: usize = 64;

pub struct Passwords {
    waiting: Semaphore,
    hashing: Arc<Semaphore>,
}

impl Passwords {
    pub fn new() -> Passwords {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        Passwords {
            waiting: Semaphore::new(MAX_WAITING),
            hashing: Arc::new(Semaphore::new((cores / 2).clamp(1, 4))),
        }
    }

    /// Hashes a password that is being set.
    pub async fn hash(&self, password: String) -> Result<String> {
        if password.chars().count() < MIN_CHARACTERS {
            return Err(Error::invalid(format!("A password needs at least {MIN_CHARACTERS} characters.")));
        }
        let hash = self.in_turn(password, |argon2, password| argon2.hash_password(password)).await?;
        Ok(hash.map_err(|_| Error::internal("a password could not be hashed"))?.to_string())
    }

    /// Takes as long when there is no account, so that the time tells nobody which addresses have one.
    pub async fn matches(&self, password: String, stored: Option<&str>) -> Result<bool> {
        let stored = stored.map(PasswordHash::new).transpose();
        let stored = stored.map_err(|_| Error::internal("a stored password hash is malformed"))?;
        self.in_turn(password, move |argon2, password| match stored {
            Some(stored) => argon2.verify_password(password, &stored).is_ok(),
            None => {
                std::hint::black_box(argon2.hash_password(password).is_ok());
                false
            }
        })
        .await
    }

    async fn in_turn<T: Send + 'static>(
        &self,
        password: String,
        work: impl FnOnce(Argon2, &[u8]) -> T + Send + 'static,
    ) -> Result<T> {
        let typed = SecretString::from(password);
        if typed.expose_secret().len() > MAX_BYTES {
            return Err(Error::invalid(format!("A password is at most {MAX_BYTES} bytes.")));
        }
        let busy =
            |_| Error::new(Code::RateLimited, "Too many sign-ins at once. Try again shortly.").retry_after(5);
        let _place = self.waiting.try_acquire().map_err(busy)?;
        let turn = self.hashing.clone().acquire_owned().await;
        let hash = move || {
            // The turn ends with the work, even if the caller has hung up.
            let _turn = turn;
            let params = Params::new(MEMORY_KIB, PASSES, 1, None).expect("the parameters are in range");
            let normalised = SecretString::from(typed.expose_secret().nfc().collect::<String>());
            Ok(work(params.into(), normalised.expose_secret().as_bytes()))
        };
        off_thread(hash).await
    }
}
