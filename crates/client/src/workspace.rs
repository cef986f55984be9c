//! A workspace's keyring: making it, opening it, lending it to the server and wrapping it anew.

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use leasehold_crypto::{
    CryptoError, KDF_ITERATIONS, Keyring, PassphraseKeys, SecretCode, WrappingKey, random_salt,
};
use leasehold_errors::Code;
use leasehold_proto::keyvault::{
    ChangePassphraseRequest, ChangePassphraseResponse, CloseKeySessionResponse, CreateKeyringRequest,
    CreateKeyringResponse, GetKeyringResponse, GetMetaResponse, OpenKeySessionRequest,
    OpenKeySessionResponse,
};
use secrecy::{ExposeSecret, SecretString};
use serde::Serialize;
use uuid::Uuid;

use crate::{Client, Result};

/// One workspace, as one credential reaches it.
#[derive(Clone)]
pub struct Workspace {
    pub client: Client,
    pub id: Uuid,
}

/// What the right passphrase gives.
pub struct Unlocked {
    /// Encrypts and decrypts on this machine.
    pub keyring: Keyring,
    /// Opens a lease on the server.
    pub keys: PassphraseKeys,
}

/// A passphrase's keys as the routes that open a lease take them.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct KeyParts {
    encryption_key_b64: String,
    hmac_key_b64: String,
    path_key_b64: String,
}

impl From<&PassphraseKeys> for KeyParts {
    fn from(keys: &PassphraseKeys) -> KeyParts {
        let [encryption_key_b64, hmac_key_b64, path_key_b64] =
            keys.expose_parts().each_ref().map(|key| BASE64_URL_SAFE_NO_PAD.encode(key));
        KeyParts { encryption_key_b64, hmac_key_b64, path_key_b64 }
    }
}

impl Workspace {
    /// The path of a first-party route, such as `members` or `sync/pull`.
    pub fn route(&self, tail: &str) -> String {
        format!("/api/v1/workspaces/{}/{tail}", self.id)
    }

    /// The path of an Automation API route, such as `documents`.
    pub fn automation_route(&self, tail: &str) -> String {
        format!("/api/v1/automation/workspaces/{}/{tail}", self.id)
    }

    /// Whether the caller has set a passphrase here.
    pub async fn has_keyring(&self) -> Result<bool> {
        let meta: GetMetaResponse = self.client.get(&self.automation_route("meta")).await?;
        Ok(meta.encryption_salt.is_some())
    }

    /// Stores the caller's first wrapping of `keyring`, and gives the recovery code that also opens it.
    pub async fn enrol(&self, keyring: &Keyring, passphrase: &SecretString) -> Result<SecretCode> {
        let (encryption_salt, wrapped_keyring) = self.wrap(keyring, passphrase).await?;
        let recovery_code = SecretCode::generate();
        let request = CreateKeyringRequest {
            encryption_salt,
            iterations: KDF_ITERATIONS,
            wrapped_keyring,
            recovery_keyring: keyring.wrap(&recovery_code.wrapping_key(), self.id),
            proof: keyring.proof().to_vec(),
        };
        let _: CreateKeyringResponse = self.client.post(&self.automation_route("keyring"), &request).await?;
        Ok(recovery_code)
    }

    /// Opens the keyring on this machine. A wrong passphrase is refused here, before anything is written.
    pub async fn unlock(&self, passphrase: &SecretString) -> Result<Unlocked> {
        let stored = self.wrappings().await?;
        let salt = hex::decode(&stored.encryption_salt).map_err(|_| CryptoError::UnsafeKdf)?;
        let keys = derive(passphrase, salt, stored.iterations).await?;
        let refusal = "Wrong passphrase. If it is lost, run `leasehold passphrase recover`.";
        let keyring = self.unwrap(&keys.wrapping_key(), &stored.wrapped_keyring, refusal)?;
        Ok(Unlocked { keyring, keys })
    }

    pub async fn recover(&self, recovery_code: &SecretCode) -> Result<Keyring> {
        let stored = self.wrappings().await?;
        let refusal = "That is not your current recovery code for this workspace.";
        self.unwrap(&recovery_code.wrapping_key(), &stored.recovery_keyring, refusal)
    }

    /// Wraps the keyring anew, which ends every lease and connection in the workspace.
    /// Without a new recovery code, the old one keeps working.
    pub async fn change_passphrase(
        &self,
        keyring: &Keyring,
        passphrase: &SecretString,
        recovery_code: Option<&SecretCode>,
    ) -> Result<()> {
        let (encryption_salt, wrapped_keyring) = self.wrap(keyring, passphrase).await?;
        let request = ChangePassphraseRequest {
            encryption_salt,
            iterations: KDF_ITERATIONS,
            wrapped_keyring,
            recovery_keyring: recovery_code.map(|code| keyring.wrap(&code.wrapping_key(), self.id)),
            proof: keyring.proof().to_vec(),
        };
        let _: ChangePassphraseResponse =
            self.client.put(&self.automation_route("keyring"), &request).await?;
        Ok(())
    }

    /// Lets the server read the workspace on this caller's behalf for an hour.
    pub async fn open_key_session(&self, keys: &PassphraseKeys) -> Result<OpenKeySessionResponse> {
        let KeyParts { encryption_key_b64, hmac_key_b64, path_key_b64 } = keys.into();
        let workspace_id = self.id.to_string();
        let request = OpenKeySessionRequest { workspace_id, encryption_key_b64, hmac_key_b64, path_key_b64 };
        self.client.post("/api/v1/automation/key-sessions", &request).await
    }

    pub async fn close_key_session(&self, key_session: &str) -> Result<()> {
        let path = format!("/api/v1/automation/key-sessions/{key_session}?workspaceId={}", self.id);
        self.client.delete(&path).await.map(|_: CloseKeySessionResponse| ())
    }

    /// Runs `work` under a key session of its own, which is closed again whatever the outcome.
    pub async fn in_key_session<T, E: From<crate::Error>>(
        &self,
        keys: &PassphraseKeys,
        work: impl AsyncFnOnce(Workspace) -> Result<T, E>,
    ) -> Result<T, E> {
        let key_session = self.open_key_session(keys).await?.key_session_id;
        let client = self.client.clone().with_key_session(key_session.clone());
        let outcome = work(Workspace { client, id: self.id }).await;
        let closed = self.close_key_session(&key_session).await;
        outcome.and_then(|value| Ok(closed.map(|()| value)?))
    }

    async fn wrappings(&self) -> Result<GetKeyringResponse> {
        self.client.get(&self.automation_route("keyring")).await
    }

    /// Gives a fresh salt in hex, and the wrapping under it.
    async fn wrap(&self, keyring: &Keyring, passphrase: &SecretString) -> Result<(String, Vec<u8>)> {
        let salt = random_salt();
        let keys = derive(passphrase, salt.to_vec(), KDF_ITERATIONS).await?;
        Ok((hex::encode(salt), keyring.wrap(&keys.wrapping_key(), self.id)))
    }

    fn unwrap(&self, key: &WrappingKey, wrapped: &[u8], refusal: &str) -> Result<Keyring> {
        Keyring::unwrap(key, self.id, wrapped).map_err(|error| match error {
            CryptoError::WrongSecret => leasehold_errors::Error::new(Code::WrongPassphrase, refusal).into(),
            other => other.into(),
        })
    }
}

async fn derive(passphrase: &SecretString, salt: Vec<u8>, iterations: u32) -> Result<PassphraseKeys> {
    let passphrase = passphrase.clone();
    let derive = move || PassphraseKeys::derive(passphrase.expose_secret(), &salt, iterations);
    Ok(tokio::task::spawn_blocking(derive).await.expect("key derivation does not panic")?)
}
