//! Listening, and stopping without cutting a call short.

mod grpc;
mod http;
pub(crate) mod monitoring;

use std::net::SocketAddr;
use std::os::fd::AsFd;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use anyhow::{Context, Result};
use hyper_util::server::graceful::{GracefulShutdown, Watcher};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::timeout;

use crate::{Listen, Process};

/// How long calls in flight may take to finish once the process is stopping.
const GRACE: Duration = Duration::from_secs(10);
/// Past this many, a connection over the limit is closed without a word.
const REFUSALS_AT_ONCE: usize = 256;
const REFUSAL_TIME: Duration = Duration::from_secs(1);

impl Process {
    /// Hands each connection to `serve` until shutdown, then waits for the calls in flight.
    /// One that is over the limit is sent `refusal` and closed.
    async fn accept<F>(
        &self,
        refusal: Arc<[u8]>,
        serve: impl Fn(TcpStream, SocketAddr, Watcher) -> F,
    ) -> Result<()>
    where
        F: Future<Output = ()> + Send + 'static,
    {
        let listener = listen(self.0.settings.listen).context("cannot listen on LEASEHOLD_LISTEN")?;
        tracing::info!(address = %listener.local_addr()?, "serving");
        self.0.ready.store(true, Ordering::Relaxed);
        let (shutdown, connections) = (self.shutdown(), GracefulShutdown::new());
        let refusing = Arc::new(Semaphore::new(REFUSALS_AT_ONCE));
        while let Some((socket, address)) = shutdown.run_until_cancelled(next_connection(&listener)).await {
            if connections.count() < self.0.settings.max_connections as usize {
                tokio::spawn(serve(socket, address, connections.watcher()));
            } else if let Ok(place) = refusing.clone().try_acquire_owned() {
                tokio::spawn(timeout(REFUSAL_TIME, turn_away(socket, refusal.clone(), place)));
            }
        }
        drop(listener);
        if timeout(GRACE, connections.shutdown()).await.is_err() {
            tracing::warn!("closing connections that are still busy");
        }
        Ok(())
    }
}

fn listen(listen: Listen) -> std::io::Result<TcpListener> {
    match listen {
        Listen::Address(address) => {
            let socket = if address.is_ipv4() { TcpSocket::new_v4()? } else { TcpSocket::new_v6()? };
            socket.set_reuseaddr(true)?;
            socket.bind(address)?;
            socket.listen(4096)
        }
        Listen::Stdin => {
            let listener = std::net::TcpListener::from(std::io::stdin().as_fd().try_clone_to_owned()?);
            listener.set_nonblocking(true)?;
            TcpListener::from_std(listener)
        }
    }
}

/// A client misses a reply that comes before its request has begun, or on a socket that is closed while it sends.
async fn turn_away(
    mut socket: TcpStream,
    refusal: Arc<[u8]>,
    _place: OwnedSemaphorePermit,
) -> std::io::Result<u64> {
    socket.read_u8().await?;
    socket.write_all(&refusal).await?;
    socket.shutdown().await?;
    tokio::io::copy(&mut socket, &mut tokio::io::sink()).await
}

async fn next_connection(listener: &TcpListener) -> (TcpStream, SocketAddr) {
    loop {
        match listener.accept().await {
            Ok((socket, address)) if socket.set_nodelay(true).is_ok() => return (socket, address),
            Ok(_) => {}
            Err(error) => {
                // Usually out of file descriptors, which only waiting can mend.
                tracing::warn!(%error, "cannot accept a connection");
                tokio::time::sleep(Duration::from_millis(100)).await;
            }
        }
    }
}
