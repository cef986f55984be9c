//! `leasehold doctor`: checks settings, certificates, the database and peers, and says what to mend.

use std::os::unix::fs::PermissionsExt;
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result, ensure};
use leasehold_runtime::{Channel, Identity, Peer, Process, ProcessSettings};
use secrecy::ExposeSecret;

use super::certificates::DAY;
use super::data_dir::{DataDir, DataDirFlag};
use super::database::{self, role};
use super::serve::Serve;
use super::{migrate, readiness};

/// A ticket lasts a minute, and both a service and Postgres judge its age.
const TOLERATED_SKEW_SECONDS: f64 = 10.0;
const RENEW_WITHIN_DAYS: u64 = 7;

#[derive(clap::Args)]
#[command(args_conflicts_with_subcommands = true, subcommand_value_name = "SERVICE")]
#[command(subcommand_help_heading = "Services, each checked with the settings of `leasehold serve`")]
pub struct Doctor {
    #[command(subcommand)]
    service: Option<Serve>,
    #[command(flatten)]
    data_dir: DataDirFlag,
    /// Only ask the gateway at this URL whether it can serve
    #[arg(long)]
    url: Option<url::Url>,
}

#[derive(Default)]
struct Report {
    problems: usize,
}

impl Doctor {
    pub async fn run(self) -> Result<()> {
        let mut report = Report::default();
        match (self.service, self.url) {
            (Some(service), _) => {
                let (service, settings) = service.into_process_settings();
                report.service(service, settings).await
            }
            (None, Some(url)) => report.gateway(url.as_str()).await,
            (None, None) => report.server(&self.data_dir.resolve()?).await,
        }
        ensure!(report.problems == 0, "{} of the checks failed", report.problems);
        Ok(())
    }
}

impl Report {
    fn check<T>(&mut self, subject: &str, outcome: Result<T>, remedy: &str) -> Option<T> {
        match &outcome {
            Ok(_) => println!("ok    {subject}"),
            Err(error) => {
                self.problems += 1;
                println!("FAIL  {subject}: {error:#}\n      {remedy}");
            }
        }
        outcome.ok()
    }

    /// What `leasehold up` runs.
    async fn server(&mut self, data_dir: &DataDir) {
        let running =
            data_dir.running().with_context(|| format!("none is running in {}", data_dir.0.display()));
        let Some(running) = self.check("server", running, "Start `leasehold up`, or pass its --data-dir.")
        else {
            return;
        };
        self.check(
            "data directory",
            is_private(data_dir),
            &format!("Run `chmod 700 {}`.", data_dir.0.display()),
        );
        self.check(
            "public URL",
            is_protected(&running.url),
            "Put an HTTPS proxy in front, and pass --public-url.",
        );

        let restart = "Restart `leasehold up`, which issues certificates, migrates and starts every service.";
        for service in Peer::SERVICES {
            let identity = Identity::load(&data_dir.identity(service)).and_then(lasts);
            let identity = self.check(&format!("{service} certificate"), identity, restart);
            if service == Peer::Gateway {
                self.gateway(&format!("http://{}", running.addresses["gateway"])).await;
                continue;
            }
            self.database(service, database::role_url(&running.database, &role(service), data_dir)).await;
            if let Some(identity) = identity {
                let channel =
                    Channel::new(identity, service, vec![running.addresses[service.name()].to_string()]);
                self.check(&format!("{service} answers"), channel.check_health().await, restart);
            }
        }
    }

    /// One service, seen from where it runs.
    async fn service(&mut self, service: Peer, settings: ProcessSettings) {
        if service != Peer::Gateway {
            let url = settings.database_url.as_ref().map(|url| url.expose_secret().to_owned());
            self.database(service, url.context("LEASEHOLD_DATABASE_URL is not set")).await;
        }
        let process = Process::new(service, settings).and_then(|process| {
            lasts(process.identity().clone())?;
            Ok(process)
        });
        let remedy =
            format!("Issue one with `leasehold certificate {service} --service {service} --out DIR`.");
        let Some(process) = self.check(&format!("{service} certificate"), process, &remedy) else { return };

        let peers: &[Peer] = match service {
            Peer::Gateway => &[Peer::Oauth, Peer::Keyvault, Peer::Docs, Peer::Todo],
            Peer::Keyvault => &[],
            _ => &[Peer::Keyvault],
        };
        for &peer in peers {
            let answers = async {
                for channel in process.channels(peer)? {
                    channel.check_health().await?;
                }
                Ok(())
            };
            let remedy =
                "Check its address, that it runs, any network policy, and that both trust one ca.crt.";
            self.check(&format!("{peer} answers"), answers.await, remedy);
        }
    }

    async fn gateway(&mut self, url: &str) {
        let remedy = "The gateway is ready when it reaches the other four services: see its log.";
        self.check("gateway answers", readiness::check(url).await, remedy);
    }

    async fn database(&mut self, service: Peer, url: Result<String>) {
        let connection = async { database::connect(&url?).await };
        let remedy = "Check the address and the password. `leasehold migrate` creates the roles.";
        let Some(mut connection) = self.check(&format!("{service} database"), connection.await, remedy)
        else {
            return;
        };
        let schema = migrate::check_current(&mut connection, service).await;
        self.check(&format!("{service} schema"), schema, "Run `leasehold migrate`.");
        let remedy = format!("Connect as {}, keep fsync on, and keep both clocks in step.", role(service));
        self.check(&format!("{service} session"), is_sound(&mut connection, service).await, &remedy);
    }
}

fn is_private(data_dir: &DataDir) -> Result<()> {
    ensure!(data_dir.0.metadata()?.permissions().mode() & 0o022 == 0, "other users can write to it");
    Ok(())
}

fn is_protected(url: &str) -> Result<()> {
    let url = url::Url::parse(url)?;
    let local =
        url.socket_addrs(|| None).is_ok_and(|found| found.iter().all(|address| address.ip().is_loopback()));
    ensure!(url.scheme() == "https" || local, "tokens and keys would cross the network to {url} unencrypted");
    Ok(())
}

fn lasts(identity: Identity) -> Result<Identity> {
    let left = identity.expires_at().duration_since(SystemTime::now()).unwrap_or(Duration::ZERO);
    let days = left.as_secs() / DAY.as_secs();
    ensure!(days >= RENEW_WITHIN_DAYS, "it expires in {days} days");
    Ok(identity)
}

async fn is_sound(connection: &mut sqlx::PgConnection, service: Peer) -> Result<()> {
    let (user, durable, clock): (String, bool, f64) = sqlx::query_as(
        "SELECT current_user::text, current_setting('fsync')::bool AND current_setting('synchronous_commit') <> 'off',
                date_part('epoch', clock_timestamp())",
    )
    .fetch_one(connection)
    .await?;
    ensure!(user == role(service), "it connects as {user}");
    ensure!(durable, "fsync or synchronous_commit is off, so a crash can lose a confirmed write");
    let skew = (SystemTime::UNIX_EPOCH.elapsed()?.as_secs_f64() - clock).abs();
    ensure!(skew < TOLERATED_SKEW_SECONDS, "Postgres's clock differs from this one by {skew:.0} seconds");
    Ok(())
}
