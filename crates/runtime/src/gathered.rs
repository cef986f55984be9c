//! Sends what one turn of the runtime writes to a link as one packet.
//!
//! hyper flushes a gRPC call's headers, message and trailers apart, and each flush costs a system call here and
//! a wake-up at the other end.

use std::io::Result;
use std::pin::Pin;
use std::task::{Context, Poll};

use tokio::io::{AsyncRead, AsyncWrite, BufWriter, ReadBuf};

/// The most that one TLS record holds.
const BUFFER_BYTES: usize = 16 << 10;
/// A link that is never quiet still flushes after this many turns.
const MOST_TURNS: u8 = 8;

pub(crate) struct Gathered<S> {
    stream: BufWriter<S>,
    has_grown: bool,
    turns: u8,
}

impl<S: AsyncWrite> Gathered<S> {
    pub fn new(stream: S) -> Gathered<S> {
        Gathered { stream: BufWriter::with_capacity(BUFFER_BYTES, stream), has_grown: false, turns: 0 }
    }
}

impl<S: AsyncWrite + Unpin> AsyncWrite for Gathered<S> {
    fn poll_write(mut self: Pin<&mut Self>, context: &mut Context<'_>, bytes: &[u8]) -> Poll<Result<usize>> {
        self.has_grown = true;
        Pin::new(&mut self.stream).poll_write(context, bytes)
    }

    /// Lets the tasks that are ready run first. It waits for no timer and no I/O.
    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Result<()>> {
        if std::mem::take(&mut self.has_grown) && self.turns < MOST_TURNS {
            self.turns += 1;
            context.waker().wake_by_ref();
            return Poll::Pending;
        }
        self.turns = 0;
        Pin::new(&mut self.stream).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(context)
    }
}

impl<S: AsyncRead + AsyncWrite + Unpin> AsyncRead for Gathered<S> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        into: &mut ReadBuf<'_>,
    ) -> Poll<Result<()>> {
        Pin::new(&mut self.stream).poll_read(context, into)
    }
}
