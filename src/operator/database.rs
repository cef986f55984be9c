//! Finding the database, and signing in to it as the administrator or as a service.

use anyhow::{Context, Result, ensure};
use leasehold_runtime::{Peer, database_options};
use secrecy::{ExposeSecret, SecretString};
use sqlx::{ConnectOptions, Connection, PgConnection};
use url::Url;

use super::data_dir::{DataDir, DataDirFlag};
use super::postgres::{OLDEST_VERSION, Postgres};

/// The superuser of a private database.
pub const ADMIN: &str = "postgres";

#[derive(clap::Args, Clone)]
pub struct DatabaseLocation {
    #[command(flatten)]
    pub data_dir: DataDirFlag,
    /// A Postgres of your own, instead of the private one in the data directory
    #[arg(long, env = "LEASEHOLD_DATABASE_URL", value_name = "URL", hide_env_values = true, global = true)]
    database_url: Option<SecretString>,
}

/// A database to administer. A private one lives until it is closed.
pub struct Database {
    pub admin_url: String,
    private: Option<Postgres>,
}

impl DatabaseLocation {
    pub fn given_url(&self) -> Option<&str> {
        self.database_url.as_ref().map(ExposeSecret::expose_secret)
    }

    /// The URL that was given, or else that of the running server's role for `service`.
    pub fn service_url(&self, service: Peer) -> Result<String> {
        if let Some(url) = self.given_url() {
            return Ok(url.to_owned());
        }
        let data_dir = self.data_dir.resolve()?;
        role_url(&data_dir.require_running()?.database, &role(service), &data_dir)
    }
}

impl Database {
    /// Takes the database at `url`, or starts the private one in a folder that the caller has claimed.
    pub async fn open(url: Option<&str>, data_dir: &DataDir) -> Result<Database> {
        Ok(match url {
            Some(url) => Database { admin_url: url.to_owned(), private: None },
            None => {
                let postgres = Postgres::start(data_dir).await?;
                Database { admin_url: postgres.admin_url.clone(), private: Some(postgres) }
            }
        })
    }

    pub async fn close(self) {
        if let Some(postgres) = self.private {
            postgres.stop().await;
        }
    }
}

pub fn role(service: Peer) -> String {
    format!("leasehold_{service}")
}

pub async fn connect(url: &str) -> Result<PgConnection> {
    let options = database_options(url)?;
    let attempt =
        tokio::time::timeout(std::time::Duration::from_secs(15), PgConnection::connect_with(&options));
    let mut connection = (attempt.await.context("no answer").and_then(|outcome| Ok(outcome?)))
        .context("cannot connect to the database: check --database-url, and that Postgres is running")?;
    let version = version(&mut connection).await?;
    ensure!(
        version >= OLDEST_VERSION,
        "this is Postgres {version}; Leasehold needs {OLDEST_VERSION} or later"
    );
    Ok(connection)
}

pub async fn version(connection: &mut PgConnection) -> Result<i32> {
    Ok(sqlx::query_scalar("SELECT current_setting('server_version_num')::int / 10000")
        .fetch_one(connection)
        .await?)
}

pub async fn has_accounts(admin: &mut PgConnection) -> Result<bool> {
    Ok(sqlx::query_scalar("SELECT EXISTS (SELECT FROM oauth.accounts)").fetch_one(admin).await?)
}

/// The user and password that `url` signs in with, wherever they were given.
pub fn credentials(url: &str) -> Result<(String, Option<String>)> {
    let options = database_options(url)?;
    // sqlx shows a password only in a URL, where it escapes all but letters and digits.
    let decode =
        |password: &str| Some(url::form_urlencoded::parse(password.as_bytes()).next()?.0.into_owned());
    Ok((options.get_username().to_owned(), options.to_url_lossy().password().and_then(decode)))
}

/// `url` without its user and password. It names its database, which would otherwise follow the user.
pub fn anonymous_url(url: &str) -> Result<String> {
    let options = database_options(url)?;
    let mut url = Url::parse(url)?;
    let kept: Vec<_> =
        url.query_pairs().into_owned().filter(|(key, _)| key != "user" && key != "password").collect();
    url.query_pairs_mut().clear().extend_pairs(kept);
    if url.path().trim_start_matches('/').is_empty() {
        url.set_path(options.get_database().unwrap_or(options.get_username()));
    }
    // These fail only for a URL without a host, which has no user either.
    let _ = url.set_password(None).and(url.set_username(""));
    Ok(url.into())
}

/// An anonymous `url`, signed in as `role` with the password kept in the data directory.
pub fn role_url(url: &str, role: &str, data_dir: &DataDir) -> Result<String> {
    let mut url = Url::parse(url)?;
    url.query_pairs_mut()
        .append_pair("user", role)
        .append_pair("password", &data_dir.database_password(role)?);
    Ok(url.into())
}
