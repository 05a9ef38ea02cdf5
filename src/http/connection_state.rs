//! Where a connection stands in its current request. hyper knows this, but does not tell.
//!
//! The limit on connections needs it to find an idle one, and the timeout on headers to know when
//! to run.

use std::pin::Pin;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard};
use std::task::{Context, Poll, ready};

use bytes::Bytes;
use hyper::body::{Body, Frame, Incoming, SizeHint};
use tokio::time::Instant;

/// Each request takes a connection through these in order.
#[derive(Clone, Copy)]
pub enum Phase {
    /// Since the connection was opened, or since the first byte of a later request.
    ReadingHeaders {
        since: Instant,
    },
    Handling,
    /// Since the last answer was ready.
    Idle {
        since: Instant,
    },
}

pub struct ConnectionState {
    phase: Mutex<Phase>,
    has_unread_body: AtomicBool,
}

impl ConnectionState {
    pub fn new() -> Self {
        let since = Instant::now();
        Self {
            phase: Mutex::new(Phase::ReadingHeaders { since }),
            has_unread_body: AtomicBool::new(false),
        }
    }

    pub fn phase(&self) -> Phase {
        *self.lock_phase()
    }

    /// Bytes have arrived on an idle connection.
    pub fn begin_headers(&self) {
        let since = Instant::now();
        *self.lock_phase() = Phase::ReadingHeaders { since };
    }

    /// The headers are complete. Returns the body for the handler to read.
    pub fn begin_handling(self: &Arc<Self>, body: Incoming) -> TrackedBody {
        *self.lock_phase() = Phase::Handling;
        self.has_unread_body.store(!body.is_end_stream(), Relaxed);
        TrackedBody {
            body,
            connection: self.clone(),
        }
    }

    /// The answer is ready.
    pub fn end_handling(&self) {
        let since = Instant::now();
        *self.lock_phase() = Phase::Idle { since };
    }

    /// Whether the handler has yet to read the request's body to its end.
    pub fn has_unread_body(&self) -> bool {
        self.has_unread_body.load(Relaxed)
    }

    fn lock_phase(&self) -> MutexGuard<'_, Phase> {
        self.phase.lock().expect("nothing panics under this lock")
    }
}

/// A request's body that tells its connection when it has been read to the end.
pub struct TrackedBody {
    body: Incoming,
    connection: Arc<ConnectionState>,
}

impl Body for TrackedBody {
    type Data = Bytes;
    type Error = hyper::Error;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        cx: &mut Context,
    ) -> Poll<Option<hyper::Result<Frame<Bytes>>>> {
        let frame = ready!(Pin::new(&mut self.body).poll_frame(cx));
        if frame.is_none() || self.body.is_end_stream() {
            self.connection.has_unread_body.store(false, Relaxed);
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
