//! A program's certificate and the authority it trusts, read again for every new connection.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, UnixTime};
use rustls::server::WebPkiClientVerifier;
use rustls::version::TLS13;
use rustls::{ClientConfig, RootCertStore, ServerConfig};

use crate::Peer;

/// A folder holding `ca.crt`, `tls.crt` and `tls.key`, as a Kubernetes TLS Secret is mounted.
///
/// Rotated files take effect without a restart, which in keyvault would end every lease.
#[derive(Clone)]
pub struct Identity {
    folder: PathBuf,
    last_good: Arc<Mutex<Credentials>>,
}

#[derive(Clone)]
pub(crate) struct Credentials {
    pub client: Arc<ClientConfig>,
    pub server: Arc<ServerConfig>,
    peer: Peer,
    expires_at: SystemTime,
}

impl Identity {
    pub fn load(folder: &Path) -> Result<Identity> {
        let credentials = Credentials::read(folder)?;
        Ok(Identity { folder: folder.to_owned(), last_good: Arc::new(Mutex::new(credentials)) })
    }

    pub fn peer(&self) -> Peer {
        self.current().peer
    }

    pub fn expires_at(&self) -> SystemTime {
        self.current().expires_at
    }

    pub(crate) fn current(&self) -> Credentials {
        let mut last_good = self.last_good.lock().expect("no holder panics");
        match Credentials::read(&self.folder) {
            Ok(fresh) => *last_good = fresh,
            // Halfway through a rotation the key and the certificate do not match.
            Err(error) => tracing::warn!(error = format!("{error:#}"), "keeping the previous certificate"),
        }
        last_good.clone()
    }
}

impl Credentials {
    fn read(folder: &Path) -> Result<Credentials> {
        let mut roots = RootCertStore::empty();
        for authority in read_certificates(&folder.join("ca.crt"))? {
            roots.add(authority).context("ca.crt is not a usable certificate")?;
        }
        let roots = Arc::new(roots);
        let chain = read_certificates(&folder.join("tls.crt"))?;
        let key_file = folder.join("tls.key");
        // The parser's own message can quote a line of the key.
        let key = PrivateKeyDer::from_pem_slice(&read(&key_file)?)
            .ok()
            .with_context(|| format!("{} holds no PEM private key", key_file.display()))?;

        let peer =
            Peer::of_certificate(&chain[0]).context("tls.crt names no Leasehold service or consumer")?;
        let not_after = x509_parser::parse_x509_certificate(&chain[0])?.1.validity().not_after.timestamp();
        let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
        let verifier =
            WebPkiClientVerifier::builder_with_provider(roots.clone(), provider.clone()).build()?;
        verifier
            .verify_client_cert(&chain[0], &chain[1..], UnixTime::now())
            .context("tls.crt has expired, or was not issued by ca.crt")?;

        let mut server = ServerConfig::builder_with_provider(provider.clone())
            .with_protocol_versions(&[&TLS13])?
            .with_client_cert_verifier(verifier)
            .with_single_cert(chain.clone(), key.clone_key())
            .context("tls.key does not belong to tls.crt")?;
        server.alpn_protocols = vec![b"h2".to_vec()];
        server.send_tls13_tickets = 0;
        let mut client = ClientConfig::builder_with_provider(provider)
            .with_protocol_versions(&[&TLS13])?
            .with_root_certificates(roots)
            .with_client_auth_cert(chain, key)?;
        client.alpn_protocols = vec![b"h2".to_vec()];

        Ok(Credentials {
            client: Arc::new(client),
            server: Arc::new(server),
            peer,
            expires_at: SystemTime::UNIX_EPOCH + Duration::from_secs(not_after.try_into()?),
        })
    }
}

fn read(file: &Path) -> Result<Vec<u8>> {
    std::fs::read(file).with_context(|| format!("cannot read {}", file.display()))
}

fn read_certificates(file: &Path) -> Result<Vec<CertificateDer<'static>>> {
    let certificates: Option<Vec<_>> = CertificateDer::pem_slice_iter(&read(file)?).map(Result::ok).collect();
    certificates
        .filter(|certificates| !certificates.is_empty())
        .with_context(|| format!("{} holds no PEM certificate", file.display()))
}
