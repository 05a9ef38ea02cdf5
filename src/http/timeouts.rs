//! The two timeouts of a connection that hyper's timer cannot give.
//!
//! hyper has a single timer, `header_read_timeout`. It runs from the end of one answer to the end
//! of the next request's headers, and closes the connection without an answer. That serves as the
//! idle timeout, which must be long to outlast the load balancer's. It leaves out:
//!
//! - Slow headers, which get a short time from their first byte, and then a 408.
//! - A client that does not read its answers. hyper would wait to write for ever.
//!
//! A slow body is timed where it is read, in [`super::body`].

use std::io;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::TcpStream;
use tokio::time::{Instant, Sleep, sleep_until};

use super::connection_state::{ConnectionState, Phase};

/// A socket that fails with `TimedOut` when headers or a write take too long.
pub struct TimeoutStream {
    socket: TcpStream,
    connection: Arc<ConnectionState>,
    timeout: Duration,
    header_timer: LazyTimer,
    write_timer: LazyTimer,
    headers_timed_out: bool,
}

impl TimeoutStream {
    pub fn new(socket: TcpStream, connection: Arc<ConnectionState>, timeout: Duration) -> Self {
        Self {
            socket,
            connection,
            timeout,
            header_timer: LazyTimer::default(),
            write_timer: LazyTimer::default(),
            headers_timed_out: false,
        }
    }

    pub fn headers_timed_out(&self) -> bool {
        self.headers_timed_out
    }

    pub fn into_socket(self) -> TcpStream {
        self.socket
    }
}

impl AsyncRead for TimeoutStream {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context,
        buf: &mut ReadBuf,
    ) -> Poll<io::Result<()>> {
        let read = Pin::new(&mut self.socket).poll_read(cx, buf);

        match self.connection.phase() {
            Phase::ReadingHeaders { since } if read.is_pending() => {
                let deadline = since + self.timeout;
                ready!(self.header_timer.poll_until(deadline, cx));
                self.headers_timed_out = true;
                return Poll::Ready(Err(io::ErrorKind::TimedOut.into()));
            }
            Phase::ReadingHeaders { .. } => {}
            Phase::Handling => self.header_timer.clear(),
            Phase::Idle { .. } => {
                self.header_timer.clear();
                if read.is_ready() {
                    self.connection.begin_headers();
                }
            }
        }
        read
    }
}

impl AsyncWrite for TimeoutStream {
    fn poll_write(
        mut self: Pin<&mut Self>,
        cx: &mut Context,
        buf: &[u8],
    ) -> Poll<io::Result<usize>> {
        let write = Pin::new(&mut self.socket).poll_write(cx, buf);
        if write.is_ready() {
            self.write_timer.clear();
            return write;
        }

        let deadline = Instant::now() + self.timeout;
        ready!(self.write_timer.poll_until(deadline, cx));
        Poll::Ready(Err(io::ErrorKind::TimedOut.into()))
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.socket).poll_flush(cx)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.socket).poll_shutdown(cx)
    }
}

/// A timer that is allocated only when the socket has to wait, which is rare.
#[derive(Default)]
struct LazyTimer(Option<Pin<Box<Sleep>>>);

impl LazyTimer {
    /// The first call sets the deadline, which then holds until [`Self::clear`].
    fn poll_until(&mut self, deadline: Instant, cx: &mut Context) -> Poll<()> {
        let timer = self
            .0
            .get_or_insert_with(|| Box::pin(sleep_until(deadline)));
        timer.as_mut().poll(cx)
    }

    fn clear(&mut self) {
        self.0 = None;
    }
}
