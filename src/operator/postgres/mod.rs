//! The private Postgres in a data directory. It listens only on a Unix socket that its owner can reach.

pub mod programs;

use std::fs::{self, File};
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::fs::{MetadataExt, PermissionsExt, chown, symlink};
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use nix::sys::signal::Signal;
use nix::unistd::{User, geteuid};
use tempfile::TempDir;
use tokio::process::Command;

use super::data_dir::{DataDir, create_private_folder, remove_if_present, write_private};
use super::database::{self, ADMIN};
use super::supervisor::Supervised;

pub const OLDEST_VERSION: i32 = 15;

const SETTINGS: &[&str] = &[
    "listen_addresses=",
    "port=5432",
    "jit=off",
    // On macOS the default leaves a commit in the drive's cache.
    #[cfg(target_os = "macos")]
    "wal_sync_method=fsync_writethrough",
    // Every refused call is an ERROR to Postgres, and its detail can quote a row.
    "log_min_messages=log",
    "log_min_error_statement=panic",
    "log_error_verbosity=terse",
    "log_checkpoints=off",
];

pub struct Postgres {
    pub admin_url: String,
    process: Supervised,
    _socket_folder: TempDir,
    _home: Home,
}

/// The folder that belongs to Postgres, and the user it runs as.
struct Home {
    path: PathBuf,
    /// Postgres refuses to run as root. This is the user and group it gets instead.
    stand_in: Option<(u32, u32)>,
    /// How Postgres names `path`. A stand-in may not cross the folders above it (/root, say), so it
    /// inherits the folder already open.
    seen_as: PathBuf,
    _inherited: Option<OwnedFd>,
}

impl Postgres {
    pub async fn start(data_dir: &DataDir) -> Result<Postgres> {
        let home = Home::open(data_dir.join("postgres"))?;
        let version = installed_version(data_dir);
        let programs = programs::find("postgres", version, |command| home.prepare(command)).await?;
        if version.is_none() {
            home.initialise(&programs, &data_dir.database_password(ADMIN)?).await?;
        }

        // A socket's path must be short, which a data directory's need not be.
        let socket_folder = tempfile::Builder::new()
            .prefix("leasehold-")
            .permissions(PermissionsExt::from_mode(0o700))
            .tempdir_in("/tmp")?;
        home.hand_over(socket_folder.path())?;
        // A server that was killed could not remove its own.
        let link = data_dir.join("socket");
        let _ = fs::read_link(&link).and_then(fs::remove_dir);
        remove_if_present(&link)?;
        symlink(socket_folder.path(), link)?;
        let log = data_dir.join("postgres.log");
        let mut command = Command::new(programs.join("postgres"));
        home.prepare(&mut command);
        command.arg("-D").arg(home.seen_as.join("data")).arg("-k").arg(socket_folder.path());
        command.args(SETTINGS.iter().flat_map(|setting| ["-c", setting]));
        command.stdout(Stdio::null()).stderr(File::options().create(true).append(true).open(&log)?);

        let url =
            format!("postgres:///postgres?host={}&port=5432&sslmode=disable", socket_folder.path().display());
        let postgres = Postgres {
            admin_url: database::role_url(&url, ADMIN, data_dir)?,
            // SIGINT is Postgres's clean shutdown that does not wait for clients.
            process: Supervised::start("postgres", command, Signal::SIGINT, data_dir)?,
            _socket_folder: socket_folder,
            _home: home,
        };
        match postgres.wait_until_ready().await {
            Ok(()) => Ok(postgres),
            Err(error) => {
                postgres.stop().await;
                Err(error.context(format!("Postgres did not start; its log is {}", log.display())))
            }
        }
    }

    async fn wait_until_ready(&self) -> Result<()> {
        // The first tries fail while the Postgres of a server that was just killed is still stopping.
        const TRIES: u32 = 6;
        const STARTING_UP: &str = "57P03";
        loop {
            let Err(error) = database::connect(&self.admin_url).await else { return Ok(()) };
            let refusal =
                error.downcast_ref::<sqlx::Error>().and_then(|error| error.as_database_error()?.code());
            if self.process.exits() >= TRIES || refusal.is_some_and(|code| code != STARTING_UP) {
                return Err(error);
            }
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
    }

    pub async fn stop(self) {
        self.process.stop().await;
    }
}

/// The major version that made the data directory's private database, if it has one.
pub fn installed_version(data_dir: &DataDir) -> Option<i32> {
    fs::read_to_string(data_dir.join("postgres/data/PG_VERSION")).ok()?.trim().parse().ok()
}

impl Home {
    fn open(path: PathBuf) -> Result<Home> {
        create_private_folder(&path)?;
        if !geteuid().is_root() {
            return Ok(Home { seen_as: path.clone(), path, stand_in: None, _inherited: None });
        }
        let owner = fs::metadata(&path)?;
        let stand_in = if owner.uid() == 0 { unprivileged_user()? } else { (owner.uid(), owner.gid()) };
        // Unlike the standard library's, this copy stays open across exec.
        let inherited = nix::unistd::dup(File::open(&path)?)?;
        let seen_as = format!("/proc/self/fd/{}", inherited.as_raw_fd()).into();
        let home = Home { path, stand_in: Some(stand_in), seen_as, _inherited: Some(inherited) };
        if owner.uid() == 0 {
            home.hand_over(&home.path)?;
        }
        Ok(home)
    }

    fn prepare(&self, command: &mut Command) {
        command
            .env_clear()
            .envs(std::env::vars_os().filter(|(name, _)| name == "PATH" || name == "LD_LIBRARY_PATH"));
        command.env("LC_ALL", "C").current_dir("/").stdin(Stdio::null());
        if let Some((user, group)) = self.stand_in {
            command.uid(user).gid(group);
        }
    }

    fn hand_over(&self, path: &Path) -> Result<()> {
        let Some((user, group)) = self.stand_in else { return Ok(()) };
        for entry in walkdir::WalkDir::new(path).contents_first(true) {
            chown(entry?.path(), Some(user), Some(group))?;
        }
        Ok(())
    }

    /// Builds the cluster under another name, so that an interrupted first start leaves nothing half made.
    async fn initialise(&self, programs: &Path, password: &str) -> Result<()> {
        let (draft, password_file) = (self.path.join("draft"), self.path.join("password"));
        if draft.exists() {
            fs::remove_dir_all(&draft)?;
        }
        write_private(&password_file, password)?;
        self.hand_over(&password_file)?;
        let mut initdb = Command::new(programs.join("initdb"));
        self.prepare(&mut initdb);
        initdb.args([
            "--username",
            ADMIN,
            "--auth",
            "password",
            "--encoding",
            "UTF8",
            "--locale",
            "C",
            "--data-checksums",
        ]);
        initdb.arg("--pwfile").arg(self.seen_as.join("password")).arg(self.seen_as.join("draft"));
        let output = initdb.kill_on_drop(true).output().await.context("cannot run initdb")?;
        fs::remove_file(password_file)?;
        ensure!(output.status.success(), "initdb failed: {}", String::from_utf8_lossy(&output.stderr).trim());
        fs::rename(draft, self.path.join("data"))?;
        Ok(File::open(&self.path)?.sync_all()?)
    }
}

fn unprivileged_user() -> Result<(u32, u32)> {
    let user = ["postgres", "nobody"].into_iter().find_map(|name| User::from_name(name).ok()?);
    let user =
        user.context("Postgres will not run as root: create a user named postgres, or pass --database-url")?;
    Ok((user.uid.as_raw(), user.gid.as_raw()))
}
