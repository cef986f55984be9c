//! `leasehold up`: certificates, a database and the five services, from one command.

use std::io::ErrorKind;
use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::os::fd::OwnedFd;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use leasehold_runtime::{Peer, stop_signal};
use nix::sys::signal::Signal;
use tokio::process::Command;
use tokio::time::{sleep, timeout};

use super::certificates::{Authority, DAY};
use super::data_dir::{DataDir, Running, remove_if_present};
use super::database::{self, Database, DatabaseLocation, role};
use super::migrate::migrate;
use super::supervisor::Supervised;
use super::{demo, readiness};
use crate::commands::secret;

/// Service certificates are renewed daily; the margin is for a machine that sleeps.
const CERTIFICATE_DAYS: u32 = 365;
pub const SETUP_CODE: &str = "setup-code";
/// What the environment may hold that no service should see, besides a person's secrets.
const WITHHELD: [&str; 5] = [
    "LEASEHOLD_DATABASE_URL",
    "PGPASSWORD",
    "LEASEHOLD_TOKEN",
    "LEASEHOLD_SETUP_CODE",
    "LEASEHOLD_METRICS_LISTEN",
];

#[derive(clap::Args)]
#[command(
    after_help = "The services inherit the environment, so it can hold any setting of `leasehold serve`."
)]
pub struct Up {
    #[command(flatten)]
    location: DatabaseLocation,
    /// Address for the API, MCP and the console
    #[arg(long, env = "LEASEHOLD_LISTEN", value_name = "HOST:PORT", default_value = "127.0.0.1:7483")]
    listen: String,
    /// The URL that people and agents use, if a proxy stands in front [default: from --listen]
    #[arg(long, env = "LEASEHOLD_PUBLIC_URL", value_name = "URL")]
    public_url: Option<url::Url>,
    /// The first of four ports in a row, for oauth, keyvault, docs and todo [default: free loopback ports]
    #[arg(long, env = "LEASEHOLD_GRPC_LISTEN", value_name = "IP:PORT")]
    grpc_listen: Option<SocketAddr>,
    /// The first of five ports in a row for Prometheus: oauth, keyvault, docs, todo and gateway
    #[arg(long, env = "LEASEHOLD_METRICS_LISTEN", value_name = "IP:PORT")]
    metrics_listen: Option<SocketAddr>,
    /// Serve a fresh sample workspace from DIR/demo instead, and show an agent editing it
    #[arg(long, conflicts_with = "database_url")]
    demo: bool,
    /// What the services log: error, warn, info or debug
    #[arg(long, env = "LEASEHOLD_LOG_LEVEL", value_name = "LEVEL", default_value = "warn")]
    log_level: tracing::level_filters::LevelFilter,
}

/// One run of the server.
struct Server {
    settings: Up,
    data_dir: DataDir,
    /// Held here, in the order of `Peer::SERVICES`, so that a port stays open while its service restarts.
    listeners: Vec<TcpListener>,
    services: Vec<Supervised>,
}

impl Up {
    pub async fn run(self) -> Result<()> {
        let mut stop_requested = std::pin::pin!(stop_signal()?);
        let mut data_dir = self.location.data_dir.resolve()?;
        if self.demo {
            data_dir = demo::data_dir(&data_dir)?;
        }
        let _claim = data_dir.claim()?;
        if self.demo {
            demo::reset(&data_dir)?;
        }
        let listeners = self.bind()?;
        let database = tokio::select! {
            database = Database::open(self.location.given_url(), &data_dir) => database?,
            () = &mut stop_requested => return Ok(()),
        };

        let mut server = Server { settings: self, data_dir, listeners, services: Vec::new() };
        let outcome = tokio::select! {
            outcome = server.serve(&database.admin_url) => outcome,
            () = stop_requested => Ok(()),
        };
        server.listeners.clear();
        // The gateway goes first, so that the calls it has taken can finish.
        while let Some(service) = server.services.pop() {
            service.stop().await;
        }
        database.close().await;
        outcome.and(remove_if_present(&server.data_dir.join("running.json")))
    }

    fn bind(&self) -> Result<Vec<TcpListener>> {
        let bind = |address: &str, flag: &str| {
            TcpListener::bind(address).map_err(|error| match error.kind() {
                ErrorKind::AddrInUse => {
                    anyhow!("{address} is already in use. Stop what is using it, or choose another port with {flag}.")
                }
                _ => anyhow!("cannot listen on {address} ({error}). Give {flag} a HOST:PORT of this machine."),
            })
        };
        let public = bind(&self.listen, "--listen")?;
        let mut listeners = Vec::new();
        for offset in 0..4 {
            let address = match self.grpc_listen {
                Some(first) => nth_port(first, offset)?,
                None => (Ipv4Addr::LOCALHOST, 0).into(),
            };
            listeners.push(bind(&address.to_string(), "--grpc-listen")?);
        }
        listeners.push(public);
        Ok(listeners)
    }
}

impl Server {
    /// Returns only with an error.
    async fn serve(&mut self, admin_url: &str) -> Result<()> {
        let data_dir = self.data_dir.clone();
        let mut admin = database::connect(admin_url).await?;
        migrate(&mut admin, |service| data_dir.database_password(&role(service)).ok()).await?;
        let setup_code =
            if database::has_accounts(&mut admin).await? { None } else { Some(data_dir.secret(SETUP_CODE)?) };
        drop(admin);
        self.issue_certificates()?;

        let running = self.describe(admin_url)?;
        data_dir.publish(&running)?;
        for (index, service) in Peer::SERVICES.into_iter().enumerate() {
            let mut command = self.command(index, service, &running)?;
            command.envs(
                setup_code
                    .iter()
                    .filter(|_| service == Peer::Oauth)
                    .map(|code| ("LEASEHOLD_SETUP_CODE", code)),
            );
            self.services.push(Supervised::start(service.name(), command, Signal::SIGTERM, &data_dir)?);
        }
        let local_url = format!("http://{}", running.addresses["gateway"]);
        self.wait_until_ready(&local_url).await?;

        println!("Leasehold is serving at {}\nIts data is in {}", running.url, data_dir.0.display());
        match &setup_code {
            Some(code) if self.settings.demo => demo::perform(&data_dir, &local_url, code).await?,
            Some(code) => print_invitation(&running.url, code),
            None => {}
        }
        tokio::try_join!(self.discard_spent_setup_code(admin_url), self.renew_certificates()).map(|_| ())
    }

    fn describe(&self, admin_url: &str) -> Result<Running> {
        let mut addresses = std::collections::BTreeMap::new();
        for (service, listener) in Peer::SERVICES.iter().zip(&self.listeners) {
            let mut address = listener.local_addr()?;
            if address.ip().is_unspecified() {
                address.set_ip(Ipv4Addr::LOCALHOST.into());
            }
            addresses.insert(service.to_string(), address);
        }
        let url = match &self.settings.public_url {
            Some(url) => url.as_str().trim_end_matches('/').to_owned(),
            None => format!("http://{}", addresses["gateway"]),
        };
        Ok(Running { url, database: database::anonymous_url(admin_url)?, addresses })
    }

    fn command(&self, index: usize, service: Peer, running: &Running) -> Result<Command> {
        let mut command = Command::new(std::env::current_exe()?);
        command.args(["serve", service.name()]).stdin(OwnedFd::from(self.listeners[index].try_clone()?));
        for name in WITHHELD.into_iter().chain(secret::variables()) {
            command.env_remove(name);
        }
        command.env("LEASEHOLD_LISTEN", "stdin").env("LEASEHOLD_TLS_DIR", self.data_dir.identity(service));
        command.env("LEASEHOLD_PUBLIC_URL", &running.url);
        command.env("LEASEHOLD_LOG_LEVEL", self.settings.log_level.to_string());
        for (name, address) in &running.addresses {
            command.env(format!("LEASEHOLD_{}_HOSTS", name.to_uppercase()), address.to_string());
        }
        if service != Peer::Gateway {
            command.env(
                "LEASEHOLD_DATABASE_URL",
                database::role_url(&running.database, &role(service), &self.data_dir)?,
            );
        }
        if let Some(first) = self.settings.metrics_listen {
            command.env("LEASEHOLD_METRICS_LISTEN", nth_port(first, index.try_into()?)?.to_string());
        }
        Ok(command)
    }

    async fn wait_until_ready(&self, url: &str) -> Result<()> {
        loop {
            if let Some(failed) = self.services.iter().find(|service| service.exits() > 0) {
                bail!("{} could not start; its reason is above", failed.name);
            }
            // The port is open even while the gateway is not there to answer.
            if let Ok(Ok(())) = timeout(Duration::from_secs(2), readiness::check(url)).await {
                return Ok(());
            }
            sleep(Duration::from_millis(20)).await;
        }
    }

    async fn discard_spent_setup_code(&self, admin_url: &str) -> Result<()> {
        let file = self.data_dir.join(SETUP_CODE);
        while file.exists() {
            // The database may be restarting, so a failure only means asking again.
            if let Ok(mut admin) = database::connect(admin_url).await {
                while let Ok(done) = database::has_accounts(&mut admin).await {
                    if done {
                        return remove_if_present(&file);
                    }
                    sleep(Duration::from_millis(250)).await;
                }
            }
            sleep(Duration::from_secs(1)).await;
        }
        Ok(())
    }

    async fn renew_certificates(&self) -> Result<()> {
        loop {
            sleep(DAY).await;
            if let Err(error) = self.issue_certificates() {
                eprintln!("cannot renew the certificates, and will try again tomorrow: {error:#}");
            }
        }
    }

    fn issue_certificates(&self) -> Result<()> {
        let authority = Authority::load_or_create(&self.data_dir.authority())?;
        for service in Peer::SERVICES {
            authority.issue(service, service.name(), CERTIFICATE_DAYS, &self.data_dir.identity(service))?;
        }
        Ok(())
    }
}

fn print_invitation(url: &str, code: &str) {
    let prefix = if url == "http://127.0.0.1:7483" { String::new() } else { format!("LEASEHOLD_URL={url} ") };
    println!("\nMake the first account in the browser, or with:\n");
    println!("  {prefix}leasehold init --email YOU@EXAMPLE.ORG --setup-code {code}\n");
}

fn nth_port(first: SocketAddr, offset: u16) -> Result<SocketAddr> {
    Ok(SocketAddr::new(first.ip(), first.port().checked_add(offset).context("ports end at 65535")?))
}
