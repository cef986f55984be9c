//! The settings that every service takes.

use std::net::SocketAddr;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::str::FromStr;
use std::time::Duration;

use secrecy::SecretString;
use tracing::level_filters::LevelFilter;

use crate::Peer;

#[derive(clap::Args, Clone, Debug)]
pub struct ProcessSettings {
    /// Address to serve on, or "stdin" for a listening socket handed over by a supervisor
    #[arg(long, env = "LEASEHOLD_LISTEN", value_name = "IP:PORT", default_value = "127.0.0.1:7483")]
    pub listen: Listen,
    /// Address for /metrics, /livez and /readyz, in plain HTTP
    #[arg(long, env = "LEASEHOLD_METRICS_LISTEN", value_name = "IP:PORT")]
    pub metrics_listen: Option<SocketAddr>,
    /// Folder holding ca.crt, tls.crt and tls.key
    #[arg(long, env = "LEASEHOLD_TLS_DIR", value_name = "DIR")]
    pub tls_dir: PathBuf,
    /// Postgres, as this service's own role. The password may be in PGPASSWORD instead
    #[arg(long, env = "LEASEHOLD_DATABASE_URL", value_name = "URL", hide_env_values = true)]
    pub database_url: Option<SecretString>,
    /// Most connections to Postgres
    #[arg(long, env = "LEASEHOLD_DATABASE_CONNECTIONS", value_name = "N", default_value_t = 10)]
    #[arg(value_parser = clap::value_parser!(u32).range(2..))]
    pub database_connections: u32,
    /// Where oauth is; calls are spread over every address these resolve to
    #[arg(long, env = "LEASEHOLD_OAUTH_HOSTS", value_name = "HOST:PORT,...")]
    #[arg(value_delimiter = ',', value_parser = host_and_port)]
    pub oauth_hosts: Vec<String>,
    /// Where docs is
    #[arg(long, env = "LEASEHOLD_DOCS_HOSTS", value_name = "HOST:PORT,...")]
    #[arg(value_delimiter = ',', value_parser = host_and_port)]
    pub docs_hosts: Vec<String>,
    /// Where todo is
    #[arg(long, env = "LEASEHOLD_TODO_HOSTS", value_name = "HOST:PORT,...")]
    #[arg(value_delimiter = ',', value_parser = host_and_port)]
    pub todo_hosts: Vec<String>,
    /// Where each keyvault replica is, in the order of their numbers
    #[arg(long, env = "LEASEHOLD_KEYVAULT_HOSTS", value_name = "HOST:PORT,...")]
    #[arg(value_delimiter = ',', value_parser = host_and_port)]
    pub keyvault_hosts: Vec<String>,
    /// This keyvault's place in --keyvault-hosts, from 0
    #[arg(long, env = "LEASEHOLD_REPLICA", value_name = "N", default_value_t = 0)]
    pub replica: u16,
    /// Threads that serve requests [default: half the CPU allowance, from 1 to 8]
    #[arg(long, env = "LEASEHOLD_THREADS", value_name = "N")]
    pub threads: Option<NonZeroUsize>,
    /// Most connections to serve at once; more are turned away
    #[arg(long, env = "LEASEHOLD_MAX_CONNECTIONS", value_name = "N", default_value_t = 4096)]
    #[arg(value_parser = clap::value_parser!(u32).range(16..))]
    pub max_connections: u32,
    /// How long to keep serving after SIGTERM, while load balancers take this replica out
    #[arg(long, env = "LEASEHOLD_DRAIN_DELAY", value_name = "DURATION", default_value = "0s")]
    #[arg(value_parser = humantime::parse_duration)]
    pub drain_delay: Duration,
    /// error, warn, info or debug; debug logs every request
    #[arg(long, env = "LEASEHOLD_LOG_LEVEL", value_name = "LEVEL", default_value = "info")]
    pub log_level: LevelFilter,
    /// An OTLP/HTTP collector to send traces to, such as http://localhost:4318
    #[arg(long, env = "OTEL_EXPORTER_OTLP_ENDPOINT", value_name = "URL", hide_env_values = true)]
    pub otlp_endpoint: Option<String>,
}

impl ProcessSettings {
    pub fn hosts(&self, peer: Peer) -> &[String] {
        match peer {
            Peer::Oauth => &self.oauth_hosts,
            Peer::Docs => &self.docs_hosts,
            Peer::Todo => &self.todo_hosts,
            Peer::Keyvault => &self.keyvault_hosts,
            Peer::Gateway | Peer::Consumer => &[],
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Listen {
    Address(SocketAddr),
    /// The supervisor keeps the port, so callers wait through a restart instead of being refused.
    Stdin,
}

impl FromStr for Listen {
    type Err = std::net::AddrParseError;

    fn from_str(text: &str) -> Result<Listen, Self::Err> {
        if text == "stdin" { Ok(Listen::Stdin) } else { text.parse().map(Listen::Address) }
    }
}

fn host_and_port(text: &str) -> Result<String, &'static str> {
    match text.trim().parse::<http::uri::Authority>() {
        Ok(authority) if authority.port().is_some() => Ok(authority.to_string()),
        _ => Err("expected HOST:PORT"),
    }
}
