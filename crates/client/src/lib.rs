//! The Rust SDK: Leasehold's HTTP API, with all encryption done on this machine.
//!
//! A [`Client`] makes calls as one credential, a [`Workspace`] adds the keyring flows, and [`Home`] keeps
//! a sign-in between commands. No key or passphrase is ever written to disk.

mod assets;
mod error;
mod home;
mod http;
pub mod private;
pub mod sync;
mod vault;
mod workspace;

pub use assets::{Download, Upload};
pub use error::{Error, Result};
pub use home::{Home, SavedSession};
pub use http::Client;
pub use reqwest::Method;
pub use vault::Vault;
pub use workspace::{KeyParts, Unlocked, Workspace};
