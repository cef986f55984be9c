//! What can go wrong between a client and its server.

use std::path::PathBuf;

use leasehold_crypto::CryptoError;
use leasehold_errors::Code;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The server's error envelope, or a refusal that the client reached without asking.
    #[error(transparent)]
    Refused(#[from] leasehold_errors::Error),
    #[error(
        "Cannot reach {server}: {}. Start it with `leasehold up`, or set LEASEHOLD_URL to where it runs.",
        root_cause(cause)
    )]
    Unreachable { server: String, cause: reqwest::Error },
    #[error("{server} answered {status}, but not as this version of Leasehold would. Check LEASEHOLD_URL")]
    UnexpectedReply { server: String, status: u16 },
    #[error("The server's address must look like https://notes.example.org or http://127.0.0.1:7483")]
    BadAddress,
    #[error("Cannot use {}", path.display())]
    State { path: PathBuf, source: std::io::Error },
    #[error(transparent)]
    Crypto(#[from] CryptoError),
}

impl Error {
    /// The code of a refusal.
    pub fn code(&self) -> Option<Code> {
        match self {
            Error::Refused(refusal) => Some(refusal.code),
            _ => None,
        }
    }

    /// Whether the same call may succeed later.
    pub fn is_retryable(&self) -> bool {
        match self {
            Error::Refused(refusal) => refusal.code.retryable(),
            Error::Unreachable { .. } => true,
            // A proxy in front of a server that is restarting.
            Error::UnexpectedReply { status, .. } => (502..=504).contains(status),
            _ => false,
        }
    }
}

fn root_cause(error: &(dyn std::error::Error + 'static)) -> String {
    error.source().map_or_else(|| error.to_string(), root_cause)
}
