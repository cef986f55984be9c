//! Tickets: short-lived statements, signed by oauth, of whom a token belongs to.

use aws_lc_rs::signature::{ED25519, Ed25519KeyPair, KeyPair, UnparsedPublicKey};
use leasehold_errors::{Error, Result};
use leasehold_proto::oauth::{Claims, GrantClaims};
use prost::Message;
use uuid::Uuid;

use crate::Family;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Session,
    Pat,
    Connection,
    Oauth,
}

impl Kind {
    pub fn as_str(self) -> &'static str {
        match self {
            Kind::Session => "session",
            Kind::Pat => "pat",
            Kind::Connection => "connection",
            Kind::Oauth => "oauth",
        }
    }

    pub fn parse(name: &str) -> Option<Kind> {
        [Kind::Session, Kind::Pat, Kind::Connection, Kind::Oauth]
            .into_iter()
            .find(|kind| kind.as_str() == name)
    }
}

#[derive(Clone)]
pub struct Ticket {
    pub user: Uuid,
    pub credential: Uuid,
    pub kind: Kind,
    pub scopes: Vec<String>,
    pub workspace: Uuid,
    pub generation: i64,
    /// Unix milliseconds.
    pub expires_at: i64,
    pub proof: Vec<u8>,
    pub grant: Option<Grant>,
}

#[derive(Clone)]
pub struct Grant {
    pub id: Uuid,
    pub revision: i64,
    pub family: Family,
    pub strict: bool,
    pub lease: Option<Uuid>,
    pub files: Vec<Uuid>,
}

/// A signing key that lives and dies with one oauth process. Its public half goes in `oauth.ticket_keys`.
pub struct Signer {
    id: Uuid,
    key: Ed25519KeyPair,
}

impl Signer {
    pub fn generate() -> Result<Signer> {
        let key = Ed25519KeyPair::generate().map_err(|_| Error::internal("no signing key could be made"))?;
        Ok(Signer { id: Uuid::new_v4(), key })
    }

    pub fn id(&self) -> Uuid {
        self.id
    }

    pub fn public_key(&self) -> &[u8] {
        self.key.public_key().as_ref()
    }

    pub fn sign(&self, ticket: &Ticket) -> Vec<u8> {
        let claims = ticket.to_claims().encode_to_vec();
        [self.id.as_bytes(), self.key.sign(&claims).as_ref(), &claims].concat()
    }
}

/// A ticket as it travels.
pub(crate) struct Signed<'a> {
    pub key_id: Uuid,
    signature: &'a [u8; 64],
    claims: &'a [u8],
}

impl<'a> Signed<'a> {
    pub fn split(bytes: &'a [u8]) -> Option<Self> {
        let (key_id, rest) = bytes.split_first_chunk()?;
        let (signature, claims) = rest.split_first_chunk()?;
        Some(Signed { key_id: Uuid::from_bytes(*key_id), signature, claims })
    }

    pub fn verify(&self, public_key: &[u8]) -> Option<Ticket> {
        UnparsedPublicKey::new(&ED25519, public_key).verify(self.claims, self.signature).ok()?;
        Ticket::from_claims(self.claims)
    }
}

impl Ticket {
    /// Reads a ticket that came straight from oauth. It grants nothing: only a `Verifier` makes permits.
    pub fn read_unverified(signed: &[u8]) -> Option<Ticket> {
        Ticket::from_claims(Signed::split(signed)?.claims)
    }

    /// False for any file outside a TODO or Kanban grant.
    pub fn reaches(&self, file: Uuid) -> bool {
        self.grant
            .as_ref()
            .is_none_or(|grant| grant.family == Family::Workspace || grant.files.contains(&file))
    }

    fn to_claims(&self) -> Claims {
        Claims {
            user_id: self.user.into(),
            credential_id: self.credential.into(),
            kind: self.kind.as_str().to_owned(),
            scopes: self.scopes.clone(),
            workspace_id: self.workspace.into(),
            generation: self.generation,
            expires_at: self.expires_at,
            proof: self.proof.clone(),
            grant: self.grant.as_ref().map(|grant| GrantClaims {
                id: grant.id.into(),
                revision: grant.revision,
                family: grant.family.as_str().to_owned(),
                strict: grant.strict,
                lease_id: grant.lease.map(Into::into),
                file_ids: grant.files.iter().map(|&file| file.into()).collect(),
            }),
        }
    }

    fn from_claims(encoded: &[u8]) -> Option<Ticket> {
        let claims = Claims::decode(encoded).ok()?;
        let uuid = |bytes: &[u8]| Uuid::from_slice(bytes).ok();
        let grant = match claims.grant {
            Some(grant) => Some(Grant {
                id: uuid(&grant.id)?,
                revision: grant.revision,
                family: Family::parse(&grant.family)?,
                strict: grant.strict,
                lease: grant.lease_id.as_deref().and_then(uuid),
                files: grant.file_ids.iter().map(|file| uuid(file)).collect::<Option<_>>()?,
            }),
            None => None,
        };
        Some(Ticket {
            user: uuid(&claims.user_id)?,
            credential: uuid(&claims.credential_id)?,
            kind: Kind::parse(&claims.kind)?,
            scopes: claims.scopes,
            workspace: uuid(&claims.workspace_id)?,
            generation: claims.generation,
            expires_at: claims.expires_at,
            proof: claims.proof,
            grant,
        })
    }
}
