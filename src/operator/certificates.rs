//! The private certificate authority, and `leasehold certificate`.

use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result};
use leasehold_runtime::Peer;
use rcgen::{
    BasicConstraints, CertificateParams, DnType, ExtendedKeyUsagePurpose, IsCa, Issuer, KeyPair,
    KeyUsagePurpose, SanType,
};

use super::data_dir::{DataDirFlag, write_private};

pub const DAY: Duration = Duration::from_secs(24 * 3600);
const AUTHORITY_DAYS: u32 = 20 * 365;

#[derive(clap::Args)]
pub struct Issue {
    /// What to call the program
    name: String,
    /// Folder to write ca.crt, tls.crt and tls.key to
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// How long the certificate lasts
    #[arg(long, default_value_t = 90, value_parser = clap::value_parser!(u32).range(1..=3650))]
    days: u32,
    /// Issue the certificate of one of the five services instead of a consumer's
    #[arg(long)]
    service: Option<Peer>,
    /// Folder with the authority's tls.crt and tls.key [default: the data directory's]
    #[arg(long, value_name = "DIR")]
    authority: Option<PathBuf>,
    #[command(flatten)]
    data_dir: DataDirFlag,
}

impl Issue {
    pub fn run(self) -> Result<()> {
        let folder = match self.authority {
            Some(folder) => folder,
            None => self.data_dir.resolve()?.authority(),
        };
        let authority = Authority::load(&folder).with_context(|| {
            format!(
                "no certificate authority in {}: pass the server's --data-dir, or --authority",
                folder.display()
            )
        })?;
        let peer = self.service.unwrap_or(Peer::Consumer);
        authority.issue(peer, &self.name, self.days, &std::path::absolute(&self.out)?)?;
        println!("Wrote a {peer} certificate to {}. It lasts {} days.", self.out.display(), self.days);
        Ok(())
    }
}

pub struct Authority {
    certificate: String,
    issuer: Issuer<'static, KeyPair>,
}

impl Authority {
    pub fn load_or_create(folder: &Path) -> Result<Authority> {
        if !folder.join("tls.crt").exists() {
            let mut params = params("Leasehold authority", AUTHORITY_DAYS)?;
            params.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
            params.key_usages = vec![KeyUsagePurpose::KeyCertSign];
            let key = KeyPair::generate()?;
            write_private(&folder.join("tls.key"), &key.serialize_pem())?;
            write_private(&folder.join("tls.crt"), &params.self_signed(&key)?.pem())?;
        }
        Authority::load(folder)
            .with_context(|| format!("{} is damaged: remove it to get a new one", folder.display()))
    }

    fn load(folder: &Path) -> Result<Authority> {
        let certificate = std::fs::read_to_string(folder.join("tls.crt"))?;
        let key = KeyPair::from_pem(&std::fs::read_to_string(folder.join("tls.key"))?).ok();
        let issuer = Issuer::from_ca_cert_pem(&certificate, key.context("tls.key holds no usable key")?)?;
        Ok(Authority { certificate, issuer })
    }

    /// Writes a fresh key and certificate, in the layout that `leasehold_runtime::Identity` reads.
    pub fn issue(&self, peer: Peer, name: &str, days: u32, folder: &Path) -> Result<()> {
        let mut params = params(name, days)?;
        params.use_authority_key_identifier_extension = true;
        params.subject_alt_names = vec![SanType::URI(peer.uri().try_into()?)];
        params.extended_key_usages = vec![ExtendedKeyUsagePurpose::ClientAuth];
        if peer != Peer::Consumer {
            params.subject_alt_names.push(SanType::DnsName(peer.server_name().try_into()?));
            params.extended_key_usages.push(ExtendedKeyUsagePurpose::ServerAuth);
        }
        let key = KeyPair::generate()?;
        write_private(&folder.join("ca.crt"), &self.certificate)?;
        write_private(&folder.join("tls.key"), &key.serialize_pem())?;
        write_private(&folder.join("tls.crt"), &params.signed_by(&key, &self.issuer)?.pem())
    }
}

fn params(name: &str, days: u32) -> Result<CertificateParams> {
    let now = rcgen::date_time_ymd(1970, 1, 1) + SystemTime::UNIX_EPOCH.elapsed()?;
    let mut params = CertificateParams::default();
    params.distinguished_name.push(DnType::CommonName, name);
    // Another machine's clock may be behind.
    params.not_before = now - DAY;
    params.not_after = now + DAY * days;
    Ok(params)
}
