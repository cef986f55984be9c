//! Opens and ends leases.

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use leasehold_authority::{Need, Permit};
use leasehold_crypto::PassphraseKeys;
use leasehold_errors::{Code, Error, Result};
use leasehold_proto::keyvault::lease_service_server::LeaseService;
use leasehold_proto::keyvault::{
    CloseKeySessionRequest, CloseKeySessionResponse, EndLeasesRequest, EndLeasesResponse,
    GetLeaseStatusRequest, GetLeaseStatusResponse, OpenConnectionLeaseRequest, OpenConnectionLeaseResponse,
    OpenKeySessionRequest, OpenKeySessionResponse,
};
use tonic::{Request, Response, Status};
use uuid::Uuid;
use zeroize::Zeroizing;

use crate::lease::{Lease, Terms};
use crate::{Vault, sweeper};

const DEFAULT_UNLOCK_SECONDS: u32 = 12 * 3600;

#[tonic::async_trait]
impl LeaseService for Vault {
    async fn open_key_session(
        &self,
        request: Request<OpenKeySessionRequest>,
    ) -> Result<Response<OpenKeySessionResponse>, Status> {
        let (call, _, open) = request.into_parts();
        let keys = passphrase_keys([open.encryption_key_b64, open.hmac_key_b64, open.path_key_b64]);
        let permit = self.verifier.permit_for(&call, Need::Keys).await?;
        let keys = keys?;
        if parse_id("workspaceId", &open.workspace_id)? != permit.workspace() {
            return Err(Error::new(Code::NotFound, "No such workspace.").into());
        }
        let keyring = self.unwrap_keyring(&permit, &keys).await?;
        let audited = sqlx::query!("SELECT FROM oauth.note_key_session($1)", permit.proof());
        audited.execute(&self.database).await.map_err(Error::from)?;
        let lease = Lease::new(Terms::of(permit.ticket()), keyring, self.settings.key_session_seconds);
        let expires_at = lease.expires_at;
        let key_session_id = self.leases.insert(lease).to_string();
        Ok(Response::new(OpenKeySessionResponse { key_session_id, expires_at }))
    }

    async fn close_key_session(
        &self,
        request: Request<CloseKeySessionRequest>,
    ) -> Result<Response<CloseKeySessionResponse>, Status> {
        let permit = self.verifier.permit(&request, Need::Keys).await?;
        self.check_credential(&permit).await?;
        let closing = request.get_ref().key_session_id.parse().ok();
        self.leases.end(|id, lease| {
            Some(id) == closing && lease.terms.user == permit.user() && lease.terms.grant.is_none()
        });
        Ok(Response::new(CloseKeySessionResponse { ok: true }))
    }

    async fn open_connection_lease(
        &self,
        request: Request<OpenConnectionLeaseRequest>,
    ) -> Result<Response<OpenConnectionLeaseResponse>, Status> {
        let (call, _, open) = request.into_parts();
        let keys = passphrase_keys([open.encryption_key_b64, open.hmac_key_b64, open.path_key_b64]);
        let permit = self.verifier.permit_for(&call, Need::Session).await?;
        let seconds = self.unlock_seconds(open.seconds)?;
        let grant = Some((parse_id("grantId", &open.grant_id)?, open.revision));
        let terms = Terms { grant, ..Terms::of(permit.ticket()) };

        let keyring = self.unwrap_keyring(&permit, &keys?).await?;
        if !sweeper::disowned(&self.database, vec![(terms, false)]).await?.is_empty() {
            let message =
                "The connection changed while it was being unlocked. Look at it, and unlock it again.";
            return Err(Error::new(Code::Conflict, message).into());
        }
        let lease = Lease::new(terms, keyring, seconds);
        let expires_at = lease.expires_at;
        let lease_id = self.leases.insert(lease).to_string();
        Ok(Response::new(OpenConnectionLeaseResponse { lease_id, expires_at }))
    }

    async fn get_lease_status(
        &self,
        request: Request<GetLeaseStatusRequest>,
    ) -> Result<Response<GetLeaseStatusResponse>, Status> {
        let permit = self.verifier.permit(&request, Need::Session).await?;
        self.check_credential(&permit).await?;
        let mut live_lease_ids = request.into_inner().lease_ids;
        live_lease_ids.retain(|id| {
            let lease = id.parse().ok().and_then(|id| self.leases.live(id));
            lease.is_some_and(|lease| lease.terms.user == permit.user())
        });
        Ok(Response::new(GetLeaseStatusResponse { live_lease_ids }))
    }

    async fn end_leases(
        &self,
        request: Request<EndLeasesRequest>,
    ) -> Result<Response<EndLeasesResponse>, Status> {
        let filter = request.into_inner();
        let workspace = parse_id("workspaceId", &filter.workspace_id)?;
        let user = filter.user_id.map(|id| parse_id("userId", &id)).transpose()?;
        let grant = filter.grant_id.map(|id| parse_id("grantId", &id)).transpose()?;
        let ended = self.leases.end(|_, Lease { terms, .. }| {
            let (held_grant, revision) = terms.grant.unzip();
            terms.workspace == workspace
                && user.is_none_or(|user| user == terms.user)
                && grant.is_none_or(|grant| Some(grant) == held_grant)
                && filter
                    .before_revision
                    .is_none_or(|limit| revision.is_some_and(|revision| revision < limit))
        });
        Ok(Response::new(EndLeasesResponse { ended: ended as u32 }))
    }
}

impl Vault {
    /// For calls that read no table, and so would not otherwise meet the live predicate.
    async fn check_credential(&self, permit: &Permit) -> Result<()> {
        sqlx::query!("SELECT user_id FROM oauth.authorize($1, 'credential')", permit.proof())
            .fetch_one(&self.database)
            .await?;
        Ok(())
    }

    fn unlock_seconds(&self, asked: Option<u32>) -> Result<u32> {
        let longest = self.settings.max_unlock_seconds;
        match asked {
            None => Ok(DEFAULT_UNLOCK_SECONDS.min(longest)),
            Some(seconds) if (1..=longest).contains(&seconds) => Ok(seconds),
            Some(_) => {
                let units = [(86_400, 'd'), (3600, 'h'), (60, 'm')];
                let (size, unit) =
                    units.into_iter().find(|(size, _)| longest.is_multiple_of(*size)).unwrap_or((1, 's'));
                Err(Error::invalid(format!(
                    "A connection can be unlocked for 1s to {}{unit}.",
                    longest / size
                )))
            }
        }
    }
}

fn parse_id(field: &str, id: &str) -> Result<Uuid> {
    id.parse().map_err(|_| Error::invalid(format!("{field} must be a UUID.")))
}

/// Takes the texts so that they are wiped, whatever becomes of the call.
fn passphrase_keys(texts: [String; 3]) -> Result<PassphraseKeys> {
    let [encryption, hmac, path] = texts.map(|text| Zeroizing::new(text.into_bytes()));
    let encryption = decode_key("encryptionKeyB64", encryption)?;
    let (hmac, path) = (decode_key("hmacKeyB64", hmac)?, decode_key("pathKeyB64", path)?);
    Ok(PassphraseKeys::from_parts([&encryption, &hmac, &path]))
}

/// Reads standard or URL-safe base64, padded or not.
fn decode_key(field: &str, mut text: Zeroizing<Vec<u8>>) -> Result<Box<Zeroizing<[u8; 32]>>> {
    for symbol in text.iter_mut() {
        match symbol {
            b'-' => *symbol = b'+',
            b'_' => *symbol = b'/',
            _ => {}
        }
    }
    let mut key = Box::new(Zeroizing::new([0; 32]));
    match STANDARD_NO_PAD.decode_slice(text.strip_suffix(b"=").unwrap_or(&text), key.as_mut_slice()) {
        Ok(32) => Ok(key),
        _ => Err(Error::invalid(format!("{field} must be exactly 32 bytes, in base64."))),
    }
}
