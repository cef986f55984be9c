//! A TCP link that a test can break.

use std::sync::Arc;

use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream, UnixStream};
use tokio::sync::watch;
use tokio::task::{JoinHandle, JoinSet};

use super::{RUNTIME, block_on};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Link {
    Whole,
    /// Connections are closed, new ones included.
    Severed,
    /// Requests arrive and replies are lost. A connection that lost one is closed once the link is mended.
    Deaf,
    /// Nothing passes. A connection that lived through this stays open and silent for ever.
    Vanished,
}

pub struct Relay {
    pub address: String,
    state: watch::Sender<Link>,
    accepting: JoinHandle<()>,
}

impl Relay {
    /// `target` is `HOST:PORT`, or the path of a Unix socket.
    pub fn to(target: &str) -> Relay {
        let (state, target) = (watch::Sender::new(Link::Whole), Arc::<str>::from(target));
        let listener = block_on(TcpListener::bind("127.0.0.1:0")).unwrap();
        let (address, watched) = (listener.local_addr().unwrap().to_string(), state.clone());
        let accept = async move {
            let mut connections = JoinSet::new();
            while let Ok((caller, _)) = listener.accept().await {
                caller.set_nodelay(true).unwrap();
                connections.spawn(connect(caller, target.clone(), watched.subscribe()));
            }
        };
        Relay { address, state, accepting: RUNTIME.spawn(accept) }
    }

    pub fn set(&self, link: Link) {
        self.state.send_replace(link);
    }
}

impl Drop for Relay {
    fn drop(&mut self) {
        self.accepting.abort();
    }
}

async fn connect(caller: TcpStream, target: Arc<str>, state: watch::Receiver<Link>) -> std::io::Result<()> {
    if target.starts_with('/') {
        carry(caller, UnixStream::connect(&*target).await?, state).await
    } else {
        let callee = TcpStream::connect(&*target).await?;
        callee.set_nodelay(true)?;
        carry(caller, callee, state).await
    }
}

async fn carry(
    mut caller: TcpStream,
    mut callee: impl AsyncRead + AsyncWrite + Unpin,
    mut state: watch::Receiver<Link>,
) -> std::io::Result<()> {
    let (mut request, mut reply, mut lost_a_reply) = (vec![0; 1 << 16], vec![0; 1 << 16], false);
    loop {
        let link = *state.borrow_and_update();
        match link {
            Link::Severed => return Ok(()),
            Link::Whole if lost_a_reply => return Ok(()),
            Link::Vanished => std::future::pending().await,
            Link::Whole | Link::Deaf => {}
        }
        tokio::select! {
            _ = state.changed() => {}
            read = caller.read(&mut request) => match read? {
                0 => return Ok(()),
                length => callee.write_all(&request[..length]).await?,
            },
            read = callee.read(&mut reply) => match read? {
                0 => return Ok(()),
                _ if link == Link::Deaf => lost_a_reply = true,
                length => caller.write_all(&reply[..length]).await?,
            },
        }
    }
}
