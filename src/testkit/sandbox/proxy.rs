//! A loopback TCP proxy that breaks on request, as a network does.

use std::net::Ipv4Addr;
use std::pin::pin;
use std::time::Duration;

use anyhow::{Context, Result};
use tokio::io::{self, copy_bidirectional};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;
use tokio_util::task::AbortOnDropHandle;

const ACCEPT_RETRY: Duration = Duration::from_millis(10);

#[derive(Clone, Copy, PartialEq)]
enum Flow {
    Open,
    Stalled,
    Cut,
}

/// The state of the simulated network, which every connection watches.
#[derive(Clone, Copy)]
struct Link {
    flow: Flow,
    /// Counted, so that a connection notices a cut that was restored before it looked.
    cuts: u64,
    /// Connections from before the latest silence stay open, and pass nothing.
    silences: u64,
    upstream_port: u16,
}

/// Forwards its own port to another on loopback. Dropping it closes the port and every connection.
pub struct Proxy {
    port: u16,
    link: watch::Sender<Link>,
    _acceptor: AbortOnDropHandle<()>,
}

impl Proxy {
    /// Listens on a free port, with traffic passing.
    pub async fn start(upstream_port: u16) -> Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))
            .await
            .context("cannot open a proxy port")?;
        let port = listener.local_addr()?.port();

        let (link, changes) = watch::channel(Link {
            flow: Flow::Open,
            cuts: 0,
            silences: 0,
            upstream_port,
        });
        let acceptor = tokio::spawn(accept_connections(listener, changes));
        Ok(Self {
            port,
            link,
            _acceptor: AbortOnDropHandle::new(acceptor),
        })
    }

    pub fn port(&self) -> u16 {
        self.port
    }

    /// Drops every connection, and closes new ones at once. The port stays ours for `restore`.
    pub fn cut(&self) {
        self.link.send_modify(|link| {
            link.flow = Flow::Cut;
            link.cuts += 1;
        });
    }

    /// Accepts and keeps connections, but passes nothing.
    pub fn stall(&self) {
        self.link.send_modify(|link| link.flow = Flow::Stalled);
    }

    /// Leaves the open connections open and passes nothing on them any more, as a failover without
    /// a reset does. New connections work.
    pub fn silence(&self) {
        self.link.send_modify(|link| link.silences += 1);
    }

    /// Sends new connections to another port, as a failover moves an address.
    pub fn redirect(&self, upstream_port: u16) {
        self.link
            .send_modify(|link| link.upstream_port = upstream_port);
    }

    /// Passes traffic again, starting with what a stall held back.
    pub fn restore(&self) {
        self.link.send_modify(|link| link.flow = Flow::Open);
    }
}

async fn accept_connections(listener: TcpListener, changes: watch::Receiver<Link>) {
    loop {
        let Ok((client, _)) = listener.accept().await else {
            tokio::time::sleep(ACCEPT_RETRY).await;
            continue;
        };
        let link = *changes.borrow();
        if link.flow != Flow::Cut {
            tokio::spawn(serve_connection(client, link, changes.clone()));
        }
    }
}

/// Forwards traffic while the link is open, and drops the connection at the next cut.
async fn serve_connection(client: TcpStream, at_accept: Link, mut changes: watch::Receiver<Link>) {
    let mut traffic = pin!(forward(client, at_accept.upstream_port));
    loop {
        let link = *changes.borrow_and_update();
        if link.cuts != at_accept.cuts {
            return;
        }

        // Traffic that is not polled stands still, with both sockets open.
        let is_silenced = link.silences != at_accept.silences;
        let may_pass = link.flow == Flow::Open && !is_silenced;
        tokio::select! {
            biased;
            changed = changes.changed() => {
                let proxy_was_dropped = changed.is_err();
                if proxy_was_dropped {
                    return;
                }
            }
            _ = &mut traffic, if may_pass => return,
        }
    }
}

async fn forward(mut client: TcpStream, upstream_port: u16) -> io::Result<()> {
    let mut upstream = TcpStream::connect((Ipv4Addr::LOCALHOST, upstream_port)).await?;
    client.set_nodelay(true)?;
    upstream.set_nodelay(true)?;
    copy_bidirectional(&mut client, &mut upstream).await?;
    Ok(())
}
