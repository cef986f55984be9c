//! The client's state on disk: one sign-in, readable only by its user.

use std::path::PathBuf;
use std::{fs, io};

use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::{Error, Result, private};

pub struct Home(PathBuf);

/// A sign-in. Its token opens no document without the passphrase.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SavedSession {
    pub server: String,
    pub token: String,
    pub email: String,
    pub workspace_id: Option<Uuid>,
}

impl Home {
    /// `LEASEHOLD_HOME`, or else `~/.config/leasehold`.
    pub fn from_env() -> Result<Home> {
        let named = std::env::var_os("LEASEHOLD_HOME").filter(|path| !path.is_empty()).map(PathBuf::from);
        let path = named.or_else(|| Some(std::env::home_dir()?.join(".config/leasehold")));
        path.map(Home).ok_or_else(|| Error::State {
            path: "~".into(),
            source: io::Error::other("there is no home directory; set LEASEHOLD_HOME"),
        })
    }

    pub fn session(&self) -> Result<Option<SavedSession>> {
        let damaged =
            |_| self.failure(io::Error::other("it is damaged; run `leasehold login` to replace it"));
        match fs::read(self.session_file()) {
            Ok(saved) => serde_json::from_slice(&saved).map_err(damaged),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            Err(error) => Err(self.failure(error)),
        }
    }

    pub fn save(&self, session: &SavedSession) -> Result<()> {
        let write = || private::write(&self.session_file(), &serde_json::to_vec_pretty(session)?);
        write().map_err(|error| self.failure(error))
    }

    pub fn forget(&self) -> Result<()> {
        fs::remove_file(self.session_file()).map_err(|error| self.failure(error))
    }

    fn session_file(&self) -> PathBuf {
        self.0.join("session.json")
    }

    fn failure(&self, source: io::Error) -> Error {
        Error::State { path: self.session_file(), source }
    }
}
