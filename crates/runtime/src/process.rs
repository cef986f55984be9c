//! One running service: its threads, its links and its way out.

use std::collections::HashMap;
use std::num::NonZeroUsize;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use nix::sys::resource::{Resource, getrlimit, setrlimit};
use secrecy::ExposeSecret;
use sqlx::PgPool;
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;

use crate::telemetry::Telemetry;
use crate::telemetry::metrics::Metrics;
use crate::{Channel, Identity, Peer, ProcessSettings, database, server};

/// A round of background work that waits on a silent connection is given up after this, or after its pause.
const ROUND_PATIENCE: Duration = Duration::from_secs(60);

#[derive(Clone)]
pub struct Process(pub(crate) Arc<State>);

pub(crate) struct State {
    pub service: Peer,
    pub settings: ProcessSettings,
    pub identity: Identity,
    pub metrics: Option<Metrics>,
    pub ready: AtomicBool,
    shutdown: CancellationToken,
    /// One channel for each keyvault replica, and one for all the replicas of any other service.
    channels: HashMap<Peer, Vec<Channel>>,
}

impl Process {
    /// Runs `serve` as this process's one job, until it returns.
    pub fn run<F>(service: Peer, settings: ProcessSettings, serve: impl FnOnce(Process) -> F) -> Result<()>
    where
        F: Future<Output = Result<()>>,
    {
        set_process_limits()?;
        let telemetry = Telemetry::start(service, &settings)?;
        let runtime = runtime(settings.threads)?;
        let process = Process::new(service, settings)?;
        let outcome = runtime.block_on(async {
            process.stop_on_signal()?;
            server::monitoring::start(&process).await?;
            serve(process).await
        });
        runtime.shutdown_timeout(Duration::from_secs(1));
        telemetry.flush();
        outcome
    }

    /// Checks the settings and reads the certificate. Nothing is dialled yet.
    pub fn new(service: Peer, settings: ProcessSettings) -> Result<Process> {
        let identity = Identity::load(&settings.tls_dir).context("LEASEHOLD_TLS_DIR is not usable")?;
        let holder = identity.peer();
        ensure!(holder == service, "LEASEHOLD_TLS_DIR holds the certificate of {holder}, not of {service}");
        let channels_to = |peer| {
            let hosts = settings.hosts(peer);
            let per_channel = if peer == Peer::Keyvault { 1 } else { hosts.len().max(1) };
            let channel = |hosts: &[String]| Channel::new(identity.clone(), peer, hosts.to_vec());
            (peer, hosts.chunks(per_channel).map(channel).collect())
        };
        Ok(Process(Arc::new(State {
            service,
            channels: Peer::SERVICES.map(channels_to).into(),
            metrics: settings.metrics_listen.map(|_| Metrics::new()),
            ready: AtomicBool::new(false),
            shutdown: CancellationToken::new(),
            identity,
            settings,
        })))
    }

    pub fn identity(&self) -> &Identity {
        &self.0.identity
    }

    pub fn channel(&self, peer: Peer) -> Result<Channel> {
        Ok(self.channels(peer)?[0].clone())
    }

    /// A channel to each keyvault, indexed by replica.
    pub fn keyvault_channels(&self) -> Result<Vec<Channel>> {
        Ok(self.channels(Peer::Keyvault)?.to_vec())
    }

    pub fn channels(&self, peer: Peer) -> Result<&[Channel]> {
        let channels = self.0.channels.get(&peer).filter(|channels| !channels.is_empty());
        channels.map(Vec::as_slice).with_context(|| {
            format!("LEASEHOLD_{}_HOSTS is not set: give it HOST:PORT", peer.name().to_uppercase())
        })
    }

    pub fn replica(&self) -> u16 {
        self.0.settings.replica
    }

    /// Opens a pool as this service's role. Call it once.
    pub async fn database(&self) -> Result<PgPool> {
        let settings = &self.0.settings;
        let url = settings.database_url.as_ref().context("LEASEHOLD_DATABASE_URL is not set")?;
        let name = format!("leasehold-{}", self.0.service);
        let options = database::database_options(url.expose_secret())?.application_name(&name);
        let pool = database::connect(options, settings.database_connections).await?;
        if let Some(metrics) = &self.0.metrics {
            metrics.watch_pool(pool.clone());
        }
        Ok(pool)
    }

    /// Cancelled when the process stops taking calls. Streams and background work end on it.
    pub fn shutdown(&self) -> CancellationToken {
        self.0.shutdown.clone()
    }

    /// Does `job` with `state` now, and again after each `pause`, until shutdown. A round that fails is logged under `name`.
    pub fn every<S, F>(
        &self,
        pause: Duration,
        name: &'static str,
        state: S,
        job: impl Fn(S) -> F + Send + 'static,
    ) where
        S: Clone + Send + 'static,
        F: Future<Output = leasehold_errors::Result<()>> + Send,
    {
        tokio::spawn(self.shutdown().run_until_cancelled_owned(async move {
            loop {
                let round = tokio::time::timeout(pause.max(ROUND_PATIENCE), job(state.clone())).await;
                if let Err(error) = round.unwrap_or_else(|_| Err(leasehold_errors::Error::unavailable())) {
                    tracing::warn!(job = name, code = error.code.as_str(), "failed, and will be tried again");
                }
                tokio::time::sleep(pause).await;
            }
        }));
    }

    fn stop_on_signal(&self) -> Result<()> {
        let stop_requested = stop_signal()?;
        let state = self.0.clone();
        tokio::spawn(async move {
            stop_requested.await;
            tracing::info!("stopping");
            state.ready.store(false, Ordering::Relaxed);
            tokio::time::sleep(state.settings.drain_delay).await;
            state.shutdown.cancel();
        });
        Ok(())
    }
}

/// Listens from now on, so that a signal during start-up is kept until it can be acted on.
pub fn stop_signal() -> Result<impl Future<Output = ()>> {
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;
    Ok(async move {
        tokio::select! { _ = interrupt.recv() => {}, _ = terminate.recv() => {} }
    })
}

/// Five services share a small machine best with one thread each, and one thread needs no work stealing.
fn runtime(threads: Option<NonZeroUsize>) -> Result<tokio::runtime::Runtime> {
    let threads = match threads {
        Some(threads) => threads.get(),
        None => (std::thread::available_parallelism()?.get() / 2).clamp(1, 8),
    };
    let mut builder = match threads {
        1 => tokio::runtime::Builder::new_current_thread(),
        _ => tokio::runtime::Builder::new_multi_thread(),
    };
    Ok(builder.worker_threads(threads).enable_all().build()?)
}

/// Keys and plaintext pass through every service, so none may dump core or be traced.
fn set_process_limits() -> Result<()> {
    setrlimit(Resource::RLIMIT_CORE, 0, 0)?;
    #[cfg(target_os = "linux")]
    nix::sys::prctl::set_dumpable(false)?;
    // Every connection is a file, and the usual soft limit is 1,024. macOS refuses more than 10,240.
    let (soft, hard) = getrlimit(Resource::RLIMIT_NOFILE)?;
    let most = if cfg!(target_os = "macos") { 10_240 } else { 1 << 20 };
    Ok(setrlimit(Resource::RLIMIT_NOFILE, soft.max(hard.min(most)), hard)?)
}
