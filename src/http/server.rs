//! The accept loop. `axum::serve` has no limit on connections or header time, and no bound on shutdown.

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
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

use super::connections::{Connections, Place, SHORTEST_IDLE};
use super::watched::Watched;
use crate::config::Server;
use crate::telemetry::metrics::{NO_ENDPOINT, Refused};
use crate::telemetry::{Throttle, activity};

/// The read buffer of a connection, and so the limit on a request's headers.
const HEADER_BYTES: usize = 32 << 10;
const BACKLOG: u32 = 4096;
/// Connections past the limit that are told so. Any more are just closed.
const POLITE_REFUSALS: usize = 256;
const LINGER: Duration = Duration::from_secs(1);
const LINGER_BYTES: u64 = 16 << 20;

const TOO_SLOW: &str =
    "HTTP/1.1 408 Request Timeout\r\nconnection: close\r\ncontent-length: 0\r\n\r\n";
const TOO_MANY: &str = "HTTP/1.1 503 Service Unavailable\r\nretry-after: 5\r\nconnection: close\r\ncontent-length: 0\r\n\r\n";

pub fn listen(address: std::net::SocketAddr) -> std::io::Result<TcpListener> {
    let socket = if address.is_ipv4() {
        TcpSocket::new_v4()
    } else {
        TcpSocket::new_v6()
    }?;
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
    static REFUSALS: Throttle = Throttle::new(1);
    let connections = Connections::new(limits.max_connections.get().into());
    let refusals = Arc::new(Semaphore::new(POLITE_REFUSALS));
    while let Some(accepted) = stop.run_until_cancelled(listener.accept()).await {
        let stream = match accepted {
            Ok((stream, _)) => stream,
            Err(error) => {
                if REFUSALS.allows() {
                    tracing::error!(%error, "cannot accept a connection");
                }
                tokio::time::sleep(Duration::from_millis(10)).await;
                continue;
            }
        };
        let (router, limits) = (router.clone(), limits.clone());
        if let Some(place) = connections.admit(&stop) {
            tasks.spawn(converse(stream, router, limits, place));
        } else if let Ok(permit) = refusals.clone().try_acquire_owned() {
            let (connections, stop) = (connections.clone(), stop.clone());
            tasks.spawn(async move {
                // A connection that has only just had its answer can make room in a moment.
                tokio::time::sleep(SHORTEST_IDLE).await;
                let Some(place) = connections.admit(&stop) else {
                    note_refusal();
                    return close(stream, TOO_MANY).await;
                };
                drop(permit);
                converse(stream, router, limits, place).await;
            });
        } else {
            note_refusal();
        }
    }
}

fn note_refusal() {
    activity::refused(
        NO_ENDPOINT,
        Refused::Unavailable,
        "server.max_connections is reached".into(),
    );
}

async fn converse(stream: TcpStream, router: Router, limits: Server, place: Place) {
    _ = stream.set_nodelay(true);
    let requests = &place.requests;
    let mut watched = Watched::new(stream, requests.clone(), limits.read_timeout);
    let router = TowerToHyperService::new(router);
    let service = service_fn(|request: Request<Incoming>| {
        router
            .call(request.map(|body| requests.begin(body)))
            .map_ok(|mut answer| {
                let takes_another = requests.end();
                if !takes_another {
                    answer
                        .headers_mut()
                        .insert(CONNECTION, HeaderValue::from_static("close"));
                }
                answer
            })
    });
    {
        let mut connection = pin!(
            http1::Builder::new()
                .timer(TokioTimer::new())
                .header_read_timeout(limits.idle_timeout.max(limits.read_timeout * 2))
                .max_buf_size(HEADER_BYTES)
                // A client that closes its half after sending is still owed its commit and its answer.
                .half_close(true)
                .serve_connection(TokioIo::new(&mut watched), service)
        );
        if place
            .close
            .run_until_cancelled(&mut connection)
            .await
            .is_none()
        {
            connection.as_mut().graceful_shutdown();
            _ = connection.await;
            return;
        }
    }
    if watched.headers_too_slow {
        activity::refused(
            NO_ENDPOINT,
            Refused::TooSlow,
            "the headers took longer than server.read_timeout".into(),
        );
    }
    close(
        watched.stream,
        if watched.headers_too_slow {
            TOO_SLOW
        } else {
            ""
        },
    )
    .await;
}

/// Closing with unread input would reset the connection, and the client might never see its answer.
async fn close(mut stream: TcpStream, last_words: &str) {
    let linger = async {
        stream.write_all(last_words.as_bytes()).await?;
        stream.shutdown().await?;
        tokio::io::copy(
            &mut (&mut stream).take(LINGER_BYTES),
            &mut tokio::io::sink(),
        )
        .await
    };
    _ = tokio::time::timeout(LINGER, linger).await;
}
