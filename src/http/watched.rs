//! hyper has one timer for idle connections and slow headers alike. An idle connection should outlast
//! the load balancer's, while a request that has begun must finish its headers soon; this adds that.

use std::io;
use std::pin::Pin;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, ready};
use std::time::Duration;

use bytes::Bytes;
use hyper::body::{Body, Frame, Incoming, SizeHint};
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::TcpStream;
use tokio::time::{Instant, Sleep, sleep_until};

/// Where a connection stands in its requests. It tells the stream when its bytes are a request's headers.
#[derive(Default)]
pub struct Requests {
    begun: AtomicU64,
    in_handler: AtomicBool,
    /// The handler has yet to read the request's body to its end.
    body_is_left: AtomicBool,
    /// When the last answer was ready, unless another request has begun since.
    idle_since: Mutex<Option<Instant>>,
}

impl Requests {
    /// Counts a request, and has its body tell when it has been read.
    pub fn begin(self: &Arc<Self>, body: Incoming) -> WatchedBody {
        self.begun.fetch_add(1, Relaxed);
        self.in_handler.store(true, Relaxed);
        self.body_is_left.store(!body.is_end_stream(), Relaxed);
        self.set_idle_since(None);
        WatchedBody {
            body,
            requests: self.clone(),
        }
    }

    /// Returns whether the connection can take another request. The rest of a body that nobody read would be
    /// taken for that one's slow headers.
    pub fn end(&self) -> bool {
        self.in_handler.store(false, Relaxed);
        self.set_idle_since(Some(Instant::now()));
        !self.body_is_left.load(Relaxed)
    }

    pub fn idle_since(&self) -> Option<Instant> {
        *self
            .idle_since
            .lock()
            .expect("nothing panics under this lock")
    }

    fn set_idle_since(&self, since: Option<Instant>) {
        *self
            .idle_since
            .lock()
            .expect("nothing panics under this lock") = since;
    }
}

pub struct WatchedBody {
    body: Incoming,
    requests: Arc<Requests>,
}

impl Body for WatchedBody {
    type Data = Bytes;
    type Error = hyper::Error;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        cx: &mut Context,
    ) -> Poll<Option<hyper::Result<Frame<Bytes>>>> {
        let frame = ready!(Pin::new(&mut self.body).poll_frame(cx));
        if frame.is_none() || self.body.is_end_stream() {
            self.requests.body_is_left.store(false, Relaxed);
        }
        Poll::Ready(frame)
    }

    fn is_end_stream(&self) -> bool {
        self.body.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.body.size_hint()
    }
}

pub struct Watched {
    pub stream: TcpStream,
    pub headers_too_slow: bool,
    requests: Arc<Requests>,
    timeout: Duration,
    /// The number of the request whose headers are being read, and when they began.
    reading: Option<(u64, Instant)>,
    /// Made only when headers or an answer stall, which is rare.
    read_timer: Option<Pin<Box<Sleep>>>,
    write_timer: Option<Pin<Box<Sleep>>>,
}

impl Watched {
    pub fn new(stream: TcpStream, requests: Arc<Requests>, timeout: Duration) -> Self {
        let reading = Some((0, Instant::now()));
        Self {
            stream,
            headers_too_slow: false,
            requests,
            timeout,
            reading,
            read_timer: None,
            write_timer: None,
        }
    }

    /// A client that does not read its answers must not hold its connection for ever either.
    fn bound_write<T>(
        &mut self,
        cx: &mut Context,
        write: Poll<io::Result<T>>,
    ) -> Poll<io::Result<T>> {
        if write.is_ready() {
            self.write_timer = None;
            return write;
        }
        ready!(
            self.write_timer
                .get_or_insert_with(|| Box::pin(tokio::time::sleep(self.timeout)))
                .as_mut()
                .poll(cx)
        );
        Poll::Ready(Err(io::ErrorKind::TimedOut.into()))
    }
}

impl AsyncRead for Watched {
    fn poll_read(
        self: Pin<&mut Self>,
        cx: &mut Context,
        buf: &mut ReadBuf,
    ) -> Poll<io::Result<()>> {
        let this = self.get_mut();
        let begun = this.requests.begun.load(Relaxed);
        if this.reading.is_some_and(|(request, _)| request != begun) {
            (this.reading, this.read_timer) = (None, None);
        }
        let read = Pin::new(&mut this.stream).poll_read(cx, buf);
        if read.is_ready() {
            if this.reading.is_none() && !this.requests.in_handler.load(Relaxed) {
                this.reading = Some((begun, Instant::now()));
                this.requests.set_idle_since(None);
            }
            return read;
        }
        let Some((_, since)) = this.reading else {
            return Poll::Pending;
        };
        ready!(
            this.read_timer
                .get_or_insert_with(|| Box::pin(sleep_until(since + this.timeout)))
                .as_mut()
                .poll(cx)
        );
        this.headers_too_slow = true;
        Poll::Ready(Err(io::ErrorKind::TimedOut.into()))
    }
}

impl AsyncWrite for Watched {
    fn poll_write(
        mut self: Pin<&mut Self>,
        cx: &mut Context,
        buf: &[u8],
    ) -> Poll<io::Result<usize>> {
        let write = Pin::new(&mut self.stream).poll_write(cx, buf);
        self.bound_write(cx, write)
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_flush(cx)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(cx)
    }
}
