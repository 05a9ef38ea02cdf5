//! The accept loop. It replaces `axum::serve`, which has no limit on connections or on the time for
//! headers, and no bound on shutdown.

use std::net::SocketAddr;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::extract::ConnectInfo;
use axum::response::Response;
use futures_util::TryFutureExt;
use http::header::CONNECTION;
use http::{HeaderValue, Request};
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::connection_limit::{ConnectionLimit, ConnectionPermit, MIN_IDLE_BEFORE_EVICTION};
use super::connection_state::ConnectionState;
use super::timeouts::TimeoutStream;
use crate::config::Server;
use crate::domain::refused::RefusalCause;
use crate::telemetry::metrics::NO_ENDPOINT;
use crate::telemetry::{Throttle, activity};

/// The read buffer of a connection, and so the limit on a request's headers.
const MAX_HEADER_BYTES: usize = 32 << 10;
const BACKLOG: u32 = 4096;
const PAUSE_AFTER_ACCEPT_ERROR: Duration = Duration::from_millis(10);
/// This many connections past the limit can wait for room or for their 503. Any more are closed.
const MAX_WAITING_CONNECTIONS: usize = 256;
/// How long, and how much, a closing connection reads of what its client still sends.
const LINGER_TIME: Duration = Duration::from_secs(1);
const LINGER_BYTES: u64 = 16 << 20;

const REQUEST_TIMEOUT: &str = "HTTP/1.1 408 Request Timeout\r\n\
    connection: close\r\n\
    content-length: 0\r\n\r\n";
const SERVICE_UNAVAILABLE: &str = "HTTP/1.1 503 Service Unavailable\r\n\
    retry-after: 5\r\n\
    connection: close\r\n\
    content-length: 0\r\n\r\n";

pub fn listen(address: SocketAddr) -> std::io::Result<TcpListener> {
    let socket = match address {
        SocketAddr::V4(_) => TcpSocket::new_v4()?,
        SocketAddr::V6(_) => TcpSocket::new_v6()?,
    };
    socket.set_reuseaddr(true)?;
    socket.bind(address)?;
    socket.listen(BACKLOG)
}

/// Serves until `stop`, then lets the requests in progress finish as tasks of `tasks`.
pub async fn serve(
    listener: Arc<TcpListener>,
    router: Router,
    limits: Server,
    stop: CancellationToken,
    tasks: TaskTracker,
) {
    let connections = ConnectionLimit::new(limits.max_connections.get().into(), stop.clone());
    let waiting = Arc::new(Semaphore::new(MAX_WAITING_CONNECTIONS));

    while let Some((socket, peer)) = stop.run_until_cancelled(accept(&listener)).await {
        let router = router.clone();
        let limits = limits.clone();

        if let Some(permit) = connections.admit() {
            tasks.spawn(serve_connection(socket, peer, router, limits, permit));
            continue;
        }

        let Ok(waiting_permit) = waiting.clone().try_acquire_owned() else {
            record_limit_reached();
            continue;
        };
        let connections = connections.clone();
        tasks.spawn(async move {
            // A connection that has only just had its answer can make room in a moment.
            tokio::time::sleep(MIN_IDLE_BEFORE_EVICTION).await;
            let Some(permit) = connections.admit() else {
                record_limit_reached();
                close(socket, Some(SERVICE_UNAVAILABLE)).await;
                return;
            };
            drop(waiting_permit);
            serve_connection(socket, peer, router, limits, permit).await;
        });
    }
}

/// Waits for the next connection. An error, such as a lack of file descriptors, is waited out.
async fn accept(listener: &TcpListener) -> (TcpStream, SocketAddr) {
    static ERROR_LOG: Throttle = Throttle::new(1);
    loop {
        let error = match listener.accept().await {
            Ok(accepted) => return accepted,
            Err(error) => error,
        };
        if ERROR_LOG.allows() {
            tracing::error!(%error, "cannot accept a connection");
        }
        tokio::time::sleep(PAUSE_AFTER_ACCEPT_ERROR).await;
    }
}

fn record_limit_reached() {
    let detail = "server.max_connections is reached";
    activity::record_refusal(NO_ENDPOINT, RefusalCause::Unavailable, detail.into());
}

async fn serve_connection(
    socket: TcpStream,
    peer: SocketAddr,
    router: Router,
    limits: Server,
    permit: ConnectionPermit,
) {
    _ = socket.set_nodelay(true);
    let state = &permit.state;
    let mut stream = TimeoutStream::new(socket, state.clone(), limits.read_timeout);

    let router = TowerToHyperService::new(router);
    let service = service_fn(|request: Request<Incoming>| {
        let mut request = request.map(|body| state.begin_handling(body));
        request.extensions_mut().insert(ConnectInfo(peer));
        router
            .call(request)
            .map_ok(|answer| finish_request(state, answer))
    });

    // hyper borrows the stream until the end of this block.
    {
        let io = TokioIo::new(&mut stream);
        let mut connection = pin!(http_options(&limits).serve_connection(io, service));
        let ended_by_itself = permit.close.run_until_cancelled(&mut connection).await;
        if ended_by_itself.is_none() {
            connection.as_mut().graceful_shutdown();
            _ = connection.await;
            return;
        }
    }

    if stream.headers_timed_out() {
        let detail = "the headers took longer than server.read_timeout";
        activity::record_refusal(NO_ENDPOINT, RefusalCause::TooSlow, detail.into());
        close(stream.into_socket(), Some(REQUEST_TIMEOUT)).await;
    } else {
        close(stream.into_socket(), None).await;
    }
}

fn http_options(limits: &Server) -> http1::Builder {
    // hyper's timer also runs while headers arrive, and must leave time for our own to give a 408.
    let idle_timeout = limits.idle_timeout.max(limits.read_timeout * 2);

    let mut options = http1::Builder::new();
    options
        .timer(TokioTimer::new())
        .header_read_timeout(idle_timeout)
        .max_buf_size(MAX_HEADER_BYTES)
        // A client that closes its half after sending is still owed its commit and its answer.
        .half_close(true);
    options
}

fn finish_request(state: &ConnectionState, mut answer: Response) -> Response {
    state.end_handling();

    // hyper would try to skip the rest of the body and keep the connection. Those bytes would then
    // be taken for the next request's slow headers.
    if state.has_unread_body() {
        let close = HeaderValue::from_static("close");
        answer.headers_mut().insert(CONNECTION, close);
    }
    answer
}

/// Reads what the client still sends. Closing with unread input would reset the connection, and the
/// client might never see its answer.
async fn close(mut socket: TcpStream, last_answer: Option<&str>) {
    let linger = async {
        if let Some(answer) = last_answer {
            socket.write_all(answer.as_bytes()).await?;
        }
        socket.shutdown().await?;

        let mut unread = (&mut socket).take(LINGER_BYTES);
        tokio::io::copy(&mut unread, &mut tokio::io::sink()).await
    };
    _ = tokio::time::timeout(LINGER_TIME, linger).await;
}
