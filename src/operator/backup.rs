//! `leasehold backup` and `leasehold restore`, over Postgres's own dump format.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use anyhow::{Context, Result, ensure};
use sqlx::PgConnection;
use tokio::io::AsyncWriteExt;
use tokio::process::Command;

use super::database::{self, ADMIN, Database, DatabaseLocation};
use super::migrate::create_roles;
use super::postgres::{self, programs};

pub const AFTER_RESTORE: &str = include_str!("restored.sql");
pub const AFTER_RESTORE_ADVICE: &str = "Every session, token, connection and invitation was revoked: sign in again and make new ones.\n\
    Passwords, passphrases and seats are as they were at the backup: repeat any later change to them.";

#[derive(clap::Args)]
pub struct Backup {
    /// The file to create
    file: PathBuf,
    #[command(flatten)]
    location: DatabaseLocation,
}

#[derive(clap::Args)]
pub struct Restore {
    /// A file made by `leasehold backup`, or by `pg_dump --format=custom`
    file: PathBuf,
    /// Discard the accounts and documents that the database holds now
    #[arg(long)]
    replace: bool,
    #[command(flatten)]
    location: DatabaseLocation,
}

impl Backup {
    pub async fn run(self) -> Result<()> {
        ensure!(!self.file.exists(), "{} already exists: choose another name", self.file.display());
        let data_dir = self.location.data_dir.resolve()?;
        if let Some(url) = self.location.given_url() {
            return self.dump(url).await;
        }
        ensure!(
            postgres::installed_version(&data_dir).is_some(),
            "{} holds no database: pass the server's --data-dir, or its --database-url",
            data_dir.0.display()
        );
        if let Some(running) = data_dir.running() {
            return self.dump(&database::role_url(&running.database, ADMIN, &data_dir)?).await;
        }
        let _claim = data_dir.claim()?;
        let database = Database::open(None, &data_dir).await?;
        let outcome = self.dump(&database.admin_url).await;
        database.close().await;
        outcome
    }

    async fn dump(&self, url: &str) -> Result<()> {
        let mut admin = database::connect(url).await?;
        ensure!(has_schema(&mut admin).await?, "this database holds no Leasehold data");
        let programs = client_programs(&mut admin).await?;
        let file = std::path::absolute(&self.file)?;
        let folder = file.parent().context("name a file")?;
        let draft = tempfile::NamedTempFile::new_in(folder)
            .with_context(|| format!("cannot write to {}", folder.display()))?;
        let mut pg_dump = client(&programs.join("pg_dump"), url)?;
        // Ciphertext does not compress, but its hexadecimal does: the lightest level takes that half back.
        pg_dump.args(["--format=custom", "--compress=1"]).stdout(draft.as_file().try_clone()?);
        ensure!(pg_dump.status().await?.success(), "pg_dump failed, and no backup was made");
        draft.as_file().sync_all()?;
        draft.persist_noclobber(&file)?;
        File::open(folder)?.sync_all()?;
        println!("Wrote {}. Its documents open only with a passphrase or a recovery code.", file.display());
        Ok(())
    }
}

impl Restore {
    pub async fn run(self) -> Result<()> {
        let backup =
            File::open(&self.file).with_context(|| format!("cannot read {}", self.file.display()))?;
        let data_dir = self.location.data_dir.resolve()?;
        let url = self.location.given_url();
        let _claim = url.is_none().then(|| data_dir.claim()).transpose()?;
        let database = Database::open(url, &data_dir).await?;
        let outcome = self.load(backup, &database.admin_url).await;
        database.close().await;
        outcome?;
        println!("Restored. Start the server again.\n{AFTER_RESTORE_ADVICE}");
        Ok(())
    }

    /// One transaction loads and revokes, so a damaged file changes nothing and no old token ever works.
    async fn load(&self, backup: File, url: &str) -> Result<()> {
        let mut admin = database::connect(url).await?;
        ensure_services_stopped(&mut admin).await?;
        let in_use = has_schema(&mut admin).await? && database::has_accounts(&mut admin).await?;
        ensure!(
            !in_use || self.replace,
            "this database already has accounts. Pass --replace to discard them."
        );
        create_roles(&mut admin).await?;

        let programs = client_programs(&mut admin).await?;
        let mut pg_restore = Command::new(programs.join("pg_restore"));
        let mut pg_restore = pg_restore.arg("--file=-").stdin(backup).stdout(Stdio::piped()).spawn()?;
        let mut psql = client(&programs.join("psql"), url)?;
        psql.args(["--no-psqlrc", "--set=ON_ERROR_STOP=1"]).stdin(Stdio::piped()).stdout(Stdio::null());
        let mut psql = psql.spawn()?;
        let (mut dump, mut script) = pg_restore.stdout.take().zip(psql.stdin.take()).expect("both are piped");
        let sent = async move {
            let begin = "BEGIN; SET client_min_messages = warning; DROP SCHEMA todo, docs, keyvault, oauth CASCADE;\n";
            script.write_all(begin.as_bytes()).await?;
            tokio::io::copy(&mut dump, &mut script).await?;
            ensure!(pg_restore.wait().await?.success(), "it is damaged, or not a backup");
            Ok(script.write_all(format!("{AFTER_RESTORE}\nCOMMIT;\n").as_bytes()).await?)
        };
        let (sent, loaded) = (sent.await, psql.wait().await?);
        sent.and(loaded.success().then_some(()).context("Postgres refused it"))
            .with_context(|| format!("nothing was restored from {}", self.file.display()))
    }
}

/// A running service would go on serving versions from its cache that the database no longer has.
pub async fn ensure_services_stopped(admin: &mut PgConnection) -> Result<()> {
    let connected: bool = sqlx::query_scalar(
        "SELECT EXISTS (SELECT FROM pg_stat_activity WHERE datname = current_database() AND application_name LIKE 'leasehold-%')",
    )
    .fetch_one(admin)
    .await?;
    ensure!(!connected, "Leasehold is running on this database. Stop every service first.");
    Ok(())
}

async fn has_schema(admin: &mut PgConnection) -> Result<bool> {
    Ok(sqlx::query_scalar("SELECT to_regclass('oauth.accounts') IS NOT NULL").fetch_one(admin).await?)
}

async fn client_programs(admin: &mut PgConnection) -> Result<PathBuf> {
    programs::find("pg_dump", Some(database::version(admin).await?), |_| {}).await
}

/// The password goes in the environment, since any user can read a command line.
fn client(program: &Path, url: &str) -> Result<Command> {
    let (user, password) = database::credentials(url)?;
    let mut command = Command::new(program);
    command.args(["--no-password", "--username", &user, "--dbname", &database::anonymous_url(url)?]);
    command.envs(password.map(|password| ("PGPASSWORD", password)));
    Ok(command)
}
