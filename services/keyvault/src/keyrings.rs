//! Stores and hands out members' wrapped keyrings.

use leasehold_authority::{Need, Permit};
use leasehold_crypto::{ENVELOPE_OVERHEAD, Keyring, PassphraseKeys, check_kdf, sha256};
use leasehold_errors::{Code, Error, Result};
use leasehold_proto::keyvault::keyring_service_server::KeyringService;
use leasehold_proto::keyvault::{
    ChangePassphraseRequest, ChangePassphraseResponse, CreateKeyringRequest, CreateKeyringResponse,
    GetKeyringRequest, GetKeyringResponse, GetMetaRequest, GetMetaResponse,
};
use tonic::{Request, Response, Status};

use crate::Vault;

const WRAPPING_BYTES: std::ops::RangeInclusive<usize> = ENVELOPE_OVERHEAD + 64..=4096;

struct StoredWrapping {
    salt: Vec<u8>,
    iterations: i32,
    wrapped_keyring: Vec<u8>,
    recovery_keyring: Vec<u8>,
    proof_hash: Vec<u8>,
}

impl Vault {
    /// Unwraps the caller's keyring, and checks that it is the one the workspace was created with.
    pub(crate) async fn unwrap_keyring(&self, permit: &Permit, keys: &PassphraseKeys) -> Result<Keyring> {
        let stored = self.wrapping(permit).await?.ok_or_else(no_passphrase)?;
        let keyring = Keyring::unwrap(&keys.wrapping_key(), permit.workspace(), &stored.wrapped_keyring).ok();
        keyring.filter(|keyring| proof_hash(&keyring.proof()) == stored.proof_hash).ok_or_else(|| {
            let message =
                "Those keys do not open this workspace. Check the passphrase, and derive them again.";
            Error::new(Code::WrongPassphrase, message)
        })
    }

    async fn wrapping(&self, permit: &Permit) -> Result<Option<StoredWrapping>> {
        // The outer join makes Postgres call the predicate even when the tables are empty.
        let row = sqlx::query!(
            r#"SELECT salt AS "salt?", iterations AS "iterations?", wrapped_keyring AS "wrapped?",
                      recovery_keyring AS "recovery?", proof_hash AS "proof_hash?"
               FROM oauth.authorize($1, $2)
               LEFT JOIN keyvault.wrappings USING (workspace_id, user_id)
               LEFT JOIN keyvault.keyrings USING (workspace_id)"#,
            permit.proof(),
            permit.need(),
        )
        .fetch_one(&self.database)
        .await?;
        Ok(row.salt.and_then(|salt| {
            Some(StoredWrapping {
                salt,
                iterations: row.iterations?,
                wrapped_keyring: row.wrapped?,
                recovery_keyring: row.recovery?,
                proof_hash: row.proof_hash?,
            })
        }))
    }
}

#[tonic::async_trait]
impl KeyringService for Vault {
    async fn get_meta(&self, request: Request<GetMetaRequest>) -> Result<Response<GetMetaResponse>, Status> {
        let permit = self.verifier.permit(&request, Need::Meta).await?;
        let encryption_salt = self.wrapping(&permit).await?.map(|stored| hex::encode(stored.salt));
        Ok(Response::new(GetMetaResponse { encryption_salt }))
    }

    async fn get_keyring(
        &self,
        request: Request<GetKeyringRequest>,
    ) -> Result<Response<GetKeyringResponse>, Status> {
        let permit = self.verifier.permit(&request, Need::Meta).await?;
        let stored = self.wrapping(&permit).await?.ok_or_else(no_passphrase)?;
        Ok(Response::new(GetKeyringResponse {
            encryption_salt: hex::encode(stored.salt),
            iterations: stored.iterations.cast_unsigned(),
            wrapped_keyring: stored.wrapped_keyring,
            recovery_keyring: stored.recovery_keyring,
        }))
    }

    async fn create_keyring(
        &self,
        request: Request<CreateKeyringRequest>,
    ) -> Result<Response<CreateKeyringResponse>, Status> {
        let permit = self.verifier.permit(&request, Need::Session).await?;
        let new = request.get_ref();
        sqlx::query!(
            "SELECT FROM keyvault.create_wrapping($1, $2, $3, $4, $5, $6)",
            permit.proof(),
            checked_proof_hash(&new.proof)?,
            checked_salt(&new.encryption_salt, new.iterations)?,
            new.iterations.cast_signed(),
            checked_wrapping("wrappedKeyring", &new.wrapped_keyring)?,
            checked_wrapping("recoveryKeyring", &new.recovery_keyring)?,
        )
        .execute(&self.database)
        .await
        .map_err(Error::from)?;
        Ok(Response::new(CreateKeyringResponse { ok: true }))
    }

    async fn change_passphrase(
        &self,
        request: Request<ChangePassphraseRequest>,
    ) -> Result<Response<ChangePassphraseResponse>, Status> {
        let permit = self.verifier.permit(&request, Need::Session).await?;
        let new = request.get_ref();
        let recovery = new.recovery_keyring.as_ref().map(|bytes| checked_wrapping("recoveryKeyring", bytes));
        let generation = sqlx::query_scalar!(
            r#"SELECT keyvault.replace_wrapping($1, $2, $3, $4, $5, $6) AS "generation!""#,
            permit.proof(),
            checked_proof_hash(&new.proof)?,
            checked_salt(&new.encryption_salt, new.iterations)?,
            new.iterations.cast_signed(),
            checked_wrapping("wrappedKeyring", &new.wrapped_keyring)?,
            recovery.transpose()?,
        )
        .fetch_one(&self.database)
        .await
        .map_err(Error::from)?;
        self.leases.end(|_, lease| {
            lease.terms.workspace == permit.workspace() && lease.terms.generation < generation
        });
        Ok(Response::new(ChangePassphraseResponse { ok: true }))
    }
}

fn no_passphrase() -> Error {
    let message =
        "You have not set a passphrase for this workspace. Run `leasehold login`, or open the console.";
    Error::new(Code::NotFound, message)
}

fn proof_hash(proof: &[u8; 32]) -> Vec<u8> {
    sha256(proof).to_vec()
}

fn checked_proof_hash(proof: &[u8]) -> Result<Vec<u8>> {
    proof.try_into().map(proof_hash).map_err(|_| Error::invalid("proof must be 32 bytes, in base64."))
}

fn checked_salt(salt: &str, iterations: u32) -> Result<Vec<u8>> {
    let salt = hex::decode(salt).map_err(|_| Error::invalid("encryptionSalt must be hex."))?;
    check_kdf(&salt, iterations).map_err(|reason| Error::invalid(format!("Refused: {reason}.")))?;
    Ok(salt)
}

fn checked_wrapping<'a>(field: &str, wrapped: &'a [u8]) -> Result<&'a [u8]> {
    if WRAPPING_BYTES.contains(&wrapped.len()) {
        return Ok(wrapped);
    }
    Err(Error::invalid(format!("{field} is not the length of a wrapped keyring. See docs/formats.md.")))
}
