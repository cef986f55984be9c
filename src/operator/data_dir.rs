//! The folder where `leasehold up` keeps everything.

use std::collections::BTreeMap;
use std::fs::{self, File, TryLockError};
use std::net::SocketAddr;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use leasehold_client::private;
use leasehold_runtime::Peer;
use serde::{Deserialize, Serialize};

#[derive(clap::Args, Clone)]
pub struct DataDirFlag {
    /// The server's folder [default: $XDG_DATA_HOME/leasehold, or ~/.local/share/leasehold]
    #[arg(long, env = "LEASEHOLD_DATA_DIR", value_name = "DIR", global = true)]
    data_dir: Option<PathBuf>,
}

impl DataDirFlag {
    pub fn resolve(&self) -> Result<DataDir> {
        let shared = std::env::var_os("XDG_DATA_HOME").filter(|folder| !folder.is_empty()).map(PathBuf::from);
        let shared = shared.or_else(|| Some(std::env::home_dir()?.join(".local/share")));
        let path = self.data_dir.clone().or_else(|| Some(shared?.join("leasehold")));
        Ok(DataDir(std::path::absolute(path.context("there is no home folder: pass --data-dir")?)?))
    }
}

#[derive(Clone)]
pub struct DataDir(pub PathBuf);

/// Where a running server can be reached, for the commands that work beside it.
#[derive(Serialize, Deserialize)]
pub struct Running {
    pub url: String,
    /// A URL without a user or a password.
    pub database: String,
    pub addresses: BTreeMap<String, SocketAddr>,
}

/// The sole right to run a server in a folder, until it is dropped or the process ends.
pub struct Claim {
    _lock: File,
}

impl DataDir {
    pub fn join(&self, name: impl AsRef<Path>) -> PathBuf {
        self.0.join(name)
    }

    pub fn authority(&self) -> PathBuf {
        self.join("tls/authority")
    }

    pub fn identity(&self, service: Peer) -> PathBuf {
        self.join("tls").join(service.name())
    }

    pub fn claim(&self) -> Result<Claim> {
        let folder = self.0.display();
        let lock =
            create_private_folder(&self.0).and_then(|()| Ok(File::create(self.join("lock"))?)).with_context(
                || format!("cannot use {folder}: choose a folder you may write to with --data-dir"),
            )?;
        match lock.try_lock() {
            Ok(()) => {}
            Err(TryLockError::Error(error)) => return Err(error.into()),
            Err(TryLockError::WouldBlock) => {
                bail!("Leasehold is already running in {folder}. Stop it first, or use another --data-dir.")
            }
        }
        remove_if_present(&self.join("running.json"))?;
        Ok(Claim { _lock: lock })
    }

    pub fn publish(&self, running: &Running) -> Result<()> {
        write_private(&self.join("running.json"), &serde_json::to_string_pretty(running)?)
    }

    /// None unless a server holds the folder now.
    pub fn running(&self) -> Option<Running> {
        let running = serde_json::from_slice(&fs::read(self.join("running.json")).ok()?).ok()?;
        File::open(self.join("lock")).ok()?.try_lock_shared().is_err().then_some(running)
    }

    pub fn require_running(&self) -> Result<Running> {
        self.running().with_context(|| {
            format!(
                "no server is running in {}. Start it with `leasehold up`, or pass its --data-dir.",
                self.0.display()
            )
        })
    }

    /// The random secret kept in the file `name`, made on first use.
    pub fn secret(&self, name: &str) -> Result<String> {
        let file = self.join(name);
        if !file.exists() {
            write_private(&file, &format!("{}\n", random_secret()))?;
        }
        Ok(fs::read_to_string(&file)
            .with_context(|| format!("cannot read {}", file.display()))?
            .trim()
            .to_owned())
    }

    pub fn database_password(&self, role: &str) -> Result<String> {
        self.secret(&format!("passwords/{role}"))
    }
}

pub fn random_secret() -> String {
    let mut bytes = [0; 16];
    aws_lc_rs::rand::fill(&mut bytes).expect("the system has a random source");
    hex::encode(bytes)
}

pub fn create_private_folder(folder: &Path) -> Result<()> {
    Ok(private::create_folder(folder)?)
}

/// Replaces a file whole and durably. Only its owner can read it.
pub fn write_private(file: &Path, text: &str) -> Result<()> {
    private::write(file, text.as_bytes()).with_context(|| format!("cannot write {}", file.display()))
}

pub fn remove_if_present(file: &Path) -> Result<()> {
    match fs::remove_file(file) {
        Err(error) if error.kind() != std::io::ErrorKind::NotFound => Err(error.into()),
        _ => Ok(()),
    }
}
